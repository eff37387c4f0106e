"""Stored results: Parquet and safetensors files that carry a format version and provenance."""

import glob
import hashlib
import json
import os
import re
import secrets
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from functools import cache
from importlib.metadata import PackageNotFoundError, version
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import safetensors.numpy

from ufate.checks import readable
from ufate.package import __version__

FORMAT = 4  # `ufate.formats` opens the earlier ones
PACKAGES = ("numpy", "pandas", "scikit-learn", "torch")
PATH_SETTINGS = ("against", "labels", "path")
FORMULA_MARKS = ("=", "+", "-", "@", "\t", "\r")
PLAIN_NUMBER = re.compile(r"[-+][0-9]+(\.[0-9]+)?")
CSV_ROWS_AT_ONCE = 100_000
ABANDONED_SECONDS = 24 * 3600  # a partial file that is this old was left by a kill

Header = dict[str, Any]


def storable(value: Any) -> Any:
    """A value that JSON has no type for, such as an interval from pandas.cut, becomes its text."""
    if isinstance(value, tuple):
        return tuple(map(storable, value))
    if isinstance(value, np.generic):
        value = value.item()
    return value if isinstance(value, str | int | float) else str(value)


def sha256(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def provenance(settings: dict[str, Any], inputs: Iterable[Path] = ()) -> Header:
    """Results get shared, so each input is named relative to the folder that holds them all."""
    paths = [path.absolute() for path in inputs]
    digests = {}
    if paths:
        folder = os.path.commonpath([path.parent for path in paths])
        digests = {readable(path.relative_to(folder)): sha256(path) for path in paths}
    return {"settings": settings, "versions": dict(_versions()), "inputs": digests}


def without_folders(header: Header) -> Header:
    """For sharing. Settings may hold a user's paths, and so may the inputs of an old study."""
    stripped = {}
    for key, value in header.items():
        if key == "inputs" and isinstance(value, dict):
            value = {_name_if_absolute(path): digest for path, digest in value.items()}
        elif key in PATH_SETTINGS and isinstance(value, str):
            value = Path(value).name
        stripped[key] = without_folders(value) if isinstance(value, dict) else value
    return stripped


def _name_if_absolute(path: str) -> str:
    return Path(path).name if re.search("(^| )/", path) else path


@contextmanager
def atomic_write(path: Path) -> Iterator[Path]:
    """A place to write to, which becomes `path` only once the writing has succeeded.

    Each writer has its own place, so if two write at once, the file is wholly the work of one.
    """
    partial = path.with_name(f".partial-{secrets.token_hex(4)}-{path.name}")
    path.parent.mkdir(parents=True, exist_ok=True)
    for other in path.parent.glob(f".partial-????????-{glob.escape(path.name)}"):
        with suppress(OSError):  # its writer may just have finished
            if time.time() - other.stat().st_mtime > ABANDONED_SECONDS:
                other.unlink()
    try:
        yield partial
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def write_text(path: Path, text: str) -> None:
    with atomic_write(path) as partial:
        partial.write_text(text, encoding="utf-8")


def write_csv(path: Path, frame: pd.DataFrame) -> None:
    with atomic_write(path) as partial, partial.open("w", encoding="utf-8") as file:
        for start in range(0, max(len(frame), 1), CSV_ROWS_AT_ONCE):  # no rows still get a header
            file.write(as_csv(frame[start : start + CSV_ROWS_AT_ONCE], header=start == 0))


def as_csv(frame: pd.DataFrame, header: bool = True) -> str:
    """An export for people. Text that a spreadsheet would run gets an apostrophe before it."""

    def inert(cell: Any) -> Any:
        marked = isinstance(cell, str) and cell.startswith(FORMULA_MARKS)
        return f"'{cell}" if marked and not PLAIN_NUMBER.fullmatch(cell) else cell

    safe = frame.apply(lambda cells: cells.map(inert) if cells.dtype.kind == "O" else cells)
    return safe.rename(columns=inert).to_csv(index=False, header=header, lineterminator="\n")


def write_header(path: Path, header: Header) -> None:
    write_text(path, _dump(header, indent=1) + "\n")


def read_header(path: Path) -> Header:
    return _load(path.read_bytes(), path)


def write_arrays(path: Path, arrays: dict[str, np.ndarray], header: Header) -> None:
    # safetensors copies raw memory, whatever the strides say.
    contiguous = {name: np.asarray(array, order="C") for name, array in arrays.items()}
    text = _dump(header)
    metadata = {"ufate": text, "sha256": _digest(contiguous, text)}
    with atomic_write(path) as partial:
        partial.touch()
        usual_mode = partial.stat().st_mode
        try:
            safetensors.numpy.save_file(contiguous, partial, metadata)
        except safetensors.SafetensorError as error:
            raise OSError(f"Cannot write {path}: {error}") from error
        partial.chmod(usual_mode)  # safetensors makes it readable by its owner alone


def read_arrays(path: Path) -> tuple[dict[str, np.ndarray], Header]:
    try:
        with safetensors.safe_open(path, "numpy") as file:
            metadata = file.metadata() or {}
        arrays = safetensors.numpy.load_file(path)
        header = _load(metadata.get("ufate"), path)
    except safetensors.SafetensorError as error:
        raise ValueError(f"{path} is cut off or damaged ({error}).") from error
    has_digest = "sha256" in metadata or json.loads(metadata["ufate"])["format"] >= 3
    if has_digest and metadata.get("sha256") != _digest(arrays, metadata["ufate"]):
        raise ValueError(f"{path} is cut off or damaged (its checksum does not match).")
    return arrays, header


def write_nested(path: Path, content: Header) -> None:
    """Dicts and lists that hold arrays and DataFrames besides what JSON takes.

    Each array is stored under its place in them, such as `folds/0/prior`.
    """
    arrays = {}

    def plain(value: Any, place: str) -> Any:
        if isinstance(value, np.ndarray):
            name = place.removeprefix("/")
            arrays[name] = value
            return {"$array": name}
        if isinstance(value, pd.DataFrame):
            return {"$table": _stored_columns(value)}
        if isinstance(value, dict):
            return {key: plain(item, f"{place}/{key}") for key, item in value.items()}
        if isinstance(value, list | tuple):
            return [plain(item, f"{place}/{index}") for index, item in enumerate(value)]
        return value

    write_arrays(path, arrays, plain(content, ""))


def read_nested(path: Path) -> Header:
    arrays, header = read_arrays(path)

    def restored(value: Any) -> Any:
        if isinstance(value, list):
            return list(map(restored, value))
        if not isinstance(value, dict):
            return value
        if "$array" in value:
            return arrays[value["$array"]]
        if "$table" in value:
            return _restored_table(value["$table"])
        return {key: restored(item) for key, item in value.items()}

    return restored(header)


def _stored_columns(table: pd.DataFrame) -> list[tuple[Any, str, list[Any]]]:
    """Each column's name, dtype and cells, with None for a missing one."""
    cells = table.astype(object).where(table.notna(), None)
    return [(name, str(table[name].dtype), cells[name].tolist()) for name in table]


def _restored_table(stored_columns: list[Any]) -> pd.DataFrame:
    columns = {}
    for name, dtype, cells in stored_columns:
        column = pd.Series(cells, dtype=dtype)
        columns[name] = column.where(column.notna(), np.nan)
    return pd.DataFrame(columns)


def write_table(path: Path, frame: pd.DataFrame, header: Header) -> None:
    from pyarrow import Table, parquet  # a classifier is loaded without it

    table = Table.from_pandas(frame, preserve_index=False)
    metadata = {**table.schema.metadata, b"ufate": _dump(header)}
    with atomic_write(path) as partial, partial.open("wb") as file:  # Arrow takes only UTF-8 names
        parquet.write_table(table.replace_schema_metadata(metadata), file, write_page_checksum=True)


def read_table(path: Path) -> tuple[pd.DataFrame, Header]:
    from pyarrow import ArrowException, parquet

    with Path(path).open("rb") as file:
        try:
            table = parquet.ParquetFile(file, page_checksum_verification=True).read()
        except (ArrowException, OSError) as error:
            raise ValueError(f"{path} is cut off or damaged ({error}).") from error
    return table.to_pandas(), _load((table.schema.metadata or {}).get(b"ufate"), path)


def format_of(path: Path) -> int:
    """The format version of a file that one of the readers above has already opened."""
    if _is_parquet(path):
        from pyarrow import parquet

        with path.open("rb") as file:
            header = parquet.read_schema(file).metadata[b"ufate"]
    elif path.suffix == ".json":
        header = path.read_bytes()
    else:
        with safetensors.safe_open(path, "numpy") as arrays:
            header = arrays.metadata()["ufate"]
    return int(json.loads(header)["format"])


def _is_parquet(path: Path) -> bool:
    """By its first bytes, since a table may be written under any name."""
    with path.open("rb") as file:
        return file.read(4) == b"PAR1"


def _digest(arrays: dict[str, np.ndarray], header: str) -> str:
    digest = hashlib.sha256(header.encode())
    for name, array in sorted(arrays.items()):
        digest.update(f"{name} {array.dtype} {array.shape}".encode())
        digest.update(array.reshape(-1).view(np.uint8).data)
    return digest.hexdigest()


def _dump(header: Header, indent: int | None = None) -> str:
    return json.dumps({"format": FORMAT, **header}, indent=indent, default=storable)


def _load(text: str | bytes | None, path: Path) -> Header:
    try:
        header = json.loads(text or "null")
    except ValueError as error:
        raise ValueError(f"{path} is cut off or damaged ({error}).") from error
    if not (isinstance(header, dict) and isinstance(header.get("format"), int)):
        raise ValueError(f"{path} was not written by ufate.")
    stored = header.pop("format")
    if stored > FORMAT:
        raise ValueError(
            f"{path} has format {stored}, and this ufate reads up to {FORMAT}. Upgrade."
        )
    return header


@cache
def _versions() -> dict[str, str]:
    versions = {"ufate": __version__}
    for name in PACKAGES:
        with suppress(PackageNotFoundError):  # the slim install has no torch
            versions[name] = version(name)
    return versions
