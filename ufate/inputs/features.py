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

FEW = 10  # distinct values, which do as well as categories as they would as numbers
RARE = 5  # a category with fewer rows teaches little
MAX_CATEGORIES = 200  # in a column; in the posterior rare ones beyond that share a code
LOOKS_NUMERIC = r"[^\w\s]{0,2}\s?\d[\d.,'\s]*([eE][-+]?\d+)?\s?[^\w\s]?"
IDENTIFIER = re.compile(
    r"(?i:(.*[\W_])?(id|index|key|row|rownames|no|nr|number)|level_\d+|unnamed.*)|.*[a-z]I[dD]"
)
NOT_READ = "not read"
SCORE = "score"  # with a number, the name of a column of scores that has none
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

    @classmethod
    def fit(
        cls,
        table: pd.DataFrame,
        form: FileFormat,
        codes: Collection[str] = (),
        relabel: Mapping[str, Mapping[str, str]] | None = None,
    ) -> Self:
        relabel = {name: own for name, own in (relabel or {}).items() if name in table}
        given = {name.casefold(): own for name, own in form.date_formats.items()}
        kinds: dict[str, str] = {}
        formats: dict[str, str] = {}
        with ErrorCollector() as errors:
            for name in table.columns:
                if holds_vectors(table[name]):
                    kinds[name] = "vector"
                    continue
                column = numbers_if_plain(cleaned(table[name], form), form)
                column = mapped(column, relabel[name]) if name in relabel else column
                if name in codes or isinstance(table[name].dtype, pd.CategoricalDtype):
                    kinds[name] = "code" if column.dtype.kind in "iuf" else "label"
                    continue
                with errors.collect():
                    kinds[name], date_format = _kind_of(column, form, given.get(name.casefold()))
                    formats |= {name: date_format} if date_format else {}
        return cls(kinds, form.decimal_mark, list(form.missing), relabel, formats)

    def read_as(self, form: FileFormat) -> Self:
        """For a file that spells its values in another way than the fitted one."""
        given = {name.casefold(): own for name, own in form.date_formats.items()}
        formats = {name: given.get(name.casefold(), own) for name, own in self.date_formats.items()}
        decimal = form.decimal_mark if form.decimal or form.thousands else self.decimal
        missing = form.missing or self.missing
        return replace(self, decimal=decimal, missing=missing, date_formats=formats)

    def check_unambiguous(self, table: pd.DataFrame, form: FileFormat) -> None:
        """A few new rows are read as the fitted ones were, but many may show another spelling."""
        numbers = {name.casefold() for name, kind in self.kinds.items() if kind == "number"}
        for name, column in table.items() if self.decimal == "." else ():
            if str(name).casefold() in numbers and column.nunique() > FEW:
                check_unambiguous(column, form)

    def __call__(self, table: pd.DataFrame) -> pd.DataFrame:
        """Columns are found by name, and others are ignored."""
        table = table.rename(columns=lambda name: str(name).strip())
        found: dict[Any, pd.Series] = {}
        with ErrorCollector() as errors:
            for name, kind in self.kinds.items():
                with errors.collect():
                    column = _column_of(table, name)
                    if kind == "vector":
                        found |= dict(as_vectors(column).items())
                    else:
                        found[name] = self._read(name, column)
        return pd.DataFrame(found)

    def of_arrays(
        self, X: Any, scores: Any = None, score_names: Sequence[str] = ()
    ) -> pd.DataFrame:
        """The features of a Python caller's new rows. With scores alone, X is None."""
        check_aligned({"X": X, "scores": scores})
        table = None if X is None and scores is not None else as_frame(X, "X")
        if table is not None and self.n_columns not in (None, table.shape[1]):
            raise ValueError(f"X has {table.shape[1]} columns, but the fit had {self.n_columns}.")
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
            its_roles = [role for role, names in roles.items() if name in names]
            how = "numbers" if column.dtype.kind in "iuf" else "text"
            if name in self.kinds:
                column, how = features.get(name, column), KINDS[self.kinds[name]]
                how += f", as {self.date_formats[name]}" if name in self.date_formats else ""
                its_roles.append("feature")
            elif not its_roles and not self.kinds:  # an audit reads only the columns that it names
                its_roles, how = ["not used"], NOT_READ
            elif not its_roles:
                its_roles = ["identifier, not used" if _is_identifier(column) else "not used"]
            missing = None if how == NOT_READ else int(column.isna().sum())
            row = {"column": name, "role": ", ".join(its_roles), "read_as": how}
            rows.append(row | {"missing": missing, "rows": len(column)})
        return rows

    def _read(self, name: str, column: pd.Series) -> pd.Series:
        kind, form = self.kinds[name], FileFormat(decimal=self.decimal, missing=self.missing)
        given: Any = column.array
        if kind == "code" and given.dtype == "category" and given.categories.dtype.kind in "iuf":
            column = pd.Series(np.asarray(given), column.index, name=name)  # and not by way of text
        column = cleaned(column, form)
        column = mapped(column, self.relabel[name]) if name in self.relabel else column
        if kind in ("text", "label"):
            spell = (lambda value: text_of(value).casefold()) if kind == "text" else text_of
            return as_categories(column, spell)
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
    if clash := [name for name in scores if name in table and not table[name].equals(scores[name])]:
        raise ValueError(f"X and the scores have different columns named {listing(clash)}.")
    return table.join(scores[[name for name in scores if name not in table]])


