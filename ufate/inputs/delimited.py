"""Delimited text: finding its header, separator and decimal mark, and splitting it into cells."""

import errno
import io
import re
import tempfile
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import chain
from pathlib import Path
from typing import Any

import duckdb
import pandas as pd

from ufate.inputs.columns import FIX_HEADER, folded
from ufate.inputs.values import FileFormat

BATCH_ROWS = 50_000
FIX_SEPARATOR = (
    "If columns were split wrongly, give the separator (--separator), which for spaces is '\\s+'."
)
LINE_ERRORS = {
    "MISSING COLUMNS": "fewer fields",
    "TOO MANY COLUMNS": "more fields",
    "UNQUOTED VALUE": "a stray quotation mark",
}
SEPARATORS = ",;\t|"
MAX_TITLE_ROWS = 50  # the header is looked for in this many rows
SAMPLE_LINES = 1000
# DECIMAL matches a whole field between semicolons: a number in which {0} can only be the decimal
# mark, and {1} may group thousands.
AFFIX = r"[^\w.,;\n]*"
NUMBER = r"(0{0}\d+|\d+({1}\d\d\d)*{0}(\d\d?|\d\d\d\d+|\d+[eE][-+]?\d+))"
DECIMAL = rf"(?m)(^|;){AFFIX}{NUMBER}{AFFIX}(;|$)"
NO_ROOM = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)


class NoRoomError(OSError):
    """The fault is the machine's, and not the table's."""


def batches(head: list[str], text: io.TextIOBase, form: FileFormat) -> Iterator[pd.DataFrame]:
    """Of the rows under the header. `head` has the lines that were read from `text` already."""
    # DuckDB reads only plain UTF-8, from a file. The copy has no name on disk, so that it is gone
    # even if the process is killed.
    with tempfile.TemporaryFile() as copy:
        plain = Path(f"/dev/fd/{copy.fileno()}")
        separator, quoted = _copy_text(head, text, form, plain)
        for cells in under_header(_parsed(plain, separator, form.header_row - 1), form):
            if quoted:
                _check_quotes(cells, form)
            yield cells


def is_header(row: Sequence[str], named: Collection[str]) -> bool:
    if len(row) < 2:
        return False
    if all(name.isdigit() for name in named):  # numbers could as well be a row's values
        return False
    fields = {folded(field.strip(' "\t\n')) for field in row}
    return set(map(folded, named)) <= fields


def with_layout(
    form: FileFormat, head: list[str], named: Collection[str], separator: str | None
) -> FileFormat:
    """With the header row, the separator and the decimal mark, as far as the first lines show."""
    separator = form.separator or separator
    start = form.header_row - 1
    first_line = head[start] if start < len(head) else ""
    declared = re.fullmatch(r'"?sep=(.)"?\n', first_line)  # by Excel
    if declared:
        separator = form.separator or declared[1]
        start += 1

    if not form.no_header:
        n_lines = 1 if form.header_row > 1 else MAX_TITLE_ROWS
        header = _find_header(head[start : start + n_lines], named, separator)
        if header is not None:
            n_title_lines, separator = header
            start += n_title_lines

    form = replace(form, header_row=start + 1, separator=separator)
    if separator != ";" or form.decimal or form.thousands:
        return form
    return _with_decimal_mark(form, "".join(head[start + 1 :]))


def _find_header(
    lines: list[str], named: Collection[str], separator: str | None
) -> tuple[int, str] | None:
    """The place of the first line that holds the named columns, and its separator."""
    marks = [separator] if separator else SEPARATORS
    for place, line in enumerate(lines):
        for mark in marks:
            fields = line.split(mark) if len(mark) == 1 else re.split(mark, line.strip())
            if is_header(fields, named):
                return place, mark
    return None


def _with_decimal_mark(form: FileFormat, body: str) -> FileFormat:
    """Between semicolons either mark is usual, so it is set only if the numbers show just one."""
    has_decimal_comma = re.search(DECIMAL.format(",", "[.]"), body)
    has_decimal_point = re.search(DECIMAL.format("[.]", ","), body)
    if has_decimal_comma and not has_decimal_point:
        return replace(form, decimal=",")
    if has_decimal_point and not has_decimal_comma:
        return replace(form, thousands=",")
    return form


