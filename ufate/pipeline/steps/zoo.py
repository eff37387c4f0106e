"""The steps from a pretrained model's name to its features of images or of prompts."""

import hashlib
import os
from importlib import import_module
from pathlib import Path
from typing import Any

import torch

from ufate import storage
from ufate.methods.device import job_device
from ufate.pipeline.command import File, Files, Json, Text, log
from ufate.zoo.catalogue import LIBRARIES, Model
from ufate.zoo.encoder import embed_images, finite
from ufate.zoo.failures import ModelError

TRIAL = "A photo."  # embedded before any image, so that a fault with text shows at once


def fetch(outcome: File, identity: Json, prompts: Json) -> None:
    """Weights go where HF_HUB_CACHE and TORCH_HOME say. A model's failure is an outcome too."""
    model, found = Model(**identity), {}
    library, failure = import_module(LIBRARIES[model.library][0]), None
    try:
        if not model.path:
            library.fetch(model)
        if LIBRARIES[model.library][1] == "zero-shot":
            found["tokens"] = library.tokens(model, list(prompts.values()) if prompts else [TRIAL])
    except ModelError as error:
        log.warning("%s: %s", model.full_name, failure := str(error))
    storage.write_header(outcome, found | {"failure": failure})


def backbone(outcome: File, name: Text) -> None:
    try:
        import_module(LIBRARIES["timm"][0]).fetch(Model("timm", name))
    except ModelError as error:
        raise ValueError(f"Could not fetch the backbone {name!r}. {error}") from error
    storage.write_header(outcome, {"backbone": name})


def embed(
    fetched: File,
    features: File,
    out: File,
    identity: Json,
    prompts: Json,
    checkpoint: Json,
    code: Text,
    files: Files,
    device: str = "cpu",
    batch_size: int = 64,
) -> None:
    """Without images it embeds the prompts. A model's failure leaves an empty features file.

    `files` are the images, and perhaps the places of those that are wanted.
    """
    model, where, arrays = Model(**identity), job_device(device), dict[str, Any]()
    labels = [path.with_name("labels.parquet") for path in files[:1]]  # has the images' hash
    settings = {"model": identity, "prompts": prompts, "checkpoint": checkpoint, "code": code}
    outcome = storage.provenance(settings, labels) | storage.read_header(fetched)
    if not (outcome["failure"] or model.path or Path(os.environ["HF_HUB_CACHE"]).exists()):
        fetched.unlink()
        raise ValueError(f"The weights of {model.full_name} are gone. Run again to fetch them.")
    arrays |= storage.read_arrays(files[1])[0] if files[1:] else {}
    wanted = arrays.get("rows")
    key = hashlib.sha256(repr([outcome, wanted is None or wanted.tolist()]).encode()).hexdigest()
    journal = features.with_suffix(f".{key[:12]}.unfinished")
    if not outcome["failure"]:
        try:
            with torch.no_grad():
                encoder = import_module(LIBRARIES[model.library][0]).load(model, where)
                if "tokens" in outcome:
                    found = finite(encoder.texts(torch.tensor(outcome["tokens"], device=where)))
                if files:
                    found = embed_images(encoder, files[0], where, batch_size, wanted, journal)
            arrays["features"], outcome["parameters"] = found, encoder.parameters
        except ModelError as error:
            log.exception("%s failed", model.full_name)
            outcome["failure"] = str(error)
    storage.write_arrays(features, arrays, outcome)
    storage.write_header(out, outcome)
    for path in features.parent.glob(f"{features.stem}.*.unfinished"):
        path.unlink()
