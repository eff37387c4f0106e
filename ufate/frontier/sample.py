"""Estimates from some of a task's rows, with each row's part in their error.

Two classifiers give most rows the same decision, and in their difference those rows add no
variance. docs/uncertainty.md has the equations.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.special import stdtrit

from ufate.frontier.rule import expected_table
from ufate.inputs.task import Task
from ufate.metrics.counts import Counts
from ufate.metrics.intervals import ALPHA, Floats, Interval
from ufate.metrics.notion import Notion
from ufate.metrics.scores import AnyScore
from ufate.metrics.utility import Utility
from ufate.posterior.quantity import by_class


@dataclass(frozen=True, eq=False)
class Estimate:
    """To first order, its error is the weighted mean of the rows' `influence`."""

    value: float
    influence: Floats

    def __add__(self, other: "Estimate | float") -> "Estimate":
        if isinstance(other, Estimate):
            return Estimate(self.value + other.value, self.influence + other.influence)
        return Estimate(self.value + other, self.influence)

    def __sub__(self, other: "Estimate | float") -> "Estimate":
        if isinstance(other, Estimate):
            return Estimate(self.value - other.value, self.influence - other.influence)
        return self + -other

    def __mul__(self, factor: float) -> "Estimate":
        return Estimate(self.value * factor, self.influence * factor)


