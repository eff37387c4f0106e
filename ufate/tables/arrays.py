"""A Python caller's inputs as a task, read as a file's columns are."""

import warnings
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from ufate.core import storage
from ufate.core.checks import check_lengths, listing, recorded_warnings
from ufate.core.labels import Labels, as_frame, one_column
from ufate.core.split import VALIDATION_SHARE
from ufate.core.task import Task
from ufate.tables.diagnostics import warn_of_doubtful_data
from ufate.tables.features import Columns, without_identifiers
from ufate.tables.reader import FileFormat
from ufate.tables.spelling import group_named


def task_of_arrays(
    X: Any, y: Any, s: Any, test_rows: Any, seed: int, groups: Sequence[Any] | None, **given: Any
) -> Task:
    """With labels that can be stored, and with what a report says of its source."""
    with recorded_warnings(show=False) as notes:
        task = Task.of(X, y, s, **given)
        classes, names = (Labels(own.codes, _storable(own.names)) for own in (task.y, task.s))
        task = replace(task, y=classes, s=names)
        if groups:
            task = task.of_groups([group_named(_storable(name), names.names) for name in groups])
        if is_given := np.ndim(test_rows) > 0:
            check_lengths(test_rows=test_rows, y=classes)
            test_rows = np.asarray(test_rows)[task.features.index]
        task = cleaned_task(task.split(test_rows, seed, VALIDATION_SHARE))
        warn_of_doubtful_data(task)
    for note in notes:
        warnings.warn(note, stacklevel=3)
    columns = [name or "the groups" for name in as_frame(s, "sensitive_features").columns]
    target = str(one_column(y, "y").name or "y")
    recipe = {"target": target, "sensitive": [{"column": str(name)} for name in columns]}
    source = storage.provenance({"recipe": recipe, "split": {"seed": seed}})
    source |= {"n_rows": len(classes), "notes": notes, "given_split": is_given}
    return replace(task, source=task.source | source)


def cleaned_task(task: Task) -> Task:
    table = task.features.rename(columns=lambda name: str(name).strip())
    scores = task.source.get("scores", [])
    if table.columns.has_duplicates:
        repeated = table.columns[table.columns.duplicated()].unique()
        raise ValueError(f"X has more than one column named {listing(repeated)}.")
    columns = Columns.fit(table[without_identifiers(table, scores) or table.columns], FileFormat())
    return columns.applied(replace(task, features=table), table, {"score": scores})


def _storable(label: Any) -> Any:
    """A label that JSON has no type for, such as an interval from pandas.cut, becomes its text."""
    if isinstance(label, tuple):
        return tuple(map(_storable, label))
    return label if isinstance(label, str | int | float) else str(label)
