"""Payoffs, ratios, references, budgets and weights, against a linear programme of their own."""

from itertools import permutations, product

import cvxpy as cp
import numpy as np
import pytest
from scipy import sparse
from scipy.optimize import linprog

import ufate
from benchmarks.synthetic import Mixture, Steps, draw_labels, optimum, true_counts
from tests.support.notes import copied_rows, noisy_groups
from tests.support.synthetic import LENDING, known_rows
from ufate.frontier.constraint import solve
from ufate.frontier.dual import GroupRates
from ufate.frontier.options import Options
from ufate.frontier.path import SolutionPath
from ufate.inputs.arrays import task_of_arrays

STRATA = {"dp": [[0, 1]], "eo": [[1]], "eoo": [[0], [1]], "fpr": [[0]]}


def payoffs_of(utility, class_shares):
    if isinstance(utility, dict):
        return np.array([[utility.get((y, d), 0) for d in (0, 1)] for y in (0, 1)])
    return np.diag(1 / (2 * class_shares) if utility == "balanced" else [1, 1])


def best_by_programme(mass, notion, gap, level, utility, max_selection, reference):
    """`mass` is [row, class, group], and a row's one variable is its selection probability."""
    mass = mass / mass.sum()
    payoffs = payoffs_of(utility, mass.sum(axis=(0, 2)))
    gains = mass.sum(axis=2) @ (payoffs[:, 1] - payoffs[:, 0])
    groups, strata = range(mass.shape[2]), STRATA[notion]
    pairs = [pair for pair in permutations(groups, 2) if reference is None or reference in pair]
    # After the rows come the sizes of the differences: one a stratum, or for the mean one a pair.
    slots = list(product(range(len(strata)), pairs if gap == "mean" else [None]))
    rows, bounds = [], []
    for index, classes in enumerate(strata):
        rates = (mass[:, classes].sum(axis=1) / mass[:, classes].sum(axis=(0, 1))).T
        for one, other in pairs:
            own = [(index, pair) for pair in [(one, other), (other, one)]]
            slack = [-float(slot in own if gap == "mean" else slot[0] == index) for slot in slots]
            if gap != "ratio":
                rows.append([*(rates[one] - rates[other]), *slack])
            else:
                rows.append([*((1 - level) * rates[other] - rates[one]), *np.zeros(len(slots))])
    bounds = [0.0] * len(rows)
    # For the mean each pair has two slots, which share its difference.
    rows.append([*np.zeros(len(mass)), *np.full(len(slots), (1 + (gap == "mean")) / len(slots))])
    rows.append([*mass.sum(axis=(1, 2)), *np.zeros(len(slots))])
    bounds += [level, max_selection or 1]
    costs = np.append(-gains, np.zeros(len(slots))) * len(mass)
    best = linprog(
        costs,
        sparse.csr_array(np.array(rows) * len(mass)),
        np.multiply(bounds, len(mass)),
        bounds=(0, 1),
    )
    return mass.sum(axis=(0, 2)) @ payoffs[:, 0] - best.fun / len(mass)


EACH = pytest.mark.parametrize(
    ("utility", "notion", "gap"),
    list(product(["accuracy", "balanced", LENDING], STRATA, ["max", "mean", "ratio"])),
    ids=lambda value: "lending" if value is LENDING else value,
)
VARIANTS = [{"max_selection": b, "reference": r} for b, r in product([None, 0.12], [None, 1])]


@pytest.mark.slow
@EACH
@noisy_groups
def test_the_lst_is_the_programmes_optimum(utility, notion, gap):
    _, _, y, s = known_rows(rows=200)
    mass = np.eye(2)[y][:, :, None] * np.eye(3)[s][:, None]
    for variant in VARIANTS:
        options = {"notion": notion, "gap": gap, "utility": utility, **variant}
        lst = ufate.label_space_tradeoff(y, sensitive_features=s, min_group=0, **options)
        for level in (0, 0.13):
            expected = best_by_programme(mass, level=level, **options)
            assert lst.utility_at(level) == pytest.approx(expected, abs=1e-5)
            assert lst.curve.height_at(level) == pytest.approx(
                expected, abs=2e-4 * lst.curve.utility.scale
            )


def uncorrected(self, expected, labelled, proba):
    return 0 * expected


