"""A task → one trained model, and its representation of every row."""

import logging
import sys
from dataclasses import asdict
from importlib import import_module
from pathlib import Path

import torch

from ufate import storage
from ufate.data.table import TableCoder
from ufate.data.task import Task
from ufate.device import choose_device
from ufate.kernel.problem import Problem
from ufate.methods import METHODS
from ufate.methods.extractors import TableExtractor
from ufate.methods.rows import Rows
from ufate.methods.training import Method, Schedule
from ufate.methods.training import train as train_method
from ufate.steps.command import Settings, run


def train(
    task_file: Path,
    model_file: Path,
    representation_file: Path,
    settings: Settings,
    device: str = "auto",
) -> None:
    # The rule logs stderr. A fall-back to the CPU should reach the terminal as well.
    logging.getLogger("ufate.device").addHandler(logging.StreamHandler(sys.stdout))
    where = choose_device(device)
    task = Task.load(task_file)
    fitting = task.fitting_rows(settings["protocol"])
    coder = TableCoder.fit(task.features[fitting])
    rows = Rows.of(coder(task.features), task.y.codes, task.s.codes, where)
    model = train_method(
        lambda: build(task, coder, settings, where),
        rows[torch.from_numpy(fitting)],
        Schedule(**settings["training"]),
        settings["seed"],
    )
    labels = {key: settings[key] for key in ("method", "notion", "lam", "seed", "protocol")}
    header = storage.provenance(settings, [task_file]) | {
        "run": labels | {"sees_labels": model.sees_labels},
        "device": where.type,
    }
    weights = {name: tensor.cpu().numpy() for name, tensor in model.state_dict().items()}
    storage.write_arrays(model_file, weights, header | {"coder": asdict(coder)})
    storage.write_arrays(representation_file, {"z": model.represent(rows)}, header)


def build(task: Task, coder: TableCoder, settings: Settings, device: torch.device) -> Method:
    """The untrained model, which can also take a stored model's weights."""
    problem = Problem.of(
        task.y,
        task.s,
        notion=settings["notion"],
        positive=task.positive,
        sensitive_kernel=settings["sensitive_kernel"],
        device=device,
    )
    extractor = TableExtractor(coder.n_tokens, coder.n_numbers, **settings["extractor"])
    module, name = METHODS[settings["method"]]
    method = getattr(import_module(module), name)
    return method(extractor, problem, lam=settings["lam"], **settings["options"])


if __name__ == "__main__":
    run(train)
