import numpy as np
import pytest
from scipy.optimize import linprog

from tests.support.synthetic import random_points
from ufate.frontier.envelope import concave_fit, envelope


@pytest.mark.parametrize("seed", range(8))
def test_envelope_is_the_best_lottery_within_each_tolerance(seed):
    unfairness, accuracy = random_points(seed)
    curve = envelope(unfairness, accuracy)
    for tolerance in np.linspace(0, 1.1, 9):
        best = linprog(-accuracy, [unfairness], [tolerance], [np.ones(13)], [1])
        assert np.interp(tolerance, *curve) == pytest.approx(-best.fun)


def test_a_concave_fit_keeps_a_concave_curve_and_averages_out_luck():
    x = np.linspace(0, 1, 15)
    truth = 0.5 + 0.3 * np.minimum(3 * x, 1)
    assert concave_fit(x, truth)[1] == pytest.approx(truth)
    rng, biases = np.random.default_rng(0), []
    for _ in range(200):
        noisy = truth + np.pad(rng.normal(0, 0.01, 13), 1)
        fit, hull = concave_fit(x, noisy), envelope(x, noisy)
        assert (fit[1] <= np.interp(x, *hull) + 1e-12).all()
        biases.append([(np.interp(x, *curve) - truth).mean() for curve in (fit, hull)])
    of_fit, of_envelope = np.mean(biases, axis=0)
    assert -0.002 < of_fit <= 0 < 0.005 < of_envelope
