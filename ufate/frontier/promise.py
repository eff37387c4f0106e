"""The best classifier that very probably keeps a tolerance. docs/uncertainty.md has the method."""

import math
from functools import cache
from typing import Any

import numpy as np

from ufate.frontier.candidates import Candidates, Choice, first_passing
from ufate.metrics.counts import Counts
from ufate.metrics.intervals import ROUNDING, Floats
from ufate.metrics.labels import group_name
from ufate.metrics.notion import Notion
from ufate.metrics.strata import MIN_RELIABLE_ROWS

USEFUL = 0.1  # a useful rule has this share of the best rule's gain over a constant decision
CONFIDENCE = 0.96  # for a promise of 95%, since the same rows also tune and choose the rule


def cautious_choice(candidates: Candidates[Choice], level: float, deterministic: bool) -> Choice:
    notion, utility = candidates.path.notion, candidates.path.utility

    @cache
    def counts(place: float) -> Counts:
        return candidates.counts(candidates.at(place, deterministic, cautious=True))

    @cache
    def bound(place: float) -> float:
        if not candidates.keeps_budget(counts(place), cautious=True):
            return np.inf
        return float(np.quantile(possible_gaps(notion, counts(place)), CONFIDENCE))

    def gain(place: float) -> float:
        return utility.value(counts(place)) - utility.trivial(counts(place))

    places = range(len(candidates))
    best = next(place for place in places if bound(place) < np.inf)

    def useful(place: float) -> bool:
        return place <= best or gain(place) > max(USEFUL * gain(best), ROUNDING * utility.scale)

    passing = first_passing(lambda place: bound(place) <= min(level, 1), len(candidates))
    if passing is not None and useful(passing):
        return candidates.at(passing, deterministic, cautious=True)

    useful_places = [place for place in places if useful(place)]
    fairest = min(useful_places, key=bound)
    only_useless_follow = fairest == useful_places[-1] and fairest < places[-1]
    is_last = only_useless_follow or gain(fairest) < 2 * USEFUL * gain(best)
    raise ValueError(_refusal(candidates, level, bound(fairest), counts(fairest), is_last))


def possible_gaps(notion: Notion, counts: Counts) -> Floats:
    if np.count_nonzero(counts.table.sum(axis=(0, 1)) > ROUNDING) == 1:
        return np.zeros(1)  # a constant is fair by construction
    return notion.possible_gaps(counts)


def _refusal(
    candidates: Candidates[Any], level: float, bound: float, counts: Counts, is_last: bool
) -> str:
    """`bound` and `counts` are of the useful rule with the least bound on its unfairness. If it
    `is_last`, no fairer one is useful."""
    notion = candidates.path.notion
    shown = math.ceil(bound * 1000) / 1000
    group, rows = _smallest_group(notion, counts)
    where = "" if notion.strata.all() else " in a class that is compared"
    smallest = f"The group “{group}” has only {rows:,.0f} rows{where}."
    more_rows_could_help = notion.interval(counts).low <= level
    if more_rows_could_help:
        why = f"{smallest} More rows would help, as would merging small groups."
    elif is_last:
        why = "With these features, any fairer one gives nearly everybody the same decision."
    else:
        why = candidates.WHY_NONE_IS_FAIRER
    if rows < MIN_RELIABLE_ROWS and not more_rows_could_help:
        why += f" {smallest}"
    return (
        f"These rows cannot show that any useful {candidates.kind} keeps {notion.name!r} within "
        f"{level:g}. They can show a tolerance of {shown:g}. {why} To aim at "
        f"{level:g} with no promise, give --no-cautious (cautious=False)."
    )


def _smallest_group(notion: Notion, counts: Counts) -> tuple[Any, float]:
    """The name and the rows of the group with the least effective size in any comparison."""
    groups = [
        (comparison.rates.sizes[place].mean(), comparison.rows[place], group)
        for comparison in notion.comparisons(counts)
        for place, group in enumerate(comparison.groups)
    ]
    _, rows, group = min(groups, key=lambda entry: entry[0])
    return group_name(notion.groups.names[group]), rows
