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
from ufate.metrics.scores import AccuracyScore

LIMITS = ("dst", "lst")
ROUND_TOLERANCES = (0.5, 0.4, 0.3, 0.2, 0.1, 0.05, 0.02, 0.01, 0.0)


def limits(
    task: Task,
    curves: Mapping[str, Mapping[str, Curve]],
    max_unfairness: Mapping[str, float],
    part: str,
) -> dict[str, pd.DataFrame]:
    """curves.csv, costs.csv and cost_table.csv. `part` names the rows that scored the curves."""
    every = [curve for own in curves.values() for curve in own.values()]
    scored, test = (task.perfect(each) for each in (part, "test"))
    rows = [
        _cost_row(curve, scored, test, max_unfairness.get(curve.notion.name))
        for curve in every
        if curve.method in LIMITS
    ]
    vertices = pd.concat(map(_curve_rows, every), ignore_index=True)
    return {
        "curves": vertices.assign(scored_on=f"{part} rows"),
        "costs": table_of(rows),
        "cost_table": pd.DataFrame(
            {"method": own.method, "notion": own.notion.name, "gap": own.notion.gap}
            | {"tolerance": level, **with_bounds("cost", own.costs.at(level))}
            | _rmse_at(own, level)
            for own in every
            for level in ROUND_TOLERANCES
            if own.method in LIMITS and (level < own.costs.best.unfairness or not level)
        ),
    }


def with_subset(how: str, task: Task) -> str:
    """Only the prepared task knows whether all of its dataset was there."""
    return ", ".join(filter(None, [task.origin.subset, how]))


def table_of(rows: Sequence[Mapping[str, Any]]) -> pd.DataFrame:
    """A second pair's labels keep their type, where pandas would make 1.0 of 1 beside a blank."""
    table = pd.DataFrame(rows)
    for name in table.select_dtypes(float).filter(regex="second_pair_(among|decision|.*group)$"):
        table[name] = pd.Series([row.get(str(name), np.nan) for row in rows], dtype=object)
    return table


def with_bounds(name: str, values: Sequence[Any] | np.ndarray) -> dict[str, Any]:
    return {name + end: value for end, value in zip(("", "_low", "_high"), values, strict=True)}


def pair_columns(pairs: Sequence[Pair], prefix: str = "") -> dict[str, Any]:
    return {
        f"{prefix}{which}_{name}": np.nan if value is None else value
        for which, pair in zip(("pair", "second_pair"), pairs, strict=False)
        for name, value in pair._asdict().items()
    }


def _rmse_at(curve: Curve, level: float) -> dict[str, float]:
    """That of the best within the tolerance, since a cost in squared units is hard to read."""
    if "rmse" not in curve.best._fields:
        return {}
    return {"rmse": (curve.costs.at(level).estimate - curve.costs.best.utility) ** 0.5}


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
        **with_bounds("cost", limit.resolved_cost),
        **with_bounds("half_cost", costs.half),
        **{name: best.pop(name) for name in list(best)[: len(AccuracyScore._fields)]},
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
        **pair_columns(costs.pairs),
    }
