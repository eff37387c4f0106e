"""Stored results: Parquet and safetensors files that carry a format version and provenance."""

import json
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import safetensors.numpy
from pyarrow import parquet

from ufate import __version__
from ufate.digest import sha256

FORMAT = 1
PACKAGES = ("numpy", "pandas", "scikit-learn", "torch")
FORMULA_MARKS = ("=", "+", "-", "@", "\t", "\r")

Header = dict[str, Any]


def provenance(settings: dict[str, Any], inputs: Iterable[Path]) -> Header:
    return {
        "settings": settings,
        "versions": {"ufate": __version__} | {name: version(name) for name in PACKAGES},
        "inputs": {str(path): sha256(path) for path in inputs},
    }


@contextmanager
def whole(path: Path) -> Iterator[Path]:
    """A place to write to, which becomes `path` only once the writing has succeeded."""
    partial = path.with_name(f".partial-{path.name}")
    path.parent.mkdir(parents=True, exist_ok=True)
    try:
        yield partial
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def write_header(path: Path, header: Header) -> None:
    write_text(path, _dump(header, indent=1) + "\n")


def write_text(path: Path, text: str) -> None:
    with whole(path) as partial:
        partial.write_text(text, encoding="utf-8")


def write_csv(path: Path, frame: pd.DataFrame) -> None:
    """Text that a spreadsheet would run as a formula gets an apostrophe before it."""

    def inert(cell: Any) -> Any:
        return f"'{cell}" if isinstance(cell, str) and cell.startswith(FORMULA_MARKS) else cell

    safe = frame.apply(lambda cells: cells.map(inert) if cells.dtype.kind == "O" else cells)
    write_text(path, safe.to_csv(index=False, lineterminator="\n"))


def read_csv(path: Path) -> pd.DataFrame:
    """One of our own tables, in which a name such as NA is still a name."""
    return pd.read_csv(path, keep_default_na=False, na_values=[""])


def read_csvs(folder: Path, *names: str) -> dict[str, pd.DataFrame]:
    return {name: read_csv(folder / f"{name}.csv") for name in names}


def write_arrays(path: Path, arrays: dict[str, np.ndarray], header: Header) -> None:
    # safetensors copies raw memory, whatever the strides say.
    contiguous = {name: np.asarray(array, order="C") for name, array in arrays.items()}
    with whole(path) as partial:
        partial.write_bytes(safetensors.numpy.save(contiguous, {"ufate": _dump(header)}))


def read_arrays(path: Path) -> tuple[dict[str, np.ndarray], Header]:
    with safetensors.safe_open(path, "numpy") as file:
        header = _load((file.metadata() or {}).get("ufate"), path)
    return safetensors.numpy.load_file(path), header


def read_header(path: Path) -> Header:
    return _load(path.read_bytes(), path)


def write_table(path: Path, frame: pd.DataFrame, header: Header) -> None:
    table = pa.Table.from_pandas(frame, preserve_index=False)
    metadata = {**table.schema.metadata, b"ufate": _dump(header)}
    with whole(path) as partial:
        parquet.write_table(table.replace_schema_metadata(metadata), partial)


def read_table(path: Path) -> tuple[pd.DataFrame, Header]:
    table = parquet.ParquetFile(path).read()
    return table.to_pandas(), _load((table.schema.metadata or {}).get(b"ufate"), path)


def _dump(header: Header, indent: int | None = None) -> str:
    return json.dumps({"format": FORMAT, **header}, indent=indent)


def _load(text: str | bytes | None, path: Path) -> Header:
    if text is None:
        raise ValueError(f"{path} was not written by ufate.")
    header = json.loads(text)
    if (stored := header.pop("format")) > FORMAT:
        raise ValueError(
            f"{path} has format {stored}, and this ufate reads up to {FORMAT}. Upgrade."
        )
    return header
