"""FairFace (Kärkkäinen and Joo, 2021), laid out as by its authors or by the hub.

Its validation images are our test rows.
"""

from dataclasses import replace
from pathlib import Path

import pandas as pd

from ufate.checks import listing
from ufate.data import download as downloads
from ufate.data.image_set import ImageSet, folder_with

REPOSITORY = "HuggingFaceM4/FairFace"
# In the order of the hub's codes.
NAMES = {
    "age": "0-2,3-9,10-19,20-29,30-39,40-49,50-59,60-69,more than 70",
    "gender": "Male,Female",
    "race": "East Asian,Indian,Black,White,Middle Eastern,Latino_Hispanic,Southeast Asian",
}


def remotes(mirror: str | None, *, padding: float) -> list[downloads.Remote]:
    return downloads.shards(REPOSITORY, str(padding), mirror)


def download(folder: Path, mirror: str | None, *, padding: float) -> None:
    downloads.fetch_shards(REPOSITORY, str(padding), folder, mirror)


def load(path: Path, *, padding: float) -> ImageSet:
    """`padding` chooses between the hub's configs. A folder of image files has only one."""
    root = path / str(padding) if (path / str(padding)).is_dir() else path
    folder = folder_with(root, "fairface_label_train.csv*", "train-*.parquet")
    if any(folder.glob("fairface_label_train.csv*")):
        parts = {"train": "train", "val": "test"}
        labels = pd.concat(
            [_labels(folder, name).assign(split=part) for name, part in parts.items()],
            ignore_index=True,
        )
        return ImageSet.in_files(labels.drop(columns="file"), folder, list(labels["file"]))
    if folder.name in ("0.25", "1.25") and folder.name != str(padding):
        raise ValueError(f"{folder} holds the padding {folder.name}, but the task has {padding}.")
    images = ImageSet.in_shards(folder, {"train": "train", "validation": "test"})
    spelled = {
        column: images.labels[column].map(dict(enumerate(names.split(","))))
        for column, names in NAMES.items()
    }
    return replace(images, labels=images.labels.assign(**spelled))


def _labels(folder: Path, split: str) -> pd.DataFrame:
    name = f"fairface_label_{split}.csv"
    path = min(folder.glob(f"{name}*"), default=folder / name)
    downloads.refuse_web_page(path)
    labels = pd.read_csv(path)
    if absent := [column for column in ["file", *NAMES] if column not in labels]:
        raise ValueError(f"{path} lacks the columns {listing(absent)}. Download it again.")
    for column, names in NAMES.items():
        if strange := set(labels[column]) - set(names.split(",")):
            raise ValueError(
                f"{path} has {listing(strange)} for {column}, so it is cut off or was changed, "
                "as by a spreadsheet. Download it again."
            )
    return labels
