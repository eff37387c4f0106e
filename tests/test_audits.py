"""Audits: who is worse off, no outcomes, several attributes, controls and new rows."""

import re
import shutil

import numpy as np
import pandas as pd
import pytest
from fairlearn import metrics
from pages import said, text_of
from scipy.special import expit
from test_commands import ufate as command

import ufate
from benchmarks import audits
from ufate.report.answers import Answer

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


def people(rows=3000, seed=0, shift=0.8):
    rng = np.random.default_rng(seed)
    sex, race = rng.choice(["f", "m"], rows), rng.choice(["a", "b", "c"], rows, p=[0.5, 0.3, 0.2])
    role = np.where(rng.random(rows) < np.where(sex == "m", 0.7, 0.3), "field", "office")
    skill = rng.normal(shift * (sex == "m") - 0.5 * (race == "b") + 0.5 * (role == "field"))
    table = pd.DataFrame({"sex": sex, "race": race, "role": role, "skill": skill.round(3)})
    return table.assign(
        y=(rng.random(rows) < expit(2 * skill - 1)) * 1,
        hired=(skill + 0.4 * (sex == "m") + rng.normal(0, 0.7, rows) > 0.8) * 1,
        w=rng.uniform(1, 4, rows),
    )


@pytest.fixture
def flagged(tmp_path):
    """False-positive rates of 42%, 22% and 13%, and a group of ten rows."""
    flags = {"A": (420, 720), "B": (220, 500), "C": (130, 350)}
    parts = [
        pd.DataFrame({"g": group, "y": y, "flag": (np.arange(1000) < n) * 1})
        for group, by_class in flags.items()
        for y, n in enumerate(by_class)
    ]
    parts.append(pd.DataFrame({"g": "D", "y": np.arange(10) % 2, "flag": 0}))
    pd.concat(parts).to_csv(path := tmp_path / "flagged.csv", index=False)
    task = ["--target", "y", "--sensitive", "g", "--prediction", "flag", "--out", tmp_path / "out"]
    return lambda *options: command("audit", path, *task, *options)


def test_a_ratio_to_a_reference_counts_the_direction_that_harms_and_by_default_both(flagged):
    gate = ["--notion", "fpr", "--gap", "ratio", "--group", "A", "--group", "B"]
    gate += ["--max-unfairness", 0.2]
    for reference, favorable, fails in [
        *(("B", [], True), ("A", [], True)),
        *(("B", ["--favorable", 0], True), ("A", ["--favorable", 0], False)),
        *(("B", ["--favorable", 1], False), ("A", ["--favorable", 1], True)),
    ]:
        status, printed = flagged(*gate, "--reference", reference, *favorable)
        assert (status, "a ratio of 0.52" in printed) == (fails, fails)
        assert "same rates" not in printed


def test_nobody_is_worse_off_until_the_favorable_decision_is_known(flagged, tmp_path):
    _, printed = flagged()
    assert "worse off" not in printed
    assert "a gap of 33.0 points" in printed
    assert "predicts y = “1” for 24.0% of group “C” and 57.0% of group “A”" in printed
    assert (
        "recorded as “0”, it predicts y = “1” for 13.0% of group “C” and 42.0% of group “A”. Those "
        "are its false-positive rates."
    ) in printed
    assert "false-negative rates. The gap is the mean of those two differences." in text_of(
        tmp_path / "out"
    )
    groups = pd.read_csv(tmp_path / "out/groups.csv")
    assert groups["counted"].tolist() == [True, True, True, False]
    for favorable, worse in ((0, "A"), (1, "C")):
        printed = flagged("--favorable", favorable)[1]
        assert re.findall("“(.)” is worse off", printed) == [worse] * 3
    marked = pd.read_csv(tmp_path / "out/groups.csv").query("under_four_fifths")["group"]
    assert marked.tolist() == ["B", "C"]


