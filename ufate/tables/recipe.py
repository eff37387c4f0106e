"""How a table becomes a task: which column is what. All that is wrong is told in one error."""

import warnings
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from difflib import get_close_matches
from itertools import pairwise
from typing import Any, Self

import numpy as np
import pandas as pd

from ufate.core.checks import Faults, listing
from ufate.core.labels import (
    Labels,
    check_labels,
    checked_weights,
    encode_classes,
    encode_clusters,
    encode_groups,
    positive_class,
)
from ufate.core.split import given_parts, given_split, split_rows
from ufate.core.task import Task
from ufate.tables.diagnostics import warn_of_doubtful_data
from ufate.tables.features import Columns, without_identifiers
from ufate.tables.reader import MEND_HEADER, FileFormat, column_named
from ufate.tables.spelling import (
    check_spelling,
    group_named,
    label_changes,
    label_column,
    label_named,
    mapped,
)
from ufate.tables.values import as_numbers

MOST_CLASSES, MOST_GROUPS = 50, 500
MOST_CHANCES = 400_000_000  # rows × classes × groups: the size of the posterior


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
    groups: Sequence[Any] = ()  # to study; by default all
    weight: str | None = None
    clusters: Sequence[str] = ()
    scores: Sequence[str] = ()

    def task(
        self,
        table: pd.DataFrame,
        split: Mapping[str, Any],
        features: pd.DataFrame | None = None,
        form: FileFormat | None = None,
        check: Callable[[Task], object] = id,
    ) -> Task:
        """`features` stands in for the other columns. The task's keep the table's index.

        What `check` finds wrong with the labelled rows is told with the rest.
        """
        form, changes = form or FileFormat(), {}
        with Faults() as faults:
            own = self.resolved(table, faults)
            columns_named(table, form.date_formats, "A column of dates", faults)
            with faults.kept():
                changes = own.label_changes(table)
                task = own.labelled(table, changes, form)
                with faults.kept():
                    check(task)
                task = own._split(task, split)
            if features is None:
                raw = table[own._feature_names(table)]
                columns = Columns.fit(raw, form, own.categorical, changes)
            else:
                raw = features.join(table[list(own.scores)])
                columns = Columns(dict.fromkeys(raw.columns, "number"))
        source = {"n_rows": int(table.index.max()) + 1, "scores": own.scores}
        source["given_split"] = bool(own.split_column)
        task = replace(task, features=raw.loc[task.features.index], source=source)
        task = columns.applied(task, table, own.roles)
        if features is None:
            warn_of_doubtful_data(task)
        return task

    def resolved(self, table: pd.DataFrame, faults: Faults) -> Self:
        """With each column spelled as the table has it. One that is not there is a fault.

        That of a label keeps its wrong name, and any other is left out.
        """
        self._check_header(table)

        def each(names: Iterable[str | None], role: str) -> list[str]:
            return columns_named(table, filter(None, names), role, faults)

        def one(name: str | None, role: str) -> str | None:
            return next(iter(each([name], role)), None)

        return replace(
            self,
            target=one(self.target, "The target column") or self.target,
            sensitive=[
                {**entry, "column": one(entry["column"], "A sensitive column") or entry["column"]}
                for entry in self.sensitive
            ],
            features=self.features and each(self.features, "A feature column"),
            exclude=each(self.exclude, "An excluded column"),
            categorical=each(self.categorical, "A categorical column"),
            split_column=one(self.split_column, "The split column"),
            weight=one(self.weight, "The weight column"),
            clusters=each(self.clusters, "A cluster column"),
            scores=each(self.scores, "A column of scores"),
        )

    @property
    def roles(self) -> dict[str, list[str]]:
        return {
            "target": [self.target],
            "sensitive": [entry["column"] for entry in self.sensitive],
            "split": list(filter(None, [self.split_column])),
            "weight": list(filter(None, [self.weight])),
            "cluster": list(self.clusters),
            "score": list(self.scores),
            "excluded": list(self.exclude),
        }

    def label_changes(
        self, table: pd.DataFrame, predictions: Sequence[str] = ()
    ) -> dict[str, dict[str, str]]:
        kinds = [[self.target, *predictions], *([name] for name in self.roles["sensitive"])]
        present = [[name for name in kind if name in table] for kind in kinds]
        return label_changes(table, self.relabel, present)

    def labelled(
        self, table: pd.DataFrame, changes: Mapping[str, Mapping[str, str]], form: FileFormat
    ) -> Task:
        """The rows that have a class and a group, all as test rows and with every column."""
        table = table.assign(**{name: mapped(table[name], own) for name, own in changes.items()})
        names, labels = [self.target, *self.roles["sensitive"]], {}
        if len(set(names)) < len(names):
            raise ValueError(f"The target and sensitive columns must differ: {listing(names)}.")
        with Faults() as faults:
            for name, entry in zip(names, [{}, *self.sensitive], strict=True):
                with faults.kept():
                    labels[name] = self._label_column(table, name, entry.get("bins"), form)
            known = pd.DataFrame(labels, table.index).dropna()
            table = table if len(known) == len(table) else table.loc[known.index]
            weights, clusters = None, None
            with faults.kept():
                if self.weight:
                    numbers, unread = as_numbers(table[self.weight], form)
                    role = f"The weight column {self.weight!r}"
                    weights = checked_weights(table[self.weight] if unread else numbers, role)
            if self.clusters:
                role = f"The cluster key {listing(self.clusters)}"
                clusters = encode_clusters(table[list(self.clusters)], role)
        role = f"The sensitive column {' × '.join(map(repr, names[1:]))}"
        y = encode_classes(known[self.target], f"The target column {self.target!r}")
        s = encode_groups(known[names[1:]], role)
        _check_count(len(s.names), MOST_GROUPS, role)
        task = Task(table, y, s, y.codes, self.positive_code(y), {}, weights, clusters)
        groups = [group_named(name, s.names) for name in self.groups]
        return (task.of_groups(groups) if groups else task).scored_whole()

    def complete_rows(self, column: pd.Series, role: str) -> pd.Series:
        """Rows with a gap go only if the user asked for it."""
        if gaps := column.isna().sum():
            found = f"{role} is missing in {gaps:,} of {len(column):,} rows."
            if not self.drop_missing:
                raise ValueError(f"{found} To leave them out, set drop_missing (--drop-missing).")
            warnings.warn(f"{found} They are left out.", stacklevel=2)
        return column.dropna()

    def positive_code(self, y: Labels) -> int | None:
        named = None if self.positive is None else label_named(self.positive, y.names)
        return positive_class(y.names, named)

    def _label_column(
        self, table: pd.DataFrame, name: str, bins: Sequence[float] | None, form: FileFormat
    ) -> pd.Series:
        kind, most = ("target", MOST_CLASSES) if name == self.target else ("sensitive", MOST_GROUPS)
        column_named(table, name, "The target column" if kind == "target" else "A sensitive column")
        role, column = f"The {kind} column {name!r}", _binned(label_column(table[name]), bins, form)
        with Faults() as faults:
            with faults.kept():
                self.complete_rows(column, role)
            check_spelling(column, role)
            check_labels(column.dropna(), role, "class" if kind == "target" else "group")
            _check_count(column.nunique(), most, role)
        return column

    def _check_header(self, table: pd.DataFrame) -> None:
        """Without the right header, whatever else seems wrong is not."""
        wanted = [self.target, *self.roles["sensitive"]]
        present = [str(name).casefold() for name in table]
        # In a first row of data, a column's number may well be among the values.
        spelled = (name.casefold() for name in wanted if not name.isdigit())
        near = any(get_close_matches(name, present, cutoff=0.75) for name in spelled)
        if not near and not {name.casefold() for name in wanted} <= set(present):
            raise ValueError(
                f"The columns are {listing(table)}, and not {listing(wanted)}. {MEND_HEADER}"
            )

    def _split(self, task: Task, split: Mapping[str, Any]) -> Task:
        if (chances := len(task.y) * len(task.y.names) * len(task.s.names)) > MOST_CHANCES:
            raise ValueError(
                f"Rows × classes × groups is {chances:,}, and the limit is {MOST_CHANCES:,}. "
                "Take a sample of the rows, or merge groups."
            )
        shared: dict[str, Any] = {name: split[name] for name in ("validation", "seed")} | {
            "clusters": task.clusters
        }
        if self.split_column:
            given = given_parts(task.features[self.split_column])
            return replace(task, parts=given_split(given, task.y, task.s, **shared))
        return replace(task, parts=split_rows(task.y, task.s, test=split["test"], **shared))

    def _feature_names(self, table: pd.DataFrame) -> list[str]:
        roles, chosen = self.roles, self.features
        if chosen is None:
            taken = {name for role, names in roles.items() if role != "score" for name in names}
            free = table[[name for name in table if name not in taken]]
            chosen = without_identifiers(free, [*self.scores, *self.categorical])
        if clash := {*chosen, *self.scores} & {self.target, self.split_column}:
            raise ValueError(
                f"{listing(clash)} cannot be a feature: it is the target or the split."
            )
        wanted = {*chosen, *self.scores, *roles["sensitive"] * self.sensitive_as_input}
        if not (names := [name for name in table.columns if name in wanted - {*self.exclude}]):
            raise ValueError("No feature column is left to predict from.")
        return names


