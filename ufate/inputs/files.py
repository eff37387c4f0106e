"""The cells of each kind of file. One library call reads it, and we check what comes back."""

import io
import re
import tempfile
import zipfile
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from itertools import chain, islice
from pathlib import Path, PurePosixPath
from typing import Any, BinaryIO

import duckdb
import numpy as np
import pandas as pd
import pyreadstat
from fsspec.compression import compr
from fsspec.utils import infer_compression

from ufate.checks import check_choice, listing
from ufate.inputs.columns import FIX_HEADER
from ufate.inputs.values import FileFormat
from ufate.notes import add_note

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
# Files in a zip archive that are not its table.
BESIDE_A_TABLE = re.compile(
    r"(?i)(^|/)(\.|__MACOSX/|read_?me|licen[cs]e)|(/|\.(pdf|md|docx?|html?))$"
)
# DECIMAL matches a whole field between semicolons: a number in which {0} can only be the decimal
# mark, and {1} may group thousands.
AFFIX = r"[^\w.,;\n]*"
NUMBER = r"(0{0}\d+|\d+({1}\d\d\d)*{0}(\d\d?|\d\d\d\d+|\d+[eE][-+]?\d+))"
DECIMAL = rf"(?m)(^|;){AFFIX}{NUMBER}{AFFIX}(;|$)"
AS_WRITTEN: dict[str, Any] = {"dtype": False, "convert_dates": False, "precise_float": True}
TYPED: dict[str, Callable[[BinaryIO], pd.DataFrame]] = {
    ".parquet": pd.read_parquet,
    ".pq": pd.read_parquet,
    ".feather": pd.read_feather,
    ".arrow": pd.read_feather,
    ".jsonl": lambda file: pd.read_json(file, lines=True, **AS_WRITTEN),
    ".ndjson": lambda file: pd.read_json(file, lines=True, **AS_WRITTEN),
}
STATISTICAL: dict[str, Any] = {
    ".xpt": pyreadstat.read_xport,
    ".ssp": pyreadstat.read_xport,
    ".sav": pyreadstat.read_sav,
    ".zsav": pyreadstat.read_sav,
    ".dta": pyreadstat.read_dta,
    ".sas7bdat": pyreadstat.read_sas7bdat,
}
UNSUPPORTED = {
    ".arff": "ARFF",
    ".json": "JSON",
    ".xml": "XML",
    ".ods": "OpenDocument",
    **dict.fromkeys([".xls", ".xlsb", ".xlsm"], "an Excel format other than xlsx"),
    **dict.fromkeys([".rds", ".rdata", ".rda"], "R's own format"),
    **dict.fromkeys([".pkl", ".pickle"], "a pickle"),
    **dict.fromkeys([".npy", ".npz"], "NumPy's format"),
    **dict.fromkeys([".h5", ".hdf5"], "HDF5"),
    **dict.fromkeys([".db", ".sqlite"], "a database"),
    **dict.fromkeys([".tar", ".tgz", ".7z", ".rar"], "an archive other than zip"),
}
READ_ERRORS = (
    ValueError,
    LookupError,
    EOFError,
    OSError,
    zipfile.BadZipFile,
    re.error,
    pyreadstat.ReadstatError,
    pyreadstat.PyreadstatError,
)


def cells_of(
    path: Path, source: BinaryIO, form: FileFormat, named: Collection[str]
) -> tuple[FileFormat, Iterator[pd.DataFrame]]:
    """The format, with what the file itself shows of it, and batches of the rows under the header.

    The header is the first row that holds all the `named` columns, unless `form` says otherwise.
    """
    with _explained(path, form):
        suffix, file = _unpacked(path.name, source)
        if suffix in UNSUPPORTED:
            raise ValueError(
                f"it is {UNSUPPORTED[suffix]}, which is not supported. Save it as CSV, Parquet, "
                "xlsx, Feather, JSON Lines, or a Stata, SAS or SPSS file."
            )
        if suffix == ".xlsx":
            sheet = _sheet(file, form)
            form = _with_header(form, sheet[:MAX_TITLE_ROWS].to_numpy().tolist(), named)
            # Read now, so that an error is raised within `_explained`.
            batches = list(_under_header([sheet[form.header_row - 1 :]], form))
            return form, iter(batches)
        if suffix in TYPED:
            return form, _batches(TYPED[suffix](file))
        if suffix in STATISTICAL:
            return form, _batches(_statistical(file, suffix, form))
        text = io.TextIOWrapper(file, form.encoding)
        head = list(islice(text, SAMPLE_LINES + form.header_row))
    form = _with_layout(form, head, named, "\t" if suffix == ".tsv" else None)
    return form, _text(path, head, text, form)


def _batches(table: pd.DataFrame) -> Iterator[pd.DataFrame]:
    """A named index becomes a column. An empty table still gives one batch, for its columns."""
    index_names = [name for name in table.index.names if name and name not in table]
    table = table.reset_index(index_names).reset_index(drop=True)
    starts = range(0, max(len(table), 1), BATCH_ROWS)
    return (table[start : start + BATCH_ROWS] for start in starts)


