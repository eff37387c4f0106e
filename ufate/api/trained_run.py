"""A network that the workflow trained, applied to new rows or images."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import torch

from ufate import storage
from ufate.checks import readable
from ufate.data import archive
from ufate.inputs.backbone import Backbone, Location, image_files
from ufate.inputs.builder import with_embeddings
from ufate.inputs.drift import check_new_rows
from ufate.inputs.encoder import TableEncoder
from ufate.inputs.summary import Summary
from ufate.inputs.task import Task
from ufate.methods import runs
from ufate.methods.extractors import EmbeddingExtractor, Extractor, Frozen, TableExtractor
from ufate.methods.probe import Probe
from ufate.methods.registry import REFERENCE
from ufate.methods.rows import IMAGE_CHUNK, Rows, StoredImages
from ufate.methods.training import Method
from ufate.metrics.definitions import ANY_NOTION
from ufate.results.stored import FEATURES, TASK

CPU = torch.device("cpu")
MODEL, PROBE = "model.safetensors", "probe.safetensors"
REPRESENTATION = "representation.safetensors"


@dataclass(frozen=True, eq=False)
class _Table:
    """What a run reads. Each kind has an untrained extractor, and takes new input through it."""

    task: Task
    encoder: TableEncoder
    kind = TableExtractor

    def extractor(self, settings: dict[str, Any]) -> Extractor:
        return self.kind(self.encoder.n_tokens, self.encoder.n_numbers, **settings)

    def represent(
        self, model: Method, X: Any, backbone: Location | None, allow_drift: bool
    ) -> pd.DataFrame:
        features = self.features(X, backbone)
        fitted = Summary.of(self.task.features, self.encoder)
        check_new_rows(fitted, self.encoder, features, allow_drift)
        return pd.DataFrame(_represented(model, self.encoder(features)), features.index)

    def features(self, X: Any, backbone: Location | None) -> pd.DataFrame:
        assert self.task.parser is not None
        return self.encoder.respelled(self.task.parser.of_arrays(X))


@dataclass(frozen=True, eq=False)
class _Embeddings(_Table):
    backbone: Backbone
    kind = EmbeddingExtractor

    def features(self, X: Any, backbone: Location | None) -> pd.DataFrame:
        return self.backbone.features(image_files(X), backbone)


@dataclass(frozen=True, eq=False)
class _Pixels:
    size: int

    def extractor(self, settings: dict[str, Any]) -> Extractor:
        from ufate.methods.image_extractor import ImageExtractor  # tables need no timm

        settings = {**settings, "pretrained": False}  # its weights come from the run
        return ImageExtractor(self.size, **settings)

    def represent(
        self, model: Method, X: Any, backbone: Location | None, allow_drift: bool
    ) -> pd.DataFrame:
        files = image_files(X)
        paths = list(files.values())
        parts = []
        for start in range(0, len(paths), IMAGE_CHUNK):
            chunk = paths[start : start + IMAGE_CHUNK]
            images = [archive.decode(readable(path), path.read_bytes()) for path in chunk]
            pixels = np.array([archive.central_square(image, self.size) for image in images])
            parts.append(_represented(model, (StoredImages(pixels, np.arange(len(chunk))),)))
        return pd.DataFrame(np.concatenate(parts), list(files))


@dataclass(frozen=True, eq=False)
class _OnReference:
    """The features of plain training, as K-TOpt takes them."""

    reference: "_Network"
    width: int

    def extractor(self, settings: None) -> Extractor:
        return Frozen(self.width)

    def represent(
        self, model: Method, X: Any, backbone: Location | None, allow_drift: bool
    ) -> pd.DataFrame:
        features = self.reference.represent(X, backbone, allow_drift)
        return pd.DataFrame(_represented(model, (features.to_numpy(copy=True),)), features.index)


@dataclass(frozen=True, eq=False)
class _Network:
    task: Task
    model: Method
    inputs: _Table | _Pixels | _OnReference
    protocol: str

    def represent(self, X: Any, backbone: Location | None, allow_drift: bool) -> pd.DataFrame:
        return self.inputs.represent(self.model, X, backbone, allow_drift)


@dataclass(frozen=True, eq=False, repr=False)
class TrainedRun:
    """One method's network, at one notion, λ and seed. `ufate.load_run` makes one.

    It makes no promise of fairness. Its scores on the test rows are in the study's points.csv.
    """

    classes: tuple[Any, ...]
    _network: _Network
    _decide: Callable[[np.ndarray], np.ndarray]  # from Z to class codes

    def transform(
        self, X: Any, *, backbone: Location | None = None, allow_drift: bool = False
    ) -> pd.DataFrame:
        """The representation Z. It has the index of a DataFrame, or the names of images.

        Args:
            X: A table or, for a task of images, a folder or a list of files.
            backbone: A folder with a frozen backbone's checkpoint, if it is not to be downloaded.
            allow_drift: Only warn of rows that are plainly unlike the fitted ones.
        """
        z = self._network.represent(X, backbone, allow_drift).add_prefix("z")
        return z.set_axis(X.index) if isinstance(X, pd.DataFrame) else z

    def predict(
        self, X: Any, *, backbone: Location | None = None, allow_drift: bool = False
    ) -> pd.Series:
        """A decision for each row or image, by the run's probe or its own head."""
        z = self.transform(X, backbone=backbone, allow_drift=allow_drift)
        labels = pd.Series(self.classes).to_numpy()
        return pd.Series(labels[self._decide(z.to_numpy(copy=True))], z.index, name="decision")


