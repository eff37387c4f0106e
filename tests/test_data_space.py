import cvxpy as cp
import matplotlib
import numpy as np
import pandas as pd
import pytest

import ufate
from benchmarks.coverage import GAPS
from benchmarks.synthetic import Mixture, draw_labels, notion_of, optimum, true_counts
from ufate.frontier.constraint import solve
from ufate.frontier.paired import costs_of
from ufate.frontier.path import SolutionPath
from ufate.frontier.placement import region_of
from ufate.inputs.arrays import task_of_arrays
from ufate.metrics.definitions import DEFAULT_NOTIONS as NOTIONS
from ufate.metrics.scores import Score
from ufate.metrics.utility import Utility
from ufate.posterior.crossfit import FitSettings, fit_posterior

AIMED = {"cautious": False, "deterministic": False}  # as the rules of a curve are


def sample(kind=Mixture, classes=2, groups=3, rows=6000, seed=0):
    rng = np.random.default_rng([classes, groups, 7])
    world = kind.random(classes, groups, rng)
    rng = np.random.default_rng(seed)
    x = world.sample(rows, rng)
    return x, world.posterior(x), *draw_labels(world.posterior(x), rng)


def true_score(posterior, proba, notion):
    counts = true_counts(posterior, proba)
    return counts.accuracy, notion.unfairness(counts)


def likeliest(posterior):
    return np.eye(posterior.shape[1])[posterior.sum(axis=2).argmax(axis=1)]


def curves_of(x, y, s, **options):
    return ufate.data_space_tradeoffs(x, y, sensitive_features=s, **{"n_jobs": 1} | options)


@pytest.mark.parametrize("kept", [0.6, 0.3])  # with less, the correction overshoots unless damped
@pytest.mark.parametrize("gap", GAPS)
def test_the_true_labels_correct_a_posterior_that_hides_the_gap(gap, kept):
    x, posterior, y, s = sample(rows=30_000)
    blurred = kept * posterior + (1 - kept) * posterior.sum(axis=2, keepdims=True) / 3
    own = notion_of("dp", (2, 3), gap)
    _, unconstrained = true_score(posterior, likeliest(posterior), own)
    accuracy = Utility.of("accuracy", (0, 1))
    rule = SolutionPath.fit(
        task_of_arrays(x, y, s, test_rows=None), blurred, own, accuracy, ()
    ).rule_at(unconstrained / 2)
    _, reached = true_score(posterior, rule.proba(blurred), own)
    assert reached == pytest.approx(unconstrained / 2, rel=0.1)


def test_among_many_small_groups_the_fairest_rule_is_fair_and_parity_has_a_cost():
    x, posterior, y, s = sample(groups=60, rows=2400)
    task, own = task_of_arrays(x, y, s, test_rows=None), notion_of("dp", (2, 60))
    fitted = fit_posterior(task, FitSettings(seed=0, n_jobs=1), ()).rows
    path = SolutionPath.fit(task, fitted, own, Utility.of("accuracy", (0, 1)))
    free, fairest = (true_score(posterior, path.rules[k].proba(fitted), own) for k in (1, -1))
    assert fairest[1] < free[1] / 4
    cost, truth = costs_of(path).at(0), free[0] - optimum(posterior, own.strata, 0)
    assert truth / 2 < cost.low < truth < cost.high


def test_parity_is_reached_where_the_convex_solver_stalls_at_first():
    rng = np.random.default_rng(7)
    x = (world := Mixture.random(2, 70, rng)).sample(4200, rng)
    y, s = draw_labels(posterior := world.posterior(x), rng)
    posterior = posterior * np.eye(70)[s, None]
    posterior /= posterior.sum(axis=(1, 2), keepdims=True)
    own, accuracy = notion_of("eoo", (2, 70), "mean"), Utility.of("accuracy", (0, 1))
    path = SolutionPath.fit(
        task_of_arrays(x, y, s, test_rows=None), posterior, own, accuracy, (0.5, 0)
    )
    free, fairest = (true_score(posterior, path.rules[k].proba(posterior), own) for k in (1, -1))
    assert fairest[1] < free[1] / 10


def test_a_convex_solver_that_always_stalls_gives_an_error_and_no_figure():
    x = cp.Variable(3)
    with pytest.raises(FloatingPointError, match="stalled"):
        solve(cp.Problem(cp.Minimize(cp.sum_squares(x - 1)), [x <= 0]), min_terminate_step_length=1)


