"""A user's table. One library call reads each kind of file, and we check what comes back."""

import hashlib
import io
import re
import tempfile
import zipfile
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator
from itertools import chain, islice
from pathlib import Path
from typing import Any, BinaryIO

import duckdb
import pandas as pd
from fsspec.compression import compr
from fsspec.utils import infer_compression

from ufate.checks import check_choice, listing, warn
from ufate.inputs.values import FileFormat, cleaned, numbers_if_plain
from ufate.runtime import tracked

MAX_GIB = 4
BATCH_ROWS = 50_000
FIX_HEADER = (
    "If the column names are not in the first row, give header_row (--header-row). If there are "
    "none, set no_header (--no-header): the columns are then named 1, 2 and so on."
)
FIX_SEPARATOR = (
    "If columns were split wrongly, give the separator (--separator), which for spaces is '\\s+'."
)
LINE_ERRORS = {
    "MISSING COLUMNS": "fewer fields",
    "TOO MANY COLUMNS": "more fields",
    "UNQUOTED VALUE": "a stray quotation mark",
}
TYPED: dict[str, Callable[[BinaryIO], pd.DataFrame]] = {
    **dict.fromkeys([".parquet", ".pq"], pd.read_parquet),
    **dict.fromkeys([".feather", ".arrow"], pd.read_feather),
    **dict.fromkeys(
        [".jsonl", ".ndjson"],
        lambda file: pd.read_json(
            file, lines=True, dtype=False, convert_dates=False, precise_float=True
        ),
    ),
    ".dta": pd.read_stata,
    ".sas7bdat": lambda file: pd.read_sas(file, format="sas7bdat", encoding="infer"),
    ".xpt": lambda file: pd.read_sas(file, format="xport", encoding="latin-1").round(
        70
    ),  # 0 is 5e-79
}
UNSUPPORTED = {
    **{".arff": "ARFF", ".json": "JSON", ".xml": "XML", ".sav": "SPSS", ".ods": "OpenDocument"},
    **dict.fromkeys([".xls", ".xlsb", ".xlsm"], "an Excel format other than xlsx"),
    **dict.fromkeys([".rds", ".rdata", ".rda"], "R's own format"),
    **dict.fromkeys([".pkl", ".pickle"], "a pickle"),
    **dict.fromkeys([".npy", ".npz"], "NumPy's format"),
    **dict.fromkeys([".h5", ".hdf5"], "HDF5"),
    **dict.fromkeys([".db", ".sqlite"], "a database"),
}


def load(path: Path, *, file_format: dict[str, Any] | None = None) -> pd.DataFrame:
    return read(path, FileFormat(**file_format or {}))[0]


def read(
    path: Path, form: FileFormat, only: Collection[str] | None = None
) -> tuple[pd.DataFrame, str]:
    """The table and the file's SHA-256. A column is numbers if that loses nothing, or else text.

    Empty rows are left out, and the index keeps each row's place below the header. With `only`,
    the other columns' cells are left as the file has them.
    """
    if (size := path.stat().st_size) > MAX_GIB * 2**30:
        raise ValueError(
            f"{path} has {size / 2**30:.1f} GiB, and the limit is {MAX_GIB}. Take a sample."
        )
    with path.open("rb") as source:
        file = source if source.seekable() else io.BytesIO(source.read())  # a pipe gives it once
        digest = hashlib.file_digest(file, "sha256").hexdigest()
        file.seek(0)
        parts = tracked(_cells(path, file, form), "Reading", "batches", delay=2)
        table = _tidied(pd.concat(parts), path, form, only)
    if table.empty or table.shape[1] < 2:
        raise ValueError(
            f"{path} has {len(table):,} rows under the columns {listing(table.columns)}. "
            f"{FIX_SEPARATOR} That also finds a stray quotation mark. {FIX_HEADER}"
        )
    for name in tracked(list(table.columns), "Reading values", "columns", delay=2):
        if _is_among(name, only):
            table[name] = numbers_if_plain(table[name], form)
    return table, digest


