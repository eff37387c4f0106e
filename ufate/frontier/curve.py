"""A trade-off curve, with what the scored rows leave uncertain about it."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from ufate.checks import warn
from ufate.metrics.counts import Counts
from ufate.metrics.intervals import ROUNDING, Floats, Interval
from ufate.metrics.notion import Notion
from ufate.metrics.pairs import Pair
from ufate.metrics.scores import AccuracyScore, AnyScore, Score
from ufate.metrics.utility import Utility


class Cost(NamedTuple):
    """Utility given up against the unconstrained classifier, with its 95% interval."""

    estimate: float
    low: float
    high: float


class Costs(NamedTuple):
    """What all of a task's rows say, whichever of them scored its curve."""

    vertices: Floats  # [unfairness, cost, low, high] × vertex
    half: Cost  # at half the unconstrained gap, whose own noise it allows for
    best: AnyScore  # of the unconstrained classifier
    trivial: float  # the utility of the best constant decision
    rows: int
    pairs: Sequence[Pair]  # the groups that make the unconstrained classifier's gap

    def at(self, level: float) -> Cost:
        knots, *lines = self.vertices
        return Cost(*(float(np.interp(level, knots, line, left=np.nan)) for line in lines))


class Classifiers:
    """What lies behind a curve."""

    @property
    def test_rows(self) -> np.ndarray | None:
        return None

    def at(
        self, level: float, *, seed: int, deterministic: bool | None, cautious: bool | None
    ) -> Any:
        raise ValueError(
            "This curve is a trained method's, or comes from a study of format 1, which holds no "
            "classifier. Fit the study again for that of its DST."
        )

    def exact_utility(self, levels: Floats) -> Floats | None:
        """Where more is known than the curve's vertices."""
        return None