@contextmanager
def _explained(path: Path, form: FileFormat) -> Iterator[None]:
    try:
        yield
    except UnicodeError as error:
        raise ValueError(
            f"{path} is not {form.encoding.removesuffix('-sig')} text. Give its encoding "
            "(--encoding), such as cp1252 or utf-16, or save it as CSV UTF-8, xlsx or Parquet."
        ) from error
    except READ_ERRORS as error:
        raise ValueError(f"Cannot read {path}: {error}") from error


def _unpacked(name: str, file: Any) -> tuple[str, BinaryIO]:
    """The suffix and the content of the table, within any compression."""
    compression = infer_compression(name)
    if compression == "zip":
        archive = zipfile.ZipFile(file)
        tables = [member for member in archive.namelist() if not BESIDE_A_TABLE.search(member)]
        if len(tables) != 1:
            held = listing(tables or archive.namelist())
            raise ValueError(f"it must hold one table, but holds {held}. Unpack the one to read.")
        return _unpacked(tables[0], archive.open(tables[0]))
    if compression:
        return _unpacked(PurePosixPath(name).stem, compr[compression](file, mode="rb"))
    return PurePosixPath(name).suffix.lower(), file


def _statistical(file: BinaryIO, suffix: str, form: FileFormat) -> pd.DataFrame:
    """A column gets its value labels only if every value has one, unlike a top-coded age."""
    read = STATISTICAL[suffix]
    if form.encoding and form.encoding != FileFormat.encoding:
        encoding = form.encoding
    elif read is pyreadstat.read_xport:
        encoding = "latin1"
    else:
        encoding = None
    table, metadata = read(file, dates_as_pandas_datetime=True, encoding=encoding)
    for name, column in table.items():
        labels = metadata.variable_value_labels.get(name, {})
        if labels and column.dropna().isin(labels).all():
            table[name] = column.map(labels)
        elif metadata.readstat_variable_types[name] == "float":
            table[name] = column.astype(np.float32)
    return table.infer_objects()


def _with_header(
    form: FileFormat, rows: Sequence[Sequence[str]], named: Collection[str]
) -> FileFormat:
    if form.no_header or form.header_row > 1:
        return form
    for number, row in enumerate(rows, 1):
        if _is_header(row, named):
            return replace(form, header_row=number)
    return form


def _is_header(row: Sequence[str], named: Collection[str]) -> bool:
    if len(row) < 2:
        return False
    if all(name.isdigit() for name in named):  # numbers could as well be a row's values
        return False
    fields = {field.strip(' "\t\n').casefold() for field in row}
    return {name.strip().casefold() for name in named} <= fields


def _with_layout(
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
            if _is_header(fields, named):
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


def _text(
    path: Path, head: list[str], text: io.TextIOBase, form: FileFormat
) -> Iterator[pd.DataFrame]:
    # DuckDB reads only plain UTF-8, from a file. The copy has no name on disk, so that it is gone
    # even if the process is killed.
    with _explained(path, form), tempfile.TemporaryFile() as copy:
        plain = Path(f"/dev/fd/{copy.fileno()}")
        separator, quoted = _copy_text(head, text, form, plain)
        for cells in _under_header(_parsed(plain, separator, form.header_row - 1), form):
            if quoted:
                _check_quotes(cells, form)
            yield cells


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
    with plain.open("w", encoding="utf-8", newline="") as copy:
        for block in blocks:
            copy.write(block)
            quoted |= '"' in block
    return separator, quoted


def _sheet(file: BinaryIO, form: FileFormat) -> pd.DataFrame:
    book: Any = pd.ExcelFile(file)
    name = form.sheet or _first_visible_sheet(book)
    check_choice("The sheet", name, book.sheet_names)
    read: Any = partial(pd.read_excel, sheet_name=name, dtype=object, header=None, na_filter=False)
    cells = read(book)

    # A column that is empty under its header may hold formulas. A second reading shows them.
    below_header = cells[MAX_TITLE_ROWS:] if len(cells) > 2 * MAX_TITLE_ROWS else cells[-1:]
    if below_header.eq("").all().any():
        _warn_of_unsaved_formulas(cells, read(file, engine_kwargs={"data_only": False}))

    def as_text(cell: Any) -> str:
        if isinstance(cell, float):
            return str(cell).replace(".", form.decimal_mark)
        return str(cell)

    return cells.map(as_text)


def _first_visible_sheet(book: Any) -> str | None:
    for sheet in book.book.worksheets:
        if sheet.sheet_state == "visible":
            return sheet.title
    return None


def _warn_of_unsaved_formulas(cells: pd.DataFrame, with_formulas: pd.DataFrame) -> None:
    is_formula = with_formulas.map(lambda cell: str(cell).startswith("="))
    n_lost = (cells.eq("") & is_formula).to_numpy().sum()
    if n_lost:
        add_note(
            f"{n_lost:,} cells hold formulas whose values were not saved, so they are missing. "
            "Open the file in a spreadsheet and save it again."
        )


def _under_header(batches: Iterable[pd.DataFrame], form: FileFormat) -> Iterator[pd.DataFrame]:
    """The names are in the first row that is not empty."""
    names: Any = None
    n_rows = 0
    for cells in batches:
        if names is None:
            is_filled = cells.fillna("").ne("").any(axis=1)
            cells = cells[is_filled.cummax()]
            if cells.empty:
                continue
            if form.no_header:
                names = [str(index + 1) for index in range(cells.shape[1])]
            else:
                names = cells.iloc[0].fillna("")
                cells = cells[1:]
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
