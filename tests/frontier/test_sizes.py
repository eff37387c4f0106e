import numpy as np
import pandas as pd
import pytest

from tests.support.commands import TEAMS_TASK, command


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
    status, printed = command("tradeoff", crossed(classes, groups, tmp_path), *TEAMS_TASK, *options)
    assert status == 2
    assert message in printed
    assert "Fitting" not in printed


@pytest.mark.parametrize("options", [["--notion", "eo"], ["--notion", "dp", "--reference", 0]])
def test_the_mean_gap_of_many_groups_is_audited_where_few_pairs_are_solved_for(tmp_path, options):
    options = [*options, "--prediction", "x", "--gap", "mean", "--out", tmp_path / "out"]
    assert command("audit", crossed(2, 350, tmp_path), *TEAMS_TASK, *options)[0] == 0


def crossed(classes, groups, folder):
    """A file with four rows of each class in each group."""
    hired, team = np.indices((classes, groups)).reshape(2, -1).repeat(4, axis=1)
    pd.DataFrame({"hired": hired, "team": team, "x": team % 2}).to_csv(folder / "a.csv")
    return folder / "a.csv"
