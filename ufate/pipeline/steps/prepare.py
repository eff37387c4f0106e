"""The steps from a dataset's name or a user's files to a task."""

import json
from dataclasses import replace
from importlib import import_module
from pathlib import Path
from typing import Any

import pandas as pd

from ufate import storage
from ufate.data import celeba
from ufate.data.image_set import read_labels
from ufate.data.registry import DATASETS, IMAGE_DATASETS
from ufate.frontier.options import Options
from ufate.inputs import reader
from ufate.inputs.builder import make_image_task, make_task
from ufate.inputs.spec import TaskSpec
from ufate.inputs.split import Split
from ufate.inputs.values import FileFormat
from ufate.notes import logged_notes
from ufate.pipeline.command import File, Json, Text, log


def download(out: File, dataset: Text, options: Json, mirror: str = "") -> None:
    """A dataset's name → a folder of its files, checked."""
    # This folder outlasts a failure, so the next try keeps the files that are already whole.
    unfinished = out.with_name(f".partial-{out.name}")
    import_module(DATASETS[dataset][0]).download(unfinished, mirror or None, **options)
    unfinished.replace(out)


def prepare(
    source: File,
    out: File,
    dataset: Text,
    options: Json,
    spec: Json,
    split: Json,
    max_rows: Json,
    code: Text,
    scoring: str = "",
) -> None:
    """A dataset's table, or the labels of its images → a task.

    `scoring` has the study's options, as JSON in hexadecimal. They are only checked, so that a
    mistake in them shows now and not after days of training.
    """
    settings = {
        "dataset": dataset,
        "options": options,
        "spec": spec,
        "split": split,
        "max_rows": max_rows,
        "code": code,
    }
    provenance = storage.provenance(settings, _files_in(source))
    task_spec = TaskSpec(**spec)
    task_split = Split(**split, max_rows=max_rows)
    form = FileFormat(**options.get("file_format", {}))
    check = None
    if scoring:
        check = Options(**json.loads(bytes.fromhex(scoring))).check_for_dst
    subset = ""
    with logged_notes() as notes:
        if dataset in IMAGE_DATASETS:
            table, digests = _image_labels(source, options)
            provenance["inputs"] |= digests
            if dataset == "celeba":
                table, task_spec = celeba.by_person(table, task_spec, task_split)
                if len(table) < celeba.N_IMAGES:
                    subset = f"{len(table):,} of CelebA's {celeba.N_IMAGES:,} images"
        elif dataset == "table":
            table, form, _ = reader.read(source, form, task_spec.label_columns)
        else:
            table = import_module(DATASETS[dataset][0]).load(source, **options)
        make = make_image_task if dataset in IMAGE_DATASETS else make_task
        task = make(table, task_spec, task_split, form=form, check=check)
    task = task.with_origin(
        title=out.parent.name,
        inputs=provenance["inputs"],
        subset=subset,
        notes=notes,
    )
    replace(task, provenance=provenance).save(out)
    log.info("%d rows; labels %s; groups %s", len(task), task.target.labels, task.s.names)


def _files_in(source: Path) -> list[Path]:
    """The file itself, or a folder's files but for the hidden ones."""
    if not source.is_dir():
        return [source]
    return sorted(path for path in source.rglob("[!.]*") if path.is_file())


def _image_labels(source: Path, options: dict[str, Any]) -> tuple[pd.DataFrame, dict[str, str]]:
    """The labels of an archive's images, and the SHA-256 of what they were made from."""
    table, header = storage.read_table(source)
    digests = {}
    label_file = options.get("labels")
    if label_file:
        # Read afresh: an edit of a user's labels leaves the archive as it is.
        table = read_labels(**options)[0]
        digests[Path(label_file).name] = storage.sha256(Path(label_file))
    return table, digests | header["inputs"]
