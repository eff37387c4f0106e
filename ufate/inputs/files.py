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
MAX_TITLE_ROWS, SAMPLE_LINES = 50, 1000
BESIDE_A_TABLE = re.compile(
    r"(?i)(^|/)(\.|__MACOSX/|read_?me|licen[cs]e)|(/|\.(pdf|md|docx?|html?))$"
)
# A whole field between semicolons, whose mark {0} cannot group thousands as the other, {1}, may.
AFFIX = r"[^\w.,;\n]*"
NUMBER = r"(0{0}\d+|\d+({1}\d\d\d)*{0}(\d\d?|\d\d\d\d+|\d+[eE][-+]?\d+))"
DECIMAL = rf"(?m)(^|;){AFFIX}{NUMBER}{AFFIX}(;|$)"
AS_WRITTEN: dict[str, Any] = {"dtype": False, "convert_dates": False, "precise_float": True}
TYPED: dict[str, Callable[[BinaryIO], pd.DataFrame]] = {
    **dict.fromkeys([".parquet", ".pq"], pd.read_parquet),
    **dict.fromkeys([".feather", ".arrow"], pd.read_feather),
    **dict.fromkeys(
        [".jsonl", ".ndjson"], lambda file: pd.read_json(file, lines=True, **AS_WRITTEN)
    ),
}
STATISTICAL: dict[str, Any] = {
    **dict.fromkeys([".xpt", ".ssp"], pyreadstat.read_xport),
    **dict.fromkeys([".sav", ".zsav"], pyreadstat.read_sav),
    **{".dta": pyreadstat.read_dta, ".sas7bdat": pyreadstat.read_sas7bdat},
}
UNSUPPORTED = {
    **{".arff": "ARFF", ".json": "JSON", ".xml": "XML", ".ods": "OpenDocument"},
    **dict.fromkeys([".xls", ".xlsb", ".xlsm"], "an Excel format other than xlsx"),
    **dict.fromkeys([".rds", ".rdata", ".rda"], "R's own format"),
    **dict.fromkeys([".pkl", ".pickle"], "a pickle"),
    **dict.fromkeys([".npy", ".npz"], "NumPy's format"),
    **dict.fromkeys([".h5", ".hdf5"], "HDF5"),
    **dict.fromkeys([".db", ".sqlite"], "a database"),
    **dict.fromkeys([".tar", ".tgz", ".7z", ".rar"], "an archive other than zip"),
}


def cells_of(
    path: Path, source: BinaryIO, form: FileFormat, named: Collection[str]
) -> tuple[FileFormat, Iterator[pd.DataFrame]]:
    """The format, with what the file itself shows of it, and batches of the rows under the header.

    The header is the first row that holds all the `named` columns, unless `form` says otherwise.
    """
    with _explained(path, form):
        kind, file = _unpacked(path.name, source)
        if kind in UNSUPPORTED:
            raise ValueError(
                f"it is {UNSUPPORTED[kind]}, which is not supported. Save it as CSV, Parquet, "
                "xlsx, Feather, JSON Lines, or a Stata, SAS or SPSS file."
            )
        if kind == ".xlsx":
            sheet = _sheet(file, form)
            form = _with_header(form, sheet[:MAX_TITLE_ROWS].to_numpy().tolist(), named)
            return form, iter(list(_under_header([sheet[form.header_row - 1 :]], form)))
        if kind in TYPED or kind in STATISTICAL:
            table = TYPED[kind](file) if kind in TYPED else _statistical(file, kind, form)
            table = table.reset_index([n for n in table.index.names if n and n not in table])
            table = table.reset_index(drop=True)
            starts = range(0, len(table) or 1, BATCH_ROWS)
            return form, (table[start : start + BATCH_ROWS] for start in starts)
        text = io.TextIOWrapper(file, form.encoding)
        head = list(islice(text, SAMPLE_LINES + form.header_row))
    form = _with_layout(form, head, named, "\t" if kind == ".tsv" else None)
    return form, _text(path, head, text, form)


@contextmanager
def _explained(path: Path, form: FileFormat) -> Iterator[None]:
    ours = ValueError, LookupError, EOFError, OSError, zipfile.BadZipFile, re.error
    try:
        yield
    except UnicodeError as error:
        raise ValueError(
            f"{path} is not {form.encoding.removesuffix('-sig')} text. Give its encoding "
            "(--encoding), such as cp1252 or utf-16, or save it as CSV UTF-8, xlsx or Parquet."
        ) from error
    except (*ours, pyreadstat.ReadstatError, pyreadstat.PyreadstatError) as error:
        raise ValueError(f"Cannot read {path}: {error}") from error


