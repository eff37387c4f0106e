"""How a table becomes a task: which column is what."""

import warnings
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from contextlib import nullcontext
from dataclasses import asdict, dataclass, field, replace
from difflib import get_close_matches
from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd

from ufate.core import storage
from ufate.core.checks import Faults, check_lengths, listing, recorded_warnings
from ufate.core.labels import (
    Labels,
    as_frame,
    check_labels,
    checked_weights,
    encode_classes,
    encode_clusters,
    encode_groups,
    one_column,
    positive_class,
)
from ufate.core.split import VALIDATION_SHARE, given_parts, given_split, split_rows
from ufate.core.task import Task
from ufate.tables.diagnostics import warn_of_doubtful_data
from ufate.tables.features import KINDS, Columns, is_identifier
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

        All that is wrong is told at once, with what `check` finds wrong with the labelled rows.
        """
        form, changes = form or FileFormat(), {}
        self.check_header(table)
        with Faults() as faults:
            with faults.kept():
                changes = self._label_changes(table)
            with faults.kept():
                check(task := self.labelled(self.relabelled(table, changes=changes), form))
                task = self._split(task, split)
            with faults.kept():
                scores = _named(table, self.scores, "A column of scores")
                raw = (
                    self._features(table, faults)
                    if features is None
                    else features.join(table[scores])
                )
                codes = _named(table, self.categorical, "A categorical column", faults)
                _named(table, form.date_formats, "A column of dates", faults)
                columns = Columns(dict.fromkeys(raw.columns, "number"))
                columns = Columns.fit(raw, form, codes, changes) if features is None else columns
        source = {
            "n_rows": int(table.index.max()) + 1,
            "scores": scores,
            "given_split": bool(self.split_column),
        }
        task = _with_columns(
            replace(task, features=raw.loc[task.features.index], source=source), columns
        )
        if features is None:
            warn_of_doubtful_data(task)
        return replace(task, source=task.source | {"table": self.described(table, task, columns)})

    def relabelled(
        self,
        table: pd.DataFrame,
        predictions: Sequence[str] = (),
        changes: Mapping[str, Mapping[str, str]] | None = None,
    ) -> pd.DataFrame:
        changes = self._label_changes(table, predictions) if changes is None else changes
        return table.assign(**{name: mapped(table[name], own) for name, own in changes.items()})

    def labelled(self, table: pd.DataFrame, form: FileFormat | None = None) -> Task:
        """The rows that have a class and a group, all as test rows and with every column."""
        form, labels, weights, clusters = form or FileFormat(), {}, None, None
        entries = [("The target column", {"column": self.target})]
        entries += [("The sensitive column", entry) for entry in self.sensitive]
        with Faults() as faults:
            with faults.kept():
                self._label_names(table)
            for role, entry in entries:
                for name in _named(table, [entry["column"]], role, Faults()):
                    role, column = f"{role} {name!r}", label_column(table[name])
                    with faults.kept():
                        self.complete_rows(pd.DataFrame({role: column}))
                    with faults.kept():
                        labels[role] = column = _binned(column, entry.get("bins"), form)
                        check_spelling(column, role)
                        _check_count(column, role, is_target=entry is entries[0][1])
            known = pd.DataFrame(labels, table.index).dropna()
            with faults.kept():
                for name in _named(table, filter(None, [self.weight]), "The weight column"):
                    numbers, unread = as_numbers(own := table.loc[known.index, name], form)
                    weights = checked_weights(
                        own if unread else numbers, f"The weight column {name!r}"
                    )
            with faults.kept():
                if names := _named(table, self.clusters, "A cluster column"):
                    key = table.loc[known.index, names]
                    clusters = encode_clusters(key, f"The cluster key {listing(names)}")
        both = " × ".join(map(repr, self._label_names(table)[1:]))
        y = encode_classes(known.iloc[:, 0], known.columns[0])
        s = encode_groups(known.iloc[:, 1:], f"The sensitive column {both}")
        _check_count(pd.Series(s.codes), f"The sensitive column {both}", is_target=False)
        task = Task(
            table.loc[known.index], y, s, y.codes, self.positive_code(y), {}, weights, clusters
        )
        return _of_groups(task.scored_whole(), self.groups)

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

    def described(
        self, table: pd.DataFrame, task: Task, columns: Columns, predictions: Sequence[str] = ()
    ) -> list[dict[str, Any]]:
        """Every column's role, how it was read, and how much of it is missing."""
        roles = {
            "target": [self.target],
            "sensitive": [entry["column"] for entry in self.sensitive],
            "split": [self.split_column],
            "weight": [self.weight],
            "cluster": self.clusters,
            "prediction": predictions,
            "score": self.scores,
            "excluded": self.exclude,
        }
        return described(table, task, columns, roles)

    def check_header(self, table: pd.DataFrame) -> None:
        """Without the right header, whatever else seems wrong is not."""
        wanted = [self.target, *(entry["column"] for entry in self.sensitive)]
        present = {str(name).casefold() for name in table}
        near = any(
            get_close_matches(name.casefold(), present, cutoff=0.75)
            for name in wanted
            if not name.isdigit()
        )
        if not near and not {name.casefold() for name in wanted} <= present:
            raise ValueError(
                f"The columns are {listing(table.columns)}, and not {listing(wanted)}. {MEND_HEADER}"
            )

    def _split(self, task: Task, split: Mapping[str, Any]) -> Task:
        if (chances := len(task.y) * len(task.y.names) * len(task.s.names)) > MOST_CHANCES:
            raise ValueError(
                f"Rows × classes × groups is {chances:,}, and the limit is {MOST_CHANCES:,}. "
                "Take a sample of the rows, or merge groups."
            )
        shared = {
            "validation": split["validation"],
            "seed": split["seed"],
            "clusters": task.clusters,
        }
        for name in _named(task.features, filter(None, [self.split_column]), "The split column"):
            return replace(
                task, parts=given_split(given_parts(task.features[name]), task.y, task.s, **shared)
            )
        return replace(task, parts=split_rows(task.y, task.s, test=split["test"], **shared))

    def _label_changes(
        self, table: pd.DataFrame, predictions: Sequence[str] = ()
    ) -> dict[str, dict[str, str]]:
        target, *sensitive = self._label_names(table)
        kinds = [[target, *predictions], *([name] for name in sensitive)]
        return label_changes(table, self.relabel, kinds)

    def _label_names(self, table: pd.DataFrame) -> list[str]:
        wanted = [self.target, *(entry["column"] for entry in self.sensitive)]
        with Faults() as faults:
            names = _named(table, wanted[:1], "The target column", faults)
            names += _named(table, wanted[1:], "A sensitive column", faults)
        if len(set(names)) < len(names):
            raise ValueError(f"The target and sensitive columns must differ: {listing(names)}.")
        return names

    def _features(self, table: pd.DataFrame, faults: Faults) -> pd.DataFrame:
        def found(names: Iterable[str | None]) -> list[str]:
            """Any that is not there has been told of."""
            return _named(table, filter(None, names), "", Faults())

        sensitive = found(entry["column"] for entry in self.sensitive)
        kept_out = found([self.target, self.split_column])
        excluded = _named(table, self.exclude, "An excluded column", faults)
        if self.features is None:
            others = [*kept_out, *sensitive, *excluded, *found([self.weight, *self.clusters])]
            named = found([*self.scores, *self.categorical])
            chosen = without_identifiers(table.drop(columns=others), named)
        elif clash := set(chosen := _named(table, self.features, "A feature column", faults)) & set(
            kept_out
        ):
            raise ValueError(
                f"{listing(clash)} cannot be a feature: it is the target or the split."
            )
        chosen += [*sensitive * self.sensitive_as_input, *found(self.scores)]
        if not (names := [name for name in table if name in chosen and name not in excluded]):
            raise ValueError("No feature column is left to predict from.")
        return table[names]


