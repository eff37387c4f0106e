"""The step that gives a pretrained model a curve, by Theorem 1 on its features."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from ufate import storage
from ufate.inputs.task import Task
from ufate.methods.kernel.encoders import fair_encoders
from ufate.methods.probe import Probe
from ufate.pipeline.command import File, Json, Text


def lambda_path(
    task: File, features: File, out: File, notions: Json, solver: Json, probe: Json, code: Text
) -> None:
    """A pretrained model's features → a column of predictions for each notion and λ."""
    prepared = Task.load(task)
    arrays, outcome = storage.read_arrays(features)
    table = pd.DataFrame()
    if not outcome["failure"]:
        x = arrays["features"][prepared.image_rows]
        for notion in notions:
            for lam, predicted in _predictions(prepared, x, notion, solver, probe):
                table[f"{notion} {lam}"] = predicted
    settings = {"notions": notions, "solver": solver, "probe": probe, "code": code}
    storage.write_table(out, table, storage.provenance(settings, [task, features]))


def _predictions(
    task: Task, x: np.ndarray, notion: str, solver: dict[str, Any], probe: dict[str, Any]
) -> Iterator[tuple[float, np.ndarray]]:
    """Each λ, with every row's class by a probe on that λ's representation."""
    fitting = ~task.rows("test")
    y = task.y.codes[fitting]
    encoders = fair_encoders(
        x[fitting],
        y,
        sensitive_features=task.s.codes[fitting],
        notion=notion,
        pos_label=task.target.positive,
        **solver,
    )
    for encoder in encoders:
        z = encoder(x)
        fitted = Probe.fit(z[fitting], y, seed=0, **probe)
        yield encoder.lam, fitted.predict(z).astype(y.dtype)
