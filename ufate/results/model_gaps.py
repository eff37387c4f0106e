"""An audited model's gaps under one notion, as the columns of its row."""

import json
from dataclasses import replace
from typing import Any

import numpy as np

from ufate.frontier.ordered import counts_under
from ufate.inputs.predictions import Decisions
from ufate.inputs.task import Task
from ufate.metrics.counts import Counts
from ufate.metrics.group_gaps import GroupGap, group_gaps
from ufate.metrics.groups import Mask
from ufate.metrics.labels import group_name
from ufate.metrics.notion import Notion
from ufate.metrics.pairs import Pair, widest_pairs
from ufate.results import tables
from ufate.results.adjusted import Controls
from ufate.results.adjusted_gaps import adjusted_comparisons
from ufate.results.group_rates import by_weighting

RARE_HARM = 0.5  # a decision that people don't want, and that each group gets less often than this


def measured(
    notion: Notion, task: Task, part: str, model: Decisions, controls: Controls | None
) -> tuple[dict[str, Any], list[GroupGap]]:
    """And each group's own gap."""
    rows = task.rows(part)
    counts = counts_under(notion, task, rows, model.codes)
    columns: dict[str, Any] = {}
    by_prefix = {"": notion.comparisons(counts)}
    if controls:
        adjusted, columns = adjusted_comparisons(notion, by_prefix[""], controls, model)
        if adjusted:
            by_prefix["adjusted_"] = adjusted
        else:
            columns |= tables.with_bounds("adjusted_unfairness", [np.nan] * 3)
    if task.probable_groups:
        weighted = notion.comparisons(counts_under(notion, by_weighting(task), rows, model.codes))
        gap = notion.gap_of(weighted), *notion.interval_of(weighted)
        columns |= tables.with_bounds("unfairness_by_weighting", gap)
    for prefix, comparisons in by_prefix.items():
        gap = notion.gap_of(comparisons), *notion.interval_of(comparisons)
        columns |= tables.with_bounds(f"{prefix}unfairness", gap)
        columns |= tables.pair_columns(widest_pairs(notion, comparisons), prefix)
    columns |= {
        "selects_nobody": notion.selects_nobody(counts),
        "scored_on": "all rows" if rows.all() else "test rows",
        "rows": round(counts.rows.sum()),
        "groups_left_out": json.dumps(notion.left_out(counts)),
        "column": model.column,
        "threshold": model.threshold,
        "median": model.median,
        "splits_nobody": not np.isnan(model.threshold) and np.ptp(model.codes[rows]) == 0,
    }
    if notion.strata.all():
        widest = widest_pairs(notion, by_prefix[""])[0]
        if not task.spec.numeric:
            columns |= _ratio_of_harm(notion, widest) | _ratio_to_highest(notion, counts)
        elif not task.probable_groups:
            columns["pair_mean_difference"] = _mean_difference(notion, task, rows, model, widest)
    return columns, group_gaps(notion, counts, by_prefix.get("adjusted_"))


def _mean_difference(notion: Notion, task: Task, rows: Mask, model: Decisions, pair: Pair) -> float:
    """Of the group with the higher rate, less the other's. Below 0, their distributions cross."""
    names = [group_name(name) for name in notion.groups.names]
    weights = rows if task.weights is None else rows * task.weights

    def mean(group: Any) -> float:
        is_member = notion.groups.members[names.index(group)][task.s.codes]
        return float(np.average(model.codes, weights=weights * is_member))

    return mean(pair.higher_group) - mean(pair.lower_group)


def _ratio_of_harm(notion: Notion, pair: Pair) -> dict[str, float]:
    """If a harm is rare, the favorable rates are all near 1, however unequally it falls."""
    if notion.favorable is None or len(notion.labels) != 2:
        return {}
    most, least = 1 - pair.lower_rate, 1 - pair.higher_rate
    if not 0 < most < RARE_HARM:
        return {"harm_ratio": np.nan}
    return {"harm_ratio": most / least if least > 0 else np.inf}


def _ratio_to_highest(notion: Notion, counts: Counts) -> dict[str, Any]:
    """The four-fifths rule's own ratio, where the user's is to a reference."""
    if notion.gap != "ratio" or not notion.groups.is_reference.any():
        return {}
    references = (None,) * len(notion.groups.references)
    all_pairs = replace(notion, groups=replace(notion.groups, references=references))
    comparisons = all_pairs.comparisons(counts)
    pair = widest_pairs(all_pairs, comparisons)[0]
    return {
        "ratio_to_highest": 1 - all_pairs.gap_of(comparisons),
        "lowest_group": pair.lower_group,
        "highest_group": pair.higher_group,
    }