@dataclass(frozen=True, eq=False)
class Curve:
    """The best utility, by default accuracy, within each level of unfairness.

    Attributes:
        method: "dst", "lst", or a trained method's name.
        vertices: [unfairness, utility, and the band's low and high] × vertex. They are joined by
            straight lines, and the curve is flat beyond the last.
        best: The scores of the classifier that is free to be unfair.
        noise_floor: The unfairness that a perfectly fair classifier shows on these group sizes.
        resolved_from: The floor, or if larger the unfairness of the best classifier that cannot
            be told from a perfectly fair one. Left of it the curve is noise; `cost_at` is not.
        small_groups: The groups that count in the gap with under 30 scored rows in a stratum.
    """

    method: str
    notion: Notion = field(repr=False)
    utility: Utility = field(repr=False)
    vertices: Floats = field(repr=False)
    best: AnyScore
    noise_floor: float
    resolved_from: float
    small_groups: list[Any]
    protocol: str
    costs: Costs = field(repr=False)
    classifiers: Classifiers = field(default_factory=Classifiers, repr=False)

    @classmethod
    def through(
        cls, lines: Sequence[Floats], counts: Sequence[Counts], fair_at: float = 0, **fields: Any
    ) -> Self:
        """From the curve and its band's edges, and its classifiers' counts, the best one's last.

        Nothing is resolved below `fair_at`.
        """
        notion: Notion = fields["notion"]
        seemingly_fair = (
            each for each in reversed(counts) if notion.interval(each).low <= ROUNDING
        )
        floor = notion.noise_floor(counts[-1])
        resolved_from = max(floor, fair_at, next(map(notion.unfairness, seemingly_fair), 0.0))
        knots = np.unique(np.concatenate([*(line[0] for line in lines), [resolved_from]]))
        height, low, high = (np.interp(knots, *line) for line in lines)
        return cls(
            vertices=np.array([knots, height, np.minimum(low, height), np.maximum(high, height)]),
            best=notion.score(counts[-1], fields["utility"]),
            noise_floor=floor,
            resolved_from=resolved_from,
            small_groups=notion.small_groups(counts[-1]),
            **fields,
        )

    @property
    def unconstrained(self) -> AccuracyScore:
        """`best`, without its utility."""
        if not isinstance(self.best, Score):
            raise ValueError("A numeric prediction has no accuracy. Use best.")
        return AccuracyScore(*self.best[:6])

    @property
    def points(self) -> pd.DataFrame:
        """The vertices of the curve and of its pointwise 95% band.

        The accuracy columns repeat the utility's, and are blank if that is another.
        """
        knots, *lines = self.vertices
        utility = dict(zip(("utility", "utility_low", "utility_high"), lines, strict=True))
        blank = 1 if self.utility.name == "accuracy" else np.nan
        accuracy = {
            name.replace("utility", "accuracy"): line * blank for name, line in utility.items()
        }
        return pd.DataFrame(
            {"unfairness": knots, **accuracy, "resolved": knots >= self.resolved_from, **utility}
        )

    @property
    def test_rows(self) -> np.ndarray | None:
        """For a DST, the rows that no rule was fitted to. A cautious one's margin uses them too."""
        return self.classifiers.test_rows

    def utility_at(self, unfairness: ArrayLike) -> Any:
        """The best mean payoff of a row within this unfairness: a float, or an array of them."""
        levels = checked_unfairness(unfairness)
        if self.method == "dst" and np.any(levels < self.resolved_from):
            warn(
                f"These rows resolve no unfairness below {self.resolved_from:.4f}. There the "
                "curve drops to the constant classifier, which is noise and not a cost. "
                "cost_at holds at every level."
            )
        exact = self.classifiers.exact_utility(levels)
        return self.height_at(levels) if exact is None else exact[()]

    def accuracy_at(self, unfairness: ArrayLike) -> Any:
        """`utility_at`, for a curve of accuracy."""
        if self.utility.name != "accuracy":
            raise ValueError(f"This curve's utility is {self.utility.name!r}. Use utility_at.")
        return self.utility_at(unfairness)

    def rmse_at(self, unfairness: ArrayLike) -> Any:
        """The least root mean squared error within this unfairness, under the utility "squared"."""
        if not self.notion.ordered:
            raise ValueError(f"This curve's utility is {self.utility.name!r}. Use utility_at.")
        return np.sqrt(abs(self.utility_at(unfairness)))

    def height_at(self, unfairness: ArrayLike) -> Any:
        """That of the line through the vertices, with no questions asked."""
        return np.interp(np.asarray(unfairness), *self.vertices[:2])

    def interval_at(self, unfairness: float) -> Interval:
        """The band at one level. It holds 95% of the time there, not at all levels at once."""
        level, (knots, _, *edges) = checked_unfairness(unfairness), self.vertices
        return Interval(*(float(np.interp(level, knots, edge)) for edge in edges))

    def cost_at(self, unfairness: float | None = None) -> Cost:
        """What this level of unfairness costs, from 0 up: by default, `resolved_from`."""
        if unfairness is not None:
            return self.costs.at(float(checked_unfairness(unfairness)))
        cost = self.costs.at(self.resolved_from)
        # If no unfairness shows above the noise, that does not prove that fairness is free.
        return cost if cost.estimate > ROUNDING else cost._replace(high=self.costs.vertices[3, 0])

    def classifier(
        self,
        max_unfairness: float,
        *,
        seed: int = 0,
        deterministic: bool | None = None,
        cautious: bool | None = None,
    ) -> Any:
        """The best classifier within this unfairness.

        The DST's is deterministic and cautious unless you pass False. The LST's is neither.

        Args:
            seed: Fixes any random draws.
            deterministic: A row's decision follows from its own values, and never changes.
            cautious: It keeps the tolerance and any budget on new rows with 95% confidence, and
                it is an error if the rows can show that of no useful classifier. Otherwise it
                only aims at them, and warns of how likely it is to miss.
        """
        level = float(checked_unfairness(max_unfairness))
        return self.classifiers.at(level, seed=seed, deterministic=deterministic, cautious=cautious)


def checked_unfairness(unfairness: Any) -> Floats:
    levels = np.asarray(unfairness)
    if levels.dtype.kind not in "iuf" or not (levels >= 0).all():
        raise ValueError(f"A level of unfairness must be a number from 0 up, not {unfairness!r}.")
    if ((levels > 1) & np.isfinite(levels)).any():
        warn("Unfairness is a fraction and never exceeds 1. Is this in per cent?")
    return levels.astype(np.float64)