@pytest.mark.parametrize("known", [False, True])
def test_a_subsample_leads_to_the_multipliers_that_all_rows_give(known, monkeypatch):
    x, posterior, y, s = sample(rows=20_000)
    if known:
        posterior = posterior * np.eye(3)[s, None]
        posterior /= posterior.sum(axis=(1, 2), keepdims=True)
    task, own = task_of_arrays(x, y, s, test_rows=None), notion_of("eoo", (2, 3))

    def path():
        return SolutionPath.fit(task, posterior, own, Utility.of("accuracy", (0, 1)), (0.5, 0.1))

    whole = path()
    monkeypatch.setattr("ufate.frontier.dual.SUBSAMPLE_ROWS", 2000)
    for exact, subsampled in zip(whole.rules, path().rules, strict=True):
        scores = [true_score(posterior, rule.proba(posterior), own) for rule in (exact, subsampled)]
        assert scores[0] == pytest.approx(scores[1], abs=5e-4)


def on_test_rows(dst):
    return ufate.Tradeoff(dst.curve.classifiers.tradeoff("test", dst.curve.costs))


@pytest.fixture(scope="module")
def fitted():
    x, _, y, s = sample(rows=20_000)
    return x, y, s, curves_of(x, y, s)


@pytest.mark.parametrize("notion", NOTIONS)
def test_the_classifiers_come_near_the_optimum_on_fresh_rows(fitted, notion):
    dst, (fresh, truth, *_) = on_test_rows(fitted[3][notion]), sample(rows=4000, seed=1)
    for level in dst.curve.classifiers.path.rules[1].unfairness * np.array([0.4, 1]):
        accuracy, reached = true_score(
            truth, dst.classifier(level, **AIMED).predict_proba(fresh), dst.curve.notion
        )
        assert reached < level + dst.noise_floor
        assert accuracy > optimum(truth, dst.curve.notion.strata, reached) - 0.01
        low, high = dst.interval_at(reached)
        assert low < accuracy < high


@pytest.mark.parametrize("notion", NOTIONS)
def test_the_curve_is_concave_and_spans_from_the_constant_to_the_unconstrained(fitted, notion):
    x, y, s, curves = fitted
    dst, test = on_test_rows(curves[notion]), curves[notion].test_rows
    slopes = np.diff(dst.vertices[1]) / np.diff(dst.vertices[0])
    assert (slopes > -1e-9).all()
    assert (np.diff(slopes) < 1e-6).all()
    assert dst.points.iloc[0, :2].tolist() == pytest.approx(
        [0, np.bincount(y[test]).max() / test.sum()]
    )
    assert dst.accuracy_at(1) == pytest.approx(
        (dst.classifier(1).predict(x[test]) == y[test]).mean()
    )
    lst = ufate.label_space_tradeoff(y[test], sensitive_features=s[test], notion=notion)
    assert (dst.vertices[1] <= lst.accuracy_at(dst.vertices[0])).all()


def test_the_test_rows_choose_nothing_and_the_number_of_cores_changes_nothing(fitted):
    x, y, s, curves = fitted
    test = curves["eoo"].test_rows
    other = curves_of(
        np.where(test[:, None], 5 * x, x),
        np.where(test, 1 - y, y),
        np.where(test, s[::-1], s),
        notions=["eoo"],
        test_rows=test,
        n_jobs=2,
    )["eoo"]
    assert [r[2:] for r in other.curve.classifiers.path.rules] == [
        r[2:] for r in curves["eoo"].curve.classifiers.path.rules
    ]
    for level in (0, 0.05, 1):
        np.testing.assert_array_equal(
            *(
                dst.classifier(level, **AIMED).predict_proba(x[:500])
                for dst in (other, curves["eoo"])
            )
        )
    assert on_test_rows(other).accuracy_at(1) < on_test_rows(curves["eoo"]).accuracy_at(1) - 0.1


def test_random_decisions_follow_the_seed_also_a_row_at_a_time(fitted):
    x, dst = fitted[0], fitted[3]["dp"]
    first, other = (dst.classifier(0.05, seed=seed, **AIMED).predict(x) for seed in (1, 2))
    in_parts = dst.classifier(0.05, seed=1, **AIMED)
    np.testing.assert_array_equal([*in_parts.predict(x[:1]), *in_parts.predict(x[1:])], first)
    assert (first != other).any()
    assert first.mean() == pytest.approx(in_parts.predict_proba(x)[:, 1].mean(), abs=0.005)


