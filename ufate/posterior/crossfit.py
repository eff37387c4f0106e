"""Cross-fitting a task's posterior: which rows fit, stop and blend each fold's models."""

import math
import warnings
from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import product
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd
from joblib import Parallel, delayed

from ufate.inputs.diagnostics import group_columns, proxies
from ufate.inputs.split import Split, assign_folds, stream
from ufate.inputs.target import Quantity
from ufate.inputs.task import Task
from ufate.posterior.blend import Blend, Stack
from ufate.posterior.encoding import RowEncoder
from ufate.posterior.learners import BaseLearner, Fold, LabelledRows
from ufate.posterior.model import LEARNERS, Posterior, PosteriorModel
from ufate.posterior.quantity import with_means
from ufate.runtime import one_thread, tracked

FOLDS = 5
FEWER_FOLDS, MANY_ROWS = 3, 200_000  # with more rows than that, a third of them adds little
SLICES = 8  # of a fold. One from each other fold stops a model, and the rest of those fit it
MIN_CLUSTERS = 20
MIN_ROWS_FOR_A_TRIAL = 5000  # with fewer, a trial is noisy and saves little
MAX_BLENDING_ROWS, MAX_BLENDING_VALUES = 60_000, 10_000_000  # plenty for the blend's few weights
HALVED, HIDDEN, KNOWN = SCENARIOS = "half the rows", "groups hidden", "groups known"


@dataclass(frozen=True)
class FitSettings:
    seed: int = Split.seed
    n_jobs: int = -1  # threads, or −1 for all cores. It changes no result
    thorough: bool = False  # every base learner, on five folds of all the rows


class Fitted(NamedTuple):
    model: BaseLearner
    unseen: np.ndarray  # its posterior of its fold's blending rows


