import numpy as np
import pytest
from scipy import stats

from ufate.paper.bounds import Measured, greatest, least, median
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


@pytest.mark.parametrize("ranked", [least, median, greatest])
def test_the_luckiest_of_several_equal_parts_is_paid_for(ranked):
    draws = np.random.default_rng(0).normal(size=(1500, 9))
    found = [ranked([Measured(value, 1) for value in own]) for own in draws]
    assert np.mean([each.low(0.05) <= 0 <= each.high(0.05) for each in found]) > 0.95
