"""AdamW on a cosine schedule."""

import math
from collections.abc import Iterable

import torch
from torch import Tensor
from torch.optim.adamw import adamw


class CosineAdamW:
    """torch's own AdamW update, called as a function.

    The Optimizer class imports torch's compiler, which takes as long as training on a table.
    With infinitely many `steps` the rate is constant.
    """

    def __init__(
        self,
        parameters: Iterable[Tensor],
        *,
        learning_rate: float,
        weight_decay: float,
        steps: float,
    ) -> None:
        self._parameters = list(parameters)
        self._learning_rate, self._weight_decay, self._steps = learning_rate, weight_decay, steps
        self._taken = torch.zeros((), dtype=torch.int64)
        self._gradients = [torch.zeros_like(tensor) for tensor in self._parameters]
        self._means = [torch.zeros_like(tensor) for tensor in self._parameters]
        self._squares = [torch.zeros_like(tensor) for tensor in self._parameters]
        self._counts = [torch.zeros((), device=tensor.device) for tensor in self._parameters]

    def state(self) -> list[Tensor]:
        """The live tensors: copying into them restores the optimizer."""
        return [self._taken, *self._means, *self._squares, *self._counts]

    def step(self, loss: Tensor) -> None:
        rate = self._learning_rate * (1 + math.cos(math.pi * int(self._taken) / self._steps)) / 2
        self._taken += 1
        for tensor, gradient in zip(self._parameters, self._gradients, strict=True):
            tensor.grad = gradient.zero_()
        loss.backward(inputs=self._parameters)
        with torch.no_grad():
            adamw(
                self._parameters,
                self._gradients,
                self._means,
                self._squares,
                [],
                self._counts,
                fused=True,
                amsgrad=False,
                beta1=0.9,
                beta2=0.999,
                lr=rate,
                weight_decay=self._weight_decay,
                eps=1e-8,
                maximize=False,
            )
