"""The table n[y, s, ŷ] of counts, and the accuracy and unfairness that follow from it."""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from ufate.checks import check_choice
from ufate.data.labels import Codes
from ufate.fairness.notions import Strata

Floats = NDArray[np.float64]


def _mean_pairwise_gap(rates: Floats) -> Floats:
    # In sorted order the i-th of g rates is added i times and subtracted g − 1 − i times.
    groups = len(rates)
    times = 2 * np.arange(groups) - (groups - 1)
    return times @ (np.sort(rates, axis=0) - rates[0]) / (groups * (groups - 1) / 2)


# From rates[group, predicted class] to one gap for each predicted class.
GAPS: dict[str, Callable[[Floats], Floats]] = {
    "max": lambda rates: np.ptp(rates, axis=0),
    "mean": _mean_pairwise_gap,
    "std": lambda rates: np.std(rates, axis=0, ddof=1),
}


def count_table(y: Codes, s: Codes, predicted: Codes, n_classes: int, n_groups: int) -> Floats:
    shape = (n_classes, n_groups, n_classes)
    cells = np.ravel_multi_index((y, s, predicted), shape)
    return np.bincount(cells, minlength=np.prod(shape)).reshape(shape).astype(np.float64)


def expected_counts(y: Codes, s: Codes, chances: Floats, n_groups: int) -> Floats:
    """The table of a classifier that draws lots, from its chances [row, predicted class]."""
    n_classes = chances.shape[1]
    cells = np.ravel_multi_index((y, s), (n_classes, n_groups))
    totals = [np.bincount(cells, column, n_classes * n_groups) for column in chances.T]
    return np.array(totals, dtype=np.float64).T.reshape(n_classes, n_groups, n_classes)


def accuracy_of(counts: Floats) -> float:
    return float(np.einsum("ysy->", counts) / counts.sum())


def group_sizes(counts: Floats, strata: Strata) -> Floats:
    """Rows in each [stratum, group]. A group with none has no rate there."""
    return strata @ counts.sum(axis=2)


def stratum_rates(counts: Floats, strata: Strata) -> list[tuple[Floats, Floats]]:
    """Each stratum's rates [group, predicted class], with the sizes of those groups.

    A group with no row in a stratum is left out of it, and so is a stratum with one group.
    """
    tables = []
    for stratum, sizes in zip(strata, group_sizes(counts, strata), strict=True):
        present = sizes > 0
        if present.sum() > 1:
            rates = counts[stratum].sum(axis=0)[present] / sizes[present, None]
            tables.append((rates, sizes[present]))
    if not tables:
        raise ValueError(
            "Unfairness under 'eo' or 'eoo' is undefined here: each class that the notion "
            "conditions on has rows in one group only, so there is nothing to compare. Leave "
            "the notion out, or merge groups."
        )
    return tables


def unfairness_of(counts: Floats, strata: Strata, gap: str = "max") -> float:
    """The mean over the strata of the largest gap over the predicted classes."""
    check_choice("gap", gap, GAPS)
    return float(np.mean([GAPS[gap](rates).max() for rates, _ in stratum_rates(counts, strata)]))
