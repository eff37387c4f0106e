"""The cross-fitted, blended posterior of a task."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, field, replace
from itertools import product
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd
from scipy.special import logit
from threadpoolctl import threadpool_limits

from ufate.core import storage
from ufate.core.intervals import Floats
from ufate.core.labels import as_frame
from ufate.core.split import assign_folds
from ufate.core.task import Task, score_columns, with_scores
from ufate.limits.posterior.blend import Blend
from ufate.limits.posterior.family import CodedRows, Family, Fold, Linear, Network, Scores
from ufate.limits.posterior.trees import Boosting, Tree
from ufate.tables.coder import TableCoder
from ufate.tables.features import MOST_CATEGORIES, Columns

FOLDS = 5
HALVED = "half the rows"
SLICES = 8  # of a fold. One from each other fold stops a model, and the rest of those fit it
FEWEST_CLUSTERS = 20
FEWEST_ROWS_FOR_A_TRIAL = 5000  # with fewer, a trial is noisy and saves little
LEAST_GAIN = 2e-4  # of log loss, for which a family is worth its time
MOST_DEVIATIONS = 6  # outliers are clipped for the models that add their inputs up
# From the quickest to the slowest.
FAMILIES: dict[str, type[Family]] = {
    family.__name__: family for family in (Scores, Linear, Tree, Boosting, Network)
}


@dataclass(frozen=True, eq=False)
class RowCoder:
    tokens: TableCoder
    codes: np.ndarray  # each token's code within its column, or −1 if no fitted row had it
    widths: list[int]  # each categorical column's number of codes
    scores: list[str]  # the columns that hold the user's own model's scores
    chances: list[str]  # those of them that run from 0 to 1, and are read as log odds

    @classmethod
    def fit(cls, table: pd.DataFrame, scores: Sequence[str] = ()) -> Self:
        if not table.shape[1]:
            raise ValueError("There is neither a feature nor a score to predict from.")
        for name in scores:
            if table[name].dtype.kind not in "iuf" or table[name].isna().any():
                raise ValueError(f"The scores {name!r} must be a number in every row.")
        chances = [name for name in scores if table[name].between(0, 1).all()]
        # By name, so that the order of a file's columns does not change the models' luck.
        table = _log_odds(table, chances).sort_index(axis=1, key=lambda names: names.map(str))
        coder = TableCoder.fit(table)
        codes, widths = np.full(coder.n_tokens, -1), []
        for column in coder(table)[0].T:
            seen, times = np.unique(column, return_counts=True)
            common = np.sort(seen[np.argsort(-times, kind="stable")[: MOST_CATEGORIES - 1]])
            codes[seen] = len(common)
            codes[common] = np.arange(len(common))
            widths.append(min(len(seen), MOST_CATEGORIES))
        return cls(coder, codes, widths, list(scores), chances)

    def __call__(self, table: pd.DataFrame) -> CodedRows:
        tokens, numbers = self.tokens(_log_odds(table, self.chances))
        codes, starts = self.codes[tokens], np.cumsum([0, *self.widths])
        one_hot = np.zeros((len(table), starts[-1] + numbers.shape[1]), dtype=np.float32)
        rows, columns = np.nonzero(codes >= 0)
        one_hot[rows, starts[columns] + codes[rows, columns]] = 1
        one_hot[:, starts[-1] :] = numbers.clip(-MOST_DEVIATIONS, MOST_DEVIATIONS)
        scores = [starts[-1] + list(self.tokens.scales).index(name) for name in self.scores]
        ordinal = np.hstack([codes, numbers], dtype=np.float32)
        return CodedRows(ordinal, one_hot, len(self.widths), scores)


@dataclass(frozen=True, eq=False)
class Posterior:
    """Calling it gives p(y, s | x) of new rows, [row, class, group], averaged over the folds."""

    rows: Floats  # of the task's own rows, each from models that never saw it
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
        progress: bool = False,
        halved: Self | None = None,
    ) -> Self:
        """With `halved`, its families are fitted again, each to half as many rows."""
        fitting = ~task.rows("test")
        _check_size(task, fitting)
        coder = RowCoder.fit(task.features[fitting], task.source.get("scores", []))
        folds = _folds(task, coder, seed, halved=bool(halved))
        names = [name for name in FAMILIES if name != "Scores" or coder.scores]
        fitted: dict[tuple[str, int], tuple[Family, np.ndarray]] = {}
        if halved:
            names = list(halved.folds[0])
        elif fitting.sum() >= FEWEST_ROWS_FOR_A_TRIAL:
            trial = [(replace(folds[0][0], trial=True), folds[0][1])]
            fitted = _fit_all(names, trial, {}, n_jobs, progress and "Trying")
            names = _worth_fitting({name: fitted[name, 0][1] for name in names}, *folds[0])
            fitted.pop(("Network", 0))  # it was cut short
        fitted = _fit_all(names, folds, fitted, n_jobs, progress and "Fitting")

        whole = folds[0][0]
        unseen = np.empty((len(names), len(whole.y), *whole.shape), dtype=np.float32)
        for (index, name), (k, (_, predicted)) in product(enumerate(names), enumerate(folds)):
            unseen[index, predicted] = fitted[name, k][1]
        blend = Blend.fit(list(unseen), whole.y, whole.s, whole.weights)
        models = [{name: fitted[name, k][0] for name in names} for k in range(len(folds))]
        rows: Any = np.empty((len(fitting), *whole.shape), dtype=np.float32)
        posterior = cls(rows, coder, models, blend, None)
        rows[fitting] = blend(list(unseen))
        if not fitting.all():
            rows[~fitting] = posterior(task.features[~fitting])
        # Rounded as in storage, so that a stored study gives the very same numbers.
        return replace(posterior, rows=rows.astype(np.float64), columns=Columns.of(task))

    def with_halved(self, task: Task, *, seed: int, n_jobs: int) -> Self:
        """With the scenario that shows how far its models are from having rows enough."""
        rows = self.fit(task, seed=seed, n_jobs=n_jobs, halved=self).rows
        return replace(self, scenarios=self.scenarios | {HALVED: rows.astype(np.float32)})

    def __call__(self, table: pd.DataFrame) -> Floats:
        return self.of_features(self.features(table))

    def features(self, X: Any, scores: Any = None) -> pd.DataFrame:
        """New rows, read and cleaned as the task's were."""
        own = None if scores is None else score_columns(scores).set_axis(self.coder.scores, axis=1)
        table = pd.DataFrame(index=own.index) if X is None and own is not None else as_frame(X, "X")
        table = with_scores(table.reset_index(drop=True), own)
        return self.columns(table) if self.columns else table

    def of_features(self, features: pd.DataFrame) -> Floats:
        x = self.coder(features)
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
            stored["posterior"].astype(np.float64),
            RowCoder(**stored["coder"] | {"tokens": TableCoder(**stored["coder"]["tokens"])}),
            [
                {name: FAMILIES[name](**own) for name, own in fold.items()}
                for fold in stored["folds"]
            ],
            Blend(**stored["blend"]),
            stored["columns"] and Columns(**stored["columns"]),
            stored["scenarios"],
        )


