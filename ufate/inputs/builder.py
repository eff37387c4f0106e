"""The one way to make a task. It cleans and checks a table, and applies the limits on its size.

All that is wrong with a table is named in one error. A task keeps the table's index.
"""

import re
from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import asdict, replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from ufate import storage
from ufate.checks import ErrorCollector, listing
from ufate.inputs.backbone import PREFIX
from ufate.inputs.columns import column_named, columns_named
from ufate.inputs.counted import one_row_each
from ufate.inputs.diagnostics import check_independent, copies_as_clusters, warn_of_leakage
from ufate.inputs.features import FeatureParser, with_scores
from ufate.inputs.frames import has_names
from ufate.inputs.kinds import without_identifiers
from ufate.inputs.labelled import labelled_rows
from ufate.inputs.predictions import models_among
from ufate.inputs.spec import NO_FEATURE, TaskSpec
from ufate.inputs.spelling import mapped
from ufate.inputs.split import PARTS, Split, given_parts, given_split, sample_rows, split_rows
from ufate.inputs.task import IMAGE_COLUMN, Task
from ufate.inputs.values import FileFormat, as_numbers, cleaned, holds_mark, numbers_if_plain
from ufate.notes import add_note

MAX_POSTERIOR_SIZE = 400_000_000  # rows × classes × groups
COMPLETE_ROLES = ("weight", "cluster", "control", "probability")  # every row needs a value in these

LabelChanges = Mapping[str, Mapping[str, str]]  # by column, from the old label to the new


class Audited(NamedTuple):
    """Rows on which models are scored, and nothing is fitted. The three share an index."""

    task: Task  # without features, and all of test rows
    predictions: pd.DataFrame  # a column for each model
    control: pd.DataFrame


def make_task(
    table: pd.DataFrame,
    spec: TaskSpec,
    split: Split,
    *,
    features: pd.DataFrame | None = None,
    form: FileFormat | None = None,
    check: Callable[[Task], None] | None = None,
) -> Task:
    """A task to fit to.

    Args:
        features: To use in place of the table's other columns.
        form: How the table's values are written.
        check: Raises a ValueError if the task cannot be used as the caller intends.
    """
    if not spec.target:
        raise ValueError("The true classes are needed: give --target, or y.")
    if spec.group_probabilities:
        raise ValueError(
            "A study needs each row's group. Probabilities of groups (--group-probability) serve "
            "only an audit."
        )
    form = form or FileFormat()
    task: Task | None = None
    parsed: pd.DataFrame | None = None
    changes: LabelChanges = {}
    with ErrorCollector() as errors:
        spec = spec.resolved(table, errors)
        used = list(table.columns) if features is None else spec.named
        table = _with_marks_applied(table, used, spec, form, errors)
        with errors.collect():
            changes = spec.label_changes(table)
            task = labelled_rows(_relabelled(table, changes), spec, form, COMPLETE_ROLES)
            if check:
                with errors.collect():
                    check(task)
            task = _with_split(task, table, split)
        with errors.collect():
            raw = _raw_features(table, spec, features)
            parser = FeatureParser.fit(raw, form, spec.categorical, changes)
            parsed = parser(raw if task is None else raw.loc[task.features.index])
        if task is not None:
            if parsed is not None:
                task = _with_copies_together(replace(task, features=parsed), table, split)
            check_independent(task, _undeclared_columns(table, spec, features))
    assert task is not None
    task = _sampled(task, split)

    columns = dict(table.items())
    if features is not None and has_names(features):
        columns = {str(name).strip(): column for name, column in features.items()} | columns
    elif features is not None:
        parser = replace(parser, n_columns=features.shape[1] or None)
    models = models_among(table.loc[task.features.index, list(spec.exclude)], task)
    task = _with_provenance(replace(task, parser=parser, predictions=models), table, form, split)
    roles = spec.roles | {"kept for later audits": [] if models is None else list(models.columns)}
    task = task.with_origin(columns=parser.described(columns, task.features, roles))
    if check:
        check(task)  # again, since the split may have left a part with too little to compare
    warn_of_leakage(task)
    return task


