"""The cells of each kind of file. One library call reads it, and we check what comes back."""

import io
import json
import re
import zipfile
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager, suppress
from itertools import accumulate, islice
from pathlib import Path, PurePosixPath
from typing import Any, BinaryIO

import numpy as np
import pandas as pd
import pyarrow as pa
import pyreadstat
from fsspec.compression import compr
from fsspec.utils import infer_compression
from pyarrow import feather, parquet

from ufate.checks import listing
from ufate.inputs import delimited, workbook
from ufate.inputs.values import FileFormat

# Files in a zip archive that are not its table.
BESIDE_A_TABLE = re.compile(
    r"(?i)(^|/)(\.|__MACOSX/|read_?me|licen[cs]e)|(/|\.(pdf|md|docx?|html?))$"
)
MAX_GIB = 4
EXACT_DIGITS = 15  # of a whole number in a float, which is what a column with a gap becomes
PARQUET, FEATHER = (".parquet", ".pq"), (".feather", ".arrow")
JSON_LINES = (".jsonl", ".ndjson")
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
            form, cells = workbook.sheet_of(file, form, named)
            # Read now, so that an error is raised within `_explained`.
            batches = list(delimited.under_header([cells], form))
            return form, iter(batches)
        if suffix in PARQUET:
            return form, _batches(_from_arrow(parquet.read_table(file)))
        if suffix in FEATHER:
            return form, _batches(_from_arrow(feather.read_table(file)))
        if suffix in JSON_LINES:
            with io.TextIOWrapper(file, form.encoding) as lines:
                return form, _batches(_from_json_lines(lines))
        if suffix in STATISTICAL:
            return form, _batches(_statistical(file, suffix, form))
        text = io.TextIOWrapper(file, form.encoding)
        head = list(islice(text, delimited.SAMPLE_LINES + form.header_row))
    form = delimited.with_layout(form, head, named, "\t" if suffix == ".tsv" else None)
    return form, _text(path, head, text, form)


def check_size(path: Path, source: BinaryIO) -> None:
    """Of the file, and of what it unpacks to. It holds little of that in memory."""
    limit = MAX_GIB * 2**30
    size = source.seek(0, io.SEEK_END)
    if size > limit:
        raise ValueError(
            f"{path} has {size / 2**30:.1f} GiB, and the limit is {MAX_GIB}. Take a sample."
        )
    source.seek(0)
    with _explained(path, FileFormat()):
        is_too_large = any(total > limit for total in accumulate(_unpacked_sizes(path, source)))
    if is_too_large:
        raise ValueError(f"{path} unpacks to over {MAX_GIB} GiB, the limit. Take a sample.")


def _unpacked_sizes(path: Path, source: BinaryIO) -> Iterator[int]:
    """Of its parts, in bytes."""
    suffix, file = _unpacked(path.name, source)
    if suffix == ".xlsx":
        yield from (member.file_size for member in zipfile.ZipFile(file).infolist())
    elif suffix in PARQUET:
        table = parquet.ParquetFile(file)
        n_rows = 1 + 2**21 // max(table.metadata.num_columns, 1)
        yield from (batch.nbytes for batch in table.iter_batches(min(n_rows, 2**14)))
    elif suffix in FEATHER:
        with suppress(pa.ArrowInvalid):  # Feather's first version has no compression
            batches = pa.ipc.open_file(file)
            yield from (batches.get_batch(i).nbytes for i in range(batches.num_record_batches))
    elif suffix == ".zsav":
        _, metadata = STATISTICAL[suffix](file, metadataonly=True)
        yield 8 * (metadata.number_rows or 0) * (metadata.number_columns or 0)
    elif file is not source:
        yield from map(len, iter(lambda: file.read(2**24), b""))


def _from_arrow(table: pa.Table) -> pd.DataFrame:
    frame = table.to_pandas()
    for name, column in zip(table.column_names, table.columns, strict=True):
        became_float = pa.types.is_integer(column.type) and column.null_count and name in frame
        if became_float and (frame[name].abs() >= 10**EXACT_DIGITS).any():
            frame[name] = column.cast(pa.string()).to_pandas().array
    return frame


def _from_json_lines(lines: Iterable[str]) -> pd.DataFrame:
    def whole_number(digits: str) -> int | str:
        return int(digits) if len(digits) <= EXACT_DIGITS else digits

    rows = [json.loads(line, parse_int=whole_number) for line in lines if line.strip()]
    return pd.DataFrame(rows)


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
    except delimited.NoRoomError:
        raise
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


def _text(
    path: Path, head: list[str], text: io.TextIOBase, form: FileFormat
) -> Iterator[pd.DataFrame]:
    with _explained(path, form), text:
        yield from delimited.batches(head, text, form)
