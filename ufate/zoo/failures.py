"""Telling a model's failure, which becomes a row of a table, from ours, which fails the run."""

import errno
import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from ufate.data.archive import BrokenImageError

PACKAGE = Path(__file__).parents[1]


class ModelError(Exception):
    """It is gated, missing or broken."""


@contextmanager
def blaming_the_model() -> Iterator[None]:
    """Errors within the libraries are the model's. Those of our code, data or machine aren't."""
    try:
        yield
    except (ModelError, BrokenImageError):
        raise
    except Exception as error:
        origin = Path(traceback.extract_tb(error.__traceback__)[-1].filename)
        no_room = getattr(error, "errno", None) in (errno.ENOSPC, errno.EDQUOT)
        if no_room or "CUDA error" in str(error) or origin.is_relative_to(PACKAGE):
            raise
        reason = " ".join(str(error).split())[:300]
        raise ModelError(f"{type(error).__name__}: {reason}") from error
