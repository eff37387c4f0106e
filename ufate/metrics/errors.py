"""The errors of a numeric prediction, and other means over rows."""

from typing import Any, NamedTuple, Self

import numpy as np
from scipy.special import stdtrit

from ufate.metrics.intervals import ALPHA, Floats, Interval
from ufate.metrics.labels import Codes


class Mean(NamedTuple):
    value: float
    margin: float  # of its 95% interval

    @classmethod
    def of(cls, values: Floats, weights: Floats, clusters: Codes | None) -> Self:
        shares = weights / weights.sum()
        mean = float(shares @ values)
        deviations = values - mean
        totals = shares * deviations
        if clusters is not None:
            totals = np.bincount(clusters, totals)[np.bincount(clusters) > 0]
        # The sample's own variance is far too low if a few rows hold most of the weight.
        kish = 1 / (shares @ shares)
        n_units = min(len(totals), kish)
        if n_units < 1.5:
            return cls(mean, np.nan)
        variance = max(totals @ totals, shares @ deviations**2 / kish) * n_units / (n_units - 1)
        return cls(mean, float(-stdtrit(n_units - 1, ALPHA / 2) * np.sqrt(variance)))

    @property
    def interval(self) -> Interval:
        return Interval(self.value - self.margin, self.value + self.margin)

    @property
    def log_interval(self) -> Interval:
        """For a mean of squares, which is skewed and never negative."""
        factor = float(np.exp(min(self.margin / self.value, 50))) if self.value else 1
        return Interval(self.value / factor, self.value * factor)


class Errors(NamedTuple):
    squared: Mean
    variance: float  # of the target: the mean squared error of the best constant
    auc: float = np.nan  # if the target has two classes


def auc_of(positives: Floats, negatives: Floats) -> float:
    """From the weight of each class at each score, from the lowest up. A tie counts half."""
    pairs = positives.sum() * negatives.sum()
    return float(positives @ (negatives.cumsum() - negatives / 2) / pairs) if pairs else np.nan


def auc_of_scores(scores: Floats, outcomes: Floats, weights: Floats) -> float:
    _, ranks = np.unique(scores, return_inverse=True)
    positives: Any = np.bincount(ranks, weights * outcomes)
    negatives: Any = np.bincount(ranks, weights * (1 - outcomes))
    return auc_of(positives, negatives)
