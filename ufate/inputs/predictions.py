"""A user's column of predictions, as labels or as scores, in the target's class codes."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from ufate.checks import listing
from ufate.inputs.frames import check_aligned, one_column, plain_values
from ufate.inputs.labels import label_column, quantities
from ufate.inputs.spelling import EVIDENT_PAIRS, label_named, text_of
from ufate.inputs.target import Classes
from ufate.inputs.task import Task
from ufate.inputs.values import FileFormat, as_written, cleaned, numbers_if_plain
from ufate.metrics.intervals import Floats
from ufate.metrics.labels import Codes, Labels
from ufate.notes import add_note

MEDIAN = "median"  # as a threshold: a score above it is selected
MAX_DECISIONS = 20  # without a target, a column with more values holds scores
BITS = {"false": "0", "true": "1"}
SWEEP = np.arange(1, 20) / 20  # the quantiles of a score that are tried as thresholds


class Decisions(NamedTuple):
    """One model's, for all of a task's rows, of which only the scored ones count."""

    name: str
    column: str
    codes: Any  # of the classes, or else its numeric predictions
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


def labels_of(predictions: pd.DataFrame, positive: Any, thresholded: bool) -> tuple[Any, ...]:
    """Without a target: the decisions that these columns hold, or else 0 and 1 for scores."""
    labels: list[Any] = []
    for name, column in predictions.items():
        column = label_column(column if column.dtype.kind == "b" else _plain(column)).dropna()
        if thresholded and column.dtype.kind in "iuf":
            continue
        if column.dtype.kind == "f" or column.nunique() > MAX_DECISIONS:
            raise ValueError(
                f"{_role(name)} holds scores. Give --threshold, a number or median, "
                "or --utility squared to compare the groups at every cut-off."
            )
        found = sorted(column.unique().tolist())
        labels += [label for label in found if _class_named(label, tuple(labels)) not in labels]
    if len(labels) == 1 and positive is not None and label_named(positive, labels) not in labels:
        labels.append(positive)
    for pair in EVIDENT_PAIRS:  # a model may give everybody one of the two
        missing = [each for each in pair if label_named(each, labels) not in labels]
        if len(labels) < 2 and len(labels) + len(missing) == 2:
            labels += missing
    if len(labels) < 2:
        raise ValueError(f"Every prediction is {labels[0]!r}, so there is no rate to compare.")
    return tuple(labels)


def decisions_of(
    predictions: Mapping[str, Any],
    task: Task,
    part: str,
    thresholds: Sequence[float | str],
    sweep: bool,
) -> list[Decisions]:
    """On one part's rows. A column of nothing but the target's labels is never taken for scores."""
    check_aligned({"predictions": predictions}, task.origin.indexes)
    rows, found = task.rows(part), []

    def spread(values: Any) -> Any:
        every = np.zeros(len(rows), dtype=np.asarray(values).dtype)
        every[rows] = values
        return every

    for name, values in predictions.items():
        column = of_part(one_column(values, _role(name)).rename(name), task, part, _role(name))
        if task.spec.numeric:
            if thresholds or sweep:
                raise ValueError("Squared error compares every cut-off, so it takes no threshold.")
            found.append(Decisions(name, name, spread(numbers_of(column, task, rows))))
            continue
        codes = label_codes(column, task.target.labels, takes_scores=bool(thresholds or sweep))
        if codes is not None:
            found.append(Decisions(name, name, spread(codes)))
            continue
        scores, positive = _plain(column).to_numpy(np.float64), _positive_for_scores(column, task)
        if task.has_outcomes:
            _check_direction(name, scores, task.y.take(rows), positive)
        weights = None if task.weights is None else task.weights[rows]
        cuts = _cuts(name, scores, weights, thresholds, sweep)
        probabilities = spread(scores) if 0 <= scores.min() <= scores.max() <= 1 else None
        for title, cut in cuts.items():
            decided = spread(np.where(scores >= cut, positive, 1 - positive))
            found.append(
                Decisions(title if len(cuts) > 1 else name, name, decided, cut, probabilities)
            )
    return found


def numbers_of(column: pd.Series, task: Task, rows: np.ndarray) -> Floats:
    """A numeric prediction of the marked rows."""
    role = _role(column.name)
    numbers = quantities(column, role)
    if isinstance(task.target, Classes) and task.target.positive is not None:
        if not 0 <= numbers.min() <= numbers.max() <= 1:
            raise ValueError(
                f"{role} runs from {numbers.min():g} to {numbers.max():g}. The squared error of a "
                "target with two classes needs probabilities, from 0 to 1. To compare just the "
                "groups' scores, leave out the target."
            )
        _check_direction(str(column.name), numbers, task.y.take(rows), task.target.positive)
    return numbers


def of_part(column: pd.Series, task: Task, part: str, role: str) -> pd.Series:
    """From a value for each of the task's rows, or for each of that part's."""
    rows = task.rows(part)
    if len(column) not in (len(rows), rows.sum()) and len(column) == task.origin.n_rows:
        column = column.iloc[task.features.index]  # some groups were left out of the study
    if len(column) not in (len(rows), rows.sum()):
        raise ValueError(
            f"{role} has {len(column):,} rows, but the study has {len(rows):,}, "
            f"{task.rows('test').sum():,} of them test rows."
        )
    column = (column[rows] if len(column) == len(rows) else column).infer_objects()
    if gaps := column.isna().sum():
        raise ValueError(
            f"{role} is missing in {gaps:,} of the {len(column):,} test rows. A model must be "
            "scored on all the rows that scored the curves."
        )
    return column


def _cuts(
    name: str, scores: Floats, weights: Floats | None, wanted: Sequence[float | str], sweep: bool
) -> dict[str, float]:
    """The least score that is selected, by the name of the model that it makes."""
    swept = [float(f"{cut:.3g}") for cut in np.quantile(scores, SWEEP)] if sweep else []
    numbers = {cut for cut in wanted if not isinstance(cut, str)}
    numbers |= {cut for cut in swept if scores.min() < cut <= scores.max()}
    cuts = {f"{name} ≥ {cut:.12g}": cut for cut in sorted(numbers)}
    if MEDIAN in wanted:
        median = np.quantile(scores, 0.5, weights=weights, method="inverted_cdf")
        cuts[f"{name} > median"] = float(scores[scores > median].min(initial=np.inf))
    for cut in cuts.values():
        if not scores.min() < cut <= scores.max():
            add_note(
                f"{_role(name)} runs from {scores.min():g} to {scores.max():g}, so the threshold "
                f"{cut if np.isfinite(cut) else MEDIAN} gives every row the same decision."
            )
    return cuts or {name: scores.max()}


def _check_direction(name: str, scores: Floats, y: Labels, positive: int) -> None:
    """By Mann and Whitney's test, on some of the rows."""
    some = slice(None, None, 1 + len(scores) // 20_000)
    is_positive, ranks = y.codes[some] == positive, pd.Series(scores[some]).rank().to_numpy()
    if not (n_pairs := is_positive.sum() * (~is_positive).sum()):
        return
    auc = 0.5 + (ranks[is_positive].mean() - ranks[~is_positive].mean()) / len(ranks)
    if auc < min(0.45, 0.5 - 3 * np.sqrt((len(ranks) + 1) / (12 * n_pairs))):
        wrong, right = y.names[positive], y.names[1 - positive]
        raise ValueError(
            f"The scores {name!r} run the other way: a high score is taken to mean {wrong!r}, but "
            f"high scores go with {right!r} (an AUC of {auc:.2f}). Give --positive {right} "
            f"(pos_label). If {wrong!r} is the decision that people want, say that with "
            f"--favorable {wrong}."
        )


def _role(name: Any) -> str:
    return f"The prediction column {name!r}"


def _plain(column: pd.Series) -> pd.Series:
    """As the reader gives a file's column."""
    return as_written(numbers_if_plain(cleaned(column, FileFormat()), FileFormat()))


def label_codes(
    column: pd.Series, labels: tuple[Any, ...], *, takes_scores: bool = False, fix: str = ""
) -> Codes | None:
    """None for scores."""
    places, distinct = pd.factorize(label_column(column))
    first = distinct[:200].tolist()  # more than any target has
    meant = {label: _class_named(label, labels) for label in first}
    if not (unknown := [label for label, found in meant.items() if found not in labels]):
        return np.array([labels.index(meant[label]) for label in first], np.int64)[places]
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
        f"{listing(labels)}. {fix or by_map}"
    )


def _positive_for_scores(column: pd.Series, task: Task) -> int:
    if len(task.target.labels) != 2 or task.target.positive is None:
        raise ValueError(
            f"{_role(column.name)} holds scores, so the target must have two classes, and "
            "--positive must name the one that a high score means. Its classes are "
            f"{listing(task.target.labels)}."
        )
    return task.target.positive


def _class_named(label: Any, classes: tuple[Any, ...]) -> Any:
    """A comparison such as score > 0.5 gives true and false, which are 1 and 0."""

    def bit(name: Any) -> str:
        return BITS.get(text_of(name).casefold(), text_of(name))

    bits = {bit(name): name for name in classes}
    found = bits.get(bit(label), label) if set(bits) == {"0", "1"} else label
    return label_named(found, classes)
