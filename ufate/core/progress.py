"""Progress bars for the long phases of a command. The library shows none."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import TypeVar

Item = TypeVar("Item")
_SHOWN = ContextVar("shown", default=False)


@contextmanager
def showing_progress() -> Iterator[None]:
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
    from tqdm import tqdm

    return iter(tqdm(items, phase, total, unit=f" {unit}", delay=delay, mininterval=0.5))