def task_of_arrays(
    X: Any, y: Any, s: Any, test_rows: Any, seed: int, groups: Sequence[Any] | None, **given: Any
) -> Task:
    """A Python caller's inputs, read as a file's columns are, with labels that can be stored."""
    with recorded_warnings(show=False) as notes:
        task = Task.of(X, y, s, **given)
        n_rows, names = len(task.y), (tuple(map(_storable, own.names)) for own in (task.y, task.s))
        task = replace(
            task, y=Labels(task.y.codes, next(names)), s=Labels(task.s.codes, next(names))
        )
        task = _of_groups(task, [_storable(name) for name in groups or ()])
        if is_given := np.ndim(test_rows) > 0:
            check_lengths(test_rows=test_rows, y=range(n_rows))
            test_rows = np.asarray(test_rows)[task.features.index]
        task = cleaned_task(task.split(test_rows, seed, VALIDATION_SHARE))
        warn_of_doubtful_data(task)
    for note in notes:
        warnings.warn(note, stacklevel=3)
    columns = [name or "the groups" for name in as_frame(s, "sensitive_features").columns]
    target = str(one_column(y, "y").name or "y")
    recipe = {"target": target, "sensitive": [{"column": str(name)} for name in columns]}
    source = storage.provenance({"recipe": recipe, "split": {"seed": seed}})
    source |= {"n_rows": n_rows, "notes": notes, "given_split": is_given}
    return replace(task, source=task.source | source)