def test_left_of_the_floor_there_is_a_cost_but_no_region(fitted):
    _, y, s, curves = fitted
    dst, lst = curves["dp"], ufate.label_space_tradeoff(y, sensitive_features=s, notion="dp")
    assert 0 < dst.noise_floor <= dst.resolved_from < 3 * dst.noise_floor
    truth = sample(rows=4000, seed=1)[1]
    for level in (0, dst.resolved_from):
        cost = dst.cost_at(level)
        free, fair = (optimum(truth, dst.curve.notion.strata, each) for each in (1, level))
        assert 0 < cost.low <= free - fair < cost.high < cost.low + 0.03
    with pytest.warns(UserWarning, match="noise and not a cost"):
        dst.accuracy_at(0)

    def verdict(accuracy, level):
        bounds = accuracy - 0.005, accuracy + 0.005
        model = Score(accuracy, level, *bounds, level - 0.005, level + 0.005, accuracy, *bounds)
        return region_of(model, dst.curve, lst.curve)

    level = 3 * dst.noise_floor
    on_dst, on_lst = dst.accuracy_at(level), lst.accuracy_at(level)
    assert verdict(0.9, dst.noise_floor / 2) == ("unresolved", True)
    assert verdict(on_dst - 0.1, level) == ("possible", False)
    assert verdict(on_dst, level) == ("possible", True)
    assert verdict(on_dst + 0.001, level) == ("extra-data", True)
    assert verdict(on_lst, level) == ("extra-data", False)
    assert verdict(on_lst + 0.001, level) == ("impossible", True)


def test_plot_draws_the_curve_in_per_cent(fitted):
    matplotlib.use("agg")
    dst = fitted[3]["eo"]
    ax = dst.plot()
    unfairness, accuracy = ax.lines[0].get_data()
    assert unfairness[0] == pytest.approx(100 * dst.resolved_from)
    assert accuracy[-1] == pytest.approx(100 * dst.accuracy_at(1))
    assert "pointwise" in ax.get_legend().get_texts()[0].get_text()


@pytest.mark.filterwarnings("ignore:.*Their rates are noisy")
@pytest.mark.parametrize("groups", [2, 20])
def test_fairness_to_a_group_that_is_independent_of_everything_costs_nothing(groups):
    x, _, y, _ = sample(rows=3000)
    s = np.random.default_rng(groups).integers(groups, size=len(y))
    for notion, dst in curves_of(x, y, s).items():
        lst = ufate.label_space_tradeoff(y, sensitive_features=s, notion=notion)
        assert dst.cost_at().low == lst.cost_at().low == 0
        assert dst.cost_at().estimate < 0.005
        assert (dst.classifier(0, **AIMED).predict(x) == y).mean() > dst.accuracy_at(1) - 0.02


def test_mixed_tables_with_missing_values_and_small_groups():
    rng = np.random.default_rng(0)
    table = pd.DataFrame(
        {
            "job": rng.choice(["cook", "nurse", None], 2000),
            "income": np.where(rng.random(2000) < 0.3, np.nan, rng.normal(5e4, 1e4, 2000)),
            "postcode": pd.Categorical(rng.integers(400, size=2000)),
            "empty": np.nan,
        }
    )
    y = np.where((table["job"] == "nurse") ^ table["income"].isna(), "hire", "pass")
    s = np.append(rng.choice(["a", "b"], 1989), ["few"] * 10 + ["one"])
    with pytest.warns(UserWarning, match="'few', 'one' have fewer than 30"):
        dst = ufate.data_space_tradeoff(
            table, y, sensitive_features=s, notion="eo", pos_label="hire", gap="std", min_group=0
        )
    assert dst.accuracy_at(1) > 0.99
    assert dst.small_groups == ["few", "one"]
    assert (dst.classifier(1).predict(table.assign(postcode="new")) == y).mean() > 0.99


@pytest.mark.slow
def test_one_informative_column_among_many():
    rng = np.random.default_rng(0)
    x = rng.normal(size=(1000, 130))
    dst = curves_of(x, abs(x[:, 7]) < 0.67, rng.integers(2, size=1000), notions=["dp"])["dp"]
    assert dst.accuracy_at(1) > 0.97


@pytest.mark.slow
def test_wide_stored_features():
    x, posterior, y, s = sample(rows=2000)
    rng = np.random.default_rng(0)
    wide = x @ rng.normal(size=(6, 128)) + rng.normal(size=(2000, 128))
    dst = curves_of(wide.astype(np.float32), y, s, notions=["dp"])["dp"]
    bayes = (posterior.sum(axis=2).argmax(axis=1) == y).mean()
    assert dst.accuracy_at(1) > bayes - 0.025


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"test_rows": 1.5}, "test share"),
        ({"test_rows": [0, 1] * 20}, "a boolean for each"),
        ({"test_rows": np.zeros(40, dtype=bool)}, "Too few rows to split"),
        ({"test_rows": 0.7}, "cross-fitting needs"),
        ({"s": [0, 1] * 20}, "nothing to compare"),
        ({"gap": "range"}, "gap must be"),
        ({"x": np.ones((3, 2))}, "lengths differ"),
        ({"y": ["a", "b"] * 20}, "positive class"),
    ],
)
def test_bad_input_is_named(change, message):
    good = {"x": np.ones((40, 2)), "y": [0, 1] * 20, "s": [0, 0, 1, 1] * 10}
    with pytest.raises(ValueError, match=message):
        curves_of(**good | change)
