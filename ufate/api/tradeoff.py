"""The public trade-off curve."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from ufate.frontier.curve import Cost, Curve
from ufate.frontier.scorecard import ENSEMBLE, scorecard_spec
from ufate.metrics.intervals import Floats, Interval
from ufate.metrics.scores import AccuracyScore, AnyScore, Score
from ufate.metrics.utility import SQUARED
from ufate.notes import add_note

if TYPE_CHECKING:
    from matplotlib.axes import Axes


@dataclass(frozen=True, eq=False, repr=False)
class Tradeoff:
    """The best utility, by default accuracy, within each level of unfairness."""

    curve: Curve

    def __repr__(self) -> str:
        return f"<Tradeoff: the {self.method.upper()} under {self.curve.notion.name}>"

    @property
    def method(self) -> str:
        """Which limit it is: "dst" or "lst"."""
        return self.curve.method

    @property
    def vertices(self) -> Floats:
        """[unfairness, utility, and the band's low and high] × vertex.

        They are joined by straight lines, and the curve is flat beyond the last.
        """
        return self.curve.vertices

    @property
    def points(self) -> pd.DataFrame:
        """The vertices of the curve and of its pointwise 95% band.

        The accuracy columns repeat the utility's, and are blank if that is another.
        """
        return self.curve.points

    @property
    def best(self) -> AnyScore:
        """The scores of the classifier that is free to be unfair."""
        return self.curve.best

    @property
    def unconstrained(self) -> AccuracyScore:
        """`best`, without its utility."""
        if not isinstance(self.best, Score):
            raise ValueError("A numeric prediction has no accuracy. Use best.")
        return AccuracyScore(*self.best[: len(AccuracyScore._fields)])

    @property
    def noise_floor(self) -> float:
        """The unfairness that a perfectly fair classifier shows on these group sizes."""
        return self.curve.noise_floor

    @property
    def resolved_from(self) -> float:
        """Left of this unfairness the curve is noise, though `cost_at` is not.

        It is the noise floor, or if larger the unfairness of the best classifier that cannot be
        told from a perfectly fair one.
        """
        return self.curve.resolved_from

    @property
    def small_groups(self) -> list[Any]:
        """The groups that count in the gap with under 30 scored rows in a stratum."""
        return self.curve.small_groups

    @property
    def test_rows(self) -> np.ndarray | None:
        """For a DST, the rows that no rule was fitted to. A cautious one's margin uses them too."""
        return self.curve.classifiers.test_rows

    def utility_at(self, unfairness: ArrayLike) -> Any:
        """The best mean payoff of a row within this unfairness: a float, or an array of them."""
        levels = checked_unfairness(unfairness)
        if self.method == "dst" and np.any(levels < self.resolved_from):
            add_note(
                f"These rows resolve no unfairness below {self.resolved_from:.4f}. There the "
                "curve drops to the constant classifier, which is noise and not a cost. "
                "cost_at holds at every level."
            )
        exact = self.curve.classifiers.exact_utility(levels)
        return self.curve.height_at(levels) if exact is None else exact[()]

    def accuracy_at(self, unfairness: ArrayLike) -> Any:
        """`utility_at`, for a curve of accuracy."""
        self._check_utility("accuracy")
        return self.utility_at(unfairness)

    def rmse_at(self, unfairness: ArrayLike) -> Any:
        """The least root mean squared error within this unfairness, under the utility "squared"."""
        self._check_utility(SQUARED)
        return np.sqrt(abs(self.utility_at(unfairness)))

    def interval_at(self, unfairness: float) -> Interval:
        """The band at one level. It holds 95% of the time there, not at all levels at once."""
        return self.curve.interval_at(float(checked_unfairness(unfairness)))

    def cost_at(self, unfairness: float | None = None) -> Cost:
        """What this level of unfairness costs, from 0 up: by default, `resolved_from`."""
        if unfairness is None:
            return self.curve.resolved_cost
        return self.curve.costs.at(float(checked_unfairness(unfairness)))

    def classifier(
        self,
        max_unfairness: float,
        *,
        seed: int = 0,
        deterministic: bool | None = None,
        cautious: bool | None = None,
        model: str = ENSEMBLE,
        monotone: Mapping[Any, int] | None = None,
    ) -> Any:
        """The best classifier within this unfairness.

        The DST's is deterministic and cautious unless you pass False. The LST's is neither.

        Args:
            seed: Fixes any random draws.
            deterministic: A row's decision follows from its own values, and never changes.
            cautious: It keeps the tolerance and any budget on new rows with 95% confidence, and
                it is an error if the rows can show that of no useful classifier. Otherwise it
                only aims at them, and warns of how likely it is to miss.
            model: "ensemble", which is the most accurate, or for two classes "scorecard": points
                for each feature's band, and one cut-off. It has `points`, `cutoff`,
                `decision_function` and `reasons` too.
            monotone: For a scorecard, by column: 1 if a higher value must never lower the score,
                and −1 if it must never raise it. A higher score is the favourable one.
        """
        level = float(checked_unfairness(max_unfairness))
        spec = scorecard_spec(model, monotone)
        return self.curve.classifiers.of_model(
            level, spec, seed=seed, deterministic=deterministic, cautious=cautious
        )

    def plot(self, ax: "Axes | None" = None) -> "Axes":
        """Draw the curve and its band on these axes or on new ones."""
        from ufate.report.figure import plot_tradeoff  # matplotlib is slow to import

        return plot_tradeoff(self.curve, ax)

    def _check_utility(self, name: str) -> None:
        if self.curve.utility.name != name:
            raise ValueError(
                f"This curve's utility is {self.curve.utility.name!r}. Use utility_at."
            )


def checked_unfairness(unfairness: Any) -> Floats:
    levels = np.asarray(unfairness)
    if levels.dtype.kind not in "iuf" or not (levels >= 0).all():
        raise ValueError(f"A level of unfairness must be a number from 0 up, not {unfairness!r}.")
    if ((levels > 1) & np.isfinite(levels)).any():
        add_note("Unfairness is a fraction and never exceeds 1. Is this in per cent?")
    return levels.astype(np.float64)
