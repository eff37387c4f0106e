"""The steps from stored features to a prediction for every row. They need no torch."""

import pandas as pd

from ufate.core import storage
from ufate.core.task import Task
from ufate.methods.probe import Probe
from ufate.pipeline.command import File, Files, Settings, log
from ufate.zoo.failures import ModelError
from ufate.zoo.scoring import by_probe, checked_embeddings, zero_shot


def probe(task: File, representation: File, probe: File, out: File, settings: Settings) -> None:
    """A trained model's representation → its probe, and the probe's predictions."""
    own = Task.load(task)
    arrays, trained = storage.read_arrays(representation)
    labels = trained["run"]
    z, fitting = arrays["z"], own.fitting_rows(labels["protocol"])
    if "probe" in settings:
        fitted = Probe.fit(
            z[fitting], own.y.codes[fitting], seed=labels["seed"], **settings["probe"]
        )
    elif settings["scored_by"] == "linear":
        fitted = Probe.linear(z[fitting], own.y.codes[fitting])
    else:
        fitted = Probe({})  # the model's own head has decided
    predicted = (fitted.predict(z) if fitted.arrays else arrays["decided"]).astype(
        own.y.codes.dtype
    )
    header = storage.provenance(settings, [task, representation]) | {"run": labels}
    storage.write_arrays(probe, fitted.arrays, header)
    storage.write_table(out, pd.DataFrame({"predicted": predicted}), header)
    log.info(
        "accuracy on the rows that it fitted: %.4f", (predicted == own.y.codes)[fitting].mean()
    )


def stored(file: File, labels: File, features: File, out: File, settings: Settings) -> None:
    """A user's embeddings → the files that `embed` would have written."""
    outcome, arrays = storage.provenance(settings, [file]) | {"failure": None}, {}
    try:
        arrays["features"] = checked_embeddings(file, len(storage.read_table(labels)[0]))
    except ModelError as error:
        log.warning("%s: %s", file, error)
        outcome["failure"] = str(error)
    storage.write_arrays(features, arrays, outcome)
    storage.write_header(out, outcome)


def score(task: File, out: File, settings: Settings, files: Files) -> None:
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
    header = storage.provenance(settings, [task, *files])
    header |= {"failure": failure, "parameters": outcomes[0].get("parameters")}
    storage.write_table(out, table, header)