def _parsed(plain: Path, separator: str | None, skipped: int) -> Iterator[pd.DataFrame]:
    # With store_rejects it skips no line without telling us.
    options = """all_varchar = true, header = false, comment = '', quote = '"', escape = '"',
        store_rejects = true, max_line_size = 20000000"""
    values = {"file": str(plain)}
    if separator:
        options += ", delim = $separator"
        values["separator"] = separator
    try:
        with duckdb.connect() as database:
            # pandas would copy text that has smaller offsets.
            database.execute("set enable_progress_bar = false; set arrow_large_buffer_size = true")
            query = database.sql(f"from read_csv($file, {options})", params=values)
            yield from (batch.to_pandas() for batch in query.to_arrow_reader(BATCH_ROWS))
            rejects = database.sql("select distinct line, error_type, csv_line from reject_errors")
            rejected = sorted(rejects.fetchall())
    except duckdb.Error as error:
        raise ValueError(f"{str(error).splitlines()[0]} {FIX_SEPARATOR}") from error

    # A line of nothing but separators, spaces and quotation marks is no loss.
    bad = [(line, kind, text) for line, kind, text in rejected if re.search(r'[^\s,;|"]', text)]
    if bad:
        n_lines = len({line for line, _, _ in bad})
        line, kind, text = bad[0]
        raise ValueError(
            f"Line {line + skipped:,} has {LINE_ERRORS.get(kind, kind.lower())}: "
            f"{text.strip()[:80]!r}. Lines that don't fit the first: {n_lines:,}. Correct or "
            f"remove those. {FIX_HEADER} {FIX_SEPARATOR}"
        )


def _copy_text(
    head: list[str], text: io.TextIOBase, form: FileFormat, plain: Path
) -> tuple[str | None, bool]:
    """Copies it from its header on. Returns the copy's separator, and whether it has any quotes."""
    head = head[form.header_row - 1 :]
    separator = form.separator
    blocks: Iterable[str]
    if separator and len(separator) > 1:
        # DuckDB cannot split at a pattern, so each match becomes ASCII's unit separator.
        pattern = re.compile(separator)
        separator = "\x1f"
        blocks = (pattern.sub("\x1f", line.strip(" \n")) + "\n" for line in chain(head, text))
    else:
        blocks = chain(head, iter(lambda: text.read(2**20), ""))

    quoted = False
    try:
        with plain.open("w", encoding="utf-8", newline="") as copy:
            for block in blocks:
                copy.write(block)
                quoted |= '"' in block
    except OSError as error:
        if error.errno not in NO_ROOM:
            raise
        raise NoRoomError(
            f"There is no room for a temporary copy of the table in {tempfile.gettempdir()}: "
            f"{error.strerror}. Set TMPDIR to a folder with room, or raise the limit."
        ) from error
    return separator, quoted


def under_header(batches: Iterable[pd.DataFrame], form: FileFormat) -> Iterator[pd.DataFrame]:
    """The names are in the first row that is not empty."""
    names: Any = None
    n_rows = 0
    for cells in batches:
        if names is None:
            rows = (cells.iloc[place].fillna("") for place in range(len(cells)))
            first = next((place for place, row in enumerate(rows) if row.ne("").any()), None)
            if first is None:
                continue
            if form.no_header:
                names = [str(index + 1) for index in range(cells.shape[1])]
                cells = cells[first:]
            else:
                names = cells.iloc[first].fillna("")
                cells = cells[first + 1 :]
        yield cells.set_axis(list(names), axis=1).set_axis(range(n_rows, n_rows + len(cells)))
        n_rows += len(cells)
    if names is None:
        raise ValueError("it is empty.")


def _check_quotes(cells: pd.DataFrame, form: FileFormat) -> None:
    """A stray quotation mark makes one cell of all the rows up to the next quotation mark.

    Such a cell has a whole row's separators for each line break, which real text seldom has.
    """
    marks = [form.separator] if form.separator else SEPARATORS
    first_line = form.header_row if form.no_header else form.header_row + 1
    for name, column in cells.items():
        is_multiline = column.str.contains("\n", regex=False, na=False)
        if not is_multiline.any():
            continue
        multiline = column[is_multiline]
        n_breaks = multiline.str.count("\n")
        for mark in marks:
            holds_rows = multiline.str.count(re.escape(mark)) == n_breaks * (cells.shape[1] - 1)
            if holds_rows.sum() > len(holds_rows) / 2:
                row: Any = holds_rows.idxmax()
                raise ValueError(
                    f"a quotation mark in the column {name!r}, on line {first_line + row}, "
                    f"swallows the {n_breaks[row]:,} rows after it. Remove it, or double it "
                    "within quotes."
                )
