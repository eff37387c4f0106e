"""A study's curves, costs and groups, as the rows of its tables."""

import json
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from ufate import storage
from ufate.frontier.curve import Curve
from ufate.frontier.path import FOUR_FIFTHS
from ufate.inputs.task import Task
from ufate.metrics.counts import Counts
from ufate.metrics.intervals import ROUNDING, Floats, ratio_bounds
from ufate.metrics.labels import group_name
from ufate.metrics.notion import AccuracyScore, Notion, Pair

LIMITS = ("dst", "lst")
CALIBRATION_BINS = 10


def limits(
    task: Task,
    curves: Mapping[str, Mapping[str, Curve]],
    max_unfairness: Mapping[str, float],
    part: str,
) -> dict[str, pd.DataFrame]:
    """curves.csv and costs.csv. `part` names the rows that scored the curves."""
    every = [curve for own in curves.values() for curve in own.values()]
    scored, test = (task.counts(task.y.codes, each) for each in (part, "test"))
    rows = [
        _cost_row(curve, scored, test, max_unfairness.get(curve.notion.name))
        for curve in every
        if curve.method in LIMITS
    ]
    vertices = pd.concat(map(_curve_rows, every), ignore_index=True)
    return {"curves": vertices.assign(scored_on=f"{part} rows"), "costs": pd.DataFrame(rows)}


def groups(
    task: Task,
    part: str,
    notion: Notion,
    decisions: Mapping[str, np.ndarray],
    scores: Mapping[str, Floats] | None = None,
) -> pd.DataFrame:
    """A row for each model, group and class. Of two classes, the positive one says it all."""
    classes, parts = task.y.names, []
    shown = range(len(classes)) if len(classes) > 2 else [0 if task.positive == 0 else 1]
    for model, own in decisions.items():
        counts = task.counts(own, part)
        for code in shown:
            truly, decided = np.indices((len(classes), len(classes))) == code
            shares = {
                "base_rate": (truly, truly | ~truly),
                "selection_rate": (decided, truly | ~truly),
                "true_positive_rate": (decided & truly, truly),
                "false_positive_rate": (decided & ~truly, ~truly),
                "precision": (decided & truly, decided),
            }
            table = {"model": model, "group": list(map(group_name, task.s.names))}
            table |= {"class": classes[code], "rows": counts.rows.sum(axis=0).astype(int)}
            for name, marks in shares.items():
                rates = counts.shares(*marks)
                values = np.where(np.isnan(rates.values), np.nan, [rates.values, *rates.bounds()])
                table |= with_bounds(name, values)
            table |= _impact(counts, shares["selection_rate"], notion)
            if scores and model in scores:
                table |= _calibration(task, part, scores[model], code)
            parts.append(pd.DataFrame(table))
    return pd.concat(parts, ignore_index=True)


def marked_if_reduced(
    tables: dict[str, pd.DataFrame], provenance: storage.Header
) -> dict[str, pd.DataFrame]:
    """A workflow's tables say how their run is smaller than the paper's."""
    if (reduced := provenance["settings"].get("reduced")) is None:
        return tables
    return {name: table.assign(reduced=reduced) for name, table in tables.items()}


def with_bounds(name: str, values: Sequence[Any] | np.ndarray) -> dict[str, Any]:
    return {name + end: value for end, value in zip(("", "_low", "_high"), values, strict=True)}


def pair_columns(pair: Pair | None) -> dict[str, Any]:
    fields = pair._asdict() if pair else {}
    return {f"pair_{name}": np.nan if value is None else value for name, value in fields.items()}


def _impact(
    counts: Counts, selected: tuple[np.ndarray, np.ndarray], notion: Notion
) -> dict[str, Any]:
    """Each group's selection rate over the reference's, or else over the highest."""
    rates, top = counts.shares(*selected), notion.reference
    if top is None:
        large = notion.kept.any(axis=0) & ~np.isnan(rates.values)
        top = int(np.where(large, rates.values, -1).argmax())
    every = np.arange(len(rates.values))
    bounds = np.where(every == top, 1, ratio_bounds(rates, every, np.full_like(every, top)))
    ratios = rates.values / (rates.values[top] or np.nan)
    values = np.where(np.isnan(ratios), np.nan, [ratios, *bounds])
    too_low = ratios < 1 - FOUR_FIFTHS - ROUNDING
    return with_bounds("impact_ratio", values) | {"under_four_fifths": too_low}


def _calibration(task: Task, part: str, scores: Floats, code: int) -> dict[str, Any]:
    rows = task.rows(part)
    proba, shape = scores[rows], (len(task.s.names), CALIBRATION_BINS)
    weights = np.ones(len(proba)) if task.weights is None else task.weights[rows]
    bins = np.minimum(proba * CALIBRATION_BINS, CALIBRATION_BINS - 1).astype(int)
    cells = np.ravel_multi_index((task.s.codes[rows], bins), shape)
    total, claimed, seen = (
        np.bincount(cells, weights * each, np.prod(shape)).reshape(shape)
        for each in (1, proba, task.y.codes[rows] == code)
    )
    sizes = np.where(total.any(axis=1), total.sum(axis=1), np.nan)
    return {
        "mean_score": claimed.sum(axis=1) / sizes,
        "calibration_error": abs(claimed - seen).sum(axis=1) / sizes,
    }


def _curve_rows(curve: Curve) -> pd.DataFrame:
    points = curve.points
    names = pd.DataFrame({"method": curve.method, "notion": curve.notion.name}, points.index)
    band = "pointwise 95%" if curve.method in LIMITS else "range over seeds"
    first = names.join(points.iloc[:, :5]).assign(band=band, protocol=curve.protocol)
    return first.join(points.iloc[:, 5:])


def _cost_row(limit: Curve, scored: Counts, test: Counts, scale: float | None) -> dict[str, Any]:
    notion, costs = limit.notion, limit.costs
    best = {f"best_{name}": value for name, value in costs.best._asdict().items()}
    lawful = {} if notion.is_convex else with_bounds("four_fifths_cost", costs.at(FOUR_FIFTHS))
    return {
        "method": limit.method,
        "notion": notion.name,
        "unfairness": limit.resolved_from,
        **with_bounds("cost", limit.cost_at()),
        **with_bounds("half_cost", costs.half),
        **{f"best_{name}": best.pop(f"best_{name}") for name in AccuracyScore._fields},
        "gap": notion.gap,
        "noise_floor": limit.noise_floor,
        "test_rows": round(test.rows.sum()),
        "small_groups": json.dumps(limit.small_groups),
        "groups_left_out": json.dumps(notion.left_out(scored)),
        **({} if scale is None else {"max_unfairness": scale}),
        **with_bounds("parity_cost", costs.at(0)),
        **lawful,
        **best,
        "trivial_utility": costs.trivial,
        "rows": costs.rows,
        "scored_rows": round(scored.rows.sum()),
        "groups_without_test_rows": json.dumps(notion.absent(test)),
        **pair_columns(costs.pair),
    }
