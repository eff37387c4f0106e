"""Each loader, from a loopback server or a user's folder through to a prepared task."""

import hashlib
import io
import json
import re
import zipfile

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from pyarrow import parquet
from shapes import picture

from ufate.data import census, fairface
from ufate.data import download as downloads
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
RACES = ["East Asian", "Indian", "Black", "White", "Middle Eastern", "Latino_Hispanic"]
RACES += ["Southeast Asian"]
TASKS = {
    "folktables": {"state": "WA", "year": 2018, "target": "employed", "positive": 1},
    "celeba": {"target": "High_Cheekbones", "positive": True},
    "fairface": {"padding": 1.25, "target": "gender", "positive": "Female"},
    "images": {"target": "kind", "positive": "cat"},
}
SENSITIVE = {"folktables": ["SEX"], "celeba": ["Male", "Young"], "fairface": ["race"]}


@pytest.fixture(autouse=True)
def _no_pause_between_tries(monkeypatch):
    monkeypatch.setattr("pooch.core.time.sleep", lambda _: None)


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


def bureau_zip(member, relation="RELP"):
    """The bundled sample put back as the Bureau writes it: with blanks, and among other columns."""
    people = census.load().head(400).astype(int)
    raw = people.drop(columns="employed").replace(0, "").assign(AGEP=people["AGEP"], RT="P")
    raw["ESR"] = np.where(people["employed"], "1", np.where(people["AGEP"] < 16, "", "4"))
    with zipfile.ZipFile(content := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as file:
        file.writestr(member, raw.rename(columns={"RELP": relation}).to_csv(index=False))
        file.writestr("ACS_PUMS_README.pdf", "")
    return content.getvalue(), people


@pytest.mark.parametrize(
    ("state", "year", "place", "member", "relation"),
    [
        ("WA", 2018, "data/pums/2018/1-Year/csv_pwa.zip", "psam_p53.csv", "RELP"),
        ("WA", 2016, "data/pums/2016/1-Year/csv_pwa.zip", "ss16pwa.csv", "RELP"),
        ("CA", 2019, "data/pums/2019/1-Year/csv_pca.zip", "psam_p06.csv", "RELSHIPP"),
        ("WY", 2020, "experimental/2020/data/pums/1-Year/csv_pwy.zip", "psam_p56.csv", "RELSHIPP"),
    ],
)
def test_folktables_from_the_bureau(tmp_path, server, state, year, place, member, relation):
    content, people = bureau_zip(member, relation)
    server.files[f"/programs-surveys/acs/{place}"] = content
    options = {"state": state, "year": year, "sensitive_as_input": True}
    task, _ = prepared(tmp_path, "folktables", server.url, **options)
    np.testing.assert_array_equal(task.features.astype(int), people.drop(columns="employed"))
    assert names(task.y) == list(people["employed"])

    zipfile.ZipFile(io.BytesIO(content)).extractall(tmp_path / "own" / str(year) / "1-Year")
    own, _ = prepared(tmp_path, "folktables", path=str(tmp_path / "own"), **options)
    pd.testing.assert_frame_equal(own.features, task.features)


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda content: QUOTA_PAGE, "is a web page, not data"),
        (lambda content: content[:-300], "cut off or damaged"),
        (lambda content: content[:500] + bytes(9) + content[509:], "cut off or damaged"),
        (lambda content: 503, "503"),
    ],
)
def test_a_bad_download_is_named_retried_and_never_appears(tmp_path, server, spoil, message):
    url = "/programs-surveys/acs/data/pums/2018/1-Year/csv_pwa.zip"
    content = bureau_zip("psam_p53.csv")[0]
    server.requests.clear()
    tries = 1 + downloads.RETRIES
    server.files[url] = lambda earlier: spoil(content) if earlier <= tries else content
    with pytest.raises(ValueError, match=f"(?s){message}.*give their folder"):
        prepared(tmp_path, "folktables", server.url)
    assert not (tmp_path / "download").exists()
    assert len(prepared(tmp_path, "folktables", server.url)[0].y) == 400
    assert server.requests[url] == tries + 2


CELEBA = pd.DataFrame({"High_Cheekbones": ROW % 2, "Male": ROW % 3, "Young": ROW % 5}) == 0
PARTITION = np.digitize(ROW, [70, 90])
FILES = [f"{row + 1:06}.jpg" for row in ROW]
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


def test_a_users_own_images_with_a_label_file(tmp_path):
    kinds = np.take(["cat", "dog"], ROW % 2)
    labels = pd.DataFrame({"File": FILES, "kind": kinds, "site": ROW % 3})[::-1]
    path = write(tmp_path / "a", {FILES[row]: picture(row) for row in ROW})
    labels.to_csv(tmp_path / "labels.csv", sep=";", index=False)
    task, pixels = prepared(tmp_path, "images", path=path, labels=str(tmp_path / "labels.csv"))
    assert names(task.y) == list(kinds[::-1])
    assert_in_order(task, pixels, ROW[::-1])
