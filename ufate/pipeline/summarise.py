"""The steps from a task and its models' predictions to its study."""

import json
import sys
from dataclasses import replace
from pathlib import Path

import pandas as pd

from ufate.core import storage
from ufate.core.notion import Score
from ufate.core.task import Task
from ufate.limits.options import Options
from ufate.limits.posterior.model import Posterior
from ufate.pipeline.command import File, Files, OptionalFile, Settings, log
from ufate.study import Study
from ufate.study.representative import PointRule
from ufate.study.runs import Run
from ufate.study.scenarios import fit_posterior
from ufate.zoo import LIBRARIES
from ufate.zoo import leaderboard as boards
from ufate.zoo.catalogue import Model

UNFINISHED = "Its jobs did not finish."


def posterior(
    task: File, out: File, settings: Settings, evidence: OptionalFile = None, jobs: int = 1
) -> None:
    """A task → the models of p(y, s | x). `evidence` holds the features of an image task."""
    own = Task.load(task)
    if evidence:
        log_odds = pd.DataFrame(storage.read_arrays(evidence)[0]["evidence"]).add_prefix(
            "log odds "
        )
        own = replace(own, features=log_odds, source={})
    fitted = fit_posterior(own, seed=settings["seed"], n_jobs=jobs, thorough=settings["thorough"])
    fitted.save(out, storage.provenance(settings, filter(None, [task, evidence])))
    for weights in zip(
        fitted.folds[0], fitted.blend.class_weights, fitted.blend.group_weights, strict=True
    ):
        log.info("%s: weight %.2f for the class, %.2f for the group", *weights)


def summarise(task: File, posterior: File, settings: Settings, predictions: Files) -> None:
    """The posterior and every run's predictions → the study and its tables, beside the task."""
    provenance = storage.provenance(settings, [task, posterior, *predictions])
    options = Options(**settings["scoring"])
    runs, rule = stored_runs(predictions), PointRule(**settings["table1"])
    study = Study.of(Task.load(task), Posterior.load(posterior), options, runs, provenance, rule)
    study.write_results(task.parent)


def stored_runs(predictions: list[Path]) -> list[Run]:
    """A file has a column for each of its runs."""
    return [
        Run(labels, table[column].to_numpy())
        for table, header in map(storage.read_table, predictions)
        for labels, column in zip(header.get("runs", [header.get("run")]), table, strict=True)
    ]


def leaderboard(study: File, out: File, settings: Settings) -> None:
    """Every pretrained model's predictions → the zoo's tables.

    The models come as JSON on standard input, since a thousand would overfill an argument.
    """
    folder, own = study.parent, Study.load(study.parent)
    decisions, described, failures, paths, read, retry = {}, [], [], [], [study], []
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
        described.append(
            about | {"family": model.family, "parameters": size, "corpus": model.corpus}
        )
        decisions[model.full_name] = table["predicted"].to_numpy()
        if "lambda_path" in entry:
            read.append(Path(entry["lambda_path"]))
            for name, predicted in storage.read_table(read[-1])[0].items():
                notion, lam = str(name).split()
                lst = own.lst[notion]
                score = lst.notion.score(own.task.counts(predicted.to_numpy(), "test"), lst.utility)
                paths.append((model.full_name, notion, float(lam), *score))

    # Snakemake deletes a failed job's outputs, and this file must outlast "every model failed".
    storage.write_text(folder / "retry.txt", "".join(f"{path}\n" for path in retry))
    for failure in failures:
        log.warning("%(model)s is missing: %(reason)s", failure)
    if not decisions:
        raise ValueError(f"Every model failed. Once mended, retry those in {folder / 'retry.txt'}.")
    board = boards.leaderboard(own.placed(decisions), pd.DataFrame(described))
    tables = {
        "leaderboard": board,
        "zoo_summary": boards.summary(board),
        "zoo_curves": pd.DataFrame(paths, columns=["model", "notion", "lam", *Score._fields]),
        "failures": pd.DataFrame(failures, columns=["model", "scoring", "reason"]),
    }
    provenance, exports = storage.provenance(settings, read), own.with_tables(tables).tables
    storage.write_nested(out, provenance | {"findings": tables})
    for name in tables:
        storage.write_csv(folder / f"{name}.csv", exports[name])
    storage.write_header(folder / "zoo_provenance.json", provenance)
