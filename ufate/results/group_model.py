"""A regression of what people get on their group and on any controls."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np
import pandas as pd
from scipy.sparse import csr_array, hstack
from scipy.special import expit, ndtri, stdtrit

from ufate.inputs.task import Task
from ufate.metrics.intervals import ALPHA, Floats, Rates
from ufate.metrics.labels import Codes
from ufate.metrics.regression import (
    Design,
    as_if_independent,
    one_hot,
    pair_variances,
    rates_with,
    summed_squares,
)
from ufate.results.controls import Term


class LinearFit(NamedTuple):
    effects: Floats  # of each group. Only their differences mean anything
    residuals: Floats
    by_control: list[Floats]  # each control's part in each row's value


@dataclass(frozen=True, eq=False)
class GroupModel:
    rows: np.ndarray  # their places in the task
    groups: Codes  # of those rows
    terms: Sequence[Term]
    design: Design  # whose first columns are the groups'
    n_groups: int

    @classmethod
    def of(
        cls, task: Task, rows: np.ndarray, groups: Codes, n_groups: int, terms: Sequence[Term] = ()
    ) -> Self:
        members = one_hot(groups, n_groups)
        if task.probable_groups:
            members = csr_array(task.probable_groups.probabilities[rows])
        matrix = hstack([members, *(term.matrix for term in terms)], format="csr")
        weights = np.ones(len(rows)) if task.weights is None else task.weights[rows]
        clusters = None if task.clusters is None else pd.factorize(task.clusters[rows])[0]
        design = Design(matrix, weights / weights.mean(), clusters, matrix.shape[1] - len(terms))
        return cls(rows, groups, terms, design, n_groups)

    @cached_property
    def sizes(self) -> Floats:
        """Each group's effective number of rows, by Kish's rule."""
        members, weights = self.design.matrix[:, : self.n_groups], self.design.weights
        return (weights @ members) ** 2 / (weights**2 @ members).clip(1e-100)

    @cached_property
    def freedom(self) -> Floats:
        """Each group's degrees of freedom: its rows or its clusters, less one."""
        n_units = self.sizes
        if self.design.clusters is not None:
            members = self.design.matrix[:, : self.n_groups]
            by_cluster = one_hot(self.design.clusters, self.design.clusters.max() + 1).T @ members
            n_units = np.minimum(n_units, (by_cluster > 0).sum(axis=0))
        return np.maximum(n_units - 1, 1)

    def inflation(self) -> Floats:
        """[group, group]: by how much the controls multiply the variance of a difference."""
        solve = self.design.curvature(np.ones(len(self.rows)))
        variances = pair_variances(solve(self._of_groups)[: self.n_groups])
        alone = 1 / np.bincount(self.groups, self.design.weights)
        # Even controls that have nothing to do with the groups use up this share of the rows.
        kept = 1 - (self.design.rank - self.n_groups) / len(self.rows)
        return kept * variances / (alone[:, None] + alone)

    def linear(self, values: Floats) -> LinearFit:
        coefficients = self.design.least_squares(values)
        residuals = values - self.design.matrix @ coefficients
        widths = [self.n_groups, *(term.matrix.shape[1] for term in self.terms)]
        effects, *of_terms = np.split(coefficients, np.cumsum(widths)[:-1])
        return LinearFit(
            effects=effects,
            residuals=residuals,
            by_control=[
                term.matrix @ part for term, part in zip(self.terms, of_terms, strict=True)
            ],
        )

    def difference(self, fit: LinearFit, reference: int) -> Floats:
        """[estimate, low, high] × group: of each group's effect, less the reference's."""
        differences = fit.effects - fit.effects[reference]
        errors = np.sqrt(pair_variances(self._covariance(fit))[reference])
        margins = -stdtrit(np.minimum(self.freedom, self.freedom[reference]), ALPHA / 2) * errors
        return np.array([differences, differences - margins, differences + margins])

    def standardised(self, hits: Floats) -> tuple[Rates, Floats]:
        """By a logistic model: each group's rate if all rows were in it, and each row's chance
        whatever its group."""
        design = self.design
        if np.ptp(hits) == 0:  # the ridge would make each rate a little different
            return Rates(np.full(self.n_groups, hits[0]), self.sizes), hits
        coefficients, solve = design.logistic(hits)
        effects = coefficients[: self.n_groups]
        log_odds = design.matrix @ coefficients
        of_controls = log_odds - effects[self.groups]
        rates, gradients = np.empty(self.n_groups), np.empty((len(coefficients), self.n_groups))
        for group, effect in enumerate(effects):
            chances = expit(of_controls + effect)
            rates[group] = np.average(chances, weights=design.weights)
            gradients[:, group] = self._in_group(design.means(chances * (1 - chances)), group)
        leverages, residuals = solve(gradients), hits - expit(log_odds)

        def influences(rows: slice) -> Floats:
            by_fit = design.matrix[rows] @ leverages * residuals[rows, None]
            by_mix = (expit(of_controls[rows, None] + effects) - rates) / len(design)
            return (by_fit + by_mix) * design.weights[rows, None]

        variances = as_if_independent(design.covariance(influences, self.n_groups))
        mean_effect = np.average(effects[self.groups], weights=design.weights)
        standardised = rates_with(rates, variances * self._small_sample, self.sizes)
        return standardised, expit(of_controls + mean_effect)

    def shares_above(self, values: Floats, cutoffs: Floats) -> Rates:
        """[group, cut-off]: the share that would reach it if all rows were in the group."""
        design = self.design
        leverages = design.solve(self._at_the_mean)
        bands = cutoffs.searchsorted(values, "right")
        by_band = one_hot(bands, len(cutoffs) + 1).T.multiply(design.weights) @ design.matrix
        shares = (by_band @ leverages)[:0:-1].cumsum(axis=0)[::-1].T

        def factors(rows: slice) -> Floats:
            return design.matrix[rows] @ leverages * design.weights[rows, None]

        variances = as_if_independent(summed_squares(factors, len(design), self.n_groups, None))
        if design.clusters is not None:  # as they affect the share above the median
            is_high = (values > np.median(values)).astype(np.float64)
            clustered = as_if_independent(self._covariance(self.linear(is_high))) / 0.25
            variances = np.maximum(variances, clustered)
        sizes = np.minimum(1 / (variances * self._small_sample), self.sizes)
        return Rates(shares.clip(0, 1), np.broadcast_to(sizes[:, None], shares.shape))

    def _covariance(self, fit: LinearFit) -> Floats:
        return self.design.linear_covariance(self._at_the_mean, fit.residuals)

    @property
    def _small_sample(self) -> Floats:
        """Makes a normal interval as wide as Student's."""
        return (stdtrit(self.freedom, ALPHA / 2) / ndtri(ALPHA / 2)) ** 2

    @property
    def _of_groups(self) -> Floats:
        return np.eye(self.design.matrix.shape[1], self.n_groups)

    @cached_property
    def _at_the_mean(self) -> Floats:
        """[column, group]: a row of that group, with the mean of each control."""
        means = self.design.means()
        return np.column_stack([self._in_group(means, group) for group in range(self.n_groups)])

    def _in_group(self, means: Floats, group: int) -> Floats:
        """The columns' means, had every row been in this group."""
        moved = means.copy()
        moved[: self.n_groups] = 0
        moved[group] = means[: self.n_groups].sum()
        return moved
