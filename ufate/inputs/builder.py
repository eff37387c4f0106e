"""The one way to make a task. It cleans and checks a table, and applies the limits on its size."""

import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import asdict, replace
from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd

from ufate import storage
from ufate.checks import ErrorCollector, listing, warn
from ufate.inputs.diagnostics import check_independent, copies_as_clusters, warn_of_leakage
from ufate.inputs.features import FeatureParser, with_scores, without_identifiers
from ufate.inputs.frames import has_names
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
from ufate.inputs.reader import column_named
from ufate.inputs.spec import NO_FEATURE, TaskSpec, columns_named
from ufate.inputs.spelling import check_spelling, group_named, mapped
from ufate.inputs.split import PARTS, Split, given_parts, given_split, split_rows
from ufate.inputs.task import QUANTITY_CLASSES, Task
from ufate.inputs.values import (
    ALWAYS_MISSING,
    FileFormat,
    as_numbers,
    as_written,
    cleaned,
    numbers_if_plain,
)
from ufate.metrics.groups import UNKNOWN
from ufate.metrics.intervals import Floats
from ufate.metrics.labels import Labels

MAX_CLASSES, MAX_GROUPS = 50, 500
MANY_NUMBERS = 5  # so many numeric classes may well be ordered
SQUARED_HINT = 'give --utility squared (utility="squared")'
MAX_POSTERIOR_SIZE = 400_000_000  # rows × classes × groups


def make_task(
    table: pd.DataFrame,
    spec: TaskSpec,
    split: Split | None,
    *,
    features: pd.DataFrame | None = None,
    form: FileFormat | None = None,
    check: Callable[[Task], object] = id,
    all_predicted: bool = True,
) -> Task:
    """All that is wrong with the table is named in one error. The task keeps the table's index.

    Args:
        split: Without one, nothing will be fitted. Every row is then a test row, and the task's
            only columns are the predictions and controls that `spec` names.
        features: To use in place of the table's other columns.
        form: How the table's values are written.
        check: Raises a ValueError if the task cannot be used as the caller intends.
        all_predicted: Every row needs its predictions, as it does unless a study picks the rows.
    """
    form, changes, task, parsed = form or FileFormat(), {}, None, None
    if split and not spec.target:
        raise ValueError("The true classes are needed: give --target, or y.")
    with ErrorCollector() as errors:
        spec = spec.resolved(table, errors)
        columns_named(table, form.date_formats, "A column of dates", errors)
        used = [
            name for name in table.columns if name in spec.named or (split and features is None)
        ]
        with errors.collect():
            _check_marks(table, [name for name in used if name not in spec.exclude], spec, form)
        if form.missing:
            table = table.assign(
                **{n: numbers_if_plain(cleaned(table[n], form), form) for n in used}
            )
        with errors.collect():
            changes = spec.label_changes(table)
            task = _labelled(table, spec, changes, form, all_predicted)
            with errors.collect():
                check(task)
            task = _with_split(task, table, spec, split) if split else task
        if split:
            with errors.collect():
                raw = _raw_features(table, spec, features)
                parser = FeatureParser.fit(raw, form, spec.categorical, changes)
                parsed = parser(raw if task is None else raw.loc[task.features.index])
        if split and task is not None:
            if parsed is not None:
                task = replace(task, features=parsed)
                if task.clusters is None and (copies := copies_as_clusters(task)) is not None:
                    task = _with_split(replace(task, clusters=copies), table, spec, split)
            declared = {*spec.named} - {*spec.exclude} | {*spec.categorical}
            others = [table.drop(columns=list(declared), errors="ignore"), features]
            check_independent(task, [each for each in others if each is not None])
    assert task is not None

    settings = {"spec": asdict(spec), "file_format": asdict(form), "split": split and asdict(split)}
    task = task.with_source(storage.provenance(settings) | {"n_rows": int(table.index.max()) + 1})
    columns = dict(table.items())
    if not split:
        return task.with_source({"table": FeatureParser({}).described(columns, table, spec.roles)})

    if features is not None and has_names(features):
        columns = {str(name).strip(): column for name, column in features.items()} | columns
    elif features is not None:
        parser = replace(parser, n_columns=features.shape[1] or None)
    described = parser.described(columns, task.features, spec.roles)
    task = task.with_source({"columns": asdict(parser), "scores": spec.scores, "table": described})
    check(task)  # again, since the split may have left a part with too little to compare
    warn_of_leakage(task)
    return task