def test_a_score_that_runs_against_its_class_is_refused_with_the_fix():
    table = people()
    given = {"sensitive_features": table["sex"], "y": table["y"], "threshold": 0.5}
    with pytest.raises(ValueError, match=r"run the other way.*--favorable 0"):
        ufate.audit(table[["skill"]], pos_label=0, **given)
    audit = ufate.audit(table[["skill"]], favorable=0, notions="dp", gap="ratio", **given)
    spared = (table["skill"] < 0.5).groupby(table["sex"]).mean()
    assert audit.tables["audit"]["unfairness"].item() == pytest.approx(
        1 - spared["m"] / spared["f"]
    )
    assert "“m” is worse off" in said(audit)


@pytest.mark.parametrize("weighted", [False, True])
def test_rates_and_ratios_are_fairlearns_for_each_attribute_and_their_intersection(weighted):
    table = people(seed=1)
    weights = table["w"] if weighted else None
    audit = ufate.audit(
        table[["hired"]],
        sensitive_features=table[["sex", "race"]],
        y=table["y"],
        sample_weight=weights,
        separately=True,
    )
    rates = ("selection_rate", "true_positive_rate", "false_positive_rate")
    gaps = []
    for attribute, ours in audit.tables["groups"].groupby("attribute"):
        theirs = metrics.MetricFrame(
            metrics={name: getattr(metrics, name) for name in rates},
            y_true=table["y"],
            y_pred=table["hired"],
            sensitive_features=table[attribute.split(" × ")],
            sample_params={name: {"sample_weight": weights} for name in rates},
        )
        np.testing.assert_allclose(ours[list(rates)], theirs.by_group)
        assert ours["impact_ratio"].min() == pytest.approx(theirs.ratio()["selection_rate"])
        assert ours["counted"].all() == ("×" not in attribute)
        if "×" not in attribute:
            dp, tpr, fpr = theirs.difference()
            gaps.append([dp, tpr, (tpr + fpr) / 2])
    np.testing.assert_allclose(audit.tables["audit"]["unfairness"], np.max(gaps, axis=0))


def test_each_attribute_has_its_own_reference():
    table = people()
    audit = ufate.audit(
        table[["hired"]],
        sensitive_features=table[["sex", "race"]],
        separately=True,
        reference={"sex": "f", "race": "c"},
        gap="ratio",
        favorable=1,
    )
    by_race = table.groupby("race")["hired"].mean()  # men are hired more, which harms no man
    assert audit.tables["audit"]["unfairness"].item() == pytest.approx(
        1 - by_race.min() / by_race["c"]
    )


def test_without_outcomes_unknown_groups_are_shown_and_nothing_is_said_of_accuracy(tmp_path):
    table = people()
    table.loc[:147, "race"], table.loc[148:190, "race"] = None, "d"
    table.to_csv(path := tmp_path / "table.csv", index=False)
    options = ["--sensitive", "sex", "--sensitive", "race", "--separately", "--min-group", "2%"]
    options += ["--prediction", "skill", "--threshold", "median", "--gap", "ratio"]
    status, printed = command("audit", path, *options, "--out", tmp_path / "out")
    assert (status, "unknown for 148 rows" in printed) == (0, True)
    groups = pd.read_csv(tmp_path / "out/groups.csv")
    above = table["skill"] > table["skill"].median()
    for name in ("sex", "race"):  # a row of unknown race still counts by sex
        own = groups[groups["attribute"] == name].set_index("group")
        expected = above.groupby(table[name].fillna("(unknown)")).mean()
        assert own["selection_rate"].to_dict() == pytest.approx(expected.to_dict())
    assert own.index[~own["counted"]].tolist() == ["d", "(unknown)"]
    loaded = ufate.Audit.load(tmp_path / "out")
    loaded.report(tmp_path / "again.html")
    page = (tmp_path / "again.html").read_text()
    assert page == (tmp_path / "out/report.html").read_text()
    assert not re.search("accura|right on", printed + " ".join(loaded.tables["audit"]))


