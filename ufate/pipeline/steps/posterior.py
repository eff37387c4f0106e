"""The step from a task to the models of p(y, s | x)."""

from dataclasses import replace

from ufate import storage
from ufate.inputs.backbone import Backbone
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
    prepared = Task.load(task)
    input_files = [task]
    backbone = None
    if features:
        input_files.append(features)
        arrays, header = storage.read_arrays(features)
        if "z" in arrays:
            prepared = with_embeddings(prepared, arrays["z"])
            backbone = Backbone(*header["backbone"]) if header["backbone"] else None
        else:
            prepared = with_embeddings(prepared, arrays["evidence"], "log odds ")
    fitted = fit_posterior(prepared, FitSettings(seed=seed, n_jobs=jobs, thorough=thorough))
    fitted = replace(fitted, model=replace(fitted.model, backbone=backbone))
    settings = {"seed": seed, "thorough": thorough, "code": code}
    fitted.save(out, storage.provenance(settings, input_files))
    for model in (fitted.model, fitted.model.regression):
        if model is not None:
            log.info("The blend of %s: %s", ", ".join(model.folds[0]), model.blend)
