"""The exact Gaussian kernel matrix of a minibatch."""

import torch
from torch import Tensor


def centred_gram(z: Tensor) -> Tensor:
    """HKH, where σ² is half the median squared distance, as for the random features."""
    norms = z.square().sum(dim=1)
    distances = torch.addmm(norms[:, None] + norms, z, z.T, alpha=-2).clamp(min=0)
    # The gradient passes through the median, so that scaling Z gains nothing.
    gram = torch.exp(-distances / distances.median().clamp(min=1e-6))
    means = gram.mean(dim=0)
    return gram - means - means[:, None] + means.mean()
