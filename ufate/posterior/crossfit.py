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

from ufate.inputs.diagnostics import proxies, sensitive_features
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
FEWER_FOLDS = 3
MANY_ROWS = 200_000  # with more, a model loses little by seeing only two thirds of them
SLICES = 8  # in a fold. One slice of each training fold is held out for early stopping
MIN_CLUSTERS = 20
MIN_ROWS_FOR_A_TRIAL = 5000  # with fewer, a trial is noisy and saves little
MAX_BLENDING_ROWS = 60_000  # plenty for the blend's few weights
MAX_BLENDING_VALUES = 10_000_000

HALVED = "half the rows"
HIDDEN = "groups hidden"
KNOWN = "groups known"
SCENARIOS = (HALVED, HIDDEN, KNOWN)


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
    seen: list[np.ndarray]  # the rows that each fold's models may see, in a random order
    slice_of: np.ndarray
    settings: FitSettings
    halved: bool  # each model sees half as many rows

    @classmethod
    def of(cls, task: Task, encoder: RowEncoder, settings: FitSettings, halved: bool) -> Self:
        fitting = ~task.rows("test")
        y, s = task.target.coarse.codes, task.s.codes
        seed = settings.seed
        n_folds = FOLDS if settings.thorough or fitting.sum() <= MANY_ROWS else FEWER_FOLDS
        clusters = None if task.clusters is None else task.clusters[fitting]
        slots = assign_folds(y[fitting], s[fitting], n_folds * SLICES, seed, clusters)
        slice_of = np.full(len(task), -1, np.int8)
        fold_of = np.full(len(task), -1, np.int8)
        slice_of[fitting], fold_of[fitting] = np.divmod(slots, n_folds)
        if halved:  # two folds, whose models each train on half as many of the usual folds
            half = n_folds // 2
            seen = [fold_of // half == 1, fold_of // half == 0]
            fold_of[fitting] = fold_of[fitting] >= half
        else:
            seen = [fitting & (fold_of != k) for k in range(n_folds)]

        weights = np.ones(len(task)) if task.weights is None else task.weights
        weights = weights / weights[fitting].mean()
        classes = task.target.counted_by
        rows = LabelledRows(
            x=encoder(task.features),
            y=classes.codes,
            s=s,
            weights=weights,
            shape=(len(classes.names), len(task.s.names)),
        )
        return cls(
            rows=rows,
            fold_of=fold_of,
            seen=[stream(seed, "rows to fit").permutation(np.flatnonzero(mask)) for mask in seen],
            slice_of=slice_of,
            settings=settings,
            halved=halved,
        )

    @property
    def n_folds(self) -> int:
        return len(self.seen)

    def of_regression(self, task: Task) -> Self:
        mean, variance = task.moments
        standardised = (task.outcomes.values - mean) / variance**0.5
        return replace(self, rows=replace(self.rows, y=standardised, shape=()))

    @cached_property
    def blending_rows(self) -> list[np.ndarray]:
        """For each fold, those of its rows that the blend's weights are fitted to."""
        max_rows = min(MAX_BLENDING_ROWS, MAX_BLENDING_VALUES // math.prod(self.rows.shape))
        # Under another name for the stream, a seed would give other results.
        generator = stream(self.settings.seed, "judges")
        by_fold = []
        for k in range(self.n_folds):
            shuffled = generator.permutation(np.flatnonzero(self.fold_of == k))
            by_fold.append(np.sort(shuffled[: 1 + max_rows // self.n_folds]))
        return by_fold

    def fit(self, names: Sequence[str] | None = None) -> list[dict[str, Fitted]]:
        """By fold and learner. Without `names`, of those that a trial shows to be of use."""
        done: dict[tuple[str, int], Fitted] = {}
        if names is None:
            names = [name for name, learner in LEARNERS.items() if learner.suits(self.rows)]
            if not self.settings.thorough and np.sum(self.fold_of >= 0) >= MIN_ROWS_FOR_A_TRIAL:
                done = self._fit_all([(name, 0) for name in names], trial=True)
                names = self._useful_learners({name: done[name, 0].unseen for name in names})
                done = {(name, 0): done[name, 0] for name in names if not LEARNERS[name].CUT_SHORT}
        folds = range(self.n_folds)
        done |= self._fit_all([key for key in product(names, folds) if key not in done])
        return [{name: done[name, k] for name in names} for k in folds]

    def blend(self, posteriors: Sequence[np.ndarray], blending_rows: np.ndarray) -> Blend | Stack:
        if self.rows.is_regression:
            return Stack.fit(posteriors, self.rows[blending_rows])
        return Blend.fit(posteriors, self.rows[blending_rows], self._totals)

    def in_parallel(
        self, job: Callable[..., Any], items: list[Any], phase: str, unit: str
    ) -> Iterable[Any]:
        """On threads, which share the rows. LightGBM and NumPy let them run side by side."""
        threads = Parallel(self.settings.n_jobs, backend="threading", return_as="generator")
        if self.halved:
            phase += " (half the rows)"
        return tracked(threads(delayed(job)(*item) for item in items), phase, unit, len(items))

    @cached_property
    def _totals(self) -> np.ndarray:
        """The weight of each cell, without the test rows."""
        return replace(self.rows, weights=self.rows.weights * (self.fold_of >= 0)).totals

    def _fit_all(
        self, keys: list[tuple[str, int]], trial: bool = False
    ) -> dict[tuple[str, int], Fitted]:
        """Each key is a learner's name and a fold."""
        # Threads that imported these side by side could meet them half initialised.
        import lightgbm  # noqa: F401
        import sklearn.linear_model
        import sklearn.tree

        slowest_first = keys[::-1]
        jobs = [(name, k, trial) for name, k in slowest_first]
        phase = "Trying learners" if trial else "Fitting"
        with warnings.catch_warnings(
            category=sklearn.exceptions.ConvergenceWarning, action="ignore"
        ):
            fitted = self.in_parallel(self._fit_one, jobs, phase, "models")
            return dict(zip(slowest_first, fitted, strict=True))

    def _fit_one(self, name: str, k: int, trial: bool) -> Fitted:
        learner = LEARNERS[name]
        rows = self.seen[k]
        if not self.settings.thorough:
            max_rows = learner.MAX_ROWS // 2 if self.halved else learner.MAX_ROWS
            rows = rows[:max_rows]
        rows = np.sort(rows)
        slices = self.slice_of[rows]
        held = slices == k % (slices.max() + 1)
        seed = (self.settings.seed + k) % 2**32
        model = learner.fit(Fold(self.rows[rows], held, seed, trial))
        return Fitted(model, model(self.rows.x[self.blending_rows[k]]).astype(np.float32))

    def _useful_learners(self, unseen: dict[str, np.ndarray]) -> list[str]:
        """Starting with the slowest, drops each learner that hardly lowers the blend's log loss.

        `unseen` has each learner's posterior of the first fold's blending rows.
        """

        def loss(names: Sequence[str]) -> float:
            posteriors = [unseen[name] for name in names]
            blend = self.blend(posteriors, self.blending_rows[0])
            return self.rows[self.blending_rows[0]].log_loss(blend(posteriors))

        kept = list(unseen)
        kept_loss = loss(kept)
        for name in reversed(unseen):
            remaining = [other for other in kept if other != name]
            if not remaining:
                continue
            remaining_loss = loss(remaining)
            if remaining_loss < kept_loss + LEARNERS[name].MIN_GAIN:
                kept, kept_loss = remaining, remaining_loss
        return kept


def check_size(task: Task) -> None:
    fitting = ~task.rows("test")
    second_largest_sizes = [
        np.sort(np.bincount(labels.codes[fitting], minlength=2))[-2]
        for labels in (task.target.coarse, task.s)
    ]
    if min(second_largest_sizes) < 2 * FOLDS:
        raise ValueError(
            f"Too few rows: cross-fitting needs two classes and two groups with {2 * FOLDS} "
            "rows each, besides the test rows."
        )
    if task.clusters is None:
        return
    n_clusters = len(pd.unique(task.clusters[fitting]))
    if n_clusters < MIN_CLUSTERS:
        raise ValueError(
            f"Too few clusters: cross-fitting needs {MIN_CLUSTERS} besides the test rows, and "
            f"there are {n_clusters}."
        )


def fit_posterior(
    task: Task, settings: FitSettings, scenarios: Collection[str] = SCENARIOS
) -> Posterior:
    """Each scenario takes a fit of its own, and changes nothing of the posterior itself."""
    check_size(task)
    posterior = _cross_fit(task, settings)
    by_scenario = {}
    if HALVED in scenarios:
        by_scenario[HALVED] = _cross_fit(task, settings, halving=posterior.model).rows
    if HIDDEN in scenarios:
        blind = _with_groups_hidden(task)
        if blind is not None:
            by_scenario[HIDDEN] = _cross_fit(blind, settings).rows
    if KNOWN in scenarios and isinstance(task.target, Quantity):
        by_scenario[KNOWN] = _regression_given_groups(task, settings)
    return replace(posterior, scenarios=by_scenario)


def scenarios_of(posterior: Posterior, task: Task) -> dict[str, np.ndarray]:
    """The posterior in each scenario. With classes, that for known groups needs no fit."""
    if isinstance(task.target, Quantity):
        return dict(posterior.scenarios)
    return posterior.scenarios | {KNOWN: given_groups(posterior.rows, task)}


def given_groups(posterior: np.ndarray, task: Task) -> np.ndarray:
    """By Bayes's rule: the posterior once each row's group is known."""
    in_own_group = np.arange(len(posterior)), slice(None), task.s.codes
    classes = posterior[in_own_group]
    known = np.zeros_like(posterior)
    known[in_own_group] = classes / classes.sum(axis=1, keepdims=True)
    return known


def _with_groups_hidden(task: Task) -> Task | None:
    """Without the features that give the groups away. None if no feature does, or if all do."""
    revealing = sensitive_features(task, proxies(task))
    if not revealing:
        return None
    features = task.features.drop(columns=revealing)
    if features.shape[1] == 0:
        return None
    scores = [name for name in task.spec.scores if name in features]
    return replace(task, features=features, spec=replace(task.spec, scores=scores))


def _cross_fit(
    task: Task, settings: FitSettings, halving: PosteriorModel | None = None
) -> Posterior:
    """With `halving`, that model's base learners are fitted again, each to half as many rows."""
    if halving is None:
        encoder = RowEncoder.fit(task.features[~task.rows("test")], task.spec.scores)
    else:
        encoder = halving.encoder
    plan = CrossFit.of(task, encoder, settings, halved=halving is not None)
    model, rows = _fitted(plan, encoder, like=halving)
    if isinstance(task.target, Quantity):
        like = None if halving is None else halving.regression
        regression, means = _fitted(plan.of_regression(task), encoder, like)
        model = replace(model, regression=regression)
        rows = with_means(rows, means).astype(np.float32)
    return Posterior(replace(model, parser=task.parser), rows)


def _regression_given_groups(task: Task, settings: FitSettings) -> np.ndarray:
    """A quantity's posterior, if each row's group were one more feature."""
    features = task.features.assign(**{KNOWN: pd.Categorical(task.s.codes)})
    encoder = RowEncoder.fit(features[~task.rows("test")], task.spec.scores)
    plan = CrossFit.of(replace(task, features=features), encoder, settings, halved=False)
    groups = np.eye(len(task.s.names), dtype=np.float32)[task.s.codes, None]
    _, means = _fitted(plan.of_regression(task), encoder)
    return with_means(groups, means).astype(np.float32)


def _fitted(
    plan: CrossFit, encoder: RowEncoder, like: PosteriorModel | None = None
) -> tuple[PosteriorModel, np.ndarray]:
    """The model, and its out-of-fold predictions for the task's rows.

    It has the base learners of `like`, or else those that are of use.
    """
    with one_thread():
        fitted = plan.fit(list(like.folds[0]) if like else None)
        blending = np.hstack(plan.blending_rows)
        unseen = [np.concatenate([fold[name].unseen for fold in fitted]) for name in fitted[0]]
        folds = [{name: fold[name].model for name in fold} for fold in fitted]
        blend = plan.blend(unseen, blending)
        model = PosteriorModel(parser=None, encoder=encoder, folds=folds, blend=blend)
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

    remaining = np.ones(len(out), dtype=bool)
    remaining[done] = False
    batches = []
    for k in range(-1, len(model.folds)):
        folds = model.folds if k == -1 else [model.folds[k]]
        for rows in model.batches(np.flatnonzero(remaining & (plan.fold_of == k))):
            batches.append((rows, folds))
    list(plan.in_parallel(predict, batches, "Scoring", "batches"))  # waits for them all
