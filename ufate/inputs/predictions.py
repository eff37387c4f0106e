"""A user's column of predictions, as labels or as scores, in the target's class codes."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from ufate.checks import listing
from ufate.inputs.frames import check_aligned, one_column, plain_values
from ufate.inputs.labels import label_column, quantities
from ufate.inputs.spelling import EVIDENT_PAIRS, label_named, text_of
from ufate.inputs.target import Classes, Quantity
from ufate.inputs.task import Task
from ufate.inputs.values import FileFormat, as_written, cleaned, holds_vectors, numbers_if_plain
from ufate.metrics.intervals import Floats
from ufate.metrics.labels import Codes, Labels
from ufate.notes import add_note

MEDIAN = "median"  # as a threshold: a score above it is selected
MAX_DECISIONS = 20  # without a target, a column with more values holds scores
MAX_WHOLE_DECISIONS = 4  # likewise, for a column of whole numbers
BITS = {"false": "0", "true": "1"}
MIN_AGREEMENT = 0.2  # of a model with the target: its correlation, or Cohen's κ
SWEEP = np.arange(1, 20) / 20  # the quantiles of a score that are tried as thresholds


class Decisions(NamedTuple):
    """One model's decision for each of a task's rows. Only those of the scored rows count."""

    name: str
    column: str
    codes: Any  # class codes, or else its numeric predictions
    threshold: float = np.nan
    probabilities: Floats | None = None  # its scores, if they run from 0 to 1
    median: float = np.nan  # of its scores, if those above it are selected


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
        is_declared = isinstance(column.dtype, pd.CategoricalDtype)
        if column.dtype.kind != "b":
            column = _plain(column)
        column = label_column(column).dropna()
        if thresholded and column.dtype.kind in "iuf":
            continue
        is_whole = column.dtype.kind in "iu" and not is_declared
        most = MAX_WHOLE_DECISIONS if is_whole else MAX_DECISIONS
        if column.dtype.kind == "f" or column.nunique() > most:
            raise ValueError(
                f"{_role(name)} holds scores. Give --threshold, a number or median, "
                "or --utility squared to compare the groups at every cut-off. If its numbers "
                "stand for unordered classes, name those (--map, or in Python the dtype category)."
            )
        distinct = sorted(column.unique().tolist())
        labels += [label for label in distinct if _class_named(label, tuple(labels)) not in labels]

    # A model may give everybody the same decision, and then the other one must be inferred.
    if len(labels) == 1 and positive is not None and label_named(positive, labels) not in labels:
        labels.append(positive)
    for pair in EVIDENT_PAIRS:
        missing = [label for label in pair if label_named(label, labels) not in labels]
        if len(labels) < 2 and len(labels) + len(missing) == 2:
            labels += missing
    if len(labels) < 2:
        raise ValueError(f"Every prediction is {labels[0]!r}, so there is no rate to compare.")
    return tuple(labels)


def models_among(columns: pd.DataFrame, task: Task) -> pd.DataFrame | None:
    """Those that plainly predict the target: by its labels, as probabilities or in its units."""
    names = [name for name, column in columns.items() if _predicts(column, task.outcomes)]
    return columns[names] if names else None


def _predicts(column: pd.Series, target: Classes | Quantity) -> bool:
    if column.hasnans or holds_vectors(column) or column.nunique() < 2:
        return False
    is_numeric = column.dtype.kind in "iuf"
    if isinstance(target, Quantity):
        return is_numeric and bool(np.mean((column - target.values) ** 2) < target.values.var())
    if is_numeric and column.between(0, 1).all() and target.positive is not None:
        return bool(np.corrcoef(column, target.values)[0, 1] >= MIN_AGREEMENT)
    try:
        codes = label_codes(column, target.labels)
    except ValueError:
        return False
    assert codes is not None
    n_classes = len(target.labels)
    shares = [
        np.bincount(each, minlength=n_classes) / len(codes) for each in (codes, target.y.codes)
    ]
    by_chance = shares[0] @ shares[1]
    return bool((np.mean(codes == target.y.codes) - by_chance) / (1 - by_chance) >= MIN_AGREEMENT)


def decisions_of(
    predictions: Mapping[str, Any],
    task: Task,
    part: str,
    thresholds: Sequence[float | str],
    sweep: bool,
) -> list[Decisions]:
    """On one part's rows. A column of nothing but the target's labels is never taken for scores."""
    check_aligned({"predictions": predictions}, task.origin.indexes)
    rows = task.rows(part)
    takes_scores = bool(thresholds or sweep)
    models = []
    for name, values in predictions.items():
        role = _role(name)
        column = of_part(one_column(values, role).rename(name), task, part, role)
        if task.spec.numeric:
            if takes_scores:
                raise ValueError("Squared error compares every cut-off, so it takes no threshold.")
            numbers = numbers_of(column, task, rows)
            models.append(Decisions(name=name, column=name, codes=_on_all_rows(numbers, rows)))
            continue
        codes = label_codes(column, task.target.labels, takes_scores=takes_scores)
        if codes is None:
            models += _thresholded(name, column, task, rows, thresholds, sweep)
        else:
            models.append(Decisions(name=name, column=name, codes=_on_all_rows(codes, rows)))
    return models


def _thresholded(
    name: str,
    column: pd.Series,
    task: Task,
    rows: np.ndarray,
    thresholds: Sequence[float | str],
    sweep: bool,
) -> list[Decisions]:
    """A model for each threshold of this column of scores."""
    scores = _plain(column).to_numpy(np.float64)
    positive = _positive_for_scores(column, task)
    if task.has_outcomes:
        _check_direction(name, scores, task.y.take(rows), positive)
    weights = None if task.weights is None else task.weights[rows]
    cuts = _cuts(name, scores, weights, thresholds, sweep)
    probabilities = _on_all_rows(scores, rows) if 0 <= scores.min() <= scores.max() <= 1 else None
    return [
        Decisions(
            name=title if len(cuts) > 1 else name,
            column=name,
            codes=_on_all_rows(np.where(scores >= cut, positive, 1 - positive), rows),
            threshold=cut,
            probabilities=probabilities,
            median=_median(scores, weights) if title.endswith(" > median") else np.nan,
        )
        for title, cut in cuts.items()
    ]


def _on_all_rows(values: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """The values at the marked rows, and 0 at the others."""
    padded = np.zeros(len(rows), dtype=values.dtype)
    padded[rows] = values
    return padded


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
    """The part's values, from a column of all the task's rows or of just that part's."""
    rows = task.rows(part)
    lengths = (len(rows), rows.sum())
    if len(column) not in lengths and len(column) == task.origin.n_rows:
        column = column.iloc[task.features.index]  # some groups were left out of the study
    if len(column) not in lengths:
        raise ValueError(
            f"{role} has {len(column):,} rows, but the study has {len(rows):,}, "
            f"{task.rows('test').sum():,} of them test rows."
        )
    if len(column) == len(rows):
        column = column[rows]
    column = column.infer_objects()
    if gaps := column.isna().sum():
        kind = "rows" if part == "all" else f"{part} rows"
        raise ValueError(
            f"{role} is missing in {gaps:,} of the {len(column):,} {kind}. A model must be "
            "scored on all the rows that scored the curves."
        )
    return column


