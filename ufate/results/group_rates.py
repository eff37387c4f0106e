"""groups.csv: each group's rates under each model."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from ufate.inputs.predictions import Decisions
from ufate.inputs.task import Task
from ufate.metrics.counts import Counts
from ufate.metrics.groups import Attribute, Mask
from ufate.metrics.intervals import ROUNDING, Floats, Rates, ratio_bounds
from ufate.metrics.labels import group_name
from ufate.metrics.notion import FOUR_FIFTHS, Notion
from ufate.metrics.probable import ByWeighting
from ufate.results.adjusted import Controls
from ufate.results.tables import with_bounds

CALIBRATION_BINS = 10


def group_rates(
    task: Task,
    part: str,
    notions: Sequence[Notion],
    decisions: Mapping[str, np.ndarray],
    scores: Mapping[str, Floats] | None = None,
    controls: Controls | None = None,
) -> pd.DataFrame:
    """A row for each model, attribute, class and group. Of two classes, only one is shown."""
    notion = notions[0]
    rows = task.rows(part)
    tables = []
    for model, codes in decisions.items():
        by_subgroup = task.counts(codes, part)
        unweighted = by_subgroup
        if task.weights is not None:
            unweighted = replace(task, weights=None, clusters=None).counts(codes, part)
        least = _least_ratio(notions, by_subgroup)
        for attribute in notion.groups.attributes:
            counts = by_subgroup.merged(attribute.members)
            sizes = counts.rows.sum(axis=0)
            n_decided = np.rint(attribute.members @ unweighted.table.sum(axis=0)).astype(int)
            large = large_groups(notion, attribute, sizes, by_subgroup)
            by_decision = counts.rates(all_classes(task))
            adjusted = None
            if controls:
                decided = Decisions(model, model, codes)
                adjusted = _adjusted_rates(notion, task, attribute, large, controls, decided)
            for code in _shown_classes(task, notion):
                columns = {
                    "model": model,
                    "group": [group_name(name) for name in attribute.names],
                    "class": task.target.labels[code],
                    "rows": np.rint(sizes).astype(int),
                }
                columns |= _rates(counts, code, task.has_outcomes)
                columns |= _impact(by_decision, code, attribute, large, notion)
                if task.probable_groups:
                    rates = by_weighting(task).counts(codes, part).rates(all_classes(task))
                    columns |= _bounded("selection_rate_by_weighting", _of_decision(rates, code))
                elif scores and model in scores and task.has_outcomes:
                    columns |= _calibration(task, rows, attribute, scores[model], code)
                columns["attribute"] = attribute.title
                columns |= counted_in_gap(notions, by_subgroup, attribute)
                if adjusted is not None:
                    columns |= _bounded("adjusted_selection_rate", _of_decision(adjusted, code))
                if not task.probable_groups:  # or nobody could be counted
                    columns["selected"] = n_decided[:, code]
                tables.append(_with_the_models_interval(pd.DataFrame(columns), least))
    return pd.concat(tables, ignore_index=True)


def _least_ratio(notions: Sequence[Notion], counts: Counts) -> Floats:
    """The model's ratio of selection rates, with its interval. NaN unless that is its gap."""
    for notion in notions:
        if notion.name == "dp" and notion.gap == "ratio":
            low, high = notion.interval(counts)
            return 1 - np.array([notion.unfairness(counts), high, low])
    return np.full(3, np.nan)


def _with_the_models_interval(table: pd.DataFrame, least: Floats) -> pd.DataFrame:
    """The least ratio is the model's own, whose interval allows for its having been picked out."""
    ratios = table["impact_ratio"]
    is_least = table["counted"] & (ratios < 1) & np.isclose(ratios, least[0], rtol=0, atol=ROUNDING)
    table.loc[is_least, ["impact_ratio_low", "impact_ratio_high"]] = least[1:]
    return table


def _shown_classes(task: Task, notion: Notion) -> Sequence[int]:
    target = task.target
    if len(target.labels) > 2:
        return range(len(target.labels))
    return [notion.selected if target.positive is None else target.positive]


def all_classes(task: Task) -> Mask:
    """The stratum of all rows."""
    return np.ones(len(task.target.counted_by.names), dtype=bool)


def large_groups(notion: Notion, attribute: Attribute, sizes: Floats, counts: Counts) -> Mask:
    """The known groups with rows enough or, if that leaves none to compare, with any rows."""
    large = attribute.known & notion.has_enough(sizes, counts, attribute.members)
    if large.sum() > 1:
        return large
    return attribute.known & (sizes > 0)


def by_weighting(task: Task) -> Task:
    assert task.probable_groups is not None
    return replace(task, probable_groups=ByWeighting(task.probable_groups.probabilities))


