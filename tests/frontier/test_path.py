import numpy as np
import pytest
from scipy.special import expit

from benchmarks.coverage import GAPS
from benchmarks.synthetic import Mixture, draw_labels, notion_of, optimum
from tests.support.synthetic import mixture_rows, true_score
from ufate.frontier.paired import costs_of
from ufate.frontier.path import SolutionPath
from ufate.inputs.arrays import task_of_arrays
from ufate.metrics.utility import Utility
from ufate.posterior.crossfit import FitSettings, fit_posterior


def likeliest(posterior):
    return np.eye(posterior.shape[1])[posterior.sum(axis=2).argmax(axis=1)]


@pytest.mark.parametrize("kept", [0.6, 0.3])  # with less, the correction overshoots unless damped
@pytest.mark.parametrize("gap", GAPS)
def test_the_true_labels_correct_a_posterior_that_hides_the_gap(gap, kept):
    x, posterior, y, s = mixture_rows(rows=30_000)
    blurred = kept * posterior + (1 - kept) * posterior.sum(axis=2, keepdims=True) / 3
    own = notion_of("dp", (2, 3), gap)
    _, unconstrained = true_score(posterior, likeliest(posterior), own)
    accuracy = Utility.of("accuracy", (0, 1))
    rule = SolutionPath.fit(
        task_of_arrays(x, y, s, test_rows=0), blurred, own, accuracy, ()
    ).rule_at(unconstrained / 2)
    _, reached = true_score(posterior, rule.proba(blurred), own)
    assert reached == pytest.approx(unconstrained / 2, rel=0.1)


def test_among_many_small_groups_the_fairest_rule_is_fair_and_parity_has_a_cost():
    x, posterior, y, s = mixture_rows(groups=60, rows=2400)
    task, own = task_of_arrays(x, y, s, test_rows=0), notion_of("dp", (2, 60))
    fitted = fit_posterior(task, FitSettings(seed=0, n_jobs=1), ()).rows
    path = SolutionPath.fit(task, fitted, own, Utility.of("accuracy", (0, 1)))
    free, fairest = (true_score(posterior, path.rules[k].proba(fitted), own) for k in (1, -1))
    assert fairest[1] < free[1] / 4
    cost, truth = costs_of(path).at(0), free[0] - optimum(posterior, own.strata, 0)
    assert truth / 2 < cost.low < truth < cost.high


@pytest.mark.parametrize("notion", ["eo", "fpr", "eoo"])
def test_parity_covers_a_group_in_which_one_class_is_rare(notion):
    """As among people of ninety, of whom very few are in work. X tells the group."""
    rng = np.random.default_rng(0)
    s = np.repeat([0, 1, 2, 3], [4000, 4000, 400, 400])
    skill = rng.normal(size=len(s))
    chance = expit(skill + np.array([0, 0.5, -5.5, 5.5])[s])
    y = rng.random(len(s)) < chance
    y[s == 2] = np.arange(400) < 2
    y[s == 3] = np.arange(400) >= 2
    posterior = np.column_stack([1 - chance, chance])[:, :, None] * np.eye(4)[s, None]
    task, own = task_of_arrays(skill[:, None], y * 1, s, test_rows=0), notion_of(notion, (2, 4))
    path = SolutionPath.fit(task, posterior, own, Utility.of("accuracy", (0, 1)), (0.5, 0))
    _, gap = true_score(posterior, path.rules[-1].proba(posterior), own)
    assert gap < 0.03


def test_parity_is_reached_where_the_convex_solver_stalls_at_first():
    rng = np.random.default_rng(7)
    x = (world := Mixture.random(2, 70, rng)).sample(4200, rng)
    y, s = draw_labels(posterior := world.posterior(x), rng)
    posterior = posterior * np.eye(70)[s, None]
    posterior /= posterior.sum(axis=(1, 2), keepdims=True)
    own, accuracy = notion_of("eoo", (2, 70), "mean"), Utility.of("accuracy", (0, 1))
    path = SolutionPath.fit(
        task_of_arrays(x, y, s, test_rows=0), posterior, own, accuracy, (0.5, 0)
    )
    free, fairest = (true_score(posterior, path.rules[k].proba(posterior), own) for k in (1, -1))
    assert fairest[1] < free[1] / 10


@pytest.mark.parametrize("known", [False, True])
def test_a_subsample_leads_to_the_multipliers_that_all_rows_give(known, monkeypatch):
    x, posterior, y, s = mixture_rows(rows=20_000)
    if known:
        posterior = posterior * np.eye(3)[s, None]
        posterior /= posterior.sum(axis=(1, 2), keepdims=True)
    task, own = task_of_arrays(x, y, s, test_rows=0), notion_of("eoo", (2, 3))

    def path():
        return SolutionPath.fit(task, posterior, own, Utility.of("accuracy", (0, 1)), (0.5, 0.1))

    whole = path()
    monkeypatch.setattr("ufate.frontier.dual.SUBSAMPLE_ROWS", 2000)
    for exact, subsampled in zip(whole.rules, path().rules, strict=True):
        scores = [true_score(posterior, rule.proba(posterior), own) for rule in (exact, subsampled)]
        assert scores[0] == pytest.approx(scores[1], abs=5e-4)
