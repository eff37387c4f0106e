"""How a table becomes a task: which column is what."""

import warnings
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd

from ufate.checks import listing
from ufate.data.features import feature_column
from ufate.data.labels import Labels, encode_classes, encode_groups, positive_class
from ufate.data.reader import MEND_HEADER, column_named
from ufate.data.relabel import relabelled
from ufate.data.spelling import check_spelling, label_column, label_named
from ufate.data.split import given_split, split_rows
from ufate.data.task import Task

MOST_CLASSES, MOST_GROUPS = 50, 500
MOST_CHANCES = 200_000_000  # rows × classes × groups: the size of the posterior


@dataclass(frozen=True, kw_only=True)
class Recipe:
    """The fields are the keys of a task in the config, which docs/config.md explains."""

    target: str
    sensitive: Sequence[Mapping[str, Any]]  # {column, bins} entries
    positive: Any = None
    features: Sequence[str] | None = None
    exclude: Sequence[str] = ()
    categorical: Sequence[str] = ()
    sensitive_as_input: bool = False
    split_column: str | None = None
    relabel: Mapping[str, Any] = field(default_factory=dict)
    drop_missing: bool = False

    def task(
        self, table: pd.DataFrame, split: Mapping[str, Any], features: pd.DataFrame | None = None
    ) -> Task:
        """`features` stands in for the other columns. The task's keep the table's index."""
        table, y, s = self.labelled(self.relabelled(table))
        if (chances := len(y) * len(y.names) * len(s.names)) > MOST_CHANCES:
            raise ValueError(
                f"Rows × classes × groups is {chances:,}, and the limit is {MOST_CHANCES:,}. "
                "Take a sample of the rows, or merge groups."
            )
        x = self._features(table) if features is None else features.loc[table.index]
        if self.split_column:
            column = table[column_named(table, self.split_column, "The split column")]
            parts = given_split(column, y, s, validation=split["validation"], seed=split["seed"])
        else:
            parts = split_rows(y, s, **split)
        return Task(x, y, s, parts, self.positive_code(y))

    def relabelled(self, table: pd.DataFrame, predictions: Sequence[str] = ()) -> pd.DataFrame:
        target, *sensitive = self._label_names(table)
        kinds = [[target, *predictions], *([name] for name in sensitive)]
        return relabelled(table, self.relabel, kinds)

    def labelled(self, table: pd.DataFrame) -> tuple[pd.DataFrame, Labels, Labels]:
        """The rows that have a class and a group, with those."""
        target, *sensitive = self._label_names(table)
        labels = {f"The target column {target!r}": label_column(table[target])}
        for name, entry in zip(sensitive, self.sensitive, strict=True):
            column = label_column(table[name])
            labels[f"The sensitive column {name!r}"] = _binned(column, entry.get("bins"))
        for role, column in labels.items():
            check_spelling(column, role)
        known = self.complete_rows(pd.DataFrame(labels))
        y = encode_classes(known.iloc[:, 0], known.columns[0])
        both = " × ".join(map(repr, sensitive))
        s = encode_groups(known.iloc[:, 1:], f"The sensitive column {both}")
        for name, found, most in ((repr(target), y, MOST_CLASSES), (both, s, MOST_GROUPS)):
            if len(found.names) > most:
                raise ValueError(
                    f"{name} has {len(found.names):,} distinct values, and the limit is {most}. "
                    "Choose another column, or make fewer values of it, as with bins for a group."
                )
        return table.loc[known.index], y, s

    def complete_rows(self, columns: pd.DataFrame) -> pd.DataFrame:
        """Each column is named for its role. Rows with a gap go only if the user asked for it."""
        gaps = [f"{role} is missing in {n:,}" for role, n in columns.isna().sum().items() if n]
        if gaps:
            found = f"{'. '.join(f'{gap} of {len(columns):,} rows' for gap in gaps)}."
            if not self.drop_missing:
                raise ValueError(f"{found} To leave them out, set drop_missing (--drop-missing).")
            warnings.warn(f"{found} They are left out.", stacklevel=2)
        return columns.dropna()

    def positive_code(self, y: Labels) -> int | None:
        named = None if self.positive is None else label_named(self.positive, y.names)
        return positive_class(y.names, named)

    def _label_names(self, table: pd.DataFrame) -> list[str]:
        wanted = [self.target, *(entry["column"] for entry in self.sensitive)]
        present = {str(name).casefold() for name in table.columns}
        try:
            names = [column_named(table, self.target, "The target column")]
            names += [column_named(table, name, "A sensitive column") for name in wanted[1:]]
        except ValueError as error:
            no_header = present.isdisjoint(name.casefold() for name in wanted)
            raise ValueError(f"{error} {MEND_HEADER if no_header else ''}".strip()) from None
        if len(set(names)) < len(names):
            raise ValueError(f"The target and sensitive columns must differ: {listing(names)}.")
        return names

    def _features(self, table: pd.DataFrame) -> pd.DataFrame:
        def named(names: Sequence[str], role: str) -> list[str]:
            return [column_named(table, name, role) for name in names]

        target, *sensitive = self._label_names(table)
        kept_out = [target, *named([self.split_column] if self.split_column else [], "The split")]
        if self.features is None:
            chosen = list(table.columns.drop([*kept_out, *sensitive]))
        elif clash := set(chosen := named(self.features, "A feature column")) & set(kept_out):
            raise ValueError(
                f"{listing(clash)} cannot be a feature: it is the target or the split."
            )
        chosen += sensitive if self.sensitive_as_input else []
        excluded = named(self.exclude, "An excluded column")
        codes = named(self.categorical, "A categorical column")
        names = [name for name in table.columns if name in chosen and name not in excluded]
        if not names:
            raise ValueError("No feature column is left to predict from.")
        return pd.DataFrame({name: feature_column(table[name], name in codes) for name in names})


def _binned(column: pd.Series, bins: Sequence[float] | None) -> pd.Series:
    if not bins:
        return column
    if not pd.api.types.is_numeric_dtype(column):
        raise ValueError(f"The column {column.name!r} is not numeric, so it cannot have bins.")
    if any(low >= high for low, high in pairwise(bins)):
        raise ValueError(f"The bins of {column.name!r} must rise, unlike {bins}.")
    between = [f"{low:.12g} to <{high:.12g}" for low, high in pairwise(bins)]
    names = [f"<{bins[0]:.12g}", *between, f"{bins[-1]:.12g}+"]
    return pd.cut(column.astype(float), [-np.inf, *bins, np.inf], right=False, labels=names)
