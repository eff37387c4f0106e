"""Payoffs, ratios, references, budgets and weights, against a linear programme of their own."""

from itertools import permutations, product
from unittest import SkipTest

import numpy as np
import pandas as pd
import pytest
import sklearn
from scipy import sparse
from scipy.optimize import linprog
from sklearn.base import clone
from sklearn.metrics import make_scorer
from sklearn.model_selection import cross_validate
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import estimator_checks_generator

import ufate
from benchmarks.synthetic import (
    Mixture,
    Steps,
    draw_labels,
    known_posterior,
    optimum,
    study_from,
    true_counts,
)
from ufate.frontier.dst import Frontier
from ufate.frontier.dual import GroupRates
from ufate.frontier.options import Options
from ufate.frontier.path import SolutionPath
from ufate.inputs.arrays import task_of_arrays
from ufate.posterior.learners import Linear

pytestmark = pytest.mark.filterwarnings("ignore:.*Their rates are noisy")

LENDING = {(1, 1): 1, (0, 1): -5}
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


def world(kind=Mixture, rows=1500, seed=3):
    rng = np.random.default_rng(seed)
    x = (known := kind.random(2, 3, rng)).sample(rows, rng)
    return x, known.posterior(x), *draw_labels(known.posterior(x), rng)


EACH = pytest.mark.parametrize(
    ("utility", "notion", "gap"),
    list(product(["accuracy", "balanced", LENDING], STRATA, ["max", "mean", "ratio"])),
    ids=lambda value: "lending" if value is LENDING else value,
)
VARIANTS = [{"max_selection": b, "reference": r} for b, r in product([None, 0.12], [None, 1])]


@pytest.mark.slow
@EACH
def test_the_lst_is_the_programmes_optimum(utility, notion, gap):
    _, _, y, s = world(rows=200)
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
    x, posterior, *_ = world()
    # Each row stands once in each cell, weighted by its probability, so the classes are exact.
    row, y, s = np.indices(posterior.shape).reshape(3, -1)
    task = task_of_arrays(x[row], y, s, sample_weight=posterior.ravel(), test_rows=None)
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
        task_of_arrays(x, *draw_labels(known.posterior(x), rng), test_rows=None),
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


def test_the_std_gap_takes_a_payoff_a_budget_and_a_reference():
    _, _, y, s = world(rows=200)
    two, options = s.clip(0, 1), {"notion": "dp", "utility": LENDING, "max_selection": 0.3}
    for reference in (None, 1):
        std, largest = (
            ufate.label_space_tradeoff(
                y, sensitive_features=two, gap=gap, reference=reference, **options
            )
            for gap in ("std", "max")
        )
        assert std.utility_at(0.02) == pytest.approx(largest.utility_at(0.02 * 2**0.5), abs=1e-6)


def test_false_positive_parity_of_three_classes_is_about_the_positive_decision_alone():
    y, s = np.array([0, 1, 1, 2, 0, 0, 1, 2]), [0, 0, 0, 0, 1, 1, 1, 1]
    options = {"sensitive_features": s, "notion": "fpr", "pos_label": 2}
    assert ufate.unfairness(y, y, **options) == 0
    assert ufate.unfairness(y, [2, *y[1:]], **options) == pytest.approx(1 / 3)


@pytest.mark.parametrize("gap", ["max", "ratio"])
def test_whole_weights_are_repeated_rows_and_their_scale_is_nothing(gap, monkeypatch):
    monkeypatch.setattr(GroupRates, "correction", uncorrected)  # its noise is the rows'
    x, posterior, y, s = world()
    weights = np.random.default_rng(0).integers(0, 4, len(y)) * (1 + y)
    guess = (posterior.sum(axis=2)[:, 1] > 0.5).astype(int)

    def found(rows, weights):
        task = task_of_arrays(x[rows], y[rows], s[rows], sample_weight=weights, test_rows=None)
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


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"sample_weight": [-1, *[1] * 199]}, "negative in 1 of 200"),
        ({"sample_weight": [np.inf] * 200}, "infinite"),
        ({"sample_weight": [None, *[1] * 199]}, "missing in 1 of"),
        ({"sample_weight": [0] * 200}, "zero in every row"),
        ({"clusters": [None, *range(199)]}, "cluster column .* is missing"),
        ({"utility": {(1, "yes"): 1}}, r"among 0, 1, not for \(1, 'yes'\)"),
        ({"utility": {1: 1}}, "a true class and a decision"),
        ({"utility": {(1, 1): 2, (1, 0): 2}}, "no decision matters"),
        ({"utility": "profit"}, "utility must be one of"),
        ({"reference": 7}, "reference group must be one of"),
        ({"max_selection": 0}, "above 0 and at most 1"),
        ({"max_selection": 10}, "above 0 and at most 1"),
        ({"y": ["a", "b"] * 100, "gap": "ratio"}, "'ratio' needs a positive class"),
        ({"y": ["a", "b"] * 100, "max_selection": 0.5}, "budget .* needs a positive class"),
        ({"y": ["a", "b"] * 100, "notions": "fpr"}, "'fpr' needs a positive class"),
        ({"groups": [0, 5]}, "group to study must be one of"),
    ],
)
def test_bad_input_stops_before_any_fitting(options, message, monkeypatch):
    monkeypatch.delattr(Frontier, "fit")
    x, _, y, s = world(rows=200)
    with pytest.raises(ValueError, match=message):
        ufate.Study.fit(x, sensitive_features=s, **{"y": y, "notions": "dp"} | options)


