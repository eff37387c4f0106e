"""The baselines whose penalty is a kernel's: FairHSIC and OptNet-ARL."""

import torch
from torch import Tensor
from torch.nn import functional

from ufate.checks import check_positive
from ufate.methods.extractors import Extractor
from ufate.methods.kernel.dependence import centred_gram
from ufate.methods.kernel.problem import Problem
from ufate.methods.penalised import Penalised


class FairHSIC(Penalised):
    """Quadrianto et al. (2019), as the paper uses it: a kernel penalty on Z and S."""

    def leak(self, z: Tensor, s: Tensor, stratum: int) -> Tensor:
        """Normalised HSIC. Once centred, a Gaussian kernel on one-hot groups is the linear one."""
        gram = centred_gram(z)
        groups = self.problem.group_factor[s].float()
        groups = groups - groups.mean(dim=0)
        norms = gram.norm() * (groups.T @ groups).norm()
        return (groups * (gram @ groups)).sum() / norms.clamp(min=1e-6)


def explained(z: Tensor, target: Tensor, gamma: float) -> Tensor:
    """tr(TᵀK²(K² + γI)⁻¹T) / ‖T‖²: the share of the centred target that the regression explains."""
    # Squaring K squares its condition number, which float32 could not bear.
    gram = centred_gram(z.double())
    target = target.double()
    target = target - target.mean(dim=0)
    with torch.no_grad():
        ridged = gram @ gram + gamma * torch.eye(len(z), device=z.device)
        weights = gram @ torch.cholesky_solve(target, torch.linalg.cholesky_ex(ridged).L)
    # The weights minimise this loss, so its gradient need not pass through the solve.
    loss = (target - gram @ weights).square().sum() + gamma * weights.square().sum()
    total = target.square().sum()
    return ((total - loss) / total.clamp(min=1e-6)).float()


class OptNetARL(Penalised):
    """Sadeghi et al. (2021). Both players are kernel ridge regressions in closed form."""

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
