"""A user's table: its cells tidied, its numbers read, and its columns found by name."""

import hashlib
import io
from collections import Counter
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple
from zipfile import BadZipFile

import numpy as np
import pandas as pd
import safetensors.numpy

from ufate.checks import check_choice, listing
from ufate.inputs.columns import FIX_HEADER
from ufate.inputs.files import FIX_SEPARATOR, cells_of
from ufate.inputs.values import FileFormat, cleaned, numbers_if_plain
from ufate.runtime import tracked

MAX_GIB = 4


class Table(NamedTuple):
    rows: pd.DataFrame  # its index is each row's place below the header. Empty rows are left out
    form: FileFormat  # with what the file itself showed
    digest: str  # the file's SHA-256


def read(
    path: Path, form: FileFormat, named: Collection[str] = (), only: Collection[str] | None = None
) -> Table:
    """A column is numbers if that loses nothing, or else text. `form.missing` is not yet applied.

    The `named` columns show which row is the header. Columns beyond `only` are not tidied.
    """
    if (size := path.stat().st_size) > MAX_GIB * 2**30:
        raise ValueError(
            f"{path} has {size / 2**30:.1f} GiB, and the limit is {MAX_GIB}. Take a sample."
        )
    with path.open("rb") as source:
        file = source if source.seekable() else io.BytesIO(source.read())  # a pipe gives it once
        digest = hashlib.file_digest(file, "sha256").hexdigest()
        file.seek(0)
        form, parts = cells_of(path, file, form, named)
        table = _tidied(pd.concat(tracked(parts, "Reading", "batches", delay=2)), path, form, only)
    if table.empty or table.shape[1] < 2:
        raise ValueError(
            f"{path} has {len(table):,} rows under the columns {listing(table.columns)}. "
            f"{FIX_SEPARATOR} That also finds a stray quotation mark. {FIX_HEADER}"
        )
    for name in tracked(list(table.columns), "Reading values", "columns", delay=2):
        if _is_among(name, only):
            table[name] = numbers_if_plain(table[name], replace(form, missing=()))
    return Table(table, form, digest)


@contextmanager
def streamed(
    path: Path, form: FileFormat, named: Collection[str]
) -> Iterator[tuple[FileFormat, Iterator[pd.DataFrame]]]:
    """Some rows at a time. Text stays text, or how a row is read would depend on the others."""

    def batches(parts: Iterable[pd.DataFrame]) -> Iterator[pd.DataFrame]:
        tables = filter(len, (_tidied(cells, path, form) for cells in parts))
        if (first := next(tables, None)) is None:
            raise ValueError(f"{path} has no rows. {FIX_HEADER}")
        yield first
        yield from tables

    with path.open("rb") as file:
        form, parts = cells_of(path, file, form, named)
        yield form, batches(parts)


def read_embeddings(path: Path, rows: pd.Index | None = None) -> pd.DataFrame:
    """From a .npy, .npz or safetensors file that holds one matrix, with a row for each of these."""
    check_choice("The suffix of --embeddings", path.suffix, [".npy", ".npz", ".safetensors"])
    try:
        stored = (
            safetensors.numpy.load_file(path) if path.suffix == ".safetensors" else np.load(path)
        )
        arrays = {"": stored} if isinstance(stored, np.ndarray) else dict(stored)
    except (ValueError, TypeError, EOFError, BadZipFile, safetensors.SafetensorError) as error:
        raise ValueError(f"Cannot read {path} as a matrix of numbers: {error}") from error
    if len(arrays) > 1 and len(arrays := {n: a for n, a in arrays.items() if a.ndim == 2}) != 1:
        raise ValueError(f"{path} must hold one matrix, but holds {listing(arrays) or 'none'}.")
    matrix = next(iter(arrays.values()), np.empty(0))
    rows = pd.RangeIndex(len(np.atleast_1d(matrix))) if rows is None else rows
    if matrix.ndim != 2 or len(matrix) != len(rows) or matrix.dtype.kind not in "iuf":
        raise ValueError(
            f"{path} must hold a row of numbers for each of the table's {len(rows):,} rows, but "
            f"has the shape {matrix.shape} and the type {matrix.dtype}."
        )
    return pd.DataFrame(matrix.astype(np.float32), rows)


def _tidied(
    cells: pd.DataFrame, path: Path, form: FileFormat, only: Collection[str] | None = None
) -> pd.DataFrame:
    """A column without a name is the index that pandas or R wrote, or a spreadsheet's margin."""
    names, form = [str(name).strip() for name in cells.columns], replace(form, missing=())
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
