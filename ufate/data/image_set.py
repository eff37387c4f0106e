"""Labelled images: in files, in a hub dataset's Parquet shards, or in a user's own folder."""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from pyarrow import parquet

from ufate.checks import listing
from ufate.data import download
from ufate.inputs import reader
from ufate.inputs.columns import column_named
from ufate.inputs.values import FileFormat

Mask = NDArray[np.bool_]
Encoded = Iterator[tuple[str, bytes]]  # a name for messages, and the image file's content


@dataclass(frozen=True, eq=False)
class ImageSet:
    labels: pd.DataFrame  # one row an image; a dataset's own split is the column "split"
    read: Callable[[Mask], Encoded]  # the marked rows, in order

    @classmethod
    def in_files(cls, labels: pd.DataFrame, folder: Path, names: Sequence[str]) -> Self:
        def read(wanted: Mask) -> Encoded:
            paths = [folder / name for name, keep in zip(names, wanted, strict=True) if keep]
            if absent := [str(path) for path in paths if not path.is_file()]:
                raise ValueError(
                    f"{len(absent):,} of {len(paths):,} images are missing: {listing(absent, 3)}. "
                    "Unpack or download them again, or take their rows out of the label file."
                )
            return ((str(path), path.read_bytes()) for path in paths)

        return cls(labels, read)

    @classmethod
    def in_shards(cls, folder: Path, parts: Mapping[str, str]) -> Self:
        """`parts` maps the hub's name of each split to ours."""
        shards = [(path, part) for name, part in parts.items() for path in _shards(folder, name)]
        labels = [_labels(path).assign(split=part) for path, part in shards]

        def read(wanted: Mask) -> Encoded:
            ends = np.cumsum([len(shard_labels) for shard_labels in labels])
            masks = np.split(wanted, ends[:-1])
            for (path, _), mask in zip(shards, masks, strict=True):
                if not mask.any():
                    continue
                for row, image in enumerate(_images(path)):
                    if mask[row]:
                        yield f"row {row} of {path}", image

        return cls(pd.concat(labels, ignore_index=True), read)


def folder_with(root: Path, *patterns: str) -> Path:
    """The one folder, at or a little below `root`, that holds a file of one of these names."""
    for depth in range(4):
        folders = {path.parent for name in patterns for path in root.glob("*/" * depth + name)}
        if len(folders) > 1:
            shown = listing(sorted(map(str, folders)))
            raise ValueError(f"Give one of these as the path: {shown}.")
        if folders:
            return folders.pop()
    raise ValueError(f"{root} holds none of the files {listing(patterns)}.")


def _shards(folder: Path, split: str) -> list[Path]:
    paths = sorted(folder.glob(f"{split}-*-of-*.parquet"))
    if not paths:
        raise ValueError(f"{folder} has 0 of its {split} files. Get the rest.")
    expected = int(re.findall(r"-of-(\d+)", paths[0].name)[0])
    if len(paths) != expected:
        raise ValueError(f"{folder} has {len(paths)} of {expected} {split} files. Get the rest.")
    return paths


def _labels(shard: Path) -> pd.DataFrame:
    download.refuse_web_page(shard)
    try:
        file = parquet.ParquetFile(shard)
    except download.DAMAGE as error:
        raise download.damaged(shard, error) from error
    return file.read([name for name in file.schema_arrow.names if name != "image"]).to_pandas()


def _images(shard: Path) -> Iterator[bytes]:
    for batch in parquet.ParquetFile(shard, pre_buffer=False).iter_batches(64, columns=["image"]):
        yield from batch["image"].field("bytes").to_pylist()


def load(
    path: Path, *, labels: str, file_column: str = "file", file_format: dict[str, Any] | None = None
) -> ImageSet:
    """`file_column` of the table `labels` gives each image's path within the folder."""
    table, names = read_labels(labels, file_column, file_format)
    return ImageSet.in_files(table, path, names)


def read_labels(
    labels: str, file_column: str = "file", file_format: dict[str, Any] | None = None
) -> tuple[pd.DataFrame, list[str]]:
    """The table, with a row for each image, and the images' paths."""
    form = FileFormat(**(file_format or {}))
    table = reader.read(Path(labels), form, [file_column]).rows.reset_index(drop=True)
    names = table[column_named(table, file_column, "file_column")]
    if names.isna().any():
        raise ValueError(f"{labels} names no image in {names.isna().sum():,} rows.")
    if not names.is_unique:
        # The copies could fall on both sides of the split.
        raise ValueError(f"{labels} lists {names[names.duplicated()].iloc[0]!r} more than once.")
    return table, [str(name).replace("\\", "/") for name in names]
