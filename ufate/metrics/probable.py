"""Counts for groups that are known only by each row's probability of being in them."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.special import ndtri, stdtrit

from ufate.metrics.counts import Counts
from ufate.metrics.intervals import ALPHA, Floats, Rates
from ufate.metrics.labels import Codes, Labels
from ufate.metrics.regression import as_if_independent, rates_with, summed_squares


@dataclass(frozen=True, eq=False)
class ProbableGroups:
    """With a way to estimate each group's mean of some values."""

    probabilities: Floats  # [row, group]

    def take(self, rows: np.ndarray | slice) -> Self:
        return type(self)(self.probabilities[rows])

    def shares(self, weights: Floats) -> Floats:
        """[row, group]: a group's mean is the sum of the values with these factors."""
        raise NotImplementedError

    def residuals(self, values: Floats, shares: Floats) -> Floats:
        """What is left of the values to chance."""
        raise NotImplementedError


class ByWeighting(ProbableGroups):
    """The mean over all rows, each weighted by its probability of that group."""

    def shares(self, weights: Floats) -> Floats:
        weighted = self.probabilities * weights[:, None]
        return weighted / weighted.sum(axis=0)

    def residuals(self, values: Floats, shares: Floats) -> Floats:
        return values


class ByRegression(ProbableGroups):
    """The coefficients of a regression on the probabilities."""

    def shares(self, weights: Floats) -> Floats:
        weighted = self.probabilities * weights[:, None]
        return weighted @ np.linalg.inv(self.probabilities.T @ weighted)

    def residuals(self, values: Floats, shares: Floats) -> Floats:
        return values - self.probabilities @ (values @ shares)


@dataclass(frozen=True, eq=False, kw_only=True)
class ProbableCounts(Counts):
    """`rows` has estimates too. By regression, a cell of `table` may be negative."""

    estimator: ProbableGroups
    row_shares: Floats  # [row, group]
    cells: tuple[Codes, Codes]  # each row's class and decision
    clusters: Codes | None

    @classmethod
    def by(
        cls,
        estimator: ProbableGroups,
        y: Labels,
        decisions: Codes,
        n_decisions: int,
        weights: Floats | None,
        clusters: Codes | None,
    ) -> Self:
        row_weights = np.ones(len(y)) if weights is None else weights
        probabilities, n_classes = estimator.probabilities, len(y.names)
        shares = estimator.shares(row_weights)
        cells = n_decisions * y.codes.astype(np.intp) + decisions
        by_group = [np.bincount(cells, column, n_classes * n_decisions) for column in shares.T]
        means = np.reshape(by_group, (-1, n_classes, n_decisions)).transpose(1, 0, 2)
        table = means * (row_weights @ probabilities)[:, None]
        # A group whose estimate in a class is no row at all may yet have some, and must count.
        sizes = probabilities[row_weights > 0].sum(axis=0)
        is_present = np.bincount(y.codes, row_weights, n_classes)[:, None] > 0
        rows = np.maximum(means.sum(axis=2) * sizes, is_present * np.minimum(sizes, 1))
        return cls(
            table=table,
            rows=rows,
            squares=None if weights is None else table,  # which only tells that there are weights
            estimator=estimator,
            row_shares=shares,
            cells=(y.codes, decisions),
            clusters=clusters,
        )

    @property
    def without_design(self) -> Counts:
        return self

    def rates(self, stratum: np.ndarray, basis: Floats | None = None) -> Rates:
        counted = np.eye(self.table.shape[2]) if basis is None else basis
        key = (stratum.tobytes(), counted.tobytes())
        if key not in self._known:
            whole = np.outer(stratum, np.ones(len(counted)))
            estimates = [self._estimate(whole * column, whole) for column in counted.T]
            values = np.column_stack([values for values, _ in estimates])
            variances = np.column_stack([as_if_independent(each) for _, each in estimates])
            self._known[key] = rates_with(values, variances, self._most_rows(whole)[:, None])
        return self._known[key]

    def shares(self, part: np.ndarray, whole: np.ndarray, *, by_group: bool = True) -> Rates:
        values, covariance = self._estimate(part, whole)
        return rates_with(values, np.diag(covariance), self._most_rows(whole))

    def _most_rows(self, whole: np.ndarray) -> Floats:
        return whole.any(axis=1) @ self.rows

    def _estimate(self, part: np.ndarray, whole: np.ndarray) -> tuple[Floats, Floats]:
        """The groups' shares of `part` in `whole`, as ratios of means, and their covariance."""
        shares = self.row_shares
        hits, counted = (marks[self.cells].astype(np.float64) for marks in (part, whole))
        totals = (counted @ shares).clip(1e-6)
        values = hits @ shares / totals
        of_hits, of_counted = (self.estimator.residuals(each, shares) for each in (hits, counted))

        def influences(rows: slice) -> Floats:
            return shares[rows] * (of_hits[rows, None] - values * of_counted[rows, None]) / totals

        covariance = summed_squares(influences, len(hits), len(values), self.clusters)
        return values, covariance * for_few_clusters(self.clusters)


def for_few_clusters(clusters: Codes | None) -> float:
    """The factor on a variance that corrects its bias, and makes a normal interval Student's."""
    if clusters is None:
        return 1
    freedom = max(int(np.count_nonzero(np.bincount(clusters))) - 1, 1)
    return float((freedom + 1) / freedom * (stdtrit(freedom, ALPHA / 2) / ndtri(ALPHA / 2)) ** 2)
