"""The tight data-space trade-off, and the one fit that finds it: a posterior, and then rules."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from ufate.frontier.classifier import FittedClassifier
from ufate.frontier.curve import Classifiers, Costs, Curve
from ufate.frontier.envelope import concave_fit, envelope, rising_fit
from ufate.frontier.options import Options
from ufate.frontier.paired import costs_of
from ufate.frontier.path import CONSTANT, SolutionPath
from ufate.frontier.scorecard import ScorecardSpec
from ufate.frontier.selection import Selector
from ufate.inputs.task import Task
from ufate.metrics.counts import Counts
from ufate.metrics.intervals import Floats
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
        return Selector(self.path, self.posterior)

    def at(
        self, level: float, *, seed: int, deterministic: bool | None, cautious: bool | None
    ) -> FittedClassifier:
        return self.selector.classifier(
            level,
            seed=seed,
            deterministic=deterministic in (None, True),
            cautious=cautious in (None, True),
        )

    def scorecard(
        self, level: float, spec: ScorecardSpec, *, cautious: bool | None
    ) -> FittedClassifier:
        return self.selector.scorecard(level, spec, cautious=cautious in (None, True))

    def counts(self, index: int, part: str) -> Counts:
        sample = self.path.part(part)
        return sample.counts(self.path.rules[index].proba(self.posterior.rows, sample.rows))

    def tradeoff(self, part: str, costs: Costs | None = None) -> Curve:
        """Scored on one part's rows, or on all."""
        phase = f"Scoring {self.path.notion.name} on {part} rows"
        indices = tracked(range(len(self.path.rules)), phase, "rules", delay=1)
        scored = [self.counts(index, part) for index in indices]
        return self.through(scored, costs or self.costs("all"))

    def costs(self, part: str) -> Costs:
        return costs_of(self.path, self.posterior.scenarios.get(HALVED), part)

    def through(self, scored: Sequence[Counts], costs: Costs) -> Curve:
        """The curve from the constant rule through the chosen ones, given every rule's counts."""
        notion = self.path.notion.on(scored[CONSTANT])
        utility = self.path.utility
        chosen = self.path.chosen
        counts = [scored[index] for index in dict.fromkeys([CONSTANT, *chosen])]
        scores = [notion.score(of_rule, utility) for of_rule in counts]

        def column(name: str) -> Floats:
            return np.array([getattr(score, name) for score in scores])

        unfairness = column("unfairness")
        fit = concave_fit if notion.is_convex else rising_fit
        curve = fit(unfairness, column("utility"))
        # The band runs from every rule at its worst to every rule at its best.
        unfairness_high = column("unfairness_high")
        unfairness_high[0] = 0  # the constant rule is fair by construction, in any sample
        lower_edge = envelope(unfairness_high, column("utility_low"), notion.is_convex)
        upper_edge = envelope(column("unfairness_low"), column("utility_high"))
        return Curve.through(
            [curve, lower_edge, upper_edge],
            counts,
            # If a rule met a tolerance of 0, whatever lies left of all the chosen ones is noise.
            fair_at=float(unfairness[-len(chosen) :].min()),
            method="dst",
            notion=notion,
            utility=utility,
            protocol="held-out",
            costs=costs,
            classifiers=self,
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
        """The workflow fits the posterior and solves in two jobs, so new options refit no model."""
        return cls.solve(task, options, fit_posterior(task, settings, scenarios))

    @classmethod
    def solve(cls, task: Task, options: Options, posterior: Posterior) -> Self:
        notions = options.notions_of(task)
        utility = options.utility_of(task)
        with one_thread():
            rules = {
                notion.name: FairRules.fit(task, posterior, notion, utility) for notion in notions
            }
        return cls(task, options, posterior, rules)
