"""Estimates for numeric predictions, whose groups are compared at every cut-off.

Our predictions come as the probabilities [row, level]. A user's come as one number a row, which
the methods here also take as `proba`.
"""

from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property

import numpy as np

from ufate.frontier.levels import nearest_level
from ufate.frontier.rule import TEMPERATURE
from ufate.frontier.sample import Estimate, Sample
from ufate.inputs.task import Task
from ufate.metrics.counts import Counts
from ufate.metrics.errors import Errors, Mean, auc_of, auc_of_scores
from ufate.metrics.intervals import ROUNDING, Floats
from ufate.metrics.notion import Notion
from ufate.metrics.ordered import OrderedNotion
from ufate.metrics.utility import SquaredError, Utility

QUANTILES = np.arange(1, 20) / 20  # cut-offs at which a gap's bounds are tried, besides the widest
RATES_AT_ONCE = 2**20
LEVEL_TEMPERATURE = 0.1  # as a share of the levels' squared spacing
NEGLIGIBLE = 1e-9  # smaller probabilities are dropped, so that the clusters' tables stay sparse


def sample_of(task: Task, rows: np.ndarray, notion: Notion, utility: Utility) -> Sample:
    if isinstance(notion, OrderedNotion):
        return OrderedSample(task, rows, notion, utility)
    return Sample(task, rows, notion, utility)


def counts_under(notion: Notion, task: Task, rows: np.ndarray, predictions: np.ndarray) -> Counts:
    """Of the marked rows, from a class code or a number for every row of the task."""
    if isinstance(notion, OrderedNotion):
        return _counts_of_scores(notion, task, rows, predictions[rows])
    return task.counts(predictions, rows)


class OrderedSample(Sample):
    PRECISION = 3e-5  # since its unit is only a few squared spacings

    utility: SquaredError

    def __init__(self, task: Task, rows: np.ndarray, notion: Notion, utility: Utility) -> None:
        super().__init__(task, rows, notion, utility)
        self.outcomes = task.outcomes.values[rows]
        mean = np.average(self.outcomes, weights=self.weights)
        self._variance = float(np.average((self.outcomes - mean) ** 2, weights=self.weights))
        self.perfect = replace(self.perfect, errors=Errors(Mean(0, 0), self._variance))

    def one_hot(self, decisions: np.ndarray) -> Floats:
        return decisions[self.rows]

    def counts(self, proba: Floats) -> Counts:
        if proba.ndim == 1:
            counts = _counts_of_scores(self.notion, self.task, self.rows, proba)
        else:
            kept = proba
            if self.perfect.by_cluster is not None:
                kept = proba * (proba > NEGLIGIBLE)  # faster than np.where
            counts = replace(self.task.counts_of(self.rows, kept), levels=self.utility.levels)
        squared = Mean.of(self._squared_errors(proba), self.weights, self.clusters)
        return replace(counts, errors=Errors(squared, self._variance, self._auc(proba, counts)))

    def mean_utility(self, proba: Floats) -> Estimate:
        errors = self._squared_errors(proba)
        mean = float(self.weights @ errors) / len(errors)
        return Estimate(-mean, mean - errors)

    def penalty(self, proba: Floats, multipliers: Floats) -> Estimate:
        if proba.ndim == 1:
            proba = np.eye(len(self.utility.levels))[nearest_level(proba, self.utility.levels)]
        return super().penalty(proba, multipliers)

    def unfairness(self, proba: Floats) -> Estimate:
        if proba.ndim > 1:
            return super().unfairness(proba)
        counts = self.counts(proba)
        assert counts.levels is not None
        one_hot = np.eye(len(counts.levels))[np.searchsorted(counts.levels, proba, "right") - 1]
        influence = self.penalty(one_hot, self.notion.gradient(counts)).influence
        return Estimate(self.notion.unfairness(counts), influence)

    @cached_property
    def step(self) -> float:
        return self._variance

    @property
    def unit(self) -> float:
        spacing = float(np.median(np.diff(self.utility.levels)))
        return LEVEL_TEMPERATURE / TEMPERATURE * spacing**2

    def upper_margin(self, cost: float, margin: float) -> float:
        """A squared error's variance grows with the cost."""
        return margin * (1 + margin / max(cost, margin, ROUNDING) / 2)

    def _squared_errors(self, proba: Floats) -> Floats:
        if proba.ndim == 1:
            return (proba - self.outcomes) ** 2
        levels = self.utility.levels - self.utility.mean
        outcomes = self.outcomes - self.utility.mean
        return (proba @ levels**2 - 2 * outcomes * (proba @ levels) + outcomes**2).clip(0)

    def _auc(self, proba: Floats, counts: Counts) -> float:
        if not self.utility.is_probability:
            return np.nan
        if proba.ndim == 1:
            return auc_of_scores(proba, self.outcomes, self.weights)
        by_class = counts.table.sum(axis=1)
        positive = self.task.target.positive or 0
        return auc_of(by_class[positive], by_class[1 - positive])


def _counts_of_scores(notion: Notion, task: Task, rows: np.ndarray, scores: Floats) -> Counts:
    """In bands of scores. The edges include the widest gaps' cut-offs, so the gap is exact."""
    distinct = np.unique(scores)
    levels = [distinct[0]]
    if len(distinct) == 1:
        # A band that nobody reaches leaves a constant prediction one cut-off to be compared at.
        levels.append(np.inf)
    levels.extend(np.quantile(scores, QUANTILES, method="higher"))
    perfect = task.perfect(rows).without_design
    if notion.compared(perfect).any():
        levels.extend(_widest_cutoffs(notion, task, rows, scores, distinct, perfect))
        levels.append(distinct[-1])
    edges = np.unique(levels)
    counts = task.counts_of(rows, np.searchsorted(edges, scores, "right") - 1, len(edges))
    return replace(counts, levels=edges)


def _widest_cutoffs(
    notion: Notion, task: Task, rows: np.ndarray, scores: Floats, cutoffs: Floats, perfect: Counts
) -> Iterator[float]:
    """For each comparison, the one of these cut-offs at which its gap is the widest."""
    s = task.s.codes[rows]
    weights = np.ones(len(s)) if task.weights is None else task.weights[rows]
    shares = task.probable_groups.take(rows).shares(weights) if task.probable_groups else None
    for stratum, groups, *_ in notion.comparisons(perfect):
        in_stratum = task.rows_in(notion.strata[stratum])[rows]
        curves = []
        for group in groups:
            if shares is None:
                in_group = in_stratum & notion.groups.members[group][s]
                curves.append(Survival(scores[in_group], weights[in_group]))
            else:
                curves.append(Survival(scores[in_stratum], shares[in_stratum, group]))
        n_batches = 1 + len(cutoffs) * len(groups) // RATES_AT_ONCE
        gaps = [
            notion.gap_at_each(np.clip([curve(batch) for curve in curves], 0, 1), groups)
            for batch in np.array_split(cutoffs, n_batches)
        ]
        yield cutoffs[np.concatenate(gaps).argmax()]


class Survival:
    """Calling it gives the share of some values that are at least each cut-off."""

    def __init__(self, values: Floats, weights: Floats) -> None:
        order = np.argsort(values)
        self.values = values[order]
        self.shares = weights[order] / weights.sum()
        self.at_least = np.r_[self.shares[::-1].cumsum()[::-1], 0]  # at each value, and above all

    def __call__(self, cuts: Floats) -> Floats:
        return self.at_least[np.searchsorted(self.values, cuts)]
