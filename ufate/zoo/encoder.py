"""A loaded model, and its features of every image in an archive."""

import logging
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Self

import numpy as np
import torch
from PIL.Image import Image
from torch import Tensor
from torchvision.transforms import Compose, ToTensor
from tqdm import tqdm

from ufate.data import archive
from ufate.zoo.failures import ModelError


@dataclass(frozen=True)
class Encoder:
    """The model's own transform and, if it reads text, its own tokenizer are inside."""

    crop: Callable[[Image], Image]
    images: Callable[[Tensor], Tensor]  # from the crops' bytes, [image, channel, height, width]
    parameters: float  # millions
    texts: Callable[[list[str]], Tensor] | None = None

    @classmethod
    def of(
        cls,
        transform: Compose,
        network: Callable[[Tensor], Tensor],
        parameters: float,
        texts: Callable[[list[str]], Tensor] | None = None,
    ) -> Self:
        """The transform's arithmetic is far quicker on a whole batch, and on the model's device."""
        steps = getattr(transform, "transforms", [])
        cut = next((i for i, step in enumerate(steps) if isinstance(step, ToTensor)), None)
        if cut is None:
            raise ModelError("Its transform does not give one tensor of pixels.")
        normalise = Compose(steps[cut + 1 :])

        def images(pixels: Tensor) -> Tensor:
            return network(normalise(pixels.float().div_(255)))

        return cls(Compose(steps[:cut]), images, parameters, texts)


def millions(module: torch.nn.Module) -> float:
    return round(sum(weights.numel() for weights in module.parameters()) / 1e6, 2)


@torch.inference_mode()
def embed_images(
    encoder: Encoder, images: Path, device: torch.device, batch_size: int
) -> np.ndarray:
    """When memory runs out, the batch is halved for the rest of the images."""
    features, size = [], batch_size
    with tqdm(total=archive.count(images), unit="image", mininterval=5) as progress:
        for waiting in _batches(encoder, images, batch_size):
            while len(waiting):
                batch = waiting[:size]
                try:
                    found = encoder.images(batch.to(device))
                except (RuntimeError, MemoryError) as error:
                    if not _is_out_of_memory(error):
                        raise
                    if (size := len(batch) // 2) == 0:
                        raise ModelError("One image does not fit in memory.") from error
                    logging.getLogger(__name__).warning("Out of memory: batches of %d now.", size)
                    continue
                if not isinstance(found, Tensor) or found.ndim != 2:
                    raise ModelError("It does not give one vector of features for each image.")
                # Left on the device, so that a GPU works while the next batch is decoded.
                # A transformer gives a view of all its tokens, which the copy lets go.
                features.append(found.clone())
                waiting = waiting[len(batch) :]
                progress.update(len(batch))
    return finite(torch.cat([each.cpu() for each in features]))


def finite(features: Tensor) -> np.ndarray:
    if not features.isfinite().all():
        raise ModelError("Its features are not finite.")
    return features.float().cpu().numpy()


def _is_out_of_memory(error: Exception) -> bool:
    on_the_cpu = "can't allocate memory" in str(error)
    return on_the_cpu or isinstance(error, torch.OutOfMemoryError | MemoryError)


def _batches(encoder: Encoder, images: Path, size: int) -> Iterator[Tensor]:
    def prepared(image: tuple[str, bytes]) -> np.ndarray:
        return np.asarray(encoder.crop(archive.decode(*image)))

    encoded = archive.encoded(images)
    with ThreadPoolExecutor(torch.get_num_threads()) as pool:
        while block := list(islice(encoded, size)):
            pixels = torch.from_numpy(np.stack(list(pool.map(prepared, block))))
            yield pixels.permute(0, 3, 1, 2)  # channels last