def _cuts(
    name: str, scores: Floats, weights: Floats | None, wanted: Sequence[float | str], sweep: bool
) -> dict[str, float]:
    """Each threshold, as the least score that it selects, by the name of the model it makes."""
    numbers = {cut for cut in wanted if not isinstance(cut, str)}
    if sweep:
        swept = [float(f"{cut:.3g}") for cut in np.quantile(scores, SWEEP)]
        numbers |= {cut for cut in swept if scores.min() < cut <= scores.max()}
    cuts = {f"{name} ≥ {cut:.12g}": cut for cut in sorted(numbers)}
    if MEDIAN in wanted:
        median = _median(scores, weights)
        cuts[f"{name} > median"] = float(scores[scores > median].min(initial=np.inf))
    for cut in cuts.values():
        if not scores.min() < cut <= scores.max():
            add_note(
                f"{_role(name)} runs from {scores.min():g} to {scores.max():g}, so the threshold "
                f"{cut if np.isfinite(cut) else MEDIAN} gives every row the same decision."
            )
    if not cuts:  # a sweep of scores that hardly vary
        return {name: scores.max()}
    return cuts


def _median(scores: Floats, weights: Floats | None) -> float:
    return float(np.quantile(scores, 0.5, weights=weights, method="inverted_cdf"))


def _check_direction(name: str, scores: Floats, y: Labels, positive: int) -> None:
    """Refuses scores that fall with the positive class, by a Mann–Whitney test on a subsample."""
    subsample = slice(None, None, 1 + len(scores) // 20_000)
    is_positive = y.codes[subsample] == positive
    n_pairs = is_positive.sum() * (~is_positive).sum()
    if n_pairs == 0:
        return
    ranks = pd.Series(scores[subsample]).rank().to_numpy()
    auc = 0.5 + (ranks[is_positive].mean() - ranks[~is_positive].mean()) / len(ranks)
    standard_error = np.sqrt((len(ranks) + 1) / (12 * n_pairs))
    if auc < min(0.45, 0.5 - 3 * standard_error):
        wrong = y.names[positive]
        right = y.names[1 - positive]
        raise ValueError(
            f"The scores {name!r} run the other way: a high score is taken to mean {wrong!r}, but "
            f"high scores go with {right!r} (an AUC of {auc:.2f}). Give --positive {right} "
            f"(pos_label). If {wrong!r} is the decision that people want, say that with "
            f"--favorable {wrong}."
        )


def _role(name: Any) -> str:
    return f"The prediction column {name!r}"


def _plain(column: pd.Series) -> pd.Series:
    """The column as the reader would give it from a file."""
    return as_written(numbers_if_plain(cleaned(column, FileFormat()), FileFormat()))


def label_codes(
    column: pd.Series, labels: tuple[Any, ...], *, takes_scores: bool = False, fix: str = ""
) -> Codes | None:
    """Each row's place among the labels, or None if the column holds scores."""
    places, distinct = pd.factorize(label_column(column))
    values = distinct[:200].tolist()  # more than any target has classes
    class_of = {value: _class_named(value, labels) for value in values}
    unknown = [value for value, label in class_of.items() if label not in labels]
    if not unknown:
        return np.array([labels.index(class_of[value]) for value in values], np.int64)[places]

    numbers = _plain(column)
    is_numeric = numbers.dtype.kind in "iuf" and numbers.count() == column.count()
    if takes_scores and is_numeric:
        return None
    advice = f"Map them to its labels with --map '{column.name}:OLD=NEW'."
    if is_numeric:
        advice += " If they are scores, give --threshold."
    elif takes_scores:
        advice = "As scores they must be plain numbers; name their decimal mark with --decimal."
    raise ValueError(
        f"{_role(column.name)} holds {listing(unknown[:4])}, but the target has only "
        f"{listing(labels)}. {fix or advice}"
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
    """As `label_named`, but true and false, as from score > 0.5, also match 1 and 0."""

    def bit(name: Any) -> str:
        return BITS.get(text_of(name).casefold(), text_of(name))

    class_of_bit = {bit(name): name for name in classes}
    if set(class_of_bit) == {"0", "1"}:
        label = class_of_bit.get(bit(label), label)
    return label_named(label, classes)
