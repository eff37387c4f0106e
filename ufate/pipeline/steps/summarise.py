"""The steps from a posterior and models' predictions to a study, and to a zoo's tables."""

import json
import sys
from dataclasses import replace
from pathlib import Path
from typing import Any

import pandas as pd

from ufate import storage
from ufate.frontier.dst import Frontier
from ufate.frontier.options import Options
from ufate.inputs.task import Task
from ufate.metrics.scores import Score
from ufate.paper.representative import PointRule, Run
from ufate.paper.trained import with_runs
from ufate.pipeline.command import File, Files, Json, Text, log
from ufate.posterior.model import Posterior
from ufate.results.about import Setup
from ufate.results.stored import read_study, write_record, write_study
from ufate.results.study import study_of
from ufate.results.tables import with_subset
from ufate.zoo import leaderboard as boards
from ufate.zoo.catalogue import LIBRARIES, Model

UNFINISHED = "Its jobs did not finish."


def summarise(
    task: File,
    posterior: File,
    scoring: Json,
    table1: Json,
    reduced: Json,
    setup: Text,
    code: Text,
    predictions: Files,
) -> None:
    """The posterior and every run's predictions → the study and its tables, beside the task.

    `reduced` is null for a task that is not one of the paper's.
    """
    loaded = Task.load(task)
    setup = with_subset(setup, loaded)
    reduced = "" if reduced is None else with_subset(reduced, loaded)
    settings = {
        "scoring": scoring,
        "table1": table1,
        "code": code,
        "setup": setup,
        "reduced": reduced,
    }
    provenance = storage.provenance(settings, [task, posterior, *predictions])
    frontier = Frontier.solve(loaded, Options(**scoring), Posterior.load(posterior))
    study = replace(study_of(frontier, provenance), setup=Setup(setup, reduced))
    study = with_runs(study, stored_runs(predictions), PointRule(**table1))
    write_study(task.parent, study)
    write_record(task.parent, study, lists_files=False)


def stored_runs(predictions: list[Path]) -> list[Run]:
    """A file has a column for each of its runs."""
    return [
        Run(labels, table[column].to_numpy())
        for table, header in map(storage.read_table, predictions)
        for labels, column in zip(header.get("runs", [header.get("run")]), table, strict=True)
    ]


def leaderboard(study: File, out: File, code: Text) -> None:
    """Every pretrained model's predictions → the zoo's tables.

    The models come as JSON on standard input, since a thousand would overfill an argument.
    """
    folder, own = study.parent, read_study(study.parent)
    decisions, described, failures, read, retry = {}, [], [], [study], []
    paths: list[dict[Any, Any]] = []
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
        about |= {
            "family": model.family,
            "parameters": header["parameters"],
            "corpus": model.corpus,
        }
        probed = about | {"model": f"{model.full_name} (probe)", "scoring": "probe"}
        for row, column in zip([about, probed], table, strict=False):
            described.append(row)
            decisions[row["model"]] = table[column].to_numpy()
        if "lambda_path" in entry:
            read.append(Path(entry["lambda_path"]))
            for name, predicted in storage.read_table(read[-1])[0].items():
                notion, lam = str(name).split()
                lst = own.curves[notion]["lst"]
                score = lst.notion.score(own.task.counts(predicted.to_numpy(), "test"), lst.utility)
                paths.append(
                    {"model": model.full_name, "notion": notion, "lam": float(lam)}
                    | score._asdict()
                )
        if "tight_curve" in entry:
            read.append(Path(entry["tight_curve"]))
            paths += (
                storage.read_table(read[-1])[0].assign(model=model.full_name).to_dict("records")
            )

    # Snakemake deletes a failed job's outputs, and this file must outlast "every model failed".
    storage.write_text(folder / "retry.txt", "".join(f"{path}\n" for path in retry))
    for failure in failures:
        log.warning("%(model)s is missing: %(reason)s", failure)
    if not decisions:
        raise ValueError(
            f"Every model failed. Once that is fixed, retry those in {folder / 'retry.txt'}."
        )
    board = boards.leaderboard(own.limits.placed(decisions), pd.DataFrame(described))
    tables = {
        "leaderboard": board,
        "zoo_summary": boards.summary(board),
        "zoo_curves": pd.DataFrame(
            paths, columns=["model", "notion", "lam", *Score._fields, "tolerance"]
        ),
        "failures": pd.DataFrame(failures, columns=["model", "scoring", "reason"]),
    }
    provenance, exports = storage.provenance({"code": code}, read), own.with_tables(tables).tables
    storage.write_nested(out, provenance | {"tables": tables})
    for name in tables:
        storage.write_csv(folder / f"{name}.csv", exports[name])
    storage.write_header(folder / "zoo_provenance.json", provenance)
