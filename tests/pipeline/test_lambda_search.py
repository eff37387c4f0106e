import numpy as np
import pytest

from ufate.pipeline import tuning_plan
from ufate.pipeline.lambda_search import Trial, search, spread


def placed(gap, gain=lambda lam: 0.3, points=6):
    tried = search(lambda lam: Trial(gap(lam), gain(lam)), tuning_plan.FIRST_LAMBDAS, 2 * points)
    assert len(tried) == 2 * points
    return spread(tried, points)


@pytest.mark.parametrize("halfway", [0.03, 1, 40, 500])
def test_gaps_spread_evenly_whatever_the_scale_of_lambda(halfway):
    def gap(lam):
        return 0.2 + 0.5 / (1 + lam / (1 - lam) / halfway)

    gaps = [gap(lam) for lam in placed(gap)]
    assert gaps == pytest.approx(np.linspace(gap(0), gap(0.9999), 6), abs=0.02)


def test_no_lambda_is_spent_where_the_method_has_become_a_constant():
    lambdas = placed(lambda lam: 0.8 - 0.5 * lam if lam < 0.8 else 0, lambda lam: 0.3 * (lam < 0.8))
    assert len(lambdas) == 6
    assert 0.75 < lambdas[-1] < 0.8


def test_a_gap_that_rises_again_is_no_further_reach():
    assert placed(lambda lam: 0.1 + abs(lam - 0.5))[-1] == pytest.approx(0.5, abs=0.05)


def test_a_method_whose_gap_never_moves_still_gets_its_points():
    assert len(placed(lambda lam: 0.0)) == 6
