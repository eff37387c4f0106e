"""The levels that a numeric prediction is rounded to, so that it is one of a few decisions."""

import numpy as np

from ufate.inputs.task import Task
from ufate.metrics.intervals import Floats
from ufate.metrics.utility import SquaredError
from ufate.posterior.quantity import outcome_values

LEVEL_COUNTS = (20, 24, 28, 32, 36, 40)  # with fewer, ties would lower a score's AUC
ROUNDING_COST = 0.003  # of the target's variance. The fewest levels that cost less are taken
ITERATIONS = 50


def with_levels(utility: SquaredError, task: Task, posterior: np.ndarray) -> SquaredError:
    """For the predictions of this posterior, on the rows that are not test rows."""
    rows = ~task.rows("test")
    ends = outcome_values(task)
    lowest, highest = np.quantile(task.outcomes.values[rows], [0, 1])
    shares = posterior.sum(axis=2, dtype=np.float64)[rows]
    means = (shares @ ends / shares.sum(axis=1)).clip(lowest, highest)
    weights = np.ones(len(means)) if task.weights is None else task.weights[rows]
    for count in LEVEL_COUNTS:
        levels, cost = lloyd_levels(means, weights, count)
        if cost < ROUNDING_COST * utility.variance:
            break
    # So that the best constant is among them.
    levels[abs(levels - utility.mean).argmin()] = utility.mean
    # The fourth significant digit of the target's standard deviation.
    decimals = 3 - int(np.floor(np.log10(utility.variance) / 2))
    levels = np.unique(levels.round(decimals))
    if len(levels) == 1:
        levels = np.append(levels, task.outcomes.values[rows].max())
    return utility.on(levels, ends)


def lloyd_levels(values: Floats, weights: Floats, count: int) -> tuple[Floats, float]:
    """By Lloyd's algorithm: at most so many levels, and the mean squared error of rounding."""
    order = np.argsort(values)
    values = values[order]
    shares = weights[order] / weights.sum()
    mass = np.r_[0, shares.cumsum()]
    moment = np.r_[0, (shares * values).cumsum()]
    # The best levels are as dense as the cube root of the density, which serves a long tail too.
    knots = np.linspace(0, len(values) - 1, 10 * count).astype(int)
    lengths = np.r_[0, (np.diff(values[knots]) ** (2 / 3) * np.cbrt(np.diff(mass[knots]))).cumsum()]
    levels = np.interp((np.arange(count) + 0.5) / count * lengths[-1], lengths, values[knots])
    for _ in range(ITERATIONS):
        edges = np.r_[0, np.searchsorted(values, (levels[1:] + levels[:-1]) / 2), len(values)]
        sizes = np.diff(mass[edges])
        has_rows = sizes > 1e-12
        levels = np.diff(moment[edges])[has_rows] / sizes[has_rows]
    return levels, float(shares @ (values - levels[nearest_level(values, levels)]) ** 2)


def nearest_level(values: Floats, levels: Floats) -> np.ndarray:
    return np.searchsorted((levels[1:] + levels[:-1]) / 2, values)
