"""FairHSIC (Quadrianto et al., 2019), as the paper uses it: a kernel penalty on Z and S."""

from torch import Tensor

from ufate.methods.kernel.dependence import centred_gram
from ufate.methods.penalised import Penalised


class FairHSIC(Penalised):
    def leak(self, z: Tensor, s: Tensor, stratum: int) -> Tensor:
        """Normalised HSIC. Once centred, a Gaussian kernel on one-hot groups is the linear one."""
        gram, groups = centred_gram(z), self.problem.group_factor[s].float()
        groups = groups - groups.mean(dim=0)
        norms = gram.norm() * (groups.T @ groups).norm()
        return (groups * (gram @ groups)).sum() / norms.clamp(min=1e-6)
