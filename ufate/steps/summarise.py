"""Every run's predictions → the points, curves and distances tables."""

from pathlib import Path

from ufate import storage
from ufate.data.task import Task
from ufate.frontier.points import Run, constant_accuracy, counts_on, points_table
from ufate.report.tables import curves_table, distances_table
from ufate.steps.command import Settings, run


def summarise(task_file: Path, out: Path, prediction_files: list[Path], settings: Settings) -> None:
    task = Task.load(task_file)
    points = points_table(
        task, [_read_run(task, path) for path in prediction_files], settings["gap"]
    )
    curves = curves_table(points, constant_accuracy(task))
    distances = distances_table(points, curves, settings["distance_weight"])
    for name, table in {"points": points, "curves": curves, "distances": distances}.items():
        with storage.whole(out / f"{name}.csv") as partial:
            table.to_csv(partial, index=False)
    header = storage.provenance(settings, [task_file, *prediction_files])
    storage.write_header(out / "provenance.json", header)


def _read_run(task: Task, path: Path) -> Run:
    table, header = storage.read_table(path)
    predicted = table["predicted"].to_numpy()
    return Run(
        header["run"], *(counts_on(task, part, predicted) for part in ("validation", "test"))
    )


if __name__ == "__main__":
    run(summarise)
