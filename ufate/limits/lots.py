"""Lots that never change: numbers in [0, 1) that follow from a row alone."""

import hashlib

import numpy as np
import pandas as pd

from ufate.core.intervals import Floats
from ufate.tables.spelling import text_of


def lots_by_key(keys: pd.Series) -> Floats:
    return np.array([_hash(text_of(key).strip()) for key in keys], np.uint64) / 2**48


def lots_by_values(table: pd.DataFrame) -> Floats:
    """Whatever the order of the columns, and whether a code comes as a number or as text."""
    total = np.zeros(len(table), np.uint64)
    for name, column in table.items():
        codes, distinct = pd.factorize(column.array)
        texts = [*map(text_of, distinct.tolist()), ""]  # a missing value's code is −1
        total += np.array([_hash(f"{name}={text}") for text in texts], np.uint64)[codes]
    return total % 2**48 / 2**48


def drawn(chances: Floats, lots: Floats) -> np.ndarray:
    """Each row's decision, as a class code."""
    return (lots[:, None] >= chances.cumsum(axis=1)[:, :-1]).sum(axis=1)


def _hash(text: str) -> int:
    return int.from_bytes(hashlib.sha256(text.encode()).digest()[:6])
