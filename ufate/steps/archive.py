"""A folder of labelled images, in any of its dataset's layouts → its labels and one archive."""

from importlib import import_module
from pathlib import Path

import numpy as np

from ufate import storage
from ufate.data import DATASETS
from ufate.data.archive import write_archive
from ufate.steps.command import Settings, log, run


def archive(source: Path, labels_file: Path, archive_file: Path, settings: Settings) -> None:
    images = import_module(DATASETS[settings["dataset"]][0]).load(source, **settings["options"])
    labels, wanted = images.labels, np.ones(len(images.labels), dtype=bool)
    if settings["first_rows"]:
        most = labels["split"].map(settings["first_rows"]).fillna(np.inf)
        wanted = (labels.groupby("split").cumcount() < most).to_numpy()
    digest = write_archive(images.read(wanted), archive_file)
    header = storage.provenance(settings, []) | {"inputs": {f"the images in {source}": digest}}
    storage.write_table(labels_file, labels[wanted], header)
    log.info("%d of %d images", wanted.sum(), len(wanted))


if __name__ == "__main__":
    run(archive)
