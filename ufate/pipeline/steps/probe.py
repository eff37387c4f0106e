"""The step from a trained model's representation to a prediction for every row."""

import pandas as pd

from ufate import storage
from ufate.inputs.task import Task
from ufate.methods.probe import Probe
from ufate.pipeline.command import File, Json, Text, log


def probe(
    task: File,
    representation: File,
    probe: File,
    out: File,
    scored_by: Text,
    network: Json,
    code: Text,
) -> None:
    """`network` has the settings of the probe, if it is scored by one."""
    prepared = Task.load(task)
    y = prepared.y.codes
    arrays, run_header = storage.read_arrays(representation)
    labels = run_header["run"]
    fitting = prepared.fitting_rows(labels["protocol"])
    if scored_by == "head":  # the model's own head has decided, so the probe's file is empty
        probe_arrays = {}
        decisions = arrays["decided"]
    else:
        z = arrays["z"]
        fitted = Probe.of_kind(scored_by, z[fitting], y[fitting], labels["seed"], network)
        probe_arrays = fitted.arrays
        decisions = fitted.predict(z)
    predicted = decisions.astype(y.dtype)
    settings = {"scored_by": scored_by, "probe": network, "code": code}
    header = storage.provenance(settings, [task, representation]) | {"run": labels}
    storage.write_arrays(probe, probe_arrays, header)
    storage.write_table(out, pd.DataFrame({"predicted": predicted}), header)
    log.info("accuracy on its fitting rows: %.4f", (predicted == y)[fitting].mean())
