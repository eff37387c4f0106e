"""A command's folder of results, which changes only once the whole command has succeeded."""

import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from ufate.checks import listing


@contextmanager
def staged(out: Path, inputs: Iterable[Path], *, foreign: str) -> Iterator[Path]:
    """`foreign` names a file of the other command, whose results this one must not mix with."""
    if (out / foreign).exists():
        raise ValueError(f"{out} holds another command's results. Give --out a folder of its own.")
    if out.is_file():
        raise ValueError(f"--out must be a folder, but {out} is a file.")
    out.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=".partial-", dir=out) as folder:
        yield Path(folder)
        made = sorted(Path(folder).iterdir())
        targets = {(out / path.name).resolve() for path in made}
        if lost := [str(path) for path in inputs if path.resolve() in targets]:
            raise ValueError(f"The results would overwrite {listing(lost)}. Choose another --out.")
        for path in made:
            path.replace(out / path.name)
