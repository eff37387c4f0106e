import numpy as np
import pytest

from ufate.frontier.levels import LEVEL_COUNTS, lloyd_levels


@pytest.mark.parametrize("draw", ["normal", "lognormal", "pareto"])
def test_rounding_to_the_levels_costs_under_half_a_per_cent_of_the_variance(draw):
    values = getattr(np.random.default_rng(0), draw)(*[2.5] * (draw == "pareto"), size=50_000)
    levels, cost = lloyd_levels(values, np.ones(len(values)), LEVEL_COUNTS[-1])
    assert cost == pytest.approx((abs(values[:, None] - levels).min(axis=1) ** 2).mean())
    assert cost < 0.005 * values.var()