def make_image_task(
    labels: pd.DataFrame,
    spec: TaskSpec,
    split: Split,
    *,
    form: FileFormat | None = None,
    check: Callable[[Task], None] | None = None,
) -> Task:
    """The index of the labels is each image's place in its archive."""
    places = pd.DataFrame({IMAGE_COLUMN: labels.index}, labels.index)
    task = make_task(labels, spec, split, features=places, form=form, check=check)
    return replace(task, parser=None, predictions=None)


def with_embeddings(task: Task, matrix: np.ndarray, prefix: str = PREFIX) -> Task:
    """An image task, with what a network makes of each row's image as its features."""
    if matrix.ndim != 2 or len(matrix) != len(task):
        raise ValueError(
            f"The task has {len(task):,} images, but their features have the shape {matrix.shape}."
        )
    if n_broken := np.count_nonzero(~np.isfinite(matrix).all(axis=1)):
        raise ValueError(f"The features of {n_broken:,} images are missing or infinite.")
    features = pd.DataFrame(matrix, task.features.index).add_prefix(prefix)
    return replace(task, features=features, spec=replace(task.spec, scores=()))


def make_audited(
    table: pd.DataFrame,
    spec: TaskSpec,
    *,
    form: FileFormat | None = None,
    check: Callable[[Audited], None] | None = None,
    all_predicted: bool = True,
    features: Collection[str] = (),
) -> Audited:
    """Every row needs its predictions, unless a study will pick the rows that are scored.

    `features` are the further columns that a study's classifiers read.
    """
    form = form or FileFormat()
    complete = [*COMPLETE_ROLES, "prediction"] if all_predicted else COMPLETE_ROLES
    with ErrorCollector() as errors:
        spec = spec.resolved(table, errors)
        table = _with_marks_applied(table, [*spec.named, *features], spec, form, errors)
        if spec.count:
            table = one_row_each(table, spec, form)
        relabelled = _relabelled(table, spec.label_changes(table))
        task = _with_provenance(labelled_rows(relabelled, spec, form, complete), table, form, None)
        predictions = relabelled[list(spec.predictions)].loc[task.features.index]
        if spec.numeric:
            predictions = predictions.apply(_amounts, form=form)
        described = FeatureParser({}).described(dict(table.items()), table, spec.roles)
        control = relabelled[list(spec.control)].loc[task.features.index]
        audited = Audited(task.with_origin(columns=described), predictions, control)
        if check:
            check(audited)
    return audited


def _with_marks_applied(
    table: pd.DataFrame,
    used: Collection[str],
    spec: TaskSpec,
    form: FileFormat,
    errors: ErrorCollector,
) -> pd.DataFrame:
    """With the user's marks of a missing value taken out of the `used` columns."""
    columns_named(table, form.date_formats, "A column of dates", errors)
    present = [name for name in table.columns if name in used]
    with errors.collect():
        _check_marks(table, [name for name in present if name not in spec.exclude], spec, form)
    if not form.missing:
        return table
    unmarked = {name: numbers_if_plain(cleaned(table[name], form), form) for name in present}
    return table.assign(**unmarked)


