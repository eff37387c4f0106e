"""Adversarial representation learning: the penalty comes from a network that reads S from Z."""

from collections.abc import Iterator
from typing import cast

from torch import Tensor, nn
from torch.nn import functional
from torch.optim import AdamW, Optimizer

from ufate.checks import check_positive, check_whole
from ufate.methods.extractors import Extractor
from ufate.methods.kernel.problem import Problem
from ufate.methods.penalised import Penalised
from ufate.methods.rows import Rows
from ufate.methods.training import take_step

ADVERSARY_WIDTH = 32
# While Z hides S the adversary fits noise, which kills plain ReLUs for good and ends the penalty.
NEGATIVE_SLOPE = 0.2


class Adversarial(Penalised):
    """The adversary has a head for each stratum, and takes several steps before the encoder's one.

    Against an adversary that lags, the encoder learns to mislead it and not to hide S.
    """

    def __init__(
        self,
        extractor: Extractor,
        problem: Problem,
        *,
        lam: float,
        dim: int,
        adversary_steps: int,
        adversary_rate: float,
    ) -> None:
        check_whole(1, adversary_steps=adversary_steps)
        check_positive(adversary_rate=adversary_rate)
        super().__init__(extractor, problem, lam=lam, dim=dim)
        self.steps, self.rate = adversary_steps, adversary_rate
        self.adversary = nn.ModuleList(
            nn.Sequential(
                nn.Linear(dim, ADVERSARY_WIDTH),
                nn.LeakyReLU(NEGATIVE_SLOPE),
                nn.Linear(ADVERSARY_WIDTH, problem.n_groups),
            )
            for _ in problem.strata
        )

    def start(self, rows: Rows) -> None:
        self._optimizers: list[Optimizer] = [
            AdamW(head.parameters(), self.rate, weight_decay=0, fused=True)
            for head in self.adversary
        ]

    def trained_parameters(self) -> Iterator[Tensor]:
        return (each for name, each in self.named_parameters() if not name.startswith("adversary."))

    def optimizers(self) -> list[Optimizer]:
        return self._optimizers

    def leak(self, z: Tensor, s: Tensor, stratum: int) -> Tensor:
        head = cast(nn.Sequential, self.adversary[stratum])
        for _ in range(self.steps):
            take_step(self._optimizers[stratum], functional.cross_entropy(head(z.detach()), s))
        return -self.confusion(head, z, s)

    def confusion(self, head: nn.Sequential, z: Tensor, s: Tensor) -> Tensor:
        """What the encoder maximises."""
        raise NotImplementedError


class ARL(Adversarial):
    """Xie et al. (2017). The encoder raises the adversary's cross-entropy."""

    def confusion(self, head: nn.Sequential, z: Tensor, s: Tensor) -> Tensor:
        return functional.cross_entropy(head(z), s)


class MaxEntARL(Adversarial):
    """Roy and Boddeti (2019). The encoder raises the entropy of the adversary's prediction.

    That of a fixed adversary never looks at S: it only draws Z together, which the probe undoes.
    So the entropy is taken, and differentiated, after one more step of the adversary's last layer.
    """

    LOOK_AHEAD = 4  # a step size, in units of the hidden layer's mean squared norm

    def confusion(self, head: nn.Sequential, z: Tensor, s: Tensor) -> Tensor:
        hidden = head[:-1](z)
        logits = head[-1](hidden)
        errors = logits.softmax(dim=1) - functional.one_hot(s, self.problem.n_groups)
        step = self.LOOK_AHEAD / hidden.detach().square().sum().clamp(min=1e-6)
        logits = logits - step * hidden @ (hidden.T @ errors)
        return functional.cross_entropy(logits, logits.softmax(dim=1))
