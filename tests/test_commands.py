"""`ufate tradeoff` and `ufate audit`, as a user calls them."""

import contextlib
import io
import subprocess
import sys
from unittest import mock

import numpy as np
import pandas as pd
import pytest
from fairlearn import metrics
from pages import text_of

from ufate import FairClassifier, cli
from ufate.cli.options import task_spec

TASK = ["--target", "hired", "--sensitive", "team"]
HOSTILE = "=</script><img src=x onerror=alert(1)> $x^$"


def ufate(*arguments):
    """The exit status and all that was printed."""
    printed = io.StringIO()
    with (
        mock.patch("sys.argv", ["ufate", *map(str, arguments)]),
        contextlib.redirect_stdout(printed),
        contextlib.redirect_stderr(printed),
        pytest.raises(SystemExit) as stop,
    ):
        cli.main()
    return stop.value.code, " ".join(printed.getvalue().split())


@pytest.fixture(scope="module")
def table():
    rng = np.random.default_rng(0)
    team = rng.choice(["north", HOSTILE], 3000)
    skill = rng.normal(size=3000) + (team == "north")
    test = skill + rng.normal(0, 0.6, 3000)
    return pd.DataFrame(
        {
            "test": test,
            "post": np.where(rng.random(3000) < 0.9, team == "north", team != "north"),
            "team": team,
            "hired": np.where(skill > 0.5, "yes", "no"),
            "strict": np.where(test > 1.2, "YES", "NO"),
            "chance": 1 / (1 + np.exp(0.5 - test)),
        }
    )


@pytest.fixture(scope="module")
def folder(table, tmp_path_factory):
    folder = tmp_path_factory.mktemp("commands")
    table.to_csv(folder / "$a^$.csv", index=False)
    features = ["--feature", "test", "--feature", "post", "--method", "k-topt", "--device", "cpu"]
    status, printed = ufate(
        "tradeoff", folder / "$a^$.csv", *TASK, *features, "--out", folder / "curves"
    )
    assert status == 0, printed
    (folder / "printed.txt").write_text(printed)
    return folder


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir() if path.name != ".lock"}


def audit(table, tmp_path, *options):
    table.to_csv(tmp_path / "data.csv", index=False)
    return ufate("audit", tmp_path / "data.csv", *TASK, *options, "--out", tmp_path / "out")


def test_tradeoff_answers_in_sentences_that_match_its_curves(folder):
    curves, costs = (pd.read_csv(folder / f"curves/{name}.csv") for name in ("curves", "costs"))
    assert set(curves["notion"]) == {"dp", "eo", "eoo"}
    assert set(curves["method"]) == {"dst", "lst", "k-topt"}
    dst = curves.query("method == 'dst' and notion == 'dp'")
    gap = costs.query("method == 'dst' and notion == 'dp'")["best_unfairness"].item()
    lost = dst["accuracy"].max() - np.interp(gap / 2, dst["unfairness"], dst["accuracy"])
    assert 0.3 < gap < 0.6
    cost = costs.query("method == 'dst' and notion == 'dp'").iloc[0]
    assert cost["half_cost_low"] < lost < cost["half_cost_high"]
    sentence = f"Halving that gap costs {100 * cost['half_cost']:.1f} points of accuracy"
    parity = f"Parity costs {100 * cost['parity_cost']:.1f} points of accuracy"
    assert parity in (folder / "printed.txt").read_text()
    assert sentence not in (folder / "printed.txt").read_text()  # the rest is left to the page
    assert sentence in (folder / "curves/report.html").read_text("utf-8")
    assert (folder / "curves/tradeoff.png").read_bytes().startswith(b"\x89PNG")


def test_audit_agrees_with_fairlearn_for_labels_and_for_scores(table, tmp_path):
    options = ["--prediction", "strict", "--prediction", "chance", "--threshold", "0.5"]
    assert audit(table, tmp_path, *options)[0] == 0
    found = pd.read_csv(tmp_path / "out/audit.csv")
    assert " ".join(found).startswith(
        "model notion accuracy unfairness unfairness_low unfairness_high"
    )
    rates = pd.read_csv(tmp_path / "out/groups.csv").set_index(["model", "group"])
    y, s = table["hired"] == "yes", table["team"]
    for model, predicted in {
        "strict": table["strict"] == "YES",
        "chance": table["chance"] >= 0.5,
    }.items():
        own = found[found["model"] == model].set_index("notion")
        assert own["accuracy"].to_numpy() == pytest.approx((predicted == y).mean())
        assert own["unfairness"].to_dict() == pytest.approx(
            {
                "dp": metrics.demographic_parity_difference(y, predicted, sensitive_features=s),
                "eo": metrics.equal_opportunity_difference(y, predicted, sensitive_features=s),
                "eoo": metrics.equalized_odds_difference(
                    y, predicted, sensitive_features=s, agg="mean"
                ),
            }
        )
        assert (own["accuracy"] < own["lst_accuracy"]).all()
        north = s == "north"
        assert rates.loc[(model, "north"), "false_positive_rate"] == pytest.approx(
            predicted[north & ~y].mean()
        )
        assert rates.loc[(model, f"'{HOSTILE}"), "true_positive_rate"] == pytest.approx(
            predicted[~north & y].mean()
        )


