"""A frozen backbone's features of new images, made just as its study's were."""

from importlib import import_module
from pathlib import Path

import numpy as np
import torch
from tqdm import tqdm

from ufate.checks import readable
from ufate.inputs.backbone import Backbone, Location
from ufate.methods.device import choose_device
from ufate.runtime import prefetched
from ufate.zoo.catalogue import LIBRARIES, Model
from ufate.zoo.encoder import Encoder, cropped, embedded_batches
from ufate.zoo.failures import ModelError

BATCH_SIZE = 64


@torch.no_grad()
def embed_files(backbone: Backbone, paths: list[Path], checkpoint: Location | None) -> np.ndarray:
    device = choose_device("cuda" if torch.cuda.is_available() else "cpu")
    encoded = ((readable(path), path.read_bytes()) for path in paths)
    features = []
    try:
        encoder = _loaded(backbone, checkpoint, device)
        batches = prefetched(cropped(encoder.crop, encoded, BATCH_SIZE))
        with tqdm(total=len(paths), desc="Embedding", unit=" images", delay=1) as progress:
            for embedded in embedded_batches(encoder.images, batches, device, exact=True):
                features.append(embedded.copy())  # a view would keep all of a batch's tokens
                progress.update(len(embedded))
    except ModelError as error:
        raise ValueError(f"The backbone {backbone} failed. {error}") from error
    return np.concatenate(features)


def _loaded(backbone: Backbone, checkpoint: Location | None, device: torch.device) -> Encoder:
    if checkpoint is not None and not Path(checkpoint).is_dir():
        raise ValueError(f"The backbone's checkpoint must be a folder, unlike {checkpoint}.")
    path = None if checkpoint is None else str(checkpoint)
    library = import_module(LIBRARIES[backbone.library].module)
    encoder: Encoder = library.load(Model(backbone.library, backbone.name, path=path), device)
    if (digest := encoder.digest()) != backbone.weights:
        raise ValueError(
            f"These weights of {backbone} are not the study's: their SHA-256 starts with "
            f"{digest[:12]}, and not {backbone.weights[:12]}. Give the folder of the study's "
            "checkpoint (--backbone), or run the study again."
        )
    return encoder
