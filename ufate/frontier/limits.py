"""A notion's limits as a table of curves holds them, against which any model can be placed."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd

from ufate.fairness.intervals import Interval
from ufate.fairness.measure import Score
from ufate.frontier.curves import Curve
from ufate.frontier.distances import distance_to_curve
from ufate.frontier.regions import region_of

# The tight pair and the paper's pair, with the column that holds the distance to each.
LIMITS = {
    name: "dist_" + name.replace("-", "_") for name in ("dst", "lst", "ufate-dst", "ufate-lst")
}


class TabledCurve:
    def __init__(self, vertices: pd.DataFrame) -> None:
        self._levels, *self._heights = (
            vertices[["unfairness", "accuracy", "accuracy_low", "accuracy_high"]].to_numpy().T
        )
        resolved = vertices.loc[vertices["resolved"], "unfairness"]
        self.resolved_from = float(resolved.min()) if len(resolved) else np.inf

    def accuracy_at(self, unfairness: float) -> float:
        return float(np.interp(unfairness, self._levels, self._heights[0]))

    def interval_at(self, unfairness: float) -> Interval:
        return Interval(*(float(np.interp(unfairness, self._levels, h)) for h in self._heights[1:]))

    def from_level(self, start: float) -> Curve:
        kept = self._levels >= start
        return Curve(self._levels[kept], self._heights[0][kept])


@dataclass(frozen=True, eq=False)
class Limits:
    curves: pd.DataFrame  # of one notion
    max_unfairness: float  # the unconstrained classifier's

    @classmethod
    def of(cls, curves: pd.DataFrame, costs: pd.DataFrame, notion: str) -> Self:
        scale = costs.loc[costs["notion"] == notion, "max_unfairness"].iloc[0]
        return cls(curves[curves["notion"] == notion], float(scale))

    @cached_property
    def by_method(self) -> dict[str, TabledCurve]:
        found = self.curves.groupby("method")
        return {str(method): TabledCurve(own) for method, own in found if method in LIMITS}

    def place(self, score: Score, weight: float) -> dict[str, Any]:
        """A model's region and its distance to each limit, as the columns of a table."""
        region, uncertain = region_of(score, self.by_method["dst"], self.by_method["lst"])
        distances = {
            LIMITS[method]: distance_to_curve(
                *score[:2],
                # The DST's drop to the constant classifier is noise, and being near it is no merit.
                curve.from_level(curve.resolved_from if method == "dst" else 0),
                max_unfairness=self.max_unfairness,
                weight=weight,
            )
            for method, curve in self.by_method.items()
        }
        verdict = {"region": region, "region_uncertain": uncertain}
        return distances | verdict | {"max_unfairness": self.max_unfairness}
