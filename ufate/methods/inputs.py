"""A task's features in the form that an extractor takes, with the extractor that takes them."""

from collections.abc import Callable
from dataclasses import asdict, dataclass, field
from functools import partial
from pathlib import Path
from typing import Any, Self

import numpy as np
import torch

from ufate.core.task import Task
from ufate.methods.extractors import Extractor, Frozen, TableExtractor
from ufate.methods.rows import Rows, StoredImages
from ufate.tables.coder import TableCoder


@dataclass(frozen=True, eq=False)
class Inputs:
    x: tuple[np.ndarray | StoredImages, ...]
    extractor: Callable[[], Extractor]  # an untrained one
    header: dict[str, Any] = field(default_factory=dict)  # what a stored model needs beside weights

    @classmethod
    def of_table(cls, task: Task, protocol: str, settings: dict[str, Any]) -> Self:
        coder = TableCoder.fit(task.features[task.fitting_rows(protocol)])
        extractor = partial(TableExtractor, coder.n_tokens, coder.n_numbers, **settings)
        return cls(coder(task.features), extractor, {"coder": asdict(coder)})

    @classmethod
    def of_images(cls, task: Task, pixels: Path, settings: dict[str, Any]) -> Self:
        from ufate.methods.image_extractor import ImageExtractor  # tables need no timm

        store = np.load(pixels, mmap_mode="r")
        extractor = partial(ImageExtractor, store.shape[1], **settings)
        return cls((StoredImages(store, task.image_rows),), extractor)

    @classmethod
    def of_features(cls, features: np.ndarray) -> Self:
        return cls((features,), partial(Frozen, features.shape[1]))

    def rows(self, task: Task, device: torch.device) -> Rows:
        return Rows.of(self.x, task.y.codes, task.s.codes, device)
