"""The policies of a classifier that has only a score to go by: cut-offs, and mixtures of them."""

import math
from collections.abc import Iterator, Sequence
from copy import copy
from typing import Self

import numpy as np

from ufate.frontier.candidates import Candidates, first_passing
from ufate.frontier.cutoffs import CutoffFitter, Cutoffs, Mixture
from ufate.frontier.path import SolutionPath
from ufate.frontier.policy import Policy
from ufate.frontier.rule import Rule
from ufate.metrics.counts import Counts
from ufate.metrics.intervals import ROUNDING, Floats

STEPS_BETWEEN_RULES = 4
RESCALINGS = 3


class ScoreCutoffs(Candidates[Policy]):
    """Every common cut-off, and the best ones by group for the multipliers along the path."""

    def __init__(self, path: SolutionPath, blank: Cutoffs) -> None:
        super().__init__(path)
        self._blank = blank
        self._fitter = CutoffFitter(blank, path.task, path.posterior)
        tried = list(self._fitter.common())
        if blank.groups:
            tried.extend(self._by_group())
        distinct = {cutoffs.cuts.tobytes(): cutoffs for cutoffs in tried}.values()
        self._mixtures = self._best_first([[(1.0, cutoffs)] for cutoffs in distinct])

    def __len__(self) -> int:
        return len(self._mixtures)

    def at(self, place: float, deterministic: bool, cautious: bool) -> Policy:
        """A mixture of monotone rules is monotone too, and can split tied scores."""
        following = math.ceil(place)
        previous_share = 0 if deterministic else -place % 1
        parts = [(1 - previous_share, self._mixtures[following])]
        if previous_share > 0:
            parts.append((previous_share, self._mixtures[following - 1]))
        mixture = _merged(parts)
        return Policy(cutoffs=mixture, deterministic=deterministic)

    def filling_the_budget(self) -> Self:
        """Where many scores tie, no cut-off may select as many as the budget allows."""
        filled = [
            self._like(rule, self.most_selected(cautious))
            for rule in self._along_the_path()
            for cautious in (False, True)
        ]
        candidates = copy(self)
        candidates._mixtures = self._best_first([*self._mixtures, *filled])
        return candidates

    def _like(self, rule: Rule, most: float) -> Mixture:
        """It selects as much of each group as the rule does, or less to keep within the `most`."""
        fitting, positive = self.path.fitting, self.path.utility.positive
        chances = rule.proba(self.path.posterior, fitting.rows)[:, positive]
        places = self._fitter.places[fitting.rows]
        overall = np.average(chances, weights=fitting.weights)
        shares = np.full(len(self._blank.groups) + 1, overall)
        for group in np.unique(places[places >= 0]):
            in_group = places == group
            shares[group] = np.average(
                chances[in_group], weights=fitting.weights[in_group] + 1e-100
            )
        for _ in range(RESCALINGS):
            mixture = self._fitter.spending(shares if self._blank.high == positive else 1 - shares)
            selected = self.selection(self.counts(Policy(cutoffs=mixture)))
            if selected <= most:
                break
            shares *= max(most - ROUNDING, 0) / selected
        return mixture

    def _along_the_path(self) -> Iterator[Rule]:
        last_place = len(self.path.fairest_first) - 1
        return map(self.path.between, np.arange(0, last_place + ROUNDING, 1 / STEPS_BETWEEN_RULES))

    def _best_first(self, mixtures: list[Mixture]) -> list[Mixture]:
        payoffs = np.broadcast_to(self.sample.payoffs[:, None], (*self.path.posterior.shape[1:], 2))

        def value(mixture: Mixture) -> float:
            return sum(share * self._fitter.value(cutoffs, payoffs) for share, cutoffs in mixture)

        return sorted(mixtures, key=lambda mixture: -value(mixture))

    def aimed(self, level: float, deterministic: bool) -> Policy:
        sample = self.path.fitting

        def passes(place: float) -> bool:
            policy = self.at(place, deterministic, cautious=False)
            counts = sample.counts(self.proba(policy)[sample.rows])
            if not self.keeps_budget(counts, cautious=False):
                return False
            return sample.notion.unfairness(counts) <= level

        # Among the cut-offs is a constant, which meets any tolerance and budget.
        place = first_passing(passes, len(self))
        return self.at(0 if place is None else place, deterministic, cautious=False)

    def aimed_decisions(self, path: SolutionPath) -> Iterator[tuple[float, Floats]]:
        for rule in reversed(path.fairest_first):
            level = min(rule.tolerance, 1)
            _, cutoffs = self.aimed(level, deterministic=True).cutoffs[0]
            yield level, cutoffs.proba(path.task.features)

    def keeps_budget(self, counts: Counts, cautious: bool) -> bool:
        return self.selection(counts) <= self.most_selected(cautious)

    def proba(self, policy: Policy) -> Floats:
        features, places = self.path.task.features, self._fitter.places
        return np.sum(
            [share * cutoffs.proba(features, places) for share, cutoffs in policy.cutoffs], axis=0
        )

    def counts(self, policy: Policy) -> Counts:
        return self.sample.counts(self.proba(policy))

    def _by_group(self) -> Iterator[Cutoffs]:
        """For the multipliers along the path, as they are and penalised to keep the budget."""
        budgets = {self.most_selected(cautious=False), self.most_selected(cautious=True)}
        for rule in self._along_the_path():
            weights = rule.weights
            yield self._fitter.best(weights)
            for most in budgets:
                yield self._fitter.best(self._penalised(weights, self._selection, most))

    def _selection(self, weights: Floats) -> float:
        policy = Policy(cutoffs=[(1.0, self._fitter.best(weights))])
        return self.selection(self.counts(policy))


def _merged(parts: Sequence[tuple[float, Mixture]]) -> Mixture:
    """A mixture of mixtures, with each set of cut-offs once."""
    merged: dict[bytes, tuple[float, Cutoffs]] = {}
    for factor, mixture in parts:
        for share, cutoffs in mixture:
            earlier, _ = merged.get(cutoffs.cuts.tobytes(), (0.0, cutoffs))
            merged[cutoffs.cuts.tobytes()] = earlier + factor * share, cutoffs
    return list(merged.values())
