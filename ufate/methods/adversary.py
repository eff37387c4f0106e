"""Baselines whose penalty comes from a network that tries to read S from Z."""

import math
from collections.abc import Iterator
from typing import cast

from torch import Tensor, nn
from torch.nn import functional

from ufate.checks import check_positive, check_whole
from ufate.kernel.problem import Problem
from ufate.methods.extractors import Extractor
from ufate.methods.optimizer import CosineAdamW
from ufate.methods.penalised import Penalised
from ufate.methods.rows import Rows

HIDDEN = 32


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
            nn.Sequential(nn.Linear(dim, HIDDEN), nn.ReLU(), nn.Linear(HIDDEN, problem.n_groups))
            for _ in problem.strata
        )

    def start(self, rows: Rows) -> None:
        self._optimizers = [
            CosineAdamW(head.parameters(), learning_rate=self.rate, weight_decay=0, steps=math.inf)
            for head in self.adversary
        ]

    def descended(self) -> Iterator[Tensor]:
        return (each for name, each in self.named_parameters() if not name.startswith("adversary."))

    def optimizers(self) -> list[CosineAdamW]:
        return self._optimizers

    def leak(self, z: Tensor, s: Tensor, stratum: int) -> Tensor:
        head = cast(nn.Sequential, self.adversary[stratum])
        for _ in range(self.steps):
            self._optimizers[stratum].step(functional.cross_entropy(head(z.detach()), s))
        return -self.confusion(head, z, s)

    def confusion(self, head: nn.Sequential, z: Tensor, s: Tensor) -> Tensor:
        """What the encoder maximises."""
        raise NotImplementedError
