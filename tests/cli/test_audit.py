import re

import numpy as np
import pandas as pd
import pytest
from fairlearn import metrics

import ufate
from tests.support.commands import HOSTILE_TEAM, audit_teams, command, contents
from tests.support.pages import text_of
from tests.support.tables import hiring


def test_audit_agrees_with_fairlearn_for_labels_and_for_scores(teams, tmp_path):
    options = ["--prediction", "strict", "--prediction", "chance", "--threshold", "0.5"]
    assert audit_teams(teams, tmp_path, *options)[0] == 0
    found = pd.read_csv(tmp_path / "out/audit.csv")
    assert " ".join(found).startswith(
        "model notion accuracy unfairness unfairness_low unfairness_high"
    )
    rates = pd.read_csv(tmp_path / "out/groups.csv").set_index(["model", "group"])
    y, s = teams["hired"] == "yes", teams["team"]
    for model, predicted in {
        "strict": teams["strict"] == "YES",
        "chance": teams["chance"] >= 0.5,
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
        assert rates.loc[(model, f"'{HOSTILE_TEAM}"), "true_positive_rate"] == pytest.approx(
            predicted[~north & y].mean()
        )


def test_booleans_predict_a_target_of_0_and_1_and_other_labels_can_be_mapped(teams, tmp_path):
    hired = teams["hired"] == "yes"
    coded = teams.assign(hired=hired.astype(int), said=hired, ranked=hired + 1)
    options = ["--prediction", "said", "--prediction", "ranked"]
    assert (
        audit_teams(coded, tmp_path, *options, "--map", "ranked:1=0", "--map", "ranked:2=1")[0] == 0
    )
    assert (pd.read_csv(tmp_path / "out/audit.csv")["accuracy"] == 1).all()


def test_the_limit_sets_the_exit_status(teams, tmp_path):
    gap = np.ptp((teams["strict"] == "YES").groupby(teams["team"]).mean())
    options = ["--prediction", "strict", "--notion", "dp", "--max-unfairness"]
    assert audit_teams(teams, tmp_path, *options, gap + 1e-6)[0] == 0
    status, printed = audit_teams(teams, tmp_path, *options, gap - 1e-6)
    assert status == 1
    assert f"strict, demographic parity: {gap:.4f}" in printed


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
        ({}, ["--prediction", "strict", "--against", "."], "A study is the --out"),
    ],
)
def test_a_failed_run_says_why_and_leaves_earlier_output(teams, tmp_path, change, options, message):
    assert audit_teams(teams, tmp_path, "--prediction", "strict", "--notion", "eoo")[0] == 0
    earlier = contents(tmp_path / "out")
    status, printed = audit_teams(teams.assign(**change), tmp_path, *options)
    assert status == 2
    assert message in printed
    assert contents(tmp_path / "out") == earlier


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
    marked = pd.read_csv(tmp_path / "out/groups.csv").query("under_four_fifths == True")["group"]
    assert marked.tolist() == ["B", "C"]


def test_without_outcomes_unknown_groups_are_shown_and_nothing_is_said_of_accuracy(tmp_path):
    table = hiring()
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


def test_a_code_among_binned_groups_is_refused_until_it_is_marked(tmp_path, caplog):
    ages = np.r_[np.tile(np.arange(20, 80), 10), [8888] * 100]
    table = pd.DataFrame({"age": ages.astype(float).astype(str), "ok": (ages < 62) | (ages > 70)})
    table.loc[0, "age"] = " 20 "
    table.to_csv(path := tmp_path / "a.csv", index=False)
    audit = ["audit", path, "--sensitive", "age", "--prediction", "ok", "--out", tmp_path / "out"]
    status, printed = command(*audit, "--bins", 62)
    assert (status, "Give --missing age:8888" in printed) == (2, True)
    for options in (["--bins", 62, "--missing", "age:8888"], ["--bins", "62,8888"]):
        assert command(*audit, *options)[0] == 0
        assert pd.read_csv(tmp_path / "out/audit.csv")["unfairness"].item() == pytest.approx(0.5)
    assert "did nothing" not in caplog.text
