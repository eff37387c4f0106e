"""The cap on weights: models take turns in lanes, and a lane's folder holds one model at a time.

Snakemake would otherwise run every download before any job that uses one.
"""

import math
import shutil
from collections.abc import Collection, Iterable, Mapping
from pathlib import Path
from zlib import crc32


def lane_of(slug: str, lanes: int) -> int:
    return crc32(slug.encode()) % lanes


def queue(turn_files: Mapping[str, Path], embedded: Collection[str]) -> list[str]:
    """Models keep the order of their last turns, so that a new one reruns no other's.

    One that had its turn and did not finish goes last, or it could hold up its lane in every run.
    """

    def place(slug: str) -> tuple[bool, float, str]:
        if not turn_files[slug].exists():
            return False, math.inf, slug
        return slug not in embedded, turn_files[slug].stat().st_mtime_ns, slug

    return sorted(turn_files, key=place)


def predecessors(queued: Iterable[str], lanes: int) -> dict[str, str | None]:
    last: dict[int, str] = {}
    before = {}
    for slug in queued:
        before[slug] = last.get(lane_of(slug, lanes))
        last[lane_of(slug, lanes)] = slug
    return before


def make_room(weights: Path, lanes: int) -> None:
    """Empty the lane of `weights`, which is <root>/<lane>/<model>, and any lane beyond the cap."""
    closed = [lane for lane in weights.parents[1].glob("[0-9]*") if int(lane.name) >= lanes]
    for folder in [*closed, *weights.parent.glob("*")]:
        if folder != weights:
            shutil.rmtree(folder, ignore_errors=True)  # another lane may be clearing it too
