"""Which of a wide table's columns the trees get."""

import numpy as np
from scipy.special import xlogy

from ufate.limits.posterior.family import LabelledRows

MOST_COLUMNS = 100  # trees scan every column at every split, so a wider input is screened
SCREENING_ROWS, SCREENING_BINS = 20_000, 8


def telling_columns(rows: LabelledRows) -> np.ndarray:
    """The columns whose bins say the most about the class and the group, whatever the shape."""
    if (n_columns := rows.x.ordinal.shape[1]) <= MOST_COLUMNS:
        return np.arange(n_columns)
    some = slice(None, None, 1 + len(rows) // SCREENING_ROWS)
    x = rows.x.ordinal[some]
    edges = np.sort(x, axis=0)[len(x) * np.arange(1, SCREENING_BINS) // SCREENING_BINS]
    bins = sum((x > edge).astype(np.int8) for edge in edges)
    told = 0
    for labels, n_labels in zip((rows.y[some], rows.s[some]), rows.shape, strict=True):
        one_hot = np.eye(n_labels, dtype=np.float32)[labels].T
        counts = np.array([one_hot @ (bins == each) for each in range(SCREENING_BINS)], np.float64)
        # The mutual information, but for the labels' own entropy, which all columns share.
        told += xlogy(counts, counts / counts.sum(axis=1, keepdims=True).clip(1)).sum(axis=(0, 1))
    return np.sort(np.argsort(told, kind="stable")[-MOST_COLUMNS:])
