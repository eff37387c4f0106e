"""The policies that a classifier may have, from the best to the fairest, and how each would do."""

from collections.abc import Callable, Iterator
from functools import cached_property
from typing import Generic, Self, TypeVar

import numpy as np
from scipy.special import ndtri

from ufate.frontier.path import MAX_GAP_INCREASE, SolutionPath, shares_of
from ufate.frontier.policy import Policy
from ufate.frontier.rule import Rule, expected_table
from ufate.metrics.counts import Counts
from ufate.metrics.groups import Mask
from ufate.metrics.intervals import ALPHA, Floats
from ufate.metrics.units import MEASURES
from ufate.posterior.quantity import by_class

Model = Callable[[Mask], Floats]  # the posterior of the marked rows, as new rows would get it
Choice = TypeVar("Choice")  # a policy, or a scorecard

MAX_DEPLOYED_ROWS = 100_000
BISECTIONS = 6


def least_passing(passes: Callable[[float], bool], low: float, high: float, steps: int) -> float:
    """By bisection, given that `low` does not pass and `high` does."""
    for _ in range(steps):
        middle = (low + high) / 2
        if passes(middle):
            high = middle
        else:
            low = middle
    return high


def first_passing(passes: Callable[[float], bool], n_places: int) -> float | None:
    """Tries the whole places in order, and then bisects the step up to the first that passes."""
    for place in range(n_places):
        if passes(place):
            return 0 if place == 0 else least_passing(passes, place - 1, place, BISECTIONS)
    return None


class Candidates(Generic[Choice]):
    """Choices at the places 0, 1, 2 and so on. A fractional place lies between two of them."""

    WHY_NONE_IS_FAIRER = (
        "Many rows have the same features, and a deterministic one must treat those alike. A key "
        "can split them (--lots-by, or deterministic=False)."
    )

    def __init__(self, path: SolutionPath) -> None:
        self.path = path
        self.sample = path.part("all")
        self.kind = MEASURES[path.utility.measure].model

    def __len__(self) -> int:
        raise NotImplementedError

    def at(self, place: float, deterministic: bool, cautious: bool) -> Choice:
        raise NotImplementedError

    def counts(self, choice: Choice, /) -> Counts:
        """On all of the task's rows."""
        raise NotImplementedError

    def aimed(self, level: float, deterministic: bool) -> Choice:
        """The best that meets the level on the rows that are not test rows."""
        raise NotImplementedError

    def aimed_decisions(self, path: SolutionPath) -> Iterator[tuple[float, Floats]]:
        """From the best to the fairest: a tolerance, and the one-hot decisions of `path`'s rows by
        the deterministic choice that aims at it."""
        raise NotImplementedError

    def filling_the_budget(self) -> Self:
        """With any further ones that a randomised classifier needs to use all of its budget."""
        return self

    def keeps_budget(self, counts: Counts, cautious: bool) -> bool:
        """Most kinds of choice are brought within the budget as they are made."""
        return True

    def selection(self, counts: Counts) -> float:
        return float(counts.table[:, :, self.path.utility.positive or 0].sum() / counts.table.sum())

    def most_selected(self, cautious: bool) -> float:
        """The budget, less a one-sided margin if cautious."""
        budget = self.path.utility.max_selection or 1
        if not cautious:
            return float(budget)
        effective_rows = len(self.sample.y) / np.mean(self.sample.weights**2)
        n_rows = min(self.sample.n_units, MAX_DEPLOYED_ROWS, effective_rows)
        margin = -ndtri(ALPHA) * np.sqrt(budget * (1 - budget) / n_rows)
        return max(float(budget - margin), 0)

    def _counts_as_deployed(self, unseen: Floats, deployed: Floats, rows: Mask) -> Counts:
        """From the out-of-fold decisions, adjusted to how new rows are decided.

        New rows are not decided by one fold's model, which matters where many rows tie. So the
        counts are moved by the effect that the posterior expects of that change, on the marked
        `rows`, whose `deployed` decisions are known.
        """
        counts, weights = self.sample.counts(unseen), self.sample.weights[rows]
        moved = expected_table(self.path.posterior, rows, (deployed - unseen[rows]).T * weights)
        moved = by_class(moved, self.path.task)
        return counts.moved(moved * counts.table.sum() / weights.sum())

    @cached_property
    def _noise_floor(self) -> float:
        counts = self.sample.counts(self.path.unconstrained.proba(self.path.posterior))
        return self.path.notion.noise_floor(counts)

    def _penalised(
        self, weights: Floats, selection: Callable[[Floats], float], most: float
    ) -> Floats:
        """With the least penalty on the positive decision that keeps its share within `most`."""
        if not self.path.utility.max_selection or selection(weights) <= most:
            return weights
        step = np.eye(weights.shape[2])[self.path.utility.positive] * 2 * np.ptp(weights)

        def passes(length: float) -> bool:
            return selection(weights - length * step) <= most

        return weights - step * least_passing(passes, low=0, high=1, steps=24)


class Rules(Candidates[Policy]):
    """The path's rules, and those whose multipliers lie between theirs."""

    def __init__(self, path: SolutionPath, model: Model) -> None:
        super().__init__(path)
        self._model = model
        # The subsample that is also decided as new rows would be.
        stride = 1 + len(path.task) // MAX_DEPLOYED_ROWS
        self._rows = np.arange(len(path.task)) % stride == 0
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

    def aimed_decisions(self, path: SolutionPath) -> Iterator[tuple[float, Floats]]:
        for rule in reversed(path.fairest_first):
            yield min(rule.tolerance, 1), path.deterministic(rule)

    def within_budget(self, rule: Rule, deterministic: bool, cautious: bool) -> Policy:
        """Where rows tie at the cut and nothing splits them, the penalty rises past them all."""
        allowed = MAX_GAP_INCREASE
        if cautious:  # its gap is measured afterwards, so an increase within noise needs no hash
            allowed = max(allowed, self._noise_floor / 2)
        breaks_ties = deterministic and self.path.needs_tie_breaking(rule, allowed)

        def policy(weights: Floats) -> Policy:
            rules = [(1.0, rule._replace(weights=weights))]
            return Policy(rules=rules, deterministic=deterministic, breaks_ties=breaks_ties)

        def selection(weights: Floats) -> float:
            proba = self._as_deployed(policy(weights))[:, self.path.utility.positive]
            return float(np.average(proba, weights=self._weights))

        most = self.most_selected(cautious)
        # A rule that only aims at its budget may be over it by noise.
        slack = 0 if cautious else most - self.most_selected(cautious=True)
        if not self.path.utility.max_selection or selection(rule.weights) <= most + slack:
            return policy(rule.weights)
        return policy(self._penalised(rule.weights, selection, most))

    def counts(self, policy: Policy) -> Counts:
        path = self.path
        proba = policy.of_posterior(path.posterior, path.uniforms if policy.breaks_ties else None)
        return self._counts_as_deployed(proba, self._as_deployed(policy), self._rows)

    def _as_deployed(self, policy: Policy) -> Floats:
        return policy.of_posterior(self._deployed, self._uniforms if policy.breaks_ties else None)

    @cached_property
    def _deployed(self) -> np.ndarray:
        return self._model(self._rows).astype(np.float32)

    @cached_property
    def _uniforms(self) -> Floats:
        return self.path.uniforms[self._rows]
