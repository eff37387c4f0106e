"""The steps from a pretrained model's name to its features of images or of prompts."""

import hashlib
import os
from importlib import import_module
from pathlib import Path
from typing import Any

import numpy as np
import torch

from ufate import storage
from ufate.inputs.backbone import Backbone
from ufate.methods.device import job_device
from ufate.pipeline.command import File, Files, Json, Text, log
from ufate.zoo.catalogue import LIBRARIES, Model
from ufate.zoo.encoder import check_alone_and_together, embed_images, finite
from ufate.zoo.failures import ModelError

TRIAL = "A photo."  # embedded before any image, so that a fault with text shows at once


def fetch(outcome: File, identity: Json, prompts: Json) -> None:
    """Weights go where HF_HUB_CACHE and TORCH_HOME say. A model's failure is an outcome too."""
    model = Model(**identity)
    library = import_module(LIBRARIES[model.library].module)
    header = {}
    failure = None
    try:
        if not model.path:
            library.fetch(model)
        if LIBRARIES[model.library].scoring == "zero-shot":
            texts = list(prompts.values()) if prompts else [TRIAL]
            header["tokens"] = library.tokens(model, texts)
            if library.tokens(model, texts[:1]) != header["tokens"][:1]:
                raise ModelError("It gives a prompt other tokens alone than among others.")
    except ModelError as error:
        failure = str(error)
        log.warning("%s: %s", model.full_name, failure)
    storage.write_header(outcome, header | {"failure": failure})


def backbone(outcome: File, name: Text) -> None:
    try:
        import_module(LIBRARIES["timm"].module).fetch(Model("timm", name))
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
    is_backbone: Json,
    code: Text,
    files: Files,
    device: str = "cpu",
    batch_size: int = 64,
) -> None:
    """Without images it embeds the prompts. A model's failure leaves an empty features file.

    `files` are the images, and perhaps the places of those that are wanted.
    """
    model = Model(**identity)
    torch_device = job_device(device)
    images = files[0] if files else None
    hashed_files = [images.with_name("labels.parquet")] if images else []  # it has the images' hash
    settings = {"model": identity, "prompts": prompts, "checkpoint": checkpoint, "code": code}
    settings["is_backbone"] = is_backbone
    outcome = storage.provenance(settings, hashed_files) | storage.read_header(fetched)
    was_downloaded = not outcome["failure"] and not model.path
    if was_downloaded and not Path(os.environ["HF_HUB_CACHE"]).exists():
        fetched.unlink()
        raise ValueError(f"The weights of {model.full_name} are gone. Run again to fetch them.")

    arrays: dict[str, Any] = {}
    if len(files) > 1:
        arrays, _ = storage.read_arrays(files[1])
    wanted = arrays.get("rows")
    journal = _journal_path(features, outcome, wanted)
    if not outcome["failure"]:
        try:
            with torch.no_grad():
                library = import_module(LIBRARIES[model.library].module)
                encoder = library.load(model, torch_device)
                if "tokens" in outcome:  # the prompts, or in a job for images the trial text
                    tokens = torch.tensor(outcome["tokens"], device=torch_device)
                    check_alone_and_together(encoder.texts, tokens, "a prompt")
                    embedded = finite(encoder.texts(tokens))
                if images:
                    encoder.check_repeatable(torch_device)
                    embedded = embed_images(
                        encoder, images, torch_device, batch_size, wanted, journal, is_backbone
                    )
            if is_backbone:
                digest, is_local = encoder.digest(), bool(model.path)
                outcome["backbone"] = Backbone(model.library, model.name, digest, is_local)
            arrays["features"] = embedded
            outcome["parameters"] = encoder.parameters
        except ModelError as error:
            log.exception("%s failed", model.full_name)
            outcome["failure"] = str(error)
    storage.write_arrays(features, arrays, outcome)
    storage.write_header(out, outcome)
    for path in features.parent.glob(f"{features.stem}.*.unfinished"):
        path.unlink()


def _journal_path(features: Path, outcome: storage.Header, wanted: np.ndarray | None) -> Path:
    """Where a killed job's progress is kept. The name changes with the settings and the rows."""
    rows = True if wanted is None else wanted.tolist()  # True stands for all rows
    digest = hashlib.sha256(repr([outcome, rows]).encode()).hexdigest()
    return features.with_suffix(f".{digest[:12]}.unfinished")
