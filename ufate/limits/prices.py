"""The most accurate rule within a tolerance, given the posterior p(y, s | x) of each row.

With one decision a row this is a convex programme, linear for the gaps `max` and `mean`. Its dual
has only a price for each (stratum, group, predicted class), and predicts the class whose chance
of being right, less its expected price, is the largest. We smooth that choice a little, which
draws lots on near ties and lets Newton's method find the prices in a few passes over the rows.
docs/tight-curves.md has the equations.
"""

import cvxpy as cp
import numpy as np
from scipy.linalg import solve_triangular

from ufate.core.intervals import Floats
from ufate.core.labels import Codes
from ufate.limits.constraint import solve, unfairness_expression

# Classes whose scores are about this close share the decision, which costs about its square in
# accuracy. Much lower, and noise in the posterior decides ties, so rates drift on new rows.
TEMPERATURE = 0.02
# A rate may miss its bound by this many standard errors for each unit of price per share of rows.
# That keeps prices finite where X cannot tell the groups apart.
SLACK = 0.02
MOST_STEPS = 25
PRECISION = 1e-7  # of accuracy


class GroupRates:
    """There is a rate for each group in each stratum that has groups to compare.

    Methods take `chances` [predicted class, row] and return rates [rate, predicted class].
    """

    def __init__(self, posterior: Floats, y: Codes, s: Codes, strata: np.ndarray) -> None:
        n_rows, n_classes, n_groups = posterior.shape
        self._cells = np.ravel_multi_index((y, s), (n_classes, n_groups))
        cell_sizes = np.bincount(self._cells, minlength=n_classes * n_groups)
        sizes = strata @ cell_sizes.reshape(n_classes, n_groups)
        compared = (sizes > 0) & ((sizes > 0).sum(axis=1, keepdims=True) > 1)
        self.sizes = sizes[compared]
        self.stratum_of, group_of = np.nonzero(compared)
        # [rate, class, group]: the cells whose rows each rate counts.
        counted = strata[self.stratum_of, :, None] & np.eye(n_groups, dtype=bool)[group_of, None]
        self._counted = counted.reshape(len(counted), -1) / self.sizes[:, None]
        self.membership = counted / np.tensordot(counted, posterior.mean(axis=0))[:, None, None]
        # [rate, row]: how much a row is expected to count toward a rate; 1 on average.
        self.weights = np.tensordot(self.membership, posterior, ((1, 2), (1, 2)))
        self._variances = np.maximum(
            self.weights * (n_rows / self.sizes[:, None] - self.weights), 0
        )
        self.reward = np.ascontiguousarray(posterior.sum(axis=2).T)  # [class, row]

    def expected(self, chances: Floats) -> Floats:
        """By the posterior alone: little noise, but as biased as the posterior."""
        return self.weights @ chances.T / chances.shape[1]

    def corrected(self, chances: Floats) -> Floats:
        """Moved toward the rates that the true labels give, as far as those differ beyond noise.

        So a miscalibrated posterior cannot hide a gap, and a small group's luck is not chased.
        """
        totals = [np.bincount(self._cells, row, self._counted.shape[1]) for row in chances]
        expected = self.expected(chances)
        miss = self._counted @ np.transpose(totals) - expected
        # The variance of that miss if the posterior were right: Σ variance · (chance − rate)² / n².
        squares = self._variances @ (chances**2).T - 2 * expected * (self._variances @ chances.T)
        squares += expected**2 * self._variances.sum(axis=1, keepdims=True)
        noise = squares / chances.shape[1] ** 2 + 1e-10
        # The variance of the posterior's bias, by the method of moments.
        bias = max(((miss**2 / noise).sum() - miss.size) / (1 / noise).sum(), 0)
        return expected + miss * bias / (bias + noise)


class PriceSolver:
    """Solves for one tolerance after another, each from the prices of the last."""

    def __init__(self, rates: GroupRates, gap: str) -> None:
        self._rates, self._gap = rates, gap
        shares = rates.sizes / rates.weights.shape[1]
        self._ridge = (SLACK * 0.5 / np.sqrt(rates.sizes) / shares)[:, None]
        # Only differences between classes matter, so the first class has no price.
        self._prices = np.zeros((len(rates.sizes), len(rates.reward) - 1))
        self._tolerance_price = (
            0.0  # the most that rates within a tolerance of 1 cost at these prices
        )

    def weights(self, tolerance: float) -> Floats:
        """Of the rule, [class, group, decision]."""
        for _ in range(MOST_STEPS):
            if self._step(max(tolerance, 1e-6)) < PRECISION:
                break
        charges = np.tensordot(
            self._rates.membership, np.pad(self._prices, [(0, 0), (1, 0)]), (0, 0)
        )
        return (np.eye(len(charges))[:, None] - charges) / TEMPERATURE

    def _step(self, tolerance: float) -> float:
        """One proximal Newton step on the dual. Returns the gain that it expected."""
        chances = self._chances(self._prices)
        rates = self._rates.corrected(chances) - self._ridge * self._prices
        hessian = self._hessian(chances)
        prices, aimed_at = self._newton_prices(rates, hessian, tolerance)
        move, price = prices - self._prices, float(np.vdot(prices, aimed_at)) / tolerance

        def slope(length: float) -> float:
            change = self._rates.expected(self._chances(self._prices + length * move) - chances)
            moved = rates + change - self._ridge * length * move
            return tolerance * (price - self._tolerance_price) - float(np.vdot(moved, move))

        gain, length = float(move.ravel() @ hessian @ move.ravel()), 1.0
        while slope(length) > gain / 2 and length > 1e-4:  # well past the minimum along this line
            length /= 2
        self._prices += length * move
        self._tolerance_price += length * (price - self._tolerance_price)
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
        constraints = [
            cp.vec(aimed_at, order="C") == unpriced - root @ scaled,
            unfairness_expression(strata, self._gap) <= tolerance,
        ]
        solve(cp.Problem(cp.Minimize(cp.sum_squares(scaled)), constraints))
        return solve_triangular(root.T, scaled.value).reshape(rates.shape), np.asarray(
            aimed_at.value
        )


def _softmax(scores: Floats) -> Floats:
    """Over the first axis, which is several times faster than over a short last one."""
    powers = np.exp(scores - scores.max(axis=0))
    return powers / powers.sum(axis=0)
