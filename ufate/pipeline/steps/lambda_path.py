"""The step that gives a pretrained model a curve, by Theorem 1 on its features."""

from typing import Any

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
    own, table = Task.load(task), pd.DataFrame()
    arrays, outcome = storage.read_arrays(features)
    fitting, y = ~own.rows("test"), own.y.codes
    for notion in [] if outcome["failure"] else notions:
        x = arrays["features"][own.image_rows]
        labels: Any = {"sensitive_features": own.s.codes[fitting], "pos_label": own.target.positive}
        for encoder in fair_encoders(x[fitting], y[fitting], notion=notion, **labels, **solver):
            z = encoder(x)
            fitted = Probe.fit(z[fitting], y[fitting], seed=0, **probe)
            table[f"{notion} {encoder.lam}"] = fitted.predict(z).astype(y.dtype)
    settings = {"notions": notions, "solver": solver, "probe": probe, "code": code}
    storage.write_table(out, table, storage.provenance(settings, [task, features]))
