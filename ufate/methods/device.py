"""Where torch computes."""

import getpass
import logging
import os
import sys
import tempfile
from functools import cache
from itertools import count
from pathlib import Path
from typing import TypeVar

import torch
from filelock import BaseFileLock, FileLock, Timeout

from ufate.checks import check_choice

M = TypeVar("M", bound=torch.nn.Module)


def choose_device(device: str) -> torch.device:
    """With `cuda` a GPU must be there; `auto` says so when it falls back to the CPU.

    A card comes with its index. Each thread has its own current card, so a bare `cuda` would mean
    card 0 in a thread that reads ahead.
    """
    check_choice("device", device, ("auto", "cpu", "cuda"))
    if device == "cpu":
        return torch.device("cpu")
    if torch.cuda.is_available():
        return torch.device("cuda", torch.cuda.current_device())
    if device == "cuda":
        raise ValueError("device is 'cuda', but torch finds no CUDA device. Use 'auto' or 'cpu'.")
    logging.getLogger(__name__).warning("No CUDA device was found: computing on the CPU.")
    return torch.device("cpu")


def job_device(device: str) -> torch.device:
    """For a workflow's job, which beside others on one machine takes the least busy card."""
    # The rule logs stderr. A fall-back to the CPU should reach the terminal as well.
    if "UFATE_CPU_ANNOUNCED" not in os.environ:  # by the run, once for all its jobs
        logging.getLogger(__name__).addHandler(logging.StreamHandler(sys.stdout))
    chosen = choose_device(device)
    if chosen.type == "cpu" or torch.cuda.device_count() == 1:
        return chosen
    card, _ = _lock_a_card(torch.cuda.device_count())
    torch.cuda.set_device(card)
    return torch.device("cuda", card)


def channels_last(module: M) -> M:
    """The layout in which convolutions are quickest. torch's own `to` fails on a Conv3d."""
    for weights in module.parameters():
        if weights.ndim == 4:
            weights.data = weights.data.to(memory_format=torch.channels_last)
    return module


def hardware(device: torch.device) -> dict[str, object]:
    """What decides a job's rounding, for its provenance."""
    return {"device": device.type, "threads": torch.get_num_threads()}


@cache  # keeps the lock, which the system frees when the process ends, however it ends
def _lock_a_card(cards: int) -> tuple[int, BaseFileLock]:
    visible = os.environ.get("CUDA_VISIBLE_DEVICES")
    names = visible.split(",") if visible else range(cards)
    folder = Path(tempfile.gettempdir(), f"ufate-cards-{getpass.getuser()}")
    for slot in count():
        place_in_line, card = divmod(slot, cards)
        lock = FileLock(folder / f"{place_in_line}-{names[card]}".replace("/", "-"))
        try:
            lock.acquire(blocking=False)
        except Timeout:
            continue
        break
    return card, lock
