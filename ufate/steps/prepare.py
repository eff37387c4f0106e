"""A dataset's file → a task."""

import logging
from importlib import import_module
from pathlib import Path

from ufate.data import DATASETS
from ufate.data.task import Task
from ufate.steps.command import Settings, run
from ufate.storage import provenance

log = logging.getLogger("ufate")


def prepare(source: Path, out: Path, settings: Settings) -> None:
    table = import_module(DATASETS[settings["dataset"]][0]).load(source)
    if settings["max_rows"] and settings["max_rows"] < len(table):
        table = table.sample(settings["max_rows"], random_state=settings["split"]["seed"])
    task = Task.from_table(
        table.reset_index(drop=True),
        target=settings["target"],
        sensitive=settings["sensitive"],
        positive=settings["positive"],
        split=settings["split"],
    )
    task.save(out, provenance(settings, [source]))
    log.info("%d rows; classes %s; groups %s", len(table), task.y.names, task.s.names)


if __name__ == "__main__":
    run(prepare)
