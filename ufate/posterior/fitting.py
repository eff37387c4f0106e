"""Fitting a task's posterior, and those of the scenarios that it is compared with."""

from collections.abc import Collection, Sequence
from dataclasses import replace

import numpy as np

from ufate.inputs.diagnostics import group_columns, proxies
from ufate.inputs.features import FeatureParser
from ufate.inputs.task import Task
from ufate.posterior.crossfit import CrossFit, FitSettings, check_size
from ufate.posterior.encoding import RowEncoder
from ufate.posterior.learners import BaseLearner
from ufate.posterior.model import Posterior, PosteriorModel
from ufate.runtime import one_thread

HALVED, HIDDEN = SCENARIOS = "half the rows", "groups hidden"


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
        scores = [name for name in task.source.get("scores", []) if name in hidden]
        blind = replace(task, features=hidden, source={"scores": scores})
        others[HIDDEN] = _cross_fit(blind, settings).rows
    return replace(posterior, scenarios=others)


def _cross_fit(
    task: Task, settings: FitSettings, halved: PosteriorModel | None = None
) -> Posterior:
    """With `halved`, that model's base learners are fitted again, each to half as many rows."""
    scores = task.source.get("scores", [])
    encoder = (
        halved.encoder if halved else RowEncoder.fit(task.features[~task.rows("test")], scores)
    )
    plan = CrossFit.of(task, encoder, settings, bool(halved))
    with one_thread():
        fitted = plan.fit(list(halved.folds[0]) if halved else None)
        blending = np.hstack(plan.blending_rows)
        unseen = [np.concatenate([fold[name].unseen for fold in fitted]) for name in fitted[0]]
        folds = [{name: each.model for name, each in fold.items()} for fold in fitted]
        model = PosteriorModel(FeatureParser.of(task), encoder, folds, plan.blend(unseen, blending))
        rows = np.empty((len(task.y), *plan.rows.shape), dtype=np.float32)
        rows[blending] = model.blend(unseen)
        _predict_the_rest(model, plan, rows, done=blending)
    return Posterior(model, rows)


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
