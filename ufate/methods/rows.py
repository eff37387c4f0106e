"""Rows of a task as tensors."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Self

import numpy as np
import torch
from torch import Tensor

from ufate.data.labels import Codes


@dataclass(frozen=True, eq=False)
class Rows:
    x: tuple[Tensor, ...]  # the extractor's arguments
    y: Tensor
    s: Tensor

    @classmethod
    def of(cls, x: tuple[np.ndarray, ...], y: Codes, s: Codes, device: torch.device) -> Self:
        inputs = tuple(torch.as_tensor(array, device=device) for array in x)
        return cls(inputs, *(torch.tensor(c, dtype=torch.int64, device=device) for c in (y, s)))

    def __len__(self) -> int:
        return len(self.y)

    def __getitem__(self, index: Tensor | slice) -> "Rows":
        return Rows(tuple(tensor[index] for tensor in self.x), self.y[index], self.s[index])

    def chunks(self, size: int = 1024) -> Iterator[slice]:
        return (slice(start, start + size) for start in range(0, len(self), size))

    def shuffled(self, n_batches: int) -> Iterator["Rows"]:
        """Batches of equal size, to within a row: a short last batch would be a noisy step."""
        order = torch.randperm(len(self)).to(self.y.device)
        return (self[index] for index in order.tensor_split(n_batches))
