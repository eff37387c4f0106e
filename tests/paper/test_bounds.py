import numpy as np
import pytest
from scipy import stats

from ufate.paper.bounds import Measured, Skewed, greatest, least, median
from ufate.paper.model_claims import Correlation


def test_the_bounds_are_welchs_and_fishers():
    rng = np.random.default_rng(0)
    a, b = rng.normal(size=7), rng.normal(1, 3, size=12)
    one, other = (Measured(x.mean(), stats.sem(x), len(x) - 1) for x in (a, b))
    found, welch = one - other, stats.ttest_ind(a, b, equal_var=False).confidence_interval()
    assert (found.low(0.05), found.high(0.05)) == pytest.approx(welch)
    pearson = stats.pearsonr(a, b[:7])
    found = Correlation(pearson.statistic, 7)
    assert (found.low(0.05), found.high(0.05)) == pytest.approx(pearson.confidence_interval())


def test_a_difference_of_skewed_intervals_is_newcombes():
    """The first example of his paper on two proportions (1998), by his method 10."""
    one, other = (
        Skewed.within(hits / n, *stats.binomtest(hits, n).proportion_ci(method="wilson"))
        for hits, n in [(56, 70), (48, 80)]
    )
    found = one - other
    assert (found.low(0.05), found.high(0.05)) == pytest.approx((0.0524, 0.3339), abs=1e-4)
    assert found.low(0.01) < found.low(0.05) < found.high(0.05) < found.high(0.01)


@pytest.mark.parametrize("ranked", [least, median, greatest])
def test_the_luckiest_of_several_equal_parts_is_paid_for(ranked):
    draws = np.random.default_rng(0).normal(size=(1500, 9))
    found = [ranked([Measured(value, 1) for value in own]) for own in draws]
    assert np.mean([each.low(0.05) <= 0 <= each.high(0.05) for each in found]) > 0.95
