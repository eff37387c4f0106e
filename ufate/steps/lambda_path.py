"""A pretrained model's features → its predictions along the closed-form λ path of each notion."""

from pathlib import Path

import pandas as pd

from ufate import storage
from ufate.data.task import Task
from ufate.kernel.encoders import fair_encoders
from ufate.methods.probe import Probe
from ufate.steps.command import Settings, run


def lambda_path(task_file: Path, features_file: Path, out: Path, settings: Settings) -> None:
    """Each column is named for its notion and λ. A model that failed has none."""
    task, table = Task.load(task_file), pd.DataFrame()
    arrays, outcome = storage.read_arrays(features_file)
    fitting, y = ~task.rows("test"), task.y.codes
    for notion in [] if outcome["failure"] else settings["notions"]:
        features = arrays["features"][task.image_rows]
        encoders = fair_encoders(
            features[fitting],
            y[fitting],
            sensitive_features=task.s.codes[fitting],
            notion=notion,
            pos_label=task.positive,
            **settings["path"],
        )
        for encoder in encoders:
            z = encoder(features)
            probe = Probe.fit(z[fitting], y[fitting], seed=0, **settings["probe"])
            table[f"{notion} {encoder.lam}"] = probe.predict(z).astype(y.dtype)
    storage.write_table(out, table, storage.provenance(settings, [task_file, features_file]))


if __name__ == "__main__":
    run(lambda_path)
