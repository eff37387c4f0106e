"""The groups' rates under a rule, estimated from out-of-fold posteriors and the true labels."""

import numpy as np

from ufate.data.labels import Codes
from ufate.fairness.counts import Floats
from ufate.fairness.notions import Strata


class GroupRates:
    """There is a rate for each group in each stratum that has groups to compare.

    Methods take `chances` [predicted class, row] and return rates [rate, predicted class].
    """

    def __init__(self, posterior: Floats, y: Codes, s: Codes, strata: Strata) -> None:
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
        self._doubt = np.maximum(self.weights * (n_rows / self.sizes[:, None] - self.weights), 0)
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
        # The variance of that miss if the posterior were right: Σ doubt · (chance − rate)² / n².
        squares = self._doubt @ (chances**2).T - 2 * expected * (self._doubt @ chances.T)
        squares += expected**2 * self._doubt.sum(axis=1, keepdims=True)
        noise = squares / chances.shape[1] ** 2 + 1e-10
        # The variance of the posterior's bias, by the method of moments.
        bias = max(((miss**2 / noise).sum() - miss.size) / (1 / noise).sum(), 0)
        return expected + miss * bias / (bias + noise)
