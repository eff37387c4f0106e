"""The two groups that make a gap, so that a sentence can name them."""

from typing import Any, NamedTuple

import numpy as np

from ufate.metrics.definitions import NOTIONS
from ufate.metrics.intervals import ALPHA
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
    """That of the widest stratum. Equalised odds with two classes has one for each error."""
    alpha, deciding = ALPHA / notion.n_tests(comparisons), notion.deciding(comparisons)
    return [_widest(notion, each, alpha) for each in deciding[: 1 + (len(notion.labels) == 2)]]


def _widest(notion: Notion, comparison: Comparison, alpha: float) -> Pair:
    compared = np.flatnonzero(notion.compared_rates(comparison.rates.values.shape[1]))
    shown = notion.distinct_rates(comparison.rates.values.shape[1])
    rates, (one, other) = comparison.rates.values[:, shown], notion.pairs(comparison.groups)
    apart = rates[other] - rates[one]
    apart = np.abs(apart) if notion.is_convex else apart / np.maximum(rates[other], 1e-6)
    if apart.max() <= 0:  # no group is on the side that counts, though some may differ
        apart = -apart
    pair, column = np.unravel_index(apart.argmax(), apart.shape)
    least = notion.pair_bounds(comparison, alpha)[0][pair, np.searchsorted(compared, shown[column])]
    places = sorted((one[pair], other[pair]), key=lambda place: rates[place, column])
    lower, higher = (
        (group_name(notion.groups.names[comparison.groups[place]]), float(rates[place, column]))
        for place in places
    )
    kind, classes = NOTIONS[notion.name].strata, notion.strata[comparison.stratum]
    among = kind if kind == "all" or classes.sum() > 1 else notion.labels[classes.argmax()]
    sizes = (round(comparison.rows[place]) for place in places)
    if comparison.levels is None:
        decision = notion.labels[shown[column]]
        errs = None if kind == "all" else not classes[shown[column]]
    else:
        decision, errs = float(comparison.levels[1 + column]), None
    return Pair(among, decision, errs, *lower, *higher, next(sizes), next(sizes), bool(least > 0))
