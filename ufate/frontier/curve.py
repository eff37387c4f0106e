"""A trade-off curve, with what the scored rows leave uncertain about it."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from ufate.metrics.counts import Counts
from ufate.metrics.intervals import ROUNDING, Floats, Interval
from ufate.metrics.notion import Notion
from ufate.metrics.pairs import Pair
from ufate.metrics.scores import AnyScore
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
            "This study was stored without its classifiers, as version 0.1 did. Fit it again."
        )

    def exact_utility(self, levels: Floats) -> Floats | None:
        """Where more is known than the curve's vertices."""
        return None


@dataclass(frozen=True, eq=False)
class Curve:
    """The best utility within each level of unfairness. `Tradeoff` explains its fields."""

    method: str  # "dst", "lst", or a trained method's name
    notion: Notion = field(repr=False)
    utility: Utility = field(repr=False)
    # [unfairness, utility, and the band's low and high] × vertex. They are joined by straight
    # lines, and the curve is flat beyond the last.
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
    def points(self) -> pd.DataFrame:
        knots, *lines = self.vertices
        utility = dict(zip(("utility", "utility_low", "utility_high"), lines, strict=True))
        blank = 1 if self.utility.name == "accuracy" else np.nan
        accuracy = {
            name.replace("utility", "accuracy"): line * blank for name, line in utility.items()
        }
        return pd.DataFrame(
            {"unfairness": knots, **accuracy, "resolved": knots >= self.resolved_from, **utility}
        )

    def height_at(self, unfairness: ArrayLike) -> Any:
        """That of the line through the vertices, with no questions asked."""
        return np.interp(np.asarray(unfairness), *self.vertices[:2])

    def interval_at(self, unfairness: float) -> Interval:
        knots, _, *edges = self.vertices
        return Interval(*(float(np.interp(unfairness, knots, edge)) for edge in edges))

    @property
    def resolved_cost(self) -> Cost:
        """Of the least unfairness that the rows can resolve."""
        cost = self.costs.at(self.resolved_from)
        if cost.estimate > ROUNDING:
            return cost
        # If no unfairness shows above the noise, that does not prove that fairness is free.
        return cost._replace(high=self.costs.vertices[3, 0])
