"""The best rule within a tolerance, given the posterior p(y, s | x) of each row.

With one decision a row this is a convex programme. Its dual has only a price for each (stratum,
group, decision), and takes the decision whose expected payoff, less its expected price, is the
largest. We smooth that choice a little, which draws lots on near ties and lets Newton's method
find the prices in a few passes over the rows. docs/tight-curves.md has the equations.
"""

from typing import Any

import cvxpy as cp
import numpy as np
from scipy.linalg import solve_triangular

from ufate.core.intervals import Floats
from ufate.limits.chances import softmax
from ufate.limits.constraint import priced_decisions, solve, within
from ufate.limits.rates import GroupRates
from ufate.limits.sample import Prices, Sample

# Decisions whose scores are about this close share the row, which costs about its square in
# accuracy. Much lower, and noise in the posterior decides ties, so rates drift on new rows.
TEMPERATURE = 0.02
# A rate may miss its bound by this many standard errors for each unit of price per share of rows.
# That keeps prices finite where X cannot tell the groups apart.
SLACK = 0.02
MOST_STEPS, AVERAGED_STEPS = 25, 6
PATIENCE = 4  # steps, within which a step's gain should halve
PRECISION = 1e-7  # of accuracy
# With more prices, compiling a step's programme costs more than it saves, and a factorisation that
# works in dense blocks takes half the time.
FEW_PRICES = 64
FOR_MANY_PRICES = {"ignore_dpp": True, "direct_solve_method": "faer", "max_threads": 1}


class PriceSolver:
    """Solves for one tolerance after another, each from the prices of the last."""

    def __init__(self, posterior: np.ndarray, sample: Sample) -> None:
        """`posterior` is of all the task's rows."""
        self.rates, self._notion = GroupRates(posterior, sample), sample.notion
        self._budget, self._priced = sample.utility.max_selection, priced_decisions(sample.notion)
        # In this unit, the harmonic mean of the classes' worst errors, one temperature suits all.
        regrets = np.ptp(sample.payoffs, axis=1)
        self._unit = 1 / np.mean(1 / regrets[regrets > 0])
        self._payoffs = sample.payoffs / self._unit
        self._reward = self._payoffs.T @ self.rates.at_hand.sum(axis=2).T  # [decision, row]
        self._n_grouped = len(self.rates.group_of)
        spread: Any = 0.5  # of a decision: the most that it can be
        if self._notion.gap == "ratio":  # where rates are small, so that a small miss is large
            positive = self._notion.positive or 0
            lead = self._reward[positive] - np.delete(self._reward, positive, axis=0).max(axis=0)
            free = lead > max(np.quantile(lead, 1 - (self._budget or 1)), 0)
            selected = self.rates.at_hand_rates(free[None] * 1.0)[:, 0].clip(0.002, 0.5)
            spread = np.sqrt(selected * (1 - selected))
        self._ridge = (SLACK * spread / np.sqrt(self.rates.sizes) / self.rates.shares)[:, None]
        self._ridge[self._n_grouped :] /= 10  # any X tells how many are selected
        self._prices = np.zeros((len(self._ridge), len(self._priced)))
        self._aimed_at, self._correction = np.zeros((2, *self._prices.shape))
        self._tolerance_price = 0.0  # the most that rates within a tolerance of 1 cost
        self._settles = True  # without damping. If one tolerance does not, tighter ones will not
        self._programme = _NewtonProgramme(self.rates, sample)

    def solve(self, tolerance: float) -> tuple[Floats, Prices]:
        """The rule's weights [class, group, decision], and its prices in the utility's units."""
        tolerance = max(tolerance, 1e-6)
        start = self._prices.copy(), self._tolerance_price
        self._settles = self._settles and self._descend(tolerance)
        if not self._settles:
            self._prices, self._tolerance_price = start
            self._descend_damped(tolerance)
        prices, weights = self._rule()
        grouped, slope = slice(self._n_grouped), self._tolerance_price
        by_group = np.zeros((len(self._notion.strata), *weights.shape[1:]))
        by_group[self.rates.stratum_of, self.rates.group_of] = prices[grouped]
        if self._notion.gap == "ratio":  # a looser ratio lets the groups that are held back rise
            held_back = np.vdot(self._prices[grouped].clip(0), self._aimed_at[grouped])
            slope = held_back / max(1 - tolerance, 1e-3)
        rest = TEMPERATURE, prices[self._n_grouped :].sum(), self._support(tolerance), float(slope)
        return weights, Prices(by_group * self._unit, *(float(v * self._unit) for v in rest))

    def _rule(self) -> tuple[Floats, Floats]:
        """The prices of every decision, and the weights that follow."""
        prices = np.zeros((len(self._prices), len(self._payoffs)))
        prices[:, self._priced] = self._prices
        charges = np.tensordot(self.rates.membership, prices, (0, 0))
        return prices, (self._payoffs[:, None] - charges) / TEMPERATURE

    def _support(self, tolerance: float) -> float:
        """The most that rates within the tolerance and the budget can cost at these prices."""
        budget = self._prices[self._n_grouped :].sum() * (self._budget or 0)
        return self._tolerance_price * tolerance + budget

    def _descend(self, tolerance: float) -> bool:
        """With the labels' correction taken anew at each step. Returns whether that settled."""
        gains: list[float] = []
        while len(gains) < MOST_STEPS:
            gains.append(self._step(tolerance, pull=1))
            if gains[-1] < PRECISION:
                return True
            if gains[-1] > min(gains[:-PATIENCE], default=np.inf) / 2:
                break
        return False

    def _descend_damped(self, tolerance: float) -> None:
        """The correction can chase its own effect, if groups are small or the posterior tells them
        apart too timidly. So it is averaged over a few steps, and then held."""
        self._correction[:] = 0
        for step in range(AVERAGED_STEPS):
            self._step(tolerance, pull=1 / (step + 2))
        for _ in range(MOST_STEPS):
            if self._step(tolerance, pull=0) < PRECISION:
                break

    def _step(self, tolerance: float, pull: float) -> float:
        """One proximal Newton step on the dual. Returns the gain that it expected.

        The correction first moves by the share `pull` toward that of the present rule.
        """
        chances = self._chances(self._prices)
        expected, labelled = (own[:, self._priced] for own in self.rates.measured(self._rule()[1]))
        present = self.rates.correction(expected, labelled, chances)
        self._correction += pull * (present - self._correction)
        rates = expected + self._correction - self._ridge * self._prices
        hessian, grouped = self._hessian(chances), slice(self._n_grouped)
        unpriced = rates.ravel() + hessian @ self._prices.ravel()
        prices, self._aimed_at = self._programme.solve(unpriced, hessian, tolerance)
        move = prices - self._prices
        more_support = float(np.vdot(prices, self._aimed_at)) - self._support(tolerance)

        def slope(length: float) -> float:
            change = self.rates.at_hand_rates(self._chances(self._prices + length * move) - chances)
            return more_support - float(np.vdot(rates + change - self._ridge * length * move, move))

        gain, length = float(move.ravel() @ hessian @ move.ravel()), 1.0
        while slope(length) > gain / 2 and length > 1e-4:  # well past the minimum along this line
            length /= 2
        self._prices += length * move
        if self._notion.gap != "ratio":  # whose rates form a cone, so that they cost nothing
            price = float(np.vdot(prices[grouped], self._aimed_at[grouped])) / tolerance
            self._tolerance_price += length * (price - self._tolerance_price)
        return gain

    def _chances(self, prices: Floats) -> Floats:
        """[priced decision, row at hand]"""
        scores = self._reward.copy()
        scores[self._priced] -= prices.T @ self.rates.parts
        return softmax(scores / TEMPERATURE)[self._priced]

    def _hessian(self, chances: Floats) -> Floats:
        """How fast the rates fall as the prices rise. Only rows near a tie take part."""
        n_rates, free = self._prices.shape
        undecided = np.flatnonzero((chances * (1 - chances)).max(axis=0) > 1e-6)
        parts, near = (each.take(undecided, axis=1) for each in (self.rates.parts, chances))
        shares = self.rates.row_shares[undecided]
        hessian = np.empty((n_rates, free, n_rates, free))
        for one, other in zip(*np.triu_indices(free), strict=True):
            # A matrix times its own transpose takes half the work.
            root = parts * np.sqrt(shares * near[one] * abs((one == other) - near[other]))
            block = root @ root.T * (1 if one == other else -1)
            hessian[:, one, :, other] = hessian[:, other, :, one] = block
        square = hessian.reshape(n_rates * free, -1) / TEMPERATURE
        return square + np.diag(np.repeat(self._ridge, free))


