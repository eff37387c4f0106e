"""A notion for numeric predictions, whose groups are compared at every cut-off.

A prediction is one of a few levels. A group has a rate for each level but the first: the share of
its rows that get at least that.
"""

import numpy as np

from ufate.metrics.counts import Counts
from ufate.metrics.groups import Mask
from ufate.metrics.intervals import Floats, Rates
from ufate.metrics.notion import Notion
from ufate.metrics.scores import ErrorScore
from ufate.metrics.utility import Utility


class OrderedNotion(Notion):
    @property
    def is_symmetric(self) -> bool:
        return False

    @property
    def wants_higher_rate(self) -> bool:
        return self.favorable in (None, self.positive)

    def rate_basis(self, n_decisions: int) -> Floats:
        return np.tri(n_decisions, n_decisions - 1, -1)

    def compared_rates(self, n_rates: int) -> Mask:
        return np.full(n_rates, True)

    def distinct_rates(self, n_rates: int) -> np.ndarray:
        return np.arange(n_rates)

    def free_rates(self, n_decisions: int) -> Floats:
        return self.rate_basis(n_decisions)

    def compared_from_free(self, n_free: int) -> Floats:
        return np.eye(n_free)

    def selects_nobody(self, counts: Counts) -> bool:
        return False

    def score(self, counts: Counts, utility: Utility) -> ErrorScore:
        assert counts.errors
        value = utility.value(counts)
        low, high = utility.interval(counts)
        unfairness = self.interval(counts)
        return ErrorScore(
            rmse=abs(value) ** 0.5,
            unfairness=self.unfairness(counts),
            rmse_low=abs(high) ** 0.5,
            rmse_high=abs(low) ** 0.5,
            unfairness_low=unfairness.low,
            unfairness_high=unfairness.high,
            utility=value,
            utility_low=low,
            utility_high=high,
            auc=counts.errors.auc,
        )

    def _rates(self, counts: Counts, stratum: Mask) -> Rates:
        """An extreme cut-off's effective size rests on a row or two, so it takes the least of the
        central cut-offs' sizes."""
        rates = counts.rates(stratum, self.rate_basis(counts.table.shape[2]))
        is_central = rates.values * (1 - rates.values) > 0.05
        is_central |= ~is_central.any(axis=1, keepdims=True)
        least = rates.sizes.min(axis=1, keepdims=True, where=is_central, initial=np.inf)
        return Rates(rates.values, np.where(is_central, rates.sizes, least))

    def _prior(self, n_decisions: int) -> float:
        """Half a row at each of many levels would be many rows."""
        return 1 / n_decisions

    def _by_decision(self, rates: Floats) -> Floats:
        return -np.diff(rates, prepend=1, append=0)

    def _as_rates(self, by_decision: Floats) -> Floats:
        from_the_top = np.flip(by_decision[..., 1:], axis=-1).cumsum(axis=-1)
        return np.flip(from_the_top, axis=-1)
