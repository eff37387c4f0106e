"""A user's column of predictions, as labels or as scores, in the target's class codes."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from ufate.checks import listing, warn
from ufate.inputs.frames import check_aligned, one_column, plain_values
from ufate.inputs.labels import label_column
from ufate.inputs.spelling import label_named, text_of
from ufate.inputs.task import Task
from ufate.inputs.values import FileFormat, as_written, cleaned, numbers_if_plain
from ufate.metrics.intervals import Floats
from ufate.metrics.labels import Codes, Labels

BITS = {"false": "0", "true": "1"}
SWEEP = np.arange(1, 20) / 20  # the quantiles of a score that are tried as thresholds


class Decisions(NamedTuple):
    """One model's, for all of a task's rows, of which only the test rows count."""

    name: str
    column: str
    codes: Codes
    threshold: float = np.nan
    probabilities: Floats | None = None  # its scores, if they run from 0 to 1


def by_model(predictions: Any) -> dict[str, Any]:
    """From a dict of columns, or from a table of any library."""
    table = predictions if isinstance(predictions, Mapping) else plain_values(predictions)
    if not isinstance(table, Mapping | pd.DataFrame) or not len(table.keys()):
        raise ValueError("predictions must be a dict with at least one model's name and column.")
    models = {str(name): column for name, column in table.items()}
    if len(models) < len(table.keys()):
        raise ValueError(f"The models' names must differ: {listing(table.keys())}.")
    return models


def decisions_of(
    predictions: Mapping[str, Any], task: Task, thresholds: Sequence[float], sweep: bool
) -> list[Decisions]:
    """A column that holds nothing but the target's labels is never taken for scores."""
    check_aligned({"predictions": predictions}, task.source.get("indexes"))
    test, found = task.rows("test"), []

    def spread(values: Any) -> Any:
        every = np.zeros(len(test), dtype=np.asarray(values).dtype)
        every[test] = values
        return every

    for name, values in predictions.items():
        column = _test_rows(one_column(values, _role(name)).rename(name), task)
        codes = label_codes(column, task.y, takes_scores=bool(thresholds or sweep))
        if codes is not None:
            found.append(Decisions(name, name, spread(codes)))
            continue
        scores, positive = _plain(column).to_numpy(np.float64), _positive_for_scores(column, task)
        swept = [float(f"{cut:.3g}") for cut in np.quantile(scores, SWEEP)] if sweep else []
        inside = (cut for cut in swept if scores.min() < cut <= scores.max())
        cuts = sorted({*thresholds, *inside} or {scores.max()})
        probabilities = spread(scores) if 0 <= scores.min() <= scores.max() <= 1 else None
        for cut in cuts:
            if not scores.min() < cut <= scores.max():
                warn(
                    f"{_role(name)} runs from {scores.min():g} to {scores.max():g}, so the "
                    f"threshold {cut:g} gives every row the same decision."
                )
            title = name if len(cuts) == 1 else f"{name} ≥ {cut:.12g}"
            decided = spread(np.where(scores >= cut, positive, 1 - positive))
            found.append(Decisions(title, name, decided, cut, probabilities))
    return found


def _role(name: Any) -> str:
    return f"The prediction column {name!r}"


def _plain(column: pd.Series) -> pd.Series:
    """As the reader gives a file's column."""
    return as_written(numbers_if_plain(cleaned(column, FileFormat()), FileFormat()))


def _test_rows(column: pd.Series, task: Task) -> pd.Series:
    test = task.rows("test")
    if len(column) not in (len(test), test.sum()) and len(column) == task.source.get("n_rows"):
        column = column.iloc[task.features.index]  # some groups were left out of the study
    if len(column) not in (len(test), test.sum()):
        raise ValueError(
            f"{_role(column.name)} has {len(column):,} rows, but the study has {len(test):,}, "
            f"{test.sum():,} of them test rows."
        )
    column = (column[test] if len(column) == len(test) else column).infer_objects()
    if gaps := column.isna().sum():
        raise ValueError(
            f"{_role(column.name)} is missing in {gaps:,} of the {len(column):,} test rows. "
            "A model must be scored on all the rows that scored the curves."
        )
    return column


def label_codes(
    column: pd.Series, y: Labels, *, takes_scores: bool = False, fix: str = ""
) -> Codes | None:
    """None for scores."""
    places, distinct = pd.factorize(label_column(column))
    first = distinct[:1000].tolist()  # more than any target has
    meant = {label: _class_named(label, y.names) for label in first}
    if not (unknown := [label for label, found in meant.items() if found not in y.names]):
        return np.array([y.names.index(meant[label]) for label in first], np.int64)[places]
    numeric = (numbers := _plain(column)).dtype.kind in "iuf" and numbers.count() == column.count()
    if takes_scores and numeric:
        return None
    by_map = f"Map them to its labels with --map '{column.name}:OLD=NEW'."
    if numeric:
        by_map += " If they are scores, give --threshold."
    elif takes_scores:
        by_map = "As scores they must be plain numbers; name their decimal mark with --decimal."
    raise ValueError(
        f"{_role(column.name)} holds {listing(unknown[:4])}, but the target has only "
        f"{listing(y.names)}. {fix or by_map}"
    )


def _positive_for_scores(column: pd.Series, task: Task) -> int:
    if len(task.y.names) != 2 or task.positive is None:
        raise ValueError(
            f"{_role(column.name)} holds scores, so the target must have two classes, and "
            "--positive must name the one that a high score means. Its classes are "
            f"{listing(task.y.names)}."
        )
    return task.positive


def _class_named(label: Any, classes: tuple[Any, ...]) -> Any:
    """A comparison such as score > 0.5 gives true and false, which are 1 and 0."""

    def bit(name: Any) -> str:
        return BITS.get(text_of(name).casefold(), text_of(name))

    bits = {bit(name): name for name in classes}
    found = bits.get(bit(label), label) if set(bits) == {"0", "1"} else label
    return label_named(found, classes)
