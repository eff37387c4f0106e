"""The scorecards that a classifier may be, in whole points, and how each would do."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import pandas as pd

from ufate.checks import ErrorCollector, listing
from ufate.frontier.bands import Bands, Categories, Ranges
from ufate.frontier.candidates import Candidates, first_passing
from ufate.frontier.curve import Cost
from ufate.frontier.paired import lead_of
from ufate.frontier.path import SolutionPath
from ufate.frontier.scorecard import SCORECARD, FeaturePoints, Scorecard, ScorecardSpec, one_hot
from ufate.frontier.scorecard_path import ScorecardPath, totals
from ufate.frontier.scorecard_steps import by_feature
from ufate.inputs.columns import column_named
from ufate.inputs.encoder import TableEncoder
from ufate.metrics.counts import Counts
from ufate.metrics.intervals import ROUNDING, Floats
from ufate.metrics.utility import SquaredError
from ufate.posterior.model import PosteriorModel

MOST_POINTS = 100  # that one feature gives
MIN_SPREAD = 0.04  # of a feature's points over the rows, as a share of the scores' spread


class FittedCard(NamedTuple):
    card: Scorecard
    decisions: Floats  # one-hot, of the task's rows
    unseen: Floats  # the same, from scorecards whose fit never saw the row

    @property
    def is_usable(self) -> bool:
        """It gives points, and some row reaches its cut-off, so that a denial has a reason."""
        return bool(self.card.features) and bool(self.decisions[:, self.card.favorable].any())


class Scorecards(Candidates[FittedCard]):
    """Those along a path of tolerances, and those whose points lie between theirs."""

    WHY_NONE_IS_FAIRER = (
        "A sum of points cannot bring these groups' rates closer. Fewer monotone features may, or "
        "the ensemble."
    )

    def __init__(
        self, path: SolutionPath, model: PosteriorModel, tokens: TableEncoder, spec: ScorecardSpec
    ) -> None:
        """`tokens` has the categories that a file may name."""
        super().__init__(path)
        self.kind = SCORECARD
        self.favorable = _favorable(path)
        self._bands = _bands(path.task.features, model, tokens)
        self._sizes = [
            np.bincount(each.places(path.task.features), minlength=len(each))
            for each in self._bands
        ]
        self.monotone = _monotone(spec, path.task.features, self._bands)
        self._path = ScorecardPath.fit(path, model, self._bands, self.monotone, self.favorable)
        self._gaps: dict[tuple[float, bool], float] = {}

    def __len__(self) -> int:
        return len(self._path.tolerances)

    def at(self, place: float, deterministic: bool, cautious: bool) -> FittedCard:
        """A mean of two monotone scorecards is monotone, and stays so when it is rounded."""
        shares = np.maximum(1 - abs(np.arange(len(self)) - place), 0)
        features, weights = self.path.task.features, self.sample.weights
        exact = self._path.points @ shares
        exact_scores = totals(self._bands, exact, features)
        of_features = self._without_small_features(exact, exact_scores.std())
        scale = MOST_POINTS / (max(map(np.ptp, of_features)) or 1)
        whole = [np.rint(scale * (each - each.min())).astype(np.int64) for each in of_features]
        scores = totals(self._bands, np.concatenate(whole), features).astype(np.int64)

        # The share of the rows that reach each cut-off, up to one that nobody reaches.
        mass = np.bincount(scores, weights, minlength=sum(map(np.max, whole)) + 2)
        reaching = mass[::-1].cumsum()[::-1] / mass.sum()
        # The best cut-off undoes the rounding. Among equals, it is the nearest to the exact one.
        misses = abs(reaching - np.average(exact_scores > 0, weights=weights))
        distances = abs(np.arange(len(reaching)) + scale * sum(map(np.min, of_features)))
        best_first = np.lexsort((distances, misses.round(12)))
        selected = reaching if self.path.utility.positive == self.favorable else 1 - reaching
        keeps_budget = selected[best_first] <= self.most_selected(cautious) + ROUNDING
        cutoff = int(best_first[keeps_budget][0])

        is_favoured = scores >= cutoff
        unseen = self._path.unseen @ shares > (cutoff - best_first[0]) / scale
        return FittedCard(
            card=Scorecard(self._features(whole, is_favoured), cutoff, self.favorable),
            decisions=one_hot(is_favoured, self.favorable),
            unseen=one_hot(unseen, self.favorable),
        )

    def aimed(self, level: float, deterministic: bool) -> FittedCard:
        return self.within(level, cautious=False)

    def within(self, level: float, cautious: bool) -> FittedCard:
        """The best that seems to meet the level, or else the fairest. It is `cautious` only about
        a budget.

        Many rows share a score, so a scorecard may be far from the tolerance that it was solved
        for. So this goes by each one's estimate, of which noise alone may explain the floor.
        """

        def gap(place: float) -> float:
            if (place, cautious) not in self._gaps:
                counts = self.counts(self.at(place, deterministic=True, cautious=cautious))
                self._gaps[place, cautious] = self.path.notion.unfairness(counts)
            return self._gaps[place, cautious]

        allowed = np.hypot(level, self._noise_floor)
        place = first_passing(lambda place: gap(place) <= allowed, len(self))
        if place is None:
            place = min(range(len(self)), key=gap)
        return self.at(place, deterministic=True, cautious=cautious)

    def aimed_decisions(self, path: SolutionPath) -> Iterator[tuple[float, Floats]]:
        has_new_rows = path.origin is not None
        for level in [1.0, *self._path.tolerances[1:]]:
            fitted = self.within(level, cautious=False)
            if fitted.is_usable:
                yield (
                    level,
                    fitted.card.proba(path.task.features) if has_new_rows else fitted.unseen,
                )

    def counts(self, fitted: FittedCard) -> Counts:
        return self._counts_as_deployed(fitted.unseen, fitted.decisions, self.sample.rows)

    def price(self, fitted: FittedCard) -> Cost:
        """What it gives up against the DST, at its own unfairness."""
        score = self.sample.score(fitted.unseen)
        lead, interval = lead_of(self.path, self.sample, fitted.unseen, score)
        return Cost(lead, interval.low, max(interval.high, lead))

    def _without_small_features(self, points: Floats, spread: float) -> list[Floats]:
        """By feature. One that hardly moves the scores, of this `spread`, gives all its mean."""
        of_features = by_feature(self._bands, points)
        for place, (of_bands, sizes) in enumerate(zip(of_features, self._sizes, strict=True)):
            mean = np.average(of_bands, weights=sizes)
            if np.average((of_bands - mean) ** 2, weights=sizes) < (MIN_SPREAD * spread) ** 2:
                of_features[place] = np.full(len(of_bands), mean)
        return of_features

    def _features(self, points: list[np.ndarray], is_favoured: np.ndarray) -> list[FeaturePoints]:
        """Those that give any points, the one that gives most first."""
        features = []
        for bands, of_bands in zip(self._bands, points, strict=True):
            if not of_bands.any():
                continue
            typical = of_bands.max()
            if (weights := self.sample.weights * is_favoured).any():
                typical = np.average(of_bands[bands.places(self.path.task.features)], 0, weights)
            few_bands, their_points = bands.merged(of_bands)
            features.append(FeaturePoints(few_bands, their_points, round(float(typical), 1)))
        return sorted(features, key=lambda feature: -feature.points.max())


def _favorable(path: SolutionPath) -> int:
    notion = path.notion
    if isinstance(path.utility, SquaredError):
        raise ValueError("A scorecard decides between two classes, and this study is of a number.")
    if len(notion.labels) != 2:
        raise ValueError(
            f"A scorecard decides between two classes, and this study has {len(notion.labels)}. "
            "Merge them into two (--map)."
        )
    favorable = notion.positive if notion.favorable is None else notion.favorable
    if favorable is None:
        raise ValueError(
            f"A scorecard gives points toward the decision that people want. Say which of "
            f"{listing(notion.labels)} that is: fit the study with --favorable (favorable)."
        )
    return favorable


def _bands(features: pd.DataFrame, model: PosteriorModel, tokens: TableEncoder) -> list[Bands]:
    """A date's bands would soon be out of date, and one number of a list is no reason."""
    parser = model.reader.parser
    bands: list[Bands] = []
    for name in sorted(features.columns):  # so that a file's order of columns changes nothing
        if name in tokens.categories:
            bands.append(Categories.of(features[name], tokens.categories[name]))
        elif parser.kinds.get(name) == "number":
            bands.append(Ranges.of(features[name], parser.units.get(name)))
    if not bands:
        raise ValueError("A scorecard needs columns of numbers or categories, and there are none.")
    return bands


def _monotone(spec: ScorecardSpec, features: pd.DataFrame, bands: list[Bands]) -> dict[str, int]:
    """By the features' own names."""
    numbers = [each.name for each in bands if isinstance(each, Ranges)]
    directions: dict[str, int] = {}
    with ErrorCollector() as errors:
        for given, direction in spec.monotone:
            with errors.collect():
                name = column_named(features, given, "A monotone feature")
                if name not in numbers:
                    raise ValueError(
                        f"Only a column of numbers can be monotone, and the study did not read "
                        f"{name!r} as numbers."
                    )
                if directions.setdefault(name, direction) != direction:
                    raise ValueError(f"{name!r} cannot be monotone both up and down.")
    return directions
