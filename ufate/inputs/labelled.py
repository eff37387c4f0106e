"""A table's rows with their targets, groups, weights and clusters: a task without features."""

from collections.abc import Mapping, Sequence
from itertools import pairwise

import numpy as np
import pandas as pd

from ufate.checks import ErrorCollector, listing
from ufate.inputs.columns import column_named
from ufate.inputs.extremes import check_for_codes
from ufate.inputs.labels import (
    check_labels,
    checked_weights,
    encode_classes,
    encode_clusters,
    encode_groups,
    encode_levels,
    label_column,
    quantities,
)
from ufate.inputs.predictions import labels_of
from ufate.inputs.probable_groups import probable_groups
from ufate.inputs.spec import TaskSpec
from ufate.inputs.spelling import check_spelling, group_named
from ufate.inputs.split import PARTS
from ufate.inputs.target import SIDES, Absent, Classes, Quantity, Target
from ufate.inputs.task import Task
from ufate.inputs.values import ALWAYS_MISSING, FileFormat, as_numbers, as_written
from ufate.metrics.groups import UNKNOWN
from ufate.metrics.labels import Labels
from ufate.notes import add_note

MAX_CLASSES, MAX_GROUPS = 50, 500
MANY_NUMBERS = 5  # so many numeric classes may well be ordered
SQUARED_HINT = 'give --utility squared (utility="squared")'


def labelled_rows(
    table: pd.DataFrame, spec: TaskSpec, form: FileFormat, complete: Sequence[str]
) -> Task:
    """The rows that have a target, a group and a value in each of the `complete` roles' columns.

    All of them are test rows.
    """
    if len(set(spec.label_columns)) < len(spec.label_columns):
        raise ValueError(
            f"The target and sensitive columns must differ: {listing(spec.label_columns)}."
        )
    is_quantity = spec.numeric and not _has_two_classes(table, spec, form)
    weights = None
    with ErrorCollector() as errors:
        labels = _label_columns(table, spec, form, is_quantity, errors).dropna()
        for role in complete:
            for name in spec.roles[role]:
                column = table[name] if len(labels) == len(table) else table[name][labels.index]
                with errors.collect():
                    spec.complete_rows(column, f"The {role} column {name!r}")
                if column.hasnans:
                    labels = labels[column.notna()]
        if len(labels) < len(table):
            table = table.loc[labels.index]
        if spec.weight:
            role = f"The weight column {spec.weight!r}"
            weights = checked_weights(table[spec.weight], role, form)

    target: Target
    if not spec.target:
        target = _absent(table, spec)
    elif is_quantity:
        target = _quantity(labels[spec.target], spec, form)
    else:
        y = encode_classes(labels[spec.target], f"The target column {spec.target!r}")
        target = Classes(y, spec.positive_code(y.names))
    probable = None
    if spec.group_probabilities:
        s, probable = probable_groups(table, spec.group_probabilities, weights, form)
    else:
        s = _groups(labels, spec)
    task = Task(
        features=table[[]],
        target=target,
        s=s,
        parts=np.full(len(table), PARTS.index("test"), np.int8),
        spec=spec,
        weights=weights,
        clusters=encode_clusters(table[list(spec.clusters)]) if spec.clusters else None,
        probable_groups=probable,
    )
    if spec.groups:
        return task.of_groups([group_named(name, s.names) for name in spec.groups])
    return task


def _has_two_classes(table: pd.DataFrame, spec: TaskSpec, form: FileFormat) -> bool:
    """Two numbers other than 0 and 1 are a quantity, unless one is named as the positive class."""
    if spec.target not in table:
        return False
    distinct = pd.Series(table[spec.target].dropna().unique())
    if distinct.dtype.kind == "b":
        return True
    if len(distinct) != 2:
        return False
    numbers, unread = as_numbers(distinct, form)
    return bool(unread) or spec.positive is not None or set(numbers) == {0, 1}


def _absent(table: pd.DataFrame, spec: TaskSpec) -> Absent:
    if spec.numeric:
        return Absent(len(table), SIDES, Quantity.positive)
    labels = labels_of(table[list(spec.predictions)], spec.positive, spec.thresholded)
    return Absent(len(table), labels, spec.positive_code(labels))


def _quantity(column: pd.Series, spec: TaskSpec, form: FileFormat) -> Quantity:
    role = f"The target column {spec.target!r}"
    values = quantities(column, role, form)
    if spec.positive is not None:
        raise ValueError(f"{role} is a quantity, so it has no positive class.")
    if not np.ptp(values):
        raise ValueError(f"{role} is {values[0]:g} in every row, so there is nothing to predict.")
    return Quantity(values)


def _groups(labels: pd.DataFrame, spec: TaskSpec) -> Labels:
    names = spec.roles["sensitive"]
    role = f"The sensitive column {' × '.join(map(repr, names))}"
    if spec.sensitive[0].get("continuous"):
        groups = encode_levels(labels[names[0]], role, MAX_GROUPS)
    else:
        groups = encode_groups(labels[names], role)
    _check_count(len(groups.names), MAX_GROUPS, role)
    return groups