def test_a_model_that_selects_nobody_does_not_pass_a_ratio_gate():
    audit = ufate.audit({"m": [0] * 100}, sensitive_features=[0, 1] * 50, gap="ratio")
    assert audit.result.over(0.2) == ["m, dp: it selects nobody, so there is no ratio"]


@pytest.mark.parametrize("weighted", [False, True])
def test_adjusted_rates_are_those_of_direct_standardisation(weighted):
    table = people().assign(**({} if weighted else {"w": 1.0}))
    table.loc[table.index[table["sex"] == "m"][:40], "role"] = "pilot"
    given = {"sample_weight": table["w"]} if weighted else {}
    audit = ufate.audit(
        table[["hired"]], sensitive_features=table["sex"], control=table["role"], **given
    )
    used = table[table["role"] != "pilot"].eval("hits = hired * w")
    sums, mix = used.groupby(["sex", "role"])[["hits", "w"]].sum(), used.groupby("role")["w"].sum()
    expected = (sums["hits"] / sums["w"]).unstack() @ mix / mix.sum()
    np.testing.assert_allclose(audit.tables["groups"]["adjusted_selection_rate"], expected)
    row = audit.tables["audit"].iloc[0]
    assert row["adjusted_unfairness"] == pytest.approx(np.ptp(expected))
    assert "leaves out 40 rows" in said(audit)
    assert not audit.result.over((row["unfairness"] + row["adjusted_unfairness"]) / 2)
    assert audit.result.over(row["adjusted_unfairness"] - 0.001)[0].endswith("adjusted")


def test_an_adjusted_gaps_interval_holds_the_truth():
    assert audits.adjusted_coverage(0.6, "max", trials=40) >= 0.9


@pytest.mark.parametrize("notion", ["dp", "eo"])
@pytest.mark.parametrize("seed", range(2))
def test_with_two_attributes_the_lst_is_that_of_a_plain_programme(notion, seed):
    rng = np.random.default_rng(seed)
    s = rng.choice(6, 3000, p=rng.dirichlet([8] * 6))
    y = (rng.random(3000) < rng.uniform(0.1, 0.9, 6)[s]) * 1
    lst = ufate.label_space_tradeoff(
        y, sensitive_features=audits.VALUES.T[s], notion=notion, separately=True
    )
    mass = np.diag(np.bincount(6 * y + s)).reshape(12, 2, 6)  # a kind of row for each cell
    for level in (0, 0.03, 0.1, 0.25):
        expected = audits.best_accuracy(mass, notion, level)
        assert lst.accuracy_at(level) == pytest.approx(expected, abs=1e-5)


@pytest.mark.exhaustive
def test_with_two_attributes_the_dst_is_near_the_optimum():
    assert audits.shortfall(0, "dp", rows=20_000) < 0.01