def test_against_places_a_model_by_the_test_rows_however_they_are_given(table, folder, tmp_path):
    test = pd.read_csv(folder / "curves/rows.csv")["part"] == "test"
    table = table.assign(oracle=table["hired"])
    options = ["--prediction", "strict", "--prediction", "oracle", "--against", folder / "curves"]
    found = []
    for given in (table, table[test], table.assign(strict=table["strict"].where(test))):
        assert audit(given, tmp_path, *options)[0] == 0
        found.append(pd.read_csv(tmp_path / "out/audit.csv"))
        on_test_rows = ["accuracy", "test_unfairness", "lead", "dist_dst", "region"]
        pd.testing.assert_frame_equal(found[-1][on_test_rows], found[0][on_test_rows])
    assert [each["scored_on"][0] for each in found] == ["all rows", "test rows", "test rows"]
    parity = found[0].query("notion == 'dp'").set_index("model")
    assert parity["region"].to_dict() == {"strict": "possible", "oracle": "extra-data"}
    strict = parity.loc["strict"]
    assert strict["accuracy"] == pytest.approx(
        (table["strict"].str.lower() == table["hired"])[test].mean()
    )
    dst = pd.read_csv(folder / "curves/curves.csv").query("method == 'dst' and notion == 'dp'")
    assert strict["dst_accuracy"] == pytest.approx(
        np.interp(strict["test_unfairness"], dst["unfairness"], dst["accuracy"])
    )
    assert parity.loc["oracle", "dist_lst"] == pytest.approx(0, abs=1e-4)


@pytest.mark.parametrize(
    ("change", "options", "reason"),
    [
        (lambda table: table[:2000], [], "this table has 2,000"),
        (lambda table: table.sort_values("test"), [], "rows have another target or group"),
        (lambda table: table.assign(team=table["post"]), [], "their groups are"),
        (lambda table: table, ["--gap", "std"], "they use the gap 'max'"),
        (lambda table: table, ["--positive", "no"], "their positive class is 'yes'"),
    ],
)
def test_curves_of_another_task_are_refused(table, folder, tmp_path, change, options, reason):
    against = ["--prediction", "strict", "--against", folder / "curves"]
    status, printed = audit(change(table), tmp_path, *against, *options)
    assert status == 2
    assert "of another task" in printed
    assert reason in printed


def test_booleans_predict_a_target_of_0_and_1_and_other_labels_can_be_mapped(table, tmp_path):
    hired = table["hired"] == "yes"
    coded = table.assign(hired=hired.astype(int), said=hired, ranked=hired + 1)
    options = ["--prediction", "said", "--prediction", "ranked"]
    assert audit(coded, tmp_path, *options, "--map", "ranked:1=0", "--map", "ranked:2=1")[0] == 0
    assert (pd.read_csv(tmp_path / "out/audit.csv")["accuracy"] == 1).all()


def test_the_limit_sets_the_exit_status(table, tmp_path):
    gap = np.ptp((table["strict"] == "YES").groupby(table["team"]).mean())
    options = ["--prediction", "strict", "--notion", "dp", "--max-unfairness"]
    assert audit(table, tmp_path, *options, gap + 1e-6)[0] == 0
    status, printed = audit(table, tmp_path, *options, gap - 1e-6)
    assert status == 1
    assert f"strict, dp {gap:.4f}" in printed


@pytest.mark.parametrize(
    ("change", "options", "message"),
    [
        ({}, ["--prediction", "strikt"], "Did you mean 'strict'"),
        ({}, ["--prediction", "chance"], "give --threshold"),
        ({"strict": "maybe"}, ["--prediction", "strict"], "holds 'maybe', but the target has only"),
        ({"strict": ["NO", None, "YES"] * 1000}, ["--prediction", "strict"], "missing in 1,000 of"),
        ({"hired": [1, 2] * 1500}, ["--prediction", "chance", "--threshold", "0.5"], "--positive"),
        ({"hired": [1, 2] * 1500}, ["--prediction", "hired"], "'eo' needs a positive class"),
        ({}, ["--prediction", "strict", "--bins", "age=3"], "--bins takes a sensitive column"),
        ({}, ["--prediction", "strict", "--against", "."], "--against takes the --out"),
    ],
)
def test_a_failed_run_says_why_and_leaves_earlier_output(table, tmp_path, change, options, message):
    assert audit(table, tmp_path, "--prediction", "strict", "--notion", "eoo")[0] == 0
    earlier = contents(tmp_path / "out")
    status, printed = audit(table.assign(**change), tmp_path, *options)
    assert status == 2
    assert message in printed
    assert contents(tmp_path / "out") == earlier


