"""A study's curves, costs and groups, as the rows of its tables."""

import json
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from ufate.core.counts import Counts
from ufate.core.labels import group_name
from ufate.core.task import Task
from ufate.limits.placement import DISTANCES
from ufate.limits.tradeoff import Tradeoff

LIMITS = ("dst", "lst")
AUDIT_COLUMNS = [
    *("model", "notion", "accuracy", "unfairness", "unfairness_low", "unfairness_high"),
    *("accuracy_low", "accuracy_high", "lst_accuracy", "gap"),
    *("dst_accuracy", "dst_accuracy_low", "dst_accuracy_high", *DISTANCES.values()),
    *("region", "region_uncertain", "max_unfairness"),
]


def limits(
    task: Task, curves: Mapping[str, Mapping[str, Tradeoff]], max_unfairness: Mapping[str, float]
) -> dict[str, pd.DataFrame]:
    """curves.csv and costs.csv."""
    every = [curve for own in curves.values() for curve in own.values()]
    scored = task.counts(task.y.codes, "test")
    costs = pd.DataFrame(_cost_row(curve, scored) for curve in every if curve.method in LIMITS)
    if max_unfairness:
        costs["max_unfairness"] = costs["notion"].map(max_unfairness)
    return {"curves": pd.concat(map(_curve_rows, every), ignore_index=True), "costs": costs}


def groups(task: Task, models: Mapping[str, Counts]) -> pd.DataFrame:
    """A row for each model, group and class. Of two classes, the positive one says it all."""
    classes, parts = task.y.names, []
    shown = range(len(classes)) if len(classes) > 2 else [0 if task.positive == 0 else 1]
    for model, counts in models.items():
        for code in shown:
            truly, decided = np.indices((len(classes), len(classes))) == code
            shares = {
                "base_rate": (truly, truly | ~truly),
                "selection_rate": (decided, truly | ~truly),
                "true_positive_rate": (decided & truly, truly),
                "false_positive_rate": (decided & ~truly, ~truly),
            }
            table = {"model": model, "group": list(map(group_name, task.s.names))}
            table |= {"class": classes[code], "rows": counts.rows.sum(axis=0).astype(int)}
            for name, marks in shares.items():
                rates = counts.shares(*marks)
                values = np.where(np.isnan(rates.values), np.nan, [rates.values, *rates.bounds()])
                table |= with_bounds(name, values)
            parts.append(pd.DataFrame(table))
    return pd.concat(parts, ignore_index=True)


def with_bounds(name: str, values: Sequence[Any] | np.ndarray) -> dict[str, Any]:
    return {name + end: value for end, value in zip(("", "_low", "_high"), values, strict=True)}


def _curve_rows(curve: Tradeoff) -> pd.DataFrame:
    names = pd.DataFrame({"method": curve.method, "notion": curve.notion.name}, curve.points.index)
    band = "pointwise 95%" if curve.method in LIMITS else "range over seeds"
    return names.join(curve.points).assign(band=band, protocol=curve.protocol)


def _cost_row(limit: Tradeoff, scored: Counts) -> dict[str, Any]:
    notion, best = limit.notion, limit.unconstrained
    return {
        "method": limit.method,
        "notion": notion.name,
        "unfairness": limit.resolved_from,
        **with_bounds("cost", limit.cost_at()),
        **with_bounds("half_cost", limit.cost_at(best.unfairness / 2)),
        **{f"best_{name}": value for name, value in best._asdict().items()},
        "gap": notion.gap,
        "noise_floor": limit.noise_floor,
        "test_rows": round(scored.rows.sum()),
        "small_groups": json.dumps(limit.small_groups),
        "groups_left_out": json.dumps(notion.small_groups(scored, fewest=1)),
    }
