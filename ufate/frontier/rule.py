"""A rule: from a row's posterior to the probability of each decision, and to a decision.

A task's posterior is kept in float32, and is never copied whole. Results have the rows last in
memory, since NumPy is several times slower along a short last axis.
"""

import hashlib
import math
import re
from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np
import pandas as pd

from ufate.inputs.spelling import text_of
from ufate.inputs.values import coded
from ufate.metrics.intervals import Floats

# Decisions whose scores are about this close share the row, which costs about its square in
# accuracy. Much lower, and noise in the posterior decides ties, so rates drift on new rows.
TEMPERATURE = 0.02
VALUES_AT_ONCE = 2**17  # so that they stay in the processor's cache
ZERO_DECIMALS = re.compile(r"^(-?\d+)\.0*$")  # a whole number, as a float is written
MIN_KEYS = 10  # fewer rows may all be one person's
NEGLIGIBLE = -60.0  # a log probability that counts as none. Far below it, exp is very slow


class Multipliers(NamedTuple):
    """A rule's Lagrange multipliers, in units of utility."""

    rates: Floats  # [stratum, group, decision]
    temperature: float  # the utility that a unit of its scores stands for
    selection: float = 0.0  # for the share of all rows that get the positive decision
    support: float = 0.0  # the support function of the rates within its tolerance and budget
    slope: float = 0.0  # the utility that a unit more of tolerance gains


class Rule(NamedTuple):
    """Decides ŷ with a probability proportional to exp Σ weights[y, s, ŷ] · p(y, s | x)."""

    weights: Floats
    multipliers: Multipliers
    tolerance: float = np.inf  # that it was solved for
    # On the rows that it was fitted to. If that is within noise of the tolerance, the tolerance.
    unfairness: float = np.nan
    expected_utility: float = np.nan

    def proba(self, posterior: np.ndarray, rows: np.ndarray | None = None) -> Floats:
        """[row, decision], of the marked rows or of all."""
        return scores_of(self.weights, posterior, rows, transform=softmax).T

    def deterministic(self, posterior: Floats, uniforms: Floats | None = None) -> Floats:
        """One-hot: the likeliest decision, or the one that each row's uniform number samples."""
        proba = self.proba(posterior)
        decisions = proba.argmax(axis=1) if uniforms is None else sampled_decisions(proba, uniforms)
        return np.eye(proba.shape[1])[decisions]


def batches(
    posterior: np.ndarray, rows: np.ndarray | None = None
) -> Iterator[tuple[slice, Floats]]:
    """Of the marked rows, or of all: their places among those, and their posterior [row, cell]."""
    flat = posterior.reshape(len(posterior), math.prod(posterior.shape[1:]))
    if rows is not None and rows.all():
        rows = None
    size = 1 + VALUES_AT_ONCE // flat.shape[1]
    done = 0
    for start in range(0, len(flat), size):
        batch = flat[start : start + size]
        if rows is not None:
            batch = batch.compress(rows[start : start + size], axis=0)
        yield slice(done, done + len(batch)), batch.astype(np.float64, copy=False)
        done += len(batch)


def scores_of(
    weights: Floats,
    posterior: np.ndarray,
    rows: np.ndarray | None = None,
    transform: Callable[[Floats], object] | None = None,
) -> Floats:
    """[decision, row]: Σ weights[y, s, decision] · p(y, s | x).

    `transform` changes each batch of scores in place, while that is still in the cache.
    """
    n_rows = len(posterior) if rows is None else np.count_nonzero(rows)
    n_decisions = weights.shape[2]
    by_cell = weights.reshape(-1, n_decisions)
    scores = np.empty((n_decisions, n_rows))
    for places, batch in batches(posterior, rows):
        scores[:, places] = (batch @ by_cell).T
        if transform is not None:
            transform(scores[:, places])
    return scores


def softmax(scores: Floats) -> Floats:
    """Over the first axis, and in place."""
    scores -= scores.max(axis=0)
    np.exp(np.maximum(scores, NEGLIGIBLE, out=scores), out=scores)
    scores -= np.exp(NEGLIGIBLE)
    scores /= scores.sum(axis=0)
    return scores


def expected_table(posterior: np.ndarray, rows: np.ndarray, mass: Floats) -> Floats:
    """[outcome, group, decision], from the marked rows' weight, as [decision, row]."""
    table = sum(mass[:, places] @ batch for places, batch in batches(posterior, rows))
    return np.transpose(table).reshape(*posterior.shape[1:], -1)


def key_uniforms(keys: pd.Series) -> Floats:
    """Numbers in [0, 1) that stand in for random ones, but follow from a row's key alone."""
    if keys.isna().any():
        raise ValueError(f"The key is missing in {keys.isna().sum():,} rows.")
    texts = [ZERO_DECIMALS.sub(r"\1", text_of(key).strip()) for key in keys]
    n_distinct = len(set(texts))
    if len(texts) >= MIN_KEYS and n_distinct < len(texts) / 2:
        raise ValueError(
            f"The key has only {n_distinct:,} values in {len(texts):,} rows, so whole sets of rows "
            "would share one draw. Give a key that tells the rows apart, such as a customer number."
        )
    return np.array(list(map(_hash, texts)), np.uint64) / 2**48


def row_uniforms(table: pd.DataFrame) -> Floats:
    """From a row's values, in any order of the columns, and with codes as numbers or as text."""
    total = np.zeros(len(table), np.uint64)
    for name, column in table.items():
        codes, distinct = coded(column)
        texts = [*map(text_of, distinct), ""]  # a missing value's code is −1
        total += np.array([_hash(f"{name}={text}") for text in texts], np.uint64)[codes]
    return total % 2**48 / 2**48


def sampled_decisions(proba: Floats, uniforms: Floats) -> np.ndarray:
    """Each row's decision, as a class code."""
    return (uniforms[:, None] >= proba.cumsum(axis=1)[:, :-1]).sum(axis=1)


def _hash(text: str) -> int:
    return int.from_bytes(hashlib.sha256(text.encode()).digest()[:6])
