"""The one parser: text as people write it → numbers, amounts and times.

Each distinct value is read once.
"""

import re
import warnings
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import islice
from numbers import Real
from typing import Any
from unicodedata import normalize

import numpy as np
import pandas as pd
import pyarrow as pa
from pandas.tseries.api import guess_datetime_format
from pyarrow import compute

from ufate.checks import check_choice, check_whole

ALWAYS_MISSING = ("", "?")
# Among labels these may be labels too. Among numbers or dates they can only mark a missing value.
MISSING_MARKS = ("na", "n/a", "#n/a", "nan", "<na>", "nat", "null", ".", "-")
NUMBER = r"[-+]?((\d+\.?\d*|\.\d+)([eE][-+]?\d+)?|inf(inity)?|Inf(inity)?)"
CODE = r"\d+([eE]\d+)?"
# As a number, a code like these would lose its spelling: 02134, 1E1, or over 15 digits.
LOST_AS_A_NUMBER = r"0\d+|\d+[eE]\d+|\d{16,}"
CURRENCY = r"[A-Z]{0,3}[$¢£¤¥֏৳฿\u20a0-\u20c0]|Rs\.?|kr\.?|zł|USD|EUR|GBP|CHF|JPY|INR|CNY|CAD|AUD"
AMOUNT = re.compile(
    rf"(?P<open>\()?(?P<sign>[-+−])?\s?(?P<before>{CURRENCY})?\s?(?P<inner>[-−])?"
    rf"(?P<digits>[\d.,][\d.,'’\s]*?([eE][-+]?\d+)?)\s?(?P<after>%|{CURRENCY})?(?(open)\))"
)
SIGNS = {"USD": "$", "US$": "$", "EUR": "€", "GBP": "£", "INR": "₹", "Rs": "₹", "Rs.": "₹"}
ISO_DATE = r"\d{4}-\d\d-\d\d"
DATE = re.compile(
    r"\d{1,4}[-/.]\d\d?[-/.]\d{2,4}|\d\d?[- ][A-Za-z]{3,9}[- ]\d{2,4}|[A-Za-z]{3,9} \d\d?, \d{4}"
)
# A list of three or more numbers, as Python or NumPy prints it. Two may be an interval's ends.
VECTOR = re.compile(r"\[\s*([-+.\deE]+(,\s*|\s+)){2,}[-+.\deE]+\s*\]")
MAX_YEARS_AHEAD = 10  # a two-digit year that lies further in the future may be a century earlier
# pandas guesses no format with a year of two digits.
SHORT_YEARS = ["%d/%m/%y", "%d.%m.%y", "%d-%m-%y", "%m/%d/%y", "%m.%d.%y", "%m-%d-%y"]


@dataclass(frozen=True)
class FileFormat:
    separator: str | None = None  # found if not given. More than one character is a pattern
    decimal: str | None = None  # a point, unless the file shows otherwise
    encoding: str = "utf-8-sig"
    header_row: int = 1
    sheet: str | None = None  # the first that is visible
    missing: Sequence[str] = ()  # each VALUE, or COLUMN:VALUE
    no_header: bool = False
    thousands: str | None = None
    date_formats: Mapping[str, str] = field(default_factory=dict)  # by column
    # By column, the per cent sign or the currency with which a sheet shows its numbers.
    units: Mapping[str, str] = field(default_factory=dict)

    def __post_init__(self) -> None:
        check_choice("The decimal mark", self.decimal, (None, ".", ","))
        check_choice("The thousands mark", self.thousands, (None, ".", ","))
        check_whole(1, header_row=self.header_row)

    @property
    def decimal_mark(self) -> str:
        if self.thousands == ".":
            return ","
        if self.thousands == ",":
            return "."
        return self.decimal or "."

    def marks_of(self, column: object) -> list[str]:
        """The texts that mark a missing value in the column of this name."""
        prefix = f"{str(column).strip().casefold()}:"
        marks = []
        for entry in self.missing:
            mark = str(entry).strip()
            if mark.casefold().startswith(prefix):
                mark = mark[len(prefix) :].strip()
            marks.append(mark)
        return marks


