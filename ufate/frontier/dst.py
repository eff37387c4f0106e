"""The tight data-space trade-off, and the one fit that finds it: a posterior, and then rules."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from ufate.frontier.classifier import RuleClassifier
from ufate.frontier.curve import Classifiers, Costs, Curve
from ufate.frontier.envelope import concave_fit, envelope, rising_fit
from ufate.frontier.options import Options
from ufate.frontier.paired import costs_of
from ufate.frontier.path import SolutionPath
from ufate.frontier.selection import Selector
from ufate.inputs.task import Task
from ufate.metrics.counts import Counts
from ufate.metrics.notion import Notion
from ufate.metrics.utility import Utility
from ufate.posterior.crossfit import HALVED, SCENARIOS, FitSettings, fit_posterior
from ufate.posterior.model import Posterior
from ufate.runtime import one_thread, tracked


@dataclass(frozen=True, eq=False)
class FairRules(Classifiers):
    path: SolutionPath
    posterior: Posterior

    @classmethod
    def fit(cls, task: Task, posterior: Posterior, notion: Notion, utility: Utility) -> Self:
        return cls(SolutionPath.fit(task, posterior.rows, notion, utility), posterior)

    @property
    def test_rows(self) -> np.ndarray:
        return self.path.task.rows("test")

    @cached_property
    def selector(self) -> Selector:
        return Selector(self.path, self.posterior.model)

    def at(
        self, level: float, *, seed: int, deterministic: bool | None, cautious: bool | None
    ) -> RuleClassifier:
        safe = {
            "deterministic": deterministic in (None, True),
            "cautious": cautious in (None, True),
        }
        return self.selector.classifier(level, seed=seed, **safe)

    def counts(self, index: int, part: str) -> Counts:
        sample = self.path.part(part)
        return sample.counts(self.path.rules[index].proba(self.posterior.rows, sample.rows))

    def tradeoff(self, part: str, costs: Costs | None = None) -> Curve:
        """Scored on one part's rows, or on all."""
        phase = f"Scoring {self.path.notion.name} on {part} rows"
        rules = tracked(range(len(self.path.rules)), phase, "rules", delay=1)
        scored = [self.counts(index, part) for index in rules]
        costs = costs or costs_of(self.path, self.posterior.scenarios.get(HALVED))
        return self.through(scored, costs)

    def through(self, scored: Sequence[Counts], costs: Costs) -> Curve:
        """The curve from the constant rule through the chosen ones, given every rule's counts."""
        notion, utility, chosen = (
            self.path.notion.on(scored[0]),
            self.path.utility,
            self.path.chosen,
        )
        counts = [scored[index] for index in dict.fromkeys([0, *chosen])]
        scores = np.array([notion.score(each, utility) for each in counts]).T
        _, unfairness, _, _, fairest, unfairest, height, least, most = scores[:9]
        unfairest[0] = 0  # fair by construction, not by the luck of a sample
        # The band runs from every rule at its worst to every rule at its best.
        band = envelope(unfairest, least, notion.is_convex), envelope(fairest, most)
        # If a rule met a tolerance of 0, whatever lies left of all the chosen ones is noise.
        fair_at = float(unfairness[-len(chosen) :].min())
        curve = (concave_fit if notion.is_convex else rising_fit)(unfairness, height)
        fields = {"notion": notion, "utility": utility, "costs": costs, "classifiers": self}
        return Curve.through(
            [curve, *band], counts, fair_at, method="dst", protocol="held-out", **fields
        )


@dataclass(frozen=True, eq=False)
class Frontier:
    """Every DST, cost and classifier follows from one of these."""

    task: Task
    options: Options
    posterior: Posterior
    rules: Mapping[str, FairRules]  # by notion

    @classmethod
    def fit(
        cls,
        task: Task,
        options: Options,
        settings: FitSettings,
        scenarios: Collection[str] = SCENARIOS,
    ) -> Self:
        """The workflow runs its two halves as two rules, so that new options refit no model."""
        return cls.solve(task, options, fit_posterior(task, settings, scenarios))

    @classmethod
    def solve(cls, task: Task, options: Options, posterior: Posterior) -> Self:
        notions, utility = options.notions_of(task), options.utility_of(task)
        with one_thread():
            rules = {each.name: FairRules.fit(task, posterior, each, utility) for each in notions}
        return cls(task, options, posterior, rules)
