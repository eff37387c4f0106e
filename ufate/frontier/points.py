"""Each trained model as a point in the plane, and each method as a curve."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from ufate.data.labels import Codes
from ufate.data.task import Task
from ufate.fairness.counts import Floats, accuracy_of, count_table, group_sizes, unfairness_of
from ufate.fairness.notions import strata_of
from ufate.frontier.curves import Curve, envelope

NEARLY_BEST = 0.02


@dataclass(frozen=True, eq=False)
class Run:
    """What scoring needs of a trained model."""

    labels: dict[str, Any]  # method, notion, lam, seed and protocol
    validation: Floats  # counts
    test: Floats


def counts_on(task: Task, part: str, predicted: Codes) -> Floats:
    rows = task.rows(part)
    y, s = task.y, task.s
    return count_table(y.codes[rows], s.codes[rows], predicted[rows], len(y.names), len(s.names))


def points_table(task: Task, runs: Iterable[Run], gap: str) -> pd.DataFrame:
    rows = []
    for run in runs:
        strata = strata_of(run.labels["notion"], task.y.names, task.positive)
        rows.append(
            {key: run.labels[key] for key in ("method", "notion", "lam", "seed")}
            | {
                "accuracy": accuracy_of(run.test),
                "unfairness": unfairness_of(run.test, strata, gap),
                "protocol": run.labels["protocol"],
                "gap": gap,
                "test_rows": int(run.test.sum()),
                "groups_left_out": int((group_sizes(run.test, strata) == 0).any(axis=0).sum()),
                "validation_accuracy": accuracy_of(run.validation),
                "validation_unfairness": unfairness_of(run.validation, strata, gap),
            }
        )
    return pd.DataFrame(rows).sort_values(["method", "notion", "lam", "seed"], ignore_index=True)


def constant_accuracy(task: Task) -> float:
    """The test accuracy of always predicting the training rows' commonest class."""
    commonest = np.bincount(task.y.codes[task.rows("train")]).argmax()
    return float(np.mean(task.y.codes[task.rows("test")] == commonest))


def seed_means(points: pd.DataFrame) -> pd.DataFrame:
    """One row a λ, from the points of one method and notion."""
    scores = ["accuracy", "unfairness", "validation_accuracy", "validation_unfairness"]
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
