import numpy as np
import pytest

from tests.support.methods import BLURS, POINTS, SEEDS, study_with_runs, with_rule, world
from ufate.paper.representative import PointRule, Run, representative


@pytest.mark.parametrize(
    ("rule", "expected"),
    [
        (PointRule("nearly-best"), 1),
        (PointRule("nearly-best", within=0.2), 2),
        (PointRule("within-share", share=0.7), 1),
        (PointRule("within-share", share=0.01), 3),
    ],
)
def test_table_1s_rule(rule, expected):
    unfairness, utility = np.array([0.5, 0.3, 0.2, 0.1]), np.array([0.9, 0.89, 0.8, 0.5])
    assert rule.pick(unfairness, utility, 1, rule.allowed(0.5, 0)) == expected


def test_by_default_the_point_is_constrained_even_where_lambda_zero_is_within_the_share():
    assert set(with_rule(share=1)[1].loc[list(BLURS), "lam"]) == {0.4}


def test_where_a_users_lambda_is_a_tolerance_zero_is_its_fairest_and_may_be_picked():
    task, posterior, runs = world(0)
    runs = [Run(run.labels | {"lam": 0.8 - run.labels["lam"]}, run.decisions) for run in runs]
    study = study_with_runs(task, posterior, runs, PointRule(share=0.5))
    point = study.tables["table1"].set_index("method").loc["sharp"]
    assert (point["lam"], point["unconstrained"]) == (0, False)


def test_a_share_within_noise_does_not_pick_a_collapsed_model():
    task, posterior, runs = world(0)
    runs = [run for run in runs if (run.labels["method"], run.labels["lam"]) == ("sharp", 0)]
    fair = (task.features["x"].to_numpy() > 0) * 1  # x is independent of the group
    for lam, decisions in [(0.5, fair), (0.9, 0 * fair)]:
        runs += [Run(run.labels | {"lam": lam}, decisions) for run in runs[: len(SEEDS)]]
    study = study_with_runs(task, posterior, runs, PointRule(share=0.001))
    assert study.tables["table1"].set_index("method").loc["sharp", "lam"] == 0.5


def test_validation_rows_choose_the_representative_and_test_rows_score_it():
    chosen = representative(POINTS, PointRule("nearly-best"), 1, 0.6, is_ours=True)
    assert chosen[["lam", "utility", "unfairness"]].tolist() == pytest.approx([0.5, 0.8, 0.2])
