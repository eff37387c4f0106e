"""Paired comparisons of a path's rules: what fairness costs, our lead, and a fairer model."""

from collections.abc import Iterable
from dataclasses import replace
from functools import cache
from typing import NamedTuple

import numpy as np

from ufate.frontier.curve import Cost, Costs
from ufate.frontier.path import SolutionPath
from ufate.frontier.sample import Estimate, Sample
from ufate.metrics.intervals import ALPHA, ROUNDING, Floats, Interval
from ufate.metrics.pairs import widest_pairs
from ufate.metrics.scores import AnyScore
from ufate.runtime import tracked

# An interval allows for these multiples of what a fit to half the rows changes. They were set on
# other seeds of the tasks in benchmarks/costs.py than those that it reports.
REGRET_FACTOR = 1.2
DRIFT_FACTOR = 3


class Alternative(NamedTuple):
    level: float  # the tolerance that gives it
    proba: Floats  # its one-hot decisions of the sample's rows


def costs_of(path: SolutionPath, halved: Floats | None = None, part: str = "all") -> Costs:
    """The multipliers were not fitted to the test rows, and to the others' labels only through a
    few rates, so to first order each cost is a mean over the part's rows.

    That is the cost to our rules. `halved`, the posterior from half the rows, shows how far they
    may be from the best rules, and the intervals allow for it.
    """
    estimator = _CostEstimator(path, halved, part)
    sample, notion = estimator.sample, path.notion
    return Costs(
        vertices=estimator.vertices(),
        half=estimator.at_half_the_gap(),
        best=estimator.best,
        trivial=sample.utility.trivial(sample.perfect),
        rows=int(sample.perfect.rows.sum()),
        pairs=widest_pairs(notion, notion.comparisons(sample.counts(estimator.best_proba))),
    )


class _CostEstimator:
    """Costs against the unconstrained rule, which is called the best here."""

    def __init__(self, path: SolutionPath, halved: Floats | None, part: str) -> None:
        self._path = path
        self._halved = halved
        self._halved_path = None if halved is None else replace(path, posterior=halved)
        self.sample = path.part(part)
        self.best_proba = path.unconstrained.proba(path.posterior, self.sample.rows)
        self.best = self.sample.score(self.best_proba)
        self._best_value = path.value(self.sample, np.inf)
        self._best_regret = self._regret(np.inf)
        # A constant is perfectly fair, so no cost is larger than its cost.
        constant = path.constant.proba(path.posterior, self.sample.rows)
        self._ceiling = self._best_value - self.sample.mean_utility(constant)
        self._gap = path.unconstrained.unfairness
        binding = [rule.tolerance for rule in path.rules if rule.tolerance < self._gap]
        self._levels = sorted({0.0, *binding})

    def vertices(self) -> Floats:
        shown = tracked(self._levels, f"Costs under {self._path.notion.name}", "levels", delay=1)
        costs = [self._cost(level) for level in shown]
        vertices = [(level, *cost) for level, cost in zip(self._levels, costs, strict=True)]
        # The true gap may be larger than the measured one, so a cost remains open up to its bound.
        if self._gap != 0:
            vertices.append((self._gap, 0, 0, costs[-1].high))
        vertices.append((max(self.best.unfairness_high, self._gap) + 1e-6, 0, 0, 0))
        return np.array(vertices).T

    def at_half_the_gap(self) -> Cost:
        path, sample = self._path, self.sample
        half = self.best.unfairness / 2
        # Noise in the measured gap moves its half, and with it the cost.
        gap_error = sample.unfairness(self.best_proba) - self.best.unfairness
        level_error = gap_error * (path.slope(half) / 2)
        # And the truly best rule's gap is not quite our rule's.
        drift = DRIFT_FACTOR * self._gap_growth() * path.slope(half) / 2
        cost = self._cost(half, level_error, drift)
        # If a fairer rule does as well on these rows, the best classifier's gap may be that rule's.
        for level in self._levels:
            if path.value(sample, level).value >= self._best_value.value:
                return cost._replace(high=max(cost.high, self._cost(level / 2).high))
        return cost

    def _cost(self, level: float, level_error: Estimate | float = 0.0, drift: float = 0.0) -> Cost:
        """For a level that is an estimate: its noise, and how much more rows would lower the cost
        by moving it. Both are in units of utility."""
        path, sample, ceiling = self._path, self.sample, self._ceiling
        lost = self._best_value - path.value(sample, level) - level_error
        noise = np.hypot(sample.margin(lost), self._instability(level))
        # A rule that seems to miss its tolerance may truly meet it, and then needs no penalty.
        least = min(lost.value, self._best_value.value - path.raw_utility(sample, level))
        # The fair rule's regret raises the cost and the best one's lowers it. Near the best rule
        # the two are alike, and cancel.
        apart = max(1 - level / max(self._gap, ROUNDING), 0)

        estimate = min(lost.value, ceiling.value)
        # The drift is a bias, so on its own side it adds in full.
        low = least - np.linalg.norm([noise, apart * self._regret(level), min(drift, 0)])
        low -= max(drift, 0)
        low = min(low, sample.interval(ceiling).low)
        if self.best.unfairness_low <= level:  # the constraint may not bind at all
            estimate = min(estimate, least)
            low = 0
        high = max(lost.value, 0)
        noise_above = sample.upper_margin(lost.value, np.hypot(noise, max(drift, 0)))
        high += np.hypot(noise_above, apart * self._best_regret) - min(drift, 0)
        ceiling_high = max(ceiling.value, 0) + np.hypot(sample.margin(ceiling), self._best_regret)
        return Cost(max(float(estimate), 0.0), max(float(low), 0.0), float(min(high, ceiling_high)))

    def _instability(self, level: float) -> float:
        """The margin from the rows that models of half the rows would decide otherwise.

        Each fold's rules have learnt from the other folds' labels, so the rows' terms are not
        quite independent, and their own variance is too small by about this.
        """
        if self._halved_path is None:
            return 0.0
        ours, halved = (
            path.value(self.sample, np.inf) - path.value(self.sample, level)
            for path in (self._path, self._halved_path)
        )
        return self.sample.margin(ours - halved, step=0)

    def _regret(self, level: float) -> float:
        if self._halved is None:
            return 0.0
        return REGRET_FACTOR * self._path.regret(level, self._halved)

    def _gap_growth(self) -> float:
        """Of the best rule, from the posterior of half the rows to that of all."""
        if self._halved is None:
            return 0.0
        path, fitting = self._path, self._path.fitting

        def gap(posterior: np.ndarray) -> float:
            proba = path.unconstrained.proba(posterior, fitting.rows)
            return path.notion.unfairness(fitting.counts(proba))

        return gap(path.posterior) - gap(self._halved)


