"""A folder of results. It changes whole or not at all, and never at the cost of a user's file."""

import json
import shutil
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock

from ufate import formats, storage
from ufate.checks import listing

RECORD = "provenance.json"  # also lists our other files in its folder
STAGING = ".partial-results"
REPLACED = ".partial-replaced"


def check_writable(out: Path, names: Collection[str], inputs: Iterable[Path] = ()) -> None:
    """For before the work starts. It also clears away what a killed run left."""
    if out.exists() and not out.is_dir():
        raise ValueError(f"--out must be a folder, but {out} is a file.")
    targets = {(out / name).resolve() for name in [*names, RECORD]}
    if lost := [str(path) for path in inputs if path.resolve() in targets]:
        raise ValueError(f"The results would overwrite {listing(lost)}. Choose another --out.")
    recover(out)
    _replaceable(out, names)


def recover(out: Path) -> None:
    """Waits for a save that is under way, and undoes one that was killed."""
    if any(path.is_dir() for path in out.glob(".partial-*")):
        with FileLock(out / ".lock"):
            _undo(out)


@contextmanager
def replacing(out: Path) -> Iterator[Path]:
    """An empty folder. Once it is filled, its files take the place of our earlier ones in `out`."""
    staging = out / STAGING
    with FileLock(out / ".lock"):
        _undo(out)
        try:
            for name in ("new", "earlier"):
                (staging / name).mkdir(parents=True)
            yield staging / "new"
            names = [path.name for path in (staging / "new").iterdir()]
            for name in _replaceable(out, names):
                (out / name).replace(staging / "earlier" / name)
            storage.write_text(staging / "arriving.json", json.dumps(names))
            for name in names:
                (staging / "new" / name).replace(out / name)
            staging.rename(out / REPLACED)  # the one step that makes the change final
        finally:
            _undo(out)


def _undo(out: Path) -> None:
    """Put the earlier results back if their replacement was cut short, and delete the rest."""
    arriving = out / STAGING / "arriving.json"
    if arriving.exists():
        for name in json.loads(arriving.read_bytes()):
            (out / Path(name).name).unlink(missing_ok=True)
        arriving.unlink()
    for path in (out / STAGING).glob("earlier/*"):
        path.rename(out / path.name)
    for folder in [out / STAGING, out / REPLACED]:
        shutil.rmtree(folder, ignore_errors=True)


def _replaceable(out: Path, names: Collection[str]) -> list[str]:
    """Our earlier files in `out`, provided that writing `names` there would replace no other."""
    ours = _listed(out)
    if ours and ("task.parquet" in ours) != ("task.parquet" in names):
        raise ValueError(f"{out} holds another command's results. Give --out a folder of its own.")
    new_names = {*names, RECORD} - set(ours)
    foreign = sorted(name for name in new_names if (out / name).exists())
    if foreign:
        raise ValueError(
            f"The results would overwrite {listing(foreign)} in {out}, which no earlier run of "
            "this command wrote. Choose another --out, or move those away."
        )
    return [path.name for path in out.glob("*") if path.name in ours]


def _listed(out: Path) -> list[str]:
    try:
        return [*formats.read_record(out / RECORD).get("files", []), RECORD]
    except (OSError, ValueError, KeyError):  # there is none, or it is the user's own
        return []
