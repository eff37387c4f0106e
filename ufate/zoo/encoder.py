"""A loaded model, and its features of every image of a dataset."""

import hashlib
import logging
import os
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Any, BinaryIO, Self

import numpy as np
import torch
from torch import Tensor
from torchvision.transforms import CenterCrop, Compose, Resize, ToTensor, v2
from tqdm import tqdm

from ufate.data import archive
from ufate.data.image_set import Encoded
from ufate.runtime import keep_freed_memory, prefetched
from ufate.zoo.failures import ModelError, blaming_the_model

TO_RGB = ("_convert_to_rgb", "MaybeConvertMode")  # OpenCLIP's, and our images are RGB already
CPU_VALUES = 400_000  # of a thread's batch of crops. With more, its work leaves the cache
MIN_COSINE = 0.9995  # on one batch, so that 0.999 holds on the rest
MAX_NOISE = 0.01  # of a vector's length. A GPU rounds otherwise for each size of batch

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Encoder:
    """The model's own transform is inside. Images are bytes [image, channel, height, width]."""

    crop: Callable[[Tensor], Tensor]
    images: Callable[[Tensor], Tensor]  # from the crops
    parameters: float  # millions
    texts: Callable[[Tensor], Tensor] | None = None  # from tokens
    weights: Sequence[Tensor] = ()  # as its checkpoint has them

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
        normalise = Compose(steps[cut + 1 :])
        blamed = blaming_the_model()

        def images(pixels: Tensor) -> Tensor:
            return blamed(network)(normalise(pixels.float().div_(255)))

        if texts is not None:
            texts = blamed(texts)
        return cls(_on_tensors(steps[:cut]), images, parameters, texts)

    def digest(self) -> str:
        """The SHA-256 of its weights, whatever their names, their order and their file's format."""
        digests = [
            hashlib.sha256(weights.float().cpu().numpy().tobytes()).digest()
            for weights in self.weights
            if weights.is_floating_point()
        ]
        return hashlib.sha256(b"".join(sorted(digests))).hexdigest()

    def check_repeatable(self, device: torch.device) -> None:
        """Some models mask an image at random, or let the others in its batch change it."""
        generator = torch.Generator().manual_seed(0)
        pixels = torch.randint(256, (2, 3, 8, 8), generator=generator, dtype=torch.uint8)
        crops = self.crop(pixels.repeat_interleave(8, 2).repeat_interleave(8, 3)).to(device)
        check_alone_and_together(self.images, crops, "an image")


def check_alone_and_together(embed: Callable[[Tensor], Tensor], inputs: Tensor, one: str) -> None:
    together, again, alone = (finite(embed(batch)) for batch in (inputs, inputs, inputs[:1]))
    most = MAX_NOISE * np.linalg.norm(together[0])
    if np.linalg.norm(again[0] - together[0]) > most:
        raise ModelError(f"It gives {one} other features each time.")
    if np.linalg.norm(alone[0] - together[0]) > most:
        raise ModelError(f"It gives {one} other features alone than among others.")


def _on_tensors(steps: Sequence[Any]) -> Callable[[Tensor], Tensor]:
    """torch resizes as Pillow does, to within a level or two, and several times as fast."""

    def by_pillow(pixels: Tensor) -> Tensor:
        transform = Compose([v2.ToPILImage(), *steps, v2.PILToTensor()])
        return torch.stack([transform(image) for image in pixels.cpu()])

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


@torch.no_grad()
def embed_images(
    encoder: Encoder,
    images: Path,
    device: torch.device,
    batch_size: int,
    rows: np.ndarray | None = None,
    journal: Path | None = None,
    exact: bool = False,
) -> np.ndarray:
    """`images` is an archive, or a store of whole images that were decoded already.

    Args:
        batch_size: It is halved whenever memory runs out.
        rows: The places of the images to embed, in rising order. By default all.
        journal: A file that gets each batch, and from which a killed job goes on.
        exact: Never in bfloat16, so that any machine gives a new image the same features.
    """
    keep_freed_memory()
    store = np.load(images, mmap_mode="r") if images.suffix == ".npy" else None
    if rows is None:
        rows = np.arange(archive.count(images) if store is None else len(store))
    features = np.empty((len(rows), 0), np.float32)
    done = 0

    def keep(embedded: np.ndarray) -> None:
        nonlocal features, done
        if done == 0:  # the first batch tells the width
            features = np.empty((len(rows), embedded.shape[1]), np.float32)
        features[done : done + len(embedded)] = embedded
        done += len(embedded)

    # While an outer autocast is open, and outside inference mode, weights are cast only once.
    with torch.autocast("cpu", enabled=False), (journal or Path(os.devnull)).open("a+b") as file:
        if journal:
            for embedded in _written(file):
                keep(embedded)
        if store is None:
            batches = cropped(encoder.crop, archive.encoded_at(images, rows[done:]), batch_size)
        else:
            uncropped = _read(store, rows[done:], batch_size)
            batches = (encoder.crop(batch.to(device)) for batch in uncropped)
        with tqdm(total=len(rows), initial=done, unit="image", mininterval=5) as progress:
            for embedded in embedded_batches(encoder.images, prefetched(batches), device, exact):
                keep(embedded)
                if journal:
                    np.save(file, embedded)
                    file.flush()
                progress.update(len(embedded))
                _announce(progress, len(embedded))
    return features


