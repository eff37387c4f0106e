"""The one parser: text as people write it → numbers, amounts and times.

Each distinct value is read once.
"""

import re
import warnings
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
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
# Among names these may be names too. Among numbers or dates they can only mean that one is missing.
MISSING_MARKS = ("na", "n/a", "#n/a", "nan", "<na>", "nat", "null", ".", "-")
NUMBER = r"[-+]?((\d+\.?\d*|\.\d+)([eE][-+]?\d+)?|inf(inity)?|Inf(inity)?)"
# As a number, a code like these would lose its spelling: 02134, 1E1, or over 15 digits.
CODE, LOST_AS_A_NUMBER = r"\d+([eE]\d+)?", r"0\d+|\d+[eE]\d+|\d{16,}"
CURRENCY = r"[A-Z]{0,3}[$¢£¤¥֏৳฿\u20a0-\u20c0]|Rs\.?|kr\.?|zł|USD|EUR|GBP|CHF|JPY|INR|CNY|CAD|AUD"
AMOUNT = re.compile(
    rf"(?P<open>\()?(?P<sign>[-+−])?\s?(?P<before>{CURRENCY})?\s?(?P<inner>[-−])?"
    rf"(?P<digits>[\d.,][\d.,'’\s]*?([eE][-+]?\d+)?)\s?(?P<after>%|{CURRENCY})?(?(open)\))"
)
DATE = re.compile(
    r"\d{1,4}[-/.]\d\d?[-/.]\d{2,4}|\d\d?[- ][A-Za-z]{3,9}[- ]\d{2,4}|[A-Za-z]{3,9} \d\d?, \d{4}"
)
# A list of three or more numbers, as Python or NumPy prints it. Two may be an interval's ends.
VECTOR = re.compile(r"\[\s*([-+.\deE]+(,\s*|\s+)){2,}[-+.\deE]+\s*\]")
MAX_YEARS_AHEAD = 10  # a date of a two-digit year that lies further off may be a century earlier
# pandas guesses no format with a year of two digits.
SHORT_YEARS = [f"{a}{mark}{b}{mark}%y" for a, b in [("%d", "%m"), ("%m", "%d")] for mark in "/.-"]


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

    def __post_init__(self) -> None:
        check_choice("The decimal mark", self.decimal, (None, ".", ","))
        check_choice("The thousands mark", self.thousands, (None, ".", ","))
        check_whole(1, header_row=self.header_row)

    @property
    def decimal_mark(self) -> str:
        return {".": ",", ",": "."}.get(self.thousands or "", self.decimal or ".")

    def marks_of(self, column: object) -> list[str]:
        """Of a missing value in the column of this name."""
        own = f"{str(column).strip().casefold()}:"
        marks = (str(mark).strip() for mark in self.missing)
        return [m[len(own) :].strip() if m.casefold().startswith(own) else m for m in marks]


def by_distinct(column: pd.Series, read: Callable[[pd.Series], pd.Series]) -> pd.Series:
    codes, distinct = pd.factorize(column)
    found = read(pd.Series(distinct)).reindex(codes)
    return pd.Series(found.array, column.index, name=column.name)


def as_categories(column: pd.Series, spell: Callable[[Any], Any] | None = None) -> pd.Series:
    """Of its values, or of their spellings."""
    codes, distinct = pd.factorize(column.array)
    values = np.array([*map(spell, distinct.tolist())], object) if spell else np.asarray(distinct)
    names, places = np.unique(values, return_inverse=True)
    kind = pd.CategoricalDtype(pd.Index(names, dtype=str if spell else None))
    found = pd.Categorical.from_codes(np.append(places, -1)[codes], dtype=kind, validate=False)
    return pd.Series(found, column.index, name=column.name, copy=False)


def cleaned(column: pd.Series, form: FileFormat) -> pd.Series:
    """Numbers, times and vectors as they are, and anything else as trimmed text."""
    if column.dtype.kind in "mM" or holds_vectors(column):
        return column
    if column.dtype.kind in "iuf":
        return _without_marks(column, form)

    if not isinstance(column.dtype, pd.StringDtype | pd.CategoricalDtype):
        column = column.astype(object).map(str).astype(str).where(column.notna())
    codes, distinct = pd.factorize(column.array)
    as_text = isinstance(column.dtype, pd.StringDtype)
    texts = pa.array(distinct if as_text else map(str, distinct), pa.large_string())
    # Arrow's own functions, since for a single row pandas's wrappers take far longer than they.
    found = compute.utf8_trim_whitespace(texts)
    if compute.any(unusual := compute.invert(compute.string_is_ascii(found))).as_py():
        composed = [normalize("NFC", text) for text in found.filter(unusual).to_pylist()]
        found = compute.replace_with_mask(found, unusual, pa.array(composed, found.type))
    marks = [*ALWAYS_MISSING, *map(str.lower, form.marks_of(column.name))]
    lower = compute.utf8_lower(found) if form.missing else found
    found = compute.if_else(compute.is_in(lower, pa.array(marks, found.type)), None, found)
    if as_text and column.dtype == "str" and found.equals(texts):
        return column
    found = found.take(pa.array(codes, mask=codes < 0))
    return pd.Series(found.to_pandas().array, column.index, name=column.name)