def cleaned_task(task: Task) -> Task:
    table = task.features.rename(columns=lambda name: str(name).strip())
    if table.columns.has_duplicates:
        repeated = table.columns[table.columns.duplicated()].unique()
        raise ValueError(f"X has more than one column named {listing(repeated)}.")
    kept = without_identifiers(table, task.source.get("scores", [])) or list(table)
    columns = Columns.fit(table[kept], FileFormat())
    task = _with_columns(replace(task, features=table), columns)
    return replace(task, source=task.source | {"table": described(table, task, columns, {})})


def _with_columns(raw: Task, columns: Columns) -> Task:
    source = raw.source | {"columns": asdict(columns)}
    return replace(raw, features=columns(raw.features), source=source)


def _of_groups(task: Task, groups: Sequence[Any]) -> Task:
    return task.of_groups([group_named(name, task.s.names) for name in groups]) if groups else task


def _named(
    table: pd.DataFrame, names: Iterable[str], role: str, faults: Faults | None = None
) -> list[str]:
    """With `faults`, those that are there."""
    found = []
    for name in names:
        with faults.kept() if faults else nullcontext():
            found.append(column_named(table, name, role))
    return found


def without_identifiers(table: pd.DataFrame, named: Collection[str] = ()) -> list[str]:
    """The names of its other columns."""
    if keys := [name for name in table if name not in named and is_identifier(table[name])]:
        warnings.warn(
            f"Taken for an index or an identifier, and so not a feature: {listing(keys)}. To use "
            "one, name the features (--feature), or in Python make it a float or a category.",
            stacklevel=2,
        )
    return [name for name in table if name not in keys]


def described(
    table: pd.DataFrame, task: Task, columns: Columns, roles: Mapping[str, Sequence[str | None]]
) -> list[dict[str, Any]]:
    rows = []
    for name, column in table.items():
        own = [
            role
            for role, names in roles.items()
            if str(name).casefold() in {str(n).strip().casefold() for n in names}
        ]
        how = (
            "numbers"
            if column.dtype.kind in "iuf"
            else "times"
            if column.dtype.kind in "mM"
            else "text"
        )
        if name in columns.kinds:
            own, column = [*own, "feature"], task.features[name]
            how = KINDS[columns.kinds[str(name)]] + (
                f", as {spelling}" if (spelling := columns.date_formats.get(str(name))) else ""
            )
        idle = (
            "identifier, not used"
            if columns.kinds and not own and is_identifier(column)
            else "not used"
        )
        rows.append(
            {
                "column": name,
                "role": ", ".join(own) or idle,
                "read_as": how,
                "missing": int(column.isna().sum()),
                "rows": len(column),
            }
        )
    return rows


def _check_count(column: pd.Series, role: str, *, is_target: bool) -> None:
    most = MOST_CLASSES if is_target else MOST_GROUPS
    (encode_classes if is_target else check_labels)(column.dropna(), role)
    if (found := column.nunique()) > most:
        raise ValueError(
            f"{role} has {found:,} distinct values, and the limit is {most}. Choose another "
            "column, or make fewer values of it, as with bins for a group."
        )


def _storable(label: Any) -> Any:
    """A label that JSON has no type for, such as an interval from pandas.cut, becomes its text."""
    if isinstance(label, tuple):
        return tuple(map(_storable, label))
    return label if isinstance(label, str | int | float) else str(label)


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
