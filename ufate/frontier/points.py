"""A method's models as points in the plane: their curve, and the one that stands for them."""

import numpy as np
import pandas as pd

from ufate.fairness.measure import Score
from ufate.frontier.curves import Curve, envelope

NEARLY_BEST = 0.02


def seed_means(points: pd.DataFrame) -> pd.DataFrame:
    """One row a λ, from the points of one method and notion."""
    scores = [*Score._fields, "validation_accuracy", "validation_unfairness"]
    return points.groupby("lam")[scores].mean()


def method_curve(points: pd.DataFrame, constant: float) -> pd.DataFrame:
    """The envelope of the seed means, with the lowest and highest of the seeds' own envelopes."""

    def through(scores: pd.DataFrame) -> Curve:
        return envelope([0, *scores["unfairness"]], [constant, *scores["accuracy"]])

    mean = through(seed_means(points))
    curves = [mean, *(through(scores) for _, scores in points.groupby("seed"))]
    knots = np.unique(np.concatenate([curve.unfairness for curve in curves]))
    heights = np.array([curve.accuracy_at(knots) for curve in curves])
    return pd.DataFrame(
        {
            "unfairness": knots,
            "accuracy": heights[0],
            "accuracy_low": heights.min(axis=0),
            "accuracy_high": heights.max(axis=0),
        }
    )


def representative(points: pd.DataFrame) -> pd.Series:
    """The fairest λ within two points of the method's best accuracy, chosen on validation rows."""
    means = seed_means(points)
    accuracy = means["validation_accuracy"]
    nearly_best = means[accuracy >= accuracy.max() - NEARLY_BEST]
    return nearly_best.reset_index().sort_values(["validation_unfairness", "lam"]).iloc[0]