def load_run(path: str | PathLike[str]) -> TrainedRun:
    """From a run's folder in the workflow's results, such as `TASK/runs/arl/dp/lam-0.5/seed-0`.

    It computes on the CPU. It imports the class that the run names, so load only runs that you
    trust.
    """
    folder = Path(path).absolute()
    if not (folder / MODEL).is_file() or not (folder / PROBE).is_file():
        raise ValueError(
            f"{path} holds no trained and probed network. A run's folder is "
            "TASK/runs/METHOD/NOTION/lam-λ/seed-N. An estimator's run keeps only its decisions."
        )
    network = _network(folder)
    task = network.task
    probe, _ = storage.read_arrays(folder / PROBE)
    if probe:
        return TrainedRun(task.y.names, network, Probe(probe).predict)
    z = storage.read_arrays(folder / REPRESENTATION)[0]["z"]
    by_head = partial(runs.decided_by_head, network.model, z[task.fitting_rows(network.protocol)])
    return TrainedRun(task.y.names, network, by_head)


def _network(folder: Path) -> _Network:
    weights, header = storage.read_arrays(folder / MODEL)
    if header["run"]["sees_labels"]:
        raise ValueError(
            f"{folder} reads each row's class and group, so it cannot decide new rows."
        )
    task_folder = _task_folder(folder, header)
    task = Task.load(task_folder / TASK)
    inputs = _inputs(task, task_folder, header)
    settings = header["settings"]
    untrained = runs.Inputs(x=(), extractor=partial(inputs.extractor, settings["extractor"]))
    with torch.random.fork_rng(devices=[]):  # or loading would use up the caller's draws
        model = runs.build(task, untrained, settings, CPU).eval()
    try:
        model.load_state_dict({name: torch.tensor(array) for name, array in weights.items()})
    except RuntimeError as error:
        raise ValueError(f"The method has changed since {folder} was trained: {error}") from error
    return _Network(task, model, inputs, settings["protocol"])


def _task_folder(folder: Path, header: storage.Header) -> Path:
    for parent in folder.parents:
        if (parent / TASK).exists() and storage.sha256(parent / TASK) in header["inputs"].values():
            return parent
    raise ValueError(f"No folder above {folder} has the {TASK} that this run was trained on.")


def _inputs(task: Task, folder: Path, header: storage.Header) -> _Table | _Pixels | _OnReference:
    settings = header["settings"]
    if settings["inputs"] == "images":
        return _Pixels(header["size"])
    if settings["inputs"] == "features":
        reference = folder / f"runs/{REFERENCE}/{ANY_NOTION}/lam-0.0/seed-{settings['seed']}"
        _check_is_input(reference / REPRESENTATION, header)
        width = storage.read_arrays(reference / REPRESENTATION)[0]["z"].shape[1]
        return _OnReference(_network(reference), width)
    encoder = TableEncoder(**header["encoder"])
    if settings["inputs"] != "embeddings":
        return _Table(task, encoder)
    _check_is_input(folder / FEATURES, header)
    arrays, about = storage.read_arrays(folder / FEATURES)
    if not about.get("backbone"):
        raise ValueError("This run's features were not made by a backbone that we can load.")
    return _Embeddings(with_embeddings(task, arrays["z"]), encoder, Backbone(*about["backbone"]))


def _check_is_input(path: Path, header: storage.Header) -> None:
    if not path.exists() or storage.sha256(path) not in header["inputs"].values():
        raise ValueError(f"{path} is missing, or not the one that this run was trained on.")


def _represented(model: Method, x: tuple[np.ndarray | StoredImages, ...]) -> np.ndarray:
    n_rows = len(x[0].rows if isinstance(x[0], StoredImages) else x[0])
    unread = np.zeros(n_rows, np.int64)  # in place of the classes and the groups
    return model.represent(Rows.of(x, unread, unread, CPU))
