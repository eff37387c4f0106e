"""What a run shows of its state: a progress bar, and which of its tables are out of date."""

import logging
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from snakemake_interface_logger_plugins.common import LogEvent
from tqdm import tqdm

DETAILS = {LogEvent.JOB_INFO, LogEvent.GROUP_INFO, LogEvent.JOB_STARTED, LogEvent.JOB_FINISHED}
CHATTER = ("Select jobs to execute", "Removing temporary output")  # these have no event
OUTDATED = "outdated"


def show_progress(logger: logging.Logger, n_jobs: int) -> None:
    """In place of each job's details. `--quiet` would also hide errors, and empty the log file."""
    bar = None

    def shown(record: logging.LogRecord) -> bool:
        nonlocal bar
        if (event := getattr(record, "event", None)) == LogEvent.PROGRESS:
            bar = bar or tqdm(desc="Jobs done", total=n_jobs, unit=" jobs", smoothing=0)
            bar.update(record.__dict__["done"] - bar.n)
            if bar.n == n_jobs:
                bar.close()
            return False
        if event in DETAILS or str(record.msg).startswith(CHATTER):
            return False
        if bar:
            bar.clear()
        return True

    for handler in logger.handlers:
        if type(handler) is not logging.FileHandler and isinstance(handler, logging.StreamHandler):
            handler.addFilter(shown)


def set_aside(outputs: Iterable[str]) -> None:
    """So that what a run was about to replace does not pass for current if the run fails."""
    for path in filter(Path.exists, map(Path, outputs)):
        (path.parent / OUTDATED).mkdir(exist_ok=True)
        path.replace(path.parent / OUTDATED / path.name)


def discard_replaced(folders: Iterable[Path]) -> None:
    for folder in folders:
        for old in (folder / OUTDATED).glob("*"):
            if (folder / old.name).exists():
                old.unlink()
        with suppress(OSError):  # it isn't there, or still holds something
            (folder / OUTDATED).rmdir()
