"""The gate, and whom each rendering of a verdict names."""

import json
import re
from itertools import permutations

import numpy as np
import pandas as pd
import pytest

import ufate
from tests.support.commands import command
from tests.support.pages import text_of

NUMBER = r"(?<![\w“])\d+(?:,\d{3})*(?:\.\d+)?(?![\w”])"


def rows_of(**cells):
    """Each group's rows and selected rows, as a table."""
    groups = [name for name, (rows, _) in cells.items() for _ in range(rows)]
    selected = [int(i < hits) for rows, hits in cells.values() for i in range(rows)]
    return pd.DataFrame({"g": groups, "p": selected})


def audited(table, tmp_path, options):
    """The exit status, what was printed, and answer.json."""
    table.to_csv(tmp_path / "table.csv", index=False)
    out = tmp_path / "out"
    arguments = [tmp_path / "table.csv", "--prediction", "p", *options.split(), "--out", out]
    status, printed = command("audit", *arguments)
    assert status < 2, printed
    return status, printed, json.loads((out / "answer.json").read_bytes())


def awkward_case(seed):
    """A table with small, rare and unknown groups, and the settings of its audit."""
    rng = np.random.default_rng(seed)
    n = int(rng.choice([400, 1200, 3000]))
    shares = np.r_[rng.dirichlet([2] * 3) * 0.95, 0.026, 0.012, 0.004, 0.008]
    g = rng.choice(["ash", "beech", "cedar", "dogwood", "elm", "fir", ""], n, p=shares)
    code = pd.factorize(g, sort=True)[0]
    spread = rng.choice([0.02, 0.1, 0.4])
    rates = (0.5 + spread * rng.normal(size=7)).clip(0, 1)
    table = pd.DataFrame(
        {
            "g": g,
            "h": rng.choice(["left", "right"], n),
            "y": (rng.random(n) < rng.choice([0.06, 0.4])).astype(int),
            "p": (rng.random(n) < rates[code]).astype(int),
            "w": rng.uniform(0.5, 2, n) if rng.random() < 0.3 else 1.0,
        }
    )
    return table, {
        "notion": rng.choice(["dp", "eo", "fpr"]),
        "ratio": rng.random() < 0.4,
        "reference": table["g"].mode()[0] if rng.random() < 0.3 else None,
        "columns": ["g", "h"] if rng.random() < 0.3 else ["g"],
        "limit": rng.choice([0.15, 0.3, 0.5, 0.7]),
    }


def pair_gaps(table, case):
    """By pandas alone: each pair's gap, and whether both have 2% of the rows, and both count."""
    stratum = {"dp": table, "eo": table[table["y"] == 1], "fpr": table[table["y"] == 0]}
    stratum = stratum[case["notion"]]
    for column in case["columns"]:
        known = stratum[stratum[column] != ""]
        weights = known.groupby(column)["w"].sum()
        rate = (known["p"] * known["w"]).groupby(known[column]).sum() / weights
        sizeable = table[column].value_counts() / len(table) >= 0.02
        counts = (known[column].value_counts() >= 30) | sizeable
        for one, other in permutations(rate.index, 2):
            if column == "g" and case["reference"] not in (None, one, other):
                continue
            gap = rate[other] - rate[one]
            if case["ratio"]:
                gap /= max(rate[other], 1e-6)
            yield gap, sizeable[one] and sizeable[other], counts[one] and counts[other]


def numbers_in(value):
    if isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from numbers_in(item)
    elif isinstance(value, int | float):
        yield from (value, 100 * value, 1 - value)


