"""A study's curves and costs, as the rows of its tables."""

import json
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from ufate.frontier.curve import Curve
from ufate.inputs.task import Task
from ufate.metrics.counts import Counts
from ufate.metrics.notion import FOUR_FIFTHS
from ufate.metrics.pairs import Pair
from ufate.metrics.scores import AccuracyScore, ErrorScore

LIMITS = ("dst", "lst")
ROUND_TOLERANCES = (0.5, 0.4, 0.3, 0.2, 0.1, 0.05, 0.02, 0.01, 0.0)


def limits(
    task: Task,
    curves: Mapping[str, Mapping[str, Curve]],
    max_unfairness: Mapping[str, float],
    part: str,
) -> dict[str, pd.DataFrame]:
    """curves.csv, costs.csv and cost_table.csv. `part` names the rows that scored the curves."""
    all_curves = [curve for by_method in curves.values() for curve in by_method.values()]
    scored = task.perfect(part)
    test = task.perfect(task.scoring_part)
    cost_rows, tolerance_rows = [], []
    for curve in all_curves:
        if curve.method in LIMITS:
            row = _cost_row(curve, scored, test, max_unfairness.get(curve.notion.name))
            cost_rows.append(row if task.scoring_part == "test" else row | {"test_rows": 0})
            tolerance_rows += _tolerance_rows(curve)
    vertices = pd.concat([_curve_rows(curve) for curve in all_curves], ignore_index=True)
    return {
        "curves": vertices.assign(scored_on=f"{part} rows"),
        "costs": table_of(cost_rows),
        "cost_table": pd.DataFrame(tolerance_rows),
    }


def with_mean_differences(tables: Mapping[str, pd.DataFrame]) -> dict[str, pd.DataFrame]:
    """A study stores those apart, since the cost table follows from its curves and they do not."""
    others = {name: table for name, table in tables.items() if name != "mean_differences"}
    if "mean_differences" in tables:
        keys = ["method", "notion", "tolerance"]
        others["cost_table"] = others["cost_table"].merge(tables["mean_differences"], "left", keys)
    return others


def with_subset(how: str, task: Task) -> str:
    """Only the prepared task knows whether all of its dataset was there."""
    return ", ".join(text for text in (task.origin.subset, how) if text)


def table_of(rows: Sequence[Mapping[str, Any]]) -> pd.DataFrame:
    """A second pair's labels keep their type, where pandas would make 1.0 of 1 beside a blank."""
    table = pd.DataFrame(rows)
    for name in table.select_dtypes(float).filter(regex="second_pair_(among|decision|.*group)$"):
        table[name] = pd.Series([row.get(str(name), np.nan) for row in rows], dtype=object)
    return table


def with_bounds(name: str, values: Sequence[Any] | np.ndarray) -> dict[str, Any]:
    return {name + end: value for end, value in zip(("", "_low", "_high"), values, strict=True)}


def pair_columns(pairs: Sequence[Pair], prefix: str = "") -> dict[str, Any]:
    columns = {}
    for which, pair in zip(("pair", "second_pair"), pairs, strict=False):
        for name, value in pair._asdict().items():
            columns[f"{prefix}{which}_{name}"] = np.nan if value is None else value
    return columns


def _tolerance_rows(limit: Curve) -> list[dict[str, Any]]:
    """At parity, and at each round tolerance that binds."""
    costs = limit.costs
    levels = [level for level in ROUND_TOLERANCES if level == 0 or level < costs.best.unfairness]
    rows = []
    for level in levels:
        cost = costs.at(level)
        row = {
            "method": limit.method,
            "notion": limit.notion.name,
            "gap": limit.notion.gap,
            "tolerance": level,
            **with_bounds("cost", cost),
        }
        if isinstance(limit.best, ErrorScore):
            # The least within the tolerance, since a cost in squared units is hard to read.
            row["rmse"] = (cost.estimate - costs.best.utility) ** 0.5
        rows.append(row)
    return rows


def _curve_rows(curve: Curve) -> pd.DataFrame:
    points = curve.points
    names = pd.DataFrame({"method": curve.method, "notion": curve.notion.name}, points.index)
    band = "pointwise 95%" if curve.method in LIMITS else "range over seeds"
    utility = points[["utility", "utility_low", "utility_high"]]
    rest = points.drop(columns=utility.columns)
    return names.join(rest).assign(band=band, protocol=curve.protocol).join(utility)


def _cost_row(
    limit: Curve, scored: Counts, test: Counts, max_unfairness: float | None
) -> dict[str, Any]:
    notion, costs = limit.notion, limit.costs
    # The best classifier's accuracy or RMSE and its unfairness come early, and its utility later.
    best = [(f"best_{name}", value) for name, value in costs.best._asdict().items()]
    n_early = len(AccuracyScore._fields)
    row = {
        "method": limit.method,
        "notion": notion.name,
        "unfairness": limit.resolved_from,
        **with_bounds("cost", limit.resolved_cost),
        **with_bounds("half_cost", costs.half),
        **dict(best[:n_early]),
        "gap": notion.gap,
        "noise_floor": limit.noise_floor,
        "test_rows": round(test.rows.sum()),
        "small_groups": json.dumps(limit.small_groups),
        "groups_left_out": json.dumps(notion.left_out(scored)),
    }
    if max_unfairness is not None:
        row["max_unfairness"] = max_unfairness
    row |= with_bounds("parity_cost", costs.at(0))
    if notion.gap == "ratio":
        row |= with_bounds("four_fifths_cost", costs.at(FOUR_FIFTHS))
    return row | {
        **dict(best[n_early:]),
        "trivial_utility": costs.trivial,
        "rows": costs.rows,
        "scored_rows": round(scored.rows.sum()),
        "groups_without_test_rows": json.dumps(notion.absent(test)),
        **pair_columns(costs.pairs),
    }
