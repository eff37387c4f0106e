"""The steps from a pretrained model's stored features to its predictions. They need no torch."""

import pandas as pd

from ufate import storage
from ufate.inputs.task import Task
from ufate.pipeline.command import File, Files, Text, log
from ufate.zoo.failures import ModelError
from ufate.zoo.scoring import by_probe, checked_embeddings, zero_shot


def stored(file: File, labels: File, features: File, out: File, code: Text) -> None:
    """A user's embeddings → the files that `embed` would have written."""
    outcome, arrays = storage.provenance({"code": code}, [file]) | {"failure": None}, {}
    try:
        arrays["features"] = checked_embeddings(file, len(storage.read_table(labels)[0]))
    except ModelError as error:
        log.warning("%s: %s", file, error)
        outcome["failure"] = str(error)
    storage.write_arrays(features, arrays, outcome)
    storage.write_header(out, outcome)


def score(task: File, out: File, code: Text, files: Files) -> None:
    """`files` hold a pretrained model's features of the images, and if zero-shot of the prompts."""
    arrays, outcomes = zip(*map(storage.read_arrays, files), strict=True)
    failure = next((each["failure"] for each in outcomes if each["failure"]), None)
    own, table = Task.load(task), pd.DataFrame()
    if not failure:
        features = arrays[0]["features"][own.image_rows]
        if len(files) > 1:
            labels = list(outcomes[1]["settings"]["prompts"])
            predicted = zero_shot(own, features, arrays[1]["features"], labels)
        else:
            predicted = by_probe(own, features)
        table["predicted"] = predicted.astype(own.y.codes.dtype)
    header = storage.provenance({"code": code}, [task, *files])
    header |= {"failure": failure, "parameters": outcomes[0].get("parameters")}
    storage.write_table(out, table, header)
