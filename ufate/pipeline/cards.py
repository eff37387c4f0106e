"""This machine's GPUs, for a process that has no time to import torch."""

import os
import subprocess
from itertools import takewhile


def nvidia_smi(*fields: str) -> list[str]:
    """A line for each card, and none without a driver."""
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
