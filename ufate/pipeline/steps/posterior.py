"""The step from a task to the models of p(y, s | x)."""

from dataclasses import replace

import pandas as pd

from ufate import storage
from ufate.inputs.task import Task
from ufate.pipeline.command import File, Int, Json, OptionalFile, Text, log
from ufate.posterior.crossfit import FitSettings, fit_posterior


def posterior(
    task: File,
    out: File,
    seed: Int,
    thorough: Json,
    code: Text,
    logits: OptionalFile = None,
    jobs: int = 1,
) -> None:
    """For an image task, `logits` holds the features."""
    loaded = Task.load(task)
    if logits:
        features = pd.DataFrame(storage.read_arrays(logits)[0]["evidence"]).add_prefix("log odds ")
        loaded = replace(loaded, features=features, source={})
    fitted = fit_posterior(loaded, FitSettings(seed, jobs, thorough))
    settings = {"seed": seed, "thorough": thorough, "code": code}
    fitted.save(out, storage.provenance(settings, filter(None, [task, logits])))
    for model in filter(None, [fitted.model, fitted.model.regression]):
        log.info("The blend of %s: %s", ", ".join(model.folds[0]), model.blend)
