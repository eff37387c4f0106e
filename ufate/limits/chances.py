"""A rule's chances of each decision, from a posterior of any length.

A task's posterior is kept in float32, and is never copied whole. Results have the rows last in
memory, since NumPy is several times slower along a short last axis.
"""

import math
from collections.abc import Callable, Iterator

import numpy as np

from ufate.core.intervals import Floats

CHANCES_AT_ONCE = 2**17  # so that they stay in the processor's cache


def batches(
    posterior: np.ndarray, rows: np.ndarray | None = None
) -> Iterator[tuple[slice, Floats]]:
    """Of the marked rows, or of all: their places among those, and their chances [row, cell]."""
    flat, done = posterior.reshape(len(posterior), math.prod(posterior.shape[1:])), 0
    rows = None if rows is None or rows.all() else rows
    for start in range(0, len(flat), size := 1 + CHANCES_AT_ONCE // flat.shape[1]):
        batch = flat[start : start + size]
        batch = batch if rows is None else batch.compress(rows[start : start + size], axis=0)
        yield slice(done, done := done + len(batch)), batch.astype(np.float64, copy=False)


def scores_of(
    weights: Floats,
    posterior: np.ndarray,
    rows: np.ndarray | None = None,
    then: Callable[[Floats], object] = id,
) -> Floats:
    """[decision, row]: Σ weights[y, s, decision] · p(y, s | x). `then` may change each batch's."""
    n_rows = len(posterior) if rows is None else np.count_nonzero(rows)
    scores, by_cell = np.empty((weights.shape[2], n_rows)), weights.reshape(-1, weights.shape[2])
    for places, batch in batches(posterior, rows):
        scores[:, places] = (batch @ by_cell).T
        then(scores[:, places])
    return scores


def softmax(scores: Floats) -> Floats:
    """Over the first axis, and in place."""
    scores -= scores.max(axis=0)
    np.exp(scores, out=scores)
    scores /= scores.sum(axis=0)
    return scores


def expected_table(posterior: np.ndarray, rows: np.ndarray, mass: Floats) -> Floats:
    """[class, group, decision], from the marked rows' weight on each decision, [decision, row]."""
    table = sum(mass[:, places] @ batch for places, batch in batches(posterior, rows))
    return np.transpose(table).reshape(*posterior.shape[1:], -1)
