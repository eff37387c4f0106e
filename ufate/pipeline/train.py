"""The steps that train a network or solve for an encoder."""

from collections.abc import Iterator, Sequence
from functools import cache
from typing import Any

import numpy as np
import pandas as pd

from ufate.core import storage
from ufate.core.task import Task
from ufate.kernel.device import choose_device, hardware, job_device
from ufate.kernel.encoders import fair_encoders
from ufate.methods import ANY_NOTION, ON_REFERENCE_FEATURES, REFERENCE, runs
from ufate.methods.checkpoint import Checkpoint
from ufate.methods.inputs import Inputs
from ufate.methods.log_odds import cross_fitted_log_odds
from ufate.methods.probe import Probe
from ufate.methods.training import Schedule
from ufate.pipeline.command import File, OptionalFile, Settings
from ufate.pipeline.plan import Plan, RunName


def train(
    task: File,
    model: File,
    representation: File,
    settings: Settings,
    source: OptionalFile = None,
    device: str = "auto",
) -> None:
    """`source` holds an image task's pixels, or the features that the method starts from."""
    where, own, hashed = job_device(device), Task.load(task), [task]
    if source is None:
        inputs = Inputs.of_table(own, settings["protocol"], settings["extractor"])
    elif settings["inputs"] == "images":
        inputs = Inputs.of_images(own, source, settings["extractor"])  # the task holds their hash
    else:
        inputs = Inputs.of_features(storage.read_arrays(source)[0]["z"])
        hashed.append(source)
    header = storage.provenance(settings, hashed) | hardware(where)
    checkpoint = Checkpoint(model.with_name("checkpoint.safetensors"), header)
    trained, z, labels = runs.fit(own, inputs, settings, where, checkpoint)
    weights = {name: tensor.cpu().numpy() for name, tensor in trained.state_dict().items()}
    storage.write_arrays(model, weights, header | {"run": labels} | inputs.header)
    arrays = {"z": z}
    if settings.get("by_head"):
        arrays["decided"] = runs.decided_by_head(trained, z, own.fitting_rows(settings["protocol"]))
    storage.write_arrays(representation, arrays, header | {"run": labels})
    checkpoint.path.unlink(missing_ok=True)


def evidence(task: File, pixels: File, out: File, settings: Settings, device: str = "auto") -> None:
    """An image task → the log odds behind its posterior, each row's from a network new to it."""
    where, own = job_device(device), Task.load(task)
    header = storage.provenance(settings, [task]) | hardware(where)
    checkpoints = [
        Checkpoint(out.with_name(f"checkpoint-{fold}.safetensors"), header)
        for fold in range(settings["image_folds"])
    ]
    inputs = Inputs.of_images(own, pixels, settings["extractor"])
    schedule = Schedule(**settings["training"])
    found = cross_fitted_log_odds(own, inputs, schedule, settings["seed"], where, checkpoints)
    storage.write_arrays(out, {"evidence": found}, header)
    for checkpoint in checkpoints:
        checkpoint.path.unlink()


def lambda_path(task: File, features: File, out: File, settings: Settings) -> None:
    """A pretrained model's features → a column of predictions for each notion and λ."""
    own, table = Task.load(task), pd.DataFrame()
    arrays, outcome = storage.read_arrays(features)
    fitting, y = ~own.rows("test"), own.y.codes
    for notion in [] if outcome["failure"] else settings["notions"]:
        x = arrays["features"][own.image_rows]
        encoders = fair_encoders(
            x[fitting],
            y[fitting],
            sensitive_features=own.s.codes[fitting],
            notion=notion,
            pos_label=own.positive,
            **settings["path"],
        )
        for encoder in encoders:
            z = encoder(x)
            probe = Probe.fit(z[fitting], y[fitting], seed=0, **settings["probe"])
            table[f"{notion} {encoder.lam}"] = probe.predict(z).astype(y.dtype)
    storage.write_table(out, table, storage.provenance(settings, [task, features]))


def trained_runs(
    task: Task, methods: Sequence[str], notions: Sequence[str], seed: int, device: str
) -> Iterator[tuple[dict[str, Any], np.ndarray]]:
    """`train` and `probe` in one process, with the settings that the workflow gives a new table."""
    from tqdm import tqdm

    from ufate.pipeline.config import defaults

    config: dict[str, Any] = defaults() | {"methods": methods, "notions": notions, "seeds": [seed]}
    plan = Plan(config | {"task_settings": {"": {"dataset": "table"}}})
    where = choose_device(device)

    @cache
    def represented(name: RunName) -> tuple[np.ndarray, dict[str, Any]]:
        settings = plan.training("", name)
        if name.method in ON_REFERENCE_FEATURES:
            inputs = Inputs.of_features(represented(RunName(REFERENCE, ANY_NOTION, 0.0, seed))[0])
        else:
            inputs = Inputs.of_table(task, settings["protocol"], settings["extractor"])
        return runs.fit(task, inputs, settings, where)[1:]

    for name in tqdm(plan.runs(""), "Training", unit="model"):
        z, labels = represented(name)
        fitting = task.fitting_rows(labels["protocol"])
        yield (
            labels,
            Probe.fit(z[fitting], task.y.codes[fitting], seed=seed, **config["probe"]).predict(z),
        )
