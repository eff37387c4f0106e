"""A quantity's posterior, in the shape of one of classes.

A rule needs only each row's expected value, and is linear in the posterior. So the posterior has
two outcomes, far below and far above the target's mean, with the probabilities that give that
expected value. Whatever solves or applies a rule then serves a quantity as it is.
"""

import numpy as np

from ufate.inputs.target import Quantity
from ufate.inputs.task import Task
from ufate.metrics.intervals import Floats

SPAN = 100  # standard deviations from the mean to each outcome


def with_means(groups: np.ndarray, means: np.ndarray) -> Floats:
    """The posterior, from p(s | x) as [row, 1, group] and each row's standardised mean."""
    high = 0.5 + means.astype(np.float64).clip(-SPAN, SPAN) / (2 * SPAN)
    return groups * np.column_stack([1 - high, high])[:, :, None]


def outcome_values(task: Task) -> Floats:
    """The number that each outcome of its posterior stands for. A positive class is 1."""
    if isinstance(task.target, Quantity):
        mean, variance = task.moments
        return mean + np.array([-SPAN, SPAN]) * np.sqrt(variance)
    return np.eye(len(task.target.labels))[task.target.positive]


def by_class(table: Floats, task: Task) -> Floats:
    """From [outcome, ...] to [class, ...], as the task's counts have it."""
    n_classes = len(task.target.counted_by.names)
    return table.reshape(n_classes, -1, *table.shape[1:]).sum(axis=1)
