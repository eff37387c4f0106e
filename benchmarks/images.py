"""Training on images and embedding them, as ratios within one run. The images are synthetic."""

import io
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any, cast

import numpy as np
import pandas as pd
import timm
import torch
import typer
from PIL import Image
from timm.data.config import resolve_model_data_config
from timm.data.transforms_factory import create_transform
from transformers import AutoImageProcessor, AutoModel

from benchmarks.timing import best_times, in_own_process, peak_megabytes, verdict
from ufate.data import archive
from ufate.inputs.builder import make_task
from ufate.inputs.spec import TaskSpec
from ufate.inputs.split import Split
from ufate.methods import runs
from ufate.methods.registry import METHODS
from ufate.methods.rows import StoredImages
from ufate.methods.runs import Inputs
from ufate.methods.training import Schedule, optimise
from ufate.pipeline.config import defaults
from ufate.zoo import timm_models, transformers_models
from ufate.zoo.catalogue import Model
from ufate.zoo.encoder import embed_images

BATCH, EMBED_BATCH, BACKBONE = 128, 32, "resnet18.a1_in1k"
DINO = "facebook/dinov2-small"
OPTIONS = {"cross-entropy": {}, "ufate-dst": {"rff_dim": 1000, "gamma": 1e-4, "solve": "epoch"}}


def photographs(n: int) -> Iterator[tuple[str, bytes]]:
    """Smooth noise at 224 pixels, as JPEG files of about the size of FairFace's."""
    generator = np.random.default_rng(0)
    for _ in range(n):
        blots = Image.fromarray(generator.integers(256, size=(10, 10, 3), dtype=np.uint8))
        blots.resize((224, 224)).save(content := io.BytesIO(), "JPEG")
        yield "", content.getvalue()


def store(folder: Path, n: int, size: int) -> None:
    archive.write_archive(photographs(n), folder / "images.parquet")
    archive.write_pixels(folder / "images.parquet", size, folder / "pixels.npy")


def megabytes_to_store(n: int) -> float:
    with tempfile.TemporaryDirectory() as folder:
        store(Path(folder), 2 * archive.BLOCK, 112)  # loads the libraries' code and buffers
        return peak_megabytes(lambda: store(Path(folder), n, 112))[1]


def training(folder: Path, n: int, device: torch.device) -> list[bool]:
    labels = pd.DataFrame({"y": np.arange(n) % 2, "s": np.arange(n) % 7})
    places = pd.DataFrame({"image": np.arange(n)})
    task = make_task(
        labels, TaskSpec(target="y", sensitive=[{"column": "s"}]), Split(test=0.1), features=places
    )
    extractor = defaults()["image_extractor"] | {"pretrained": False}
    inputs = Inputs.of_images(task, folder / "pixels.npy", extractor)
    rows, epochs = inputs.rows(task, device), []
    schedule = Schedule(epochs=1, batch_size=BATCH, learning_rate=1e-4, weight_decay=0)
    for method, options in OPTIONS.items():
        settings = {
            "class": ":".join(METHODS[method]),
            "notion": "eoo",
            "lam": 0.5,
            "options": options,
        }
        model = runs.build(task, inputs, settings | {"sensitive_kernel": "categorical"}, device)
        with torch.no_grad():
            model.to(device).start(rows[:BATCH])
        epochs.append(partial(optimise, model, rows, schedule))  # ends with the solve

    def load() -> None:
        for batch in rows.shuffled(n // BATCH):
            cast(StoredImages, batch.x[0]).load(device).float()

    plain, ufate, loading = best_times(*epochs, load, repeats=2)
    print(f"images a second: {n / plain:.0f} by cross-entropy, {n / ufate:.0f} by U-FaTE")
    return [
        verdict("a U-FaTE epoch / a plain one", ufate / plain, 1.2),
        verdict("loading / a U-FaTE epoch", loading / ufate, 0.1),
    ]


def timed(job: Callable[[], np.ndarray]) -> tuple[float, torch.Tensor]:
    start, found = time.perf_counter(), job()
    return time.perf_counter() - start, torch.tensor(found)


def extraction(folder: Path, n: int, device: torch.device) -> list[bool]:
    """Against a plain loop: each library's own transform and model, in batches of 32."""
    archive.write_archive(photographs(n), folder / "few.parquet")
    network: Any = timm.create_model(BACKBONE, pretrained=True, num_classes=0).eval().to(device)
    transform = create_transform(**resolve_model_data_config(network))
    tower, processor = (
        AutoModel.from_pretrained(DINO).to(device),
        AutoImageProcessor.from_pretrained(DINO),
    )
    loops: dict[str, Callable[[list[Image.Image]], Any]] = {
        BACKBONE: lambda batch: network(torch.stack(list(map(transform, batch))).to(device)),
        DINO: lambda batch: tower(**processor(batch, return_tensors="pt").to(device)).pooler_output,
    }

    @torch.inference_mode()
    def plain(name: str) -> np.ndarray:
        images = [archive.decode(*each) for each in archive.encoded(folder / "few.parquet")]
        batches = (images[start : start + EMBED_BATCH] for start in range(0, n, EMBED_BATCH))
        return torch.cat(list(map(loops[name], batches))).cpu().numpy()

    for loop in loops.values():  # the first call is slow
        loop([archive.decode(*each) for each in photographs(2)])
    # The plain loops go first, since ours changes how the process allocates memory.
    met, plains = [], {name: timed(partial(plain, name)) for name in loops}
    for name, library in {BACKBONE: timm_models, DINO: transformers_models}.items():
        encoder = library.load(Model("timm" if name == BACKBONE else "transformers", name), device)
        job = partial(embed_images, encoder, folder / "few.parquet", device, EMBED_BATCH)
        (theirs, expected), (ours, found) = plains[name], timed(job)
        cosine = torch.cosine_similarity(expected, found).min()
        print(f"{name}, images a second: {n / theirs:.1f} in a plain loop, and {n / ours:.1f} here")
        met += [
            verdict("our time / the loop's", ours / theirs, 1),
            verdict("1 − cosine, in thousandths", 1000 * (1 - float(cosine)), 1),
        ]
    return met


def main(images: int = 1280, size: int = 112, device: str = "cpu") -> None:
    with tempfile.TemporaryDirectory() as folder:
        store(Path(folder), images, size)
        met = training(Path(folder), images, torch.device(device))
        met += extraction(Path(folder), images // 2, torch.device(device))
    few, many = in_own_process(megabytes_to_store, [images // 2, 5 * images])
    print(f"peak memory to store the images: {few:.0f} MB, and {many:.0f} MB for ten times as many")
    met.append(verdict("memory at ten times the images", round(many / few, 2), 1))
    sys.exit(not all(met))


if __name__ == "__main__":
    typer.run(main)
