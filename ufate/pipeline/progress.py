"""What a run shows of its state: a progress bar, and which of its tables are out of date."""

from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from tqdm import tqdm

OUTDATED = "outdated"


class ProgressBar:
    """It appears once the first job is done."""

    def __init__(self, n_jobs: int) -> None:
        self.n_jobs = n_jobs
        self._bar: tqdm | None = None

    def show(self, n_done: int) -> None:
        if self._bar is None:
            self._bar = tqdm(desc="Jobs done", total=self.n_jobs, unit=" jobs", smoothing=0)
        self._bar.update(n_done - self._bar.n)
        if n_done == self.n_jobs:
            self._bar.close()

    def clear(self) -> None:
        """Frees its line for a message."""
        if self._bar is not None:
            self._bar.clear()


def set_aside(outputs: Iterable[Path]) -> None:
    """So that what a run was about to replace does not pass for current if the run fails."""
    for path in outputs:
        if path.exists():
            (path.parent / OUTDATED).mkdir(exist_ok=True)
            path.replace(path.parent / OUTDATED / path.name)


def discard_replaced(folders: Iterable[Path]) -> None:
    for folder in folders:
        for old in (folder / OUTDATED).glob("*"):
            if (folder / old.name).exists():
                old.unlink()
        with suppress(OSError):  # it isn't there, or still holds something
            (folder / OUTDATED).rmdir()