def _check_marks(table: pd.DataFrame, used: list[str], spec: TaskSpec, form: FileFormat) -> None:
    """A mark of a missing value must do what the user can have meant, and no more."""
    groups = [entry["column"] for entry in spec.sensitive if not entry.get("bins")]
    columns = [str(name).casefold() for name in table]

    def holding(mark: str, names: Iterable[str]) -> list[str]:
        own = replace(form, missing=[mark])
        return [n for n in names if n in used and cleaned(table[n], own).count() < table[n].count()]

    for mark in map(str, form.missing):
        scope, colon, value = mark.partition(":")
        if colon and not holding(mark, used):
            if scope.strip().casefold() not in columns:
                column_named(table, scope, f"The column in --missing {mark}")
            warn(f"The column {scope!r} holds no {value!r}, so --missing {mark} did nothing.")
        # A word means the same in every column, but a code need not.
        is_code = not (colon or re.search(r"[^\W\d]{4}", mark))
        if is_code and (lost := holding(mark, groups)) and len(hit := holding(mark, used)) > 1:
            raise ValueError(
                f"--missing {mark} would remove the whole group {mark} of {lost[0]!r}, as well as "
                f"values of {listing(name for name in hit if name != lost[0])}. Name each column "
                f"that you mean, as in --missing {next(n for n in hit if n != lost[0])}:{mark}."
            )


def _labelled(
    table: pd.DataFrame,
    spec: TaskSpec,
    changes: Mapping[str, Mapping[str, str]],
    form: FileFormat,
    all_predicted: bool,
) -> Task:
    """The rows that have a class and a group, all as test rows."""
    table = table.assign(**{name: mapped(table[name], each) for name, each in changes.items()})
    names, labels, values = spec.label_columns, {}, None
    is_quantity = spec.numeric and not (
        spec.target in table and _has_two_classes(table, spec, form)
    )
    if len(set(names)) < len(names):
        raise ValueError(f"The target and sensitive columns must differ: {listing(names)}.")
    with ErrorCollector() as errors:
        for name, entry in zip(names, [*[{}] * bool(spec.target), *spec.sensitive], strict=True):
            with errors.collect():
                kind = {"continuous": True} if is_quantity and name == spec.target else entry
                labels[name] = _label_column(table, spec, name, kind, form)
        known = pd.DataFrame(labels, table.index).dropna()
        for role in ["weight", "cluster", "control", *["prediction"] * all_predicted]:
            for name in spec.roles[role]:
                column = table[name] if len(known) == len(table) else table[name][known.index]
                with errors.collect():
                    spec.complete_rows(column, f"The {role} column {name!r}")
                known = known[column.notna()] if column.hasnans else known
        table, weights = table if len(known) == len(table) else table.loc[known.index], None
        if spec.weight:
            weights = checked_weights(
                table[spec.weight], f"The weight column {spec.weight!r}", form
            )

    if is_quantity:
        y = Labels(np.zeros(len(table), np.int8), QUANTITY_CLASSES)
        values = _target_values(known[spec.target], spec, form) if spec.target else None
    elif spec.target:
        y = encode_classes(known[spec.target], f"The target column {spec.target!r}")
    else:
        classes = labels_of(table[list(spec.predictions)], spec.positive, spec.thresholded)
        y = Labels(np.zeros(len(table), np.int8), classes)
    names = spec.roles["sensitive"]
    role = f"The sensitive column {' × '.join(map(repr, names))}"
    if spec.sensitive[0].get("continuous"):
        s = encode_levels(known[names[0]], role, MAX_GROUPS)
    else:
        s = encode_groups(known[names], role)
    _check_count(len(s.names), MAX_GROUPS, role)
    parts = np.full(len(y), PARTS.index("test"), np.int8)
    audited = table[list(dict.fromkeys([*spec.predictions, *spec.control]))]
    if spec.numeric:
        audited = audited.assign(**{name: _amounts(table[name], form) for name in spec.predictions})
    clusters = encode_clusters(table[list(spec.clusters)]) if spec.clusters else None
    source = {"settings": {"spec": asdict(spec)}}
    positive = 1 if is_quantity else spec.positive_code(y)
    task = Task(audited, y, s, parts, positive, source, weights, clusters, values)
    groups = [group_named(name, s.names) for name in spec.groups]
    return task.of_groups(groups) if groups else task


def _has_two_classes(table: pd.DataFrame, spec: TaskSpec, form: FileFormat) -> bool:
    """Two numbers other than 0 and 1 are a quantity, unless one is named as the positive class."""
    distinct = pd.Series(table[spec.target].dropna().unique())
    if len(distinct) != 2 or distinct.dtype.kind == "b":
        return distinct.dtype.kind == "b"
    numbers, unread = as_numbers(distinct, form)
    return bool(unread) or spec.positive is not None or set(numbers) == {0, 1}


