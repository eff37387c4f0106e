"""A loaded model, and its features of every image of a dataset."""

import logging
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Any, Self

import numpy as np
import torch
from torch import Tensor
from torchvision.transforms import CenterCrop, Compose, Resize, ToTensor, v2
from tqdm import tqdm

from ufate.data import archive
from ufate.runtime import prefetched
from ufate.zoo.failures import ModelError, blaming_the_model

TO_RGB = ("_convert_to_rgb", "MaybeConvertMode")  # OpenCLIP's, and our images are RGB already


@dataclass(frozen=True)
class Encoder:
    """The model's own transform is inside. Images are bytes [image, channel, height, width]."""

    crop: Callable[[Tensor], Tensor]
    images: Callable[[Tensor], Tensor]  # from the crops
    parameters: float  # millions
    texts: Callable[[Tensor], Tensor] | None = None  # from tokens

    @classmethod
    def of(
        cls,
        transform: Compose,
        network: Callable[[Tensor], Tensor],
        parameters: float,
        texts: Callable[[Tensor], Tensor] | None = None,
    ) -> Self:
        """The transform's arithmetic is far quicker on a whole batch, and on the model's device."""
        steps = getattr(transform, "transforms", [])
        cut = next((i for i, step in enumerate(steps) if isinstance(step, ToTensor)), None)
        if cut is None:
            raise ModelError("Its transform does not give one tensor of pixels.")
        normalise, blamed = Compose(steps[cut + 1 :]), blaming_the_model()

        def images(pixels: Tensor) -> Tensor:
            return blamed(network)(normalise(pixels.float().div_(255)))

        return cls(_on_tensors(steps[:cut]), images, parameters, texts and blamed(texts))


def _on_tensors(steps: Sequence[Any]) -> Callable[[Tensor], Tensor]:
    """torch resizes as Pillow does, to within a level or two, and several times as fast."""

    def by_pillow(pixels: Tensor) -> Tensor:
        own = Compose([v2.ToPILImage(), *steps, v2.PILToTensor()])
        return torch.stack([own(image) for image in pixels.cpu()])

    quick: list[Any] = []
    for step in steps:
        if type(step) is Resize and step.interpolation.value in ("bilinear", "bicubic"):
            quick.append(v2.Resize(step.size, step.interpolation, step.max_size, antialias=True))
        elif type(step) is CenterCrop:
            quick.append(step)
        elif getattr(step, "__name__", type(step).__name__) not in TO_RGB:
            return by_pillow
    return Compose(quick)


def millions(module: torch.nn.Module) -> float:
    return round(sum(weights.numel() for weights in module.parameters()) / 1e6, 2)


@torch.inference_mode()
def embed_images(
    encoder: Encoder, images: Path, device: torch.device, batch_size: int
) -> np.ndarray:
    """`images` is an archive, or a store of whole images that were decoded already.

    When memory runs out, the batch is halved for the rest of them.
    """
    if images.suffix == ".npy":
        store = np.load(images, mmap_mode="r")
        total, crop, batches = len(store), encoder.crop, _read(store, batch_size)
    else:
        total, crop = archive.count(images), Compose([])
        batches = cropped(encoder.crop, images, batch_size)
    features, done, size = np.empty((total, 0), np.float32), 0, batch_size
    with tqdm(total=total, unit="image", mininterval=5) as progress:
        for waiting in prefetched(batches):
            while len(batch := waiting[:size]):
                try:
                    found = finite(encoder.images(crop(batch.to(device)).to(device)))
                except (RuntimeError, MemoryError) as error:
                    if not _is_out_of_memory(error) or (size := len(batch) // 2) == 0:
                        raise
                    logging.getLogger(__name__).warning("Out of memory: batches of %d now.", size)
                    continue
                if not done:
                    features = np.empty((total, found.shape[1]), np.float32)
                features[done : done + len(batch)] = found
                done, waiting = done + len(batch), waiting[len(batch) :]
                progress.update(len(batch))
    return features


def finite(features: Any) -> np.ndarray:
    if not isinstance(features, Tensor) or features.ndim != 2:
        raise ModelError("It does not give one vector of features for each input.")
    if not np.isfinite(found := features.float().cpu().numpy()).all():
        raise ModelError("Its features are not finite.")
    return found


def cropped(crop: Callable[[Tensor], Tensor], images: Path, size: int) -> Iterator[Tensor]:
    """Batches from an archive, on all of the job's threads."""

    def prepared(image: tuple[str, bytes]) -> Tensor:
        pixels = torch.from_numpy(np.array(archive.decode(*image)))
        return crop(pixels[None].permute(0, 3, 1, 2)).permute(0, 2, 3, 1)

    encoded, threads = archive.encoded(images), torch.get_num_threads()
    with ThreadPoolExecutor(threads) as pool:
        while block := list(islice(encoded, size)):
            yield torch.cat(list(pool.map(prepared, block))).permute(0, 3, 1, 2)  # channels last


def _read(store: np.ndarray, size: int) -> Iterator[Tensor]:
    for start in range(0, len(store), size):
        yield torch.from_numpy(np.array(store[start : start + size])).permute(0, 3, 1, 2)


def _is_out_of_memory(error: Exception) -> bool:
    on_the_cpu = "can't allocate memory" in str(error)
    return on_the_cpu or isinstance(error, torch.OutOfMemoryError | MemoryError)
