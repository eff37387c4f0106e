"""Target encoding, for trees: a column of many codes gets the mean target of each code beside it.

A tree that splits hundreds of codes into two sets fits their noise. It does better with that mean,
and with the code's rank as a number, since neighbouring codes often mean alike things.
"""

from collections.abc import Sequence

import numpy as np

from ufate.metrics.intervals import Floats

MANY_CODES = 40
PRIOR_ROWS = 10  # a code's mean leans toward that of all rows by this many
FOLDS = 10


def code_means(codes: np.ndarray, width: int, targets: Floats, weights: Floats) -> np.ndarray:
    """[code, target], from the `targets` [row, target]. The last is for an unseen code, −1."""
    places = codes.astype(np.int64) % (width + 1)
    totals = np.transpose([np.bincount(places, weights * each, width + 1) for each in targets.T])
    sizes = np.bincount(places, weights, width + 1)[:, None]
    overall = totals.sum(axis=0) / max(sizes.sum(), 1e-100)
    return ((totals + PRIOR_ROWS * overall) / (sizes + PRIOR_ROWS)).astype(np.float32)


def out_of_fold_means(
    codes: np.ndarray, width: int, targets: Floats, weights: Floats
) -> np.ndarray:
    """[row, target]. A mean that held the row's own target would seem to tell too much."""
    fold_of = np.arange(len(codes)) % FOLDS
    means = np.empty(targets.shape, np.float32)
    for fold in range(FOLDS):
        held = fold_of == fold
        by_code = code_means(codes, width, targets, weights * ~held)
        means[held] = by_code[codes[held].astype(np.int64)]
    return means


def with_code_means(
    x: np.ndarray, places: Sequence[int], means: Sequence[np.ndarray]
) -> np.ndarray:
    """With the means of the codes in the columns at these places, after all the columns."""
    added = [each[x[:, place].astype(np.int64)] for place, each in zip(places, means, strict=True)]
    return np.hstack([x, *added]) if added else x
