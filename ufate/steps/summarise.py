"""The posterior and every run's predictions → the task's CSV tables."""

from pathlib import Path

import numpy as np

from ufate import storage
from ufate.data.task import Task
from ufate.frontier.study import Run
from ufate.report.summary import summary_tables
from ufate.steps.command import Files, Settings, run


def summarise(
    task_file: Path, posterior_file: Path, out: Path, settings: Settings, prediction_files: Files
) -> None:
    task = Task.load(task_file)
    posterior = storage.read_arrays(posterior_file)[0]["posterior"].astype(np.float64)
    runs = [
        Run.of(task, header["run"], table["predicted"].to_numpy())
        for table, header in map(storage.read_table, prediction_files)
    ]
    for name, table in summary_tables(task, posterior, runs, **settings["scoring"]).items():
        storage.write_csv(out / f"{name}.csv", table.assign(reduced=settings["reduced"]))
    header = storage.provenance(settings, [task_file, posterior_file, *prediction_files])
    storage.write_header(
        out / "provenance.json", header | {"task": storage.read_table(task_file)[1]}
    )


if __name__ == "__main__":
    run(summarise)
