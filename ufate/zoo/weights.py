"""The cap on the models whose weights are on disk.

Snakemake's `temp` cannot cap them, since it runs every download before any job that uses one. So
the resource `weights_lock` serves as a readers-writer lock, of which every job holds one share. A
fetch holds over half, and so runs beside no other fetch. While the cap is reached it needs all, and
so waits until no job runs or could run: then the weights on disk are those of failed jobs, and it
may delete them.
"""

import os
import shutil
from collections.abc import Collection
from contextlib import suppress
from pathlib import Path

WHOLE_LOCK = 1_000_000
WEIGHTS, FETCHED = "weights", "fetched"


def awaited(zoo: Path) -> set[str]:
    """The models that have yet to embed something. Snakemake deletes a note once it is used."""
    with suppress(FileNotFoundError):
        return {name.partition(".")[0] for name in os.listdir(zoo / FETCHED)} - {""}  # noqa: PTH208
    return set()


def lock_shares(zoo: Path, slug: str, downloaded: Collection[str], cap: int) -> int:
    waiting = [each for each in awaited(zoo) if each in downloaded]
    fits = slug not in downloaded or slug in waiting or len(waiting) < cap
    return WHOLE_LOCK // 2 + 1 if fits else WHOLE_LOCK


def make_room(zoo: Path, slug: str, shares: int) -> None:
    if shares == WHOLE_LOCK:
        forget(zoo)
    kept = awaited(zoo) | {slug}
    for folder in (zoo / WEIGHTS).glob("*"):
        if folder.name not in kept:
            shutil.rmtree(folder)


def forget(zoo: Path) -> None:
    for note in (zoo / FETCHED).glob("*.json"):
        note.unlink()
