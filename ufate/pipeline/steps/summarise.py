"""The steps from a posterior and models' predictions to a study, and to a zoo's tables."""

import json
import sys
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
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
from ufate.results.study import StudyResult, study_of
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
    prepared = Task.load(task)
    setup = with_subset(setup, prepared)
    reduced = "" if reduced is None else with_subset(reduced, prepared)
    settings = {
        "scoring": scoring,
        "table1": table1,
        "code": code,
        "setup": setup,
        "reduced": reduced,
    }
    provenance = storage.provenance(settings, [task, posterior, *predictions])
    frontier = Frontier.solve(prepared, Options(**scoring), Posterior.load(posterior))
    study = replace(study_of(frontier, provenance), setup=Setup(setup, reduced))
    study = with_runs(study, stored_runs(predictions), PointRule(**table1))
    write_study(task.parent, study)
    write_record(task.parent, study, lists_files=False)


def stored_runs(predictions: list[Path]) -> list[Run]:
    """A file has a column for each of its runs."""
    runs = []
    for path in predictions:
        table, header = storage.read_table(path)
        labels_of_runs = header["runs"] if "runs" in header else [header["run"]]
        for labels, column in zip(labels_of_runs, table.columns, strict=True):
            runs.append(Run(labels, table[column].to_numpy()))
    return runs


def leaderboard(study: File, out: File, code: Text) -> None:
    """Every pretrained model's predictions → the zoo's tables.

    The models come as JSON on standard input, since a thousand would overfill an argument.
    """
    folder = study.parent
    result = read_study(folder)
    scores = _ZooScores(result)
    for entry in json.load(sys.stdin):
        scores.add(entry)

    # Snakemake deletes a failed job's outputs, and this file must outlast "every model failed".
    storage.write_text(folder / "retry.txt", "".join(f"{path}\n" for path in scores.to_retry))
    for failure in scores.failures:
        log.warning("%(model)s is missing: %(reason)s", failure)
    if not scores.decisions:
        raise ValueError(
            f"Every model failed. Once that is fixed, retry those in {folder / 'retry.txt'}."
        )

    tables = scores.tables()
    provenance = storage.provenance({"code": code}, [study, *scores.files_read])
    exports = result.with_tables(tables).tables
    storage.write_nested(out, provenance | {"tables": tables})
    for name in tables:
        storage.write_csv(folder / f"{name}.csv", exports[name])
    storage.write_header(folder / "zoo_provenance.json", provenance)


class _ZooScores:
    """Gathers what each pretrained model's jobs stored for one study."""

    def __init__(self, study: StudyResult) -> None:
        self._study = study
        self._descriptions: list[dict[str, Any]] = []
        self._curve_points: list[dict[Any, Any]] = []
        self.decisions: dict[str, np.ndarray] = {}  # by name on the leaderboard
        self.failures: list[dict[str, str]] = []
        self.to_retry: list[str] = []  # the failed models' outputs
        self.files_read: list[Path] = []

    def add(self, entry: dict[str, Any]) -> None:
        """Takes one of `ZooPlan.entries`."""
        model = Model(**entry["model"])
        identity = {"model": model.full_name, "scoring": LIBRARIES[model.library].scoring}
        if "predictions" not in entry:
            self.failures.append(identity | {"reason": UNFINISHED})
            return
        table, header = self._read(entry["predictions"])
        if header["failure"]:
            self.failures.append(identity | {"reason": header["failure"]})
            self.to_retry += entry["retry"]
            return
        description = identity | {
            "family": model.family,
            "parameters": header["parameters"],
            "corpus": model.corpus,
        }
        self._add_predictions(description, table)
        if "lambda_path" in entry:
            predictions, _ = self._read(entry["lambda_path"])
            self._add_lambda_path(model, predictions)
        if "tight_curve" in entry:
            points, _ = self._read(entry["tight_curve"])
            self._curve_points += points.assign(model=model.full_name).to_dict("records")

    def tables(self) -> dict[str, pd.DataFrame]:
        placed = self._study.limits.placed(self.decisions)
        board = boards.leaderboard(placed, pd.DataFrame(self._descriptions))
        curve_columns = ["model", "notion", "lam", *Score._fields, "tolerance"]
        return {
            "leaderboard": board,
            "zoo_summary": boards.summary(board),
            "zoo_curves": pd.DataFrame(self._curve_points, columns=curve_columns),
            "failures": pd.DataFrame(self.failures, columns=["model", "scoring", "reason"]),
        }

    def _read(self, path: str) -> tuple[pd.DataFrame, storage.Header]:
        self.files_read.append(Path(path))
        return storage.read_table(Path(path))

    def _add_predictions(self, description: dict[str, Any], table: pd.DataFrame) -> None:
        """A zero-shot model that is also probed has a second column, and gets a second row."""
        probed = description | {"model": f"{description['model']} (probe)", "scoring": "probe"}
        for row, column in zip([description, probed], table.columns, strict=False):
            self._descriptions.append(row)
            self.decisions[row["model"]] = table[column].to_numpy()

    def _add_lambda_path(self, model: Model, predictions: pd.DataFrame) -> None:
        for name, predicted in predictions.items():
            notion, lam = str(name).split()
            lst = self._study.curves[notion]["lst"]
            counts = self._study.task.counts(predicted.to_numpy(), "test")
            score = lst.notion.score(counts, lst.utility)
            point = {"model": model.full_name, "notion": notion, "lam": float(lam)}
            self._curve_points.append(point | score._asdict())
