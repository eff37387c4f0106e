"""A trade-off curve, with what the scored rows leave uncertain about it."""

import math
import warnings
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from ufate.checks import listing
from ufate.fairness.counts import Floats
from ufate.fairness.intervals import FEWEST_TO_JUDGE, Interval, noise_floor, too_small
from ufate.fairness.measure import Measure
from ufate.frontier.curves import ROUNDING, Curve

if TYPE_CHECKING:
    from matplotlib.axes import Axes


class Cost(NamedTuple):
    """Accuracy given up against the unconstrained classifier, with its 95% interval."""

    estimate: float
    low: float
    high: float


class Tradeoff:
    """The best accuracy within each level of unfairness.

    Attributes:
        method: "dst" or "lst".
        unconstrained: The scores of the classifier that is free to be unfair.
        noise_floor: The unfairness that a perfectly fair classifier shows on these group sizes.
        resolved_from: The floor, or if larger the unfairness of the best classifier that cannot
            be told from a perfectly fair one. Left of it the curve says nothing about a cost.
        small_groups: The groups that have under 30 scored rows in a stratum.
    """

    method: str

    def __init__(
        self,
        measure: Measure,
        curve: Curve,
        band: tuple[Curve, Curve],
        members: Sequence[Floats],
        fair_at: float = 0,
    ) -> None:
        """`members` holds the count tables behind the curve, the most accurate one last.

        Nothing is resolved below `fair_at`.
        """
        self.measure, self.curve, self._edges = measure, curve, band
        self.unconstrained = measure.score(members[-1])
        self.noise_floor = noise_floor(members[-1], measure.strata, measure.gap)
        scores = map(measure.score, reversed(members))
        seemingly_fair = (each.unfairness for each in scores if each.unfairness_low <= ROUNDING)
        self.resolved_from = max(self.noise_floor, fair_at, next(seemingly_fair, 0.0))
        small = too_small(members[-1], measure.strata)
        self.small_groups = [name for name, flag in zip(measure.groups, small, strict=True) if flag]
        if self.small_groups:
            warnings.warn(
                f"Under {measure.notion!r} the groups {listing(self.small_groups)} have fewer than "
                f"{FEWEST_TO_JUDGE} scored rows, overall or in some class. They are too few to "
                "judge, and raise the least unfairness that can be resolved.",
                stacklevel=2,
            )

    @property
    def points(self) -> pd.DataFrame:
        """The vertices of the curve and of its pointwise 95% band."""
        corners = [each.unfairness for each in (self.curve, *self._edges)]
        knots = np.unique(np.concatenate([*corners, [self.resolved_from]]))
        low, high = self._band(knots)
        return pd.DataFrame(
            {
                "unfairness": knots,
                "accuracy": self.curve.accuracy_at(knots),
                "accuracy_low": low,
                "accuracy_high": high,
                "resolved": knots >= self.resolved_from,
            }
        )

    def accuracy_at(self, unfairness: ArrayLike) -> Any:
        """The best accuracy within this unfairness: a float for a number, else an array."""
        return self.curve.accuracy_at(checked_unfairness(unfairness))

    def interval_at(self, unfairness: float) -> Interval:
        """The band at one level. It holds 95% of the time there, not at all levels at once."""
        return Interval(*map(float, self._band(checked_unfairness(unfairness))))

    def cost_at(self, unfairness: float | None = None) -> Cost:
        """What this level of unfairness costs: by default the least that the rows resolve.

        Below `resolved_from` there is no answer, and all three numbers are NaN.
        """
        level = self.resolved_from if unfairness is None else float(checked_unfairness(unfairness))
        if level < self.resolved_from:
            return Cost(math.nan, math.nan, math.nan)
        accuracy, (low, high) = float(self.accuracy_at(level)), self.interval_at(level)
        if unfairness is None and level >= self.curve.unfairness[-1] - ROUNDING:
            # No unfairness shows above the noise, which does not prove that fairness is free.
            low = self.interval_at(0).low
        best, (best_low, best_high) = float(self.accuracy_at(1)), self.interval_at(1)
        cost = max(best - accuracy, 0.0)
        # The two accuracies share their rows, so taking them as independent errs on the wide side.
        down = math.hypot(best - best_low, high - accuracy)
        up = math.hypot(best_high - best, accuracy - low)
        return Cost(cost, max(cost - down, 0.0), cost + up)

    def classifier(self, max_unfairness: float, *, seed: int = 0) -> Any:
        """The most accurate classifier within this unfairness. `seed` fixes the lots it draws."""
        raise NotImplementedError

    def plot(self, ax: "Axes | None" = None) -> "Axes":
        """Draw the curve and its band, in per cent, on these axes or on new ones."""
        from ufate.report.panel import plot_tradeoff  # matplotlib is slow to import

        return plot_tradeoff(self, ax)

    def _band(self, unfairness: Floats) -> tuple[Floats, Floats]:
        accuracy = self.curve.accuracy_at(unfairness)
        low, high = (edge.accuracy_at(unfairness) for edge in self._edges)
        return np.minimum(low, accuracy), np.maximum(high, accuracy)


def checked_unfairness(unfairness: Any) -> Floats:
    levels = np.asarray(unfairness)
    if levels.dtype.kind not in "iuf" or not (levels >= 0).all():
        raise ValueError(f"A level of unfairness must be a number from 0 up, not {unfairness!r}.")
    if ((levels > 1) & np.isfinite(levels)).any():
        warnings.warn(
            "Unfairness is a fraction and never exceeds 1. Is this in per cent?", stacklevel=3
        )
    return levels.astype(np.float64)
