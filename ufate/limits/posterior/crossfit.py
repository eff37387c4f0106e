"""Which rows fit, stop and judge each fold's models, and which families are worth fitting."""

import math
import warnings
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import product
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd

from ufate.core.progress import tracked
from ufate.core.split import assign_folds, stream
from ufate.core.task import Task
from ufate.limits.posterior.blend import Blend
from ufate.limits.posterior.boosting import Boosting, ClassBoosting, GroupBoosting
from ufate.limits.posterior.coded import RowCoder
from ufate.limits.posterior.family import Family, Fold, LabelledRows, Linear, Network, Scores
from ufate.limits.posterior.tree import Tree

FOLDS = 5
FEWER_FOLDS, MANY_ROWS = 3, 200_000  # with more rows than that, a third of them adds little
SLICES = 8  # of a fold. One from each other fold stops a model, and the rest of those fit it
FEWEST_CLUSTERS = 20
FEWEST_ROWS_FOR_A_TRIAL = 5000  # with fewer, a trial is noisy and saves little
MOST_JUDGES, MOST_JUDGED_CHANCES = 60_000, 10_000_000  # plenty for the blend's few weights
# From the quickest to the slowest.
FAMILIES: dict[str, type[Family]] = {
    family.__name__: family
    for family in (Scores, Tree, Linear, ClassBoosting, GroupBoosting, Network)
}
STORED_FAMILIES = FAMILIES | {"Boosting": Boosting}


class Fitted(NamedTuple):
    model: Family
    unseen: np.ndarray  # its posterior of its fold's judging rows


