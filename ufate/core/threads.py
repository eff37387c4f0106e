"""One thread for each product of matrices.

Ours are too small to gain from more, and the numbers then don't depend on the number of cores.
"""

from contextlib import AbstractContextManager
from functools import cache

from threadpoolctl import ThreadpoolController


def one_thread() -> AbstractContextManager[object]:
    return _libraries().limit(limits=1)


@cache
def _libraries() -> ThreadpoolController:
    """Finding them takes longer than deciding a row."""
    import scipy.linalg  # noqa: F401  it brings a BLAS of its own

    return ThreadpoolController()
