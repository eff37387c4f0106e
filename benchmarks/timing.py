"""Time and memory, for ratios within one run."""

import multiprocessing
import os
import re
import time
from collections.abc import Callable
from pathlib import Path


def best_times(*jobs: Callable[[], object], repeats: int = 5) -> list[float]:
    """Each job's least time in seconds. They take turns, so that a slow spell hits them all."""
    times = [[seconds(job) for job in jobs] for _ in range(repeats)]
    return [min(column) for column in zip(*times, strict=True)]


def seconds(job: Callable[[], object]) -> float:
    start = time.perf_counter()
    job()
    return time.perf_counter() - start


def peak_megabytes(job: Callable[[], object]) -> tuple[float, float]:
    """Resident memory before the job and at its peak, as Linux reports them."""

    def status(field: str) -> float:
        kilobytes = re.findall(rf"{field}:\s*(\d+)", Path("/proc/self/status").read_text())[0]
        return int(kilobytes) / 1024

    Path("/proc/self/clear_refs").write_text("5")  # resets the peak
    before = status("VmRSS")
    job()
    return before, status("VmHWM")


def in_own_process(measure: Callable[[int], float], sizes: list[int]) -> list[float]:
    # Freed blocks go straight back to the system, so that the peak counts live memory alone.
    os.environ["MALLOC_MMAP_THRESHOLD_"] = "65536"
    with multiprocessing.get_context("spawn").Pool(1, maxtasksperchild=1) as pool:
        return pool.map(measure, sizes, chunksize=1)


def verdict(name: str, value: float, at_most: float) -> bool:
    met = value <= at_most
    print(f"{name}: {value:.3f} (target: at most {at_most}; {'met' if met else 'MISSED'})")
    return met
