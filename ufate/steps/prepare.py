"""A dataset's table, or the labels of its images → a task."""

from importlib import import_module
from pathlib import Path

import pandas as pd

from ufate import storage
from ufate.data import DATASETS, IMAGE_DATASETS
from ufate.data.features import warn_of_giveaways
from ufate.data.image_folder import read_labels
from ufate.data.recipe import Recipe
from ufate.data.task import IMAGE_COLUMN
from ufate.digest import sha256
from ufate.notes import noting
from ufate.steps.command import Settings, log, run


def prepare(source: Path, out: Path, settings: Settings) -> None:
    recipe, images = Recipe(**settings["recipe"]), None
    files = sorted(filter(Path.is_file, source.rglob("[!.]*"))) if source.is_dir() else [source]
    header = storage.provenance(settings, files)
    with noting() as notes:
        if settings["dataset"] in IMAGE_DATASETS:
            table, archived = storage.read_table(source)
            if own := settings["options"].get("labels"):
                # Read afresh: an edit of a user's labels leaves the archive as it is.
                table = read_labels(**settings["options"])[0]
                header["inputs"][own] = sha256(Path(own))
            images = pd.DataFrame({IMAGE_COLUMN: table.index})
            header["inputs"] |= archived["inputs"]
        else:
            loader = import_module(DATASETS[settings["dataset"]][0])
            table = loader.load(source, **settings["options"])
        if settings["max_rows"] and settings["max_rows"] < len(table):
            table = table.sample(settings["max_rows"], random_state=settings["split"]["seed"])
        task = recipe.task(table, settings["split"], images)
        if images is None:
            warn_of_giveaways(task)
    task.save(out, header | {"notes": notes})
    log.info("%d rows; classes %s; groups %s", len(task.y), task.y.names, task.s.names)


if __name__ == "__main__":
    run(prepare)
