"""The policies that a classifier may have, from the best to the fairest, and how each would do."""

import math
from collections.abc import Callable
from functools import cached_property

import numpy as np
import pandas as pd
from scipy.special import ndtri

from ufate.frontier.classifier import Policy
from ufate.frontier.cutoffs import CutoffFitter, Cutoffs
from ufate.frontier.path import MAX_GAP_INCREASE, SolutionPath, shares_of
from ufate.frontier.rule import Rule, expected_table
from ufate.metrics.counts import Counts
from ufate.metrics.intervals import ALPHA, ROUNDING, Floats
from ufate.posterior.quantity import by_class

Model = Callable[[pd.DataFrame], Floats]  # from features to their posterior

MAX_DEPLOYED_ROWS = 100_000
STEPS_BETWEEN_RULES, BISECTIONS = 4, 6


def least_passing(passes: Callable[[float], bool], low: float, high: float, steps: int) -> float:
    """By bisection, given that `low` does not pass and `high` does."""
    for _ in range(steps):
        middle = (low + high) / 2
        low, high = (low, middle) if passes(middle) else (middle, high)
    return high


def first_passing(passes: Callable[[float], bool], n_places: int) -> float | None:
    place = next(filter(passes, range(n_places)), None)
    return least_passing(passes, place - 1, place, BISECTIONS) if place else place


def candidates_of(path: SolutionPath, model: Model) -> "Candidates":
    blank = Cutoffs.blank(path.task)
    return ScoreCutoffs(path, blank) if blank else Rules(path, model)


class Candidates:
    """Each has a place, and a place between two whole numbers is between those two policies."""

    def __init__(self, path: SolutionPath) -> None:
        self.path, self.sample = path, path.part("all")

    def __len__(self) -> int:
        raise NotImplementedError

    def at(self, place: float, deterministic: bool, cautious: bool) -> Policy:
        raise NotImplementedError

    def counts(self, policy: Policy) -> Counts:
        """On all of the task's rows."""
        raise NotImplementedError

    def aimed(self, level: float, deterministic: bool) -> Policy:
        """The best that meets the level on the rows that are not test rows."""
        raise NotImplementedError

    def aimed_decisions(self, path: SolutionPath, rule: Rule) -> Floats:
        """One-hot, of that path's rows: those of the deterministic one for the rule's tolerance."""
        raise NotImplementedError

    def keeps_budget(self, counts: Counts, cautious: bool) -> bool:
        return self.selection(counts) <= self.most_selected(cautious)

    def selection(self, counts: Counts) -> float:
        return float(counts.table[:, :, self.path.utility.positive or 0].sum() / counts.table.sum())

    def most_selected(self, cautious: bool) -> float:
        """If cautious, it is under the budget by a one-sided margin."""
        budget, sample = self.path.utility.max_selection or 1, self.sample
        rows = min(sample.n_units, MAX_DEPLOYED_ROWS, len(sample.y) / np.mean(sample.weights**2))
        margin = -ndtri(ALPHA) * np.sqrt(budget * (1 - budget) / rows)
        return max(float(budget - cautious * margin), 0)

    def _penalised(
        self, weights: Floats, selection: Callable[[Floats], float], most: float
    ) -> Floats:
        """With the least penalty on the positive decision that keeps its share within `most`."""
        if not self.path.utility.max_selection or selection(weights) <= most:
            return weights
        step = np.eye(weights.shape[2])[self.path.utility.positive] * 2 * np.ptp(weights)
        return weights - step * least_passing(
            lambda t: selection(weights - t * step) <= most, 0, 1, 24
        )


