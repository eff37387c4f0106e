"""Each group's size and rates under one classifier, as the rows of groups.csv."""

from typing import Any

import numpy as np
import pandas as pd

from ufate.fairness.counts import Floats
from ufate.fairness.intervals import MISS, exact_limits


def group_name(group: Any) -> Any:
    return " × ".join(map(str, group)) if isinstance(group, tuple | list) else group


def group_rates(
    counts: Floats, classes: tuple[Any, ...], groups: tuple[Any, ...], positive: int | None
) -> pd.DataFrame:
    """A row for each group and class. Of two classes, one says it all: the positive, if known."""
    shown = range(len(classes)) if len(classes) > 2 else [1 if positive is None else positive]
    sizes, tables = counts.sum(axis=(0, 2)), []
    for code in shown:
        truly, called = counts[code].sum(axis=1), counts[:, :, code].sum(axis=0)
        hits = counts[code, :, code]
        fractions = {
            "base_rate": (truly, sizes),
            "selection_rate": (called, sizes),
            "true_positive_rate": (hits, truly),
            "false_positive_rate": (called - hits, sizes - truly),
        }
        table: dict[str, Any] = {"group": list(map(group_name, groups)), "class": classes[code]}
        table["rows"] = np.rint(sizes).astype(int)
        for name, (part, whole) in fractions.items():
            some = whole > 0.5
            values = part / np.where(some, whole, 1), *exact_limits(part, whole, MISS)
            for end, value in zip(("", "_low", "_high"), values, strict=True):
                table[name + end] = np.where(some, value, np.nan)
        tables.append(pd.DataFrame(table))
    return pd.concat(tables, ignore_index=True)
