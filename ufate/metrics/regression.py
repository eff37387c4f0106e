"""Linear and logistic regression on a sparse design, with robust errors."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from scipy.linalg import cho_factor, cho_solve
from scipy.sparse import csr_array
from scipy.special import expit

from ufate.metrics.intervals import Floats, Rates
from ufate.metrics.labels import Codes

Solver = Callable[[Floats], Floats]

VALUES_AT_ONCE = 2**21
JITTER = 1e-10  # each term's columns add up to 1, so without it the design is singular
RIDGE = 1e-3  # keeps the log odds finite where a category has only one decision
MAX_STEPS = 60
CONVERGED = 1e-4  # the gain in log likelihood that is left
# A long table's curvature is taken from about so many rows, and so many of each column's.
CURVATURE_ROWS = 50_000
CURVATURE_ROWS_A_COLUMN = 50


@dataclass(frozen=True, eq=False)
class Design:
    matrix: Any  # sparse, [row, column]
    weights: Floats  # whose mean is 1
    clusters: Codes | None  # counted from 0, with none skipped
    rank: int

    def __len__(self) -> int:
        return len(self.weights)

    def means(self, factors: Floats | float = 1) -> Floats:
        """Of each column, times a factor for each row."""
        return self.matrix.T @ (self.weights * factors) / len(self)

    @cached_property
    def solve(self) -> Solver:
        """Applies the inverse of XᵀWX."""
        return _solver(_gram(self.matrix, self.weights), ridge=0)

    def least_squares(self, values: Floats) -> Floats:
        mean = np.average(values, weights=self.weights)  # a large one would swamp the jitter
        coefficients = self.solve(self.matrix.T @ (self.weights * (values - mean)))
        return coefficients + mean * self._constant

    @cached_property
    def _constant(self) -> Floats:
        """The coefficients that give every row 1."""
        coefficients = np.zeros(self.matrix.shape[1])
        for _ in range(2):  # the second round takes out the jitter's effect
            missed = 1 - self.matrix @ coefficients
            coefficients = coefficients + self.solve(self.matrix.T @ (self.weights * missed))
        return coefficients

    def curvature(self, variances: Floats, ridge: float = 0) -> Solver:
        """Applies the inverse of XᵀW·diag(variances)·X, which for a long table is estimated."""
        rows, matrix, scales = self._subsample
        return _solver(_gram(matrix, scales * variances[rows]), ridge)

    def logistic(self, hits: Floats) -> tuple[Floats, Solver]:
        """The coefficients, by Newton's method, and the curvature there."""
        coefficients, log_odds = np.zeros(self.matrix.shape[1]), np.zeros(len(self))

        def loss(coefficients: Floats, log_odds: Floats) -> float:
            errors = np.logaddexp(0, log_odds) - hits * log_odds
            return float(self.weights @ errors + RIDGE * coefficients @ coefficients / 2)

        least = loss(coefficients, log_odds)
        for _ in range(MAX_STEPS):
            chances = expit(log_odds)
            solve = self.curvature(chances * (1 - chances), RIDGE)
            gradient = self.matrix.T @ (self.weights * (hits - chances)) - RIDGE * coefficients
            step = solve(gradient)
            if gradient @ step < CONVERGED * max(len(self) / CURVATURE_ROWS, 1):
                break
            moves = self.matrix @ step
            while (tried := loss(coefficients + step, log_odds + moves)) > least:
                step, moves = step / 2, moves / 2
            coefficients, log_odds, least = coefficients + step, log_odds + moves, tried
        return coefficients, solve

    def covariance(self, influences: Callable[[slice], Floats], width: int) -> Floats:
        """Of some estimates, from each row's part [row, estimate] in their errors."""
        n_units = len(self) if self.clusters is None else self.clusters.max() + 1
        correction = n_units / max(n_units - 1, 1) * (len(self) - 1) / max(len(self) - self.rank, 1)
        return correction * summed_squares(influences, len(self), width, self.clusters)

    def linear_covariance(self, directions: Floats, residuals: Floats) -> Floats:
        """Of these combinations [column, estimate] of the least-squares coefficients."""
        leverages, scores = self.solve(directions), self.weights * residuals
        return self.covariance(
            lambda rows: self.matrix[rows] @ leverages * scores[rows, None], directions.shape[1]
        )

    @cached_property
    def _subsample(self) -> tuple[Any, Any, Floats]:
        """Its rows, their matrix and their weights. A rare category keeps all of its rows."""
        if len(self) <= CURVATURE_ROWS:
            return slice(None), self.matrix, self.weights
        sizes = np.bincount(self.matrix.indices)
        rarest = np.minimum.reduceat(sizes[self.matrix.indices], self.matrix.indptr[:-1])
        chances = np.maximum(
            self.weights * CURVATURE_ROWS / len(self), CURVATURE_ROWS_A_COLUMN / rarest
        )
        chances = chances.clip(max=1)
        rows = np.flatnonzero(np.random.default_rng(0).random(len(self)) < chances)
        return rows, self.matrix[rows], self.weights[rows] / chances[rows]


def summed_squares(
    influences: Callable[[slice], Floats], n_rows: int, width: int, clusters: Codes | None
) -> Floats:
    """Over the rows or the clusters, of the outer products of their influences."""
    size = 1 + VALUES_AT_ONCE // width
    batches = (slice(start, start + size) for start in range(0, n_rows, size))
    if clusters is None:
        return np.sum([(part := influences(rows)).T @ part for rows in batches], axis=0)
    totals = np.zeros((clusters.max() + 1, width))
    for rows in batches:
        np.add.at(totals, clusters[rows], influences(rows))
    return totals.T @ totals


def pair_variances(covariance: Floats) -> Floats:
    """[group, group]: of the difference between two estimates."""
    variances = np.diag(covariance)
    return (variances[:, None] + variances - 2 * covariance).clip(0)


def as_if_independent(covariance: Floats) -> Floats:
    """Variances that add up, for every pair, to at least that of its difference.

    Gaps take the groups' rates to be independent, and a regression's often err in opposite ways.
    """
    variances = np.diag(covariance).clip(1e-30)
    inflation = pair_variances(covariance) / (variances[:, None] + variances)
    return variances * inflation.max(axis=1).clip(1)


def rates_with(values: Floats, variances: Floats, max_sizes: Floats) -> Rates:
    """With the sizes of plain samples that would be as precise. Values are clipped to 0 and 1."""
    values = values.clip(0, 1)
    margins = np.sqrt(variances).clip(1e-15, 0.5)
    inner = values.clip(margins, 1 - margins)  # or a rate of 0 would seem to rest on no rows
    return Rates(values, np.minimum(inner * (1 - inner) / variances.clip(1e-30), max_sizes))


def one_hot(codes: Codes, width: int) -> Any:
    return csr_array((np.ones(len(codes)), codes, np.arange(len(codes) + 1)), (len(codes), width))


def _gram(matrix: Any, weights: Floats) -> Floats:
    scaled = matrix.copy()
    scaled.data *= np.repeat(weights, np.diff(matrix.indptr))
    return (matrix.T @ scaled).toarray()


def _solver(gram: Floats, ridge: float) -> Solver:
    diagonal = np.diag(gram)
    factor = cho_factor(gram + np.diag(JITTER * (diagonal + 1) + ridge))
    return lambda right: cho_solve(factor, right)
