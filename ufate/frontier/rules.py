"""The most accurate rule within a tolerance, given the posterior p(y, s | x) of each row.

With one decision a row this is a convex programme, linear for the gaps `max` and `mean`. Its dual
has only a price for each (stratum, group, predicted class), and predicts the class whose chance
of being right, less its expected price, is the largest. We smooth that choice a little, which
draws lots on near ties and lets Newton's method find the prices in a few passes over the rows.
"""

from dataclasses import dataclass
from typing import Self

import cvxpy as cp
import numpy as np
from scipy.linalg import solve_triangular

from ufate.fairness.counts import Floats
from ufate.frontier.constraint import solve, unfairness_expression
from ufate.frontier.rates import GroupRates

# Classes whose scores are about this close share the decision, which costs about its square in
# accuracy. Much lower, and noise in the posterior decides ties, so rates drift on new rows.
TEMPERATURE = 0.02
# A rate may miss its limit by this many standard errors for each unit of price per share of rows.
# That keeps prices finite where X cannot tell the groups apart.
SLACK = 0.02
MOST_STEPS = 25
PRECISION = 1e-7  # of accuracy


@dataclass(frozen=True, eq=False)
class Rule:
    """Predicts ŷ with a chance proportional to exp Σ weights[y, s, ŷ] · p(y, s | x)."""

    weights: Floats

    @classmethod
    def likeliest(cls, n_classes: int, n_groups: int) -> Self:
        return cls(np.repeat(1e9 * np.eye(n_classes)[:, None], n_groups, axis=1))

    @classmethod
    def constant(cls, n_classes: int, n_groups: int, prediction: int) -> Self:
        return cls(np.tile(1e9 * np.eye(n_classes)[prediction], (n_classes, n_groups, 1)))

    def chances(self, posterior: Floats) -> Floats:
        """[row, predicted class]"""
        return _softmax(np.tensordot(self.weights, posterior, ((0, 1), (1, 2)))).T


class Programme:
    """Solves for one tolerance after another, each from the prices of the last."""

    def __init__(self, rates: GroupRates, gap: str) -> None:
        self._rates, self._gap = rates, gap
        shares = rates.sizes / rates.weights.shape[1]
        self._ridge = (SLACK * 0.5 / np.sqrt(rates.sizes) / shares)[:, None]
        # Only differences between classes matter, so the first class has no price.
        self._prices = np.zeros((len(rates.sizes), len(rates.reward) - 1))
        self._bill = 0.0  # the most that rates within a tolerance of 1 can cost at these prices

    def rule(self, tolerance: float) -> Rule:
        for _ in range(MOST_STEPS):
            if self._step(max(tolerance, 1e-6)) < PRECISION:
                break
        charges = np.tensordot(
            self._rates.membership, np.pad(self._prices, [(0, 0), (1, 0)]), (0, 0)
        )
        return Rule((np.eye(len(charges))[:, None] - charges) / TEMPERATURE)

    def _step(self, tolerance: float) -> float:
        """One proximal Newton step on the dual. Returns the gain that it expected."""
        chances = self._chances(self._prices)
        rates = self._rates.corrected(chances) - self._ridge * self._prices
        hessian = self._hessian(chances)
        prices, aimed_at = self._newton_prices(rates, hessian, tolerance)
        move, bill = prices - self._prices, float(np.vdot(prices, aimed_at)) / tolerance

        def slope(length: float) -> float:
            change = self._rates.expected(self._chances(self._prices + length * move) - chances)
            moved = rates + change - self._ridge * length * move
            return tolerance * (bill - self._bill) - float(np.vdot(moved, move))

        gain, length = float(move.ravel() @ hessian @ move.ravel()), 1.0
        while slope(length) > gain / 2 and length > 1e-4:  # well past the minimum along this line
            length /= 2
        self._prices += length * move
        self._bill += length * (bill - self._bill)
        return gain

    def _chances(self, prices: Floats) -> Floats:
        """[predicted class but the first, row]"""
        scores = self._rates.reward.copy()
        scores[1:] -= prices.T @ self._rates.weights
        return _softmax(scores / TEMPERATURE)[1:]

    def _hessian(self, chances: Floats) -> Floats:
        """How fast the rates fall as the prices rise. Only rows near a tie take part."""
        n_rates, free = self._prices.shape
        undecided = (chances * (1 - chances)).max(axis=0) > 1e-6
        weights, near = self._rates.weights[:, undecided], chances[:, undecided]
        hessian = np.empty((n_rates, free, n_rates, free))
        for one, other in zip(*np.triu_indices(free), strict=True):
            block = (weights * (near[one] * ((one == other) - near[other]))) @ weights.T
            hessian[:, one, :, other] = hessian[:, other, :, one] = block
        square = hessian.reshape(n_rates * free, -1) / (TEMPERATURE * chances.shape[1])
        return square + np.diag(np.repeat(self._ridge, free))

    def _newton_prices(
        self, rates: Floats, hessian: Floats, tolerance: float
    ) -> tuple[Floats, Floats]:
        """The least prices that meet the tolerance if rates answer linearly, and those rates."""
        root = np.linalg.cholesky(hessian)
        scaled, aimed_at = cp.Variable(rates.size), cp.Variable(rates.shape)
        unpriced = rates.ravel() + hessian @ self._prices.ravel()
        stratum_of = self._rates.stratum_of
        strata = [aimed_at[stratum_of == stratum] for stratum in np.unique(stratum_of)]
        limits = [
            cp.vec(aimed_at, order="C") == unpriced - root @ scaled,
            unfairness_expression(strata, self._gap) <= tolerance,
        ]
        solve(cp.Problem(cp.Minimize(cp.sum_squares(scaled)), limits))
        return solve_triangular(root.T, scaled.value).reshape(rates.shape), np.asarray(
            aimed_at.value
        )


def _softmax(scores: Floats) -> Floats:
    """Over the first axis, which is several times faster than over a short last one."""
    powers = np.exp(scores - scores.max(axis=0))
    return powers / powers.sum(axis=0)
