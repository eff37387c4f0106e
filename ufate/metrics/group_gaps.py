"""Each group's own gap, so that a verdict can name those that fail.

It is the notion's gap between the group and the counted group from which it differs most, or the
reference. A gap between two counted groups is that of the one that is worse off.
"""

from collections import defaultdict
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from ufate.metrics.counts import Counts
from ufate.metrics.groups import Mask
from ufate.metrics.intervals import ALPHA
from ufate.metrics.labels import group_name
from ufate.metrics.notion import GAPS, Comparison, Notion


class GroupGap(NamedTuple):
    group: Any
    rows: int  # in the stratum where its gap is widest
    unfairness: float
    unfairness_low: float  # of its own 95% interval
    versus: Any  # the other group
    counted: bool  # whether it has rows enough, in every stratum
    intersection: bool  # of columns that are compared on their own


def group_gaps(
    notion: Notion, counts: Counts, adjusted: list[Comparison] | None = None
) -> list[GroupGap]:
    """Groups that are left out have no adjusted rates, so theirs are always the raw ones."""
    counted = notion.compared(counts)
    everybody = replace(notion, kept=np.ones_like(notion.kept))
    gaps = _gaps(everybody, everybody.comparisons(counts), counted)
    if adjusted is not None:
        gaps = _gaps(notion, adjusted, counted) + [gap for gap in gaps if not gap.counted]
    if len(notion.groups.compared) > 1:
        gaps += _of_intersections(notion, counts)
    return sorted(gaps, key=lambda gap: -gap.unfairness)


def _of_intersections(notion: Notion, counts: Counts) -> list[GroupGap]:
    groups = replace(notion.groups, separately=False)
    kept = np.ones((len(notion.strata), len(groups.names)), dtype=bool)
    joint = replace(notion, groups=groups, kept=kept)
    if not joint.compared(counts).any():
        return []
    counted = joint.has_enough(joint.sizes(counts), counts, groups.members)
    gaps = _gaps(joint, joint.comparisons(counts), counted)
    return [gap._replace(intersection=True) for gap in gaps]


def _gaps(notion: Notion, comparisons: list[Comparison], counted: Mask) -> list[GroupGap]:
    by_group: dict[int, list[GroupGap]] = defaultdict(list)
    for comparison in comparisons:
        in_stratum = _in_stratum(notion, comparison, counted[comparison.stratum, comparison.groups])
        for group, gap in zip(comparison.groups, in_stratum, strict=True):
            by_group[group].append(gap)
    over_strata = np.mean if notion.is_convex else np.max
    scale = float(GAPS[notion.gap](np.ones(1)))  # the gap of two groups that are 1 apart
    gaps = []
    for strata in by_group.values():
        widest = max(strata, key=lambda gap: gap.unfairness)
        gaps.append(
            widest._replace(
                unfairness=scale * float(over_strata([gap.unfairness for gap in strata])),
                unfairness_low=scale * float(over_strata([gap.unfairness_low for gap in strata])),
                counted=all(gap.counted for gap in strata),
            )
        )
    return [gap for gap in gaps if gap.unfairness > 0]


def _in_stratum(notion: Notion, comparison: Comparison, counted: Mask) -> list[GroupGap]:
    one, other = notion.pairs(comparison.groups)
    values = comparison.rates.values
    rates = values[:, notion.distinct_rates(values.shape[1])]
    differences = rates[other] - rates[one]
    if notion.is_convex:
        apart = np.abs(differences)
    else:
        apart = differences.clip(0) / np.maximum(rates[other], 1e-6)
    widest = np.arange(len(one)), apart.argmax(axis=1)
    lows = np.nan_to_num(notion.pair_bounds(comparison, ALPHA)[0]).max(axis=1)

    is_reference = notion.groups.is_reference[comparison.groups]
    if is_reference.any():
        is_of_one = is_reference[other]
    else:
        one_is_worse = (differences[widest] > 0) == notion.wants_higher_rate
        is_of_one = np.where(counted[one] == counted[other], one_is_worse, counted[other])
    whose, versus = np.where(is_of_one, one, other), np.where(is_of_one, other, one)
    pair_gaps = np.where(counted[one] | counted[other], apart[widest], 0)

    widest_pair = dict(zip(whose[np.argsort(pair_gaps)], np.argsort(pair_gaps), strict=True))
    names = [group_name(notion.groups.names[group]) for group in comparison.groups]
    gaps = []
    for place, name in enumerate(names):
        gap = GroupGap(name, round(comparison.rows[place]), 0, 0, None, bool(counted[place]), False)
        pair = widest_pair.get(place)
        if pair is not None and pair_gaps[pair] > 0:
            gap = gap._replace(
                unfairness=float(pair_gaps[pair]),
                unfairness_low=float(lows[pair]),
                versus=names[versus[pair]],
            )
        gaps.append(gap)
    return gaps
