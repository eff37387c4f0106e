"""A user's table: its cells tidied, its numbers read, and its columns found by name."""

import hashlib
import io
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple
from zipfile import BadZipFile

import numpy as np
import pandas as pd
import safetensors.numpy

from ufate.checks import check_choice, listing
from ufate.inputs.columns import FIX_HEADER, folded
from ufate.inputs.delimited import FIX_SEPARATOR
from ufate.inputs.files import cells_of, check_size
from ufate.inputs.values import FileFormat, cleaned, holds_mark, numbers_if_plain
from ufate.runtime import tracked

WIDE = 1000  # columns


class Table(NamedTuple):
    rows: pd.DataFrame  # its index is each row's place below the header. Empty rows are left out
    form: FileFormat  # with what the file itself showed
    digest: str  # the file's SHA-256


def read(
    path: Path, form: FileFormat, named: Collection[str] = (), only: Collection[str] | None = None
) -> Table:
    """A column becomes numbers if that loses nothing, or else text. `form.missing` is not applied.

    The `named` columns show which row is the header. Columns other than `only` are not tidied.
    """
    with path.open("rb") as source:
        file = source if source.seekable() else io.BytesIO(source.read())  # a pipe gives it once
        check_size(path, file)
        file.seek(0)
        digest = hashlib.file_digest(file, "sha256").hexdigest()
        file.seek(0)
        form, parts = cells_of(path, file, form, named)
        batches = tracked(parts, "Reading", "batches", delay=2)
        table = _tidied(_narrowed(pd.concat(batches), form, only), path, form, only)
    if table.empty or table.shape[1] < 2:
        raise ValueError(
            f"{path} has {len(table):,} rows under the columns {listing(table.columns)}. "
            f"{FIX_SEPARATOR} That also finds a stray quotation mark. {FIX_HEADER}"
        )
    for name in tracked(list(table.columns), "Reading values", "columns", delay=2):
        if _is_among(name, only):
            table[name] = numbers_if_plain(table[name], replace(form, missing=()))
    return Table(table, form, digest)


def read_like(
    path: Path,
    earlier: FileFormat,
    given: Mapping[str, Any],
    named: Collection[str],
    only: Collection[str],
) -> Table:
    """As an earlier file was read, if that finds the `named` columns, and else afresh.

    The `given` fields of the format hold either way, and so do the earlier marks of missing values.
    """
    table = _read_first_as(path, earlier, given, named, only)
    used = [column for name, column in table.rows.items() if _is_among(name, only)]
    marks = [
        mark
        for mark in earlier.missing
        if any(holds_mark(column, replace(table.form, missing=[mark])) for column in used)
    ]
    missing = list(dict.fromkeys([*marks, *table.form.missing]))
    return table._replace(form=replace(table.form, missing=missing))


def _read_first_as(
    path: Path,
    earlier: FileFormat,
    given: Mapping[str, Any],
    named: Collection[str],
    only: Collection[str],
) -> Table:
    layout = replace(earlier, missing=(), date_formats={}, units={}, decimal=None, thousands=None)
    if path.is_file():  # a pipe can be read only once
        # UTF-8 is tried first, since any bytes pass for most other encodings.
        for encoding in dict.fromkeys([FileFormat.encoding, earlier.encoding]):
            with suppress(ValueError):
                table = read(
                    path, replace(replace(layout, encoding=encoding), **given), named, only
                )
                if set(map(folded, named)) <= set(map(folded, table.rows.columns)):
                    return _with_marks_of(earlier, table, path, named, only)
    return read(path, FileFormat(**given), named, only)


def _with_marks_of(
    earlier: FileFormat, table: Table, path: Path, named: Collection[str], only: Collection[str]
) -> Table:
    """Read again with the earlier decimal mark, unless the user or the file itself gave one."""
    if table.form.decimal or table.form.thousands or not (earlier.decimal or earlier.thousands):
        return table
    form = replace(table.form, decimal=earlier.decimal, thousands=earlier.thousands)
    return read(path, form, named, only)


@contextmanager
def streamed(
    path: Path, form: FileFormat, named: Collection[str]
) -> Iterator[tuple[FileFormat, Iterator[pd.DataFrame]]]:
    """Some rows at a time. Text stays text, or how a row is read would depend on the others."""

    def batches(parts: Iterable[pd.DataFrame]) -> Iterator[pd.DataFrame]:
        has_rows = False
        for cells in parts:
            table = _tidied(cells, path, form)
            if len(table) > 0:
                has_rows = True
                yield table
        if not has_rows:
            raise ValueError(f"{path} has no rows. {FIX_HEADER}")

    with path.open("rb") as file:
        form, parts = cells_of(path, file, form, named)
        yield form, batches(parts)


