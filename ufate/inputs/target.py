"""What a task's rows truly are: of classes, a quantity, or unknown.

Each kind of target has:

- `labels`, of the decisions that a model can make, and the `positive` one among them;
- `counted_by`, the classes into which a table of counts splits the rows;
- `coarse`, the classes that a split or a fold keeps in balance.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from ufate.inputs.labels import finite_numbers, recode_classes
from ufate.metrics.intervals import Floats
from ufate.metrics.labels import Labels

SIDES = ("low", "high")  # of a cut-off, on one of which a numeric prediction puts each row


@dataclass(frozen=True, eq=False)
class Classes:
    y: Labels
    positive: int | None

    @property
    def labels(self) -> tuple[Any, ...]:
        return self.y.names

    @property
    def counted_by(self) -> Labels:
        return self.y

    @property
    def coarse(self) -> Labels:
        return self.y

    @property
    def values(self) -> Floats:
        """What a score predicts: 1 for the positive class, and else 0."""
        return (self.y.codes == self.positive).astype(np.float64)

    def values_of(self, y: Any) -> Floats:
        """Of other rows, as a caller gives them."""
        return (recode_classes(y, self.labels) == self.positive).astype(np.float64)

    def take(self, rows: np.ndarray) -> Self:
        return replace(self, y=self.y.take(rows))


@dataclass(frozen=True, eq=False)
class Quantity:
    values: Floats

    labels = SIDES
    positive = SIDES.index("high")

    @cached_property
    def counted_by(self) -> Labels:
        return _undivided(len(self.values))

    @cached_property
    def coarse(self) -> Labels:
        """Its two halves."""
        median = np.median(self.values)
        is_high = self.values > median
        if not is_high.any():  # over half the rows have the highest value
            is_high = self.values == median
        return Labels(is_high.astype(np.int8), SIDES)

    def values_of(self, y: Any) -> Floats:
        return finite_numbers(y, "y")

    def take(self, rows: np.ndarray) -> Self:
        return replace(self, values=self.values[rows])


@dataclass(frozen=True, eq=False)
class Absent:
    """In an audit without outcomes. Its labels are those that the models' decisions have."""

    n_rows: int
    labels: tuple[Any, ...]
    positive: int | None

    @cached_property
    def counted_by(self) -> Labels:
        return _undivided(self.n_rows)

    @property
    def coarse(self) -> Labels:
        return self.counted_by

    def take(self, rows: np.ndarray) -> Self:
        return replace(self, n_rows=len(self.counted_by.take(rows)))


Target = Classes | Quantity | Absent


def _undivided(n_rows: int) -> Labels:
    return Labels(np.zeros(n_rows, np.int8), ("all",))