@pytest.mark.parametrize("seed", range(60))
def test_the_gate_agrees_with_the_groups_rates_and_each_rendering_names_who_is_left_out(
    seed, tmp_path
):
    table, case = awkward_case(seed)
    options = f"--target y --notion {case['notion']} --max-unfairness {case['limit']} --weight w"
    options += "".join(f" --sensitive {column}" for column in case["columns"])
    options += " --separately" if len(case["columns"]) > 1 else ""
    options += " --gap ratio" if case["ratio"] else ""
    options += f" --reference g={case['reference']}" if case["reference"] else ""
    status, printed, answer = audited(table, tmp_path, options)
    (verdict,) = answer["verdicts"]
    assert verdict["passes"] == (status == 0)

    pairs = pd.DataFrame(pair_gaps(table, case), columns=["gap", "sizeable", "counted"])
    assert verdict["unfairness"] == pytest.approx(pairs["gap"][pairs["counted"]].max())
    if verdict["passes"]:
        assert pairs["gap"][pairs["sizeable"]].max() <= case["limit"] + 1e-9
    else:
        assert pairs["gap"].max() > case["limit"]
        assert verdict["failing"]

    assert verdict["rows"] + verdict["rows_left_out"] == len(table)
    named = {name.removeprefix("g = ") for name in verdict["groups"] + verdict["groups_left_out"]}
    assert named >= set(table["g"]) - {""}
    page = text_of(tmp_path / "out")
    for name in verdict["groups_left_out"] + verdict["failing"]:
        assert f"“{name}”" in printed
        assert f"“{name}”" in page

    headline = re.search(r"(“p” .*) The report is", printed)[1]
    stored = np.array(list(numbers_in(verdict)), dtype=float)
    for number in re.findall(NUMBER, headline):
        half_a_digit = 0.5001 * 10.0 ** -len(number.partition(".")[2])
        assert np.abs(stored - float(number.replace(",", ""))).min() <= half_a_digit, number


def test_a_sizeable_group_counts_though_it_has_few_positives(tmp_path):
    table = pd.concat(
        [rows_of(a=(200, 160), b=(25, 0)).assign(y=1), rows_of(a=(200, 0), b=(375, 0)).assign(y=0)]
    )
    options = "--sensitive g --target y --notion eoo --max-unfairness 0.05"
    status, _, answer = audited(table, tmp_path, options)
    assert status == 1
    assert answer["verdicts"][0]["unfairness"] == pytest.approx(0.4)
    assert answer["verdicts"][0]["failing"] == ["b"]


@pytest.mark.parametrize(("selected", "status"), [(0, 1), (6, 0)])
def test_a_tiny_group_fails_the_gate_only_beyond_chance(selected, status, tmp_path):
    table = rows_of(a=(1000, 800), b=(1000, 780), c=(12, selected))
    found, printed, answer = audited(table, tmp_path, "--sensitive g --max-unfairness 0.1")
    assert found == status
    assert answer["verdicts"][0]["groups_left_out"] == ["c"]
    assert answer["verdicts"][0]["failing"] == ["c"] * status
    assert ("for “c”, of 12 rows" in printed) == bool(status)
    groups = pd.read_csv(tmp_path / "out/groups.csv").set_index("group")
    assert groups["under_four_fifths"].isna().tolist() == [False, False, True]


@pytest.mark.parametrize("threshold", ["median", "6", "1"])
def test_a_threshold_that_splits_nobody_fails_the_gate(threshold, tmp_path):
    table = rows_of(a=(100, 90), b=(100, 48))
    table["p"] = 2 + 3 * table["p"]
    options = f"--sensitive g --threshold {threshold} --max-unfairness 0.1"
    status, printed, answer = audited(table, tmp_path, options)
    assert status == 1
    assert answer["verdicts"][0]["unfairness"] is None
    assert "nothing is compared" in printed
    assert "inf" not in printed.split()


def test_a_control_that_leaves_few_rows_to_compare_fails_the_gate(tmp_path):
    apart = rows_of(f=(500, 100), m=(500, 400))
    alike = rows_of(f=(40, 20), m=(40, 20)).assign(role="both")
    table = pd.concat([apart.assign(role=apart["g"]), alike])
    status, printed, _ = audited(
        table, tmp_path, "--sensitive g --control role --max-unfairness 0.1"
    )
    assert status == 1
    assert "gets no verdict once adjusted for “role”" in printed


def test_unfairness_agrees_with_the_gate_about_a_model_that_selects_nobody():
    table = rows_of(a=(50, 0), b=(50, 0)).assign(y=[0, 1] * 50)
    given = {"sensitive_features": table["g"], "gap": "ratio"}
    with pytest.warns(UserWarning, match="selects nobody"):
        assert ufate.unfairness(table["y"], table["p"], notion="dp", **given) == 1
    audit = ufate.audit(table[["p"]], max_unfairness=0.99, **given)
    assert audit.answer["verdicts"][0]["passes"] is False


