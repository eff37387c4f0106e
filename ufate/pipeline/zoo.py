"""The steps from a pretrained model's name to its features of images or of prompts."""

import os
from importlib import import_module
from pathlib import Path
from typing import Annotated

import torch
import typer
from filelock import FileLock

from ufate.core import storage
from ufate.kernel.device import job_device
from ufate.pipeline.command import File, OptionalFile, Settings, log, run
from ufate.zoo import LIBRARIES, lanes
from ufate.zoo.catalogue import Model
from ufate.zoo.encoder import embed_images, finite
from ufate.zoo.failures import ModelError, blaming_the_model


def fetch(outcome: File, settings: Settings, cap: int = 1) -> None:
    """Weights go to the hub cache that HF_HUB_CACHE names. A failure is an outcome too."""
    model, weights, failure = Model(**settings["model"]), Path(os.environ["HF_HUB_CACHE"]), None
    if not model.path:
        # One model's fetches for several datasets share its folder.
        with FileLock(weights.parents[1] / f".lock-{weights.parent.name}"):
            lanes.make_room(weights, cap)
            failure = _fetch(model)
    storage.write_header(outcome, {"failure": failure})


def backbone(outcome: File, name: Annotated[str, typer.Option()]) -> None:
    if failure := _fetch(Model("timm", name)):
        raise ValueError(f"Could not fetch the backbone {name!r}. {failure}")
    storage.write_header(outcome, {"backbone": name})


def _fetch(model: Model) -> str | None:
    library = import_module(LIBRARIES[model.library][0])
    try:
        with blaming_the_model():
            library.fetch(model)
    except ModelError as error:
        log.warning("%s: %s", model.full_name, error)
        return str(error)
    return None


def embed(
    fetched: File,
    features: File,
    out: File,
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
    storage.write_arrays(features, arrays, outcome)
    storage.write_header(out, outcome)


if __name__ == "__main__":
    run(fetch, backbone, embed)
