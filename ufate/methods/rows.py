"""Rows of a task as tensors."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Self, cast

import numpy as np
import torch
from torch import Tensor

from ufate.metrics.labels import Codes
from ufate.runtime import prefetched

# Rows at a time, where no gradient is taken.
TABLE_CHUNK = 1024
IMAGE_CHUNK = 64


@dataclass(frozen=True, eq=False)
class StoredImages:
    """Some rows of a memory-mapped store, which are read only when an extractor asks."""

    store: np.ndarray  # [image, height, width, channel]
    rows: np.ndarray

    def __getitem__(self, index: Tensor | slice) -> "StoredImages":
        if isinstance(index, slice):
            return StoredImages(self.store, self.rows[index])
        return StoredImages(self.store, self.rows[index.numpy()])

    def load(self, device: torch.device) -> Tensor:
        """Bytes [image, channel, height, width], which the store's order makes channels-last."""
        return self.pixels.to(device).permute(0, 3, 1, 2)

    @cached_property
    def pixels(self) -> Tensor:
        return torch.from_numpy(np.take(np.asarray(self.store), self.rows, axis=0))


@dataclass(frozen=True, eq=False)
class Rows:
    x: tuple[Tensor | StoredImages, ...]  # the extractor's arguments
    y: Tensor
    s: Tensor

    @classmethod
    def of(
        cls, x: tuple[np.ndarray | StoredImages, ...], y: Codes, s: Codes, device: torch.device
    ) -> Self:
        inputs = tuple(
            part if isinstance(part, StoredImages) else torch.as_tensor(part, device=device)
            for part in x
        )
        return cls(
            x=inputs,
            y=torch.tensor(y, dtype=torch.int64, device=device),
            s=torch.tensor(s, dtype=torch.int64, device=device),
        )

    def __len__(self) -> int:
        return len(self.y)

    def __getitem__(self, index: Tensor | slice) -> "Rows":
        """An index tensor is on the CPU, wherever the rows are."""
        return Rows(tuple(part[index] for part in self.x), self.y[index], self.s[index])

    def chunks(self) -> Iterator["Rows"]:
        size = IMAGE_CHUNK if self._has_images else TABLE_CHUNK
        return self._batches(torch.arange(len(self)), math.ceil(len(self) / size))

    def shuffled(self, n_batches: int) -> Iterator["Rows"]:
        return self._batches(torch.randperm(len(self)), n_batches)

    def _batches(self, order: Tensor, n_batches: int) -> Iterator["Rows"]:
        """Of equal size, to within a row: a short last batch would have noisy statistics."""
        batches = (self[index] for index in order.tensor_split(n_batches))
        if self._has_images:
            return prefetched(map(_with_pixels_read, batches))
        return batches

    @property
    def _has_images(self) -> bool:
        return isinstance(self.x[0], StoredImages)


def _with_pixels_read(rows: Rows) -> Rows:
    _ = cast(StoredImages, rows.x[0]).pixels  # which caches them
    return rows
