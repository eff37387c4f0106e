"""A user's own folder of images, with a label file."""

from pathlib import Path
from typing import Any

import pandas as pd

from ufate.data.image_set import ImageSet
from ufate.inputs import reader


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
    table = reader.load(Path(labels), file_format=file_format).reset_index(drop=True)
    names = table[reader.column_named(table, file_column, "file_column")]
    if names.isna().any():
        raise ValueError(f"{labels} names no image in {names.isna().sum():,} rows.")
    if not names.is_unique:
        # The copies could fall on both sides of the split.
        raise ValueError(f"{labels} lists {names[names.duplicated()].iloc[0]!r} more than once.")
    return table, [str(name).replace("\\", "/") for name in names]