def written(column: pd.Series) -> pd.Series:
    """Its distinct texts, but for the marks of a missing value."""
    return _unmarked(pd.Series(pd.factorize(column)[1], dtype=str))


def numbers_if_plain(column: pd.Series, form: FileFormat) -> pd.Series:
    """So that classes and groups stay as they are written, only where no spelling is lost."""
    if column.dtype.kind in "iufmM" or holds_vectors(column):
        return column
    codes, texts = pd.factorize(column)
    if not len(distinct := _unmarked(pd.Series(texts, dtype=str))):
        return column
    # With a decimal comma, a point could only group thousands. Swapped, it is no number.
    swapped = form.decimal_mark == ","
    spelled = distinct.str.translate(str.maketrans(",.", ".,")) if swapped else distinct
    if not (spelled[:100].str.fullmatch(NUMBER).all() and spelled.str.fullmatch(NUMBER).all()):
        return column
    if spelled[:100].str.fullmatch(CODE).all() and spelled.str.fullmatch(CODE).all():
        if spelled.str.fullmatch(LOST_AS_A_NUMBER).any():
            return column
    elif _ambiguous_number(distinct, form):
        return column
    numbers = np.full(len(texts) + 1, np.nan)  # a missing value's code is −1
    numbers[spelled.index] = spelled.astype("float64[pyarrow]")
    found = pd.Series(numbers[codes], column.index, name=column.name)
    whole = found.notna().all() and spelled.str.fullmatch(r"[-+]?\d{1,15}").all()
    return _without_marks(found.astype(np.int64) if whole else found, form)


def as_numbers(column: pd.Series, form: FileFormat) -> tuple[pd.Series, list[str]]:
    """Amounts too, such as ₹1,200 or 5%. Also the values that could not be read."""
    if column.dtype.kind in "iuf":
        return column, []
    check_unambiguous(column, form)
    distinct = written(column.astype(str).where(column.notna()))
    read = {text: _amount(text, form.decimal_mark) for text in distinct}
    units = pd.Series([unit for _, unit in read.values() if unit], dtype=object).value_counts()
    # Two currencies are not on one scale.
    unread = [
        text for text, (n, unit) in read.items() if np.isnan(n) or (unit and unit != units.index[0])
    ]
    numbers = column.map({text: number for text, (number, _) in read.items()}).astype(np.float64)
    whole = numbers.notna().all() and (numbers % 1 == 0).all() and numbers.abs().max() < 1e15
    return _without_marks(numbers.astype(np.int64) if whole else numbers, form), unread


def check_unambiguous(column: pd.Series, form: FileFormat) -> None:
    if column.dtype.kind == "O" and (example := _ambiguous_number(written(column), form)):
        mark = "," if "," in example else "."
        raise ValueError(
            f"The column {column.name!r} has numbers such as {example}, where '{mark}' could be "
            f"the decimal mark or group thousands. From Python, pass numbers. For a file, say "
            f"which: --decimal {mark} or --thousands {mark}"
        )


def number_of(text: str) -> float:
    """That a user typed, or NaN."""
    return _amount(text, ".")[0]


def as_written(numbers: pd.Series) -> pd.Series:
    """Single precision holds 0.7 as 0.69999999, which must not fall below a user's 0.7."""
    if numbers.dtype.kind != "f" or numbers.dtype.itemsize == 8:  # type: ignore[union-attr]
        return numbers
    stored = numbers.to_numpy(f"float{8 * numbers.dtype.itemsize}", na_value=np.nan)  # type: ignore[union-attr]
    distinct, places = np.unique(stored, return_inverse=True)
    return pd.Series(distinct.astype(str).astype(float)[places], numbers.index, name=numbers.name)


def holds_vectors(column: pd.Series) -> bool:
    """Whether its cells are lists of numbers, as an embedding's are."""
    if column.dtype.kind != "O" or isinstance(column.dtype, pd.CategoricalDtype):
        return False
    first = next((each for each in islice(column.array, 1000) if pd.isna(each) is not True), None)
    if isinstance(first, str):
        return first.startswith("[") and bool(VECTOR.fullmatch(first))
    return isinstance(first, list | np.ndarray) and len(first) > 0 and isinstance(first[0], Real)


