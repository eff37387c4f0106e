"""The cap on weights: models take turns in lanes, and a lane's folder holds one model at a time.

Snakemake would otherwise run every download before any job that uses one.
"""

import shutil
from collections.abc import Iterable, Iterator
from pathlib import Path
from zlib import crc32


def lane_of(slug: str, lanes: int) -> int:
    return crc32(slug.encode()) % lanes


def turns(queue: Iterable[str], lanes: int) -> Iterator[tuple[str, str]]:
    """Each model that must wait, after the one that it waits for."""
    last: dict[int, str] = {}
    for slug in queue:
        if (lane := lane_of(slug, lanes)) in last:
            yield last[lane], slug
        last[lane] = slug


def make_room(weights: Path, lanes: int) -> None:
    """Empty the lane of `weights`, which is <root>/<lane>/<model>, and any lane beyond the cap."""
    closed = [lane for lane in weights.parents[1].glob("[0-9]*") if int(lane.name) >= lanes]
    for folder in [*closed, *weights.parent.glob("*")]:
        if folder != weights:
            shutil.rmtree(folder, ignore_errors=True)  # another lane may be clearing it too
