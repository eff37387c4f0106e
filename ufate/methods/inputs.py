"""A task's features in the form that an extractor takes, with the extractor that takes them."""

from collections.abc import Callable
from dataclasses import asdict, dataclass, field
from functools import partial
from pathlib import Path
from typing import Any, Self

import numpy as np
import torch

from ufate.inputs.encoder import TableEncoder
from ufate.inputs.task import Task
from ufate.methods.extractors import Extractor, Frozen, TableExtractor
from ufate.methods.rows import Rows, StoredImages


@dataclass(frozen=True, eq=False)
class Inputs:
    x: tuple[np.ndarray | StoredImages, ...]
    extractor: Callable[[], Extractor]  # an untrained one
    header: dict[str, Any] = field(default_factory=dict)  # what a stored model needs beside weights

    @classmethod
    def of_table(cls, task: Task, protocol: str, settings: dict[str, Any]) -> Self:
        encoder = TableEncoder.fit(task.features[task.fitting_rows(protocol)])
        extractor = partial(TableExtractor, encoder.n_tokens, encoder.n_numbers, **settings)
        return cls(encoder(task.features), extractor, {"encoder": asdict(encoder)})

    @classmethod
    def of_images(cls, task: Task, pixels: Path, settings: dict[str, Any]) -> Self:
        from ufate.methods.image_extractor import ImageExtractor  # tables need no timm

        store = np.load(pixels, mmap_mode="r")
        extractor = partial(ImageExtractor, store.shape[1], **settings)
        return cls((StoredImages(store, task.image_rows),), extractor, {"size": store.shape[1]})

    @classmethod
    def of_features(cls, features: np.ndarray) -> Self:
        return cls((features,), partial(Frozen, features.shape[1]))

    def rows(self, task: Task, device: torch.device) -> Rows:
        return Rows.of(self.x, task.y.codes, task.s.codes, device)