def _unpacked(name: str, file: Any) -> tuple[str, BinaryIO]:
    """The suffix and the content of the table, within any compression."""
    if (compression := infer_compression(name)) == "zip":
        archive = zipfile.ZipFile(file)
        if len(tables := [n for n in archive.namelist() if not BESIDE_A_TABLE.search(n)]) != 1:
            held = listing(tables or archive.namelist())
            raise ValueError(f"it must hold one table, but holds {held}. Unpack the one to read.")
        return _unpacked(tables[0], archive.open(tables[0]))
    if compression:
        return _unpacked(PurePosixPath(name).stem, compr[compression](file, mode="rb"))
    return PurePosixPath(name).suffix.lower(), file


def _statistical(file: BinaryIO, kind: str, form: FileFormat) -> pd.DataFrame:
    """A column gets its value labels only if every value has one, unlike a top-coded age."""
    encoding = None if form.encoding == FileFormat.encoding else form.encoding
    encoding = encoding or ("latin1" if STATISTICAL[kind] is pyreadstat.read_xport else None)
    table, about = STATISTICAL[kind](file, dates_as_pandas_datetime=True, encoding=encoding)
    for name, column in table.items():
        labels = about.variable_value_labels.get(name, {})
        if labels and column.dropna().isin(labels).all():
            table[name] = column.map(labels)
        elif about.readstat_variable_types[name] == "float":
            table[name] = column.astype(np.float32)
    return table.infer_objects()


def _with_header(
    form: FileFormat, rows: Sequence[Sequence[str]], named: Collection[str]
) -> FileFormat:
    found = (place for place, row in enumerate(rows, 1) if _is_header(row, named))
    given = form.no_header or form.header_row > 1
    return form if given else replace(form, header_row=next(found, 1))


def _is_header(row: Sequence[str], named: Collection[str]) -> bool:
    fields = {field.strip(' "\t\n').casefold() for field in row}
    # Numbers could as well be a row's values.
    return (
        len(row) > 1
        and not all(map(str.isdigit, named))
        and {name.strip().casefold() for name in named} <= fields
    )


def _with_layout(
    form: FileFormat, head: list[str], named: Collection[str], separator: str | None
) -> FileFormat:
    """With the header row, the separator and the decimal mark, as far as the first lines show."""
    separator, start = form.separator or separator, form.header_row - 1
    if declared := re.fullmatch(r'"?sep=(.)"?\n', "".join(head[start : start + 1])):  # by Excel
        separator, start = form.separator or declared[1], start + 1
    n_tried = 0 if form.no_header else 1 if form.header_row > 1 else MAX_TITLE_ROWS
    headers = (
        (place, mark)
        for place, line in enumerate(head[start : start + n_tried], start)
        for mark in ([separator] if separator else SEPARATORS)
        if _is_header(line.split(mark) if len(mark) == 1 else re.split(mark, line.strip()), named)
    )
    start, separator = next(headers, (start, separator))
    form = replace(form, header_row=start + 1, separator=separator)
    if separator != ";" or form.decimal or form.thousands:
        return form
    body = "".join(head[start + 1 :])
    commas, points = (
        re.search(DECIMAL.format(*each), body) for each in [(",", "[.]"), ("[.]", ",")]
    )
    if commas and not points:
        return replace(form, decimal=",")
    return replace(form, thousands=",") if points and not commas else form


def _text(
    path: Path, head: list[str], text: io.TextIOBase, form: FileFormat
) -> Iterator[pd.DataFrame]:
    # DuckDB reads plain UTF-8, from a file. This one has no name, so not even a kill leaves it.
    with _explained(path, form), tempfile.TemporaryFile() as copy:
        separator, quoted = _copy_text(head, text, form, plain := Path(f"/dev/fd/{copy.fileno()}"))
        for cells in _under_header(_parsed(plain, separator, form.header_row - 1), form):
            if quoted:
                _check_quotes(cells, form)
            yield cells


