"""A representation → its probe, and the probe's prediction for every row."""

from pathlib import Path

import pandas as pd

from ufate import storage
from ufate.data.task import Task
from ufate.methods.probe import Probe
from ufate.steps.command import Settings, log, run


def probe(
    task_file: Path,
    representation_file: Path,
    probe_file: Path,
    predictions_file: Path,
    settings: Settings,
) -> None:
    task = Task.load(task_file)
    arrays, trained = storage.read_arrays(representation_file)
    labels = trained["run"]
    z, fitting = arrays["z"], task.fitting_rows(labels["protocol"])
    fitted = Probe.fit(z[fitting], task.y.codes[fitting], seed=labels["seed"], **settings["probe"])
    predicted = fitted.predict(z).astype(task.y.codes.dtype)
    header = storage.provenance(settings, [task_file, representation_file]) | {"run": labels}
    storage.write_arrays(probe_file, fitted.arrays, header)
    storage.write_table(predictions_file, pd.DataFrame({"predicted": predicted}), header)
    accuracy = (predicted == task.y.codes)[fitting].mean()
    log.info("accuracy on the rows that it was fitted to: %.4f", accuracy)


if __name__ == "__main__":
    run(probe)
