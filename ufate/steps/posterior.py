"""A task → p(y, s | x) of every row, each from models that did not see it."""

import logging
from pathlib import Path

import numpy as np

from ufate import storage
from ufate.data.task import Task
from ufate.posterior.model import cross_fit
from ufate.steps.command import Settings, run


def posterior(task_file: Path, out: Path, settings: Settings, jobs: int = 1) -> None:
    task = Task.load(task_file)
    model, chances = cross_fit(
        task.features, task.y, task.s, ~task.rows("test"), seed=settings["seed"], n_jobs=jobs
    )
    header = storage.provenance(settings, [task_file])
    storage.write_arrays(out, {"posterior": chances.astype(np.float32)}, header)
    weights = zip(model.folds[0], model.blend.class_weights, model.blend.group_weights, strict=True)
    for family, on_classes, on_groups in weights:
        logging.getLogger("ufate").info(
            "%s: weight %.2f for the class, %.2f for the group",
            type(family).__name__,
            on_classes,
            on_groups,
        )


if __name__ == "__main__":
    run(posterior)
