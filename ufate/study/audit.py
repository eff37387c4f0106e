"""A user's models against a study: their scores, their place, and whether we have a fairer one."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from ufate.limits.paired import alternative_to
from ufate.limits.placement import DISTANCES, Plane
from ufate.study.tables import pair_columns
from ufate.tables.predictions import Decisions

FIRST = [
    *("model", "notion", "accuracy", "unfairness", "unfairness_low", "unfairness_high"),
    *("accuracy_low", "accuracy_high", "lst_accuracy", "gap"),
    *("dst_accuracy", "dst_accuracy_low", "dst_accuracy_high", *DISTANCES.values()),
    *("region", "region_uncertain", "max_unfairness"),
]
ALTERNATIVE = ["unfairness", "utility", "accuracy"]


def placed(planes: Mapping[str, Plane], decisions: Mapping[str, np.ndarray]) -> pd.DataFrame:
    """A row for each notion and model, from its class codes for all of the task's rows."""
    return pd.DataFrame(
        {"model": model, **plane.place(plane.sample.one_hot(own))}
        for plane in planes.values()
        for model, own in decisions.items()
    )


def audit_table(
    planes: Mapping[str, Plane], models: Sequence[Decisions], margin: float
) -> pd.DataFrame:
    rows = []
    for plane in planes.values():
        for model in models:
            chances = plane.sample.one_hot(model.codes)
            row = {"model": model.name, **plane.place(chances)}
            row |= pair_columns(plane.sample.notion.widest_pair(plane.sample.counts(chances)))
            row |= _alternative(plane, chances, margin)
            rows.append(row | {"column": model.column, "threshold": model.threshold})
    table = pd.DataFrame(rows).assign(margin=margin)
    first = [name for name in FIRST if name in table]
    return table[[*first, *table.columns.drop(first)]]


def _alternative(plane: Plane, chances: np.ndarray, margin: float) -> dict[str, Any]:
    if not plane.ladder:
        return {}
    found = alternative_to(plane.ladder, plane.sample, chances, margin)
    names = [name + end for name in ALTERNATIVE for end in ("", "_low", "_high")]
    return {
        "alternative": "found" if found else "not found",
        **{f"alternative_{n}": getattr(found.score, n) if found else np.nan for n in names},
        "alternative_level": found.level if found else np.nan,
    }
