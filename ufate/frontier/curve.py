"""A trade-off curve, with what the scored rows leave uncertain about it."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from ufate.frontier.scorecard import ScorecardSpec
from ufate.metrics.counts import Counts
from ufate.metrics.intervals import ROUNDING, Floats, Interval
from ufate.metrics.notion import Notion
from ufate.metrics.pairs import Pair
from ufate.metrics.scores import AnyScore
from ufate.metrics.utility import Utility

NO_CLASSIFIERS = "This study was stored without its classifiers, as version 0.1 did. Fit it again."
NO_SCORECARDS = "Only the DST has scorecards, in a study from version 0.2 or later."


class Cost(NamedTuple):
    """Utility given up against the unconstrained classifier, with its 95% interval."""

    estimate: float
    low: float
    high: float


class Costs(NamedTuple):
    """A study's are from all of its rows, whichever of them scored its curve."""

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
    """The classifiers behind a curve. This base class stands for none."""

    @property
    def test_rows(self) -> np.ndarray | None:
        return None

    def at(
        self, level: float, *, seed: int, deterministic: bool | None, cautious: bool | None
    ) -> Any:
        raise ValueError(NO_CLASSIFIERS)

    def scorecard(self, level: float, spec: ScorecardSpec, *, cautious: bool | None) -> Any:
        raise ValueError(NO_SCORECARDS)

    def of_model(
        self,
        level: float,
        spec: ScorecardSpec | None,
        *,
        seed: int,
        deterministic: bool | None,
        cautious: bool | None,
    ) -> Any:
        """A scorecard if there is a `spec`."""
        if spec is None:
            return self.at(level, seed=seed, deterministic=deterministic, cautious=cautious)
        if deterministic is False:
            raise ValueError(
                "A scorecard has one cut-off, and draws no lots. Leave out --lots-by "
                "(deterministic=False)."
            )
        return self.scorecard(level, spec, cautious=cautious)

    def exact_utility(self, levels: Floats) -> Floats | None:
        """None, unless it can be solved for between the curve's vertices."""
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
        cls,
        lines: Sequence[Floats],
        counts: Sequence[Counts],
        fair_at: float = 0,
        *,
        method: str,
        notion: Notion,
        utility: Utility,
        protocol: str,
        costs: Costs,
        classifiers: Classifiers,
    ) -> Self:
        """`lines` are the curve and its band's lower and upper edges. `counts` are those of its
        classifiers, with the best one's last. Nothing is resolved below `fair_at`."""
        best = counts[-1]
        floor = notion.noise_floor(best)
        resolved_from = max(floor, fair_at, _gap_within_noise(notion, counts))
        knots = np.unique(np.concatenate([*(line[0] for line in lines), [resolved_from]]))
        height, low, high = (np.interp(knots, *line) for line in lines)
        return cls(
            method=method,
            notion=notion,
            utility=utility,
            vertices=np.array([knots, height, np.minimum(low, height), np.maximum(high, height)]),
            best=notion.score(best, utility),
            noise_floor=floor,
            resolved_from=resolved_from,
            small_groups=notion.small_groups(best),
            protocol=protocol,
            costs=costs,
            classifiers=classifiers,
        )

    @property
    def points(self) -> pd.DataFrame:
        knots, height, low, high = self.vertices
        is_accuracy = self.utility.name == "accuracy"
        return pd.DataFrame(
            {
                "unfairness": knots,
                "accuracy": height if is_accuracy else np.nan,
                "accuracy_low": low if is_accuracy else np.nan,
                "accuracy_high": high if is_accuracy else np.nan,
                "resolved": knots >= self.resolved_from,
                "utility": height,
                "utility_low": low,
                "utility_high": high,
            }
        )

    def height_at(self, unfairness: ArrayLike) -> Any:
        """That of the line through the vertices, whether or not it is resolved there."""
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
        _, _, _, highs = self.costs.vertices
        return cost._replace(high=highs[0])


def _gap_within_noise(notion: Notion, counts: Sequence[Counts]) -> float:
    """The measured gap of the last classifier whose interval reaches 0."""
    for scored in reversed(counts):
        if notion.interval(scored).low <= ROUNDING:
            return notion.unfairness(scored)
    return 0.0