@pytest.mark.parametrize(
    ("classes", "groups", "options", "message"),
    [
        (6, 40, [], "1,200 rates to balance, and the limit is 1,000. Merge classes or groups, or"),
        (40, 40, [], "62,400 rates to balance, and the limit is 1,000. Merge classes or groups."),
        (50, 201, [], "Classes × groups is 10,050, and the limit is 10,000"),
        (20, 26, ["--max-selection", 0.1], "is 10,400, and with payoffs or a budget the limit is"),
        (20, 26, ["--payoff", "1:1=2"], "is 10,400, and with payoffs or a budget the limit is"),
        # 150 · 149 / 2 pairs in each of two classes, and 202 · 201 / 2 for each of three decisions.
        (2, 150, ["--gap", "mean"], "'eoo' the gap 'mean' gives the DST 22,350 differences"),
        (3, 202, ["--gap", "mean"], "'dp' the gap 'mean' gives the LST 60,903 differences"),
        (10, 64, ["--gap", "mean"], "LST 20,160 differences between groups, and the limit is 20,0"),
        (10, 46, ["--gap", "mean", "--notion", "dp"], "the DST 10,350 differences"),
        (3, 83, ["--gap", "mean", "--notion", "eo"], "the DST 10,209 differences"),
    ],
)
def test_a_task_too_large_to_solve_is_refused_before_any_fitting(
    tmp_path, classes, groups, options, message
):
    options = [*options, "--positive", 1, "--out", tmp_path / "out"]
    status, printed = ufate("tradeoff", crossed(classes, groups, tmp_path), *TASK, *options)
    assert status == 2
    assert message in printed
    assert "Fitting" not in printed


@pytest.mark.parametrize("options", [["--notion", "eo"], ["--notion", "dp", "--reference", 0]])
def test_the_mean_gap_of_many_groups_is_audited_where_few_pairs_are_solved_for(tmp_path, options):
    options = [*options, "--prediction", "x", "--gap", "mean", "--out", tmp_path / "out"]
    assert ufate("audit", crossed(2, 350, tmp_path), *TASK, *options)[0] == 0


def crossed(classes, groups, folder):
    """A file with four rows of each class in each group."""
    hired, team = np.indices((classes, groups)).reshape(2, -1).repeat(4, axis=1)
    pd.DataFrame({"hired": hired, "team": team, "x": team % 2}).to_csv(folder / "a.csv")
    return folder / "a.csv"


def test_a_command_shows_its_progress_and_the_library_does_not(table, folder, capsys):
    printed = (folder / "printed.txt").read_text()
    for phase in ("Fitting:", "Scoring:", "Fitting (half the rows):"):
        assert phase in printed
    FairClassifier().fit(table[["test"]], table["hired"], sensitive_features=table["team"])
    assert not capsys.readouterr().err


def test_results_never_replace_the_data_or_the_other_commands_results(table, folder, tmp_path):
    table.to_csv(tmp_path / "groups.csv", index=False)
    arguments = ["audit", tmp_path / "groups.csv", *TASK, "--prediction", "strict", "--out"]
    assert "would overwrite" in ufate(*arguments, tmp_path)[1]
    assert [len(pd.read_csv(path)) for path in tmp_path.iterdir()] == [3000]
    assert "another command's results" in ufate(*arguments, folder / "curves")[1]


def test_embeddings_bins_and_a_given_split(table, tmp_path):
    small = table[:600].assign(fold=["train", "train", "test"] * 200, age=np.arange(600) % 70)
    small.to_parquet(tmp_path / "data.parquet")
    np.save(tmp_path / "x.npy", np.column_stack([small["hired"] == "yes", small["test"]]))
    status, _ = ufate(
        *("tradeoff", tmp_path / "data.parquet", "--target", "hired", "--sensitive", "age"),
        *("--bins", "30", "--split-column", "fold", "--embeddings", tmp_path / "x.npy"),
        *("--notion", "dp", "--out", tmp_path / "out"),
    )
    assert status == 0
    assert "right on 100.0%" in text_of(tmp_path / "out")
    assert list(pd.read_csv(tmp_path / "out/groups.csv")["group"]) == ["<30", "30+"]
    assert list(pd.read_csv(tmp_path / "out/rows.csv")["part"] == "test") == list(
        small["fold"] == "test"
    )


def test_audit_imports_no_torch(folder, tmp_path):
    arguments = [folder / "$a^$.csv", *TASK, "--prediction", "strict", "--out", tmp_path]
    code = "from ufate.cli import main; main()"
    command = [sys.executable, "-X", "importtime", "-c", code, "audit", *arguments]
    done = subprocess.run(
        [*command, "--against", folder / "curves"], capture_output=True, text=True, check=True
    )
    imported = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert "pandas" in imported
    assert "torch" not in imported


def test_a_terminal_that_shows_only_ascii_gets_the_answer(folder, tmp_path, monkeypatch):
    monkeypatch.setenv("PYTHONIOENCODING", "ascii")
    arguments = [folder / "$a^$.csv", *TASK, "--prediction", "strict", "--out", tmp_path]
    command = [sys.executable, "-c", "from ufate.cli import main; main()", "audit", *arguments]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    assert r"\u201cstrict\u201d" in done.stdout


def test_a_mapping_may_hold_comparison_signs():
    spec = task_spec("y", ["s"], relabel=[">50K.=>50K", "<=50K.=<=50K"])
    assert spec.relabel == {">50K.": ">50K", "<=50K.": "<=50K"}
