"""The frozen backbone that makes a task's features of its images, and a user's new images."""

import os
from collections.abc import Iterable
from importlib import import_module
from os import PathLike
from pathlib import Path
from typing import NamedTuple

import pandas as pd

from ufate.checks import listing, readable
from ufate.notes import add_note
from ufate.package import require

Location = str | PathLike[str]
Images = Location | Iterable[Location]  # a folder, a file, or a list of files

PREFIX = "feature "  # of its features' names
SUFFIXES = (".jpg", ".jpeg", ".jfif", ".png", ".bmp", ".gif", ".tif", ".tiff", ".webp", ".avif")


class Backbone(NamedTuple):
    library: str
    name: str
    weights: str  # their SHA-256
    is_local: bool  # so that it cannot be downloaded. Its folder is the user's own business

    def __str__(self) -> str:
        return f"{self.library}/{self.name}"

    def features(self, files: dict[str, Path], checkpoint: Location | None) -> pd.DataFrame:
        """A row for each file, by its name. `checkpoint` is a local folder with its weights."""
        require("torch", "A classifier of images")
        if self.is_local and checkpoint is None:
            raise ValueError(
                f"The backbone {self} was a local checkpoint. Give its folder (--backbone)."
            )
        # By name, so that only those who embed images import torch.
        embed_files = import_module("ufate.zoo.new_images").embed_files
        matrix = embed_files(self, list(files.values()), checkpoint)
        return pd.DataFrame(matrix, list(files)).add_prefix(PREFIX)


def image_files(images: Images) -> dict[str, Path]:
    """By name: a file's path within the folder, or as it was given."""
    if not isinstance(images, str | PathLike):
        return _named(images)
    folder = Path(images)
    if not folder.is_dir():
        return _named([folder])
    walked = os.walk(folder, followlinks=True)
    paths = sorted(
        Path(parent, name).relative_to(folder) for parent, _, names in walked for name in names
    )
    visible = [path for path in paths if not any(part.startswith(".") for part in path.parts)]
    files = {readable(path): folder / path for path in visible if path.suffix.lower() in SUFFIXES}
    if not files:
        raise ValueError(f"{readable(folder)} holds no image: no file ends in {listing(SUFFIXES)}.")
    if others := [readable(path) for path in visible if path.suffix.lower() not in SUFFIXES]:
        add_note(f"Not images by their names, and so not decided: {listing(others, 4)}.")
    return files


def _named(paths: Iterable[Location]) -> dict[str, Path]:
    given = [] if isinstance(paths, pd.DataFrame) else list(paths)
    if not given or not all(isinstance(path, str | PathLike) for path in given):
        raise ValueError("This is a classifier of images. Give it a folder, or a list of files.")
    if absent := [readable(path) for path in given if not Path(path).is_file()]:
        raise ValueError(f"These images are not there: {listing(absent, 3)}.")
    files = {readable(path): Path(path) for path in given}
    if len(files) < len(given):
        raise ValueError("An image is listed more than once.")
    return files