def test_a_ratio_to_a_reference_is_not_called_the_four_fifths_rule(tmp_path):
    table = rows_of(a=(500, 300), b=(500, 200), c=(500, 170))
    options = "--sensitive g --gap ratio --reference b --favorable 1"
    _, printed, _ = audited(table, tmp_path, options)
    assert "meets" not in printed
    assert "a ratio of 0.85" in printed
    assert "“c” has 0.57 of that of “a”" in printed


def test_the_first_screen_names_an_intersection_that_fails(tmp_path):
    table = rows_of(fb=(300, 90), fw=(300, 180), mb=(300, 180), mw=(300, 108))
    table = table.assign(sex=table["g"].str[0], race=table["g"].str[1])
    options = "--sensitive sex --sensitive race --separately --gap ratio --favorable 1"
    _, printed, answer = audited(table, tmp_path, options)
    assert "meets the four-fifths rule within each column" in printed
    assert "“f × b” (300 rows), with a ratio of 0.50" in printed
    assert answer["verdicts"][0]["failing"] == ["f × b", "m × w"]
    assert answer["verdicts"][0]["passes"] is None


@pytest.mark.parametrize("label", ["Unknown", "UNKNOWN", " unknown"])
def test_the_label_unknown_is_no_benchmark(label, tmp_path):
    table = rows_of(f=(500, 200), m=(500, 210), u=(60, 54)).replace({"u": label})
    _, printed, answer = audited(table, tmp_path, "--sensitive g --gap ratio")
    assert answer["verdicts"][0]["unfairness"] == pytest.approx(1 - 200 / 210)
    assert answer["verdicts"][0]["rows_left_out"] == 60
    assert "unknown for 60 rows" in printed


@pytest.mark.parametrize(
    ("cells", "options", "said"),
    [
        ({"a": (2000, 1820), "b": (2000, 1930)}, "--favorable 1", "2.6 times as often as “b”"),
        ({"a": (2000, 1900), "b": (2000, 2000)}, "--favorable 1", "and “b” never does"),
        ({"a": (500, 199), "b": (500, 250)}, "", "with a ratio of 0.796"),
    ],
)
def test_a_ratio_comes_with_what_it_would_hide(cells, options, said, tmp_path):
    assert said in audited(rows_of(**cells), tmp_path, f"--sensitive g --gap ratio {options}")[1]


def test_a_cut_off_is_not_rounded_and_distributions_that_cross_are_said_to(tmp_path):
    table = pd.DataFrame(
        {"g": ["f"] * 100 + ["m"] * 100, "p": [15.45] * 100 + [15.2] * 60 + [900.0] * 40}
    )
    _, printed, _ = audited(table, tmp_path, "--sensitive g --utility squared --favorable high")
    assert "gives 15.45 or more to 40.0% of group “m”" in printed
    assert "the mean of “m” is 354 higher" in printed


def test_whole_numbers_are_scores_and_a_low_one_may_be_favorable(tmp_path):
    table = pd.DataFrame({"g": ["f", "m"] * 150, "p": np.arange(300) % 15})
    table.loc[table["g"] == "f", "p"] += 5
    with pytest.raises(ValueError, match="holds scores"):
        ufate.audit(table[["p"]], sensitive_features=table["g"])
    options = "--sensitive g --threshold 10 --gap ratio --favorable low"
    assert audited(table, tmp_path, options)[2]["verdicts"][0]["unfairness"] == pytest.approx(0.5)


def test_json_prints_the_file_and_keeps_the_exit_status(tmp_path):
    table = rows_of(a=(100, 80), b=(100, 20))
    status, printed, answer = audited(table, tmp_path, "--sensitive g --max-unfairness 0.1 --json")
    assert status == 1
    assert json.loads(printed) == answer == ufate.Audit.load(tmp_path / "out").answer


def test_a_study_writes_a_verdict_for_each_notion(lending_study, tmp_path):
    lending_study.save(tmp_path)
    (verdict,) = json.loads((tmp_path / "answer.json").read_bytes())["verdicts"]
    assert verdict["unfairness"] == lending_study.dst["dp"].best.unfairness
    assert len(verdict["groups"]) == 2
    assert verdict["passes"] is None
