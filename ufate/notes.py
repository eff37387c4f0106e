"""Notes: what a user should know of an input or a result, though it is no error.

A result keeps the notes that arose while it was made, and its report shows them. A Python caller
also gets each as a warning, and a command logs it. Each thread and task has its own listener.
"""

import contextlib
import logging
import os
import sys
import traceback
import warnings
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from contextvars import ContextVar
from itertools import takewhile
from pathlib import Path

Listener = Callable[[str], None]

OUR_FILES = f"{Path(__file__).parent}{os.sep}", contextlib.__file__


def _as_warning(note: str) -> None:
    """The warning names the line that called into ufate, however deep the note arose."""
    files = (frame.f_code.co_filename for frame, _ in traceback.walk_stack(sys._getframe()))
    inside = takewhile(lambda file: file.startswith(OUR_FILES), files)
    warnings.warn(note, stacklevel=len(list(inside)) + 1)


_LISTENER: ContextVar[Listener] = ContextVar("listener", default=_as_warning)


def add_note(note: str) -> None:
    _LISTENER.get()(note)


def recorded_notes() -> AbstractContextManager[list[str]]:
    """For a result. Whoever was listening still hears of each, once."""
    return _listening(_LISTENER.get())


def logged_notes() -> AbstractContextManager[list[str]]:
    """For a command, which shows each at once."""
    return _listening(lambda note: logging.getLogger("ufate").warning("Warning: %s", note))


def discarded_notes() -> AbstractContextManager[list[str]]:
    """For work that the user did not ask for."""
    return _listening(lambda note: None)


@contextmanager
def _listening(pass_on: Listener) -> Iterator[list[str]]:
    notes: list[str] = []

    def record(note: str) -> None:
        if note not in notes:
            notes.append(note)
            pass_on(note)

    token = _LISTENER.set(record)
    try:
        yield notes
    finally:
        _LISTENER.reset(token)
