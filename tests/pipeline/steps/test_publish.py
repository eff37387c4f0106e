import io
import json

import pandas as pd
import pytest

from ufate import storage
from ufate.inputs.builder import make_image_task
from ufate.inputs.spec import TaskSpec
from ufate.inputs.split import Split
from ufate.pipeline.steps.publish import publish


@pytest.mark.parametrize(
    ("dataset", "has_rows", "has_credit"),
    [("fairface", True, True), ("fairface", False, False), ("images", True, False)],
)
def test_fairfaces_labels_go_with_their_credit(
    tmp_path, monkeypatch, dataset, has_rows, has_credit
):
    labels = pd.DataFrame({"gender": ["a", "b"] * 100, "race": ["c", "c", "d", "d"] * 50})
    spec = TaskSpec(target="gender", sensitive=[{"column": "race"}])
    make_image_task(labels, spec, Split()).save(tmp_path / "faces/task.parquet")
    (tmp_path / "faces/posterior.safetensors").touch()
    request = {
        "config": {"task_settings": {"faces": {"dataset": dataset}}},
        "tasks": {
            "faces": {"has_rows": has_rows, "has_images": True, "predictions": [], "zoo": []}
        },
        **{key: {} for key in ("copies", "overlays", "kinds", "models", "libraries")},
    }
    monkeypatch.setattr("sys.stdin", io.StringIO(json.dumps(request)))
    publish(tmp_path / "published", "")

    files = storage.read_header(tmp_path / "published/published.json")["files"]
    assert ("faces/task.parquet" in files) == has_rows
    assert ("faces/CREDIT.txt" in files) == has_credit
    if has_credit:
        credit = (tmp_path / "published/faces/CREDIT.txt").read_text("utf-8")
        assert "Kärkkäinen" in credit
        assert "CC BY 4.0" in credit