def without_identifiers(table: pd.DataFrame, named: Collection[str] = ()) -> list[str]:
    """The names of its other columns."""
    unnamed, alone = (name for name in table.columns if name not in named), table.shape[1] == 1
    if keys := [name for name in unnamed if _is_identifier(table[name], alone)]:
        add_note(
            f"Taken for an index or an identifier, and so not a feature: {listing(keys)}. To use "
            "one, name the features (--feature), or in Python make it a float or a category."
        )
    return [name for name in table.columns if name not in keys]


def _column_of(table: pd.DataFrame, name: str) -> pd.Series:
    if name not in table and name.casefold() not in table.columns.str.casefold():
        raise ValueError(f"The column {name!r} is missing, and the classifier reads it.")
    if isinstance(column := table[column_named(table, name, "")], pd.DataFrame):
        raise ValueError(f"X has more than one column named {name!r}.")
    return column


def _is_identifier(column: pd.Series, alone: bool = False) -> bool:
    """It has another value in each row, and counts the rows, or is named as a key, or is a name."""
    if isinstance(column.dtype, pd.CategoricalDtype) or column.dtype.kind not in "iuO":
        return False
    if holds_vectors(column) or len(column) < 50 or column.nunique() < 0.98 * len(column):
        return False
    if IDENTIFIER.fullmatch(str(column.name)):
        return True
    if column.dtype.kind != "O":
        return bool(column.max() - column.min() == len(column) - 1) and not alone  # then a rank
    texts = written(column[:1000])
    # What starts with a digit may be a value in a spelling that we don't know, and gets a warning.
    return not (
        date_formats(texts) or _mostly_numbers(texts) or texts.str.match(r"\d+\W").mean() > 0.5
    )


def _kind_of(column: pd.Series, form: FileFormat, given: str | None) -> tuple[str, str | None]:
    """And for times their format. Text that reads in one way only as those or as amounts is."""
    if column.dtype.kind in "mM" or (column.dtype.kind in "iuf" and not given):
        return "time" if column.dtype.kind in "mM" else "number", None
    distinct = written(column)
    if given or (readings := date_formats(distinct)):
        as_times(column, given := given or _one_format(column.name, distinct, readings))
        return "time", given
    if _mostly_numbers(distinct):
        if not (unread := as_numbers(column, form)[1]):
            return "number", None
        if len(distinct) > FEW:
            raise ValueError(
                f"The column {column.name!r} holds numbers, but {listing(unread, 3)} cannot be "
                "read as such, or in the same unit. Give the decimal mark (--decimal) or the mark "
                "of a missing value (--missing), save plain numbers, or list the column as "
                "categorical (--categorical)."
            )
    sizes = column.str.casefold().value_counts()
    learnable = sizes[sizes >= RARE][: MAX_CATEGORIES - 1].sum()
    if len(sizes) > FEW and learnable < sizes.sum() / 2:
        add_note(
            f"The column {column.name!r} is read as {len(sizes):,} categories, "
            "and most rows fall in ones too rare to learn from. If it "
            "names people or the like, give it as --cluster; if it holds dates, give their format "
            "(--date-format); if amounts, save plain numbers; or else exclude it (--exclude)."
        )
    return "text", None


def _mostly_numbers(distinct: pd.Series) -> bool:
    sample = distinct[:: 1 + len(distinct) // 1000]
    unread = as_numbers(sample, FileFormat(decimal="."))[1]
    numeric = ~sample.isin(unread) | sample.str.fullmatch(LOOKS_NUMERIC)
    # A few words may mark missing values, and the answer must not change once the user says so.
    n_words = min(int((~numeric & ~sample.str.contains(r"\d")).sum()), 3)
    return bool(numeric.sum() > 0.8 * (len(sample) - n_words))


def _one_format(name: object, distinct: pd.Series, readings: dict[str, pd.Series]) -> str:
    most = max(times.count() for times in readings.values())
    best = {each: times for each, times in readings.items() if times.count() == most}
    first, times = next(iter(best.items()))
    if most >= 0.95 * len(distinct) and all(times.equals(other) for other in best.values()):
        return first
    problem = f"could be in either of the formats {listing(best)}"
    if most < 0.95 * len(distinct):
        problem = f"are in no one format that we know, as with {listing(distinct[times.isna()], 2)}"
    raise ValueError(
        f"The dates in the column {name!r} {problem}. Give their format, as in --date-format "
        f"'{name}=%d/%m/%Y', or from Python pass times. If they are no dates, give --categorical."
    )


def _warn_of_unread(name: str, column: pd.Series, unread: list[str]) -> None:
    if unread:
        rows = int(column.astype(str).isin(unread).sum())
        message = f"In {rows:,} rows the column {name!r} holds no date in its format, but "
        message += f"{listing(unread, 3)}."
        if rows > column.count() / 5:
            raise ValueError(f"{message} Give their format (--date-format).")
        add_note(f"{message} Those count as missing.")