def by_distinct(column: pd.Series, read: Callable[[pd.Series], pd.Series]) -> pd.Series:
    codes, distinct = pd.factorize(column)
    values = read(pd.Series(distinct)).reindex(codes)
    return pd.Series(values.array, column.index, name=column.name)


def coded(column: pd.Series) -> tuple[np.ndarray, list[Any]]:
    """Each row's place in a list of values, or −1 if it is missing. Not all of those may occur."""
    array = column.array
    if isinstance(array, pd.Categorical):
        return array.codes, array.categories.tolist()
    codes, distinct = pd.factorize(array)
    return codes, distinct.tolist()


def as_categories(column: pd.Series, spell: Callable[[Any], Any] | None = None) -> pd.Series:
    """The categories are its values, or the texts that `spell` makes of them."""
    codes, distinct = pd.factorize(column.array)
    if spell:
        values = np.array([spell(value) for value in distinct.tolist()], object)
    else:
        values = np.asarray(distinct)
    names, places = np.unique(values, return_inverse=True)
    dtype = pd.CategoricalDtype(pd.Index(names, dtype=str if spell else None))
    new_codes = np.append(places, -1)[codes]  # a missing value's code is −1, and stays so
    categorical = pd.Categorical.from_codes(new_codes, dtype=dtype, validate=False)
    return pd.Series(categorical, column.index, name=column.name, copy=False)


def cleaned(column: pd.Series, form: FileFormat) -> pd.Series:
    """Numbers, times and vectors as they are, and anything else as trimmed text."""
    if column.dtype.kind in "mM" or holds_vectors(column):
        return column
    if column.dtype.kind in "iuf":
        return _without_marks(column, form)

    if not isinstance(column.dtype, pd.StringDtype | pd.CategoricalDtype):
        column = column.astype(object).map(str).astype(str).where(column.notna())
    codes, distinct = pd.factorize(column.array)
    is_text = isinstance(column.dtype, pd.StringDtype)
    texts = pa.array(distinct if is_text else map(str, distinct), pa.large_string())
    clean_texts = _cleaned_texts(texts, form, column.name)
    if is_text and column.dtype == "str" and clean_texts.equals(texts):
        return column
    cells = clean_texts.take(pa.array(codes, mask=codes < 0))
    return pd.Series(cells.to_pandas().array, column.index, name=column.name)


def _cleaned_texts(texts: pa.Array, form: FileFormat, column_name: object) -> pa.Array:
    """Trimmed, in Unicode's composed form, and null where they mark a missing value."""
    # Arrow's own functions, since for a single row pandas's wrappers take far longer than they do.
    texts = compute.utf8_trim_whitespace(texts)
    not_ascii = compute.invert(compute.string_is_ascii(texts))
    if compute.any(not_ascii).as_py():
        composed = [normalize("NFC", text) for text in texts.filter(not_ascii).to_pylist()]
        texts = compute.replace_with_mask(texts, not_ascii, pa.array(composed, texts.type))
    marks = [*ALWAYS_MISSING, *map(str.lower, form.marks_of(column_name))]
    lower = compute.utf8_lower(texts) if form.missing else texts
    is_missing = compute.is_in(lower, pa.array(marks, texts.type))
    return compute.if_else(is_missing, None, texts)


def written(column: pd.Series) -> pd.Series:
    """Its distinct texts, without the marks of a missing value."""
    return _unmarked(pd.Series(pd.factorize(column)[1], dtype=str))


