"""How a table becomes a task: which column is what."""

import warnings
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field, replace
from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd

from ufate.core import storage
from ufate.core.checks import listing, recorded_warnings
from ufate.core.labels import (
    Labels,
    as_frame,
    encode_classes,
    encode_groups,
    one_column,
    positive_class,
)
from ufate.core.split import VALIDATION_SHARE, given_split, split_rows
from ufate.core.task import Task
from ufate.tables.features import Columns, warn_of_giveaways
from ufate.tables.reader import MEND_HEADER, FileFormat, column_named
from ufate.tables.spelling import check_spelling, label_changes, label_column, label_named, mapped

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
        self,
        table: pd.DataFrame,
        split: Mapping[str, Any],
        features: pd.DataFrame | None = None,
        form: FileFormat | None = None,
    ) -> Task:
        """`features` stands in for the other columns. The task's keep the table's index."""
        changes = self._label_changes(table)
        source: storage.Header = {"n_rows": int(table.index.max()) + 1}
        known, y, s = self.labelled(self.relabelled(table, changes=changes))
        if (chances := len(y) * len(y.names) * len(s.names)) > MOST_CHANCES:
            raise ValueError(
                f"Rows × classes × groups is {chances:,}, and the limit is {MOST_CHANCES:,}. "
                "Take a sample of the rows, or merge groups."
            )
        if self.split_column:
            column = known[column_named(table, self.split_column, "The split column")]
            parts = given_split(column, y, s, validation=split["validation"], seed=split["seed"])
        else:
            parts = split_rows(y, s, **split)
        raw = (self._features(table) if features is None else features).loc[known.index]
        task = Task(raw, y, s, parts, self.positive_code(y), source)
        if features is not None:
            numbers = Columns(dict.fromkeys(features.columns, "number"))
            return replace(task, source=source | {"columns": asdict(numbers)})
        codes = [column_named(table, name, "A categorical column") for name in self.categorical]
        return _with_features(task, Columns.fit(raw, form or FileFormat(), codes, changes))

    def relabelled(
        self,
        table: pd.DataFrame,
        predictions: Sequence[str] = (),
        changes: Mapping[str, Mapping[str, str]] | None = None,
    ) -> pd.DataFrame:
        changes = self._label_changes(table, predictions) if changes is None else changes
        return table.assign(**{name: mapped(table[name], own) for name, own in changes.items()})

    def _label_changes(
        self, table: pd.DataFrame, predictions: Sequence[str] = ()
    ) -> dict[str, dict[str, str]]:
        target, *sensitive = self._label_names(table)
        kinds = [[target, *predictions], *([name] for name in sensitive)]
        return label_changes(table, self.relabel, kinds)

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
        names = [name for name in table.columns if name in chosen and name not in excluded]
        if not names:
            raise ValueError("No feature column is left to predict from.")
        return table[names]


def task_of_arrays(X: Any, y: Any, s: Any, pos_label: Any, test_rows: Any, seed: int) -> Task:
    """A Python caller's inputs, read as a file's columns are, with labels that can be stored."""
    with recorded_warnings() as notes:
        task = Task.of(X, y, s, pos_label, test_rows, seed, VALIDATION_SHARE)
        table = task.features.reset_index(drop=True).rename(columns=lambda name: str(name).strip())
        if table.columns.has_duplicates:
            repeated = table.columns[table.columns.duplicated()].unique()
            raise ValueError(f"X has more than one column named {listing(repeated)}.")
        target = one_column(y, "y").name
        columns = [name or "the groups" for name in as_frame(s, "sensitive_features").columns]
        recipe = {"target": str(target or "y"), "sensitive": [{"column": str(c)} for c in columns]}
        source = storage.provenance({"recipe": recipe, "split": {"seed": seed}})
        classes, groups = (
            Labels(own.codes, tuple(map(_storable, own.names))) for own in (task.y, task.s)
        )
        source |= {"n_rows": len(table), "notes": notes}
        task = Task(table, classes, groups, task.parts, task.positive, source)
        return _with_features(task, Columns.fit(table, FileFormat()))


def _with_features(raw: Task, columns: Columns) -> Task:
    source = raw.source | {"columns": asdict(columns)}
    task = replace(raw, features=columns(raw.features), source=source)
    warn_of_giveaways(task)
    return task


def _storable(label: Any) -> Any:
    """A label that JSON has no type for, such as an interval from pandas.cut, becomes its text."""
    if isinstance(label, tuple):
        return tuple(map(_storable, label))
    return label if isinstance(label, str | int | float) else str(label)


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
