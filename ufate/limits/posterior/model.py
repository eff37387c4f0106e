"""The cross-fitted, blended posterior of a task."""

from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

from ufate.core import storage
from ufate.core.intervals import Floats
from ufate.core.split import assign_folds
from ufate.core.task import Task
from ufate.limits.posterior.blend import Blend
from ufate.limits.posterior.family import CodedRows, Family, Fold, Linear, Network
from ufate.limits.posterior.trees import Boosting, Tree
from ufate.tables.coder import TableCoder
from ufate.tables.features import Columns

FOLDS = 5
MOST_CATEGORIES = 200  # in a column; the rarest beyond that share a code
MOST_DEVIATIONS = 6  # outliers are clipped for the models that add their inputs up
FAMILIES: dict[str, type[Family]] = {
    family.__name__: family for family in (Network, Linear, Boosting, Tree)
}


@dataclass(frozen=True, eq=False)
class RowCoder:
    tokens: TableCoder
    codes: np.ndarray  # each token's code within its column, or −1 if no fitted row had it
    widths: list[int]  # each categorical column's number of codes

    @classmethod
    def fit(cls, table: pd.DataFrame) -> Self:
        coder = TableCoder.fit(table)
        codes, widths = np.full(coder.n_tokens, -1), []
        for column in coder(table)[0].T:
            seen, times = np.unique(column, return_counts=True)
            common = np.sort(seen[np.argsort(-times, kind="stable")[: MOST_CATEGORIES - 1]])
            codes[seen] = len(common)
            codes[common] = np.arange(len(common))
            widths.append(min(len(seen), MOST_CATEGORIES))
        return cls(coder, codes, widths)

    def __call__(self, table: pd.DataFrame) -> CodedRows:
        tokens, numbers = self.tokens(table)
        codes, starts = self.codes[tokens], np.cumsum([0, *self.widths])
        one_hot = np.zeros((len(table), starts[-1] + numbers.shape[1]), dtype=np.float32)
        rows, columns = np.nonzero(codes >= 0)
        one_hot[rows, starts[columns] + codes[rows, columns]] = 1
        one_hot[:, starts[-1] :] = numbers.clip(-MOST_DEVIATIONS, MOST_DEVIATIONS)
        return CodedRows(np.hstack([codes, numbers], dtype=np.float32), one_hot, len(self.widths))


@dataclass(frozen=True, eq=False)
class Posterior:
    """Calling it gives p(y, s | x) of new rows, [row, class, group], averaged over the folds."""

    rows: Floats  # of the task's own rows, each from models that never saw it
    coder: RowCoder
    folds: list[dict[str, Family]]
    blend: Blend
    columns: Columns | None  # how raw rows become features

    @classmethod
    def fit(cls, task: Task, *, seed: int, n_jobs: int, progress: bool = False) -> Self:
        from joblib import Parallel, delayed
        from tqdm import tqdm

        fitting, shape = ~task.rows("test"), (len(task.y.names), len(task.s.names))
        y, s = task.y.codes[fitting], task.s.codes[fitting]
        if min(np.sort(np.bincount(codes, minlength=2))[-2] for codes in (y, s)) < 2 * FOLDS:
            raise ValueError(
                f"Too few rows: cross-fitting needs two classes and two groups with {2 * FOLDS} "
                "rows each, besides the test rows."
            )
        coder = RowCoder.fit(task.features[fitting])
        x, fold_of = coder(task.features[fitting]), assign_folds(y, s, FOLDS, seed)
        keys = [(name, k) for name in FAMILIES for k in range(FOLDS)]
        jobs = (
            delayed(_fit)(
                name,
                Fold(x, y, s, shape, fold_of != k, fold_of == k, (seed + k) % 2**32),
                fold_of == k,
            )
            for name, k in keys
        )
        fitted = Parallel(n_jobs, return_as="generator")(jobs)
        folds: list[dict[str, Family]] = [{} for _ in range(FOLDS)]
        unseen = {name: np.empty((len(y), *shape), dtype=np.float32) for name in FAMILIES}
        shown = tqdm(keys, "Fitting", unit="model", disable=not progress)
        for (name, k), (model, chances) in zip(shown, fitted, strict=True):
            folds[k][name], unseen[name][fold_of == k] = model, chances
        blend = Blend.fit(list(unseen.values()), y, s)

        rows = np.empty((len(fitting), *shape), dtype=np.float32)
        posterior = cls(rows, coder, folds, blend, None)  # type: ignore[arg-type]
        rows[fitting], rows[~fitting] = (
            blend(list(unseen.values())),
            posterior(task.features[~fitting]),
        )
        # Rounded as in storage, so that a stored study gives the very same numbers.
        return replace(posterior, rows=rows.astype(np.float64), columns=Columns.of(task))

    def __call__(self, table: pd.DataFrame) -> Floats:
        x = self.coder(self.columns(table) if self.columns else table)
        with threadpool_limits(1):
            each = [self.blend([model(x) for model in fold.values()]) for fold in self.folds]
        return np.mean(each, axis=0)

    def save(self, path: Path, provenance: storage.Header) -> None:
        parts = {
            "posterior": self.rows.astype(np.float32),
            "coder": asdict(self.coder),
            "folds": [{name: asdict(model) for name, model in fold.items()} for fold in self.folds],
            "blend": asdict(self.blend),
            "columns": self.columns and asdict(self.columns),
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
            stored["posterior"].astype(np.float64),
            RowCoder(**stored["coder"] | {"tokens": TableCoder(**stored["coder"]["tokens"])}),
            [
                {name: FAMILIES[name](**own) for name, own in fold.items()}
                for fold in stored["folds"]
            ],
            Blend(**stored["blend"]),
            stored["columns"] and Columns(**stored["columns"]),
        )


def _fit(family: str, fold: Fold, predicted: np.ndarray) -> tuple[Family, np.ndarray]:
    # One thread each, so that the numbers don't depend on how many cores there are.
    with threadpool_limits(1):
        model = FAMILIES[family].fit(fold)
        return replace(model), model(fold.x[predicted])  # the copy has cached nothing
