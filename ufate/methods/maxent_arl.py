"""Maximum-entropy adversarial representation learning (Roy and Boddeti, 2019)."""

from torch import Tensor
from torch.nn import functional

from ufate.methods.adversary import Adversarial


class MaxEntARL(Adversarial):
    """The encoder raises the entropy of the adversary's prediction."""

    def confusion(self, logits: Tensor, s: Tensor) -> Tensor:
        return functional.cross_entropy(logits, logits.softmax(dim=1))
