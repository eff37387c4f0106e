"""groups.csv: each group's rates under each model."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from ufate.inputs.task import Task
from ufate.metrics.counts import Counts
from ufate.metrics.groups import Attribute, Mask
from ufate.metrics.intervals import ROUNDING, Floats, Rates, ratio_bounds
from ufate.metrics.labels import Codes, group_name
from ufate.metrics.notion import FOUR_FIFTHS, Notion
from ufate.results.adjusted import standardised
from ufate.results.tables import with_bounds

CALIBRATION_BINS = 10


def group_rates(
    task: Task,
    part: str,
    notions: Sequence[Notion],
    decisions: Mapping[str, np.ndarray],
    scores: Mapping[str, Floats] | None = None,
    control: Codes | None = None,
) -> pd.DataFrame:
    """A row for each model, attribute, class and group. Of two classes, one says it all."""
    notion, classes, rows, parts = notions[0], task.target.labels, task.rows(part), []
    positive = notion.selected if task.target.positive is None else task.target.positive
    everybody = np.ones(len(task.target.counted_by.names), dtype=bool)
    for model, own in decisions.items():
        by_subgroup = task.counts(own, part)
        for attribute in notion.groups.attributes:
            counts = by_subgroup.merged(attribute.members)
            sizes = counts.rows.sum(axis=0)
            large = attribute.known & notion.has_enough(sizes, by_subgroup, attribute.members)
            large = large if large.sum() > 1 else attribute.known & (sizes > 0)
            adjusted = Rates(*np.full((2, len(sizes), len(classes)), np.nan))
            if control is not None:
                members = attribute.members[large]
                found = standardised(notion, task, rows, everybody, members, control, own)[0]
                adjusted.values[large], adjusted.sizes[large] = found.rates(everybody)
            for code in range(len(classes)) if len(classes) > 2 else [positive]:
                table = {"model": model, "group": list(map(group_name, attribute.names))}
                table |= {"class": classes[code], "rows": sizes.astype(int)}
                table |= _rates(counts, code, task.has_outcomes)
                table |= _impact(counts.rates(everybody), code, attribute, large, notion)
                if scores and model in scores and task.has_outcomes:
                    table |= _calibration(task, rows, attribute, scores[model], code)
                table |= {
                    "attribute": attribute.title,
                    **counted_in_gap(notions, by_subgroup, attribute),
                }
                if control is not None:
                    table |= _bounded(
                        "adjusted_selection_rate", Rates(*(a[:, code] for a in adjusted))
                    )
                parts.append(pd.DataFrame(table))
    return pd.concat(parts, ignore_index=True)


def _rates(counts: Counts, code: int, has_outcomes: bool) -> dict[str, Any]:
    truly, decided = np.indices(counts.table[:, 0].shape) == code
    shares = {
        "base_rate": (truly, truly | ~truly),
        "selection_rate": (decided, truly | ~truly),
        "true_positive_rate": (decided & truly, truly),
        "false_positive_rate": (decided & ~truly, ~truly),
        "precision": (decided & truly, decided),
    }
    found: dict[str, Any] = {}
    for name in shares if has_outcomes else ["selection_rate"]:
        found |= _bounded(name, counts.shares(*shares[name]))
    return found


def _bounded(name: str, rates: Rates) -> dict[str, Any]:
    return with_bounds(
        name, np.where(np.isnan(rates.values), np.nan, [rates.values, *rates.bounds()])
    )


def _impact(
    by_decision: Rates, code: int, attribute: Attribute, large: Mask, notion: Notion
) -> dict[str, Any]:
    """Each group's rate over the reference's, or else over the highest.

    Of two decisions it is the rate of the favorable one. Of more, only that one's ratio is marked.
    """
    favorable, found = notion.favorable, {}
    if favorable is not None and len(notion.labels) == 2 and code != favorable:
        code, found = (
            favorable,
            _bounded("favorable_rate", Rates(*(a[:, favorable] for a in by_decision))),
        )
    rates = Rates(*(each[:, code] for each in by_decision))
    top = int(np.where(large, rates.values, -1).argmax())
    if attribute.reference is not None:
        top = attribute.names.index(attribute.reference)
    every = np.arange(len(rates.values))
    bounds = np.where(every == top, 1, ratio_bounds(rates, every, np.full_like(every, top)))
    ratios = np.where(attribute.known, rates.values / (rates.values[top] or np.nan), np.nan)
    least = 1 - FOUR_FIFTHS - ROUNDING
    marked = (ratios < least) | ((ratios > 1 / least) & (favorable is None))
    found |= with_bounds("impact_ratio", np.where(np.isnan(ratios), np.nan, [ratios, *bounds]))
    return found | {"under_four_fifths": marked & large & (favorable in (None, code))}


def counted_in_gap(
    notions: Sequence[Notion], counts: Counts, attribute: Attribute
) -> dict[str, Any]:
    """Whether each group is in every notion's gap, and those that leave it out for want of rows."""
    groups, left_out = notions[0].groups, np.full(len(attribute.names), "", dtype=object)
    places = [place for place, each in enumerate(groups.compared) if each.title == attribute.title]
    for notion in notions if places else []:
        compared = notion.compared(counts)[:, groups.attribute_of == places[0]]
        left_out[np.flatnonzero(attribute.known)[~compared.all(axis=0)]] += f" {notion.name}"
    counted = attribute.known & (left_out == "") & bool(places)
    return {"counted": counted, "left_out_of": [each.strip() or np.nan for each in left_out]}


def _calibration(
    task: Task, rows: Mask, attribute: Attribute, scores: Floats, code: int
) -> dict[str, Any]:
    proba, shape = scores[rows], (len(task.s.names), CALIBRATION_BINS)
    weights = np.ones(len(proba)) if task.weights is None else task.weights[rows]
    bins = np.minimum(proba * CALIBRATION_BINS, CALIBRATION_BINS - 1).astype(int)
    cells = np.ravel_multi_index((task.s.codes[rows], bins), shape)
    total, claimed, seen = (
        attribute.members @ np.bincount(cells, weights * each, np.prod(shape)).reshape(shape)
        for each in (1, proba, task.y.codes[rows] == code)
    )
    sizes = np.where(total.any(axis=1), total.sum(axis=1), np.nan)
    errors = abs(claimed - seen).sum(axis=1)
    return {"mean_score": claimed.sum(axis=1) / sizes, "calibration_error": errors / sizes}
