"""The cross-fitted, blended posterior of a task."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd

from ufate.core import storage
from ufate.core.intervals import Floats
from ufate.core.labels import as_frame
from ufate.core.task import Task, score_columns, with_scores
from ufate.core.threads import one_thread
from ufate.limits.posterior.blend import Blend
from ufate.limits.posterior.coded import CodedRows, RowCoder
from ufate.limits.posterior.crossfit import FEWER_FOLDS, STORED_FAMILIES, CrossFit, check_size
from ufate.limits.posterior.family import Family
from ufate.tables.coder import TableCoder
from ufate.tables.features import Columns

HALVED = "half the rows"
ROWS_AT_ONCE, CHANCES_AT_ONCE = 8192, 2**20


@dataclass(frozen=True, eq=False)
class Posterior:
    """Calling it gives p(y, s | x) of new rows, [row, class, group], averaged over the folds."""

    rows: np.ndarray  # of the task's own rows, each from models that never saw it. In float32
    coder: RowCoder
    folds: list[dict[str, Family]]
    blend: Blend
    columns: Columns | None  # how raw rows become features
    scenarios: dict[str, np.ndarray] = field(default_factory=dict)  # `rows`, from other data

    @classmethod
    def fit(
        cls,
        task: Task,
        *,
        seed: int,
        n_jobs: int,
        thorough: bool = False,
        halved: Self | None = None,
    ) -> Self:
        """With `halved`, its families are fitted again, each to half as many rows."""
        check_size(task)
        scores = task.source.get("scores", [])
        coder = halved.coder if halved else RowCoder.fit(task.features[~task.rows("test")], scores)
        plan = CrossFit.of(task, coder, seed, n_jobs, bool(halved), thorough)
        with one_thread():
            fitted = plan.fit(list(halved.folds[0]) if halved else None)
            judges = np.hstack(plan.judges)
            unseen = [np.concatenate([fold[name].unseen for fold in fitted]) for name in fitted[0]]
            models = [{name: own.model for name, own in fold.items()} for fold in fitted]
            rows = np.empty((len(task.y), *plan.rows.shape), dtype=np.float32)
            posterior = cls(rows, coder, models, plan.blend(unseen, judges), Columns.of(task))
            rows[judges] = posterior.blend(unseen)
            posterior._score_the_rest(plan, judges)
        return posterior

    def with_halved(self, task: Task, **how: Any) -> Self:
        """With the scenario that shows how far its models are from having rows enough.

        `how` holds the arguments that it was fitted with.
        """
        rows = self.fit(task, **how, halved=self).rows
        return replace(self, scenarios=self.scenarios | {HALVED: rows})

    @property
    def spares_rows(self) -> bool:
        """Whether there were so many that its models saw fewer than a thorough fit's would."""
        return len(self.folds) == FEWER_FOLDS

    def __call__(self, table: pd.DataFrame) -> Floats:
        return self.of_features(self.features(table))

    def features(self, X: Any, scores: Any = None) -> pd.DataFrame:
        """New rows, read and cleaned as the task's were."""
        own = None if scores is None else score_columns(scores).set_axis(self.coder.scores, axis=1)
        table = pd.DataFrame(index=own.index) if X is None and own is not None else as_frame(X, "X")
        table = with_scores(table.reset_index(drop=True), own)
        return self.columns(table) if self.columns else table

    def of_features(self, features: pd.DataFrame) -> Floats:
        x, found = self.coder(features), np.empty((len(features), *self.rows.shape[1:]))
        with one_thread():
            for rows in self._batches(np.arange(len(x))):
                found[rows] = self._mean_of(self.folds, x[rows])
        return found

    def save(self, path: Path, provenance: storage.Header) -> None:
        parts = {
            "posterior": self.rows.astype(np.float32, copy=False),
            "coder": asdict(self.coder),
            "folds": [{name: asdict(model) for name, model in fold.items()} for fold in self.folds],
            "blend": asdict(self.blend),
            "columns": self.columns and asdict(self.columns),
            "scenarios": self.scenarios,
        }
        storage.write_nested(path, provenance | parts)

    @classmethod
    def load(cls, path: Path) -> Self:
        stored: dict[str, Any] = storage.read_nested(path)
        if "folds" not in stored:
            raise ValueError(
                f"{path} is of format 1, and holds no models. Delete it, and run again."
            )
        return cls(
            stored["posterior"],
            RowCoder(**stored["coder"] | {"tokens": TableCoder(**stored["coder"]["tokens"])}),
            [
                {name: STORED_FAMILIES[name](**own) for name, own in fold.items()}
                for fold in stored["folds"]
            ],
            Blend(**stored["blend"]),
            stored["columns"] and Columns(**stored["columns"]),
            stored["scenarios"],
        )

    def _score_the_rest(self, plan: CrossFit, done: np.ndarray) -> None:
        """A test row gets the mean of the folds' models, as a new row does."""

        def score(rows: np.ndarray, folds: Sequence[dict[str, Family]]) -> None:
            self.rows[rows] = self._mean_of(folds, plan.rows.x[rows])

        left = np.ones(len(self.rows), dtype=bool)
        left[done] = False
        batches = [
            (rows, self.folds if k < 0 else [self.folds[k]])
            for k in range(-1, len(self.folds))
            for rows in self._batches(np.flatnonzero(left & (plan.fold_of == k)))
        ]
        list(plan.each(score, batches, "Scoring", "batches"))

    def _batches(self, rows: np.ndarray) -> list[np.ndarray]:
        size = min(ROWS_AT_ONCE, 1 + CHANCES_AT_ONCE // self.blend.prior.size)
        return [rows[start : start + size] for start in range(0, len(rows), size)]

    def _mean_of(self, folds: Sequence[dict[str, Family]], x: CodedRows) -> Floats:
        each = (self.blend([model(x) for model in fold.values()]) for fold in folds)
        return sum(each, next(each)) / len(folds)
