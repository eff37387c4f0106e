"""What takes a classifier from a row's features to the probability of each decision."""

from dataclasses import asdict
from typing import Any, NamedTuple

import pandas as pd

from ufate.frontier.policy import Policy
from ufate.frontier.scorecard import Scorecard
from ufate.inputs.encoder import TableEncoder
from ufate.inputs.new_rows import RowReader
from ufate.metrics.intervals import Floats
from ufate.posterior.model import PosteriorModel


class EnsemblePredictor(NamedTuple):
    model: PosteriorModel
    policy: Policy

    @property
    def reader(self) -> RowReader:
        return self.model.reader

    @property
    def tokens(self) -> TableEncoder:
        return self.model.encoder.tokens

    @property
    def deterministic(self) -> bool:
        return self.policy.deterministic

    def proba(self, features: pd.DataFrame) -> Floats:
        return self.policy.of_features(features, self.model)

    def smooth_proba(self, features: pd.DataFrame) -> Floats:
        """Without the hash that breaks ties, which would change with any value."""
        smooth = self.policy._replace(deterministic=False, breaks_ties=False)
        return smooth.of_features(features, self.model)

    def stored(self) -> dict[str, Any]:
        return {"model": self.model.stored(), "policy": self.policy.stored()}


class ScorecardPredictor(NamedTuple):
    reader: RowReader
    card: Scorecard

    @property
    def tokens(self) -> TableEncoder:
        return self.reader.tokens

    @property
    def deterministic(self) -> bool:
        return True

    def proba(self, features: pd.DataFrame) -> Floats:
        return self.card.proba(features)

    def smooth_proba(self, features: pd.DataFrame) -> Floats:
        return self.proba(features)

    def stored(self) -> dict[str, Any]:
        return {"reader": asdict(self.reader), "scorecard": self.card.stored()}


Predictor = EnsemblePredictor | ScorecardPredictor


def restored_predictor(stored: dict[str, Any]) -> Predictor:
    if "scorecard" in stored:
        card = Scorecard.restored(stored["scorecard"])
        return ScorecardPredictor(RowReader.restored(stored["reader"]), card)
    model = PosteriorModel.restored(stored["model"])
    return EnsemblePredictor(model, Policy.restored(stored["policy"]))
