"""The feature columns of a user's table: how each is read, in the fitted rows and in new ones."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Self, cast

import numpy as np
import pandas as pd

from ufate.checks import ErrorCollector, check_lengths, listing
from ufate.inputs.columns import column_named, folded
from ufate.inputs.feature_units import BOOLEAN, fitted_unit, in_fitted_unit, with_bits
from ufate.inputs.frames import as_frame, check_aligned, matched_columns
from ufate.inputs.kinds import FEW, RARE, is_identifier, kind_of
from ufate.inputs.spelling import mapped, text_of
from ufate.inputs.values import (
    FileFormat,
    as_categories,
    as_numbers,
    as_times,
    as_vectors,
    check_unambiguous,
    cleaned,
    holds_vectors,
    numbers_if_plain,
    without_marked_times,
)
from ufate.notes import add_note

NOT_READ = "not read"
SCORE = "score"  # unnamed columns of scores are called "score 1", "score 2" and so on
KINDS = {
    "number": "numbers",
    "time": "times",
    "vector": "lists of numbers",
    "code": "categories, from numbers",
    "text": "categories, whatever their letter case",
    "label": "categories",
}


@dataclass(frozen=True)
class FeatureParser:
    """How each column was read in the fit. Calling it turns raw rows into features."""

    kinds: Mapping[str, str]
    decimal: str = "."
    missing: Sequence[str] = ()
    relabel: Mapping[str, Mapping[str, str]] = field(default_factory=dict)
    date_formats: Mapping[str, str] = field(default_factory=dict)
    n_columns: int | None = None  # of a fitted matrix whose columns have no names
    rare_labels: Mapping[str, Sequence[str]] = field(default_factory=dict)  # among those relabelled
    units: Mapping[str, str] = field(default_factory=dict)  # of the columns of numbers
    widths: Mapping[str, int] = field(default_factory=dict)  # of the columns of lists
    shown_units: Mapping[str, str] = field(default_factory=dict)  # of the sheet that is being read

    @classmethod
    def fit(
        cls,
        table: pd.DataFrame,
        form: FileFormat,
        codes: Collection[str] = (),
        relabel: Mapping[str, Mapping[str, str]] | None = None,
    ) -> Self:
        relabel = {name: changes for name, changes in (relabel or {}).items() if name in table}
        given_formats = _given_date_formats(form)
        kinds: dict[str, str] = {}
        formats: dict[str, str] = {}
        rare_labels: dict[str, list[str]] = {}
        units: dict[str, str] = {}
        widths: dict[str, int] = {}
        with ErrorCollector() as errors:
            for name in table.columns:
                if holds_vectors(table[name]):
                    kinds[name] = "vector"
                    with errors.collect():
                        widths[name] = as_vectors(table[name].dropna()[:1]).shape[1]
                    continue
                column = numbers_if_plain(cleaned(table[name], form), form)
                if name in relabel:
                    sizes = column.dropna().map(text_of).value_counts()
                    rare_labels[name] = [old for old in relabel[name] if sizes.get(old, 0) < RARE]
                    column = mapped(column, relabel[name])
                if name in codes or isinstance(table[name].dtype, pd.CategoricalDtype):
                    kinds[name] = "code" if column.dtype.kind in "iuf" else "label"
                    continue
                with errors.collect():
                    given_format = given_formats.get(folded(name))
                    kinds[name], date_format = kind_of(column, form, given_format)
                    if date_format:
                        formats[name] = date_format
                    if kinds[name] == "number":
                        units[name] = fitted_unit(column, form.units.get(name))
        return cls(
            kinds=kinds,
            decimal=form.decimal_mark,
            missing=list(form.missing),
            relabel=relabel,
            date_formats=formats,
            rare_labels=rare_labels,
            units=units,
            widths=widths,
        )

    def without_rare_labels(self) -> Self:
        """For a file that is passed on. A new row with such a label has an unseen category."""
        relabel = {
            name: {
                old: changes[old] for old in changes if old not in self.rare_labels.get(name, ())
            }
            for name, changes in self.relabel.items()
        }
        return replace(self, relabel=relabel, rare_labels={})

    def read_as(self, form: FileFormat) -> Self:
        """For a file that spells its values in another way than the fitted one."""
        given_formats = _given_date_formats(form)
        formats = dict(self.date_formats)
        for name, kind in self.kinds.items():
            if kind == "time" and folded(name) in given_formats:
                formats[name] = given_formats[folded(name)]
        return replace(
            self,
            decimal=form.decimal_mark if form.decimal or form.thousands else self.decimal,
            missing=[*self.missing, *form.missing],
            date_formats=formats,
            shown_units={folded(name): unit for name, unit in form.units.items()},
        )

    def check_unambiguous(self, table: pd.DataFrame, form: FileFormat) -> None:
        """A few new values are read as in the fit, but many may show that "." groups digits."""
        if self.decimal != ".":
            return
        numeric_names = {name.casefold() for name, kind in self.kinds.items() if kind == "number"}
        for name, column in table.items():
            if str(name).casefold() in numeric_names and column.nunique() > FEW:
                check_unambiguous(column, form)

    def __call__(self, table: pd.DataFrame) -> pd.DataFrame:
        """The fitted columns are found by name, and any others are ignored."""
        table = table.rename(columns=lambda name: str(name).strip())
        features: dict[Any, pd.Series] = {}
        with ErrorCollector() as errors:
            for name, kind in self.kinds.items():
                with errors.collect():
                    column = _column_of(table, name)
                    if kind == "vector":
                        vectors = as_vectors(column.rename(name), self.widths.get(name))
                        features.update(vectors.items())
                    else:
                        features[name] = self._read(name, column)
        # As arrays, which pandas need not align. For a single row that would take most of the time.
        arrays = {name: column.array for name, column in features.items()}
        return pd.DataFrame(arrays, table.index if arrays else None, copy=False)

    def of_arrays(
        self, X: Any, scores: Any = None, score_names: Sequence[str] = ()
    ) -> pd.DataFrame:
        """The features of a Python caller's new rows. With scores alone, X is None."""
        check_aligned({"X": X, "scores": scores})
        table = None
        if X is not None or scores is None:
            table = as_frame(X, "X")
            if self.n_columns is not None and table.shape[1] != self.n_columns:
                raise ValueError(
                    f"X has {table.shape[1]} columns, but the fit had {self.n_columns}."
                )
        if scores is not None:
            table = with_scores(table, matched_columns(scores, score_names, SCORE, "scores"))
        return self(cast(pd.DataFrame, table))

    def described(
        self,
        columns: Mapping[Any, pd.Series],
        features: pd.DataFrame,
        roles: Mapping[str, Sequence[str]],
    ) -> list[dict[str, Any]]:
        """Every column's role, how it was read, and how much of it is missing."""
        rows = []
        for name, column in columns.items():
            column_roles = [role for role, names in roles.items() if name in names]
            read_as = "numbers" if column.dtype.kind in "iuf" else "text"
            if name in self.kinds:
                column = features.get(name, column)
                column_roles.append("feature")
                read_as = KINDS[self.kinds[name]]
                if name in self.date_formats:
                    read_as += f", as {self.date_formats[name]}"
            elif not column_roles and not self.kinds:  # an audit reads only the columns it names
                column_roles = ["not used"]
                read_as = NOT_READ
            elif not column_roles:
                column_roles = ["identifier, not used" if is_identifier(column) else "not used"]
            rows.append(
                {
                    "column": name,
                    "role": ", ".join(column_roles),
                    "read_as": read_as,
                    "missing": None if read_as == NOT_READ else int(column.isna().sum()),
                    "rows": len(column),
                }
            )
        return rows

    @cached_property
    def _form(self) -> FileFormat:
        return FileFormat(decimal=self.decimal, missing=self.missing)

    def _read(self, name: str, column: pd.Series) -> pd.Series:
        kind, form = self.kinds[name], self._form
        array = column.array
        if (
            kind == "code"
            and isinstance(array, pd.Categorical)
            and array.categories.dtype.kind in "iuf"
        ):
            # Straight to numbers, since `cleaned` would turn categories into text.
            column = pd.Series(np.asarray(array), column.index, name=name, copy=False)
        column = cleaned(column, form)
        if name in self.relabel:
            column = mapped(column, self.relabel[name])

        if kind == "text":
            return as_categories(column, lambda value: text_of(value).casefold())
        if kind == "label":
            return as_categories(column, text_of)
        if kind == "time":
            values, unread = as_times(column, self.date_formats.get(name, "ISO8601"))
            _warn_of_unread(name, column, unread)
            return without_marked_times(values, form)
        if self.units.get(name) == BOOLEAN:
            column = with_bits(column)
        values, unread = as_numbers(column, form)
        if unread and kind == "code":  # categories that the fit never saw
            return as_categories(values.astype(object).mask(column.isin(unread), column), text_of)
        if unread:
            raise ValueError(
                f"The column {name!r} was fitted as numbers, but holds {listing(unread, 3)}."
            )
        if kind == "code":
            return as_categories(values)
        if np.isinf(values).any():
            raise ValueError(f"The column {name!r} has infinite values.")
        if name not in self.units:  # a stored parser may not say
            return values
        return in_fitted_unit(values, column, self.units[name], self.shown_units.get(folded(name)))


