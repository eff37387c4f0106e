"""The step from a task to the models of p(y, s | x)."""

from ufate import storage
from ufate.inputs.builder import with_embeddings
from ufate.inputs.task import Task
from ufate.pipeline.command import File, Int, Json, OptionalFile, Text, log
from ufate.posterior.crossfit import FitSettings, fit_posterior


def posterior(
    task: File,
    out: File,
    seed: Int,
    thorough: Json,
    code: Text,
    features: OptionalFile = None,
    jobs: int = 1,
) -> None:
    """For an image task, `features` holds its backbone's, or else out-of-fold logits."""
    loaded = Task.load(task)
    if features:
        arrays = storage.read_arrays(features)[0]
        key, prefix = ("z", "feature ") if "z" in arrays else ("evidence", "log odds ")
        loaded = with_embeddings(loaded, arrays[key], prefix)
    fitted = fit_posterior(loaded, FitSettings(seed, jobs, thorough))
    settings = {"seed": seed, "thorough": thorough, "code": code}
    fitted.save(out, storage.provenance(settings, filter(None, [task, features])))
    for model in filter(None, [fitted.model, fitted.model.regression]):
        log.info("The blend of %s: %s", ", ".join(model.folds[0]), model.blend)