def _log_odds(table: pd.DataFrame, names: Sequence[str]) -> pd.DataFrame:
    present = (name for name in names if name in table)
    return table.assign(**{name: logit(table[name].clip(1e-4, 1 - 1e-4)) for name in present})


def _check_size(task: Task, fitting: np.ndarray) -> None:
    sizes = (np.sort(np.bincount(own.codes[fitting], minlength=2))[-2] for own in (task.y, task.s))
    if min(sizes) < 2 * FOLDS:
        raise ValueError(
            f"Too few rows: cross-fitting needs two classes and two groups with {2 * FOLDS} "
            "rows each, besides the test rows."
        )
    if (
        task.clusters is not None
        and (n := len(np.unique(task.clusters[fitting]))) < FEWEST_CLUSTERS
    ):
        raise ValueError(
            f"Too few clusters: cross-fitting needs {FEWEST_CLUSTERS} besides the test rows, and "
            f"there are {n}."
        )


def _folds(task: Task, coder: RowCoder, seed: int, halved: bool) -> list[tuple[Fold, np.ndarray]]:
    """Each with the rows that it predicts, which neither fit its models nor stop them."""
    fitting = ~task.rows("test")
    y = task.y.codes[fitting]
    s = task.s.codes[fitting]
    shape = (len(task.y.names), len(task.s.names))
    x = coder(task.features[fitting])
    clusters = None if task.clusters is None else task.clusters[fitting]
    weights = np.ones(len(y)) if task.weights is None else task.weights[fitting]
    slice_of, fold_of = np.divmod(assign_folds(y, s, FOLDS * SLICES, seed, clusters), FOLDS)
    # Each fold's models see four fifths of the rows, and if halved two fifths.
    halves = [(fold_of < 2, (fold_of == 2) | (fold_of == 3)), (fold_of >= 2, fold_of < 2)]
    plan = halves if halved else [(fold_of == k, fold_of != k) for k in range(FOLDS)]
    folds = []
    for k, (predicted, seen) in enumerate(plan):
        stop = seen & (slice_of == k % (slice_of[seen].max() + 1))
        fold = Fold(
            x, y, s, weights / weights.mean(), shape, seen & ~stop, stop, (seed + k) % 2**32
        )
        folds.append((fold, predicted))
    return folds


def _fit_all(
    names: Sequence[str],
    folds: Sequence[tuple[Fold, np.ndarray]],
    done: dict[tuple[str, int], tuple[Family, np.ndarray]],
    n_jobs: int,
    title: str | bool,
) -> dict[tuple[str, int], tuple[Family, np.ndarray]]:
    from joblib import Parallel, delayed
    from tqdm import tqdm

    keys = [key for key in product(reversed(names), range(len(folds))) if key not in done]
    jobs = Parallel(n_jobs, return_as="generator")(delayed(_fit)(n, *folds[k]) for n, k in keys)
    return done | dict(
        zip(keys, tqdm(jobs, title, len(keys), unit="model", disable=not title), strict=True)
    )


def _worth_fitting(found: dict[str, np.ndarray], fold: Fold, predicted: np.ndarray) -> list[str]:
    """From the slowest down, a family goes if the blend does all but as well without it."""
    y, s, weights = (each[predicted] for each in (fold.y, fold.s, fold.weights))

    def loss(names: Sequence[str]) -> float:
        posteriors = [found[name] for name in names]
        blended = Blend.fit(posteriors, y, s, weights)(posteriors)
        return -np.average(np.log(blended[np.arange(len(y)), y, s]), weights=weights)

    kept, least = list(found), loss(list(found))
    for name in [name for name in ("Network", "Boosting") if name in kept]:
        if loss(others := [each for each in kept if each != name]) < least + LEAST_GAIN:
            kept = others
    return kept


def _fit(family: str, fold: Fold, predicted: np.ndarray) -> tuple[Family, np.ndarray]:
    # One thread each, so that the numbers don't depend on how many cores there are.
    with threadpool_limits(1):
        model = FAMILIES[family].fit(fold)
        return replace(model), model(fold.x[predicted])  # the copy has cached nothing