class Sample:
    """Methods take the probabilities [row, decision] of a classifier, for these rows alone."""

    PRECISION = 1e-7  # to which a rule's utility is solved, in units of `unit`

    def __init__(self, task: Task, rows: np.ndarray, notion: Notion, utility: Utility) -> None:
        self.task = task
        self.rows = rows
        self.notion = notion
        self.utility = utility
        self.y = task.target.counted_by.codes[rows]
        self.s = task.s.codes[rows]
        self.perfect = task.perfect(rows)
        self.payoffs = utility.matrix(self.perfect)
        self.cell_shares = self.perfect.table.sum(axis=2) / self.perfect.table.sum()
        self.cells = np.ravel_multi_index((self.y, self.s), self.cell_shares.shape)
        weights = np.ones(len(self.y)) if task.weights is None else task.weights[rows]
        self.weights = weights / weights.mean()
        self.clusters = None if task.clusters is None else task.clusters[rows]
        # The independent units are the clusters, or else the rows.
        if self.clusters is None:
            self.n_units = len(self.y)
        else:
            self.n_units = int(np.count_nonzero(np.bincount(self.clusters)))
        self.rows_per_cluster = len(self.y) / self.n_units

    def one_hot(self, decisions: np.ndarray) -> Floats:
        """These rows' probabilities, from a class code for every row of the task."""
        return np.eye(len(self.payoffs))[decisions[self.rows]]

    def counts(self, proba: Floats) -> Counts:
        return self.task.counts_of(self.rows, proba)

    def score(self, proba: Floats) -> AnyScore:
        return self.notion.score(self.counts(proba), self.utility)

    def mean_utility(self, proba: Floats) -> Estimate:
        gains = _expected(self.payoffs, self.y, proba)
        value = float(self.weights @ gains) / len(gains)
        if self.utility.name != "balanced":
            return Estimate(value, gains - value)
        totals = np.bincount(self.y, self.weights * gains)
        sizes = np.bincount(self.y, self.weights)
        class_means = totals / np.maximum(sizes, 1e-100)
        return Estimate(value, gains - class_means[self.y])

    def selection(self, proba: Floats) -> Estimate:
        selected = proba[:, self.utility.positive or 0]
        value = float(self.weights @ selected) / len(selected)
        return Estimate(value, selected - value)

    def exceeds_budget(self, proba: Floats) -> bool:
        """Whether there is a budget, and the share selected is over it by more than noise."""
        if not self.utility.max_selection:
            return False
        selection = self.selection(proba)
        return selection.value - self.margin(selection, step=1) > self.utility.max_selection

    def penalty(self, proba: Floats, multipliers: Floats) -> Estimate:
        """Σ multiplier · rate, with multipliers [stratum, group, decision]."""
        strata = self.notion.strata
        n_cells = self.cell_shares.size
        totals = [np.bincount(self.cells, self.weights * column, n_cells) for column in proba.T]
        table = np.transpose(totals).reshape(*self.cell_shares.shape, -1) / len(proba)
        members = self.notion.groups.members.astype(np.float64)
        hits = members @ np.tensordot(strata, table, 1)
        shares = members @ (strata @ self.cell_shares)[:, :, None]
        # A constrained group that has no row here is taken to be like the others.
        pooled = hits.sum(axis=1, keepdims=True) / shares.sum(axis=1, keepdims=True).clip(1e-100)
        rates = np.where(shares > 0, hits / shares.clip(1e-100), pooled)
        per_share = np.where(shares > 0, multipliers / shares.clip(1e-100), 0)
        slopes = np.tensordot(strata.T, members.T @ per_share, 1)
        means = np.tensordot(strata.T, members.T @ (per_share * rates), 1)
        # A row's probabilities add up to 1, so each of them can carry its cell's mean.
        centred = (slopes - means.sum(axis=2, keepdims=True)).reshape(n_cells, -1)
        return Estimate(float(np.vdot(multipliers, rates)), _expected(centred, self.cells, proba))

    def unfairness(self, proba: Floats) -> Estimate:
        counts = self.counts(proba)
        influence = self.penalty(proba, self.notion.gradient(counts)).influence
        return Estimate(self.notion.unfairness(counts), influence)

    def margin(self, estimate: Estimate, alpha: float = ALPHA, step: float | None = None) -> float:
        """Of a two-sided interval. `step` is what one row can change, by default of the utility."""
        terms = self.weights * estimate.influence
        totals = terms if self.clusters is None else np.bincount(self.clusters, terms)
        freedom = max(self.n_units - 1, 1)
        quantile = -float(stdtrit(freedom, alpha / 2))
        variance = totals @ totals * self.n_units / freedom / len(terms) ** 2
        if self.task.weights is not None:  # no less than at Kish's effective sample size
            kish = len(terms) / np.mean(self.weights**2)
            variance = max(variance, np.mean(terms * estimate.influence) / kish)
        # Where few rows differ, their variance is itself unknown. As in Wilson's interval, some
        # more are taken to differ, each with the weight of a typical row or cluster.
        step = self.step if step is None else step
        unseen = (quantile * step) ** 2 / 2 * np.mean(self.weights**2) / len(terms) ** 2
        return quantile * float(np.sqrt(variance + unseen * self.rows_per_cluster))

    @cached_property
    def step(self) -> float:
        """The most that one row's decision can change its payoff."""
        return float(np.ptp(self.payoffs, axis=1).max())

    @property
    def unit(self) -> float:
        """The utility in whose units one temperature suits all tasks."""
        regrets = np.ptp(self.payoffs, axis=1)  # the classes' worst errors
        return 1 / np.mean(1 / regrets[regrets > 0])

    def upper_margin(self, cost: float, margin: float) -> float:
        """How far a cost's interval reaches above it, given the margin at its estimate."""
        return margin

    def expected_table(self, posterior: np.ndarray, mass: Floats) -> Floats:
        """[class, group, decision], from these rows' weight on each decision, [decision, row]."""
        return by_class(expected_table(posterior, self.rows, mass), self.task)

    def interval(self, estimate: Estimate, alpha: float = ALPHA) -> Interval:
        margin = self.margin(estimate, alpha)
        return Interval(estimate.value - margin, estimate.value + margin)


def _expected(values: Floats, kinds: np.ndarray, proba: Floats) -> Floats:
    """Each row's mean of values[its kind, decision]."""
    return np.einsum("dn,dn->n", values.T.take(kinds, axis=1), proba.T)
