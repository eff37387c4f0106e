"""The variables of the LST's programme: what a classifier that is told Y and S can choose.

Both kinds take the rows' shares [class, group] and the payoffs [class, decision].
"""

import cvxpy as cp
import numpy as np
from scipy import sparse

from ufate.core.intervals import Floats


class ByCell:
    """The chance of each decision in each (class, group) cell."""

    def __init__(self, shares: Floats, payoffs: Floats) -> None:
        self._shares, self._chances = shares, cp.Variable((shares.size, len(shares)), nonneg=True)
        gains = shares.reshape(-1, 1) * np.repeat(payoffs, shares.shape[1], axis=0)
        self.worth = cp.sum(cp.multiply(gains, self._chances))
        self.decided = shares.ravel() @ self._chances  # the share of all rows, by decision
        self.constraints = [cp.sum(self._chances, axis=1) == 1]

    def rates(self, stratum: np.ndarray, groups: np.ndarray) -> cp.Expression:
        """[group, decision], among the classes that `stratum` marks."""
        among, cells = self._shares * stratum[:, None], np.arange(self._shares.size)
        parts = (among / among.sum(axis=0).clip(1e-100)).ravel()
        return sparse.csr_array((parts, (cells % among.shape[1], cells)))[groups] @ self._chances

    def chances(self) -> Floats:
        """[class, group, decision], once it is solved."""
        return self._chances.value.reshape(*self._shares.shape, -1)


class ByGroup:
    """If no error pays and the rates are over all classes, a group's errors can be pooled. So it
    only chooses how much of each group gets each decision rightly, and how much wrongly."""

    def __init__(self, shares: Floats, payoffs: Floats) -> None:
        sizes = shares.sum(axis=0)
        self._truly = (shares / sizes.clip(1e-100)).T
        self._right, self._wrong = (cp.Variable(self._truly.shape, nonneg=True) for _ in range(2))
        # Under the balanced utility, a class without rows has a boundless payoff.
        self.worth = sizes @ self._right @ (np.diag(payoffs) * shares.any(axis=1))
        self.decided = sizes @ (rates := self._right + self._wrong)
        self.constraints = [self._right <= self._truly, cp.sum(rates, axis=1) == 1]

    def rates(self, stratum: np.ndarray, groups: np.ndarray) -> cp.Expression:
        return (self._right + self._wrong)[groups]

    def chances(self) -> Floats:
        kept = (self._right.value / self._truly.clip(1e-100)).clip(0, 1).T[:, :, None]
        wrong = self._wrong.value.clip(1e-100)
        return kept * np.eye(len(kept))[:, None] + (1 - kept) * wrong / wrong.sum(1, keepdims=True)