def _target_values(column: pd.Series, spec: TaskSpec, form: FileFormat) -> Floats:
    role = f"The target column {spec.target!r}"
    values = quantities(column, role, form)
    if spec.positive is not None:
        raise ValueError(f"{role} is a quantity, so it has no positive class.")
    if not np.ptp(values):
        raise ValueError(f"{role} is {values[0]:g} in every row, so there is nothing to predict.")
    return values


def _amounts(column: pd.Series, form: FileFormat) -> pd.Series:
    """Predictions are read as the file writes them. Some may be missing."""
    numbers, unread = as_numbers(column * 1 if column.dtype.kind == "b" else column, form)
    if unread:
        raise ValueError(
            f"The prediction column {column.name!r} must hold numbers, and it holds "
            f"{listing(unread, 3)}."
        )
    return numbers


def _check_unordered(column: pd.Series, role: str) -> None:
    if column.dtype.kind not in "iuf":
        return
    if (found := column.nunique()) > MAX_CLASSES or (column.dtype.kind == "f" and found > 2):
        limit = f", and the limit is {MAX_CLASSES} classes" * (found > MAX_CLASSES)
        raise ValueError(
            f"{role} holds scores or continuous values. It has {found:,} distinct values{limit}. "
            f"To predict it as a quantity, {SQUARED_HINT}. Or else cut it into classes."
        )
    if found >= MANY_NUMBERS:
        warn(
            f"{role} has {found} classes, taken as unordered. If they are ordered, {SQUARED_HINT}."
        )


def _label_column(
    table: pd.DataFrame, spec: TaskSpec, name: str, entry: Mapping[str, Any], form: FileFormat
) -> pd.Series:
    is_target = name == spec.target
    column_named(table, name, "The target column" if is_target else "A sensitive column")
    role = f"The {'target' if is_target else 'sensitive'} column {name!r}"
    if entry.get("continuous"):
        return spec.complete_rows(table[name], role)
    column = _binned(label_column(table[name]), entry.get("bins"), form)
    # The reader has done this for a file.
    if blank := [label for label in column.unique() if str(label).strip() in ALWAYS_MISSING]:
        column = column.mask(column.isin(blank))
    if is_target:
        _check_unordered(column, role)
    keeps_gaps = spec.unknown_groups and not is_target and column.hasnans
    with ErrorCollector() as errors:
        with errors.collect():
            spec.complete_rows(column.dropna() if keeps_gaps else column, role)
        check_spelling(column, role)
        check_labels(column.dropna(), role, "class" if is_target else "group")
        _check_count(column.nunique(), MAX_CLASSES if is_target else MAX_GROUPS, role)
    if keeps_gaps:
        return column.astype("category").cat.add_categories(UNKNOWN).fillna(UNKNOWN)
    return column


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
    return pd.cut(
        as_written(column).astype(float), [-np.inf, *bins, np.inf], right=False, labels=names
    )


def _check_count(found: int, most: int, role: str) -> None:
    if found > most:
        raise ValueError(
            f"{role} has {found:,} distinct values, and the limit is {most}. Choose another "
            "column, or make fewer values of it, as with bins for a group."
        )


def _with_split(task: Task, table: pd.DataFrame, spec: TaskSpec, split: Split) -> Task:
    if (size := len(task.y) * len(task.y.names) * len(task.s.names)) > MAX_POSTERIOR_SIZE:
        raise ValueError(
            f"Rows × classes × groups is {size:,}, and the limit is {MAX_POSTERIOR_SIZE:,}. "
            "Take a sample of the rows, or merge groups."
        )
    shared: dict[str, Any] = {"validation": split.validation, "seed": split.seed}
    if spec.split_column:
        given = given_parts(table[spec.split_column].loc[task.features.index])
        parts = given_split(given, task.coarse_y, task.s, clusters=task.clusters, **shared)
    elif split.test is None:
        parts = np.full(len(task.y), PARTS.index("train"), np.int8)
    else:
        parts = split_rows(task.coarse_y, task.s, test=split.test, clusters=task.clusters, **shared)
    return replace(task, parts=parts)


def _raw_features(table: pd.DataFrame, spec: TaskSpec, given: pd.DataFrame | None) -> pd.DataFrame:
    if given is None:
        return table[spec.feature_names(table)]
    given = given.rename(columns=lambda name: str(name).strip())
    if given.columns.has_duplicates:
        repeated = given.columns[given.columns.duplicated()].unique()
        raise ValueError(f"X has more than one column named {listing(repeated)}.")
    given = with_scores(given, table[list(spec.scores)])
    if not (names := without_identifiers(given, spec.scores)):
        raise ValueError(NO_FEATURE)
    return given[names]
