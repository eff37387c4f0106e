"""One run: a method, trained on a task at one notion, λ and seed."""

from importlib import import_module
from typing import Any

import numpy as np
import torch

from ufate.core.task import Task
from ufate.kernel.problem import Problem
from ufate.methods import ANY_NOTION, METHODS
from ufate.methods.checkpoint import Checkpoint
from ufate.methods.inputs import Inputs
from ufate.methods.training import Method, Schedule, train

LABELS = ("method", "notion", "lam", "seed", "protocol")


def build(task: Task, inputs: Inputs, settings: dict[str, Any], device: torch.device) -> Method:
    """The untrained model, which can also take a stored model's weights."""
    problem = Problem.of(
        task.y,
        task.s,
        notion="dp" if settings["notion"] == ANY_NOTION else settings["notion"],
        positive=task.positive,
        sensitive_kernel=settings["sensitive_kernel"],
        device=device,
    )
    module, name = METHODS[settings["method"]]
    method = getattr(import_module(module), name)
    return method(inputs.extractor(), problem, lam=settings["lam"], **settings["options"])


def fit(
    task: Task,
    inputs: Inputs,
    settings: dict[str, Any],
    device: torch.device,
    checkpoint: Checkpoint | None = None,
) -> tuple[Method, np.ndarray, dict[str, Any]]:
    """The model, its representation of every row, and the run's labels."""
    rows = inputs.rows(task, device)
    model = train(
        lambda: build(task, inputs, settings, device),
        rows[torch.from_numpy(task.fitting_rows(settings["protocol"]))],
        Schedule(**settings["training"]),
        settings["seed"],
        checkpoint,
    )
    labels = {key: settings[key] for key in LABELS} | {"sees_labels": model.sees_labels}
    return model, model.represent(rows), labels
