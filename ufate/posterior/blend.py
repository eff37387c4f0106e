"""Base learners blended by their log loss on rows that they did not see."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.special import log_softmax, softmax

from ufate.metrics.intervals import Floats
from ufate.metrics.labels import Codes
from ufate.posterior.learners import LabelledRows


@dataclass(frozen=True, eq=False)
class Blend:
    """p(y | x) and p(s | y, x) are each ∝ prior · Π (a learner's probability / prior) ^ weight.

    The weights need not add up to 1. So they also calibrate, and where no learner knows anything
    they fall to 0 and leave the prior.
    """

    prior: Floats  # [class, group]
    class_weights: Floats
    group_weights: Floats

    @classmethod
    def fit(cls, posteriors: Sequence[np.ndarray], rows: LabelledRows, totals: Floats) -> Self:
        """`totals` is the weight of each cell, among these rows or among more."""
        prior, shares = totals.reshape(rows.shape) + 1e-3, rows.weights / rows.weights.sum()
        class_prior, group_prior = _log_factors(prior[:, :, None])
        classes, groups, each_row = [], [], np.arange(len(rows))
        for each in posteriors:
            own_classes, own_groups = _log_factors(each.transpose(1, 2, 0))
            classes.append(own_classes)
            groups.append(own_groups[rows.y, :, each_row].T)
        return cls(
            prior,
            _best_weights(np.array(classes), class_prior, rows.y, shares),
            _best_weights(np.array(groups, order="C"), group_prior[rows.y, :, 0].T, rows.s, shares),
        )

    def __call__(self, posteriors: Sequence[np.ndarray]) -> Floats:
        class_prior, group_prior = _log_factors(self.prior[:, :, None])
        classes = class_prior * (1 - self.class_weights.sum())
        groups = group_prior * (1 - self.group_weights.sum())
        weighted = zip(posteriors, self.class_weights, self.group_weights, strict=True)
        for each, one, other in weighted:
            own_classes, own_groups = _log_factors(each.transpose(1, 2, 0))
            classes, groups = classes + one * own_classes, groups + other * own_groups
        return (softmax(classes, axis=0)[:, None] * softmax(groups, axis=1)).transpose(2, 0, 1)


@dataclass(frozen=True, eq=False)
class Stack:
    """The blend of a regression. If no learner knows anything, it leaves the target's mean."""

    weights: Floats

    @classmethod
    def fit(cls, means: Sequence[np.ndarray], rows: LabelledRows) -> Self:
        from scipy.optimize import nnls  # a stored model is applied without any solver

        roots = np.sqrt(rows.weights)
        return cls(nnls(np.transpose(means) * roots[:, None], rows.y * roots)[0])

    def __call__(self, means: Sequence[np.ndarray]) -> Floats:
        # Not a product of matrices, whose rounding would depend on a row's batch.
        return np.sum([weight * own for weight, own in zip(self.weights, means, strict=True)], 0)


def _log_factors(joint: np.ndarray) -> tuple[Floats, Floats]:
    """log p(y) and log p(s | y), from probabilities or counts [class, group, row].

    The rows come last, since NumPy is several times slower along a short last axis.
    """
    joint = np.ascontiguousarray(joint, np.float64)
    classes = joint.sum(axis=1)
    return np.log(classes / classes.sum(axis=0)), np.log(joint / classes[:, None])


def _best_weights(
    log_probabilities: Floats, log_prior: Floats, labels: Codes, shares: Floats
) -> Floats:
    """From log probabilities [learner, label, row]."""
    from scipy.optimize import minimize

    log_ratios, rows = log_probabilities - log_prior, np.arange(len(labels))
    observed = log_ratios[:, labels, rows] @ shares

    def loss(weights: Floats) -> tuple[float, Floats]:
        pooled = log_softmax(log_prior + np.tensordot(weights, log_ratios, 1), axis=0)
        expected = np.tensordot(log_ratios, np.exp(pooled) * shares)
        return -pooled[labels, rows] @ shares, expected - observed

    start = np.full(len(log_ratios), 1 / len(log_ratios))
    return minimize(loss, start, jac=True, method="L-BFGS-B", bounds=[(0, 2)] * len(start)).x