class Rules(Candidates):
    """The path's rules, and those whose multipliers lie between theirs."""

    def __init__(self, path: SolutionPath, model: Model) -> None:
        super().__init__(path)
        self._model = model
        self._rows = np.arange(len(path.task)) % (1 + len(path.task) // MAX_DEPLOYED_ROWS) == 0
        self._weights = self.sample.weights[self._rows]

    def __len__(self) -> int:
        return len(self.path.fairest_first)

    def at(self, place: float, deterministic: bool, cautious: bool) -> Policy:
        return self.within_budget(self.path.between(place), deterministic, cautious)

    def aimed(self, level: float, deterministic: bool) -> Policy:
        if deterministic or not self.path.notion.is_convex:
            return self.within_budget(self.path.rule_at(level), deterministic, cautious=False)
        rules = [self.path.rules[index] for index in self.path.chosen]
        return Policy(shares_of(rules, [rule.unfairness for rule in rules], level))

    def aimed_decisions(self, path: SolutionPath, rule: Rule) -> Floats:
        return path.deterministic(rule)

    def keeps_budget(self, counts: Counts, cautious: bool) -> bool:
        return True  # each is made to

    def within_budget(self, rule: Rule, deterministic: bool, cautious: bool) -> Policy:
        """Where rows tie at the cut and nothing splits them, the penalty rises past them all."""
        # A cautious rule's gap is measured as it is, so it needs no hash against mere noise.
        allowed = max(MAX_GAP_INCREASE, cautious * self._noise_floor / 2)
        breaks_ties = deterministic and self.path.needs_tie_breaking(rule, allowed)

        def policy(weights: Floats) -> Policy:
            return Policy([(1.0, rule._replace(weights=weights))], (), deterministic, breaks_ties)

        def selection(weights: Floats) -> float:
            proba = self._as_deployed(policy(weights))[:, self.path.utility.positive]
            return float(np.average(proba, weights=self._weights))

        most = self.most_selected(cautious)
        # A rule that only aims at its budget may be over it by noise.
        slack = 0 if cautious else most - self.most_selected(True)
        if not self.path.utility.max_selection or selection(rule.weights) <= most + slack:
            return policy(rule.weights)
        return policy(self._penalised(rule.weights, selection, most))

    def counts(self, policy: Policy) -> Counts:
        """Each row's label meets the decision of the models that never saw it.

        New rows are decided by the mean of all the models, which matters where many rows tie. So
        the counts then move as the posterior expects of that change.
        """
        path = self.path
        proba = policy.of_posterior(path.posterior, path.uniforms if policy.breaks_ties else None)
        counts, moves = self.sample.counts(proba), self._as_deployed(policy) - proba[self._rows]
        moved = expected_table(path.posterior, self._rows, moves.T * self._weights)
        moved = by_class(moved, path.task)
        return counts.moved(moved * counts.table.sum() / self._weights.sum())

    def _as_deployed(self, policy: Policy) -> Floats:
        return policy.of_posterior(self._deployed, self._uniforms if policy.breaks_ties else None)

    @cached_property
    def _deployed(self) -> np.ndarray:
        return self._model(self.path.task.features[self._rows]).astype(np.float32)

    @cached_property
    def _uniforms(self) -> Floats:
        return self.path.uniforms[self._rows]

    @cached_property
    def _noise_floor(self) -> float:
        free = self.sample.counts(self.path.rules[1].proba(self.path.posterior))
        return self.path.notion.noise_floor(free)


class ScoreCutoffs(Candidates):
    """Every common cut-off, and the best ones by group for the multipliers along the path."""

    def __init__(self, path: SolutionPath, blank: Cutoffs) -> None:
        super().__init__(path)
        self._fitter = CutoffFitter(blank, path.task, path.posterior)
        shape = (*path.posterior.shape[1:], 2)
        found, n_rules = list(self._fitter.common()), len(path.fairest_first) if blank.groups else 0
        for place in np.arange(0, n_rules - 1 + ROUNDING, 1 / STEPS_BETWEEN_RULES):
            weights = path.between(place).weights
            budgets = {self.most_selected(cautious) for cautious in (False, True)}
            penalised = (self._penalised(weights, self._selection, most) for most in budgets)
            found += map(self._fitter.best, [weights, *penalised])
        payoffs = np.broadcast_to(self.sample.payoffs[:, None], shape)
        distinct = {each.cuts.tobytes(): each for each in found}.values()
        self._cutoffs = sorted(distinct, key=lambda each: -self._fitter.value(each, payoffs))

    def __len__(self) -> int:
        return len(self._cutoffs)

    def at(self, place: float, deterministic: bool, cautious: bool) -> Policy:
        """A mixture of two monotone rules is monotone too, and can split tied scores."""
        last, share = math.ceil(place), 0 if deterministic else -place % 1
        parts = [(1.0 - share, self._cutoffs[last]), (share, self._cutoffs[last - 1])]
        return Policy((), parts[: 1 + bool(share)], deterministic)

    def aimed(self, level: float, deterministic: bool) -> Policy:
        rows = self.path.fitting

        def passes(place: float) -> bool:
            counts = rows.counts(self.proba(self.at(place, deterministic, False))[rows.rows])
            return self.keeps_budget(counts, False) and rows.notion.unfairness(counts) <= level

        # Among the cut-offs is a constant, which meets any tolerance and budget.
        return self.at(first_passing(passes, len(self)) or 0, deterministic, False)

    def aimed_decisions(self, path: SolutionPath, rule: Rule) -> Floats:
        return self.aimed(min(rule.tolerance, 1), True).cutoffs[0][1].proba(path.task.features)

    def proba(self, policy: Policy) -> Floats:
        features, places = self.path.task.features, self._fitter.places
        return np.sum(
            [share * own.proba(features, places) for share, own in policy.cutoffs], axis=0
        )

    def counts(self, policy: Policy) -> Counts:
        return self.sample.counts(self.proba(policy))

    def _selection(self, weights: Floats) -> float:
        return self.selection(self.counts(Policy((), [(1.0, self._fitter.best(weights))])))
