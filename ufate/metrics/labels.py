"""Classes and groups, coded as small integers."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ufate.checks import listing

Codes = NDArray[np.integer[Any]]


@dataclass(frozen=True, eq=False)
class Labels:
    """Row i has the label `names[codes[i]]`."""

    codes: Codes
    names: tuple[Any, ...]

    def __len__(self) -> int:
        return len(self.codes)

    def take(self, rows: np.ndarray) -> "Labels":
        return Labels(self.codes[rows], self.names)


def group_name(group: Any) -> Any:
    return " × ".join(map(str, group)) if isinstance(group, tuple | list) else group


def quoted(label: Any) -> str:
    return f"“{group_name(label)}”"


def check_has_positive(needer: str, classes: tuple[Any, ...], positive: int | None) -> None:
    if positive is None:
        raise ValueError(
            f"{needer} needs a positive class, and none is evident among {listing(classes)}. "
            "Name it with pos_label (--positive, or a task's positive)."
        )