def with_scores(table: pd.DataFrame | None, scores: pd.DataFrame) -> pd.DataFrame:
    """X may hold a column of scores too, if it is the same one."""
    if table is None:
        return scores
    check_lengths(X=table, scores=scores)
    clash = [name for name in scores if name in table and not table[name].equals(scores[name])]
    if clash:
        raise ValueError(f"X and the scores have different columns named {listing(clash)}.")
    return table.join(scores[[name for name in scores if name not in table]])


def _given_date_formats(form: FileFormat) -> dict[str, str]:
    return {folded(name): date_format for name, date_format in form.date_formats.items()}


def _column_of(table: pd.DataFrame, name: str) -> pd.Series:
    if name in table:
        column = table[name]
    elif folded(name) in map(folded, table.columns):
        column = table[column_named(table, name, "")]
    else:
        raise ValueError(f"The column {name!r} is missing, and the classifier reads it.")
    if isinstance(column, pd.DataFrame):
        raise ValueError(f"X has more than one column named {name!r}.")
    return column


def _warn_of_unread(name: str, column: pd.Series, unread: list[str]) -> None:
    if not unread:
        return
    n_rows = int(column.astype(str).isin(unread).sum())
    message = (
        f"In {n_rows:,} rows the column {name!r} holds no date in its format, but "
        f"{listing(unread, 3)}."
    )
    if n_rows > column.count() / 5:
        raise ValueError(f"{message} Give their format (--date-format).")
    add_note(f"{message} Those count as missing.")
