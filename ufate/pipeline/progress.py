"""A progress bar in place of each job's details, which Snakemake still writes to its log file."""

import logging

from snakemake_interface_logger_plugins.common import LogEvent
from tqdm import tqdm

DETAILS = {LogEvent.JOB_INFO, LogEvent.GROUP_INFO, LogEvent.JOB_STARTED, LogEvent.JOB_FINISHED}
CHATTER = ("Select jobs to execute", "Removing temporary output")  # these have no event


def show_progress(logger: logging.Logger, n_jobs: int) -> None:
    """Snakemake's own `--quiet` would also hide errors, and keep the details from the log file."""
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
