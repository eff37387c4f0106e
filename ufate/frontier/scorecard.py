"""A scorecard: whole points for each feature's band, and one cut-off on their total."""

from collections.abc import Iterator, Mapping
from dataclasses import asdict, dataclass
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd

from ufate.checks import check_choice, check_whole
from ufate.frontier.bands import Bands, Categories, Ranges
from ufate.metrics.intervals import Floats

ENSEMBLE, SCORECARD = MODELS = ("ensemble", "scorecard")
DIRECTIONS = {"up": 1, "down": -1}


class ScorecardSpec(NamedTuple):
    """What a user asks of a scorecard."""

    monotone: tuple[tuple[str, int], ...]  # each feature's name, and 1 for up or −1 for down


def scorecard_spec(model: str, monotone: Mapping[Any, int] | None) -> ScorecardSpec | None:
    """None, if the model is the ensemble."""
    check_choice("model", model, MODELS)
    if monotone is None:
        monotone = {}
    if not isinstance(monotone, Mapping):
        raise ValueError(f"monotone is a dict such as {{'income': 1}}, not {monotone!r}.")
    if model == ENSEMBLE:
        if monotone:
            raise ValueError(
                "Only a scorecard can be monotone. Give --model scorecard (model='scorecard')."
            )
        return None
    for name, direction in monotone.items():
        check_choice(f"The direction of {name!r}", direction, DIRECTIONS.values())
    return ScorecardSpec(tuple((str(name), int(sign)) for name, sign in monotone.items()))


class FeaturePoints(NamedTuple):
    bands: Bands
    points: np.ndarray  # of each band
    typical: float  # the mean of the rows that get the favourable decision, to one decimal


@dataclass(frozen=True, eq=False)
class Scorecard:
    features: list[FeaturePoints]
    cutoff: int  # the least score that gets the favourable decision
    favorable: int  # its class code

    @property
    def names(self) -> list[str]:
        return [feature.bands.name for feature in self.features]

    @property
    def categories(self) -> dict[str, list[str]]:
        """Those that it names, by feature."""
        of_features = (feature.bands for feature in self.features)
        return {bands.name: bands.names for bands in of_features if isinstance(bands, Categories)}

    def points_of(self, features: pd.DataFrame) -> np.ndarray:
        """[row, feature]"""
        points = np.empty((len(features), len(self.features)), np.int64)
        for place, feature in enumerate(self.features):
            points[:, place] = feature.points[feature.bands.places(features)]
        return points

    def scores(self, features: pd.DataFrame) -> np.ndarray:
        return self.points_of(features).sum(axis=1)

    def proba(self, features: pd.DataFrame) -> Floats:
        return one_hot(self.scores(features) >= self.cutoff, self.favorable)

    def reasons(self, features: pd.DataFrame, count: int) -> pd.DataFrame:
        """For each row under the cut-off, the features on which it is furthest below the typical
        points. Where it has fewer such features, the last reasons are blank."""
        check_whole(1, reasons=count)
        points = self.points_of(features)
        lost = (np.array([feature.typical for feature in self.features]) - points).round(1)
        lost[points.sum(axis=1) >= self.cutoff] = 0
        order = np.argsort(-lost, axis=1, kind="stable")[:, :count]
        names = np.array(self.names, object)[order]
        names[np.take_along_axis(lost, order, axis=1) <= 0] = None
        table = pd.DataFrame(names, features.index, dtype=object)
        table = table.reindex(columns=range(count)).astype(object)
        return table.where(table.notna(), None).rename(columns=lambda place: f"reason_{place + 1}")

    @property
    def table(self) -> pd.DataFrame:
        rows = [
            (feature.bands.name, label, points, feature.typical)
            for feature in self.features
            for label, points in feature.bands.lines(feature.points)
        ]
        return pd.DataFrame(rows, columns=["feature", "band", "points", "typical_points"])

    def lines(self) -> Iterator[str]:
        for feature in self.features:
            yield feature.bands.name
            for label, points in feature.bands.lines(feature.points):
                yield f"{points:>5}  {label}"

    def stored(self) -> dict[str, Any]:
        features = [(asdict(bands), points, typical) for bands, points, typical in self.features]
        return {"features": features, "cutoff": self.cutoff, "favorable": self.favorable}

    @classmethod
    def restored(cls, stored: dict[str, Any]) -> Self:
        features = [
            FeaturePoints(Ranges(**bands) if "edges" in bands else Categories(**bands), *rest)
            for bands, *rest in stored["features"]
        ]
        return cls(features, stored["cutoff"], stored["favorable"])


def one_hot(is_favoured: np.ndarray, favorable: int) -> Floats:
    """[row, decision]"""
    return np.eye(2)[np.where(is_favoured, favorable, 1 - favorable)]
