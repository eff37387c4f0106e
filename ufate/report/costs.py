"""A limit as rows of curves.csv, and what it says that fairness costs as a row of costs.csv."""

import json
from typing import Any

import numpy as np
import pandas as pd

from ufate.fairness.counts import Floats, group_sizes
from ufate.frontier.tradeoff import Tradeoff


def cost_row(limit: Tradeoff, counts: Floats) -> dict[str, Any]:
    """`counts` is any classifier's table on the scored rows."""
    measure, curve = limit.measure, limit.curve
    absent = (group_sizes(counts, measure.strata) == 0).any(axis=0)
    best_at = float(curve.unfairness[np.argmax(curve.accuracy >= curve.accuracy[-1])])
    best, ends = limit.interval_at(1), ("", "_low", "_high")
    return {
        "method": limit.method,
        "notion": measure.notion,
        "unfairness": limit.resolved_from,
        **{f"cost{end}": value for end, value in zip(ends, limit.cost_at(), strict=True)},
        "best_accuracy": float(curve.accuracy[-1]),
        "best_accuracy_low": best.low,
        "best_accuracy_high": best.high,
        "best_unfairness": best_at,
        **{f"half_cost{end}": v for end, v in zip(ends, limit.cost_at(best_at / 2), strict=True)},
        "gap": measure.gap,
        "noise_floor": limit.noise_floor,
        "test_rows": round(counts.sum()),
        "small_groups": json.dumps(limit.small_groups),
        "groups_left_out": json.dumps([measure.groups[index] for index in np.flatnonzero(absent)]),
    }


def limit_curve(limit: Tradeoff) -> pd.DataFrame:
    first = pd.DataFrame(
        {"method": limit.method, "notion": limit.measure.notion}, limit.points.index
    )
    protocol = "exact" if limit.method == "lst" else "held-out"
    return first.join(limit.points).assign(band="pointwise 95%", protocol=protocol)
