"""One run: a method, trained on a task at one notion, λ and seed."""

from typing import Any

import numpy as np
import torch

from ufate.inputs.task import Task
from ufate.methods.checkpoint import Checkpoint
from ufate.methods.custom import RUN_LABELS, load_class
from ufate.methods.inputs import Inputs
from ufate.methods.kernel.problem import Problem
from ufate.methods.training import Method, Schedule, train
from ufate.metrics.definitions import ANY_NOTION


def build(task: Task, inputs: Inputs, settings: dict[str, Any], device: torch.device) -> Method:
    """The untrained model, which can also take a stored model's weights."""
    notion = "dp" if settings["notion"] == ANY_NOTION else settings["notion"]
    problem = Problem.of(task, notion, settings["sensitive_kernel"], device)
    method = load_class(settings["class"])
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
    labels = {key: settings[key] for key in RUN_LABELS} | {"sees_labels": model.sees_labels}
    return model, model.represent(rows), labels


@torch.no_grad()
def decided_by_head(model: Method, z: np.ndarray, fitting: np.ndarray) -> np.ndarray:
    every = torch.from_numpy(z).to(next(model.parameters()).device)
    return model.classify(every, every[torch.from_numpy(fitting)]).argmax(dim=1).cpu().numpy()