def _check_marks(table: pd.DataFrame, used: list[str], spec: TaskSpec, form: FileFormat) -> None:
    """A mark of a missing value must do what the user can have meant, and no more."""
    groups = [entry["column"] for entry in spec.sensitive if not entry.get("bins")]
    columns = [str(name).casefold() for name in table]

    def holding(mark: str, names: Iterable[str]) -> list[str]:
        marked = replace(form, missing=[mark])
        return [name for name in names if name in used and holds_mark(table[name], marked)]

    for mark in map(str, form.missing):
        scope, colon, value = mark.partition(":")
        if colon and not holding(mark, used):
            if scope.strip().casefold() not in columns:
                column_named(table, scope, f"The column in --missing {mark}")
            add_note(f"The column {scope!r} holds no {value!r}, so --missing {mark} did nothing.")
        # A word means the same in every column, but a code need not.
        is_code = not (colon or re.search(r"[^\W\d]{4}", mark))
        if is_code and (emptied := holding(mark, groups)):
            others = [name for name in holding(mark, used) if name != emptied[0]]
            if others:
                raise ValueError(
                    f"--missing {mark} would remove the whole group {mark} of {emptied[0]!r}, as "
                    f"well as values of {listing(others)}. Name each column that you mean, as in "
                    f"--missing {others[0]}:{mark}."
                )


def _relabelled(table: pd.DataFrame, changes: LabelChanges) -> pd.DataFrame:
    return table.assign(**{name: mapped(table[name], changes[name]) for name in changes})


def _amounts(column: pd.Series, form: FileFormat) -> pd.Series:
    """Predictions are read as the file writes them. Some may be missing."""
    numbers, unread = as_numbers(column * 1 if column.dtype.kind == "b" else column, form)
    if unread:
        raise ValueError(
            f"The prediction column {column.name!r} must hold numbers, and it holds "
            f"{listing(unread, 3)}."
        )
    return numbers


def _with_split(task: Task, table: pd.DataFrame, split: Split) -> Task:
    y, s, clusters = task.target.coarse, task.s, task.clusters
    n_rows = min(len(task), split.max_rows or len(task))
    size = n_rows * len(y.names) * len(s.names)
    if size > MAX_POSTERIOR_SIZE:
        raise ValueError(
            f"Rows × classes × groups is {size:,}, and the limit is {MAX_POSTERIOR_SIZE:,}. "
            "Take a sample of the rows, or merge groups."
        )
    validation, seed = split.validation, split.seed
    if task.spec.split_column:
        given = given_parts(table[task.spec.split_column].loc[task.features.index])
        parts = given_split(given, y, s, validation=validation, seed=seed, clusters=clusters)
    elif split.test == 0:
        parts = np.full(len(task), PARTS.index("train"), np.int8)
    else:
        parts = split_rows(
            y, s, test=split.test, validation=validation, seed=seed, clusters=clusters
        )
    return replace(task, parts=parts)


def _with_copies_together(task: Task, table: pd.DataFrame, split: Split) -> Task:
    """Split again if rows turn out to be copies, unless the user said which belong together."""
    if task.clusters is not None:
        return task
    copies = copies_as_clusters(task)
    return task if copies is None else _with_split(replace(task, clusters=copies), table, split)


def _sampled(task: Task, split: Split) -> Task:
    """Rows keep their parts, or tuning on a sample would see the whole task's test rows."""
    if split.max_rows is None or split.max_rows >= len(task):
        return task
    rows = sample_rows(task.parts, task.target.coarse, task.s, split.max_rows, split.seed)
    task = task.take(rows)
    return task.of_groups([task.s.names[code] for code in np.unique(task.s.codes)])


def _undeclared_columns(
    table: pd.DataFrame, spec: TaskSpec, features: pd.DataFrame | None
) -> list[pd.DataFrame]:
    """Those that might be a person's key. Excluding one does not make the rows independent."""
    declared = (set(spec.named) - set(spec.exclude)) | set(spec.categorical)
    others = table.drop(columns=list(declared), errors="ignore")
    return [others] if features is None else [others, features]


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


def _with_provenance(
    task: Task, table: pd.DataFrame, form: FileFormat, split: Split | None
) -> Task:
    settings = {
        "spec": asdict(task.spec),
        "file_format": asdict(form),
        "split": None if split is None else asdict(split),
    }
    task = replace(task, form=form, provenance=storage.provenance(settings))
    return task.with_origin(n_rows=int(table.index.max()) + 1)
