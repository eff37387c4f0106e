import re

import numpy as np
import pandas as pd
import pytest

from tests.support.datasets import (
    FILES,
    QUOTA_PAGE,
    ROW,
    N,
    assert_in_order,
    names,
    prepared,
    publish,
    shards,
    write,
)
from tests.support.shapes import picture

CELEBA = pd.DataFrame({"High_Cheekbones": ROW % 2, "Male": ROW % 3, "Young": ROW % 5}) == 0
PARTITION = np.digitize(ROW, [70, 90])
PEOPLE = ROW // 2


def celeba_files(layout):
    signs = (2 * CELEBA.astype(int) - 1).set_axis(pd.Index(FILES, name="image_id"))
    parts = pd.Series(PARTITION, signs.index, name="partition")
    if layout == "hub":
        splits = {
            name: ROW[code == PARTITION] for code, name in enumerate(["train", "valid", "test"])
        }
        return shards("img_align+identity+attr", CELEBA.assign(celeb_id=PEOPLE), splits)
    if layout == "kaggle":
        lists = {"list_attr_celeba.csv": signs.to_csv(), "list_eval_partition.csv": parts.to_csv()}
        return lists | {f"img_align_celeba/img_align_celeba/{FILES[r]}": picture(r) for r in ROW}
    lines = [name + "".join(f"{sign:3}" for sign in row) for name, *row in signs.itertuples()]
    return {
        "celeba/list_attr_celeba.txt": "\r\n".join([str(N), " ".join(CELEBA) + " ", *lines, ""]),
        "celeba/list_eval_partition.txt": parts.to_csv(sep=" ", header=False),
        "celeba/identity_CelebA.txt": "".join(f"{FILES[r]} {PEOPLE[r]}\r\n" for r in ROW),
    } | {f"celeba/img_align_celeba/{FILES[row]}": picture(row) for row in ROW}


@pytest.mark.parametrize("layout", ["torchvision", "kaggle", "hub", "download"])
def test_celeba_in_each_layout(tmp_path, server, layout):
    if layout == "download":
        publish(server, "flwrlabs/celeba", "img_align+identity+attr", celeba_files("hub"))
        task, pixels = prepared(tmp_path, "celeba", server.url)
    else:
        task, pixels = prepared(
            tmp_path, "celeba", path=write(tmp_path / "a", celeba_files(layout))
        )
    assert names(task.y) == list(CELEBA["High_Cheekbones"])
    assert names(task.s) == list(zip(CELEBA["Male"], CELEBA["Young"], strict=True))
    assert task.y.names[task.target.positive] is True
    np.testing.assert_array_equal(task.parts, PARTITION)
    assert_in_order(task, pixels)
    if layout == "kaggle":  # which names no people
        assert "the intervals are too narrow" in task.origin.notes[0]
    else:
        np.testing.assert_array_equal(pd.factorize(task.clusters)[0], PEOPLE)


def only(files, rows):
    kept = {FILES[row] for row in rows}
    return {name: each for name, each in files.items() if ".jpg" not in name or name[-10:] in kept}


def test_some_of_celebas_images_keep_its_split_and_say_how_many_they_are(tmp_path):
    rows = ROW[ROW % 7 > 0]
    path = write(tmp_path / "a", only(celeba_files("torchvision"), rows))
    task, pixels = prepared(tmp_path, "celeba", path=path)
    assert names(task.y) == list(CELEBA["High_Cheekbones"][rows])
    np.testing.assert_array_equal(task.parts, PARTITION[rows])
    assert_in_order(task, pixels, rows)
    assert task.origin.subset == f"{len(rows)} of CelebA's 202,599 images"


@pytest.mark.parametrize("layout", ["torchvision", "hub"])
def test_one_partition_of_celeba_is_split_by_person_whatever_the_target(tmp_path, layout):
    files = only(celeba_files(layout), ROW[PARTITION == 0])
    files = {name: each for name, each in files.items() if not re.search("(valid|test)-", name)}
    path = write(tmp_path / "a", files)
    task = prepared(tmp_path, "celeba", path=path)[0]
    by_person = task.parts.reshape(35, 2)
    assert (by_person[:, 0] == by_person[:, 1]).all()
    assert np.bincount(by_person[:, 0]) == pytest.approx([21, 3.5, 10.5], abs=0.5)
    other = prepared(tmp_path, "celeba", path=path, target="Male", sensitive=[{"column": "Young"}])
    np.testing.assert_array_equal(other[0].parts, task.parts)


def test_one_partition_is_not_split_without_knowing_who_is_who(tmp_path):
    path = write(tmp_path / "a", only(celeba_files("kaggle"), ROW[PARTITION == 0]))
    with pytest.raises(ValueError, match=r"Put identity_CelebA\.txt beside"):
        prepared(tmp_path, "celeba", path=path)


@pytest.mark.parametrize(
    ("layout", "name", "spoil", "message"),
    [
        ("torchvision", "list_attr", lambda _: QUOTA_PAGE, "list_attr_celeba.txt is a web page"),
        ("torchvision", "list_attr", lambda text: text[:-6], "cut off"),
        ("torchvision", "identity", lambda text: text[:-30], "no person for 2 images.*000119.jpg"),
        ("torchvision", "identity", lambda _: "", "identity_CelebA.txt is cut off"),
        ("kaggle", "000007", lambda content: content[:-8], "Cannot read the image .*000007.jpg"),
        ("hub", "valid-00001", None, "has 1 of 2 valid files"),
        ("hub", "test-00001", lambda content: content[:-50], "test-00001.* is cut off"),
    ],
)
def test_what_is_wrong_with_a_folder_is_named(tmp_path, layout, name, spoil, message):
    files = celeba_files(layout)
    content = files.pop(path := next(path for path in files if name in path))
    files |= {path: spoil(content)} if spoil else {}
    with pytest.raises(ValueError, match=message):
        prepared(tmp_path, "celeba", path=write(tmp_path / "a", files))
    assert not (tmp_path / "pixels.npy").exists()
