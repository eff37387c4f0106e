import numpy as np
import pytest
import torch
from scipy.spatial.distance import cdist
from sklearn.linear_model import Ridge

from ufate.methods.extractors import Frozen
from ufate.methods.kernel.dependence import centred_gram
from ufate.methods.kernel.problem import Problem
from ufate.methods.kernel_baselines import FairHSIC, explained


def centred_gaussian(points):
    distances = cdist(points, points, "sqeuclidean")
    centring = np.eye(len(points)) - 1 / len(points)
    lower_median = np.quantile(distances, 0.5, method="lower")
    return centring @ np.exp(-distances / lower_median) @ centring


def test_optnets_share_is_that_of_a_ridge_regression_on_the_kernel(leaky):
    z, _, s = leaky(60)
    gram, target = centred_gaussian(z), np.eye(3)[s] - np.eye(3)[s].mean(axis=0)
    ridge = Ridge(alpha=0.7, fit_intercept=False).fit(gram, target)
    least = np.sum((target - ridge.predict(gram)) ** 2) + 0.7 * np.sum(ridge.coef_**2)
    found = explained(torch.tensor(z), torch.eye(3)[s], 0.7)
    assert found.item() == pytest.approx(1 - least / np.sum(target**2), rel=1e-5)


def test_optnets_gradient_is_that_of_the_regressions_share_in_closed_form(leaky):
    z, _, s = leaky(60)
    z = torch.tensor(z, requires_grad=True)
    target = torch.eye(3).double()[s]
    target = target - target.mean(dim=0)
    square = centred_gram(z) @ centred_gram(z)
    hat = square @ torch.linalg.inv(square + 0.7 * torch.eye(60).double())
    share = torch.trace(target.T @ hat @ target) / target.square().sum()
    (expected,) = torch.autograd.grad(share, z)
    (found,) = torch.autograd.grad(explained(z, target, 0.7), z)
    assert expected.abs().max() > 1e-3
    torch.testing.assert_close(found, expected, rtol=1e-5, atol=1e-7)


def test_fairhsics_penalty_is_the_normalised_hsic_of_two_gaussian_kernels(leaky):
    z, _, s = leaky(60)
    one, other = centred_gaussian(z), centred_gaussian(np.eye(3)[s])
    method = FairHSIC(Frozen(5), Problem(torch.ones(1, 2), torch.eye(3)), lam=0.5, dim=5)
    expected = np.trace(one @ other) / np.sqrt(np.trace(one @ one) * np.trace(other @ other))
    assert method.leak(torch.tensor(z).float(), torch.tensor(s), 0).item() == pytest.approx(
        expected, rel=1e-4
    )
