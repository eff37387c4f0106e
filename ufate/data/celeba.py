"""CelebA (Liu et al., 2015), laid out as by torchvision, Kaggle or the hub."""

from pathlib import Path

import pandas as pd

from ufate.data import download as downloads
from ufate.data.image_set import ImageSet, folder_with
from ufate.inputs.split import PARTS

REPOSITORY, CONFIG = "flwrlabs/celeba", "img_align+identity+attr"
IMAGES = "img_align_celeba"


def remotes(mirror: str | None) -> list[downloads.Remote]:
    return downloads.shards(REPOSITORY, CONFIG, mirror)


def download(folder: Path, mirror: str | None) -> None:
    downloads.fetch_shards(REPOSITORY, CONFIG, folder, mirror)


def load(path: Path) -> ImageSet:
    """Each of the 40 attributes is a column of booleans."""
    folder = folder_with(path, "list_attr_celeba.txt", "list_attr_celeba.csv", "train-*.parquet")
    if (folder / "list_attr_celeba.txt").exists():
        # A count, then names for every column but the first, which therefore becomes the index.
        attributes = _read(folder / "list_attr_celeba.txt", sep=r"\s+", skiprows=1)
        parts = _read(folder / "list_eval_partition.txt", sep=r"\s+", header=None, index_col=0)
    elif (folder / "list_attr_celeba.csv").exists():
        attributes = _read(folder / "list_attr_celeba.csv", index_col=0)
        parts = _read(folder / "list_eval_partition.csv", index_col=0)
    else:
        hub = ImageSet.in_shards(folder, dict(zip(("train", "valid", "test"), PARTS, strict=True)))
        # As a category it is not taken for a cluster key, which the other layouts would lack.
        hub.labels["celeb_id"] = hub.labels["celeb_id"].astype(str).astype("category")
        return hub
    if not attributes.isin([-1, 1]).all(axis=None) or set(attributes.index) != set(parts.index):
        raise ValueError(
            f"The attribute and partition lists in {folder} are cut off or do not match. They "
            "must name the same images, with attributes of 1 or -1. Download them again."
        )
    labels = (attributes == 1).assign(split=parts.iloc[:, 0].map(dict(enumerate(PARTS))))
    nested = folder / IMAGES / IMAGES
    images = nested if nested.is_dir() else folder / IMAGES
    return ImageSet.in_files(labels.reset_index(drop=True), images, list(attributes.index))


def _read(path: Path, **options: object) -> pd.DataFrame:
    downloads.refuse_web_page(path)
    return pd.read_csv(path, **options)  # type: ignore[call-overload]
