"""The three-way split: training rows fit, validation rows choose and test rows score."""

from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from ufate.core.checks import listing
from ufate.core.labels import Codes, Labels

PARTS = ("train", "validation", "test")
VALIDATION_SHARE = 0.1
SPELLINGS = {"train": 0, "training": 0, "validation": 1, "valid": 1, "val": 1, "dev": 1, "test": 2}


def stream(seed: int, purpose: str) -> np.random.Generator:
    """Independent of every other purpose's, and of NumPy's own stream for the seed.

    Data that a user simulated with the same seed would otherwise be split by the very numbers
    that made it, and the test rows would not be a fair sample.
    """
    return np.random.default_rng([seed, *purpose.encode()])


def split_rows(y: Labels, s: Labels, *, validation: float, test: float, seed: int) -> Codes:
    """Each row's index into PARTS. Every (class, group) cell is split in the same shares."""
    if not (validation >= 0 and test > 0 and validation + test < 1):
        raise ValueError(
            f"The test share ({test}) must be positive, and with the validation share "
            f"({validation}) leave rows to train on."
        )
    generator = stream(seed, "split")
    cells = np.ravel_multi_index((y.codes, s.codes), (len(y.names), len(s.names)))
    sizes = np.bincount(cells)
    order = np.lexsort((generator.random(len(cells)), cells))
    rank = order.argsort() - (sizes.cumsum() - sizes)[cells]
    # A random offset for each cell rounds up as often as down, so small cells favour no part.
    position = (rank + generator.random(len(sizes))[cells]) / sizes[cells]
    parts = np.digitize(position, [1 - validation - test, 1 - test]).astype(np.int8)
    return _checked(parts, y, s, PARTS if validation else ("train", "test"))


def given_split(column: pd.Series, y: Labels, s: Labels, *, validation: float, seed: int) -> Codes:
    """A dataset's own split. If it has no validation rows, that share of its training rows are."""
    codes = column.astype(str).str.casefold().map(SPELLINGS)
    if codes.isna().any():
        raise ValueError(
            f"The split column {column.name!r} must hold {listing(PARTS)}, not "
            f"{listing(column[codes.isna()].unique().tolist())}."
        )
    return _with_validation(codes.to_numpy(np.int8, copy=True), y, s, validation, seed)


def _with_validation(parts: Codes, y: Labels, s: Labels, validation: float, seed: int) -> Codes:
    _checked(parts, y, s, ("train", "test"))
    if not validation:
        return parts
    if PARTS.index("validation") not in parts:
        train = np.flatnonzero(parts == PARTS.index("train"))
        own = y.take(train), s.take(train)
        drawn = split_rows(*own, validation=0, test=validation, seed=seed) == PARTS.index("test")
        parts[train[drawn]] = PARTS.index("validation")
    return _checked(parts, y, s, PARTS)


def hold_out(y: Labels, s: Labels, test_rows: Any, seed: int, validation: float = 0) -> Codes:
    """From a share of test rows, or from a boolean for each row."""
    if isinstance(test_rows, Real):
        return split_rows(y, s, validation=validation, test=float(test_rows), seed=seed)
    mask = np.asarray(test_rows)
    if mask.dtype != bool or mask.shape != (len(y),):
        raise ValueError(
            f"test_rows must be a share, or a boolean for each of the {len(y):,} rows."
        )
    return _with_validation(
        np.where(mask, PARTS.index("test"), 0).astype(np.int8), y, s, validation, seed
    )


def assign_folds(y: Codes, s: Codes, folds: int, seed: int) -> Codes:
    """Each (class, group) cell is dealt round the folds, so that every fold gets its share."""
    order = np.lexsort((stream(seed, "folds").random(len(y)), s, y))
    return order.argsort() % folds


def _checked(parts: Codes, y: Labels, s: Labels, needed: tuple[str, ...]) -> Codes:
    for part in needed:
        rows = parts == PARTS.index(part)
        if len(np.unique(y.codes[rows])) < len(y.names) or len(np.unique(s.codes[rows])) < 2:
            raise ValueError(
                f"Too few rows to split: the {rows.sum():,} {part} rows lack a class or have "
                "only one group."
            )
    return parts
