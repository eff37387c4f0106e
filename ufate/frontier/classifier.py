"""Classifiers, which hold only what they need to decide, and no row of their task."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from ufate.checks import check_lengths, check_whole
from ufate.frontier.rule import Rule, sampled_decisions, uniforms_from_keys, uniforms_from_values
from ufate.inputs.frames import check_aligned, one_column
from ufate.inputs.split import stream
from ufate.metrics.intervals import Floats
from ufate.metrics.notion import Score
from ufate.posterior.model import PosteriorModel

Mixture = Sequence[tuple[float, Rule]]  # each rule with its share


class RandomisedClassifier:
    """One random stream runs through all calls.

    Restarting it at each call would give every row that is predicted alone the same draw, and the
    groups' rates would no longer be those of the curve.
    """

    def __init__(self, classes: tuple[Any, ...], seed: int) -> None:
        check_whole(0, seed=seed)
        self.classes_ = pd.Series(classes).to_numpy()
        self._generator = stream(seed, "lots")  # under another name a seed would decide otherwise

    def _draw(self, proba: Floats) -> np.ndarray:
        return self.classes_[sampled_decisions(proba, self._generator.random(len(proba)))]


class RuleClassifier(RandomisedClassifier):
    """A classifier of the DST. It predicts from X alone.

    Attributes:
        estimate: Its accuracy, unfairness and utility with 95% intervals, from all of the study's
            rows, each decided by models that never saw it.
        split_share: For a deterministic one, the share of those rows that are near ties, and are
            decided by a hash of their values. It is 0 unless the tolerance needs that.
    """

    def __init__(
        self,
        model: PosteriorModel,
        classes: tuple[Any, ...],
        mixture: Mixture,
        *,
        estimate: Score,
        deterministic: bool,
        breaks_ties: bool,
        split_share: float,
        seed: int,
    ) -> None:
        super().__init__(classes, seed)
        self.model, self.mixture = model, mixture
        self.estimate, self.split_share = estimate, split_share
        self._deterministic, self._breaks_ties = deterministic, breaks_ties

    def predict_proba(self, X: Any, *, scores: Any = None) -> Floats:
        """The probability of each decision, in the order of `classes_`, and not of each class."""
        features = self.model.features(X, scores)
        if not self._deterministic:
            return mixed_proba(self.mixture, self.model(features))
        uniforms = uniforms_from_values(features) if self._breaks_ties else None
        return self.mixture[0][1].deterministic(self.model(features), uniforms)

    def predict(self, X: Any, *, scores: Any = None) -> np.ndarray:
        """`scores` is for a study that was given the scores of a model of your own."""
        proba = self.predict_proba(X, scores=scores)
        return self.classes_[proba.argmax(axis=1)] if self._deterministic else self._draw(proba)

    def predict_by_key(self, X: Any, key: Any, *, scores: Any = None) -> np.ndarray:
        """A hash of each row's key, such as a person's number, stands in for its random draw."""
        check_aligned({"X": X, "key": key})
        proba, keys = self.predict_proba(X, scores=scores), one_column(key, "key")
        check_lengths(X=proba, key=keys)
        if keys.isna().any():
            raise ValueError(f"The key is missing in {keys.isna().sum():,} rows.")
        return self.classes_[sampled_decisions(proba, uniforms_from_keys(keys))]


def mixed_proba(mixture: Mixture, posterior: Floats) -> Floats:
    return np.sum([share * rule.proba(posterior) for share, rule in mixture], axis=0)
