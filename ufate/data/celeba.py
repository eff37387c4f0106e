"""CelebA (Liu et al., 2015), laid out as by torchvision, Kaggle or the hub."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from ufate.data import download as downloads
from ufate.data.image_set import ImageSet, folder_with
from ufate.inputs.spec import TaskSpec
from ufate.inputs.split import PARTS, Split, stream
from ufate.notes import add_note

REPOSITORY = "flwrlabs/celeba"
CONFIG = "img_align+identity+attr"
HUB_SPLITS = dict(zip(("train", "valid", "test"), PARTS, strict=True))
IMAGES = "img_align_celeba"
IDENTITIES = "identity_CelebA.txt"
PERSON = "celeb_id"
N_IMAGES = 202_599


def remotes(mirror: str | None) -> list[downloads.Remote]:
    return downloads.shards(REPOSITORY, CONFIG, mirror)


def download(folder: Path, mirror: str | None) -> None:
    downloads.fetch_shards(REPOSITORY, CONFIG, folder, mirror)


def load(path: Path) -> ImageSet:
    """The images that are there. Each of the 40 attributes is a column of booleans."""
    shards = [f"{split}-*.parquet" for split in HUB_SPLITS]
    folder = folder_with(path, "list_attr_celeba.txt", "list_attr_celeba.csv", *shards)
    if (folder / "list_attr_celeba.txt").exists():
        # A count, then names for every column but the first, which therefore becomes the index.
        attributes = _read(folder / "list_attr_celeba.txt", sep=r"\s+", skiprows=1)
        parts = _read(folder / "list_eval_partition.txt", sep=r"\s+", header=None, index_col=0)
    elif (folder / "list_attr_celeba.csv").exists():
        attributes = _read(folder / "list_attr_celeba.csv", index_col=0)
        parts = _read(folder / "list_eval_partition.csv", index_col=0)
    else:
        present = {
            hub: ours for hub, ours in HUB_SPLITS.items() if any(folder.glob(f"{hub}-*.parquet"))
        }
        return ImageSet.in_shards(folder, present)
    if not attributes.isin([-1, 1]).all(axis=None) or set(attributes.index) != set(parts.index):
        raise ValueError(
            f"The attribute and partition lists in {folder} are cut off or do not match. They "
            "must name the same images, with attributes of 1 or -1. Download them again."
        )
    labels = (attributes == 1).assign(split=parts.iloc[:, 0].map(dict(enumerate(PARTS))))
    nested = folder / IMAGES / IMAGES
    images = nested if nested.is_dir() else folder / IMAGES
    labels = labels[labels.index.isin([file.name for file in images.glob("*")])]
    if labels.empty:
        raise ValueError(f"{images} holds none of CelebA's images, such as {attributes.index[0]}.")
    if (folder / IDENTITIES).exists():
        labels[PERSON] = _people(folder / IDENTITIES, labels.index)
    return ImageSet.in_files(labels.reset_index(drop=True), images, list(labels.index))


def by_person(labels: pd.DataFrame, spec: TaskSpec, split: Split) -> tuple[pd.DataFrame, TaskSpec]:
    """A person is a cluster. Without both training and test images, the people are split anew."""
    has_own_split = {"train", "test"} <= set(labels["split"])
    if PERSON not in labels:
        if not has_own_split:
            raise ValueError(
                "These images lack CelebA's training or test partition, so we must split them, and "
                f"keep each person's on one side. Put {IDENTITIES} beside the attribute list."
            )
        add_note(
            f"Without {IDENTITIES}, one person's images count as independent, and so the intervals "
            "are too narrow. Put that file beside the attribute list."
        )
        return labels, spec
    if not has_own_split:
        labels = labels.assign(split=_split_of_people(labels[PERSON], split))
    return labels, replace(spec, clusters=spec.clusters or [PERSON])


def _split_of_people(persons: pd.Series, split: Split) -> np.ndarray:
    """Each image's part. It ignores labels, so all tasks on these images share their test rows."""
    people, person_of = np.unique(persons, return_inverse=True)
    positions = (stream(split.seed, "people").permutation(len(people)) + 0.5) / len(people)
    edges = [1 - split.validation - split.test, 1 - split.test]
    part_of_person = np.array(PARTS)[np.digitize(positions, edges)]
    return part_of_person[person_of]


def _people(path: Path, images: pd.Index) -> pd.Series:
    listed = _read(path, sep=r"\s+", header=None, index_col=0, dtype=str).iloc[:, 0]
    people = pd.to_numeric(listed[~listed.index.duplicated()].reindex(images), errors="coerce")
    if people.isna().any():
        raise ValueError(
            f"{path} names no person for {people.isna().sum():,} images, such as "
            f"{people.index[people.isna()][0]}. Download it again."
        )
    return people.astype(int)


def _read(path: Path, **options: object) -> pd.DataFrame:
    downloads.refuse_web_page(path)
    try:
        return pd.read_csv(path, **options)  # type: ignore[call-overload]
    except (pd.errors.EmptyDataError, pd.errors.ParserError) as error:
        raise downloads.damaged(path, error) from error