def batches(path: Path, form: FileFormat) -> Iterator[pd.DataFrame]:
    """Some rows at a time. Text stays text, or how a row is read would depend on the others."""
    n_rows = 0
    with path.open("rb") as file:
        for cells in _cells(path, file, form):
            if len(table := _tidied(cells, path, form)):
                n_rows += len(table)
                yield table
    if not n_rows:
        raise ValueError(f"{path} has no rows. {FIX_HEADER}")


def column_named(table: pd.DataFrame, name: str, role: str) -> str:
    """The column of this name, whatever its letter case."""
    if name in table:
        return name
    spellings = {str(column).casefold(): column for column in table.columns}
    wanted = name.strip().casefold()
    if wanted not in spellings and f"{wanted} (2)" in spellings:
        raise ValueError(
            f"There is more than one column named {name!r}, and they differ. They go by "
            f"'{name} (1)', '{name} (2)' and so on."
        )
    check_choice(role, spellings.get(wanted, name), table.columns)
    return spellings[wanted]


def _cells(path: Path, file: BinaryIO, form: FileFormat) -> Iterator[pd.DataFrame]:
    kind = path.suffix.lower()
    if kind in UNSUPPORTED:
        raise ValueError(
            f"{path} is {UNSUPPORTED[kind]}, which is not supported. Save it as CSV, Parquet, "
            "xlsx, Feather, JSON Lines, or a Stata or SAS file."
        )
    try:
        if kind in TYPED:
            table = TYPED[kind](file)
            table = table.reset_index([n for n in table.index.names if n and n not in table])
            table = table.reset_index(drop=True)
            yield from (table[at : at + BATCH_ROWS] for at in range(0, len(table) or 1, BATCH_ROWS))
        elif kind == ".xlsx":
            yield from _under_header([_sheet(file, form)], form)
        else:
            yield from _text(path, file, form)
    except UnicodeError as error:
        raise ValueError(
            f"{path} is not {form.encoding.removesuffix('-sig')} text. Give its encoding "
            "(--encoding), such as cp1252 or utf-16, or save it as CSV UTF-8, xlsx or Parquet."
        ) from error
    except (ValueError, LookupError, EOFError, OSError, zipfile.BadZipFile, re.error) as error:
        raise ValueError(f"Cannot read {path}: {error}") from error


def _text(path: Path, file: BinaryIO, form: FileFormat) -> Iterator[pd.DataFrame]:
    # DuckDB reads plain UTF-8, from a file whose name holds no wildcard.
    with tempfile.TemporaryDirectory() as folder, duckdb.connect() as database:
        separator, skipped, quoted = _copy_text(path, file, form, plain := Path(folder, "table"))
        # With store_rejects it skips no line without telling us.
        options = (
            """all_varchar = true, header = false, comment = '', quote = '"', escape = '"',
            store_rejects = true, max_line_size = 20000000"""
            + ", delim = $separator" * bool(separator)
        )
        values = {"file": str(plain)} | ({"separator": separator} if separator else {})
        try:
            # pandas would copy text that has smaller offsets.
            database.execute("set enable_progress_bar = false; set arrow_large_buffer_size = true")
            query = database.sql(f"from read_csv($file, {options})", params=values)
            parts = (batch.to_pandas() for batch in query.to_arrow_reader(BATCH_ROWS))
            for cells in _under_header(parts, form):
                if quoted:
                    _check_quotes(cells, form)
                yield cells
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
    path: Path, file: BinaryIO, form: FileFormat, plain: Path
) -> tuple[str | None, int, bool]:
    """From its header on. Returns the separator, if one is given, the number of lines left out,
    and whether there is a quotation mark."""
    text = io.TextIOWrapper(compr[infer_compression(path.name)](file, mode="rb"), form.encoding)
    lines: Iterator[str] = islice(text, form.header_row - 1, None)
    separator = form.separator or ("\t" if ".tsv" in path.name.lower() else None)
    if declared := re.fullmatch(r'"?sep=(.)"?\n', first := next(lines, "")):  # as Excel has it
        separator, first = form.separator or declared[1], ""
    blocks: Iterable[str] = chain([first], iter(lambda: text.read(2**20), ""))
    quoted = False
    if separator and len(separator) > 1:
        pattern, separator = re.compile(separator), "\x1f"
        blocks = (pattern.sub("\x1f", line.strip(" \n")) + "\n" for line in chain([first], lines))
    with plain.open("w", encoding="utf-8", newline="") as copy:
        for block in blocks:
            copy.write(block)
            quoted |= '"' in block
    return separator, form.header_row - 1 + bool(declared), quoted


