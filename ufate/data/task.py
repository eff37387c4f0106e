"""A task: features, classes and groups, split three ways."""

from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ufate import storage
from ufate.checks import check_choice
from ufate.data.labels import Codes, Labels, encode_classes, encode_groups, positive_class
from ufate.data.split import PARTS, split_rows

PROTOCOLS = ("held-out", "in-sample")


@dataclass(frozen=True, eq=False)
class Task:
    features: pd.DataFrame
    y: Labels
    s: Labels
    parts: Codes
    positive: int | None

    @classmethod
    def from_table(
        cls,
        table: pd.DataFrame,
        *,
        target: str,
        sensitive: list[dict[str, Any]],
        positive: Any,
        split: dict[str, Any],
    ) -> Self:
        """`sensitive` lists {column, bins} entries. Every column but the target is a feature."""
        check_choice("target", target, table.columns)
        features = table.drop(columns=target)
        columns = [_group_column(features, **entry) for entry in sensitive]
        y = encode_classes(table[target], f"The target column {target!r}")
        names = " × ".join(repr(entry["column"]) for entry in sensitive)
        s = encode_groups(pd.concat(columns, axis=1), f"The sensitive column {names}")
        return cls(features, y, s, split_rows(y, s, **split), positive_class(y.names, positive))

    def rows(self, part: str) -> NDArray[np.bool_]:
        return self.parts == PARTS.index(part)

    def fitting_rows(self, protocol: str) -> NDArray[np.bool_]:
        """Both protocols score the test rows; `in-sample` has also been trained on them."""
        check_choice("protocol", protocol, PROTOCOLS)
        return self.rows("train") | (protocol == "in-sample")

    def save(self, path: Path, provenance: storage.Header) -> None:
        table = self.features.add_prefix("x:").assign(
            y=self.y.codes, s=self.s.codes, part=self.parts
        )
        header = {
            "classes": self.y.names,
            "groups": self.s.names,
            "positive": self.positive,
            # Parquet forgets that a column of numbers was categorical.
            "categorical": self.features.select_dtypes("category").columns.tolist(),
        }
        storage.write_table(path, table, header | provenance)

    @classmethod
    def load(cls, path: Path) -> Self:
        table, header = storage.read_table(path)
        y, s, parts = (table.pop(name).to_numpy() for name in ("y", "s", "part"))
        features = table.rename(columns=lambda name: name.removeprefix("x:"))
        groups = [tuple(name) if isinstance(name, list) else name for name in header["groups"]]
        return cls(
            features.astype(dict.fromkeys(header["categorical"], "category")),
            Labels(y, tuple(header["classes"])),
            Labels(s, tuple(groups)),
            parts,
            header["positive"],
        )


def _group_column(table: pd.DataFrame, column: str, bins: list[float] | None = None) -> pd.Series:
    check_choice("A sensitive column", column, table.columns)
    if not bins:
        return table[column]
    if not pd.api.types.is_numeric_dtype(table[column]):
        raise ValueError(f"The column {column!r} is not numeric, so it cannot have bins.")
    if any(low >= high for low, high in pairwise(bins)):
        raise ValueError(f"The bins of {column!r} must rise, unlike {bins}.")
    between = [f"{low:.12g} to <{high:.12g}" for low, high in pairwise(bins)]
    names = [f"<{bins[0]:.12g}", *between, f"{bins[-1]:.12g}+"]
    return pd.cut(table[column], [-np.inf, *bins, np.inf], right=False, labels=names)
