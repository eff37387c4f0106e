"""From made-up files of a dataset to a prepared task."""

import hashlib
import io
import json

import numpy as np
import pyarrow as pa
from pyarrow import parquet

from tests.support.shapes import picture
from ufate.data.archive import write_pixels
from ufate.data.registry import IMAGE_DATASETS
from ufate.inputs.task import Task
from ufate.pipeline.config import checked, defaults
from ufate.pipeline.plan import Plan
from ufate.pipeline.steps.images import archive
from ufate.pipeline.steps.prepare import download, prepare

N = 120
ROW = np.arange(N)
QUOTA_PAGE = b"<!DOCTYPE html><html><head><title>Google Drive - Quota exceeded</title>"
TASKS = {
    "folktables": {"state": "WA", "year": 2018, "target": "employed", "positive": 1},
    "celeba": {"target": "High_Cheekbones", "positive": True},
    "fairface": {"padding": 1.25, "target": "gender", "positive": "Female"},
    "images": {"target": "kind", "positive": "cat"},
}
SENSITIVE = {"folktables": ["SEX"], "celeba": ["Male", "Young"], "fairface": ["race"]}


def prepared(folder, dataset, mirror="", **change):
    """The task and its pixels, by the steps that the rules call."""
    sensitive = [{"column": name} for name in SENSITIVE.get(dataset, ["site"])]
    entry = {"dataset": dataset, "sensitive": sensitive, **TASKS[dataset], **change}
    plan = Plan(checked(defaults() | {"tasks": ["t"], "task_settings": {"t": entry}}))
    source, pixels = folder / change.get("path", "download"), None
    options, settings = plan.source("t")["options"], plan.preparation("t")
    if mirror:
        download(source, dataset, options, mirror)
    if dataset in IMAGE_DATASETS:
        first = settings["first_rows"]
        archive(source, source := folder / "labels", folder / "images", dataset, options, first, "")
        write_pixels(folder / "images", 8, folder / "pixels.npy")
        pixels = np.load(folder / "pixels.npy")
    prepare(
        source, folder / "task", dataset, options, settings["spec"], settings["split"], None, ""
    )
    return Task.load(folder / "task"), pixels


def names(labels):
    return [labels.names[code] for code in labels.codes]


def assert_in_order(task, pixels, rows=ROW):
    np.testing.assert_allclose(pixels[task.image_rows].mean(axis=(1, 2, 3)), 2 * rows, atol=0.6)


def write(folder, files):
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content.encode() if isinstance(content, str) else content)
    return str(folder)


def shards(config, labels, splits):
    files = {}
    for split, rows in splits.items():
        for index, part in enumerate(np.array_split(rows, 2)):
            images = [{"bytes": picture(row), "path": None} for row in part]
            table = pa.Table.from_pandas(
                labels.iloc[part].assign(image=images), preserve_index=False
            )
            parquet.write_table(table, content := io.BytesIO(), row_group_size=7)
            files[f"{config}/{split}-0000{index}-of-00002.parquet"] = content.getvalue()
    return files


def publish(server, repository, config, files):
    listing = [
        {
            **{"type": "file", "path": path, "size": len(content), "oid": "0"},
            "lfs": {"oid": hashlib.sha256(content).hexdigest(), "size": 0, "pointerSize": 0},
        }
        for path, content in files.items()
    ]
    server.files[f"/api/datasets/{repository}/tree/main/{config}"] = json.dumps(listing).encode()
    server.files |= {f"/datasets/{repository}/resolve/main/{k}": v for k, v in files.items()}
    server.requests.clear()
    return [f"/datasets/{repository}/resolve/main/{path}" for path in files]


FILES = [f"{row + 1:06}.jpg" for row in ROW]
