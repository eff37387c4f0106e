"""A fetched model → its features of a dataset's images, or of a target's prompts."""

import os
from importlib import import_module
from pathlib import Path

import torch

from ufate import storage
from ufate.device import job_device
from ufate.steps.command import OptionalFile, Settings, log, run
from ufate.zoo import LIBRARIES
from ufate.zoo.catalogue import Model
from ufate.zoo.encoder import embed_images, finite
from ufate.zoo.failures import ModelError, blaming_the_model


def embed(
    fetched: Path,
    features_file: Path,
    outcome_file: Path,
    settings: Settings,
    archive: OptionalFile = None,
    device: str = "cpu",
    batch_size: int = 64,
) -> None:
    """Without an archive it embeds the prompts. A model's failure leaves an empty features file."""
    model, where, arrays = Model(**settings["model"]), job_device(device), {}
    labels = [archive.with_name("labels.parquet")] if archive else []  # has the images' hash
    outcome = storage.provenance(settings, labels) | storage.read_header(fetched)
    if not (outcome["failure"] or model.path or Path(os.environ["HF_HUB_CACHE"]).exists()):
        fetched.unlink()
        raise ValueError(f"The weights of {model.full_name} are gone. Run again to fetch them.")
    if not outcome["failure"]:
        library = import_module(LIBRARIES[model.library][0])
        try:
            with blaming_the_model(), torch.inference_mode():
                encoder = library.load(model, where)
                if archive:
                    arrays["features"] = embed_images(encoder, archive, where, batch_size)
                else:
                    arrays["features"] = finite(encoder.texts(list(settings["prompts"].values())))
            outcome["parameters"] = encoder.parameters
        except ModelError as error:
            log.exception("%s failed", model.full_name)
            outcome["failure"] = str(error)
    storage.write_arrays(features_file, arrays, outcome)
    storage.write_header(outcome_file, outcome)


if __name__ == "__main__":
    run(embed)
