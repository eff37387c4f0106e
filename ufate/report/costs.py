"""A limit as rows of curves.csv, and what it says that fairness costs as a row of costs.csv."""

import json
from typing import Any

import numpy as np
import pandas as pd

from ufate.fairness.counts import Floats, group_sizes
from ufate.frontier.tradeoff import Tradeoff


def cost_row(limit: Tradeoff, counts: Floats) -> dict[str, Any]:
    """`counts` is any classifier's table on the scored rows."""
    measure = limit.measure
    absent = (group_sizes(counts, measure.strata) == 0).any(axis=0)
    best, ends = limit.unconstrained, ("", "_low", "_high")
    half = limit.cost_at(best.unfairness / 2)
    return {
        "method": limit.method,
        "notion": measure.notion,
        "unfairness": limit.resolved_from,
        **{f"cost{end}": value for end, value in zip(ends, limit.cost_at(), strict=True)},
        **{f"half_cost{end}": value for end, value in zip(ends, half, strict=True)},
        **{f"best_{name}": value for name, value in best._asdict().items()},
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
