"""The workflow's `train` and `probe` in one process, for `ufate tradeoff --method`."""

from collections.abc import Iterator, Sequence
from functools import cache
from typing import Any

import numpy as np
from tqdm import tqdm

from ufate.inputs.task import Task
from ufate.methods import runs
from ufate.methods.device import choose_device
from ufate.methods.probe import Probe
from ufate.methods.registry import ON_REFERENCE_FEATURES, REFERENCE
from ufate.methods.runs import Inputs
from ufate.metrics.definitions import ANY_NOTION
from ufate.paper.representative import Run
from ufate.pipeline.config import defaults
from ufate.pipeline.plan import Plan, RunName


def trained_runs(
    task: Task, methods: Sequence[str], notions: Sequence[str], seed: int, device: str
) -> Iterator[Run]:
    """With the settings that the workflow gives a new table."""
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
        probe = Probe.fit(z[fitting], task.y.codes[fitting], seed=seed, **config["probe"])
        yield Run(labels, probe.predict(z))