def embedded_batches(
    network: Callable[[Tensor], Tensor],
    batches: Iterator[Tensor],
    device: torch.device,
    exact: bool,
) -> Iterator[np.ndarray]:
    may_use_bfloat16 = not exact and device.type == "cpu" and _has_bfloat16()
    quickest = None if may_use_bfloat16 else network  # None until the first batch has decided
    size = 0
    for waiting in batches:
        if size == 0:
            size = len(waiting)
            if device.type == "cpu":
                size = min(size, torch.get_num_threads() * (1 + CPU_VALUES // waiting[0].numel()))
        while len(waiting) > 0:
            batch = waiting[:size]
            try:
                if quickest is None:
                    quickest = _mixed_if_close(network, waiting.split(size))
                features = finite(quickest(batch.to(device)))
            except (RuntimeError, MemoryError) as error:
                if not _is_out_of_memory(error) or len(batch) == 1:
                    raise
                size = len(batch) // 2
                log.warning("Out of memory: batches of %d now.", size)
                continue
            yield features
            waiting = waiting[len(batch) :]


def _mixed_if_close(
    network: Callable[[Tensor], Tensor], batches: Sequence[Tensor]
) -> Callable[[Tensor], Tensor]:
    """In bfloat16, if these images' features hardly change."""
    mixed = torch.autocast("cpu", torch.bfloat16)(network)
    for batch in batches:
        exact = torch.tensor(finite(network(batch)))
        rounded = torch.tensor(finite(mixed(batch)))
        if torch.cosine_similarity(exact, rounded).min() < MIN_COSINE:
            return network
    return mixed


def _has_bfloat16() -> bool:
    return bool(torch.cpu._is_avx512_bf16_supported())


def _written(file: BinaryIO) -> Iterator[np.ndarray]:
    """A journal's batches. One that a kill cut short is dropped."""
    end_of_whole_batches = file.seek(0)
    with suppress(EOFError, ValueError):
        while True:
            yield np.load(file)
            end_of_whole_batches = file.tell()
    file.truncate(end_of_whole_batches)


def _announce(progress: tqdm, latest: int) -> None:
    """The bar goes to the job's log, so a long job also tells the terminal of each tenth."""
    tenths_before = 10 * (progress.n - latest) // progress.total
    tenths_now = 10 * progress.n // progress.total
    if tenths_before < tenths_now < 10 and progress.format_dict["elapsed"] > 60:
        print(f"Embedded {progress.n:,} of {progress.total:,} images.", flush=True)


def finite(features: Any) -> np.ndarray:
    if not isinstance(features, Tensor) or features.ndim != 2:
        raise ModelError("It does not give one vector of features for each input.")
    array = features.float().cpu().numpy()
    if not np.isfinite(array).all():
        raise ModelError("Its features are not finite.")
    return array


def cropped(crop: Callable[[Tensor], Tensor], encoded: Encoded, size: int) -> Iterator[Tensor]:
    """In batches, on all of the job's threads."""

    def prepared(image: tuple[str, bytes]) -> Tensor:
        pixels = torch.from_numpy(np.array(archive.decode(*image)))
        return crop(pixels[None].permute(0, 3, 1, 2)).permute(0, 2, 3, 1)

    with ThreadPoolExecutor(torch.get_num_threads()) as pool:
        while block := list(islice(encoded, size)):
            yield torch.cat(list(pool.map(prepared, block))).permute(0, 3, 1, 2)  # channels last


def _read(store: np.ndarray, rows: np.ndarray, size: int) -> Iterator[Tensor]:
    for start in range(0, len(rows), size):
        yield torch.from_numpy(np.array(store[rows[start : start + size]])).permute(0, 3, 1, 2)


def _is_out_of_memory(error: Exception) -> bool:
    on_the_cpu = "can't allocate memory" in str(error)
    return on_the_cpu or isinstance(error, torch.OutOfMemoryError | MemoryError)
