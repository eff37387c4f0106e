"""The steps for a method that is no network: an estimator, or decisions made elsewhere."""

import pandas as pd

from ufate import storage
from ufate.inputs.given_runs import read_runs
from ufate.inputs.task import Task
from ufate.inputs.values import FileFormat
from ufate.methods import custom
from ufate.pipeline.command import File, Float, Int, Json, OptionalFile, Text


def estimate(
    task: File,
    out: File,
    method: Text,
    notion: Text,
    lam: Float,
    seed: Int,
    method_class: Text,
    options: Json,
    protocol: Text,
    code: Text,
    features: OptionalFile = None,
) -> None:
    """An estimator sees an image by the `features` of its backbone, or of the reference."""
    settings = {
        "method": method,
        "notion": notion,
        "lam": lam,
        "seed": seed,
        "protocol": protocol,
        "class": method_class,
        "options": options,
        "code": code,
    }
    prepared = Task.load(task)
    input_files = [task]
    if features:
        input_files.append(features)
        arrays, _ = storage.read_arrays(features)
        x = arrays["z"]
    else:
        x = custom.one_hot_matrix(prepared, protocol)
    predicted, labels = custom.decide(prepared, x, settings)
    header = storage.provenance(settings, input_files) | {"run": labels}
    storage.write_table(out, pd.DataFrame({"predicted": predicted}), header)


def given(
    task: File,
    file: File,
    out: File,
    method: Text,
    protocol: Text,
    sees_labels: Json,
    file_format: Json,
    tasks: Json,
    code: Text,
) -> None:
    """A user's file of decisions → a column for each of its runs."""
    form = FileFormat(**file_format)
    runs = list(read_runs(file, form, Task.load(task), task.parent.name, tasks))
    shared_labels = {"method": method, "protocol": protocol, "sees_labels": sees_labels}
    header = storage.provenance(
        shared_labels | {"file_format": file_format, "code": code}, [task, file]
    )
    header["runs"] = [labels | shared_labels for labels, _ in runs]
    table = pd.DataFrame({str(index): decisions for index, (_, decisions) in enumerate(runs)})
    storage.write_table(out, table, header)