def _label_columns(
    table: pd.DataFrame, spec: TaskSpec, form: FileFormat, is_quantity: bool, errors: ErrorCollector
) -> pd.DataFrame:
    """The target and the sensitive columns, as far as they pass their checks."""
    columns = {}
    if spec.target:
        with errors.collect():
            column = table[column_named(table, spec.target, "The target column")]
            role = f"The target column {spec.target!r}"
            if is_quantity:
                columns[spec.target] = spec.complete_rows(column, role)
            else:
                columns[spec.target] = _class_column(column, spec, role)
    for entry in spec.sensitive:
        with errors.collect():
            column = table[column_named(table, entry["column"], "A sensitive column")]
            columns[entry["column"]] = _group_column(column, entry, spec, form)
    return pd.DataFrame(columns, table.index)


def _class_column(column: pd.Series, spec: TaskSpec, role: str) -> pd.Series:
    column = _without_blanks(label_column(column))
    _check_unordered(column, role)
    _check(column, spec, role, "class", MAX_CLASSES)
    return column


def _group_column(
    column: pd.Series, entry: Mapping[str, object], spec: TaskSpec, form: FileFormat
) -> pd.Series:
    role = f"The sensitive column {entry['column']!r}"
    if entry.get("continuous"):
        return spec.complete_rows(column, role)
    column = label_column(column)
    if isinstance(bins := entry.get("bins"), Sequence) and bins:
        column = _binned(column, bins, form)
    column = _without_blanks(column)
    if unknown := [label for label in column.unique() if _folded(label) in spec.unknown_labels]:
        column = column.mask(column.isin(unknown))
        if not spec.unknown_groups:
            role += f", in which {unknown[0]!r} is no group unless you rename it (--map),"
    if spec.unknown_groups and column.hasnans:
        _check(column.dropna(), spec, role, "group", MAX_GROUPS)
        return column.astype("category").cat.add_categories(UNKNOWN).fillna(UNKNOWN)
    _check(column, spec, role, "group", MAX_GROUPS)
    return column


def _without_blanks(column: pd.Series) -> pd.Series:
    """The reader has done this for a file."""
    blanks = [label for label in column.unique() if str(label).strip() in ALWAYS_MISSING]
    return column.mask(column.isin(blanks)) if blanks else column


def _folded(label: object) -> str:
    return str(label).strip().casefold()


def _check(column: pd.Series, spec: TaskSpec, role: str, kind: str, most: int) -> None:
    with ErrorCollector() as errors:
        with errors.collect():
            spec.complete_rows(column, role)
        check_spelling(column, role)
        check_labels(column.dropna(), role, kind)
        _check_count(column.nunique(), most, role)


def _check_unordered(column: pd.Series, role: str) -> None:
    if column.dtype.kind not in "iuf":
        return
    n_values = column.nunique()
    if n_values > MAX_CLASSES or (column.dtype.kind == "f" and n_values > 2):
        limit = f", and the limit is {MAX_CLASSES} classes" if n_values > MAX_CLASSES else ""
        raise ValueError(
            f"{role} holds scores or continuous values. It has {n_values:,} distinct values"
            f"{limit}. To predict it as a quantity, {SQUARED_HINT}. Or else cut it into classes."
        )
    if n_values >= MANY_NUMBERS:
        add_note(
            f"{role} has {n_values} classes, taken as unordered. If they are ordered, "
            f"{SQUARED_HINT}."
        )


def _binned(column: pd.Series, bins: Sequence[float], form: FileFormat) -> pd.Series:
    if isinstance(column.dtype, pd.CategoricalDtype):
        unread = list(column.unique())
    else:
        column, unread = as_numbers(column, form)
    if unread:
        raise ValueError(
            f"The column {column.name!r} is not numeric, so it cannot have bins: it holds "
            f"{listing(unread, 3)}."
        )
    if any(low >= high for low, high in pairwise(bins)):
        raise ValueError(f"The bins of {column.name!r} must rise, unlike {bins}.")
    numbers = as_written(column).astype(float)
    _check_bins_for_codes(numbers, bins)
    between = [f"{low:.12g} to <{high:.12g}" for low, high in pairwise(bins)]
    names = [f"<{bins[0]:.12g}", *between, f"{bins[-1]:.12g}+"]
    edges = [-np.inf, *bins, np.inf]
    return pd.cut(numbers, edges, right=False, labels=names)


def _check_bins_for_codes(numbers: pd.Series, bins: Sequence[float]) -> None:
    """A code at which the user starts the last band is a group like any other."""
    values = numbers.to_numpy()
    role = f"The sensitive column {numbers.name!r}"
    check_for_codes(values[values != bins[-1]], role, numbers.name)


def _check_count(n_values: int, most: int, role: str) -> None:
    if n_values > most:
        raise ValueError(
            f"{role} has {n_values:,} distinct values, and the limit is {most}. Choose another "
            "column, or make fewer values of it, as with bins for a group."
        )