def _sheet(file: BinaryIO, form: FileFormat) -> pd.DataFrame:
    book = pd.ExcelFile(file)
    check_choice("The sheet", name := form.sheet or book.sheet_names[0], book.sheet_names)
    cells = pd.read_excel(
        book, name, dtype=object, header=None, skiprows=form.header_row - 1, na_filter=False
    )
    if cells[1:].eq("").all().any():
        with_formulas = pd.read_excel(
            file,
            name,
            header=None,
            skiprows=form.header_row - 1,
            na_filter=False,
            engine_kwargs={"data_only": False},
        )
        is_formula = with_formulas.map(lambda cell: str(cell).startswith("="))
        if n_lost := (cells.eq("") & is_formula).to_numpy().sum():
            warn(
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


def _tidied(
    cells: pd.DataFrame, path: Path, form: FileFormat, only: Collection[str] | None = None
) -> pd.DataFrame:
    """A column without a name is the index that pandas or R wrote, or a spreadsheet's margin."""
    names = [str(name).strip() for name in cells.columns]
    times = Counter(name.casefold() for name in names)
    copies: dict[str, list[tuple[str, pd.Series]]] = {}
    for name, (_, column) in zip(names, cells.items(), strict=True):
        if name:
            own = copies.setdefault(name.casefold(), [])
            if _is_among(name, only) or times[name.casefold()] > 1:
                column = cleaned(column, form)
            own += [(name, column)] * (not any(column.equals(other) for _, other in own))
    columns = {
        name + f" ({index + 1})" * (len(own) > 1): column
        for own in copies.values()
        for index, (name, column) in enumerate(own)
    }
    table = pd.DataFrame(columns, copy=False)
    gaps = table[[name for name in table if _is_among(name, only)]].isna().all(axis=1)
    if gaps.any():
        empty = table[gaps].apply(cleaned, form=form).isna().all(axis=1)
        table = table.drop(index=empty.index[empty])
    text = table.select_dtypes(["object", "string"])
    if text.shape[1] == table.shape[1] > 1 and not form.no_header:
        first = next((name for name in text if _is_among(name, only)), text.columns[0])
        suspects = text[text[first] == first].apply(cleaned, form=form)
        if again := int(suspects.eq(pd.Series(text.columns, text.columns)).all(axis=1).sum()):
            raise ValueError(f"{path} repeats its header in {again} of its rows. Remove those.")
    return table


def _is_among(name: object, wanted: Collection[str] | None) -> bool:
    return wanted is None or str(name).casefold() in (each.strip().casefold() for each in wanted)


def _check_quotes(cells: pd.DataFrame, form: FileFormat) -> None:
    """A stray quotation mark makes one cell of all the rows up to the next. Such a cell has a
    row's separators for each of its line ends, as real text of several lines seldom has."""
    for name, column in cells.items():
        if not (has_lines := column.str.contains("\n", regex=False, na=False)).any():
            continue
        multiline = column[has_lines]
        lines = multiline.str.count("\n")
        for mark in [form.separator] if form.separator else ",;\t|":
            fits = multiline.str.count(re.escape(mark)) == lines * (cells.shape[1] - 1)
            if fits.sum() > len(fits) / 2:
                row: Any = fits.idxmax()
                raise ValueError(
                    f"a quotation mark in the column {name!r}, on line "
                    f"{row + form.header_row + (not form.no_header)}, swallows the {lines[row]:,} "
                    "rows after it. Remove it, or double it within quotes."
                )
