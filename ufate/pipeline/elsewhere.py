"""The steps for a method that is no network: an estimator, or decisions made elsewhere."""

import pandas as pd

from ufate.core import storage
from ufate.core.task import Task
from ufate.methods import foreign
from ufate.pipeline.command import File, OptionalFile, Settings
from ufate.tables.given_runs import read_runs
from ufate.tables.reader import FileFormat


def estimate(task: File, out: File, settings: Settings, features: OptionalFile = None) -> None:
    """An estimator sees an image by the `features` of the reference's network."""
    own = Task.load(task)
    if features:
        x = storage.read_arrays(features)[0]["z"]
    else:
        x = foreign.one_hot_matrix(own, settings["protocol"])
    predicted, labels = foreign.decide(own, x, settings)
    header = storage.provenance(settings, filter(None, [task, features])) | {"run": labels}
    storage.write_table(out, pd.DataFrame({"predicted": predicted}), header)


def given(task: File, file: File, out: File, settings: Settings) -> None:
    """A user's file of decisions → a column for each of its runs."""
    form = FileFormat(**settings["file_format"])
    runs = list(read_runs(file, form, Task.load(task), task.parent.name, settings["tasks"]))
    shared = {key: settings[key] for key in ("method", "protocol", "sees_labels")}
    header = storage.provenance(settings, [task, file])
    header["runs"] = [labels | shared for labels, _ in runs]
    table = pd.DataFrame({str(index): decisions for index, (_, decisions) in enumerate(runs)})
    storage.write_table(out, table, header)
