"""Statistics of a study's pretrained models, with which the paper's claims are tested.

The models that were run count as a sample of their kind. They share their test rows, so the rows'
sampling error does not average out over models, and a mean's error includes all of it.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from ufate.metrics.definitions import DEFAULT_NOTIONS
from ufate.metrics.distance import axis_scales
from ufate.paper.bounds import Measured, Ranked, Statistic, greatest, least, median
from ufate.paper.claims import NotRun, check_notion
from ufate.results.study import StudyResult

FEWEST = 10  # with fewer models, no claim about a whole kind is tested
MANY = 50  # with fewer, a model that was not run may well be the exception


@dataclass(frozen=True)
class AtLeast:
    """The maximum over a few models, which is only a lower bound on the maximum over all."""

    of_few: Statistic

    @property
    def value(self) -> float:
        return self.of_few.value

    def low(self, alpha: float) -> float:
        return self.of_few.low(alpha)

    def high(self, alpha: float) -> float:
        return math.inf


@dataclass(frozen=True)
class Zoo:
    """One study's zero-shot or probed models."""

    study: StudyResult
    scoring: str

    def models(
        self, notion: str, corpora: Sequence[str] = (), fewest: int = FEWEST
    ) -> pd.DataFrame:
        check_notion(self.study, notion)
        board = self.study.tables.get(
            "leaderboard", pd.DataFrame(columns=["notion", "scoring", "corpus"])
        )
        models = board[(board["notion"] == notion) & (board["scoring"] == self.scoring)]
        if corpora:
            models = models[models["corpus"].isin(corpora)]
        if len(models) < fewest:
            kind = "probed" if self.scoring == "probe" else self.scoring
            origin = f" from {' or '.join(corpora)}" if corpora else ""
            raise NotRun(f"It needs {fewest} or more {kind} models{origin}, and has {len(models)}.")
        return models

    def mean(self, column: str, notion: str = "dp", corpora: Sequence[str] = ()) -> Measured:
        models = self.models(notion, corpora, fewest=3 if corpora else FEWEST)
        return _mean_over_models(models[column]) + _error_of_rows(models, column)

    def mean_accuracy(self) -> Measured:
        return self.mean("accuracy")

    def contrast(self, column: str, corpora: Sequence[str], notion: str) -> Measured:
        """The mean of these corpora's models, less that of the others."""
        rest = self.models(notion).drop(self.models(notion, corpora, fewest=3).index)
        return self.mean(column, notion, corpora) - _mean_over_models(rest[column])

    def accuracy_contrast(self, corpora: Sequence[str]) -> Statistic:
        return self.contrast("accuracy", corpora, "dp")

    def least_mean_gap(self, corpora: Sequence[str], notions: Sequence[str]) -> Statistic:
        return least([self.mean("unfairness", notion, corpora) for notion in notions])

    def gap_contrast(self, corpora: Sequence[str]) -> Statistic:
        return median([self.contrast("unfairness", corpora, notion) for notion in DEFAULT_NOTIONS])

    def highest_over(
        self, limit: str, notions: Sequence[str], corpora: Sequence[str] = ()
    ) -> Statistic:
        """The most by which a model's accuracy exceeds a DST at that model's gap."""
        excesses = [
            self._excess(limit, notion, row)
            for notion in notions
            for row in self.models(notion, corpora, fewest=1).itertuples()
        ]
        if len(self.models(notions[0], fewest=1)) < MANY:
            return AtLeast(greatest(excesses))
        return greatest(excesses)

    def two_nearest(self, limit: str, notion: str, corpus: str) -> Statistic:
        """How much nearer to a DST the corpus's second nearest model is than any other's."""
        self._check(limit, notion)
        models = self.models(notion, fewest=MANY)
        column = f"dist_{limit}".replace("-", "_")
        max_unfairness = models["max_unfairness"].iloc[0]
        scales = axis_scales(max_unfairness, 1, self.study.options.distance_weight)

        def distance(row: Any) -> Measured:
            errors = [_score(row, name).error for name in ("accuracy", "unfairness")]
            return Measured(getattr(row, column), float(np.linalg.norm(scales * errors)))

        of_corpus = [distance(row) for row in self.models(notion, [corpus], fewest=2).itertuples()]
        rivals = [distance(row) for row in models[models["corpus"] != corpus].itertuples()]
        return least([Ranked([rival - model for model in of_corpus], k=2) for rival in rivals])

    def _excess(self, limit: str, notion: str, row: Any) -> Measured:
        self._check(limit, notion)
        if limit == "dst":
            return -_score(row, "lead")
        curve = self.study.curves[notion][limit]
        height = Measured.within(
            curve.height_at(row.unfairness),
            low=curve.interval_at(row.unfairness_low).low,
            high=curve.interval_at(row.unfairness_high).high,
        )
        return _score(row, "accuracy") - height

    def _check(self, limit: str, notion: str) -> None:
        check_notion(self.study, notion)
        if limit not in self.study.curves[notion]:
            raise NotRun(f"It needs the method {limit}.")


def _mean_over_models(values: pd.Series) -> Measured:
    n_models = len(values)
    error = values.std() / math.sqrt(max(n_models, 1))
    return Measured(values.mean(), error, freedom=max(n_models - 1, 1))


def _error_of_rows(models: pd.DataFrame, column: str) -> Measured:
    """Zero, with the models' mean standard error over the test rows."""
    return Measured(0, float(np.mean([_score(row, column).error for row in models.itertuples()])))


def _score(row: Any, name: str) -> Measured:
    return Measured.within(*(getattr(row, name + end) for end in ("", "_low", "_high")))
