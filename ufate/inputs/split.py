"""The three-way split: training rows fit, validation rows choose and test rows score."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from ufate.checks import check_whole, listing
from ufate.metrics.labels import Codes, Labels

PARTS = ("train", "validation", "test")
TEST_SHARE = 0.3
SPELLINGS = {"train": 0, "training": 0, "validation": 1, "valid": 1, "val": 1, "dev": 1, "test": 2}


@dataclass(frozen=True)
class Split:
    """The shares of the rows, unless a column gives the split. The rest are training rows."""

    test: float = TEST_SHARE  # with 0, every row is a training row
    validation: float = 0.1
    seed: int = 0
    max_rows: int | None = None  # of the sample that is kept, once the rows are split

    def __post_init__(self) -> None:
        check_whole(0, seed=self.seed)


def stream(seed: int, purpose: str) -> np.random.Generator:
    """Random numbers independent of every other purpose's, and of NumPy's own for the seed.

    Data that a user simulated with the same seed would otherwise be split by the very numbers
    that made it, and the test rows would not be a fair sample.
    """
    return np.random.default_rng([seed, *purpose.encode()])


def split_rows(
    y: Labels, s: Labels, *, validation: float, test: float, seed: int, clusters: Codes | None
) -> Codes:
    """Each row's index into PARTS. Every (class, group) cell is split in the same shares."""
    if not (validation >= 0 and test > 0 and validation + test < 1):
        raise ValueError(
            f"The test share ({test}) must be 0 or more, and with the validation share "
            f"({validation}) leave rows to train on."
        )
    edges = [1 - validation - test, 1 - test]
    parts = _checked(_stratified(y, s, edges, seed, clusters), y, s)
    if validation and PARTS.index("validation") not in parts:
        raise ValueError(f"Too few rows to split: a share of {validation} has no validation row.")
    return parts


def given_parts(column: pd.Series) -> Codes:
    codes = column.astype(str).str.casefold().map(SPELLINGS)
    if codes.isna().any():
        raise ValueError(
            f"The split column {column.name!r} must hold {listing(PARTS)}, not "
            f"{listing(column[codes.isna()].unique().tolist())}."
        )
    return codes.to_numpy(np.int8, copy=True)


def given_split(
    parts: Codes, y: Labels, s: Labels, *, validation: float, seed: int, clusters: Codes | None
) -> Codes:
    """A dataset's own split. Validation rows that it lacks are drawn from its training rows."""
    _checked(parts, y, s)
    test = parts == PARTS.index("test")
    if clusters is not None:
        n_divided = np.intersect1d(clusters[test], clusters[~test]).size
        if n_divided:
            raise ValueError(
                f"The given split has {n_divided:,} clusters with both test rows and others. Keep "
                "each cluster, and the copies of a row, on one side, or leave the split to us."
            )
    if validation and PARTS.index("validation") not in parts:
        train = ~test
        train_clusters = None if clusters is None else clusters[train]
        edges = [1 - validation]
        parts[train] = _stratified(y.take(train), s.take(train), edges, seed, train_clusters)
    return _checked(parts, y, s)


def sample_rows(parts: Codes, y: Labels, s: Labels, n_rows: int, seed: int) -> np.ndarray:
    """The places of a sample, in which every part's (class, group) cells keep their shares."""
    generator = stream(seed, "sample")
    order = np.lexsort((generator.random(len(parts)), s.codes, y.codes, parts))
    positions = (np.arange(n_rows) + generator.random()) * len(parts) / n_rows
    rows = np.sort(order[positions.astype(int)])
    _checked(parts[rows], y.take(rows), s.take(rows))
    return rows


def assign_folds(y: Codes, s: Codes, folds: int, seed: int, clusters: Codes | None = None) -> Codes:
    """Each (class, group) cell is dealt round the folds, so that every fold gets its share."""
    first, unit_of = units(len(y), clusters)
    order = np.lexsort((stream(seed, "folds").random(len(first)), s[first], y[first]))
    return (order.argsort() % folds)[unit_of]


def _stratified(
    y: Labels, s: Labels, edges: list[float], seed: int, clusters: Codes | None
) -> Codes:
    """Each cell's rows are spread evenly from 0 to 1, in a random order, and cut at the edges."""
    generator = stream(seed, "split")
    first, unit_of = units(len(y), clusters)
    cells = np.ravel_multi_index((y.codes[first], s.codes[first]), (len(y.names), len(s.names)))
    sizes = np.bincount(cells)
    order = np.lexsort((generator.random(len(cells)), cells))
    cell_starts = sizes.cumsum() - sizes
    rank = order.argsort() - cell_starts[cells]
    # A random offset for each cell rounds up as often as down, so small cells favour no part.
    position = (rank + generator.random(len(sizes))[cells]) / sizes[cells]
    return np.digitize(position, edges).astype(np.int8)[unit_of]


def units(n_rows: int, clusters: Codes | None) -> tuple[Codes, Codes]:
    """The first row of each unit that is split, and each row's unit. A cluster is one unit."""
    if clusters is None:
        return np.arange(n_rows), np.arange(n_rows)
    _, first, unit_of = np.unique(clusters, return_index=True, return_inverse=True)
    return first, unit_of


def _checked(parts: Codes, y: Labels, s: Labels) -> Codes:
    for part in ("train", "test"):
        rows = parts == PARTS.index(part)
        start = f"Too few rows to split: the {rows.sum():,} {part} rows"
        sizes = np.bincount(y.codes, minlength=len(y.names))
        absent = np.setdiff1d(np.arange(len(y.names)), y.codes[rows])
        if len(absent) > 0:
            named = ", ".join(f"{y.names[code]!r} ({sizes[code]:,} in all)" for code in absent[:8])
            raise ValueError(
                f"{start} lack the class {named}. Merge a rare class with another (--map), or "
                "leave its rows out (--missing with --drop-missing)."
            )
        if len(np.unique(s.codes[rows])) < 2:
            raise ValueError(f"{start} have only one group.")
    return parts