def _adjusted_rates(
    notion: Notion,
    task: Task,
    attribute: Attribute,
    large: Mask,
    controls: Controls,
    model: Decisions,
) -> Rates:
    """[group, decision]. Only the large groups that overlap in the controls have any."""
    adjustment = controls.among(all_classes(task), attribute.members[large])
    shape = len(large), len(task.target.labels)
    adjusted = Rates(values=np.full(shape, np.nan), sizes=np.full(shape, np.nan))
    places = np.flatnonzero(large)[adjustment.kept]
    if len(places) > 1:
        adjusted.values[places], adjusted.sizes[places] = adjustment.of(notion, model).rates
    return adjusted


def _of_decision(rates: Rates, code: int) -> Rates:
    return Rates(rates.values[:, code], rates.sizes[:, code])


def _rates(counts: Counts, code: int, has_outcomes: bool) -> dict[str, Any]:
    # Each rate is the share of some outcomes [class, decision] among some others.
    truly, decided = np.indices(counts.table[:, 0].shape) == code
    everybody = np.ones_like(truly)
    definitions = {
        "base_rate": (truly, everybody),
        "selection_rate": (decided, everybody),
        "true_positive_rate": (decided & truly, truly),
        "false_positive_rate": (decided & ~truly, ~truly),
        "precision": (decided & truly, decided),
    }
    names = list(definitions) if has_outcomes else ["selection_rate"]
    columns: dict[str, Any] = {}
    for name in names:
        columns |= _bounded(name, counts.shares(*definitions[name]))
    return columns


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
    favorable = notion.favorable
    columns: dict[str, Any] = {}
    decision = code
    if favorable is not None and len(notion.labels) == 2 and code != favorable:
        decision = favorable
        columns |= _bounded("favorable_rate", _of_decision(by_decision, favorable))
    rates = _of_decision(by_decision, decision)
    if attribute.reference is None:
        reference = int(np.where(large, rates.values, -1).argmax())
    else:
        reference = attribute.names.index(attribute.reference)

    groups = np.arange(len(rates.values))
    bounds = ratio_bounds(rates, groups, np.full_like(groups, reference))
    low, high = np.where(groups == reference, 1, bounds)
    denominator = np.nan if rates.values[reference] == 0 else rates.values[reference]
    ratios = np.where(attribute.known, rates.values / denominator, np.nan)
    columns |= with_bounds("impact_ratio", np.where(np.isnan(ratios), np.nan, [ratios, low, high]))

    least = 1 - FOUR_FIFTHS - ROUNDING
    if favorable is None:  # either side may be the one that is harmed
        marked = (ratios < least) | (ratios > 1 / least)
    elif favorable == decision:
        marked = ratios < least
    else:
        marked = np.zeros(len(ratios), dtype=bool)
    columns["under_four_fifths"] = np.where(large, marked.astype(object), np.nan)
    return columns


def counted_in_gap(
    notions: Sequence[Notion], counts: Counts, attribute: Attribute
) -> dict[str, Any]:
    """Whether each group is in every notion's gap, and those that leave it out for want of rows."""
    groups = notions[0].groups
    n_groups = len(attribute.names)
    titles = [compared.title for compared in groups.compared]
    if attribute.title not in titles:
        return {"counted": np.zeros(n_groups, dtype=bool), "left_out_of": [np.nan] * n_groups}
    of_attribute = groups.attribute_of == titles.index(attribute.title)
    counted = attribute.known.copy()
    left_out_of: list[list[str]] = [[] for _ in range(n_groups)]
    for notion in notions:
        in_every_stratum = notion.compared(counts)[:, of_attribute].all(axis=0)
        for group in np.flatnonzero(attribute.known)[~in_every_stratum]:
            counted[group] = False
            left_out_of[group].append(notion.name)
    return {
        "counted": counted,
        "left_out_of": [" ".join(names) if names else np.nan for names in left_out_of],
    }


def _calibration(
    task: Task, rows: Mask, attribute: Attribute, scores: Floats, code: int
) -> dict[str, Any]:
    proba = scores[rows]
    shape = len(task.s.names), CALIBRATION_BINS
    weights = np.ones(len(proba)) if task.weights is None else task.weights[rows]
    bins = np.minimum(proba * CALIBRATION_BINS, CALIBRATION_BINS - 1).astype(int)
    cells = np.ravel_multi_index((task.s.codes[rows], bins), shape)

    def by_group_and_bin(values: Floats) -> np.ndarray:
        return attribute.members @ np.bincount(cells, values, np.prod(shape)).reshape(shape)

    total = by_group_and_bin(weights)
    predicted = by_group_and_bin(weights * proba)
    observed = by_group_and_bin(np.where(task.y.codes[rows] == code, weights, 0))
    sizes = np.where(total.any(axis=1), total.sum(axis=1), np.nan)
    errors = abs(predicted - observed).sum(axis=1)
    return {"mean_score": predicted.sum(axis=1) / sizes, "calibration_error": errors / sizes}