class _NewtonProgramme:
    """The least prices that meet the tolerance and the budget, if rates answer linearly."""

    def __init__(self, rates: GroupRates, sample: Sample) -> None:
        notion, priced = sample.notion, priced_decisions(sample.notion)
        self._aimed_at = cp.Variable((len(rates.sizes), len(priced)))
        size = self._aimed_at.size
        self._scaled, self._tolerance = cp.Variable(size), cp.Parameter(nonneg=True)
        self._unpriced, self._root = cp.Parameter(size), cp.Parameter((size, size))
        places = (np.flatnonzero(rates.stratum_of == each) for each in np.unique(rates.stratum_of))
        strata = [(rates.group_of[own], self._aimed_at[own]) for own in places]
        constraints = [
            cp.vec(self._aimed_at, order="C") == self._unpriced - self._root @ self._scaled,
            *within(notion, strata, self._tolerance),
        ]
        if budget := sample.utility.max_selection:
            constraints.append(self._aimed_at[-1, priced.index(notion.positive or 0)] <= budget)
        self._problem = cp.Problem(cp.Minimize(cp.sum_squares(self._scaled)), constraints)

    def solve(self, unpriced: Floats, hessian: Floats, tolerance: float) -> tuple[Floats, Floats]:
        """Those prices, and the rates that they should give."""
        root = np.linalg.cholesky(hessian)
        self._unpriced.value, self._root.value, self._tolerance.value = unpriced, root, tolerance
        options = FOR_MANY_PRICES if len(unpriced) > FEW_PRICES else {}
        solve(self._problem, warm_start=False, **options)
        prices = solve_triangular(root.T, self._scaled.value)
        return prices.reshape(self._aimed_at.shape), np.asarray(self._aimed_at.value)
