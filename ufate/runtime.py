"""For work that takes long: progress bars, limits on threads, memory, and reading ahead."""

import ctypes
import sys
from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, contextmanager
from contextvars import ContextVar
from functools import cache
from typing import TypeVar

import scipy.linalg  # noqa: F401  so that the limit on threads reaches the BLAS that it brings
from threadpoolctl import ThreadpoolController
from tqdm import tqdm

MALLOC = {-1: 2**30, -3: 2**25}  # glibc's M_TRIM_THRESHOLD, and the most for M_MMAP_THRESHOLD

Item = TypeVar("Item")
_SHOWN = ContextVar("shown", default=False)


@contextmanager
def showing_progress() -> Iterator[None]:
    """The commands show progress bars, and the library does not."""
    token = _SHOWN.set(True)
    try:
        yield
    finally:
        _SHOWN.reset(token)


def tracked(
    items: Iterable[Item], phase: str, unit: str, total: int | None = None, delay: float = 0
) -> Iterator[Item]:
    """With a `delay`, there is no bar unless the phase lasts that many seconds."""
    if not _SHOWN.get():
        return iter(items)
    bar = tqdm(items, desc=phase, total=total, unit=f" {unit}", delay=delay, mininterval=0.5)
    return iter(bar)


def one_thread() -> AbstractContextManager[object]:
    """Our matrices are too small to gain from more, and results then don't depend on the cores."""
    return _libraries().limit(limits=1)


@cache
def _libraries() -> ThreadpoolController:
    """Finding them takes longer than deciding a row."""
    return ThreadpoolController()


def keep_freed_memory() -> None:
    """Or each layer's output is handed back to the kernel, and faulted in again page by page."""
    if sys.platform == "linux":
        for setting, size in MALLOC.items():
            ctypes.CDLL(None).mallopt(setting, size)


def prefetched(items: Iterator[Item]) -> Iterator[Item]:
    """Reads the next item while this one is in use."""
    with ThreadPoolExecutor(1) as reader:
        following = reader.submit(next, items, None)
        while (item := following.result()) is not None:
            following = reader.submit(next, items, None)
            yield item
