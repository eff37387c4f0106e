"""Telling a model's failure, which becomes a row of a table, from the machine's, which fails the
job so that it is tried again. A missing package is the machine's."""

import errno
import re
import ssl
from collections.abc import Iterator
from contextlib import contextmanager
from urllib.error import HTTPError, URLError

# torch, transformers and the hub's libraries in Rust give these only as text.
MACHINE_SIGNS = re.compile(
    r"CUDA|cuDNN|CUDNN_|CUBLAS_|out of memory|allocate memory|\(os error (?!2\))|CAS service"
    r"|pip install|have \w+( or \w+)? installed"
)
# The hub's HTTP library differs between its releases, so its errors go by name.
NETWORK_ERRORS = {"TransportError", "ConnectionError", "Timeout", "ChunkedEncodingError"}


class ModelError(Exception):
    """It is gated, missing or broken."""


@contextmanager
def blaming_the_model() -> Iterator[None]:
    """For calls into a model's library, and never around code of our own."""
    try:
        yield
    except Exception as error:
        if any(map(_is_the_machines, _causes(error))):
            raise
        reason = " ".join(str(error).split())[:300]
        raise ModelError(f"{type(error).__name__}: {reason}") from error


def _causes(error: BaseException | None) -> Iterator[BaseException]:
    """Libraries wrap what went wrong in errors of their own."""
    while error:
        yield error
        error = error.__cause__ or error.__context__


def _is_the_machines(error: BaseException) -> bool:
    kinds = {kind.__name__ for kind in type(error).__mro__}
    if "OfflineModeIsEnabled" in kinds:  # the model wants a file that its library never fetched
        return False
    status = getattr(getattr(error, "response", None), "status_code", None)
    if status := error.code if isinstance(error, HTTPError) else status:
        return status >= 500 or status in (408, 429)
    return (
        isinstance(error, ImportError | MemoryError | TimeoutError | URLError | ssl.SSLError)
        or bool(kinds & {*NETWORK_ERRORS, "OutOfMemoryError", "AcceleratorError"})
        or (isinstance(error, OSError) and error.errno not in (None, errno.ENOENT))
        or bool(MACHINE_SIGNS.search(str(error)))
    )