def as_vectors(column: pd.Series) -> pd.DataFrame:
    """A column for each place in its lists."""
    present = column.dropna()
    try:
        lists = (re.findall(r"[^\s,[\]]+", v) if isinstance(v, str) else v for v in present)
        matrix = np.array([np.array(each, np.float32) for each in lists])
    except (ValueError, TypeError) as error:
        raise ValueError(
            f"The column {column.name!r} must hold a list of the same number of numbers in each "
            "row, or else be excluded (--exclude)."
        ) from error
    return pd.DataFrame(matrix, present.index).reindex(column.index).add_prefix(f"{column.name} ")


def as_times(column: pd.Series, date_format: str) -> tuple[pd.Series, list[str]]:
    """In UTC. Also the values that could not be read."""
    if column.dtype.kind in "mM":
        return column, []
    text = column.astype(str).where(column.notna())
    times = by_distinct(text, lambda own: _times(own, date_format))
    if "%y" in date_format and times.max().year > pd.Timestamp.now().year + MAX_YEARS_AHEAD:
        latest, year = text.iloc[times.argmax()], times.max().year
        raise ValueError(
            f"The column {column.name!r} has years of two digits, and {latest!r} could be in "
            f"{year - 100} or in {year}. Save the years with four digits."
        )
    return times, written(text[times.isna()]).tolist()


def date_formats(distinct: pd.Series) -> dict[str, pd.Series]:
    """Each format that these texts may be in, with the times that it gives."""
    if not len(distinct) or distinct[:1000].map(DATE.match).notna().mean() < 0.8:
        return {}
    samples = distinct[distinct.map(DATE.match).notna()]
    if samples.str.match(r"\d{4}-\d\d-\d\d").all():  # ISO 8601 is never year-day-month
        return {"ISO8601": _times(distinct, "ISO8601")}
    with warnings.catch_warnings(action="ignore"):  # pandas warns where only one order fits
        guesses = {
            guess_datetime_format(text, dayfirst=first)
            for text in samples[:30]
            for first in (False, True)
        }
    formats = {each for each in guesses if each and not re.match(r"%Y.%d", each)}
    return {each: _times(distinct, each) for each in sorted(formats) or [*SHORT_YEARS, "%d-%b-%y"]}


def _unmarked(texts: pd.Series) -> pd.Series:
    return texts[~texts.str.lower().isin(MISSING_MARKS)]


def _times(text: pd.Series, date_format: str) -> pd.Series:
    return pd.to_datetime(text, format=date_format, errors="coerce", utc=True).dt.tz_localize(None)


def _amount(text: str, decimal: str) -> tuple[float, str | None]:
    if not (parts := AMOUNT.fullmatch(text)):
        return (float(text) if text.lower().lstrip("+-") in ("inf", "infinity") else np.nan), None
    whole, _, fraction = parts["digits"].partition(decimal)
    mark = r"[.'’\s]" if decimal == "," else r"[,'’\s]"
    # In threes, or as in India in twos before the last three.
    if re.fullmatch(rf"[1-9]\d{{0,2}}({mark}\d{{2,3}})*{mark}\d{{3}}", whole):
        whole = re.sub(mark, "", whole)
    plain = f"{whole}.{fraction}" if fraction else whole
    if not re.fullmatch(NUMBER, plain) or "." in whole:
        return np.nan, None
    negative = parts["open"] or parts["inner"] or parts["sign"] in ("-", "−")
    return -float(plain) if negative else float(plain), parts["before"] or parts["after"]


def _ambiguous_number(distinct: pd.Series, form: FileFormat) -> str | None:
    """One of these, if their mark could as well be the decimal mark as group thousands."""
    if form.decimal or form.thousands:
        return None
    for mark in ".," if form.separator == ";" else ".":
        pattern = rf"[^\d.,]{{0,4}}(0|[1-9]\d{{0,2}}([{mark}]\d{{3}})?)[^\d.,]{{0,4}}"
        if distinct[:100].str.fullmatch(pattern).all() and distinct.str.fullmatch(pattern).all():
            marked = distinct.str.contains(mark, regex=False)
            # Points in every number are those of a format with three decimals.
            if marked.any() and (mark == "," or distinct[~marked].str.contains(r"\d\d").any()):
                return str(distinct[marked].iloc[0])
    return None


def _without_marks(numbers: pd.Series, form: FileFormat) -> pd.Series:
    if not form.missing:
        return numbers
    marks = list(map(number_of, form.marks_of(numbers.name)))
    return numbers.mask(as_written(numbers).isin(marks))
