"""The feature columns of a user's table: how each is read, in the fitted rows and in new ones."""

import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Self, cast

import numpy as np
import pandas as pd

from ufate.checks import ErrorCollector, check_lengths, listing
from ufate.inputs.columns import column_named
from ufate.inputs.frames import as_frame, check_aligned, matched_columns
from ufate.inputs.spelling import mapped, text_of
from ufate.inputs.values import (
    FileFormat,
    as_categories,
    as_numbers,
    as_times,
    as_vectors,
    check_unambiguous,
    cleaned,
    date_formats,
    holds_vectors,
    numbers_if_plain,
    written,
)
from ufate.notes import add_note

FEW = 10  # a column with so few distinct values does as well as categories as it would as numbers
RARE = 5  # a category with fewer rows teaches little
MAX_CATEGORIES = 200  # in a column; in the posterior rare ones beyond that share a code
LOOKS_NUMERIC = r"[^\w\s]{0,2}\s?\d[\d.,'\s]*([eE][-+]?\d+)?\s?[^\w\s]?"
IDENTIFIER = re.compile(
    r"(?i:(.*[\W_])?(id|index|key|row|rownames|no|nr|number)|level_\d+|unnamed.*)|.*[a-z]I[dD]"
)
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
        with ErrorCollector() as errors:
            for name in table.columns:
                if holds_vectors(table[name]):
                    kinds[name] = "vector"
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
                    given_format = given_formats.get(name.casefold())
                    kinds[name], date_format = _kind_of(column, form, given_format)
                    if date_format:
                        formats[name] = date_format
        return cls(
            kinds=kinds,
            decimal=form.decimal_mark,
            missing=list(form.missing),
            relabel=relabel,
            date_formats=formats,
            rare_labels=rare_labels,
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
        formats = {
            name: given_formats.get(name.casefold(), fitted_format)
            for name, fitted_format in self.date_formats.items()
        }
        decimal = form.decimal_mark if form.decimal or form.thousands else self.decimal
        missing = form.missing or self.missing
        return replace(self, decimal=decimal, missing=missing, date_formats=formats)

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
                        features.update(as_vectors(column).items())
                    else:
                        features[name] = self._read(name, column)
        return pd.DataFrame(features)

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
                column_roles = ["identifier, not used" if _is_identifier(column) else "not used"]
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

    def _read(self, name: str, column: pd.Series) -> pd.Series:
        kind = self.kinds[name]
        form = FileFormat(decimal=self.decimal, missing=self.missing)
        array: Any = column.array
        if kind == "code" and array.dtype == "category" and array.categories.dtype.kind in "iuf":
            # Straight to numbers, since `cleaned` would turn categories into text.
            column = pd.Series(np.asarray(array), column.index, name=name)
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
            return values
        values, unread = as_numbers(column, form)
        if unread and kind == "code":  # categories that the fit never saw
            return as_categories(values.astype(object).mask(column.isin(unread), column), text_of)
        if unread:
            raise ValueError(
                f"The column {name!r} was fitted as numbers, but holds {listing(unread, 3)}."
            )
        if kind == "number" and np.isinf(values).any():
            raise ValueError(f"The column {name!r} has infinite values.")
        return as_categories(values) if kind == "code" else values


def with_scores(table: pd.DataFrame | None, scores: pd.DataFrame) -> pd.DataFrame:
    """X may hold a column of scores too, if it is the same one."""
    if table is None:
        return scores
    check_lengths(X=table, scores=scores)
    clash = [name for name in scores if name in table and not table[name].equals(scores[name])]
    if clash:
        raise ValueError(f"X and the scores have different columns named {listing(clash)}.")
    return table.join(scores[[name for name in scores if name not in table]])


def without_identifiers(table: pd.DataFrame, named: Collection[str] = ()) -> list[str]:
    """The names of its columns, less those that seem to be identifiers. The `named` ones stay."""
    alone = table.shape[1] == 1
    keys = [
        name for name in table.columns if name not in named and _is_identifier(table[name], alone)
    ]
    if keys:
        add_note(
            f"Taken for an index or an identifier, and so not a feature: {listing(keys)}. To use "
            "one, name the features (--feature), or in Python make it a float or a category."
        )
    return [name for name in table.columns if name not in keys]


def _given_date_formats(form: FileFormat) -> dict[str, str]:
    return {name.casefold(): date_format for name, date_format in form.date_formats.items()}


def _column_of(table: pd.DataFrame, name: str) -> pd.Series:
    if name not in table and name.casefold() not in table.columns.str.casefold():
        raise ValueError(f"The column {name!r} is missing, and the classifier reads it.")
    column = table[column_named(table, name, "")]
    if isinstance(column, pd.DataFrame):
        raise ValueError(f"X has more than one column named {name!r}.")
    return column


def _is_identifier(column: pd.Series, alone: bool = False) -> bool:
    """Whether nearly all values differ, and it is named like a key, counts rows or holds names."""
    if isinstance(column.dtype, pd.CategoricalDtype) or column.dtype.kind not in "iuO":
        return False
    if holds_vectors(column) or len(column) < 50 or column.nunique() < 0.98 * len(column):
        return False
    if IDENTIFIER.fullmatch(str(column.name)):
        return True
    if column.dtype.kind != "O":
        is_consecutive = bool(column.max() - column.min() == len(column) - 1)
        return is_consecutive and not alone  # as the only feature, it is a rank
    texts = written(column[:1000])
    if date_formats(texts) or _mostly_numbers(texts):
        return False
    # What starts with a digit may be a value in a spelling that we don't know, and gets a warning.
    starts_with_number = texts.str.match(r"\d+\W").mean() > 0.5
    return not starts_with_number


def _kind_of(
    column: pd.Series, form: FileFormat, date_format: str | None
) -> tuple[str, str | None]:
    """Its key in KINDS, and the format if it holds dates as text.

    Text counts as dates or as amounts only if there is just one way to read it.
    """
    if column.dtype.kind in "mM":
        return "time", None
    if column.dtype.kind in "iuf" and not date_format:
        return "number", None

    distinct = written(column)
    if not date_format:
        readings = date_formats(distinct)
        if readings:
            date_format = _one_format(column.name, distinct, readings)
    if date_format:
        as_times(column, date_format)  # raises if the century is in doubt
        return "time", date_format

    if _mostly_numbers(distinct):
        _, unread = as_numbers(column, form)
        if not unread:
            return "number", None
        if len(distinct) > FEW:
            raise ValueError(
                f"The column {column.name!r} holds numbers, but {listing(unread, 3)} cannot be "
                "read as such, or in the same unit. Give the decimal mark (--decimal) or the mark "
                "of a missing value (--missing), save plain numbers, or list the column as "
                "categorical (--categorical)."
            )
    _warn_of_rare_categories(column)
    return "text", None


def _warn_of_rare_categories(column: pd.Series) -> None:
    sizes = column.str.casefold().value_counts()
    n_learnable = sizes[sizes >= RARE][: MAX_CATEGORIES - 1].sum()
    if len(sizes) > FEW and n_learnable < sizes.sum() / 2:
        add_note(
            f"The column {column.name!r} is read as {len(sizes):,} categories, "
            "and most rows fall in ones too rare to learn from. If it "
            "names people or the like, give it as --cluster; if it holds dates, give their format "
            "(--date-format); if amounts, save plain numbers; or else exclude it (--exclude)."
        )


def _mostly_numbers(distinct: pd.Series) -> bool:
    sample = distinct[:: 1 + len(distinct) // 1000]
    _, unread = as_numbers(sample, FileFormat(decimal="."))
    is_numeric = ~sample.isin(unread) | sample.str.fullmatch(LOOKS_NUMERIC)
    # A few words may mark missing values, and the answer must not change once the user says so.
    is_word = ~is_numeric & ~sample.str.contains(r"\d")
    n_ignored = min(int(is_word.sum()), 3)
    return bool(is_numeric.sum() > 0.8 * (len(sample) - n_ignored))


def _one_format(name: object, distinct: pd.Series, readings: dict[str, pd.Series]) -> str:
    """The format that reads the most dates. It must read nearly all, and no other may disagree."""
    n_read = max(times.count() for times in readings.values())
    best = [date_format for date_format, times in readings.items() if times.count() == n_read]
    times = readings[best[0]]
    if n_read < 0.95 * len(distinct):
        problem = f"are in no one format that we know, as with {listing(distinct[times.isna()], 2)}"
    elif all(times.equals(readings[date_format]) for date_format in best):
        return best[0]
    else:
        problem = f"could be in either of the formats {listing(best)}"
    raise ValueError(
        f"The dates in the column {name!r} {problem}. Give their format, as in --date-format "
        f"'{name}=%d/%m/%Y', or from Python pass times. If they are no dates, give --categorical."
    )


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
