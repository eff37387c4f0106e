"""The workflow's `train` and `probe` in one process, which stores nothing.

`ufate tradeoff --method` trains this way, and so does tuning's search for values of λ.
"""

import json
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import torch
from tqdm import tqdm

from ufate import storage
from ufate.inputs.task import Task
from ufate.methods import custom, runs
from ufate.methods.device import choose_device
from ufate.methods.probe import Probe
from ufate.methods.runs import Inputs
from ufate.paper.representative import Run
from ufate.pipeline.config import defaults
from ufate.pipeline.plan import Config, Plan


@dataclass(frozen=True, eq=False)
class Trainer:
    task: Task
    device: torch.device
    source: Path | None = None  # an image task's pixels, or its backbone's features
    _references: dict[str, np.ndarray] = field(default_factory=dict)  # features, by run's settings

    def run(self, settings: Config, probing: Config | None, reference: Config | None) -> Run:
        """An estimator has no `probing`. With a `reference`, it starts from that run's features."""
        features = self._features_of(reference) if reference else None
        if probing is None:
            return self._estimate(settings, features)
        inputs = self._inputs(settings) if features is None else Inputs.of_features(features)
        model, z, labels = runs.fit(self.task, inputs, settings, self.device)
        fitting = self.task.fitting_rows(labels["protocol"])
        if probing["scored_by"] == "head":
            return Run(labels, runs.decided_by_head(model, z[fitting], z))
        y = self.task.y.codes[fitting]
        probe = Probe.of_kind(probing["scored_by"], z[fitting], y, labels["seed"], probing["probe"])
        return Run(labels, probe.predict(z))

    def _inputs(self, settings: Config) -> Inputs:
        return Inputs.of_run(self.task, settings, self.source)

    def _features_of(self, reference: Config) -> np.ndarray:
        key = json.dumps(reference, sort_keys=True)
        if key not in self._references:
            inputs = self._inputs(reference)
            _, features, _ = runs.fit(self.task, inputs, reference, self.device)
            self._references[key] = features
        return self._references[key]

    def _estimate(self, settings: Config, features: np.ndarray | None) -> Run:
        if features is None and self.source:
            arrays, _ = storage.read_arrays(self.source)
            features = arrays["z"]
        if features is None:
            features = custom.one_hot_matrix(self.task, settings["protocol"])
        decisions, labels = custom.decide(self.task, features, settings)
        return Run(labels, decisions)


def trained_runs(
    task: Task, methods: Sequence[str], notions: Sequence[str], seed: int, device: str
) -> Iterator[Run]:
    """Trains each method with the settings that the workflow gives a new table."""
    name = ""  # of the config's one task
    config: dict[str, Any] = defaults() | {
        "methods": methods,
        "notions": notions,
        "seeds": [seed],
        "task_settings": {name: {"dataset": "table"}},
    }
    plan = Plan(config)
    trainer = Trainer(task, choose_device(device))
    for run in tqdm(plan.runs(name), "Training", unit="model"):
        yield trainer.run(
            settings=plan.training(name, run),
            probing=plan.probing(run.method),
            reference=plan.reference(name, run),
        )
