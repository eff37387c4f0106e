"""What a column of a fitted table holds: numbers, times, categories or an identifier."""

import re
from collections.abc import Collection

import pandas as pd

from ufate.checks import listing
from ufate.inputs.values import (
    FileFormat,
    as_numbers,
    as_times,
    date_formats,
    holds_vectors,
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


def without_identifiers(table: pd.DataFrame, named: Collection[str] = ()) -> list[str]:
    """The names of its columns, less those that seem to be identifiers. The `named` ones stay."""
    alone = table.shape[1] == 1
    keys = [
        name for name in table.columns if name not in named and is_identifier(table[name], alone)
    ]
    if keys:
        add_note(
            f"Taken for an index or an identifier, and so not a feature: {listing(keys)}. To use "
            "one, name the features (--feature), or in Python make it a float or a category."
        )
    return [name for name in table.columns if name not in keys]


def is_identifier(column: pd.Series, alone: bool = False) -> bool:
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


def kind_of(column: pd.Series, form: FileFormat, date_format: str | None) -> tuple[str, str | None]:
    """Its key in `features.KINDS`, and the format if it holds dates as text.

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
