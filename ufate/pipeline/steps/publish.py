"""The steps from a run's results to its published folder, and back."""

import json
import shutil
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import yaml

from ufate import storage
from ufate.inputs.split import PARTS
from ufate.inputs.task import Task, names_of
from ufate.pipeline.command import File, Json, Text
from ufate.pipeline.plan import Config
from ufate.pipeline.published import DECISIONS, RECORD, without_folders_in
from ufate.pipeline.steps.summarise import stored_runs
from ufate.results.stored import POSTERIOR, TASK

ABOUT = """\
# The whole config of a published run. This rebuilds its tables, and trains nothing:
#     snakemake table1 figure3 claims comparison --cores 1 --configfile FOLDER/config.yaml
# To train it all again, copy this file out of its folder.
"""


def publish(out: File, code: Text) -> None:
    """What to publish comes as JSON on standard input, since it names every run's file."""
    asked = json.load(sys.stdin)
    results, tasks = out.parent, {}
    for name, path in asked["copies"].items():
        (out / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(path, out / name)
    for path in map(Path, asked["overlays"]):
        storage.write_text(out / "tuning" / path.name, without_folders_in(path.read_text("utf-8")))
    for name, about in asked["tasks"].items():
        task = Task.load(results / name / TASK)
        provenance = storage.without_folders(task.provenance)
        task = replace(task, provenance=provenance).with_origin(inputs=provenance["inputs"])
        tasks[name] = {"has_rows": about["has_rows"], "inputs": task.origin.inputs}
        if not about["has_rows"]:
            continue
        _write_decisions(out / name / DECISIONS, task, list(map(Path, about["predictions"])))
        if about["has_images"]:
            task.save(out / name / TASK)
            shutil.copyfile(results / name / POSTERIOR, out / name / POSTERIOR)
        for path in map(Path, about["zoo"]):
            table, header = storage.read_table(path)
            del header["inputs"]  # their paths lead through this machine's folders
            if header.get("failure"):
                header["failure"] = without_folders_in(header["failure"])
            storage.write_table(out / path.relative_to(results), table, header)
    text = yaml.safe_dump(asked["config"], sort_keys=False, default_flow_style=None, width=100)
    storage.write_text(out / "config.yaml", ABOUT + text)
    files = sorted(filter(Path.is_file, out.rglob("*")))
    record = storage.provenance(asked["config"]) | {"tasks": tasks}
    record |= {key: asked[key] for key in ("kinds", "models", "libraries")}
    record["files"] = {path.relative_to(out).as_posix(): storage.sha256(path) for path in files}
    storage.write_header(out / RECORD, record)


def _write_decisions(out: Path, task: Task, predictions: list[Path]) -> None:
    runs, scored = stored_runs(predictions), ~task.rows("train")
    names = "{method} {notion} {lam} {seed}"
    decided = {names.format(**run.labels): run.decisions[scored] for run in runs}
    header = {"classes": task.y.names, "runs": [run.labels for run in runs]}
    storage.write_table(out, _scored_rows(task).join(pd.DataFrame(decided)), header)


def _scored_rows(task: Task) -> pd.DataFrame:
    """Rows count from 1, as in rows.csv."""
    scored = ~task.rows("train")
    parts = np.array(PARTS)[task.parts[scored]]
    return pd.DataFrame({"row": task.features.index.to_numpy()[scored] + 1, "part": parts})


def decisions(task: File, file: File, out: File, wanted: Json, inputs: Json, code: Text) -> None:
    """The published decisions → those of the `wanted` runs, for every row of the task."""
    loaded, (table, header) = Task.load(task), storage.read_table(file)
    if sorted(loaded.origin.inputs.values()) != sorted(inputs.values()):
        named = ", ".join(f"{name} (SHA-256 {digest})" for name, digest in inputs.items())
        raise ValueError(
            f"The run in {file.parent} was made from another file: {named}. Set the task's path "
            "to that one."
        )
    rows = _scored_rows(loaded)
    same_rows = rows.to_numpy().tolist() == table[["row", "part"]].to_numpy().tolist()
    if not same_rows or names_of(header["classes"]) != loaded.y.names:
        raise ValueError(
            f"Under these settings the task has other rows, classes or another split than the run "
            f"in {file.parent}, so its decisions cannot be scored."
        )
    runs, columns = [], {}
    for labels, name in zip(header["runs"], table.columns.drop(["row", "part"]), strict=True):
        if _is_wanted(labels, wanted):
            runs.append(labels)
            columns[name] = np.full(len(loaded), -1, np.int16)
            columns[name][~loaded.rows("train")] = table[name]
    provenance = storage.provenance({"wanted": wanted, "code": code}, [task])
    storage.write_table(out, pd.DataFrame(columns), provenance | {"runs": runs})


def _is_wanted(labels: Config, wanted: Config) -> bool:
    """A file of decisions has seeds of its own."""
    if labels["method"] in wanted["files"]:
        return True
    return labels["method"] in wanted["methods"] and labels["seed"] in wanted["seeds"]