def columns_named(
    table: pd.DataFrame, names: Iterable[str], role: str, faults: Faults
) -> list[str]:
    """Those that are there."""
    found = []
    for name in names:
        with faults.kept():
            found.append(column_named(table, name, role))
    return list(dict.fromkeys(found))


def _check_count(found: int, most: int, role: str) -> None:
    if found > most:
        raise ValueError(
            f"{role} has {found:,} distinct values, and the limit is {most}. Choose another "
            "column, or make fewer values of it, as with bins for a group."
        )


def _binned(column: pd.Series, bins: Sequence[float] | None, form: FileFormat) -> pd.Series:
    if not bins:
        return column
    coded = isinstance(column.dtype, pd.CategoricalDtype)
    column, unread = (column, column.unique()) if coded else as_numbers(column, form)
    if len(unread):
        raise ValueError(
            f"The column {column.name!r} is not numeric, so it cannot have bins: it holds "
            f"{listing(unread, 3)}."
        )
    if any(low >= high for low, high in pairwise(bins)):
        raise ValueError(f"The bins of {column.name!r} must rise, unlike {bins}.")
    between = [f"{low:.12g} to <{high:.12g}" for low, high in pairwise(bins)]
    names = [f"<{bins[0]:.12g}", *between, f"{bins[-1]:.12g}+"]
    return pd.cut(column.astype(float), [-np.inf, *bins, np.inf], right=False, labels=names)
