"""Kernel measures of dependence on a minibatch."""

import torch
from torch import Tensor

FEWEST_ROWS = 4


def dependence(z: Tensor, factor: Tensor) -> Tensor:
    """The paper's measure: an unbiased estimate of ‖Cov(Z, F)‖², where F is a kernel's factor.

    Eq. 4 pairs every row with itself, a bias that on a minibatch can exceed the signal. This is
    the U-statistic over distinct rows, in a form that needs no n × n matrix. It can be negative.
    With fewer than four rows there is no such estimate, and the result is 0.
    """
    n = len(z)
    if n < FEWEST_ROWS:
        return z.sum() * 0
    z, factor = z - z.mean(dim=0), factor - factor.mean(dim=0)
    z_norms, factor_norms = z.square().sum(dim=1), factor.square().sum(dim=1)
    own_pairs = factor_norms * (n / (n - 2)) - factor_norms.sum() / ((n - 1) * (n - 2))
    return ((z.T @ factor).square().sum() - z_norms @ own_pairs) / (n * (n - 3))


def centred_gram(z: Tensor) -> Tensor:
    """HKH, where σ² is half the median squared distance, as for the random features."""
    norms = z.square().sum(dim=1)
    distances = torch.addmm(norms[:, None] + norms, z, z.T, alpha=-2).clamp(min=0)
    # The gradient passes through the median, so that scaling Z gains nothing.
    gram = torch.exp(-distances / distances.median().clamp(min=1e-6))
    means = gram.mean(dim=0)
    return gram - means - means[:, None] + means.mean()
