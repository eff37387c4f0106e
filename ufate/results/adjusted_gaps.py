"""A model's adjusted comparisons under one notion, and what keeps them from being a verdict."""

import json
from collections.abc import Iterator
from typing import Any

import numpy as np

from ufate.inputs.predictions import Decisions
from ufate.metrics.labels import group_name, quoted
from ufate.metrics.notion import Comparison, Notion
from ufate.results.adjusted import FEW_UNLIKE, Adjustment, Controls

GIVEN_AWAY = "the controls all but settle its predictions, so nothing is left to compare"


def adjusted_comparisons(
    notion: Notion, raw: list[Comparison], controls: Controls, model: Decisions
) -> tuple[list[Comparison], dict[str, Any]]:
    """And the columns that say how they were made. There are none if some cannot be made."""
    comparisons, problems, smooth = [], [], []
    notes: list[str] = []
    without: dict[Any, int] = {}  # each group that is not adjusted, and its rows
    is_void = by_regression = False
    for comparison in raw:
        members = notion.groups.members[comparison.groups]
        adjustment = controls.among(notion.strata[comparison.stratum], members)
        names = [group_name(notion.groups.names[group]) for group in comparison.groups]
        for place, problem in adjustment.problems.items():
            problems.append(problem.format(group=quoted(names[place])))
            without[names[place]] = without.get(names[place], 0) + round(comparison.rows[place])
        kept = adjustment.kept
        if kept.sum() < 2 or notion.groups.is_reference[comparison.groups[~kept]].any():
            is_void = True
            continue
        rates, levels, is_given_away = adjustment.of(notion, model)
        if is_given_away:
            is_void = True
            problems.append(GIVEN_AWAY)
        groups, rows = comparison.groups[kept], comparison.rows[kept]
        comparisons.append(Comparison(comparison.stratum, groups, rates, rows, levels))
        if levels is not None or not adjustment.matches:
            by_regression = True
            notes += _extrapolated(adjustment, [names[place] for place in np.flatnonzero(kept)])
            pairs = zip(controls.columns, adjustment.model.terms, strict=True)
            smooth += [control.name for control, term in pairs if term.is_smooth]
    columns = {
        "adjusted_rows_left_out": sum(without.values()),
        "adjusted_by": "regression" if by_regression else "matching",
        "adjusted_smoothly_for": _as_json(smooth),
        "groups_not_adjusted": _as_json(list(without)),
        "adjusted_problem": "; ".join(dict.fromkeys(problems)) or np.nan,
        "adjusted_extrapolation": "; ".join(dict.fromkeys(notes)) or np.nan,
    }
    return [] if is_void else comparisons, columns


def _extrapolated(adjustment: Adjustment, names: list[Any]) -> Iterator[str]:
    for group, name in enumerate(names):
        control = int(adjustment.unlike[:, group].argmax())
        if adjustment.unlike[control, group] > FEW_UNLIKE:
            yield adjustment.lacks(control, group).format(group=quoted(name))


def _as_json(names: list[Any]) -> str:
    return json.dumps(list(dict.fromkeys(names)), ensure_ascii=False)
