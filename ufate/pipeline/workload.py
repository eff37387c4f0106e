"""How much a plan has to compute and to store, and what its GPU jobs ask for on a first attempt.

All of it is known before any image is downloaded.
"""

import math
import os
import subprocess
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache
from itertools import takewhile
from pathlib import Path
from typing import NamedTuple

from pyarrow import parquet

from ufate.data.image_set import read_labels
from ufate.methods.registry import REFERENCE
from ufate.pipeline.plan import Config, Plan, RunName
from ufate.pipeline.zoo_plan import ZooPlan

MEGABYTE = 2**20
# The published datasets' images in each part, and the bytes of one when decoded.
PUBLISHED = {
    "celeba": {"train": 162_770, "validation": 19_867, "test": 19_962},
    "fairface": {"train": 86_744, "test": 10_954},
}
DECODED = {"celeba": 3 * 178 * 218, "fairface": 3 * 448 * 448}
TYPICAL_WIDTH = 1024  # of a pretrained model's features


class Amount(NamedTuple):
    base: float
    rates: Mapping[str, float]  # for each megabyte of an input, or each million parameters

    def at(self, **sizes: float) -> int:
        return math.ceil(self.base + sum(rate * sizes[name] for name, rate in self.rates.items()))


# A store of pixels is mapped, not loaded, but a job that may cache it reads it only once.
TRAIN_MEMORY = Amount(2500, {"task": 200, "source": 1})
TRAIN_MINUTES = Amount(15, {"task": 10, "source": 0.01})
EVIDENCE_MEMORY = Amount(2500, {"pixels": 1})
EVIDENCE_MINUTES = Amount(30, {"pixels": 0.04})
EMBED_MEMORY = Amount(8000, {"parameters": 12})
EMBED_MINUTES = Amount(60, {"parameters": 0.3})
EMBED_THREADS = 8  # which decode the images


def nvidia_smi(*fields: str) -> list[str]:
    """A line for each card, and none without a driver. Unlike torch, it answers at once."""
    command = ["nvidia-smi", f"--query-gpu={','.join(fields)}", "--format=csv,noheader"]
    try:
        return subprocess.check_output(command, text=True, timeout=60).splitlines()
    except (OSError, subprocess.SubprocessError):
        return []


def count_cards() -> int:
    cards = nvidia_smi("name")
    visible = os.environ.get("CUDA_VISIBLE_DEVICES")
    if visible is None or not cards:
        return len(cards)
    # CUDA ignores all that follows an invalid entry.
    return len(list(takewhile(lambda name: name not in ("", "-1"), visible.split(","))))


class Rows(NamedTuple):
    stored: int  # images in its archive
    used: int
    training: int
    test: int


class Request(NamedTuple):
    memory: int
    minutes: int


