"""The step that finds which of a dataset's images a pretrained model has to embed."""

import json
import tempfile
from pathlib import Path

from ufate import storage
from ufate.inputs.task import Task
from ufate.pipeline.command import File, Int, Text
from ufate.pipeline.steps.prepare import prepare
from ufate.zoo.rows import wanted_images


def wanted_rows(labels: File, out: File, most: Int, tasks: Text) -> None:
    """`tasks` has their settings for `prepare`, as JSON in hexadecimal."""
    prepared = []
    with tempfile.TemporaryDirectory() as folder:
        task_file = Path(folder, "task.parquet")
        for settings in json.loads(bytes.fromhex(tasks)):
            prepare(
                source=labels,
                out=task_file,
                dataset=settings["dataset"],
                options=settings["options"],
                spec=settings["spec"],
                split=settings["split"],
                max_rows=settings["max_rows"],
                code="",
            )
            prepared.append(Task.load(task_file))
    header = storage.provenance({"most": most}, [labels])
    storage.write_arrays(out, {"rows": wanted_images(prepared, most)}, header)