@dataclass(frozen=True, eq=False)
class CrossFit:
    """A fold's models are neither fitted to the rows that they predict, nor stopped by them."""

    rows: LabelledRows  # all of the task's
    fold_of: np.ndarray  # the fold that predicts each row, or −1 for a test row
    seen: list[np.ndarray]  # by each fold's models, in a random order
    slice_of: np.ndarray
    settings: FitSettings
    halved: bool  # each model sees half as many rows

    @classmethod
    def of(cls, task: Task, encoder: RowEncoder, settings: FitSettings, halved: bool) -> Self:
        fitting, y, s = ~task.rows("test"), task.target.coarse.codes, task.s.codes
        seed = settings.seed
        n_folds = FOLDS if settings.thorough or fitting.sum() <= MANY_ROWS else FEWER_FOLDS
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
        classes = task.target.counted_by
        shape = len(classes.names), len(task.s.names)
        weights = weights / weights[fitting].mean()
        rows = LabelledRows(encoder(task.features), classes.codes, s, weights, shape)
        shuffled = [stream(seed, "rows to fit").permutation(np.flatnonzero(own)) for own in seen]
        return cls(rows, fold_of, shuffled, slice_of, settings, halved)

    def of_regression(self, task: Task) -> Self:
        mean, variance = task.moments
        standardised = (task.outcomes.values - mean) / variance**0.5
        return replace(self, rows=replace(self.rows, y=standardised, shape=()))

    @cached_property
    def blending_rows(self) -> list[np.ndarray]:
        """For each fold, those of its rows that weigh the base learners."""
        most = min(MAX_BLENDING_ROWS, MAX_BLENDING_VALUES // math.prod(self.rows.shape))
        # Under another name for the stream, a seed would give other results.
        folds, generator = range(len(self.seen)), stream(self.settings.seed, "judges")
        drawn = (generator.permutation(np.flatnonzero(self.fold_of == k)) for k in folds)
        return [np.sort(rows[: 1 + most // len(folds)]) for rows in drawn]

    def fit(self, names: Sequence[str] | None = None) -> list[dict[str, Fitted]]:
        """By fold and learner. Without `names`, of those that a trial shows to be of use."""
        done: dict[tuple[str, int], Fitted] = {}
        if names is None:
            names = [name for name, learner in LEARNERS.items() if learner.suits(self.rows)]
            if not self.settings.thorough and np.sum(self.fold_of >= 0) >= MIN_ROWS_FOR_A_TRIAL:
                done = self._fit_all([(name, 0) for name in names], trial=True)
                names = self._useful_learners({name: done[name, 0].unseen for name in names})
                done = {(name, 0): done[name, 0] for name in names if not LEARNERS[name].CUT_SHORT}
        folds = range(len(self.seen))
        done |= self._fit_all([key for key in product(names, folds) if key not in done])
        return [{name: done[name, k] for name in names} for k in folds]

    def blend(self, posteriors: Sequence[np.ndarray], blending_rows: np.ndarray) -> Blend | Stack:
        if not self.rows.shape:
            return Stack.fit(posteriors, self.rows[blending_rows])
        return Blend.fit(posteriors, self.rows[blending_rows], self._totals)

    def each(
        self, job: Callable[..., Any], items: list[Any], phase: str, unit: str
    ) -> Iterable[Any]:
        """On threads, which share the rows. LightGBM and NumPy let them run side by side."""
        threads = Parallel(self.settings.n_jobs, backend="threading", return_as="generator")
        phase += " (half the rows)" * self.halved
        return tracked(threads(delayed(job)(*item) for item in items), phase, unit, len(items))

    @cached_property
    def _totals(self) -> np.ndarray:
        return replace(self.rows, weights=self.rows.weights * (self.fold_of >= 0)).totals

    def _fit_all(
        self, keys: list[tuple[str, int]], trial: bool = False
    ) -> dict[tuple[str, int], Fitted]:
        def fit(name: str, k: int) -> Fitted:
            most = None if self.settings.thorough else LEARNERS[name].MAX_ROWS // (1 + self.halved)
            rows = np.sort(self.seen[k][:most])
            slices = self.slice_of[rows]
            held = slices == k % (slices.max() + 1)
            seed = (self.settings.seed + k) % 2**32
            model = LEARNERS[name].fit(Fold(self.rows[rows], held, seed, trial))
            return Fitted(model, model(self.rows.x[self.blending_rows[k]]).astype(np.float32))

        # Threads that imported these side by side could meet them half made.
        import lightgbm  # noqa: F401
        import sklearn.linear_model
        import sklearn.tree

        keys, phase = keys[::-1], "Trying learners" if trial else "Fitting"
        with warnings.catch_warnings(
            category=sklearn.exceptions.ConvergenceWarning, action="ignore"
        ):
            return dict(zip(keys, self.each(fit, keys, phase, "models"), strict=True))

    def _useful_learners(self, found: dict[str, np.ndarray]) -> list[str]:
        """From the slowest down, a learner goes if the blend does all but as well without it."""

        def loss(names: Sequence[str]) -> float:
            posteriors = [found[name] for name in names]
            blended = self.blend(posteriors, self.blending_rows[0])(posteriors)
            return self.rows[self.blending_rows[0]].log_loss(blended)

        kept, least = list(found), loss(list(found))
        for name in reversed(found):
            others = [each for each in kept if each != name]
            if others and (without := loss(others)) < least + LEARNERS[name].MIN_GAIN:
                kept, least = others, without
        return kept


def check_size(task: Task) -> None:
    fitting = ~task.rows("test")
    sizes = (
        np.sort(np.bincount(own.codes[fitting], minlength=2))[-2]
        for own in (task.target.coarse, task.s)
    )
    if min(sizes) < 2 * FOLDS:
        raise ValueError(
            f"Too few rows: cross-fitting needs two classes and two groups with {2 * FOLDS} "
            "rows each, besides the test rows."
        )
    if task.clusters is not None and (n := len(pd.unique(task.clusters[fitting]))) < MIN_CLUSTERS:
        raise ValueError(
            f"Too few clusters: cross-fitting needs {MIN_CLUSTERS} besides the test rows, and "
            f"there are {n}."
        )


def fit_posterior(
    task: Task, settings: FitSettings, scenarios: Collection[str] = SCENARIOS
) -> Posterior:
    """Each scenario takes a fit of its own, and changes nothing of the posterior itself."""
    check_size(task)
    posterior, others = _cross_fit(task, settings), {}
    if HALVED in scenarios:
        others[HALVED] = _cross_fit(task, settings, halved=posterior.model).rows
    revealing = list(group_columns(proxies(task))["feature"]) if HIDDEN in scenarios else []
    if revealing and (hidden := task.features.drop(columns=revealing)).shape[1]:
        scores = [name for name in task.spec.scores if name in hidden]
        blind = replace(task, features=hidden, spec=replace(task.spec, scores=scores))
        others[HIDDEN] = _cross_fit(blind, settings).rows
    if KNOWN in scenarios and isinstance(task.target, Quantity):
        others[KNOWN] = _regression_given_groups(task, settings)
    return replace(posterior, scenarios=others)


def scenarios_of(posterior: Posterior, task: Task) -> dict[str, np.ndarray]:
    """Those that were fitted. Of classes, knowing the groups takes no fit of its own."""
    if isinstance(task.target, Quantity):
        return dict(posterior.scenarios)
    return posterior.scenarios | {KNOWN: given_groups(posterior.rows, task)}


def given_groups(posterior: np.ndarray, task: Task) -> np.ndarray:
    """By Bayes's rule: the posterior once each row's group is known."""
    in_own_group = np.arange(len(posterior)), slice(None), task.s.codes
    known, classes = np.zeros_like(posterior), posterior[in_own_group]
    known[in_own_group] = classes / classes.sum(axis=1, keepdims=True)
    return known


def _cross_fit(
    task: Task, settings: FitSettings, halved: PosteriorModel | None = None
) -> Posterior:
    """With `halved`, that model's base learners are fitted again, each to half as many rows."""
    scores, fitting = task.spec.scores, ~task.rows("test")
    encoder = halved.encoder if halved else RowEncoder.fit(task.features[fitting], scores)
    plan = CrossFit.of(task, encoder, settings, bool(halved))
    model, rows = _fitted(plan, encoder, halved)
    if isinstance(task.target, Quantity):
        regression, means = _fitted(plan.of_regression(task), encoder, halved and halved.regression)
        model = replace(model, regression=regression)
        rows = with_means(rows, means).astype(np.float32)
    return Posterior(replace(model, parser=task.parser), rows)


def _regression_given_groups(task: Task, settings: FitSettings) -> np.ndarray:
    """A quantity's posterior, if each row's group were one more feature."""
    features = task.features.assign(**{KNOWN: pd.Categorical(task.s.codes)})
    encoder = RowEncoder.fit(features[~task.rows("test")], task.spec.scores)
    plan = CrossFit.of(replace(task, features=features), encoder, settings, halved=False)
    groups = np.eye(len(task.s.names), dtype=np.float32)[task.s.codes, None]
    return with_means(groups, _fitted(plan.of_regression(task), encoder)[1]).astype(np.float32)


def _fitted(
    plan: CrossFit, encoder: RowEncoder, like: PosteriorModel | None = None
) -> tuple[PosteriorModel, np.ndarray]:
    """With the base learners of `like`, or else those that are of use. And its rows' values."""
    with one_thread():
        fitted = plan.fit(list(like.folds[0]) if like else None)
        blending = np.hstack(plan.blending_rows)
        unseen = [np.concatenate([fold[name].unseen for fold in fitted]) for name in fitted[0]]
        folds = [{name: each.model for name, each in fold.items()} for fold in fitted]
        model = PosteriorModel(None, encoder, folds, plan.blend(unseen, blending))
        rows = np.empty((len(plan.rows), *plan.rows.shape), dtype=np.float32)
        rows[blending] = model.blend(unseen)
        _predict_the_rest(model, plan, rows, done=blending)
    return model, rows


def _predict_the_rest(
    model: PosteriorModel, plan: CrossFit, out: np.ndarray, done: np.ndarray
) -> None:
    """A test row gets the mean of the folds' models, as a new row does."""

    def predict(rows: np.ndarray, folds: Sequence[dict[str, BaseLearner]]) -> None:
        out[rows] = model.mean_of(folds, plan.rows.x[rows])

    left = np.ones(len(out), dtype=bool)
    left[done] = False
    batches = [
        (rows, model.folds if k < 0 else [model.folds[k]])
        for k in range(-1, len(model.folds))
        for rows in model.batches(np.flatnonzero(left & (plan.fold_of == k)))
    ]
    list(plan.each(predict, batches, "Scoring", "batches"))