def lead_of(
    path: SolutionPath, sample: Sample, proba: Floats, model: AnyScore, alpha: float = ALPHA
) -> tuple[float, Interval]:
    """Our utility less a model's, at its unfairness."""
    utility = sample.mean_utility(proba)
    gap = sample.unfairness(proba)
    lead = path.value(sample, model.unfairness) - utility
    high = sample.interval(lead + (gap - gap.value) * path.slope(model.unfairness), alpha).high
    by_tolerance = {rule.tolerance: rule.multipliers for rule in path.fairest_first}

    @cache
    def penalty_at(tolerance: float) -> Estimate:
        multipliers = by_tolerance[tolerance]
        budget = multipliers.selection * (sample.utility.max_selection or 0)
        return sample.penalty(proba, multipliers.rates) - multipliers.support + budget

    def lead_at(level: float) -> Estimate:
        penalties = (penalty_at(rule.tolerance) * share for share, rule in path.around(level))
        return sum(penalties, path.value(sample, level) - utility)

    # Noise inflates a measured gap, and with it our value there, so the lower bound must not rest
    # on it. One bound compares Lagrangians at our multipliers. Those of another level would
    # flatter us, so it must hold at each level that the true gap may have.
    levels = [
        level for level in by_tolerance if model.unfairness_low < level < model.unfairness_high
    ]
    low = min(sample.interval(lead_at(level), alpha).low for level in [model.unfairness, *levels])
    # The other takes its gap at its lower bound, for a model that our multipliers suit badly.
    fairest = path.value(sample, model.unfairness_low) - utility
    low = max(low, sample.interval(fairest, alpha).low)
    return lead.value, Interval(min(low, lead.value), high)


def alternative_to(
    ours: Iterable[tuple[float, Floats]], sample: Sample, proba: Floats, margin: float
) -> Alternative | None:
    """The fairest of our classifiers that is shown to be worse than the model by no more than
    `margin`, if it is also shown to be fairer. `ours` run from the best to the fairest.

    Their order is fixed and we stop at the first failure, so trying many needs no correction. The
    two claims share the 5%, each as one side of an interval.
    """
    required = sample.mean_utility(proba) - margin
    fairest = None
    for level, decisions in ours:
        candidate = decisions[sample.rows]
        if sample.exceeds_budget(candidate):
            continue
        if sample.interval(sample.mean_utility(candidate) - required).low < 0:
            break
        fairest = level, candidate
    if fairest is None:
        return None
    level, candidate = fairest
    # Noise raises a measured gap by at most its floor.
    floor = sample.notion.noise_floor(sample.counts(proba))
    fairer_by = sample.unfairness(proba) - floor - sample.unfairness(candidate)
    if fairer_by.value > sample.margin(fairer_by, step=1):
        return Alternative(level, candidate)
    return None
