"""The one check of new rows: of each row, and of all of them together."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from itertools import islice
from typing import Any

import numpy as np
import pandas as pd

from ufate.checks import CollectedError, listing
from ufate.inputs.encoder import TableEncoder
from ufate.inputs.spelling import text_of
from ufate.inputs.summary import MIN_VALUES, ColumnSummary, Summary
from ufate.notes import add_note

MAX_ROWS = 5000  # in the sample by which all the rows are judged together
MAX_NAMED = 3  # rows of a column, and columns in a note
MAX_FAULTS = 10  # in an error. An embedding has hundreds of columns
MIN_DATED_ROWS = 20
MANY = 0.05  # of the decisions
BLANK = "(nothing known)"  # marks a row, in place of a column's name
NO_ROWS = pd.DataFrame()
ALLOW = "To decide them all the same, give --allow-drift (allow_drift=True)."

# The share of the decisions that differ between two tables of features.
Changed = Callable[[pd.DataFrame, pd.DataFrame], float]


@dataclass
class _StrangeRows:
    count: int = 0
    first: list[str] = field(default_factory=list)
    values: list[str] = field(default_factory=list)  # of those, unless nothing is known of them

    def add(self, rows: pd.Index, values: Iterable[Any] = ()) -> None:
        self.count += len(rows)
        room = MAX_NAMED - len(self.first)
        self.first += [
            repr(row) if isinstance(row, str) else f"row {row + 1:,}" for row in rows[:room]
        ]
        self.values += map(_shown, islice(values, room))


class DriftCheck:
    """Takes the rows in batches. Their index has each one's place in its table, or its name."""

    def __init__(self, fitted: Summary, encoder: TableEncoder) -> None:
        self._fitted = fitted
        self._encoder = encoder
        self._n_rows = 0
        self._far: dict[Any, _StrangeRows] = defaultdict(_StrangeRows)
        self._blank = _StrangeRows()
        self._unseen: dict[Any, Counter[Any]] = defaultdict(Counter)
        self._sample = NO_ROWS
        self._keys = np.empty(0)
        self._generator = np.random.default_rng(0)

    def add(self, features: pd.DataFrame) -> np.ndarray:
        """Returns for each row the columns in which it is strange, as text. Most have none."""
        marks = np.full(len(features), "", object)
        is_blank = np.full(len(features), not self._fitted.has_blank_rows)
        for summary in self._fitted.columns:
            column = features[summary.name]
            is_blank &= pd.isna(column.array)
            is_strange = summary.far_outside(column)
            if is_strange.any():
                far = column[is_strange]
                self._far[summary.name].add(far.index, far)
            if len(column) >= MIN_VALUES and summary.fault(column[:: 1 + len(column) // MAX_ROWS]):
                is_strange[:] = True
            if is_strange.any():
                marks[is_strange] += np.where(marks[is_strange] == "", "", "; ") + str(summary.name)
        if is_blank.any():
            self._blank.add(features.index[is_blank])
            marks[is_blank] = BLANK
        for name, values in self._encoder.unseen(features).items():
            self._unseen[name].update(values.astype(object).value_counts().to_dict())
        self._keep_a_sample(features)
        self._n_rows += len(features)
        return marks

    def finish(
        self, allowed: bool, changed: Changed | None = None, *, stored: bool = False
    ) -> None:
        """Refuses rows that are not like the fitted ones or, if they are `allowed`, notes them.

        Notes that are `stored` with a result hold no row's value.
        """
        faults = list(self._faults(with_values=not (allowed and stored)))
        if faults and not allowed:
            shown = faults[:MAX_FAULTS]
            if len(faults) > MAX_FAULTS:
                shown.append(f"So are {len(faults) - MAX_FAULTS:,} more columns unlike the fitted.")
            raise CollectedError([*shown[:-1], f"{shown[-1]} {ALLOW}"])
        shifts = faults + list(self._shifts())
        if shifts:
            note = " ".join(shifts[:MAX_NAMED])
            if len(shifts) > MAX_NAMED:
                note += f" So have {len(shifts) - MAX_NAMED:,} more columns moved."
            add_note(f"{note} The tolerance holds only for rows like the fitted.")
        for summary in self._fitted.columns:
            name, times = summary.name, self._unseen[summary.name]
            if not summary.is_unusual(times.total(), self._n_rows):
                continue
            which = "" if stored else f": {listing(times, 4)}"
            add_note(
                f"In {times.total():,} of {self._n_rows:,} rows, {name!r} holds a category that "
                f"the study saw too seldom to learn, or never{which}."
            )
        if changed and len(self._sample) >= MIN_DATED_ROWS:
            self._warn_of_passing_time(changed)

    def _keep_a_sample(self, features: pd.DataFrame) -> None:
        """Reservoir sampling: each row gets a random key, and those with the smallest are kept."""
        self._keys = np.append(self._keys, self._generator.random(len(features)))
        self._sample = pd.concat([self._sample, features]) if self._n_rows else features
        if len(self._keys) > MAX_ROWS:
            kept = np.argpartition(self._keys, MAX_ROWS)[:MAX_ROWS]
            self._keys, self._sample = self._keys[kept], self._sample.iloc[kept]

    def _faults(self, with_values: bool) -> Iterator[str]:
        is_a_batch = len(self._sample) >= MIN_VALUES
        for summary in self._fitted.columns:
            if is_a_batch and (fault := summary.fault(self._sample[summary.name])):
                yield f"The column {summary.name!r} {fault}."
            elif summary.name in self._far:
                yield self._about_far_values(summary, with_values)
        if self._blank.count:
            yield f"Nothing is known of {self._how_many(self._blank, with_values=False)}."

    def _about_far_values(self, summary: ColumnSummary, with_values: bool) -> str:
        rows = self._how_many(self._far[summary.name], with_values)
        sentence = f"The column {summary.name!r} is far outside the fitted values in {rows}."
        if summary.is_score:
            return sentence
        return f"{sentence} If that marks a missing value, give --missing, or from Python pass NaN."

    def _how_many(self, rows: _StrangeRows, with_values: bool) -> str:
        first = rows.first
        if with_values:
            first = [f"{row} has {value}" for row, value in zip(first, rows.values, strict=True)]
        more = ", and so on" if rows.count > len(first) else ""
        return f"{rows.count:,} of {self._n_rows:,} rows: {', '.join(first)}{more}"

    def _shifts(self) -> Iterator[str]:
        if len(self._sample) < MIN_VALUES:
            return
        for summary in self._fitted.columns:
            column = self._sample[summary.name]
            if summary.name in self._far or summary.fault(column):
                continue
            if shift := summary.shift(column):
                sentence = f"The column {summary.name!r} {shift}."
                if summary.is_score:
                    sentence += " If its model was fitted again, fit ours again too."
                yield sentence

    def _warn_of_passing_time(self, changed: Changed) -> None:
        earlier = {}
        for summary in self._fitted.columns:
            if passed := summary.time_passed(self._sample[summary.name]):
                earlier[summary.name] = self._sample[summary.name] - passed
        if not earlier:
            return
        share = changed(self._sample, self._sample.assign(**earlier))
        if share > MANY:
            add_note(
                f"The dates in {listing(earlier)} are later than the fitted ones, and that alone "
                f"moves {share:.0%} of the decisions. If what matters is an age or a duration, "
                "fit to that in place of the date."
            )


def check_new_rows(
    fitted: Summary,
    encoder: TableEncoder,
    features: pd.DataFrame,
    allowed: bool,
    changed: Changed | None = None,
) -> None:
    """For rows that come all at once."""
    check = DriftCheck(fitted, encoder)
    check.add(features)
    check.finish(allowed, changed)


def _shown(value: Any) -> str:
    if pd.isna(value):
        return "none"
    if isinstance(value, pd.Timestamp):
        return str(value).removesuffix(" 00:00:00")
    return text_of(value)