def read_embeddings(path: Path, rows: pd.Index | None = None) -> pd.DataFrame:
    """From a .npy, .npz or safetensors file that holds one matrix, with a row for each of these."""
    check_choice("The suffix of --embeddings", path.suffix, [".npy", ".npz", ".safetensors"])
    matrix = _only_matrix(path)
    if rows is None:
        rows = pd.RangeIndex(len(np.atleast_1d(matrix)))
    if matrix.ndim != 2 or len(matrix) != len(rows) or matrix.dtype.kind not in "iuf":
        raise ValueError(
            f"{path} must hold a row of numbers for each of the table's {len(rows):,} rows, but "
            f"has the shape {matrix.shape} and the type {matrix.dtype}."
        )
    return pd.DataFrame(matrix.astype(np.float32), rows)


def _only_matrix(path: Path) -> np.ndarray:
    """The file's only array, whatever its shape, or else its only array of two dimensions."""
    try:
        if path.suffix == ".safetensors":
            arrays = safetensors.numpy.load_file(path)
        else:
            stored = np.load(path)
            arrays = {"": stored} if isinstance(stored, np.ndarray) else dict(stored)
    except (ValueError, TypeError, EOFError, BadZipFile, safetensors.SafetensorError) as error:
        raise ValueError(f"Cannot read {path} as a matrix of numbers: {error}") from error
    if not arrays:
        return np.empty(0)
    if len(arrays) > 1:
        arrays = {name: array for name, array in arrays.items() if array.ndim == 2}
        if len(arrays) != 1:
            raise ValueError(f"{path} must hold one matrix, but holds {listing(arrays) or 'none'}.")
    (matrix,) = arrays.values()
    return matrix


def _narrowed(cells: pd.DataFrame, form: FileFormat, only: Collection[str] | None) -> pd.DataFrame:
    """Of a wide table only the wanted columns, since even an unread one takes time.

    All stay if some are not found, or if it takes the others to tell whether a row is empty.
    """
    if only is None or cells.shape[1] <= WIDE:
        return cells
    names, wanted = pd.Index(map(folded, cells.columns)), set(map(folded, only))
    narrow = cells.loc[:, names.isin(wanted)]
    if not wanted <= set(names) or narrow.shape[1] < 2:
        return cells
    blank = replace(form, missing=())
    may_be_empty = [cleaned(column, blank).isna() for _, column in narrow.items()]
    return cells if np.all(may_be_empty, axis=0).any() else narrow


def _tidied(
    cells: pd.DataFrame, path: Path, form: FileFormat, only: Collection[str] | None = None
) -> pd.DataFrame:
    form = replace(form, missing=())
    table = _distinct_columns(cells, form, only)
    table = _without_empty_rows(table, form, only)
    if not form.no_header:
        _check_one_header(table, path, form, only)
    return table


def _distinct_columns(
    cells: pd.DataFrame, form: FileFormat, only: Collection[str] | None
) -> pd.DataFrame:
    """Cleaned. Of columns that share a name, copies are dropped and the others are numbered."""
    names = [str(name).strip() for name in cells.columns]
    n_named = Counter(name.casefold() for name in names)
    by_name: dict[str, list[tuple[str, pd.Series]]] = {}
    for name, (_, column) in zip(names, cells.items(), strict=True):
        if not name:  # the index that pandas or R wrote, or a spreadsheet's margin
            continue
        if _is_among(name, only) or n_named[name.casefold()] > 1:
            column = cleaned(column, form)
        namesakes = by_name.setdefault(name.casefold(), [])
        if not any(column.equals(earlier) for _, earlier in namesakes):
            namesakes.append((name, column))

    columns = {}
    for namesakes in by_name.values():
        for number, (name, column) in enumerate(namesakes, 1):
            distinct_name = f"{name} ({number})" if len(namesakes) > 1 else name
            columns[distinct_name] = column
    return pd.DataFrame(columns, copy=False)


def _without_empty_rows(
    table: pd.DataFrame, form: FileFormat, only: Collection[str] | None
) -> pd.DataFrame:
    # The other columns are not cleaned yet, and need be only in the rows that may be empty.
    cleaned_names = [name for name in table if _is_among(name, only)]
    may_be_empty = table[cleaned_names].isna().all(axis=1)
    if not may_be_empty.any():
        return table
    is_empty = table[may_be_empty].apply(cleaned, form=form).isna().all(axis=1)
    return table.drop(index=is_empty.index[is_empty])


def _check_one_header(
    table: pd.DataFrame, path: Path, form: FileFormat, only: Collection[str] | None
) -> None:
    if table.shape[1] < 2 or any(dtype.kind != "O" for dtype in table.dtypes):
        return
    # One column finds the rows that may be headers, and only those are compared in full.
    name = next((name for name in table if _is_among(name, only)), table.columns[0])
    is_suspect = table[name].isin([name])
    if not is_suspect.any():
        return
    suspects = table[is_suspect].apply(cleaned, form=form)
    header = pd.Series(table.columns, table.columns)
    n_repeats = int(suspects.eq(header).all(axis=1).sum())
    if n_repeats:
        raise ValueError(f"{path} repeats its header in {n_repeats} of its rows. Remove those.")


def _is_among(name: object, wanted: Collection[str] | None) -> bool:
    """None stands for every name."""
    if wanted is None:
        return True
    return folded(name) in map(folded, wanted)
