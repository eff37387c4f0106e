"""The cells of each kind of file. One library call reads it, and we check what comes back."""

import io
import re
import zipfile
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from itertools import islice
from pathlib import Path, PurePosixPath
from typing import Any, BinaryIO

import numpy as np
import pandas as pd
import pyreadstat
from fsspec.compression import compr
from fsspec.utils import infer_compression

from ufate.checks import check_choice, listing
from ufate.inputs import delimited
from ufate.inputs.values import FileFormat
from ufate.notes import add_note

# Files in a zip archive that are not its table.
BESIDE_A_TABLE = re.compile(
    r"(?i)(^|/)(\.|__MACOSX/|read_?me|licen[cs]e)|(/|\.(pdf|md|docx?|html?))$"
)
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
            form = _with_header(form, sheet[: delimited.MAX_TITLE_ROWS].to_numpy().tolist(), named)
            # Read now, so that an error is raised within `_explained`.
            batches = list(delimited.under_header([sheet[form.header_row - 1 :]], form))
            return form, iter(batches)
        if suffix in TYPED:
            return form, _batches(TYPED[suffix](file))
        if suffix in STATISTICAL:
            return form, _batches(_statistical(file, suffix, form))
        text = io.TextIOWrapper(file, form.encoding)
        head = list(islice(text, delimited.SAMPLE_LINES + form.header_row))
    form = delimited.with_layout(form, head, named, "\t" if suffix == ".tsv" else None)
    return form, _text(path, head, text, form)


def _batches(table: pd.DataFrame) -> Iterator[pd.DataFrame]:
    """A named index becomes a column. An empty table still gives one batch, for its columns."""
    index_names = [name for name in table.index.names if name and name not in table]
    table = table.reset_index(index_names).reset_index(drop=True)
    starts = range(0, max(len(table), 1), delimited.BATCH_ROWS)
    return (table[start : start + delimited.BATCH_ROWS] for start in starts)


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
        if delimited.is_header(row, named):
            return replace(form, header_row=number)
    return form


def _text(
    path: Path, head: list[str], text: io.TextIOBase, form: FileFormat
) -> Iterator[pd.DataFrame]:
    with _explained(path, form), text:
        yield from delimited.batches(head, text, form)


def _sheet(file: BinaryIO, form: FileFormat) -> pd.DataFrame:
    book: Any = pd.ExcelFile(file)
    name = form.sheet or _first_visible_sheet(book)
    check_choice("The sheet", name, book.sheet_names)
    read: Any = partial(pd.read_excel, sheet_name=name, dtype=object, header=None, na_filter=False)
    cells = read(book)

    # A column that is empty under its header may hold formulas. A second reading shows them.
    below_header = (
        cells[delimited.MAX_TITLE_ROWS :]
        if len(cells) > 2 * delimited.MAX_TITLE_ROWS
        else cells[-1:]
    )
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
