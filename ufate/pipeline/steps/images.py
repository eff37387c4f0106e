"""The steps from a folder of images to their archive and their pixels."""

from importlib import import_module

import numpy as np

from ufate import storage
from ufate.data.archive import write_archive, write_pixels
from ufate.data.registry import DATASETS
from ufate.pipeline.command import File, Json, Text, log


def archive(
    source: File,
    labels: File,
    images: File,
    dataset: Text,
    options: Json,
    first_rows: Json,
    code: Text,
) -> None:
    """A folder of labelled images, in any of its dataset's layouts → its labels and one archive."""
    image_set = import_module(DATASETS[dataset][0]).load(source, **options)
    table = image_set.labels
    wanted = np.ones(len(table), dtype=bool)
    if first_rows:
        limit_of_split = table["split"].map(first_rows).fillna(np.inf)
        wanted = (table.groupby("split").cumcount() < limit_of_split).to_numpy()
    digest = write_archive(image_set.read(wanted), images)
    settings = {"dataset": dataset, "options": options, "first_rows": first_rows, "code": code}
    header = storage.provenance(settings) | {"inputs": {f"the images in {source.name}": digest}}
    storage.write_table(labels, table[wanted], header)
    log.info("%d of %d images", wanted.sum(), len(wanted))


def pixels(images: File, out: File, size: Text) -> None:
    """An archive of images → their pixels at one size, or `whole`."""
    write_pixels(images, None if size == "whole" else int(size), out)
