"""A task → p(y, s | x) of every row, each from models that did not see it."""

from pathlib import Path

import numpy as np
import pandas as pd

from ufate import storage
from ufate.data.task import Task
from ufate.posterior.model import cross_fit
from ufate.steps.command import OptionalFile, Settings, log, run


def posterior(
    task_file: Path, out: Path, settings: Settings, evidence: OptionalFile = None, jobs: int = 1
) -> None:
    """`evidence` holds the features of an image task."""
    task = Task.load(task_file)
    x = pd.DataFrame(storage.read_arrays(evidence)[0]["evidence"]) if evidence else task.features
    model, chances = cross_fit(
        x, task.y, task.s, ~task.rows("test"), seed=settings["seed"], n_jobs=jobs
    )
    header = storage.provenance(settings, filter(None, [task_file, evidence]))
    storage.write_arrays(out, {"posterior": chances.astype(np.float32)}, header)
    weights = zip(model.folds[0], model.blend.class_weights, model.blend.group_weights, strict=True)
    for family, on_classes, on_groups in weights:
        log.info(
            "%s: weight %.2f for the class, %.2f for the group",
            type(family).__name__,
            on_classes,
            on_groups,
        )


if __name__ == "__main__":
    run(posterior)
