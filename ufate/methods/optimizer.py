"""AdamW on a cosine schedule."""

import math
from collections.abc import Iterable

import torch
from torch import Tensor
from torch.optim.adamw import adamw


class CosineAdamW:
    """torch's own AdamW update, called as a function.

    The Optimizer class imports torch's compiler, which takes as long as training on a table.
    """

    def __init__(
        self, parameters: Iterable[Tensor], *, learning_rate: float, weight_decay: float, steps: int
    ) -> None:
        self._parameters = list(parameters)
        self._weight_decay = weight_decay
        self._rates = (
            learning_rate * (1 + math.cos(math.pi * i / steps)) / 2 for i in range(steps)
        )
        self._gradients = [torch.zeros_like(tensor) for tensor in self._parameters]
        self._means = [torch.zeros_like(tensor) for tensor in self._parameters]
        self._squares = [torch.zeros_like(tensor) for tensor in self._parameters]
        self._counts = [torch.zeros((), device=tensor.device) for tensor in self._parameters]

    def step(self, loss: Tensor) -> None:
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
                lr=next(self._rates),
                weight_decay=self._weight_decay,
                eps=1e-8,
                maximize=False,
            )
