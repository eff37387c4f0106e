"""The posterior and every run's predictions → the task's CSV tables."""

from pathlib import Path
from typing import Annotated

import numpy as np
import pandas as pd
import typer

from ufate import storage
from ufate.data.task import Task
from ufate.frontier.study import Run, Study
from ufate.report.tables import tables_of
from ufate.steps.command import Settings, run


def summarise(
    task_file: Path,
    posterior_file: Path,
    out: Path,
    settings: Settings,
    prediction_files: Annotated[list[Path], typer.Argument(default_factory=list)],
) -> None:
    task = Task.load(task_file)
    posterior = storage.read_arrays(posterior_file)[0]["posterior"].astype(np.float64)
    runs = [
        Run.of(task, header["run"], table["predicted"].to_numpy())
        for table, header in map(storage.read_table, prediction_files)
    ]
    studies = (
        Study.of(task, posterior, runs, notion=notion, gap=settings["gap"])
        for notion in settings["notions"]
    )
    tables = [tables_of(study, settings["distance_weight"]) for study in studies]
    for name in tables[0]:
        with storage.whole(out / f"{name}.csv") as partial:
            pd.concat(each[name] for each in tables).to_csv(partial, index=False)
    header = storage.provenance(settings, [task_file, posterior_file, *prediction_files])
    storage.write_header(out / "provenance.json", header)


if __name__ == "__main__":
    run(summarise)
