"""The two groups that make a gap, so that a sentence can name them."""

from typing import Any, NamedTuple

import numpy as np

from ufate.metrics.definitions import NOTIONS
from ufate.metrics.intervals import ALPHA, Floats
from ufate.metrics.labels import group_name
from ufate.metrics.notion import Comparison, Notion


class Pair(NamedTuple):
    """Two groups' rates of a decision, among those of some true classes.

    Of a numeric prediction, the decision is a cut-off, and the rates are of reaching it.
    """

    among: Any  # a class's label, "all" or "negative"
    decision: Any
    errs: bool | None  # whether that decision is an error there, if the class settles it
    lower_group: Any
    lower_rate: float
    higher_group: Any
    higher_rate: float
    # A stored study may lack these three.
    lower_rows: int | None  # behind that rate
    higher_rows: int | None
    sure: bool | None  # whether they differ beyond chance, allowing for the other pairs


def widest_pairs(notion: Notion, comparisons: list[Comparison]) -> list[Pair]:
    """The widest pair of the widest stratum. Two-class equalised odds has one for each error."""
    alpha = ALPHA / notion.n_tests(comparisons)
    n_strata = 2 if len(notion.labels) == 2 else 1
    deciding = notion.deciding(comparisons)[:n_strata]
    return [_widest(notion, comparison, alpha) for comparison in deciding]


def _widest(notion: Notion, comparison: Comparison, alpha: float) -> Pair:
    n_rates = comparison.rates.values.shape[1]
    distinct = notion.distinct_rates(n_rates)
    rates = comparison.rates.values[:, distinct]
    one, other = notion.pairs(comparison.groups)
    pair, column = _farthest_apart(rates[one], rates[other], as_ratio=not notion.is_convex)
    lower, higher = sorted((one[pair], other[pair]), key=lambda place: rates[place, column])

    # The bounds have a column for each compared rate, of which the distinct ones are a subset.
    low_bounds, _ = notion.pair_bounds(comparison, alpha)
    compared = np.flatnonzero(notion.compared_rates(n_rates))
    low_bound = low_bounds[pair, np.searchsorted(compared, distinct[column])]

    kind = NOTIONS[notion.name].strata
    classes = notion.strata[comparison.stratum]
    among = kind if kind == "all" or classes.sum() > 1 else notion.labels[classes.argmax()]
    if comparison.levels is None:
        decision = notion.labels[distinct[column]]
        errs = None if kind == "all" else not classes[distinct[column]]
    else:
        decision = float(comparison.levels[1 + column])
        errs = None
    return Pair(
        among=among,
        decision=decision,
        errs=errs,
        lower_group=group_name(notion.groups.names[comparison.groups[lower]]),
        lower_rate=float(rates[lower, column]),
        higher_group=group_name(notion.groups.names[comparison.groups[higher]]),
        higher_rate=float(rates[higher, column]),
        lower_rows=round(comparison.rows[lower]),
        higher_rows=round(comparison.rows[higher]),
        sure=bool(low_bound > 0),
    )


def _farthest_apart(one: Floats, other: Floats, *, as_ratio: bool) -> tuple[np.intp, ...]:
    """The place [pair, rate] at which the pairs' two groups differ most."""
    difference = other - one
    apart = difference / np.maximum(other, 1e-6) if as_ratio else np.abs(difference)
    if apart.max() <= 0:  # no group is on the side that counts, though some may differ
        apart = -apart
    return np.unravel_index(apart.argmax(), apart.shape)
