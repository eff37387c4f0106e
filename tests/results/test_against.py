import re
import shutil

import numpy as np
import pandas as pd
import pytest

import ufate
from tests.support.commands import audit_teams, command, printed_by
from tests.support.tables import hiring


def test_against_places_a_model_by_the_test_rows_however_they_are_given(
    teams, teams_folder, tmp_path
):
    test = pd.read_csv(teams_folder / "curves/rows.csv")["part"] == "test"
    options = ["--prediction", "strict", "--against", teams_folder / "curves"]
    found = []
    for given in (teams[test], teams.assign(strict=teams["strict"].where(test))):
        status, printed = audit_teams(given, tmp_path, *options)
        assert (status, printed.count("test rows")) == (0, 1)
        found.append(pd.read_csv(tmp_path / "out/audit.csv"))
    pd.testing.assert_frame_equal(*found)
    strict = found[0].query("notion == 'dp'").iloc[0]
    assert (strict["scored_on"], strict["region"]) == ("test rows", "possible")
    assert strict["accuracy"] == pytest.approx(
        (teams["strict"].str.lower() == teams["hired"])[test].mean()
    )
    dst = pd.read_csv(teams_folder / "curves/curves.csv").query(
        "method == 'dst' and notion == 'dp'"
    )
    assert strict["dst_accuracy"] == pytest.approx(
        np.interp(strict["unfairness"], dst["unfairness"], dst["accuracy"])
    )


def test_against_places_a_model_by_all_rows_if_it_can(teams, teams_folder, tmp_path):
    options = ["--prediction", "strict", "--prediction", "oracle"]
    given = teams.assign(oracle=teams["hired"])
    status, printed = audit_teams(given, tmp_path, *options, "--against", teams_folder / "curves")
    assert (status, "test rows" in printed) == (0, False)
    parity = pd.read_csv(tmp_path / "out/audit.csv").query("notion == 'dp'").set_index("model")
    assert parity["region"].to_dict() == {"strict": "possible", "oracle": "extra-data"}
    assert parity.loc["strict", "accuracy"] == pytest.approx(
        (teams["strict"].str.lower() == teams["hired"]).mean()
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
def test_curves_of_another_task_are_refused(teams, teams_folder, tmp_path, change, options, reason):
    against = ["--prediction", "strict", "--against", teams_folder / "curves"]
    status, printed = audit_teams(change(teams), tmp_path, *against, *options)
    assert status == 2
    assert "of another task" in printed
    assert reason in printed


@pytest.mark.parametrize("new_rows", [[], ["--new-rows"]])
def test_a_biased_prediction_is_behind_the_dst_and_has_an_alternative(pay_study, new_rows):
    folder, out = pay_study[0], pay_study[0] / f"audit{len(new_rows)}"
    options = ["--prediction", "mine", "--against", folder / "study", "--out", out, *new_rows]
    printed = printed_by("audit", folder / "pay.csv", *options)
    assert "“F” is worse off" in printed
    assert "One of our regressors is fairer, and at least as good" in printed
    row = pd.read_csv(out / "audit.csv").iloc[0]
    assert (row["region"], row["lead_low"] > 0) == ("possible", True)
    assert row["alternative_rmse"] < row["rmse"]


def test_a_study_of_other_targets_is_refused(pay_study, pay):
    known = ufate.Study.load(pay_study[0] / "study")
    with pytest.raises(ValueError, match="3,000 rows have another target"):
        ufate.audit(pay[["mine"]], sensitive_features=pay["sex"], y=pay["pay"] / 12, against=known)


@pytest.mark.slow
def test_new_rows_are_scored_with_the_studys_settings_and_the_change_is_told(tmp_path):
    hiring(shift=0.3).to_csv(then := tmp_path / "then.csv", index=False)
    (later := hiring(seed=1, shift=1.2)).to_csv(now := tmp_path / "now.csv", index=False)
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
    gaps = [np.ptp(each.groupby("sex")["hired"].mean()) for each in (hiring(shift=0.3), later)]
    assert [change["then"], change["now"]] == pytest.approx(gaps)
    assert (row["rows"], row["accuracy"]) == (3000, pytest.approx(later.eval("y == hired").mean()))
    assert row["alternative"] == "found"
