"""A user's column of predictions, as labels or as scores, in the target's class codes."""

import warnings
from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from ufate.core.checks import listing
from ufate.core.labels import Codes, Labels, one_column
from ufate.core.task import Task
from ufate.tables.spelling import label_column, label_named, text_of

BITS = {"false": "0", "true": "1"}


def decisions_of(
    predictions: Mapping[Any, Any], task: Task, threshold: float | None
) -> dict[str, Codes]:
    """Each model's class codes for all of the task's rows, of which only the test rows count."""
    if not hasattr(predictions, "items") or not len(predictions.keys()):
        raise ValueError("predictions must be a dict with at least one model's name and column.")
    test = task.rows("test")
    found: dict[str, Codes] = {}
    for name, values in predictions.items():
        role = f"The prediction column {name!r}"
        column = one_column(values, role).rename(name)
        if len(column) not in (len(test), test.sum()):
            raise ValueError(
                f"{role} has {len(column):,} rows, but the study has {len(test):,}, "
                f"{test.sum():,} of them test rows."
            )
        column = (column[test] if len(column) == len(test) else column).infer_objects()
        if gaps := column.isna().sum():
            raise ValueError(
                f"{role} is missing in {gaps:,} of the {len(column):,} test rows. "
                "A model must be scored on all the rows that scored the curves."
            )
        found[str(name)] = np.zeros(len(test), dtype=np.int64)
        found[str(name)][test] = _codes(column, task.y, task.positive, threshold)
    return found


def _codes(column: pd.Series, y: Labels, positive: int | None, threshold: float | None) -> Codes:
    """A column that holds nothing but the target's labels is never taken for scores."""
    name, labels = f"The prediction column {column.name!r}", label_column(column)
    meant = {label: _class_named(label, y.names) for label in labels.unique().tolist()}
    unknown = [label for label, found in meant.items() if found not in y.names]
    if not unknown:
        codes = {label: y.names.index(found) for label, found in meant.items()}
        return labels.map(codes).to_numpy(np.int64)
    numeric = column.dtype.kind in "iuf"
    if threshold is None or not numeric:
        mend = f"Map them to its labels with --map '{column.name}:OLD=NEW'."
        if numeric:
            mend += " If they are scores, give --threshold."
        elif threshold is not None:
            mend = "As scores they must be plain numbers; for a decimal comma give --decimal."
        raise ValueError(
            f"{name} holds {listing(unknown, 4)}, but the target has only {listing(y.names)}. "
            + mend
        )
    if len(y.names) != 2 or positive is None:
        raise ValueError(
            f"{name} holds scores, so the target must have two classes, and --positive must name "
            f"the one that a high score means. Its classes are {listing(y.names)}."
        )
    if not column.min() < threshold <= column.max():
        warnings.warn(
            f"{name} runs from {column.min():g} to {column.max():g}, so the threshold "
            f"{threshold:g} gives every row the same decision.",
            stacklevel=2,
        )
    return np.where(column >= threshold, positive, 1 - positive)


def _class_named(label: Any, classes: tuple[Any, ...]) -> Any:
    """A comparison such as score > 0.5 gives true and false, which are 1 and 0."""

    def bit(name: Any) -> str:
        return BITS.get(text_of(name).casefold(), text_of(name))

    bits = {bit(name): name for name in classes}
    found = bits.get(bit(label), label) if set(bits) == {"0", "1"} else label
    return label_named(found, classes)
