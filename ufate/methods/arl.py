"""Adversarial representation learning (Xie et al., 2017)."""

from torch import Tensor, nn
from torch.nn import functional

from ufate.methods.adversary import Adversarial


class ARL(Adversarial):
    """The encoder raises the adversary's cross-entropy."""

    def confusion(self, head: nn.Sequential, z: Tensor, s: Tensor) -> Tensor:
        return functional.cross_entropy(head(z), s)
