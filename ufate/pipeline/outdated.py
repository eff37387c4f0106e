"""Keeps a table or figure that a run is about to replace from passing for current if it fails."""

from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

FOLDER = "outdated"


def set_aside(outputs: Iterable[str]) -> None:
    for path in filter(Path.exists, map(Path, outputs)):
        (path.parent / FOLDER).mkdir(exist_ok=True)
        path.replace(path.parent / FOLDER / path.name)


def discard_replaced(folders: Iterable[Path]) -> None:
    for folder in folders:
        for old in (folder / FOLDER).glob("*"):
            if (folder / old.name).exists():
                old.unlink()
        with suppress(OSError):  # it isn't there, or still holds something
            (folder / FOLDER).rmdir()
