"""A notion of fairness is a list of strata in which predictions must not depend on the group."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from ufate.checks import check_choice, listing

NOTIONS = ("dp", "eo", "eoo")

Strata = NDArray[np.bool_]


def strata_of(notion: str, classes: tuple[Any, ...], positive: int | None) -> Strata:
    """One row a stratum, marking the true classes whose rows belong to it."""
    check_choice("notion", notion, NOTIONS)
    each_class = np.eye(len(classes), dtype=bool)
    if notion == "dp":
        return np.ones((1, len(classes)), dtype=bool)
    if notion == "eoo":
        return each_class
    if positive is None:
        raise ValueError(
            f"The notion 'eo' needs a positive class, and none is evident among "
            f"{listing(classes)}. Name it with pos_label (--positive), or leave this notion out."
        )
    return each_class[[positive]]
