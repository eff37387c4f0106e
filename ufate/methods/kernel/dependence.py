"""Kernel measures of dependence on a minibatch."""

import torch
from torch import Tensor

MIN_ROWS = 4


def dependence(z: Tensor, factor: Tensor, strata: Tensor | None = None) -> Tensor:
    """The paper's measure: an unbiased estimate of ‖Cov(Z, F)‖², where F is a kernel's factor.

    Eq. 4 pairs every row with itself, a bias that on a minibatch can exceed the signal. This is
    the U-statistic over distinct rows, in a form that needs no n × n matrix. It can be negative.

    It is summed over `strata`, a mask [stratum, row]. One of fewer than four rows has no such
    estimate, and adds 0. Rows are masked and not selected, so that the CPU never waits for a GPU
    to count them.
    """
    within = z.new_ones(1, len(z)) if strata is None else strata.to(z.dtype)
    sizes = within.sum(dim=1, keepdim=True)
    n = sizes.clamp(min=MIN_ROWS)
    shares = within / n
    has_enough_rows = sizes >= MIN_ROWS
    stratum_weights = has_enough_rows / (n * (n - 3))

    centred_factor = (factor - (shares @ factor)[:, None]) * within[:, :, None]
    norms = centred_factor.square().sum(dim=2)
    # Each row's weight in the correction for its pair with itself.
    diagonal = norms * (n / (n - 2)) - within * norms.sum(1, keepdim=True) / ((n - 1) * (n - 2))
    centred_z = z - (shares @ z)[:, None]
    all_pairs = ((centred_z.mT @ centred_factor).square() * stratum_weights[:, :, None]).sum()
    self_pairs = (centred_z.square() * (diagonal * stratum_weights)[:, :, None]).sum()
    return all_pairs - self_pairs


def centred_gram(z: Tensor) -> Tensor:
    """HKH, where σ² is half the median squared distance, as for the random features."""
    norms = z.square().sum(dim=1)
    distances = torch.addmm(norms[:, None] + norms, z, z.T, alpha=-2).clamp(min=0)
    # The gradient passes through the median, so that scaling Z gains nothing.
    gram = torch.exp(-distances / distances.median().clamp(min=1e-6))
    means = gram.mean(dim=0)
    return gram - means - means[:, None] + means.mean()