def _parsed(plain: Path, separator: str | None, skipped: int) -> Iterator[pd.DataFrame]:
    # With store_rejects it skips no line without telling us.
    options = (
        """all_varchar = true, header = false, comment = '', quote = '"', escape = '"',
        store_rejects = true, max_line_size = 20000000"""
        + ", delim = $separator" * bool(separator)
    )
    values = {"file": str(plain)} | ({"separator": separator} if separator else {})
    try:
        with duckdb.connect() as database:
            # pandas would copy text that has smaller offsets.
            database.execute("set enable_progress_bar = false; set arrow_large_buffer_size = true")
            query = database.sql(f"from read_csv($file, {options})", params=values)
            yield from (batch.to_pandas() for batch in query.to_arrow_reader(BATCH_ROWS))
            rejects = database.sql("select distinct line, error_type, csv_line from reject_errors")
            bad = [each for each in sorted(rejects.fetchall()) if re.search(r'[^\s,;|"]', each[2])]
    except duckdb.Error as error:
        raise ValueError(f"{str(error).splitlines()[0]} {FIX_SEPARATOR}") from error
    if bad:
        (line, kind, text), n_lines = bad[0], len({each[0] for each in bad})
        raise ValueError(
            f"Line {line + skipped:,} has {LINE_ERRORS.get(kind, kind.lower())}: "
            f"{text.strip()[:80]!r}. Lines that don't fit the first: {n_lines:,}. Correct or "
            f"remove those. {FIX_HEADER} {FIX_SEPARATOR}"
        )


def _copy_text(
    head: list[str], text: io.TextIOBase, form: FileFormat, plain: Path
) -> tuple[str | None, bool]:
    """From its header on. Returns the copy's separator, and whether it has a quotation mark."""
    separator, quoted, head = form.separator, False, head[form.header_row - 1 :]
    blocks: Iterable[str] = chain(head, iter(lambda: text.read(2**20), ""))
    if separator and len(separator) > 1:
        pattern, separator = re.compile(separator), "\x1f"
        blocks = (pattern.sub("\x1f", line.strip(" \n")) + "\n" for line in chain(head, text))
    with plain.open("w", encoding="utf-8", newline="") as copy:
        for block in blocks:
            copy.write(block)
            quoted |= '"' in block
    return separator, quoted


def _sheet(file: BinaryIO, form: FileFormat) -> pd.DataFrame:
    book: Any = pd.ExcelFile(file)
    visible = (sheet.title for sheet in book.book.worksheets if sheet.sheet_state == "visible")
    check_choice("The sheet", name := form.sheet or next(visible, None), book.sheet_names)
    read: Any = partial(pd.read_excel, sheet_name=name, dtype=object, header=None, na_filter=False)
    cells = read(book)
    if cells[MAX_TITLE_ROWS if len(cells) > 2 * MAX_TITLE_ROWS else -1 :].eq("").all().any():
        with_formulas = read(file, engine_kwargs={"data_only": False})
        is_formula = with_formulas.map(lambda cell: str(cell).startswith("="))
        if n_lost := (cells.eq("") & is_formula).to_numpy().sum():
            add_note(
                f"{n_lost:,} cells hold formulas whose values were not saved, so they are missing. "
                "Open the file in a spreadsheet and save it again."
            )
    return cells.map(
        lambda cell: (
            str(cell).replace(".", form.decimal_mark) if isinstance(cell, float) else str(cell)
        )
    )


def _under_header(batches: Iterable[pd.DataFrame], form: FileFormat) -> Iterator[pd.DataFrame]:
    """The names are in the first row that is not empty."""
    names: Any = None
    n_rows = 0
    for cells in batches:
        if names is None:
            cells = cells[cells.fillna("").ne("").any(axis=1).cummax()]
            if cells.empty:
                continue
            numbers = [str(index + 1) for index in range(cells.shape[1])]
            names, cells = (
                (numbers, cells) if form.no_header else (cells.iloc[0].fillna(""), cells[1:])
            )
        yield cells.set_axis(list(names), axis=1).set_axis(range(n_rows, n_rows + len(cells)))
        n_rows += len(cells)
    if names is None:
        raise ValueError("it is empty.")


def _check_quotes(cells: pd.DataFrame, form: FileFormat) -> None:
    """A stray quotation mark makes one cell of all the rows up to the next. Such a cell has a
    row's separators for each of its line ends, as real text of several lines seldom has."""
    for name, column in cells.items():
        if not (has_lines := column.str.contains("\n", regex=False, na=False)).any():
            continue
        multiline = column[has_lines]
        lines = multiline.str.count("\n")
        for mark in [form.separator] if form.separator else SEPARATORS:
            fits = multiline.str.count(re.escape(mark)) == lines * (cells.shape[1] - 1)
            if fits.sum() > len(fits) / 2:
                row: Any = fits.idxmax()
                raise ValueError(
                    f"a quotation mark in the column {name!r}, on line "
                    f"{row + form.header_row + (not form.no_header)}, swallows the {lines[row]:,} "
                    "rows after it. Remove it, or double it within quotes."
                )
