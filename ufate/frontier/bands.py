"""The bands of a scorecard's feature: ranges of a number, or its categories."""

import math
from collections.abc import Collection
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Any, Self

import numpy as np
import pandas as pd

from ufate.inputs.encoder import float_values
from ufate.inputs.feature_units import BOOLEAN, FRACTION, PER_CENT, PLAIN
from ufate.inputs.spelling import text_of
from ufate.inputs.values import as_written, coded
from ufate.metrics.intervals import Floats

SHARES = np.r_[0.005, 0.02, np.arange(1, 20) / 20, 0.98, 0.995]  # between which an edge may lie
MIN_ROWS = 20  # of a band that gets points of its own
MISSING = "missing"
ANY_OTHER = "any other"


@dataclass(frozen=True, eq=False)
class Ranges:
    """A band runs from one edge up to the next, which it leaves out. The last is for a blank."""

    name: str
    edges: Floats
    unit: str = ""  # a currency's sign, or that of per cent

    @classmethod
    def of(cls, column: pd.Series, unit: str | None = None) -> Self:
        """With many edges, of which a fit keeps a few. `unit` is the one that it was fitted in."""
        values = float_values(as_written(column))
        values = values[~np.isnan(values)]
        if len(values) == 0:
            return cls(str(column.name), np.empty(0))
        # Most of a column may be one value, such as 0, and the rest needs edges too.
        distinct, times = np.unique(values, return_counts=True)
        commonest = distinct[times.argmax()]
        rest = values[values != commonest]
        marks = [commonest]
        if len(rest) > 0:
            marks.extend(np.quantile(rest, [0, *SHARES], method="lower"))
        edges = [roundest(low, high) for low, high in pairwise(np.unique(marks))]
        sign = "" if unit is None or unit in (FRACTION, BOOLEAN, PLAIN) else unit
        return cls(str(column.name), np.array(edges), sign)

    def __len__(self) -> int:
        return len(self.edges) + 2

    def places(self, features: pd.DataFrame) -> np.ndarray:
        """Each row's band."""
        values = float_values(as_written(features[self.name]))
        places = np.searchsorted(self.edges, values, side="right")
        return np.where(np.isnan(values), len(self) - 1, places)

    def merged(self, points: np.ndarray) -> tuple[Self, np.ndarray]:
        """Without the edges that change no points, and the points of the bands that remain."""
        changes = np.diff(points[:-1]) != 0
        return replace(self, edges=self.edges[changes]), points[np.r_[True, changes, True]]

    def lines(self, points: np.ndarray) -> list[tuple[str, int]]:
        edges = [np.format_float_positional(edge, trim="-") for edge in self.edges]
        edges = [edge + PER_CENT if self.unit == PER_CENT else self.unit + edge for edge in edges]
        labels = ["any number"]
        if edges:
            between = [f"{low} to under {high}" for low, high in pairwise(edges)]
            labels = [f"under {edges[0]}", *between, f"{edges[-1]} or more"]
        return list(zip([*labels, MISSING], points.tolist(), strict=True))


@dataclass(frozen=True, eq=False)
class Categories:
    """A band for each of these, then one for any other, and the last for a blank."""

    name: str
    names: list[str]

    @classmethod
    def of(cls, column: pd.Series, allowed: Collection[Any]) -> Self:
        """Of those that are `allowed`, the ones with enough rows."""
        sizes = column.value_counts()
        common = set(sizes.index[sizes >= MIN_ROWS])
        names = dict.fromkeys(text_of(category) for category in allowed if category in common)
        return cls(str(column.name), list(names))

    def __len__(self) -> int:
        return len(self.names) + 2

    def places(self, features: pd.DataFrame) -> np.ndarray:
        """Each row's band."""
        known = {name: place for place, name in enumerate(self.names)}
        codes, distinct = coded(features[self.name])
        places = [known.get(text_of(value), len(known)) for value in distinct]
        return np.array([*places, len(self) - 1])[codes]  # a blank's code is −1

    def merged(self, points: np.ndarray) -> tuple[Self, np.ndarray]:
        return self, points

    def lines(self, points: np.ndarray) -> list[tuple[str, int]]:
        """Those with the same points share a line. Quotes keep a name from passing for a blank."""
        labels = np.array([*(f"“{name}”" for name in self.names), ANY_OTHER, MISSING], object)
        return [(", ".join(labels[points == each]), each) for each in np.unique(points).tolist()]


Bands = Ranges | Categories


def roundest(low: float, high: float) -> float:
    """The number with the fewest digits that is above `low` and at most `high`."""
    if low < 0 <= high:
        return 0.0
    largest = math.floor(math.log10(max(abs(low), abs(high))))
    for exponent in range(largest, largest - 15, -1):
        for factor in (10, 5, 1):
            step = factor * 10.0**exponent
            above = float(f"{(math.floor(low / step + 1e-9) + 1) * step:.15g}")
            if low < above <= high:
                return above
    return high
