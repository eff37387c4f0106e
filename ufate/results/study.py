"""A study: a task, its two limits, and the tables that describe them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Self

import numpy as np
import pandas as pd

from ufate import storage
from ufate.frontier.dst import Frontier
from ufate.frontier.limits import Curves, Limits
from ufate.frontier.options import Options
from ufate.frontier.ordered_lst import oracles_of
from ufate.inputs.diagnostics import proxies, sees_groups
from ufate.inputs.split import PARTS
from ufate.inputs.task import Task
from ufate.metrics.notion import Notion
from ufate.metrics.scope import Scope
from ufate.metrics.utility import Utility
from ufate.posterior.crossfit import FEWER_FOLDS
from ufate.posterior.model import Posterior
from ufate.results import scenarios, tables
from ufate.results.about import Sampling, Setup, Subject
from ufate.results.group_rates import group_rates
from ufate.results.group_scores import group_scores
from ufate.results.mean_differences import remaining_differences
from ufate.runtime import one_thread

UNCONSTRAINED = "our best classifier"


@dataclass(frozen=True, eq=False, repr=False)
class StudyResult:
    task: Task
    options: Options
    on_test_rows: Curves  # or on all rows again, if there are no test rows
    on_all_rows: Curves  # which take a posterior
    max_unfairness: Mapping[str, float]  # the unconstrained classifier's, which scales distances
    stored_tables: Mapping[str, pd.DataFrame]  # those that don't follow from the curves
    provenance: storage.Header
    posterior: Posterior | None = None
    notes: Sequence[str] = ()
    setup: Setup = field(default_factory=Setup)

    @property
    def subject(self) -> Subject:
        subject = Subject.of(self.task)
        if self.posterior and self.posterior.model.backbone:
            return subject._replace(decides_new_rows=True)
        return subject

    @property
    def sampling(self) -> Sampling:
        subsampled = self.posterior is not None and len(self.posterior.model.folds) == FEWER_FOLDS
        return Sampling.of(self.task)._replace(subsampled=subsampled)

    @property
    def limits(self) -> Limits:
        return Limits(
            self.task,
            self.options,
            self.on_test_rows,
            self.max_unfairness,
            self.task.scoring_part,
            self.on_all_rows,
        )

    @property
    def scored_on(self) -> str:
        """The rows of the curves in its tables and figures: those of any models beside them."""
        has_models = any(len(self.stored_tables.get(n, ())) for n in ("distances", "leaderboard"))
        return "test" if has_models or not self.on_all_rows else "all"

    @property
    def curves(self) -> Curves:
        return self.on_all_rows if self.scored_on == "all" else self.on_test_rows

    @property
    def notions(self) -> dict[str, Notion]:
        return {name: curves["lst"].notion for name, curves in self.curves.items()}

    @cached_property
    def scopes(self) -> dict[str, Scope]:
        """By notion, of the curves in its tables and figures."""
        scored, n_rows = self.task.perfect(self.scored_on), self.task.origin.n_rows
        return {name: Scope.of(notion, scored, n_rows) for name, notion in self.notions.items()}

    @property
    def utility(self) -> Utility:
        return next(iter(self.curves.values()))["lst"].utility

    @cached_property
    def tables(self) -> dict[str, pd.DataFrame]:
        of_curves = tables.limits(self.task, self.curves, self.max_unfairness, self.scored_on)
        every = self.setup.marked(tables.with_mean_differences({**of_curves, **self.stored_tables}))
        if n_rows := self.task.origin.n_rows:
            # In the file's order, so that a user's model can keep off the test rows.
            parts = np.full(n_rows, len(PARTS), np.int8)
            parts[self.task.features.index] = self.task.parts
            named = pd.Series([*PARTS, "left out"]).array.take(parts)
            every["rows"] = pd.DataFrame({"row": np.arange(1, n_rows + 1), "part": named})
        return every

    def with_tables(self, more: Mapping[str, pd.DataFrame]) -> Self:
        """With further tables, such as a zoo's leaderboard."""
        return replace(self, stored_tables={**self.stored_tables, **more})


def study_of(frontier: Frontier, provenance: storage.Header) -> StudyResult:
    task, posterior = frontier.task, frontier.posterior
    proxy_scores = proxies(task)
    on_test_rows, on_all_rows, max_unfairness, scenario_rows = {}, {}, {}, []
    with one_thread():
        for name, rules in frontier.rules.items():
            notion, utility = rules.path.notion, rules.path.utility
            dst, lst = rules.tradeoff("all"), oracles_of(task, "all", notion, utility).tradeoff()
            on_all_rows[name] = {"dst": dst, "lst": lst}
            if task.scoring_part == "test":
                dst = rules.tradeoff("test", dst.costs)
                lst = oracles_of(task, "test", dst.notion, utility).tradeoff(lst.costs)
            on_test_rows[name] = {"dst": dst, "lst": lst}
            max_unfairness[name] = dst.notion.unfairness(rules.counts(1, task.scoring_part))
            sees = sees_groups(task, proxy_scores)
            scenario_rows += scenarios.scenario_rows(rules.path, posterior, sees)
    stored_tables = {
        "scenarios": pd.DataFrame(scenario_rows),
        "groups": _groups_of_unconstrained(frontier),
        "proxies": proxy_scores,
    }
    if frontier.options.numeric:
        paths = [rules.path for rules in frontier.rules.values()]
        stored_tables["mean_differences"] = pd.DataFrame(remaining_differences(paths))
    return StudyResult(
        task,
        frontier.options,
        on_test_rows,
        on_all_rows,
        max_unfairness,
        stored_tables,
        provenance,
        posterior,
    )


def _groups_of_unconstrained(frontier: Frontier) -> pd.DataFrame:
    paths = [rules.path for rules in frontier.rules.values()]
    notions, proba = (
        [path.notion for path in paths],
        paths[-1].unconstrained.proba(paths[-1].posterior),
    )
    if frontier.options.numeric:
        predictions = proba @ paths[-1].decisions
        return group_scores(frontier.task, "all", notions, {"unconstrained": predictions})["groups"]
    return group_rates(frontier.task, "all", notions, {"unconstrained": proba})