@dataclass(frozen=True, eq=False)
class CrossFit:
    """A fold's models are neither fitted to the rows that they predict, nor stopped by them."""

    rows: LabelledRows  # all of the task's
    fold_of: np.ndarray  # the fold that predicts each row, or −1 for a test row
    seen: list[np.ndarray]  # by each fold's models, in a random order
    slice_of: np.ndarray
    seed: int
    n_jobs: int
    halved: bool  # each model sees half as many rows
    thorough: bool  # every family, on five folds of all the rows

    @classmethod
    def of(
        cls, task: Task, coder: RowCoder, seed: int, n_jobs: int, halved: bool, thorough: bool
    ) -> Self:
        fitting, y, s = ~task.rows("test"), task.y.codes, task.s.codes
        n_folds = FOLDS if thorough or fitting.sum() <= MANY_ROWS else FEWER_FOLDS
        clusters = None if task.clusters is None else task.clusters[fitting]
        slots = assign_folds(y[fitting], s[fitting], n_folds * SLICES, seed, clusters)
        slice_of, fold_of = np.full((2, len(y)), -1, np.int8)
        slice_of[fitting], fold_of[fitting] = np.divmod(slots, n_folds)
        seen = [fitting & (fold_of != k) for k in range(n_folds)]
        if halved:  # two folds, whose models each see half as many of the former ones
            half = n_folds // 2
            seen = [fold_of // half == 1, fold_of // half == 0]
            fold_of[fitting] = fold_of[fitting] >= half
        weights = np.ones(len(y)) if task.weights is None else task.weights
        shape = len(task.y.names), len(task.s.names)
        rows = LabelledRows(coder(task.features), y, s, weights / weights[fitting].mean(), shape)
        shuffled = [stream(seed, "rows to fit").permutation(np.flatnonzero(own)) for own in seen]
        return cls(rows, fold_of, shuffled, slice_of, seed, n_jobs, halved, thorough)

    @cached_property
    def judges(self) -> list[np.ndarray]:
        """For each fold, those of its rows that weigh the families."""
        most = min(MOST_JUDGES, MOST_JUDGED_CHANCES // math.prod(self.rows.shape))
        folds, generator = range(len(self.seen)), stream(self.seed, "judges")
        drawn = (generator.permutation(np.flatnonzero(self.fold_of == k)) for k in folds)
        return [np.sort(rows[: 1 + most // len(folds)]) for rows in drawn]

    def fit(self, names: Sequence[str] | None = None) -> list[dict[str, Fitted]]:
        """By fold and family. Without `names`, of the families that a trial shows to be of use."""
        done: dict[tuple[str, int], Fitted] = {}
        if names is None:
            names = [name for name, family in FAMILIES.items() if family.suits(self.rows)]
            if not self.thorough and np.sum(self.fold_of >= 0) >= FEWEST_ROWS_FOR_A_TRIAL:
                done = self._fit_all([(name, 0) for name in names], trial=True)
                names = self._worth_fitting({name: done[name, 0].unseen for name in names})
                done.pop(("Network", 0), None)  # it was cut short
        folds = range(len(self.seen))
        done |= self._fit_all([key for key in product(names, folds) if key not in done])
        return [{name: done[name, k] for name in names} for k in folds]

    def blend(self, posteriors: Sequence[np.ndarray], judges: np.ndarray) -> Blend:
        return Blend.fit(posteriors, self.rows[judges], self._totals)

    def each(
        self, job: Callable[..., Any], items: list[Any], phase: str, unit: str
    ) -> Iterable[Any]:
        """On threads, which share the rows. LightGBM and NumPy let them run side by side."""
        from joblib import Parallel, delayed

        threads = Parallel(self.n_jobs, backend="threading", return_as="generator")
        phase += " (half the rows)" * self.halved
        return tracked(threads(delayed(job)(*item) for item in items), phase, unit, len(items))

    @cached_property
    def _totals(self) -> np.ndarray:
        return replace(self.rows, weights=self.rows.weights * (self.fold_of >= 0)).totals

    def _fit_all(
        self, keys: list[tuple[str, int]], trial: bool = False
    ) -> dict[tuple[str, int], Fitted]:
        from sklearn.exceptions import ConvergenceWarning

        def fit(name: str, k: int) -> Fitted:
            most = None if self.thorough else FAMILIES[name].MOST_ROWS // (1 + self.halved)
            rows = np.sort(self.seen[k][:most])
            slices = self.slice_of[rows]
            held = slices == k % (slices.max() + 1)
            model = FAMILIES[name].fit(Fold(self.rows[rows], held, (self.seed + k) % 2**32, trial))
            return Fitted(model, model(self.rows.x[self.judges[k]]).astype(np.float32))

        keys, phase = keys[::-1], "Trying families" if trial else "Fitting"
        with warnings.catch_warnings(category=ConvergenceWarning, action="ignore"):
            return dict(zip(keys, self.each(fit, keys, phase, "models"), strict=True))

    def _worth_fitting(self, found: dict[str, np.ndarray]) -> list[str]:
        """From the slowest down, a family goes if the blend does all but as well without it."""

        def loss(names: Sequence[str]) -> float:
            posteriors = [found[name] for name in names]
            blended = self.blend(posteriors, self.judges[0])(posteriors)
            return self.rows[self.judges[0]].log_loss(blended)

        kept, least = list(found), loss(list(found))
        for name in reversed(found):
            others = [each for each in kept if each != name]
            if others and (without := loss(others)) < least + FAMILIES[name].LEAST_GAIN:
                kept, least = others, without
        return kept


def check_size(task: Task) -> None:
    fitting = ~task.rows("test")
    sizes = (np.sort(np.bincount(own.codes[fitting], minlength=2))[-2] for own in (task.y, task.s))
    if min(sizes) < 2 * FOLDS:
        raise ValueError(
            f"Too few rows: cross-fitting needs two classes and two groups with {2 * FOLDS} "
            "rows each, besides the test rows."
        )
    if (
        task.clusters is not None
        and (n := len(pd.unique(task.clusters[fitting]))) < FEWEST_CLUSTERS
    ):
        raise ValueError(
            f"Too few clusters: cross-fitting needs {FEWEST_CLUSTERS} besides the test rows, and "
            f"there are {n}."
        )
