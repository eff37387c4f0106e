"""Gaps in a numeric prediction's own units: the groups' means, less that of a reference."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from ufate.frontier.path import SolutionPath
from ufate.inputs.task import Task
from ufate.metrics.groups import Attribute, Mask
from ufate.metrics.intervals import Floats
from ufate.metrics.labels import group_name
from ufate.metrics.units import ENDS
from ufate.results.adjusted import Adjustment
from ufate.results.group_model import GroupModel
from ufate.results.tables import ROUND_TOLERANCES, with_bounds

UNEXPLAINED = "(not accounted for)"  # in place of a control's name


def raw_differences(
    task: Task, rows: Mask, attribute: Attribute, large: Mask, predictions: Floats
) -> tuple[int, dict[str, Any]]:
    """The reference's place among the attribute's groups, and columns with a value for each.

    Unless the user named one, the reference is the `large` group with the highest mean.
    """
    places = np.flatnonzero(rows)
    groups = attribute.members.argmax(axis=0)[task.s.codes[places]]
    model = GroupModel.of(task, places, groups, len(attribute.names))
    fit = model.linear(predictions[places])
    if attribute.reference is None:
        reference = int(np.where(large, fit.effects, -np.inf).argmax())
    else:
        reference = attribute.names.index(attribute.reference)
    is_known = attribute.known & (model.sizes > 0)
    differences = np.where(is_known, model.difference(fit, reference), np.nan)
    columns = {"reference": [group_name(attribute.names[reference])] * len(attribute.names)}
    columns |= with_bounds("mean_difference", differences)
    if predictions[places].min() >= 0 and fit.effects[reference] > 0:
        columns["percent_difference"] = differences[0] / fit.effects[reference]
    return reference, columns


def adjusted_differences(
    adjustment: Adjustment, large: Mask, reference: int, predictions: Floats
) -> dict[str, Any]:
    """Columns with a value for each group. The adjustment is of the `large` ones."""
    places = np.flatnonzero(large)[adjustment.kept]
    if len(places) < 2 or reference not in places:
        return {}
    model, values = adjustment.model, predictions[adjustment.rows]

    def of_every_group(values: Floats) -> Floats:
        differences = np.full((3, len(large)), np.nan)
        differences[:, places] = model.difference(
            model.linear(values), int(places.searchsorted(reference))
        )
        return differences

    columns = with_bounds("adjusted_mean_difference", of_every_group(values))
    if values.min() > 0:
        columns |= with_bounds(
            "adjusted_percent_difference", np.expm1(of_every_group(np.log(values)))
        )
    return columns


def decomposition(
    adjustment: Adjustment, attribute: Attribute, large: Mask, reference: int, predictions: Floats
) -> Iterator[dict[str, Any]]:
    """Gelbach's: the part of each group's raw difference that each control accounts for."""
    places = np.flatnonzero(large)[adjustment.kept]
    if len(places) < 2 or reference not in places:
        return
    model = adjustment.model
    fit, weights = model.linear(predictions[adjustment.rows]), model.design.weights
    totals = np.bincount(model.groups, weights)
    means = [np.bincount(model.groups, weights * part) / totals for part in fit.by_control]
    parts = np.array([*means, fit.effects])
    parts -= parts[:, [places.searchsorted(reference)]]
    names = [*(control.name for control in adjustment.controls), UNEXPLAINED]
    for place, of_group in zip(places, parts.T, strict=True):
        if place != reference:
            for name, part in zip(names, of_group, strict=True):
                yield {
                    "attribute": attribute.title,
                    "group": group_name(attribute.names[place]),
                    "reference": group_name(attribute.names[reference]),
                    "control": name,
                    "difference": part,
                    "mean_difference": of_group.sum(),
                }


def remaining_differences(paths: Sequence[SolutionPath]) -> Iterator[dict[str, Any]]:
    """At each round tolerance, the widest difference between two groups' means that our best
    prediction still has, on all rows."""
    for path in paths:
        task, groups = path.task, path.notion.groups
        rows = np.full(len(task), True) if task.weights is None else task.weights > 0
        counted = np.asarray(path.notion.kept.all(axis=0))
        for tolerance in ROUND_TOLERANCES:
            mixture = [share * rule.proba(path.posterior) for share, rule in path.around(tolerance)]
            predictions = np.sum(mixture, axis=0) @ path.decisions
            widest = np.zeros(3)
            for place, attribute in enumerate(groups.compared):
                large = attribute.known.copy()
                large[large] = counted[groups.attribute_of == place]
                _, columns = raw_differences(task, rows, attribute, large, predictions)
                differences = np.array([columns[f"mean_difference{end}"] for end in ENDS]).T[large]
                widest = max([widest, *differences], key=lambda each: abs(each[0]))
            if widest[0] < 0:
                widest = -widest[[0, 2, 1]]
            row = {"method": "dst", "notion": path.notion.name, "tolerance": tolerance}
            yield row | with_bounds("mean_difference", widest)
