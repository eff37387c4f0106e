"""The fitted posterior: its models, and its values on the task's own rows."""

import math
from collections.abc import Sequence
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd

from ufate import formats, storage
from ufate.inputs.backbone import Backbone
from ufate.inputs.encoder import TableEncoder
from ufate.inputs.features import FeatureParser
from ufate.inputs.new_rows import RowReader
from ufate.metrics.intervals import Floats
from ufate.metrics.labels import Codes
from ufate.posterior.blend import Blend, Stack
from ufate.posterior.boosting import ClassBoosting, GroupBoosting, MeanBoosting
from ufate.posterior.encoding import EncodedRows, RowEncoder
from ufate.posterior.learners import BaseLearner, ClassLinear, ClassNetwork, Linear, Network, Scores
from ufate.posterior.quantity import with_means
from ufate.posterior.tree import Tree
from ufate.runtime import one_thread

# From the quickest to the slowest.
LEARNERS: dict[str, type[BaseLearner]] = {
    learner.__name__: learner
    for learner in (
        Scores,
        ClassLinear,
        Tree,
        Linear,
        ClassBoosting,
        MeanBoosting,
        GroupBoosting,
        ClassNetwork,
        Network,
    )
}
ROWS_AT_ONCE = 8192
VALUES_AT_ONCE = 2**20
NOT_OF_A_TABLE = "This study is of images, so it takes no rows of a table."


@dataclass(frozen=True, eq=False)
class PosteriorModel:
    """From features to p(y, s | x), as [row, class, group]. It holds no training row."""

    parser: FeatureParser | None  # None for images
    encoder: RowEncoder
    folds: list[dict[str, BaseLearner]]
    blend: Blend | Stack
    # Predicts a quantity's expected value. The fields above then predict only the groups.
    regression: "PosteriorModel | None" = field(default=None, kw_only=True)
    backbone: Backbone | None = field(default=None, kw_only=True)  # that embeds new images

    def __call__(self, features: pd.DataFrame) -> Floats:
        """The mean over the folds' models."""
        x = self.encoder(features)
        posterior = self.of_rows(x)
        if self.regression is None:
            return posterior
        return with_means(posterior, self.regression.of_rows(x))

    def of_rows(self, x: EncodedRows) -> Floats:
        predictions = np.empty((len(x), *self.shape))
        with one_thread():
            for rows in self.batches(np.arange(len(x))):
                predictions[rows] = self.mean_of(self.folds, x[rows])
        return predictions

    @property
    def shape(self) -> tuple[int, ...]:
        return self.blend.prior.shape if isinstance(self.blend, Blend) else ()

    @property
    def reader(self) -> RowReader:
        if self.parser is None:
            raise ValueError(NOT_OF_A_TABLE)
        return RowReader(self.parser, self.encoder.tokens, self.encoder.scores)

    def by_fold(
        self, features: pd.DataFrame, unseen: np.ndarray, wanted: np.ndarray
    ) -> tuple[np.ndarray, list[Floats]]:
        """The fold whose models gave each of the task's rows its `unseen` posterior, and each
        fold's posterior of the `wanted` rows."""
        x = self.encoder(features)
        distances, posteriors = [], []
        for fold in self.folds:
            posterior = replace(self, folds=[fold]).of_rows(x)
            distances.append(abs(posterior - unseen).sum(axis=(1, 2)))
            posteriors.append(posterior[wanted])
        return np.argmin(distances, axis=0), posteriors

    def without_rare_categories(self, fitted: pd.DataFrame, clusters: Codes | None) -> Self:
        parser = None if self.parser is None else self.parser.without_rare_labels()
        encoder = self.encoder.without_rare_categories(fitted, clusters)
        return replace(self, parser=parser, encoder=encoder)

    def stored(self) -> dict[str, Any]:
        content = {"encoder": asdict(self.encoder), **self._stored_learners()}
        content["columns"] = None if self.parser is None else asdict(self.parser)
        content["backbone"] = self.backbone
        if self.regression is not None:
            content["regression"] = self.regression._stored_learners()
        return content

    def _stored_learners(self) -> dict[str, Any]:
        folds = [{name: asdict(learner) for name, learner in fold.items()} for fold in self.folds]
        return {"folds": folds, "blend": asdict(self.blend)}

    @classmethod
    def restored(cls, stored: dict[str, Any]) -> Self:
        tokens = TableEncoder(**stored["encoder"]["tokens"])
        encoder = RowEncoder(**stored["encoder"] | {"tokens": tokens})
        regression = None
        if stored.get("regression"):
            regression = cls(
                parser=None,
                encoder=encoder,
                folds=_restored_folds(stored["regression"]["folds"]),
                blend=Stack(**stored["regression"]["blend"]),
            )
        return cls(
            parser=FeatureParser(**stored["columns"]) if stored["columns"] else None,
            encoder=encoder,
            folds=_restored_folds(stored["folds"]),
            blend=Blend(**stored["blend"]),
            regression=regression,
            backbone=Backbone(*stored["backbone"]) if stored["backbone"] else None,
        )

    def batches(self, rows: np.ndarray) -> list[np.ndarray]:
        size = min(ROWS_AT_ONCE, 1 + VALUES_AT_ONCE // math.prod(self.shape))
        return [rows[start : start + size] for start in range(0, len(rows), size)]

    def mean_of(self, folds: Sequence[dict[str, BaseLearner]], x: EncodedRows) -> Floats:
        def blended(fold: dict[str, BaseLearner]) -> Floats:
            return self.blend([learner(x) for learner in fold.values()])

        total = blended(folds[0])
        for fold in folds[1:]:
            total = total + blended(fold)
        return total / len(folds)


def _restored_folds(stored: list[dict[str, Any]]) -> list[dict[str, BaseLearner]]:
    return [{name: LEARNERS[name](**fields) for name, fields in fold.items()} for fold in stored]


@dataclass(frozen=True, eq=False)
class Posterior:
    model: PosteriorModel
    rows: np.ndarray  # of the task's own rows, each from models that never saw it. In float32
    scenarios: dict[str, np.ndarray] = field(default_factory=dict)  # `rows`, from other data
    # What the backbone made of the task's images. They have their own file, which is not published.
    embeddings: np.ndarray | None = None

    @property
    def decides_new_rows(self) -> bool:
        return self.model.parser is not None or self.embeddings is not None

    def save(self, path: Path, provenance: storage.Header) -> None:
        rows = {"posterior": self.rows.astype(np.float32, copy=False), "scenarios": self.scenarios}
        storage.write_nested(path, provenance | self.model.stored() | rows)

    @classmethod
    def load(cls, path: Path) -> Self:
        stored = formats.read_posterior(path)
        return cls(PosteriorModel.restored(stored), stored["posterior"], stored["scenarios"])
