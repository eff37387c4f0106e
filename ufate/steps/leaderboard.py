"""Every pretrained model's predictions → a task's leaderboard, its summary and its failures."""

import json
import sys
from pathlib import Path
from typing import Any

import pandas as pd

from ufate import storage
from ufate.data.task import Task
from ufate.fairness.measure import Measure, Score
from ufate.frontier.limits import Limits
from ufate.steps.command import Settings, log, run
from ufate.zoo import LIBRARIES
from ufate.zoo.catalogue import Model
from ufate.zoo.leaderboard import leaderboard, summary

UNFINISHED = "Its jobs did not finish."


def rank(task_file: Path, settings: Settings) -> None:
    """The models come as JSON on standard input, since a thousand would overfill an argument."""
    folder, task = task_file.parent, Task.load(task_file)
    tables = storage.read_csvs(folder, "curves", "costs")
    gap, reduced = tables["costs"][["gap", "reduced"]].iloc[0]
    measures = {
        notion: Measure.of(task.y, task.s, notion=notion, gap=gap, positive=task.positive)
        for notion in tables["costs"]["notion"].unique()
    }
    scored, failures, paths, read, retry = [], [], [], [task_file], []
    for entry in json.load(sys.stdin):
        model = Model(**entry["model"])
        about = {"model": model.full_name, "scoring": LIBRARIES[model.library][1]}
        if "predictions" not in entry:
            failures.append(about | {"reason": UNFINISHED})
            continue
        read.append(Path(entry["predictions"]))
        table, header = storage.read_table(read[-1])
        if header["failure"]:
            failures.append(about | {"reason": header["failure"]})
            retry += entry["retry"]
            continue
        size = header["parameters"]
        described = about | {"family": model.family, "parameters": size, "corpus": model.corpus}
        scored.append((described, task.counts(table["predicted"].to_numpy(), "test")))
        if "lambda_path" in entry:
            read.append(Path(entry["lambda_path"]))
            paths += _path(model, storage.read_table(read[-1])[0], task, measures)

    # Snakemake deletes a failed job's outputs, and this file must outlast "every model failed".
    storage.write_text(folder / "retry.txt", "".join(f"{path}\n" for path in retry))
    for failure in failures:
        log.warning("%(model)s is missing: %(reason)s", failure)
    if not scored:
        raise ValueError(f"Every model failed. Once mended, retry those in {folder / 'retry.txt'}.")
    limits = {measure: Limits.of(**tables, notion=name) for name, measure in measures.items()}
    board = leaderboard(scored, limits, settings["distance_weight"])
    outputs = {
        "leaderboard": board,
        "zoo_summary": summary(board),
        "zoo_curves": pd.DataFrame(paths, columns=["model", "notion", "lam", *Score._fields]),
        "failures": pd.DataFrame(failures, columns=["model", "scoring", "reason"]),
    }
    for name, table in outputs.items():
        storage.write_csv(folder / f"{name}.csv", table.assign(reduced=reduced))
    storage.write_header(folder / "zoo_provenance.json", storage.provenance(settings, read))


def _path(
    model: Model, predictions: pd.DataFrame, task: Task, measures: dict[str, Measure]
) -> list[tuple[Any, ...]]:
    rows = []
    for name, predicted in predictions.items():
        notion, lam = str(name).split()
        score = measures[notion].score(task.counts(predicted.to_numpy(), "test"))
        rows.append((model.full_name, notion, float(lam), *score))
    return rows


if __name__ == "__main__":
    run(rank)
