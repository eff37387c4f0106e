"""The steps from a pretrained model's stored features to its predictions. They need no torch."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from ufate import storage
from ufate.inputs.task import Task
from ufate.pipeline.command import File, Files, Json, Text, log
from ufate.zoo.failures import ModelError
from ufate.zoo.rows import of_task, probe_rows
from ufate.zoo.scoring import by_probe, checked_embeddings, zero_shot

COLUMNS = ["predicted", "probed"]  # the second, of a zero-shot model that is also probed


class _Embedded(NamedTuple):
    """What an `embed` job stored."""

    arrays: dict[str, np.ndarray]
    outcome: storage.Header


def stored(file: File, labels: File, features: File, out: File, code: Text) -> None:
    """A user's embeddings → the files that `embed` would have written."""
    outcome = storage.provenance({"code": code}, [file]) | {"failure": None}
    label_table, _ = storage.read_table(labels)
    arrays = {}
    try:
        arrays["features"] = checked_embeddings(file, n_images=len(label_table))
    except ModelError as error:
        log.warning("%s: %s", file, error)
        outcome["failure"] = str(error)
    storage.write_arrays(features, arrays, outcome)
    storage.write_header(out, outcome)


def share(features: File, out: File) -> None:
    """A backbone's features → a copy for every folder of results. A failure is never shared."""
    arrays, outcome = storage.read_arrays(features)
    if outcome["failure"]:
        raise ValueError(
            f"The backbone failed: {outcome['failure']}. Once that is fixed, run again with "
            f"--forcerun {features.with_suffix('.json')}"
        )
    storage.write_arrays(out, arrays, outcome)


def frozen(task: File, features: File, out: File, code: Text) -> None:
    """A backbone's features of the archive → those of a task's rows."""
    arrays, outcome = storage.read_arrays(features)
    z = arrays["features"][Task.load(task).image_rows]
    header = storage.provenance({"code": code}, [task, features])
    storage.write_arrays(out, {"z": z}, header | {"backbone": outcome.get("backbone")})


def score(task: File, out: File, probe: Json, code: Text, files: Files) -> None:
    """`files` hold a pretrained model's features of the images, and if zero-shot of the prompts.

    It gets a column for each way in which it is scored. Only the test rows have predictions.
    """
    embeddings = [_Embedded(*storage.read_arrays(path)) for path in files]
    images = embeddings[0]
    prompts = embeddings[1] if len(embeddings) > 1 else None
    failures = [part.outcome["failure"] for part in embeddings if part.outcome["failure"]]
    failure = failures[0] if failures else None

    prepared = Task.load(task)
    test_predictions = [] if failure else _test_predictions(prepared, images, prompts, probe)
    predicted = np.full((len(prepared), len(test_predictions)), -1, prepared.y.codes.dtype)
    for column, codes in enumerate(test_predictions):
        predicted[prepared.rows("test"), column] = codes

    header = storage.provenance({"probe": probe, "code": code}, [task, *files])
    header |= {"failure": failure, "parameters": images.outcome.get("parameters")}
    table = pd.DataFrame(predicted, columns=COLUMNS[: len(test_predictions)])
    storage.write_table(out, table, header)


def _test_predictions(
    task: Task, images: _Embedded, prompts: _Embedded | None, probe: dict[str, Any] | None
) -> list[np.ndarray]:
    """Zero-shot if there are prompts, and then by a probe if there are settings for one."""
    test_features = of_task(images.arrays, task, task.rows("test"))
    predictions = []
    if prompts is not None:
        labels = list(prompts.outcome["settings"]["prompts"])
        predictions.append(zero_shot(task, test_features, prompts.arrays["features"], labels))
    if probe:
        fitting, held = probe_rows(task, probe["rows"])
        x = of_task(images.arrays, task, fitting)
        y = task.y.codes[fitting]
        predictions.append(by_probe(x, y, held[fitting], test_features, probe["c"]))
    return predictions