def numbers_if_plain(column: pd.Series, form: FileFormat) -> pd.Series:
    """As numbers, unless a spelling would be lost: classes and groups must stay as written."""
    if column.dtype.kind in "iufmM" or holds_vectors(column):
        return column
    codes, texts = pd.factorize(column)
    distinct = _unmarked(pd.Series(texts, dtype=str))
    if len(distinct) == 0:
        return column

    spelled = distinct
    if form.decimal_mark == ",":
        # A point could then only group thousands. Swapped for a comma, it makes no plain number.
        spelled = distinct.str.translate(str.maketrans(",.", ".,"))
    if not _all_match(spelled, NUMBER):
        return column
    if _all_match(spelled, CODE):
        if spelled.str.fullmatch(LOST_AS_A_NUMBER).any():
            return column
    elif _ambiguous_number(distinct, form):
        return column

    number_of_code = np.full(len(texts) + 1, np.nan)  # a missing value's code is −1
    number_of_code[spelled.index] = spelled.astype("float64[pyarrow]")
    numbers = pd.Series(number_of_code[codes], column.index, name=column.name)
    is_whole = numbers.notna().all() and spelled.str.fullmatch(r"[-+]?\d{1,15}").all()
    return _without_marks(numbers.astype(np.int64) if is_whole else numbers, form)


def as_numbers(column: pd.Series, form: FileFormat) -> tuple[pd.Series, list[str]]:
    """The numbers, of amounts such as ₹1,200 or 5% too, and the texts that could not be read."""
    if column.dtype.kind in "iuf":
        return column, []
    check_unambiguous(column, form)
    distinct = written(column.astype(str).where(column.notna()))
    amounts = {text: _amount(text, form.decimal_mark) for text in distinct}

    # Two currencies are not on one scale, so only the commonest unit is read.
    units = pd.Series([unit for _, unit in amounts.values() if unit], dtype=object).value_counts()
    unread = [
        text
        for text, (number, unit) in amounts.items()
        if np.isnan(number) or (unit and unit != units.index[0])
    ]
    numbers = column.map({text: number for text, (number, _) in amounts.items()}).astype(np.float64)
    is_whole = numbers.notna().all() and (numbers % 1 == 0).all() and numbers.abs().max() < 1e15
    return _without_marks(numbers.astype(np.int64) if is_whole else numbers, form), unread


def holds_mark(column: pd.Series, form: FileFormat) -> bool:
    """As text, or as a number in any spelling."""
    unmarked = cleaned(column, form)
    if unmarked.count() < column.count():
        return True
    if any(re.match(ISO_DATE, mark) for mark in form.marks_of(column.name)):
        times, _ = as_times(unmarked, "ISO8601")
        return bool(without_marked_times(times, form).count() < times.count())
    if unmarked.dtype.kind != "O" or holds_vectors(unmarked):
        return False
    plain = replace(form, missing=(), decimal=form.decimal_mark)  # any ambiguity is named later
    numbers, _ = as_numbers(unmarked, plain)
    return bool(cleaned(numbers, form).count() < numbers.count())


def unit_of(column: pd.Series) -> str | None:
    """The currency or the per cent sign of its first amount that has one."""
    if column.dtype.kind != "O":
        return None
    distinct = written(column)
    for text in distinct[~distinct.str.fullmatch(NUMBER)]:
        parts = AMOUNT.fullmatch(text)
        if parts and (unit := parts["before"] or parts["after"]):
            return SIGNS.get(unit, unit)
    return None


def check_unambiguous(column: pd.Series, form: FileFormat) -> None:
    if column.dtype.kind != "O":
        return
    example = _ambiguous_number(written(column), form)
    if example:
        mark = "," if "," in example else "."
        raise ValueError(
            f"The column {column.name!r} has numbers such as {example}, where '{mark}' could be "
            f"the decimal mark or group thousands. From Python, pass numbers. For a file, say "
            f"which: --decimal {mark} or --thousands {mark}"
        )


def number_of(text: str) -> float:
    """The number that a user typed, or NaN."""
    return _amount(text, ".")[0]


