"""Telling a model's failure, which becomes a row of a table, from the machine's, which fails the
job so that it is tried again. A missing package is the machine's."""

import errno
import re
import ssl
from collections.abc import Iterator
from contextlib import contextmanager
from urllib.error import HTTPError, URLError

# torch, transformers and the hub's Rust libraries show these faults only in an error's message.
MACHINE_SIGNS = re.compile(
    r"CUDA|cuDNN|CUDNN_|CUBLAS_|out of memory|allocate memory|\(os error (?!2\))|CAS service"
    r"|pip install|have \w+( or \w+)? installed"
)
# The hub's HTTP library differs between its releases, so its errors are matched by name.
NETWORK_ERRORS = {"TransportError", "ConnectionError", "Timeout", "ChunkedEncodingError"}
NETWORK_ERRORS |= {"FileMetadataError"}  # the answer was not the hub's, as a login page is not
# The hub itself says so, or offline the model wants a file that its library never fetched.
OF_THE_MODEL = {"GatedRepoError", "RepositoryNotFoundError", "OfflineModeIsEnabled"}
REFUSALS = (401, 403, 407)
DEVICE_ERRORS = {"OutOfMemoryError", "AcceleratorError"}


class ModelError(Exception):
    """The model is gated, missing or broken."""


@contextmanager
def blaming_the_model() -> Iterator[None]:
    """For calls into a model's library, and never around code of our own."""
    try:
        yield
    except Exception as error:
        if _is_the_machines(error):
            raise
        reason = " ".join(str(error).split())[:300]
        raise ModelError(f"{type(error).__name__}: {reason}") from error


def _causes(error: BaseException | None) -> Iterator[BaseException]:
    """Libraries wrap what went wrong in errors of their own."""
    while error:
        yield error
        error = error.__cause__ or error.__context__


def _is_the_machines(error: BaseException) -> bool:
    causes = list(_causes(error))
    if any(_class_names(cause) & OF_THE_MODEL for cause in causes):
        return False
    return any(map(_shows_the_machine, causes))


def _class_names(error: BaseException) -> set[str]:
    return {kind.__name__ for kind in type(error).__mro__}


def _shows_the_machine(error: BaseException) -> bool:
    status = _http_status(error)
    if status in REFUSALS:  # by a proxy, or of a bad token
        return True
    if status:
        return status >= 500 or status in (408, 429)  # a timeout, or too many requests
    if isinstance(error, ImportError | MemoryError | TimeoutError | URLError | ssl.SSLError):
        return True
    if _class_names(error) & (NETWORK_ERRORS | DEVICE_ERRORS):
        return True
    if isinstance(error, OSError) and error.errno not in (None, errno.ENOENT):
        return True
    return MACHINE_SIGNS.search(str(error)) is not None


def _http_status(error: BaseException) -> int | None:
    if isinstance(error, HTTPError):
        return error.code
    response = getattr(error, "response", None)
    return getattr(response, "status_code", None)
