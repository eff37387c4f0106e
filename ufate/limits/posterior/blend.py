"""Model families blended by their log loss on rows that they did not see."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.special import log_softmax, softmax

from ufate.core.intervals import Floats
from ufate.core.labels import Codes

MOST_ROWS = 50_000  # plenty for a few weights


@dataclass(frozen=True, eq=False)
class Blend:
    """p(y | x) and p(s | y, x) are each ∝ prior · Π (a family's chance / prior) ^ its weight.

    The weights need not add up to 1. So they also calibrate, and where no family knows anything
    they fall to 0 and leave the prior.
    """

    prior: Floats  # [class, group]
    class_weights: Floats
    group_weights: Floats

    @classmethod
    def fit(cls, posteriors: Sequence[np.ndarray], y: Codes, s: Codes, weights: Floats) -> Self:
        prior = np.full(posteriors[0].shape[1:], 1e-3)
        np.add.at(prior, (y, s), weights)
        every = slice(None, None, 1 + len(y) // MOST_ROWS)
        y, s, weights = y[every], s[every], weights[every] / weights[every].sum()
        classes, groups = zip(*(_log_factors(each[every]) for each in posteriors), strict=True)
        class_prior, group_prior = _log_factors(prior)
        own_class = np.array([each[np.arange(len(y)), y] for each in groups])
        return cls(
            prior,
            _best_weights(np.array(classes), class_prior, y, weights),
            _best_weights(own_class, group_prior[y], s, weights),
        )

    def __call__(self, posteriors: Sequence[np.ndarray]) -> Floats:
        class_prior, group_prior = _log_factors(self.prior)
        classes, groups = class_prior, group_prior
        for each, one, other in zip(
            posteriors, self.class_weights, self.group_weights, strict=True
        ):
            own_classes, own_groups = _log_factors(each)
            classes = classes + one * (own_classes - class_prior)
            groups = groups + other * (own_groups - group_prior)
        return softmax(classes, axis=1)[:, :, None] * softmax(groups, axis=2)


def _log_factors(joint: np.ndarray) -> tuple[Floats, Floats]:
    """log p(y) and log p(s | y), from chances or counts [..., class, group]."""
    classes = joint.sum(axis=-1, dtype=np.float64)
    return np.log(classes / classes.sum(axis=-1, keepdims=True)), np.log(joint / classes[..., None])


def _best_weights(log_chances: Floats, log_prior: Floats, labels: Codes, shares: Floats) -> Floats:
    from scipy.optimize import minimize  # slow to import

    log_ratios, rows = log_chances - log_prior, np.arange(len(labels))
    observed = log_ratios[:, rows, labels] @ shares

    def loss(weights: Floats) -> tuple[float, Floats]:
        pooled = log_softmax(log_prior + np.tensordot(weights, log_ratios, 1), axis=1)
        expected = np.tensordot(log_ratios, np.exp(pooled) * shares[:, None])
        return -pooled[rows, labels] @ shares, expected - observed

    start = np.full(len(log_ratios), 1 / len(log_ratios))
    return minimize(loss, start, jac=True, method="L-BFGS-B", bounds=[(0, 2)] * len(start)).x
