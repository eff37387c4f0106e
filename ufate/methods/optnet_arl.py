"""OptNet-ARL (Sadeghi et al., 2021): both players are kernel ridge regressions in closed form."""

import torch
from torch import Tensor
from torch.nn import functional

from ufate.checks import check_positive
from ufate.methods.extractors import Extractor
from ufate.methods.kernel.dependence import centred_gram
from ufate.methods.kernel.problem import Problem
from ufate.methods.penalised import Penalised


def explained(z: Tensor, target: Tensor, gamma: float) -> Tensor:
    """tr(TᵀK²(K² + γI)⁻¹T) / ‖T‖²: the share of the centred target that the regression explains."""
    # Squaring K squares its condition number, which float32 could not bear.
    gram, target = centred_gram(z.double()), target.double()
    target = target - target.mean(dim=0)
    square = gram @ gram
    ridged = square + gamma * torch.eye(len(z), device=z.device)
    fitted = square @ torch.linalg.solve_ex(ridged, target).result
    return ((target * fitted).sum() / target.square().sum().clamp(min=1e-6)).float()


class OptNetARL(Penalised):
    def __init__(
        self, extractor: Extractor, problem: Problem, *, lam: float, dim: int, gamma: float
    ) -> None:
        check_positive(gamma=gamma)
        super().__init__(extractor, problem, lam=lam, dim=dim)
        del self.head
        self.gamma = gamma

    def error(self, z: Tensor, y: Tensor) -> Tensor:
        return -explained(z, functional.one_hot(y, self.problem.n_classes), self.gamma)

    def leak(self, z: Tensor, s: Tensor, stratum: int) -> Tensor:
        return explained(z, self.problem.group_factor[s], self.gamma)
