import numpy as np
import pytest
from scipy.stats import ncx2

from benchmarks.spread import rates_of, sizes_of, trials_of
from ufate.metrics.intervals import Rates
from ufate.metrics.spread import std_bounds


@pytest.mark.parametrize(("gap", "most_width"), [("std", 1.5), ("mean", 2.6)])
@pytest.mark.parametrize("reference", [None, 3])
@pytest.mark.parametrize("spread", [0, 0.12])
def test_the_interval_holds_and_is_narrow(gap, most_width, reference, spread):
    found = trials_of(gap, sizes_of(30, equal=False), rates_of(30, spread, "even"), 100, reference)
    assert found["held"] >= 0.9
    assert found["width"] < most_width or spread == 0


def test_with_equal_variances_it_inverts_the_noncentral_chi_square():
    values, sizes = np.tile([0.45, 0.55], 10)[:, None], np.full((20, 1), 1000.0)
    variance = 0.45 * 0.55 / 999
    statistic = 20 * 0.05**2 / variance
    ends = np.ravel(std_bounds(Rates(values, sizes), None, 0.05, 0.05))
    assert ncx2.cdf(statistic, 19, 19 * ends**2 / variance) == pytest.approx(
        [0.975, 0.025], abs=1e-3
    )


@pytest.mark.parametrize("rows", [1, 40, 1e8])
def test_equal_rates_give_finite_bounds_from_zero(rows):
    for rate in (0, 0.3, 1):
        low, high = std_bounds(
            Rates(np.full((5, 1), rate), np.full((5, 1), rows)), None, 0.05, 0.05
        )
        assert low == 0
        assert 0 < high < np.inf
