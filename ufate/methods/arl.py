"""Adversarial representation learning: the penalty comes from a network that reads S from Z."""

from collections.abc import Iterator
from typing import Any, cast

import torch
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
DAMPING = 0.01  # of a Newton step, as a share of the mean curvature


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
        self.steps = adversary_steps
        self.rate = adversary_rate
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
        for name, parameter in self.named_parameters():
            if not name.startswith("adversary."):
                yield parameter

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

    A fixed adversary's entropy never looks at S. Its gradient moves all rows at one value of Z
    alike, whatever their group, and the probe undoes that. So the entropy is taken, and
    differentiated, after a Newton step of the adversary's last layer, of size `look_ahead`.
    """

    def __init__(
        self, extractor: Extractor, problem: Problem, *, look_ahead: float, **settings: Any
    ) -> None:
        super().__init__(extractor, problem, **settings)
        self.look_ahead = look_ahead

    def confusion(self, head: nn.Sequential, z: Tensor, s: Tensor) -> Tensor:
        n_groups = self.problem.n_groups
        hidden_layers, last_layer = head[:-1], head[-1]
        hidden = hidden_layers(z)
        logits = last_layer(hidden)
        errors = logits.softmax(dim=1) - functional.one_hot(s, n_groups)
        inputs = functional.pad(hidden, (0, 1), value=1)  # a column of ones, for the bias
        # The Hessian of the adversary's loss, where it gives every group the same probability.
        hessian = inputs.T @ inputs / n_groups
        damping = DAMPING * hessian.detach().diagonal().mean()
        identity = torch.eye(len(hessian), device=z.device)
        step = torch.linalg.solve_ex(hessian + damping * identity, inputs.T @ errors).result
        logits = logits - self.look_ahead * inputs @ step
        return functional.cross_entropy(logits, logits.softmax(dim=1))
