"""The one fit: from a task to its posterior, and to the rules under each notion."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from typing import Self

from ufate.frontier.dst import FairRules
from ufate.frontier.options import Options
from ufate.inputs.task import Task
from ufate.posterior.crossfit import FitSettings
from ufate.posterior.fitting import SCENARIOS, fit_posterior
from ufate.posterior.model import Posterior
from ufate.runtime import one_thread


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
