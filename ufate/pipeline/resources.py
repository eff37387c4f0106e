"""What the GPU jobs ask for on their first attempt, and the cards that this machine has."""

import math
import os
import subprocess
from collections.abc import Mapping
from itertools import takewhile
from typing import NamedTuple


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
    cards, visible = nvidia_smi("name"), os.environ.get("CUDA_VISIBLE_DEVICES")
    if visible is None or not cards:
        return len(cards)
    return len(list(takewhile(lambda name: name not in ("", "-1"), visible.split(","))))