@pytest.mark.slow
@EACH
def test_on_a_true_posterior_the_dsts_rule_is_the_programmes_optimum(
    utility, notion, gap, monkeypatch
):
    monkeypatch.setattr(GroupRates, "correction", uncorrected)  # the programme has no labels
    x, posterior, *_ = known_rows()
    # Each row stands once in each cell, weighted by its probability, so the classes are exact.
    row, y, s = np.indices(posterior.shape).reshape(3, -1)
    task = task_of_arrays(x[row], y, s, sample_weight=posterior.ravel(), test_rows=0)
    for variant in VARIANTS:
        asked = Options.of(notions=notion, gap=gap, utility=utility, **variant)
        (own,), mean_utility = asked.notions_of(task), asked.utility_of(task)
        path = SolutionPath.fit(task, posterior[row], own, mean_utility, ())
        level = path.rules[1].unfairness / 2
        counts = true_counts(posterior, path.rule_at(level).proba(posterior))
        assert own.unfairness(counts) < level + (0.02 if gap == "ratio" else 0.005)
        assert counts.table[:, :, 1].sum() / len(x) < (variant["max_selection"] or 1) + 0.001
        options = {"notion": notion, "gap": gap, "utility": utility, **variant}
        assert mean_utility.value(counts) == pytest.approx(
            best_by_programme(posterior, level=level, **options), abs=0.002
        )


@pytest.mark.parametrize("notion", ["dp", "eoo"])
@pytest.mark.parametrize(("kind", "classes"), [(Mixture, 3), (Steps, 2)])
def test_the_rules_also_solve_it_with_ties_and_with_three_classes(
    kind, classes, notion, monkeypatch
):
    monkeypatch.setattr(GroupRates, "correction", uncorrected)
    rng = np.random.default_rng([classes, 3, 7])
    x = (known := kind.random(classes, 3, rng)).sample(3000, rng)
    task, posterior = (
        task_of_arrays(x, *draw_labels(known.posterior(x), rng), test_rows=0),
        known.posterior(x),
    )
    (own,), accuracy = Options([notion]).notions_of(task), Options().utility_of(task)
    path = SolutionPath.fit(task, posterior, own, accuracy, (0.6, 0.2))
    for rule in path.rules[2:]:
        counts = true_counts(posterior, rule.proba(posterior))
        assert own.unfairness(counts) == pytest.approx(rule.tolerance, abs=0.005)
        assert (
            -1e-6 < optimum(posterior, own.strata, own.unfairness(counts)) - counts.accuracy < 0.003
        )


@pytest.mark.parametrize("gap", ["max", "ratio"])
@copied_rows
def test_whole_weights_are_repeated_rows_and_their_scale_is_nothing(gap, monkeypatch):
    monkeypatch.setattr(GroupRates, "correction", uncorrected)  # its noise is the rows'
    x, posterior, y, s = known_rows()
    weights = np.random.default_rng(0).integers(0, 4, len(y)) * (1 + y)
    guess = (posterior.sum(axis=2)[:, 1] > 0.5).astype(int)

    def found(rows, weights):
        task = task_of_arrays(x[rows], y[rows], s[rows], sample_weight=weights, test_rows=0)
        shared = {
            "sensitive_features": s[rows],
            "notion": "dp",
            "gap": gap,
            "sample_weight": weights,
        }
        lst = ufate.label_space_tradeoff(y[rows], utility=LENDING, **shared)
        path = SolutionPath.fit(task, posterior[rows], lst.curve.notion, lst.curve.utility, (0.5,))
        value = path.value(path.fitting, path.rules[2].tolerance)
        exact = [ufate.unfairness(y[rows], guess[rows], **shared), lst.utility_at(0.05)]
        return exact, value.value, [*lst.cost_at(0), *path.fitting.interval(value)]

    weighted, scaled = (found(slice(None), weights * factor) for factor in (1, 37.5))
    repeated = found(np.repeat(np.arange(len(y)), weights), None)
    assert np.hstack(scaled) == pytest.approx(np.hstack(weighted), abs=1e-6)
    assert weighted[0] == pytest.approx(repeated[0], abs=1e-6)
    assert weighted[1] == pytest.approx(repeated[1], abs=2e-4)  # the ridge follows the rows


def test_a_convex_solver_that_always_stalls_gives_an_error_and_no_figure():
    x = cp.Variable(3)
    with pytest.raises(FloatingPointError, match="stalled"):
        solve(cp.Problem(cp.Minimize(cp.sum_squares(x - 1)), [x <= 0]), min_terminate_step_length=1)
