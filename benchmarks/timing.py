"""Timing for ratios within one run."""

import time
from collections.abc import Callable


def best_times(*jobs: Callable[[], object], repeats: int = 5) -> list[float]:
    """Each job's least time in seconds. They take turns, so that a slow spell hits them all."""
    times = [[seconds(job) for job in jobs] for _ in range(repeats)]
    return [min(column) for column in zip(*times, strict=True)]


def seconds(job: Callable[[], object]) -> float:
    start = time.perf_counter()
    job()
    return time.perf_counter() - start


def verdict(name: str, value: float, at_most: float) -> bool:
    met = value <= at_most
    print(f"{name}: {value:.3f} (target: at most {at_most}; {'met' if met else 'MISSED'})")
    return met