def test_an_unknown_option_is_refused_by_its_name():
    x, _, y, s = world(rows=200)
    with pytest.raises(TypeError, match="unexpected keyword argument 'refrence'"):
        ufate.Study.fit(x, y, sensitive_features=s, refrence=1)


def test_a_users_scores_are_used_and_look_wrong_if_they_were_fitted_here():
    x, posterior, y, s = world(rows=3000)
    truth, noise = posterior.sum(axis=2)[:, 1], np.random.default_rng(0).normal(size=(3000, 5))
    shared = {"sensitive_features": s, "notion": "dp", "n_jobs": 1, "scores": truth}
    for features in (noise, None):
        dst = ufate.data_space_tradeoff(features, y, **shared)
        alone = ((truth > 0.5) == y).mean()
        assert dst.accuracy_at(1) > alone - 0.005
        assert (dst.classifier(1).predict(features, scores=truth) == (truth > 0.5)).mean() > 0.96

    assert not task_of_arrays(x, y, s, scores=truth).origin.notes
    with pytest.warns(UserWarning, match="rows that fitted it"):
        task_of_arrays(x, y, s, scores=(2 * truth + y) / 3)


def test_an_audit_has_each_threshold_the_impact_ratio_precision_and_calibration():
    x, posterior, y, s = world(rows=3000)
    task, score = task_of_arrays(x, y, s, test_rows=0.5), posterior.sum(axis=2)[:, 1]
    study = ufate.Study(study_from(task, known_posterior(task, posterior), Options(["dp"])))
    audited = study.with_models({"m": score, "high": np.sqrt(score)}, [0.3, 0.6])
    assert list(audited.tables["audit"]["model"]) == [
        "m ≥ 0.3",
        "m ≥ 0.6",
        "high ≥ 0.3",
        "high ≥ 0.6",
    ]
    assert len(study.audit({"m": score}, sweep=True)) == 19
    rows = pd.DataFrame({"y": y, "s": s, "score": score, "chosen": score >= 0.6})
    groups = audited.tables["groups"].set_index(["model", "group"])
    own, rates = groups.loc["m ≥ 0.6"], rows.groupby("s")["chosen"].mean()
    np.testing.assert_allclose(own["impact_ratio"], rates / rates.max())
    assert list(own["under_four_fifths"]) == list(rates < 0.8 * rates.max())
    assert own["under_four_fifths"].any()
    assert own.eval("impact_ratio_low <= impact_ratio <= impact_ratio_high").all()
    np.testing.assert_allclose(own["precision"], rows[rows["chosen"]].groupby("s")["y"].mean())
    np.testing.assert_allclose(own["mean_score"], rows.groupby("s")["score"].mean())
    misses = (rows["score"] - rows["y"]).groupby([rows["s"], rows["score"] // 0.1]).sum().abs()
    np.testing.assert_allclose(own["calibration_error"], misses.groupby("s").sum() / own["rows"])


def test_the_estimator_works_with_clone_pipelines_scorers_and_routing():
    x, _, y, s = world(rows=1200)
    model = clone(ufate.FairClassifier(notion="dp", max_unfairness=0.05, cautious=False))
    with sklearn.config_context(enable_metadata_routing=True):
        gap = make_scorer(ufate.unfairness, notion="dp").set_score_request(sensitive_features=True)
        pipeline = make_pipeline(StandardScaler(), model)
        scoring = {"gap": gap, "right": "accuracy"}
        found = cross_validate(
            pipeline, x, y, scoring=scoring, cv=2, params={"sensitive_features": s}
        )
    assert found["test_gap"].mean() < ufate.unfairness(y, y, sensitive_features=s, notion="dp") / 2
    assert found["test_right"].mean() > max(y.mean(), 1 - y.mean()) + 0.03


class WithGroups(ufate.FairClassifier):
    """The checks know of no groups, and some have too few rows to cross-fit."""

    def fit(self, X, y):
        if y is None or len(np.asarray(y)) != (X if sparse.issparse(X) else np.asarray(X)).shape[0]:
            return super().fit(X, y, sensitive_features=np.arange(2))
        n = len(np.asarray(y))
        rows = np.resize(np.arange(n), max(n, 60) if n > 1 else n)
        if sparse.issparse(X):
            X = X.tocsr()[rows].asformat(X.format)
        else:
            X = X.iloc[rows] if hasattr(X, "iloc") else np.asarray(X)[rows]
        return super().fit(X, np.asarray(y)[rows], sensitive_features=np.arange(len(rows)) // 3 % 2)


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore")
def test_scikit_learns_estimator_checks(monkeypatch):
    monkeypatch.setattr("ufate.posterior.crossfit.LEARNERS", {"Linear": Linear})  # for speed
    failed = {}
    for estimator, check in estimator_checks_generator(WithGroups(max_unfairness=1)):
        try:
            check(estimator)
        except SkipTest:
            continue
        except Exception as error:
            failed[check.func.__name__] = repr(error)[:300]
    assert not failed, "\n".join(map(str, failed.items()))