@pytest.mark.parametrize("seed", range(12))
def test_every_figure_of_a_sentence_follows_from_the_groups_table(seed):
    rng, table = np.random.default_rng(seed), people(int(300 * 1.3**seed), seed)
    table.loc[: rng.choice([8, 50]), "race"] = "d"
    notion, gap = ["dp", "eo", "eoo", "fpr"][seed % 4], ["max", "ratio"][seed // 4 % 2]
    favorable = [None, 0, 1][seed % 3]
    given = {"notions": notion, "gap": gap, "favorable": favorable}
    audit = ufate.audit(table[["hired"]], sensitive_features=table["race"], y=table["y"], **given)
    text, groups = (
        next(Answer(audit.result, notion).sentences()),
        audit.tables["groups"].set_index("group"),
    )
    columns = {"": "selection_rate", "0": "false_positive_rate", "1": "true_positive_rate"}
    group = r"([\d.]+)% of group “(.)”(?: \(\d+ rows\))?"
    found = re.findall(rf"(?:recorded as “(.)”, it|It) [\w ]+= “(.)” for {group} and {group}", text)
    assert len(found) == 1 + (notion == "eoo")
    apart, harmed = [], set()
    for among, decision, lower, lower_group, higher, higher_group in found:
        ones = groups[columns[among]]
        rates = ones if decision == "1" else 1 - ones
        stated = [float(lower), float(higher)]
        assert stated == pytest.approx(100 * rates[[lower_group, higher_group]], abs=0.0501)
        ends = rates[[lower_group, higher_group]]
        assert rates[groups["counted"]].between(*ends).all()
        apart.append(np.ptp(ends) / (ends.max() if gap == "ratio" else 1))
        if notion != "eoo" or among == str(favorable):
            harmed.add(lower_group if decision == str(favorable) else higher_group)
    value = float(re.search(r"with a (?:gap|ratio) of ([\d.]+)", text)[1])
    expected = 1 - max(apart) if gap == "ratio" else 100 * np.mean(apart)
    assert value == pytest.approx(expected, abs=0.0051 if gap == "ratio" else 0.051)
    assert set(re.findall("“(.)” is worse off", text)) <= (set() if favorable is None else harmed)


def test_a_models_own_gap_does_not_depend_on_the_studys_seed():
    table = people(1500)
    given = {"sensitive_features": table["race"], "notions": "dp", "n_jobs": 1}
    expected = np.ptp(table.groupby("race")["hired"].mean())
    for seed in range(2):
        study = ufate.Study.fit(table[["skill"]], table["y"], seed=seed, **given)
        row = study.audit(table[["hired"]]).iloc[0]
        assert (row["unfairness"], row["scored_on"]) == (pytest.approx(expected), "all rows")
    memorised = np.where(study.result.task.rows("test"), table["hired"], table["y"])
    assert study.audit({"m": memorised})["scored_on"].item() == "test rows"


@pytest.mark.slow
def test_new_rows_are_scored_with_the_studys_settings_and_the_change_is_told(tmp_path):
    people(shift=0.3).to_csv(then := tmp_path / "then.csv", index=False)
    (later := people(seed=1, shift=1.2)).to_csv(now := tmp_path / "now.csv", index=False)
    task = ["--target", "y", "--sensitive", "sex", "--sensitive", "race", "--separately"]
    task += ["--sensitive-as-input", "--notion", "dp"]
    assert command("tradeoff", then, *task, "--out", tmp_path / "s")[0] == 0
    audit = ["audit", now, "--prediction", "hired", "--against", tmp_path / "s"]
    status, printed = command(*audit, "--out", tmp_path / "a")
    assert (status, "--new-rows" in printed) == (2, True)
    status, printed = command(*audit, "--new-rows", "--out", tmp_path / "a")
    assert status == 0
    assert re.search("the gap of “hired” has gone from .*? So it has become less fair", printed)
    shutil.rmtree(tmp_path / "s")
    tables = ufate.Audit.load(tmp_path / "a").tables
    row, change = tables["audit"].iloc[0], tables["changes"].set_index("model").loc["hired"]
    gaps = [np.ptp(each.groupby("sex")["hired"].mean()) for each in (people(shift=0.3), later)]
    assert [change["then"], change["now"]] == pytest.approx(gaps)
    assert (row["rows"], row["accuracy"]) == (3000, pytest.approx(later.eval("y == hired").mean()))
    assert row["alternative"] == "found"


@pytest.mark.parametrize("favorable", [0, 1])
def test_a_ratio_of_the_favorable_decision_is_met_within_a_budget(favorable):
    table = people(6000)
    X, given = table[["skill", "sex"]], {"favorable": favorable, "max_selection": 0.3}
    dst = ufate.data_space_tradeoff(
        X, table["y"], sensitive_features=table["sex"], notion="dp", gap="ratio", n_jobs=1, **given
    )
    decided = pd.Series(dst.classifier(0.1, cautious=False).predict(X))
    rates = (decided == favorable).groupby(table["sex"]).mean()
    assert rates.min() / rates.max() == pytest.approx(0.9, abs=0.05)
    assert 0.2 < decided.mean() < 0.32
