"""The steps from a run's results to its published folder, and back."""

import gzip
import json
import shutil
import sys
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import yaml

from ufate import storage
from ufate.inputs.split import PARTS
from ufate.inputs.task import Task, names_of
from ufate.pipeline.command import File, Json, Text
from ufate.pipeline.plan import Config
from ufate.pipeline.published import COMPRESSED_POSTERIOR, DECISIONS, RECORD, without_folders_in
from ufate.pipeline.steps.summarise import stored_runs
from ufate.results.stored import POSTERIOR, TASK

ABOUT = """\
# The whole config of a published run. This rebuilds its tables, and trains nothing:
#     snakemake table1 figure3 claims comparison --cores 1 --configfile FOLDER/config.yaml
# To train it all again, copy this file out of its folder.
"""
# FairFace's licence asks for this of whoever passes on its labels.
FAIRFACE_CREDIT = """\
The labels in task.parquet are from FairFace, by Kimmo Kärkkäinen and Jungseock Joo (2021):
https://github.com/joojs/fairface
They are under CC BY 4.0: https://creativecommons.org/licenses/by/4.0/
Only the rows and columns of this task are kept, and the labels are stored as codes.
"""


def publish(out: File, code: Text) -> None:
    """What to publish comes as JSON on standard input, since it names every run's file."""
    request = json.load(sys.stdin)
    for name, path in request["copies"].items():
        (out / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(path, out / name)
    for path in map(Path, request["overlays"]):
        storage.write_text(out / "tuning" / path.name, without_folders_in(path.read_text("utf-8")))
    tasks = {}
    for name, about in request["tasks"].items():
        tasks[name] = _publish_task(out, name, about)
        dataset = request["config"]["task_settings"][name]["dataset"]
        if dataset == "fairface" and about["has_rows"]:
            storage.write_text(out / name / "CREDIT.txt", FAIRFACE_CREDIT)
    text = yaml.safe_dump(request["config"], sort_keys=False, default_flow_style=None, width=100)
    storage.write_text(out / "config.yaml", ABOUT + text)

    files = sorted(path for path in out.rglob("*") if path.is_file())
    record = storage.provenance(request["config"]) | {
        "tasks": tasks,
        "kinds": request["kinds"],
        "models": request["models"],
        "libraries": request["libraries"],
        "files": {path.relative_to(out).as_posix(): storage.sha256(path) for path in files},
    }
    storage.write_header(out / RECORD, record)


def _publish_task(out: Path, name: str, about: Config) -> Config:
    """Writes what may be published of its single rows. Returns its entry in the record."""
    results = out.parent
    task = Task.load(results / name / TASK)
    provenance = storage.without_folders(task.provenance)
    task = replace(task, provenance=provenance).with_origin(inputs=provenance["inputs"])
    if about["has_rows"]:
        predictions = [Path(path) for path in about["predictions"]]
        _write_decisions(out / name / DECISIONS, task, predictions)
        if about["has_images"]:
            task.save(out / name / TASK)
            posterior = (results / name / POSTERIOR).read_bytes()
            (out / name / COMPRESSED_POSTERIOR).write_bytes(gzip.compress(posterior, mtime=0))
        for path in map(Path, about["zoo"]):
            _copy_zoo_scores(path, out / path.relative_to(results))
    return {"has_rows": about["has_rows"], "inputs": task.origin.inputs}


def _copy_zoo_scores(source: Path, destination: Path) -> None:
    table, header = storage.read_table(source)
    del header["inputs"]  # their paths lead through this machine's folders
    if header.get("failure"):
        header["failure"] = without_folders_in(header["failure"])
    storage.write_table(destination, table, header)


def _write_decisions(out: Path, task: Task, predictions: list[Path]) -> None:
    runs = stored_runs(predictions)
    scored = ~task.rows("train")
    column_name = "{method} {notion} {lam} {seed}"
    columns = {column_name.format(**run.labels): run.decisions[scored] for run in runs}
    header = {"classes": task.y.names, "runs": [run.labels for run in runs]}
    storage.write_table(out, _scored_rows(task).join(pd.DataFrame(columns)), header)


def _scored_rows(task: Task) -> pd.DataFrame:
    """Rows count from 1, as in rows.csv."""
    scored = ~task.rows("train")
    parts = np.array(PARTS)[task.parts[scored]]
    return pd.DataFrame({"row": task.features.index.to_numpy()[scored] + 1, "part": parts})


def decisions(task: File, file: File, out: File, wanted: Json, inputs: Json, code: Text) -> None:
    """The published decisions → those of the `wanted` runs, for every row of the task."""
    prepared = Task.load(task)
    table, header = storage.read_table(file)
    _check_same_files(prepared, inputs, file.parent)
    _check_same_rows(prepared, table, header["classes"], file.parent)
    runs = []
    columns = {}
    for labels, name in zip(header["runs"], table.columns.drop(["row", "part"]), strict=True):
        if _is_wanted(labels, wanted):
            runs.append(labels)
            columns[name] = np.full(len(prepared), -1, np.int16)  # training rows have no decision
            columns[name][~prepared.rows("train")] = table[name]
    provenance = storage.provenance({"wanted": wanted, "code": code}, [task])
    storage.write_table(out, pd.DataFrame(columns), provenance | {"runs": runs})


def _check_same_files(task: Task, published_inputs: dict[str, str], folder: Path) -> None:
    if sorted(task.origin.inputs.values()) != sorted(published_inputs.values()):
        named = ", ".join(f"{name} (SHA-256 {digest})" for name, digest in published_inputs.items())
        raise ValueError(
            f"The run in {folder} was made from another file: {named}. Set the task's path "
            "to that one."
        )


def _check_same_rows(task: Task, published: pd.DataFrame, classes: list[Any], folder: Path) -> None:
    rows = _scored_rows(task).to_numpy().tolist()
    published_rows = published[["row", "part"]].to_numpy().tolist()
    if rows != published_rows or names_of(classes) != task.y.names:
        raise ValueError(
            f"Under these settings the task has other rows, classes or another split than the run "
            f"in {folder}, so its decisions cannot be scored."
        )


def _is_wanted(labels: Config, wanted: Config) -> bool:
    """A user's file of decisions has seeds of its own, so all of its runs are wanted."""
    if labels["method"] in wanted["files"]:
        return True
    return labels["method"] in wanted["methods"] and labels["seed"] in wanted["seeds"]
