"""The workflow's training and probing, in one process and with the default config's settings."""

from collections.abc import Iterator, Sequence
from functools import cache

import numpy as np
from tqdm import tqdm

from ufate.data.task import Task
from ufate.device import choose_device
from ufate.frontier.study import Run
from ufate.methods import ANY_NOTION, ON_REFERENCE_FEATURES, REFERENCE, runs
from ufate.methods.inputs import Inputs
from ufate.methods.probe import Probe
from ufate.steps.config import defaults
from ufate.steps.plan import Config, Plan, RunName

TASK = "census"  # any table would have the same settings


def trained_runs(
    task: Task, methods: Sequence[str], notions: Sequence[str], seed: int, device: str
) -> Iterator[Run]:
    config: Config = defaults() | {"methods": methods, "notions": notions, "seeds": [seed]}
    plan, where, fitting = Plan(config), choose_device(device), task.rows("train")
    table = Inputs.of_table(task, config["protocol"], config["extractor"])

    @cache
    def represented(name: RunName) -> tuple[np.ndarray, dict[str, object]]:
        inputs = table
        if name.method in ON_REFERENCE_FEATURES:
            inputs = Inputs.of_features(represented(RunName(REFERENCE, ANY_NOTION, 0.0, seed))[0])
        return runs.fit(task, inputs, plan.training(TASK, name), where)[1:]

    for name in tqdm(plan.runs(TASK), "Training", unit="model"):
        z, labels = represented(name)
        probe = Probe.fit(z[fitting], task.y.codes[fitting], seed=seed, **config["probe"])
        yield Run.of(task, labels, probe.predict(z))
