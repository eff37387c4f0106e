"""Maximum-entropy adversarial representation learning (Roy and Boddeti, 2019)."""

from torch import Tensor, nn
from torch.nn import functional

from ufate.methods.adversary import Adversarial

LOOK_AHEAD = 4  # a step size, in units of the hidden layer's mean squared norm


class MaxEntARL(Adversarial):
    """The encoder raises the entropy of the adversary's prediction.

    That of a fixed adversary never looks at S: it only draws Z together, which the probe undoes.
    So the entropy is taken, and differentiated, after one more step of the adversary's last layer.
    """

    def confusion(self, head: nn.Sequential, z: Tensor, s: Tensor) -> Tensor:
        hidden = head[:-1](z)
        logits = head[-1](hidden)
        errors = logits.softmax(dim=1) - functional.one_hot(s, self.problem.n_groups)
        step = LOOK_AHEAD / hidden.detach().square().sum().clamp(min=1e-6)
        logits = logits - step * hidden @ (hidden.T @ errors)
        return functional.cross_entropy(logits, logits.softmax(dim=1))
