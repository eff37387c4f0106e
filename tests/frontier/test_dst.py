import matplotlib
import numpy as np
import pytest

import ufate
from benchmarks import audits
from benchmarks.coverage import data_space_coverage
from benchmarks.synthetic import optimum
from tests.support.notes import noisy_groups, only_aims
from tests.support.synthetic import curves_of, mixture_rows, true_score
from ufate.frontier.placement import region_of
from ufate.metrics.definitions import DEFAULT_NOTIONS as NOTIONS
from ufate.metrics.scores import Score

AIMED = {"cautious": False, "deterministic": False}  # as the rules of a curve are


def on_test_rows(dst):
    return ufate.Tradeoff(dst.curve.classifiers.tradeoff("test", dst.curve.costs))


@pytest.fixture(scope="module")
def fitted():
    x, _, y, s = mixture_rows(rows=20_000)
    return x, y, s, curves_of(x, y, s)


@pytest.mark.parametrize("notion", NOTIONS)
@only_aims
def test_the_classifiers_come_near_the_optimum_on_fresh_rows(fitted, notion):
    dst, (fresh, truth, *_) = on_test_rows(fitted[3][notion]), mixture_rows(rows=4000, seed=1)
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


@only_aims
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


@only_aims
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
    truth = mixture_rows(rows=4000, seed=1)[1]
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


@noisy_groups
@pytest.mark.parametrize("groups", [2, 20])
@only_aims
def test_fairness_to_a_group_that_is_independent_of_everything_costs_nothing(groups):
    x, _, y, _ = mixture_rows(rows=3000)
    s = np.random.default_rng(groups).integers(groups, size=len(y))
    for notion, dst in curves_of(x, y, s).items():
        lst = ufate.label_space_tradeoff(y, sensitive_features=s, notion=notion)
        assert dst.cost_at().low == lst.cost_at().low == 0
        assert dst.cost_at().estimate < 0.005
        assert (dst.classifier(0, **AIMED).predict(x) == y).mean() > dst.accuracy_at(1) - 0.02


@pytest.mark.slow
def test_with_two_attributes_the_dst_is_near_the_optimum():
    assert audits.shortfall(0, "dp", rows=20_000) < 0.01


@pytest.mark.slow
def test_the_band_of_the_tight_curve_covers_that_of_its_classifiers():
    assert data_space_coverage("dp", trials=100) >= 0.93
