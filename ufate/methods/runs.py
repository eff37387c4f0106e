"""One run: a method, trained on a task at one notion, λ and seed."""

from collections.abc import Callable
from dataclasses import asdict, dataclass, field
from functools import partial
from pathlib import Path
from typing import Any, Self

import numpy as np
import torch

from ufate import storage
from ufate.inputs.builder import with_embeddings
from ufate.inputs.encoder import TableEncoder
from ufate.inputs.task import Task
from ufate.methods.checkpoint import Checkpoint
from ufate.methods.custom import RUN_LABELS, load_class
from ufate.methods.extractors import EmbeddingExtractor, Extractor, Frozen, TableExtractor
from ufate.methods.kernel.problem import Problem
from ufate.methods.rows import Rows, StoredImages
from ufate.methods.training import Method, Schedule, train
from ufate.metrics.definitions import ANY_NOTION
from ufate.runtime import keep_freed_memory


@dataclass(frozen=True, eq=False)
class Inputs:
    x: tuple[np.ndarray | StoredImages, ...]
    extractor: Callable[[], Extractor]  # an untrained one
    header: dict[str, Any] = field(default_factory=dict)  # what a stored model needs beside weights

    @classmethod
    def of_run(cls, task: Task, settings: dict[str, Any], source: Path | None) -> Self:
        """`source` holds an image task's pixels or embeddings, or the reference's features."""
        if source is None:
            return cls.of_table(task, settings["protocol"], settings["extractor"])
        if settings["inputs"] == "images":
            return cls.of_images(task, source, settings["extractor"])
        arrays, _ = storage.read_arrays(source)
        z = arrays["z"]
        if settings["inputs"] == "embeddings":
            table = with_embeddings(task, z)
            return cls.of_table(
                table, settings["protocol"], settings["extractor"], EmbeddingExtractor
            )
        return cls.of_features(z)

    @classmethod
    def of_table(
        cls,
        task: Task,
        protocol: str,
        settings: dict[str, Any],
        kind: type[TableExtractor] = TableExtractor,
    ) -> Self:
        encoder = TableEncoder.fit(task.features[task.fitting_rows(protocol)])
        extractor = partial(kind, encoder.n_tokens, encoder.n_numbers, **settings)
        return cls(
            x=encoder(task.features), extractor=extractor, header={"encoder": asdict(encoder)}
        )

    @classmethod
    def of_images(cls, task: Task, pixels: Path, settings: dict[str, Any]) -> Self:
        from ufate.methods.image_extractor import ImageExtractor  # tables need no timm

        keep_freed_memory()
        store = np.load(pixels, mmap_mode="r")
        side = store.shape[1]
        extractor = partial(ImageExtractor, side, **settings)
        images = StoredImages(store, task.image_rows)
        return cls(x=(images,), extractor=extractor, header={"size": side})

    @classmethod
    def of_features(cls, features: np.ndarray) -> Self:
        return cls(x=(features,), extractor=partial(Frozen, features.shape[1]))

    def rows(self, task: Task, device: torch.device) -> Rows:
        return Rows.of(self.x, task.y.codes, task.s.codes, device)


def build(task: Task, inputs: Inputs, settings: dict[str, Any], device: torch.device) -> Method:
    """The untrained model, which can also take a stored model's weights."""
    notion = "dp" if settings["notion"] == ANY_NOTION else settings["notion"]
    problem = Problem.of(task, notion, settings["sensitive_kernel"], device)
    method_class = load_class(settings["class"])
    return method_class(inputs.extractor(), problem, lam=settings["lam"], **settings["options"])


def fit(
    task: Task,
    inputs: Inputs,
    settings: dict[str, Any],
    device: torch.device,
    checkpoint: Checkpoint | None = None,
) -> tuple[Method, np.ndarray, dict[str, Any]]:
    """The model, its representation of every row, and the run's labels."""
    rows = inputs.rows(task, device)
    training_rows = rows[torch.from_numpy(task.fitting_rows(settings["protocol"]))]
    untrained = partial(build, task, inputs, settings, device)
    schedule = Schedule(**settings["training"])
    model = train(untrained, training_rows, schedule, settings["seed"], checkpoint)
    labels = {key: settings[key] for key in RUN_LABELS}
    labels["sees_labels"] = model.sees_labels
    # Only of our own methods do we know that λ = 0 means no constraint.
    labels["is_ours"] = settings["class"].startswith("ufate.")
    return model, model.represent(rows), labels


@torch.no_grad()
def decided_by_head(model: Method, fitted: np.ndarray, z: np.ndarray) -> np.ndarray:
    """`fitted` is Z of its training rows."""
    device = next(model.parameters()).device
    logits = model.classify(torch.from_numpy(z).to(device), torch.from_numpy(fitted).to(device))
    return logits.argmax(dim=1).cpu().numpy()