@dataclass(frozen=True, eq=False)
class Workload:
    """The tasks that are tables must have been prepared."""

    plan: Plan
    zoo: ZooPlan

    def task_file(self, task: str) -> Path:
        return Path(self.plan.config["results"], task, "task.parquet")

    @cache  # noqa: B019
    def rows(self, task: str) -> Rows:
        settings = self.plan.task(task)
        split = self.plan.config["split"]
        training_share = 1 - split["validation"] - split["test"]
        test_share = split["test"]
        if not self.plan.has_images(task):
            stored = parquet.read_metadata(self.task_file(task)).num_rows
        elif settings["dataset"] in PUBLISHED:
            first_rows = settings.get("first_rows", {})
            parts = {
                part: min(size, first_rows.get(part, size))
                for part, size in PUBLISHED[settings["dataset"]].items()
            }
            stored = sum(parts.values())
            training_share = parts["train"] / stored
            if "validation" not in parts:  # then it is carved from the training rows
                training_share *= 1 - split["validation"]
            test_share = parts["test"] / stored
        else:
            labels, _ = read_labels(**self.plan.source(task)["options"])
            stored = len(labels)
        used = min(stored, settings.get("max_rows", stored))
        return Rows(stored, used, round(used * training_share), round(used * test_share))

    def training_jobs(self, task: str) -> dict[str, int]:
        """By method."""
        runs = self.plan.runs(task)
        jobs = Counter(run.method for run in runs if self.plan.kind(run.method) == "network")
        if any(self.plan.takes_features(task, run.method) for run in runs):
            jobs[REFERENCE] = len(self.plan.config["seeds"])
        return dict(jobs)

    def settings(self, task: str, method: str) -> Config:
        """Of the method's slowest kind of run: that with the most strata."""
        notions = self.plan.config["notions"]
        notion = "eoo" if "eoo" in notions else notions[0]
        return self.plan.training(task, RunName(method, notion, 0.5, 0))

    def fitted_rows(self, task: str, method: str) -> int:
        in_sample = self.settings(task, method)["protocol"] == "in-sample"
        return self.rows(task).used if in_sample else self.rows(task).training

    def pixel_bytes(self, task: str) -> int:
        if not self.plan.fine_tunes(task):
            return 0
        side = self.plan.task(task)["image_size"]
        return 3 * side**2 * self.rows(task).stored

    def embedded_images(self, slug: str) -> int:
        """About how many, over all of its jobs."""
        images_by_source = {}
        for task in self.zoo.tasks_of(slug):
            rows = self.rows(task)
            besides_test = self.zoo.rows_besides_test(slug, task)
            if besides_test is None:
                images = rows.stored
            else:
                images = rows.test + min(besides_test, rows.used - rows.test)
            images_by_source[self.plan.source_name(task)] = images
        return sum(images_by_source.values())

    def largest_request(self) -> Request:
        requests = []
        for task in self.plan.config["tasks"]:
            pixels = self.pixel_bytes(task) / MEGABYTE
            sizes = {"task": 1.0, "source": pixels, "pixels": pixels}
            if pixels:
                requests.append((EVIDENCE_MEMORY, EVIDENCE_MINUTES, sizes))
            elif not self.plan.has_images(task):
                sizes["task"] = self.task_file(task).stat().st_size / MEGABYTE
            else:
                sizes["source"] = 4 * TYPICAL_WIDTH * self.rows(task).used / MEGABYTE
            requests.append((TRAIN_MEMORY, TRAIN_MINUTES, sizes))
        for model in self.zoo.embedded.values():
            sizes = {"parameters": model.size}
            requests.append((EMBED_MEMORY, EMBED_MINUTES, sizes))
        return Request(
            memory=max(memory.at(**sizes) for memory, _, sizes in requests),
            minutes=max(minutes.at(**sizes) for _, minutes, sizes in requests),
        )

    def result_bytes(self, archives: int, run_bytes: dict[str, dict[str, float]]) -> float:
        """`archives` is the size of the images' files, and `run_bytes` of a run's, by method."""
        tasks = self.plan.config["tasks"]
        zoo = self.plan.config["zoo"]
        stores = {(self.plan.source_name(task), self.pixel_bytes(task)) for task in tasks}
        total: float = archives + sum(size for _, size in stores)
        for task in tasks:
            for method, n_jobs in self.training_jobs(task).items():
                total += n_jobs * run_bytes[task][method]
        sizes = sorted(model.size for model in self.zoo.embedded.values() if not model.path)
        # A CLIP model's text tower is about as large as its image tower.
        total += 2 * 4e6 * sum(sizes[-zoo["max_on_disk"] :])
        images = sorted(map(self.embedded_images, self.zoo.embedded), reverse=True)
        if not zoo["keep_embeddings"]:
            images = images[: zoo["max_on_disk"]]
        total += 4 * TYPICAL_WIDTH * sum(images)
        if zoo["decode_once"]:
            task_of_source = {self.plan.source_name(task): task for task in self.zoo.tasks}
            for task in task_of_source.values():
                image_bytes = DECODED.get(self.plan.task(task)["dataset"], DECODED["fairface"])
                total += image_bytes * self.rows(task).stored
        return total