def as_written(numbers: pd.Series) -> pd.Series:
    """Single precision holds 0.7 as 0.69999999, which must not fall below a user's 0.7."""
    dtype: Any = numbers.dtype
    if dtype.kind != "f" or dtype.itemsize == 8:
        return numbers
    stored = numbers.to_numpy(f"float{8 * dtype.itemsize}", na_value=np.nan)
    distinct, places = np.unique(stored, return_inverse=True)
    return pd.Series(distinct.astype(str).astype(float)[places], numbers.index, name=numbers.name)


def holds_vectors(column: pd.Series) -> bool:
    """Whether its cells are lists of numbers, as an embedding's are."""
    if column.dtype.kind != "O" or isinstance(column.dtype, pd.CategoricalDtype):
        return False
    first = _first_present(column)
    if isinstance(first, str):
        return first.startswith("[") and bool(VECTOR.fullmatch(first))
    return isinstance(first, list | np.ndarray) and len(first) > 0 and isinstance(first[0], Real)


def as_vectors(column: pd.Series, width: int | None = None) -> pd.DataFrame:
    """A column for each place in its lists, which may have to be of that `width`."""
    present = column.dropna()
    if present.empty:
        return pd.DataFrame(np.nan, column.index, range(width or 0)).add_prefix(f"{column.name} ")
    try:
        matrix = np.array([_vector(cell) for cell in present])
    except (ValueError, TypeError) as error:
        raise ValueError(
            f"The column {column.name!r} must hold a list of the same number of numbers in each "
            "row, or else be excluded (--exclude)."
        ) from error
    if width not in (None, matrix.shape[1]):
        raise ValueError(
            f"The column {column.name!r} has lists of {matrix.shape[1]} numbers, and had {width}."
        )
    return pd.DataFrame(matrix, present.index).reindex(column.index).add_prefix(f"{column.name} ")


def as_times(column: pd.Series, date_format: str) -> tuple[pd.Series, list[str]]:
    """The times in UTC, and the texts that could not be read.

    A column that is wholly in ISO 8601, as a sheet's dates come, can be read in no other way.
    """
    if column.dtype.kind in "mM":
        return _plain_times(column), []
    text = column.astype(str).where(column.notna())
    if not date_format.startswith(("ISO8601", "%Y-%d")) and written(text).str.match(ISO_DATE).all():
        date_format = "ISO8601"
    times = by_distinct(text, lambda distinct: _times(distinct, date_format))
    if "%y" in date_format and times.max().year > pd.Timestamp.now().year + MAX_YEARS_AHEAD:
        latest = text.iloc[times.argmax()]
        year = times.max().year
        raise ValueError(
            f"The column {column.name!r} has years of two digits, and {latest!r} could be in "
            f"{year - 100} or in {year}. Save the years with four digits."
        )
    return times, written(text[times.isna()]).tolist()


def without_marked_times(times: pd.Series, form: FileFormat) -> pd.Series:
    """A typed date is no text, so the marks of a missing one are compared as times."""
    marks = [mark for mark in form.marks_of(times.name) if re.match(ISO_DATE, mark)]
    if not marks or times.dtype.kind != "M":
        return times
    return times.mask(times.isin(_times(pd.Series(marks), "ISO8601")))


def date_formats(distinct: pd.Series) -> dict[str, pd.Series]:
    """Each format that these texts may be in, with the times that it gives."""
    if len(distinct) == 0 or distinct[:1000].map(DATE.match).notna().mean() < 0.8:
        return {}
    samples = distinct[distinct.map(DATE.match).notna()]
    if samples.str.match(ISO_DATE).all():  # ISO 8601 is never year-day-month
        return {"ISO8601": _times(distinct, "ISO8601")}
    with warnings.catch_warnings(action="ignore"):  # pandas warns where only one order fits
        guesses = {
            guess_datetime_format(text, dayfirst=dayfirst)
            for text in samples[:30]
            for dayfirst in (False, True)
        }
    # Nobody writes year-day-month.
    formats = sorted(guess for guess in guesses if guess and not re.match(r"%Y.%d", guess))
    if not formats:
        formats = [*SHORT_YEARS, "%d-%b-%y"]
    return {date_format: _times(distinct, date_format) for date_format in formats}


