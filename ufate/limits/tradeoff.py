"""A trade-off curve, with what the scored rows leave uncertain about it."""

import math
import warnings
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, NamedTuple, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from ufate.core.checks import check_whole, listing
from ufate.core.counts import Counts
from ufate.core.intervals import ROUNDING, Floats, Interval
from ufate.core.notion import FEWEST_TO_JUDGE, Notion, Score
from ufate.core.split import stream

if TYPE_CHECKING:
    from matplotlib.axes import Axes

COLUMNS = ["unfairness", "accuracy", "accuracy_low", "accuracy_high"]


class Cost(NamedTuple):
    """Accuracy given up against the unconstrained classifier, with its 95% interval."""

    estimate: float
    low: float
    high: float


class Classifiers:
    """What lies behind a curve."""

    test_rows: np.ndarray | None = None

    def at(self, level: float, seed: int) -> "Lottery":
        raise ValueError(
            "This curve is a trained method's, or comes from a study of format 1, which holds no "
            "classifier. Fit the study again for that of its DST."
        )

    def exact_accuracy(self, levels: Floats) -> Floats | None:
        """Where more is known than the curve's vertices."""
        return None


@dataclass(frozen=True, eq=False)
class Tradeoff:
    """The best accuracy within each level of unfairness.

    Attributes:
        method: "dst", "lst", or a trained method's name.
        vertices: [unfairness, accuracy, and the band's low and high] × vertex. They are joined by
            straight lines, and the curve is flat beyond the last.
        unconstrained: The scores of the classifier that is free to be unfair.
        noise_floor: The unfairness that a perfectly fair classifier shows on these group sizes.
        resolved_from: The floor, or if larger the unfairness of the best classifier that cannot
            be told from a perfectly fair one. Left of it the curve says nothing about a cost.
        small_groups: The groups that have under 30 scored rows in a stratum.
    """

    method: str
    notion: Notion = field(repr=False)
    vertices: Floats = field(repr=False)
    unconstrained: Score
    noise_floor: float
    resolved_from: float
    small_groups: list[Any]
    protocol: str
    classifiers: Classifiers = field(default_factory=Classifiers, repr=False)

    @classmethod
    def through(
        cls,
        method: str,
        notion: Notion,
        lines: Sequence[Floats],
        counts: Sequence[Counts],
        classifiers: Classifiers,
        fair_at: float = 0,
    ) -> Self:
        """From the curve and its band's edges, and its classifiers' counts, the best one's last.

        Nothing is resolved below `fair_at`.
        """
        floor, scores = notion.noise_floor(counts[-1]), map(notion.score, reversed(counts))
        seemingly_fair = (each.unfairness for each in scores if each.unfairness_low <= ROUNDING)
        resolved_from = max(floor, fair_at, next(seemingly_fair, 0.0))
        if small := notion.small_groups(counts[-1]):
            warnings.warn(
                f"Under {notion.name!r} the groups {listing(small)} have fewer than "
                f"{FEWEST_TO_JUDGE} scored rows, overall or in some class. They are too few to "
                "judge, and raise the least unfairness that can be resolved.",
                stacklevel=2,
            )
        knots = np.unique(np.concatenate([*(line[0] for line in lines), [resolved_from]]))
        accuracy, low, high = (np.interp(knots, *line) for line in lines)
        vertices = np.array(
            [knots, accuracy, np.minimum(low, accuracy), np.maximum(high, accuracy)]
        )
        best, protocol = notion.score(counts[-1]), "exact" if method == "lst" else "held-out"
        return cls(
            method, notion, vertices, best, floor, resolved_from, small, protocol, classifiers
        )

    @property
    def points(self) -> pd.DataFrame:
        """The vertices of the curve and of its pointwise 95% band."""
        table = pd.DataFrame(self.vertices.T, columns=COLUMNS)
        return table.assign(resolved=table["unfairness"] >= self.resolved_from)

    @property
    def test_rows(self) -> np.ndarray | None:
        """For a DST, the rows that no classifier was fitted to or chosen by."""
        return self.classifiers.test_rows

    def accuracy_at(self, unfairness: ArrayLike) -> Any:
        """The best accuracy within this unfairness: a float for a number, else an array."""
        levels = checked_unfairness(unfairness)
        if self.method == "dst" and np.any(levels < self.resolved_from):
            warnings.warn(
                f"These rows resolve no unfairness below {self.resolved_from:.4f}. There the "
                "curve drops to the constant classifier, which is noise and not a cost.",
                stacklevel=2,
            )
        exact = self.classifiers.exact_accuracy(levels)
        return self.height_at(levels) if exact is None else exact[()]

    def height_at(self, unfairness: ArrayLike) -> Any:
        """That of the line through the vertices, with no questions asked."""
        return np.interp(np.asarray(unfairness), *self.vertices[:2])

    def interval_at(self, unfairness: float) -> Interval:
        """The band at one level. It holds 95% of the time there, not at all levels at once."""
        level, (knots, _, *edges) = checked_unfairness(unfairness), self.vertices
        return Interval(*(float(np.interp(level, knots, edge)) for edge in edges))

    def cost_at(self, unfairness: float | None = None) -> Cost:
        """What this level of unfairness costs: by default the least that the rows resolve.

        Below `resolved_from` there is no answer, and all three numbers are NaN.
        """
        level = self.resolved_from if unfairness is None else float(checked_unfairness(unfairness))
        if level < self.resolved_from:
            return Cost(math.nan, math.nan, math.nan)
        accuracy, (low, high) = float(self.accuracy_at(level)), self.interval_at(level)
        best, (best_low, best_high) = float(self.height_at(1)), self.interval_at(1)
        if unfairness is None and accuracy >= best - ROUNDING:
            # No unfairness shows above the noise, which does not prove that fairness is free.
            low = self.interval_at(0).low
        cost = max(best - accuracy, 0.0)
        # The two accuracies share their rows, so taking them as independent errs on the wide side.
        down = math.hypot(best - best_low, high - accuracy)
        up = math.hypot(best_high - best, accuracy - low)
        return Cost(cost, max(cost - down, 0.0), cost + up)

    def classifier(self, max_unfairness: float, *, seed: int = 0) -> Any:
        """The most accurate classifier within this unfairness. `seed` fixes the lots it draws."""
        return self.classifiers.at(float(checked_unfairness(max_unfairness)), seed)

    def plot(self, ax: "Axes | None" = None) -> "Axes":
        """Draw the curve and its band, in per cent, on these axes or on new ones."""
        from ufate.report.panel import plot_tradeoff  # matplotlib is slow to import

        return plot_tradeoff(self, ax)


class Lottery:
    """A classifier that draws lots. One stream of them runs through all calls.

    Restarting it at each call would give every row that is predicted alone the same lot, and the
    groups' rates would no longer be those of the curve.
    """

    def __init__(self, classes: tuple[Any, ...], seed: int) -> None:
        check_whole(0, seed=seed)
        self.classes_ = pd.Series(classes).to_numpy()
        self._generator = stream(seed, "lots")

    def _draw(self, chances: Floats) -> np.ndarray:
        lots = self._generator.random((len(chances), 1))
        return self.classes_[(lots >= chances.cumsum(axis=1)[:, :-1]).sum(axis=1)]


def checked_unfairness(unfairness: Any) -> Floats:
    levels = np.asarray(unfairness)
    if levels.dtype.kind not in "iuf" or not (levels >= 0).all():
        raise ValueError(f"A level of unfairness must be a number from 0 up, not {unfairness!r}.")
    if ((levels > 1) & np.isfinite(levels)).any():
        warnings.warn(
            "Unfairness is a fraction and never exceeds 1. Is this in per cent?", stacklevel=3
        )
    return levels.astype(np.float64)
