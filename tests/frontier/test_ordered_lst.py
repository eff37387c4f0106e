import numpy as np
import pytest
from scipy.optimize import linprog
from sklearn.metrics import root_mean_squared_error

import ufate
from tests.support.quantities import SQUARED, widest_gap


@pytest.mark.parametrize("skewed", [False, True])
def test_at_parity_the_lst_is_the_wasserstein_barycentre(skewed):
    rng, s = np.random.default_rng(0), np.repeat([0, 1, 2], 500)
    y = rng.normal(0.4 * s, 1 + 0.2 * s)
    y = 1e-6 * np.exp(y / 2) if skewed else 1e9 + y
    quantiles = np.sort(y.reshape(3, 500))
    barycentre = quantiles.mean(axis=0)
    lst = ufate.label_space_tradeoff(y, sensitive_features=s, **SQUARED)
    assert lst.cost_at(0).estimate == pytest.approx(np.mean((quantiles - barycentre) ** 2), 0.03)
    assert lst.rmse_at(lst.best.unfairness) == 0
    fair = lst.classifier(0.1).predict(y, sensitive_features=s)
    assert widest_gap(fair, s) <= 0.1 + 2 / 500
    assert root_mean_squared_error(y, fair) == pytest.approx(lst.rmse_at(0.1), rel=0.1)


@pytest.mark.parametrize("tolerance", [0, 0.1])
def test_separately_the_lst_equals_a_plain_transport_programme(tolerance):
    rng = np.random.default_rng(1)
    a, b = rng.integers(2, size=(2, 800))
    y = rng.binomial(3, 0.2 + 0.3 * a + 0.2 * a * b + 0.1 * b)
    cells, sizes = np.unique(np.c_[y, a, b], axis=0, return_counts=True)
    levels = np.linspace(0, 3, 61)
    above, limits = np.tri(61, 60, -1).T, []
    for own in cells.T[1:]:
        apart = sizes * (own / (sizes @ own) - (1 - own) / (sizes @ (1 - own)))
        limits += [np.kron(apart, above), -np.kron(apart, above)]
    losses = (sizes[:, None] * (cells[:, :1] - levels) ** 2).ravel() / 800
    choices = np.kron(np.eye(len(cells)), np.ones(61))
    best = linprog(losses, np.vstack(limits), [tolerance] * 240, choices, [1] * len(cells))
    groups = {"a": a, "b": b}
    lst = ufate.label_space_tradeoff(y, sensitive_features=groups, separately=True, **SQUARED)
    assert -lst.utility_at(tolerance) == pytest.approx(best.fun, rel=0.02)


@pytest.mark.slow
def test_the_lsts_interval_is_as_wide_as_its_estimate_varies():
    found = []
    for seed in range(16):
        rng = np.random.default_rng(seed)
        s = rng.integers(2, size=600)
        lst = ufate.label_space_tradeoff(rng.normal(s), sensitive_features=s, **SQUARED)
        found.append(lst.cost_at(0))
    estimate, low, high = np.transpose(found)
    assert np.mean((low <= 0.25) & (high >= 0.25)) >= 0.8  # each group moves by a half
    assert 3 * estimate.std() < np.mean(high - low) < 6 * estimate.std()
