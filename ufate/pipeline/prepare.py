"""The steps from a dataset's name or a user's files to a task."""

import json
from functools import partial
from importlib import import_module
from pathlib import Path

import numpy as np
import pandas as pd

from ufate.core import storage
from ufate.core.checks import recorded_warnings
from ufate.core.task import IMAGE_COLUMN, Task
from ufate.data import DATASETS, IMAGE_DATASETS
from ufate.data.archive import write_archive, write_pixels
from ufate.data.image_folder import read_labels
from ufate.limits.options import Options
from ufate.pipeline.command import File, Settings, log
from ufate.tables.reader import FileFormat
from ufate.tables.recipe import Recipe


def download(out: File, settings: Settings, mirror: str = "") -> None:
    """A dataset's name → a folder of its files, checked."""
    # It outlasts a failure, so that the next try keeps the files that are already whole.
    unfinished = out.with_name(f".partial-{out.name}")
    loader = import_module(DATASETS[settings["dataset"]][0])
    loader.download(unfinished, mirror or None, **settings["options"])
    unfinished.replace(out)


def archive(source: File, labels: File, images: File, settings: Settings) -> None:
    """A folder of labelled images, in any of its dataset's layouts → its labels and one archive."""
    found = import_module(DATASETS[settings["dataset"]][0]).load(source, **settings["options"])
    table, wanted = found.labels, np.ones(len(found.labels), dtype=bool)
    if settings["first_rows"]:
        most = table["split"].map(settings["first_rows"]).fillna(np.inf)
        wanted = (table.groupby("split").cumcount() < most).to_numpy()
    digest = write_archive(found.read(wanted), images)
    header = storage.provenance(settings) | {"inputs": {f"the images in {source}": digest}}
    storage.write_table(labels, table[wanted], header)
    log.info("%d of %d images", wanted.sum(), len(wanted))


def pixels(images: File, out: File, settings: Settings) -> None:
    """An archive of images → their pixels at one size."""
    write_pixels(images, settings["size"], out)


def prepare(source: File, out: File, settings: Settings, options: str = b"{}".hex()) -> None:
    """A dataset's table, or the labels of its images → a task.

    `options` is the study's, as JSON in hexadecimal. They are only checked.
    """
    recipe, images = Recipe(**settings["recipe"]), None
    files = sorted(filter(Path.is_file, source.rglob("[!.]*"))) if source.is_dir() else [source]
    header = storage.provenance(settings, files)
    with recorded_warnings() as notes:
        if settings["dataset"] in IMAGE_DATASETS:
            table, archived = storage.read_table(source)
            if own := settings["options"].get("labels"):
                # Read afresh: an edit of a user's labels leaves the archive as it is.
                table = read_labels(**settings["options"])[0]
                header["inputs"][own] = storage.sha256(Path(own))
            images = pd.DataFrame({IMAGE_COLUMN: table.index})
            header["inputs"] |= archived["inputs"]
        else:
            loader = import_module(DATASETS[settings["dataset"]][0])
            table = loader.load(source, **settings["options"])
        header |= {"n_rows": int(table.index.max()) + 1, "title": out.parent.name}
        if settings["max_rows"] and settings["max_rows"] < len(table):
            table = table.sample(settings["max_rows"], random_state=settings["split"]["seed"])
        form = FileFormat(**settings["options"].get("file_format", {}))
        # Now, and not after days of training.
        check = partial(_check_options, options)
        task = recipe.task(table, settings["split"], images, form, check)
    check(task)
    task.save(out, header | {"notes": notes})
    log.info("%d rows; classes %s; groups %s", len(task.y), task.y.names, task.s.names)


def _check_options(options: str, task: Task) -> None:
    Options(**json.loads(bytes.fromhex(options))).check_for_dst(task)