def _first_present(column: pd.Series) -> Any:
    for cell in islice(column.array, 1000):
        if pd.isna(cell) is not True:  # of a list, pd.isna gives an array
            return cell
    return None


def _vector(cell: Any) -> np.ndarray:
    if isinstance(cell, str):
        cell = re.findall(r"[^\s,[\]]+", cell)
    return np.array(cell, np.float32)


def _all_match(texts: pd.Series, pattern: str) -> bool:
    """The first few are tried alone, since they rule most columns out at little cost."""
    return bool(texts[:100].str.fullmatch(pattern).all() and texts.str.fullmatch(pattern).all())


def _unmarked(texts: pd.Series) -> pd.Series:
    return texts[~texts.str.lower().isin(MISSING_MARKS)]


def _plain_times(column: pd.Series) -> pd.Series:
    """In NumPy's types, and in UTC."""
    if isinstance(column.dtype, pd.ArrowDtype):
        plain = pa.array(column).to_pandas(date_as_object=False)
        column = pd.Series(plain.array, column.index, name=column.name)
    if isinstance(column.dtype, pd.DatetimeTZDtype):
        return column.dt.tz_convert(None)
    return column


def _times(text: pd.Series, date_format: str) -> pd.Series:
    return pd.to_datetime(text, format=date_format, errors="coerce", utc=True).dt.tz_localize(None)


def _amount(text: str, decimal: str) -> tuple[float, str | None]:
    """The number, or NaN, and its currency or per cent sign."""
    parts = AMOUNT.fullmatch(text)
    if not parts:
        is_infinite = text.lower().lstrip("+-") in ("inf", "infinity")
        return (float(text) if is_infinite else np.nan), None
    whole, _, fraction = parts["digits"].partition(decimal)
    mark = r"[.'’\s]" if decimal == "," else r"[,'’\s]"
    # Digits are grouped in threes, or as in India in twos before the last three.
    if re.fullmatch(rf"[1-9]\d{{0,2}}({mark}\d{{2,3}})*{mark}\d{{3}}", whole):
        whole = re.sub(mark, "", whole)
    plain = f"{whole}.{fraction}" if fraction else whole
    if not re.fullmatch(NUMBER, plain) or "." in whole:
        return np.nan, None
    is_negative = parts["open"] or parts["inner"] or parts["sign"] in ("-", "−")
    number = -float(plain) if is_negative else float(plain)
    unit = parts["before"] or parts["after"]
    return number, SIGNS.get(unit, unit)


def _ambiguous_number(distinct: pd.Series, form: FileFormat) -> str | None:
    """An example, if these texts' mark could as well be the decimal mark as group thousands."""
    if form.decimal or form.thousands:
        return None
    marks = [".", ","] if form.separator == ";" else ["."]
    for mark in marks:
        pattern = rf"[^\d.,]{{0,4}}(0|[1-9]\d{{0,2}}([{mark}]\d{{3}})?)[^\d.,]{{0,4}}"
        if _all_match(distinct, pattern):
            marked = distinct.str.contains(mark, regex=False)
            # If every number of several digits has a point, they are written with three decimals.
            if marked.any() and (mark == "," or distinct[~marked].str.contains(r"\d\d").any()):
                return str(distinct[marked].iloc[0])
    return None


def _without_marks(numbers: pd.Series, form: FileFormat) -> pd.Series:
    if not form.missing:
        return numbers
    marks = list(map(number_of, form.marks_of(numbers.name)))
    return numbers.mask(as_written(numbers).isin(marks))
