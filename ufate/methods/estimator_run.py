"""A scikit-learn-style estimator as one run of a method. It needs no torch."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from ufate.checks import listing
from ufate.inputs.encoder import TableEncoder
from ufate.inputs.task import Task
from ufate.methods.custom import RUN_LABELS, constructor_arguments, load_class, taken
from ufate.metrics.labels import Codes


def one_hot_matrix(task: Task, protocol: str) -> np.ndarray:
    """A table's scaled numbers, and a column for each of its categories."""
    encoder = TableEncoder.fit(task.features[task.fitting_rows(protocol)])
    tokens, numbers = encoder(task.features)
    matrix = np.zeros((len(tokens), encoder.n_tokens), np.float32)
    np.put_along_axis(matrix, tokens, 1, axis=1)
    return np.hstack([numbers, matrix])


def decide(task: Task, x: np.ndarray, settings: Mapping[str, Any]) -> tuple[Codes, dict[str, Any]]:
    """A class code for every row, and the run's labels."""
    own, fitting = load_class(settings["class"]), task.fitting_rows(settings["protocol"])
    # Fairness libraries take 1 for the positive class.
    order = np.arange(len(task.y.names))
    if task.positive is not None:
        order[[1, task.positive]] = order[[task.positive, 1]]
    y, s = order[task.y.codes], task.s.codes.astype(np.int64)
    np.random.seed(settings["seed"])  # noqa: NPY002  for an estimator that draws from this stream
    estimator = own(**constructor_arguments(own, settings))
    estimator.fit(x[fitting], y[fitting], **taken(estimator.fit, sensitive_features=s[fitting]))
    groups = taken(estimator.predict, sensitive_features=s)
    decided = np.asarray(estimator.predict(x, **groups)).squeeze()
    if decided.shape != y.shape or not np.isin(decided, order).all():
        raise ValueError(
            f"{settings['class']}.predict must give a class code from 0 to {len(order) - 1} for "
            f"each of the {len(y):,} rows. It gave an array of shape {decided.shape}, with "
            f"{listing(decided.ravel()[:3].tolist())}."
        )
    labels = {key: settings[key] for key in RUN_LABELS} | {"sees_labels": bool(groups)}
    return order[decided.astype(int)].astype(task.y.codes.dtype), labels
