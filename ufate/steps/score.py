"""A pretrained model's features → its prediction for every row of a task."""

from pathlib import Path

import pandas as pd

from ufate import storage
from ufate.data.task import Task
from ufate.steps.command import Settings, run
from ufate.zoo.scoring import by_probe, zero_shot


def score(task_file: Path, out: Path, files: list[Path], settings: Settings) -> None:
    """`files` hold the images' features, and for a zero-shot model then the prompts'."""
    arrays, outcomes = zip(*map(storage.read_arrays, files), strict=True)
    failure = next((each["failure"] for each in outcomes if each["failure"]), None)
    task, table = Task.load(task_file), pd.DataFrame()
    if not failure:
        features = arrays[0]["features"][task.image_rows]
        if len(files) > 1:
            labels = list(outcomes[1]["settings"]["prompts"])
            predicted = zero_shot(task, features, arrays[1]["features"], labels)
        else:
            predicted = by_probe(task, features)
        table["predicted"] = predicted.astype(task.y.codes.dtype)
    header = storage.provenance(settings, [task_file, *files])
    header |= {"failure": failure, "parameters": outcomes[0].get("parameters")}
    storage.write_table(out, table, header)


if __name__ == "__main__":
    run(score)
