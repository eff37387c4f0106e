import numpy as np
import pytest
from scipy.stats import binomtest

from benchmarks import verdicts
from benchmarks.synthetic import Mixture, draw_labels, optimum
from tests.support.synthetic import known_study, known_task
from ufate.frontier.options import Options
from ufate.frontier.paired import costs_of
from ufate.frontier.path import SolutionPath
from ufate.inputs.arrays import task_of_arrays


@pytest.mark.slow
@pytest.mark.parametrize("notion", ["dp", "eoo"])
def test_with_the_true_posterior_a_costs_interval_holds_the_true_cost_and_is_no_wider_than_it_must(
    notion,
):
    world, rng = Mixture.random(3, 2, np.random.default_rng(2)), np.random.default_rng(0)
    found = []
    for _ in range(25):
        x = world.sample(3000, rng)
        task = task_of_arrays(x, *draw_labels(world.posterior(x), rng), test_rows=0)
        (own,), accuracy = Options([notion]).notions_of(task), Options().utility_of(task)
        found.append(
            costs_of(SolutionPath.fit(task, world.posterior(x), own, accuracy, (0.5, 0))).at(0)
        )
    truth = world.posterior(world.sample(8000, rng))
    cost = truth.sum(axis=2).max(axis=1).mean() - optimum(truth, own.strata, 0)
    estimate, low, high = np.transpose(found)
    assert np.mean((low <= cost) & (cost <= high)) >= 0.88
    assert 3 * estimate.std() < np.mean(high - low) < 7 * estimate.std()


def test_a_models_lag_is_paired_row_by_row():
    task, posterior = known_task(rows=1200)
    study, test, y = known_study(task, posterior), task.rows("test"), task.y.codes
    ours = posterior.sum(axis=2).argmax(axis=1)
    # It errs on 16 more rows, in ways that only widen its gap.
    spoiled = np.flatnonzero(test & (ours == y) & (ours != task.s.codes))[:16]
    model = np.where(np.isin(np.arange(1200), spoiled), 1 - ours, ours)
    row = study.audit({"m": model}).iloc[0]
    assert binomtest(0, 16).pvalue < 0.001  # McNemar's test
    assert row["accuracy_high"] > row["dst_accuracy_low"]  # the two intervals overlap
    assert row["lead_low"] > 0
    assert row["lead"] == pytest.approx(16 / len(task))
    assert (row["region"], row["region_uncertain"]) == ("possible", False)
    assert study.audit({"ours": ours})["region_uncertain"].item()


def test_false_alarms_are_rare_and_a_model_two_points_below_is_caught():
    rates = verdicts.verdicts("eo", trials=25, real=False, population=40_000)
    assert max(rates["called worse"], rates["alternative"]) <= 0.08
    assert rates["caught"] >= 0.8


def test_where_a_coin_flip_sets_the_gap_the_cost_of_halving_either_gap_is_allowed_for():
    """Whether group 0's toss-ups are selected costs nothing, and makes the gap 20 points or 60."""
    kinds = np.array([(0, 0.5), (0, 0.1), (0, 0.9), (1, 0.9), (1, 0.1)])
    s, probability = np.repeat(kinds, [4000, 4000, 2000, 8000, 2000], axis=0).T
    task = task_of_arrays(
        probability[:, None], np.arange(20000) % 10 < 10 * probability, s.astype(int)
    )
    believed = np.where(probability == 0.5, 0.49, probability)
    rows = np.column_stack([1 - believed, believed])[:, :, None] * np.eye(2)[task.s.codes][:, None]
    half = known_study(task, rows).dst["dp"].curve.costs.half
    assert half.estimate < 0.005
    assert half.high > 0.1 * 0.5 * 0.8 - 0.005  # a tenth of one group, at 0.8 of a row each
