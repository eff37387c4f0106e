import numpy as np
import pandas as pd
import pytest

from tests.support.datasets import ROW, N, assert_in_order, names, prepared, publish, shards, write
from tests.support.shapes import picture
from ufate.data import fairface

RACES = ["East Asian", "Indian", "Black", "White", "Middle Eastern", "Latino_Hispanic"]
RACES += ["Southeast Asian"]


def fairface_files(layout):
    if layout == "hub":
        codes = pd.DataFrame({"age": ROW % 9, "gender": ROW % 2, "race": ROW % 7})
        return shards("1.25", codes, {"train": ROW[:90], "validation": ROW[90:]})
    paths = [f"train/{row + 1}.jpg" if row < 90 else f"val/{row - 89}.jpg" for row in ROW]
    genders, races = np.take(["Male", "Female"], ROW % 2), np.take(RACES, ROW % 7)
    labels = pd.DataFrame({"file": paths, "age": "3-9", "gender": genders, "race": races})
    return {
        "fairface_label_train.csv": labels[:90].to_csv(index=False),
        "fairface_label_val.csv": labels[90:].to_csv(index=False),
    } | {path: picture(row) for row, path in enumerate(paths)}


@pytest.mark.parametrize("layout", ["files", "hub", "download"])
def test_fairface_in_each_layout(tmp_path, server, layout):
    first, kept = {"first_rows": {"train": 80, "test": 25}}, np.r_[:80, 90:115]
    if layout == "download":
        publish(server, "HuggingFaceM4/FairFace", "1.25", fairface_files("hub"))
        task, pixels = prepared(tmp_path, "fairface", server.url, **first)
    else:
        path = write(tmp_path / "a", fairface_files(layout))
        task, pixels = prepared(tmp_path, "fairface", path=path, **first)
    assert names(task.y) == list(np.take(["Male", "Female"], kept % 2))
    assert names(task.s) == list(np.take(RACES, kept % 7))
    np.testing.assert_array_equal(task.rows("test"), kept >= 90)
    assert_in_order(task, pixels, kept)


def test_a_shard_with_the_wrong_checksum_fails_and_the_whole_ones_are_kept(tmp_path, server):
    first, *_, last = publish(server, "HuggingFaceM4/FairFace", "1.25", fairface_files("hub"))
    whole, server.files[last] = server.files[last], server.files[first]
    with pytest.raises(ValueError, match=r"SHA256 hash .* does not match"):
        prepared(tmp_path, "fairface", server.url)
    server.files[last] = whole
    assert len(prepared(tmp_path, "fairface", server.url)[0].y) == N
    assert server.requests[first] == 1


def test_fairfaces_real_labels(outside_data):
    labels = fairface.load(outside_data / "fairface", padding=0.25).labels
    train = labels[labels["split"] == "train"]
    assert (len(train), train["race"].nunique()) == (86_744, 7)
