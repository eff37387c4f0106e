"""Warnings as a list of sentences, which go to the user at once and into the report."""

import logging
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any


@contextmanager
def noting() -> Iterator[list[str]]:
    notes: list[str] = []

    def note(message: Warning | str, category: type[Warning], *_: Any, **__: Any) -> None:
        if str(message) not in notes:
            logging.getLogger("ufate").warning("Warning: %s", message)
            if category is UserWarning:
                notes.append(str(message))

    with warnings.catch_warnings():
        warnings.simplefilter("always", UserWarning)
        warnings.showwarning = note
        yield notes
