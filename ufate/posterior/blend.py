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
        prior = totals.reshape(rows.shape) + 1e-3
        shares = rows.weights / rows.weights.sum()
        class_prior, group_prior = _log_factors(prior[:, :, None])
        each_row = np.arange(len(rows))
        class_logs, group_logs = [], []
        for posterior in posteriors:
            log_classes, log_groups = _log_factors(posterior.transpose(1, 2, 0))
            class_logs.append(log_classes)
            group_logs.append(log_groups[rows.y, :, each_row].T)  # given the row's true class
        class_weights = _best_weights(np.array(class_logs), class_prior, rows.y, shares)
        group_weights = _best_weights(
            np.array(group_logs, order="C"), group_prior[rows.y, :, 0].T, rows.s, shares
        )
        return cls(prior, class_weights, group_weights)

    def __call__(self, posteriors: Sequence[np.ndarray]) -> Floats:
        class_prior, group_prior = _log_factors(self.prior[:, :, None])
        classes = class_prior * (1 - self.class_weights.sum())
        groups = group_prior * (1 - self.group_weights.sum())
        weighted = zip(posteriors, self.class_weights, self.group_weights, strict=True)
        for posterior, class_weight, group_weight in weighted:
            log_classes, log_groups = _log_factors(posterior.transpose(1, 2, 0))
            classes = classes + class_weight * log_classes
            groups = groups + group_weight * log_groups
        return (softmax(classes, axis=0)[:, None] * softmax(groups, axis=1)).transpose(2, 0, 1)


@dataclass(frozen=True, eq=False)
class Stack:
    """The blend of a regression. If no learner knows anything, it leaves the target's mean."""

    weights: Floats

    @classmethod
    def fit(cls, means: Sequence[np.ndarray], rows: LabelledRows) -> Self:
        from scipy.optimize import nnls  # a stored model is applied without any solver

        roots = np.sqrt(rows.weights)
        weights, _ = nnls(np.transpose(means) * roots[:, None], rows.y * roots)
        return cls(weights)

    def __call__(self, means: Sequence[np.ndarray]) -> Floats:
        # Not a product of matrices, whose rounding would depend on a row's batch.
        terms = [weight * mean for weight, mean in zip(self.weights, means, strict=True)]
        return np.sum(terms, axis=0)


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
    """Those of least log loss, from the log probabilities [learner, label, row]."""
    from scipy.optimize import minimize

    log_ratios = log_probabilities - log_prior
    rows = np.arange(len(labels))
    observed = log_ratios[:, labels, rows] @ shares

    def loss_and_gradient(weights: Floats) -> tuple[float, Floats]:
        pooled = log_softmax(log_prior + np.tensordot(weights, log_ratios, 1), axis=0)
        expected = np.tensordot(log_ratios, np.exp(pooled) * shares)
        return -pooled[labels, rows] @ shares, expected - observed

    start = np.full(len(log_ratios), 1 / len(log_ratios))
    bounds = [(0, 2)] * len(start)
    return minimize(loss_and_gradient, start, jac=True, method="L-BFGS-B", bounds=bounds).x
