"""A study: a task, its two limits, and the tables that describe them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np
import pandas as pd

from ufate import storage
from ufate.frontier.curve import Curve
from ufate.frontier.dst import Frontier
from ufate.frontier.options import Options
from ufate.frontier.ordered_lst import oracles_of
from ufate.frontier.placement import ReferenceCurves
from ufate.inputs.diagnostics import proxies, sees_groups
from ufate.inputs.split import PARTS
from ufate.inputs.task import Task
from ufate.metrics.labels import Codes
from ufate.metrics.notion import Notion
from ufate.metrics.utility import Utility
from ufate.posterior.crossfit import FEWER_FOLDS
from ufate.posterior.model import Posterior
from ufate.results import scenarios, tables
from ufate.results.group_rates import group_rates
from ufate.results.group_scores import group_scores
from ufate.runtime import one_thread

Curves = Mapping[str, Mapping[str, Curve]]  # by notion and method


class Sampling(NamedTuple):
    """What a reader must know of the rows behind a result."""

    weighted: bool
    clustered: bool
    subsampled: bool  # there were so many that each model saw only some


@dataclass(frozen=True, eq=False, repr=False)
class StudyResult:
    task: Task
    options: Options
    on_test_rows: Curves  # against which models are placed
    on_all_rows: Curves  # a study of format 1 has none
    max_unfairness: Mapping[str, float]  # the unconstrained classifier's, which scales distances
    stored_tables: Mapping[str, pd.DataFrame]  # those that don't follow from the curves
    provenance: storage.Header
    posterior: Posterior | None = None
    notes: Sequence[str] = field(default_factory=list)

    @property
    def header(self) -> storage.Header:
        return self.task.header

    @property
    def sampling(self) -> Sampling:
        subsampled = bool(self.posterior and len(self.posterior.model.folds) == FEWER_FOLDS)
        return Sampling(self.task.weights is not None, self.task.clusters is not None, subsampled)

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

    @property
    def utility(self) -> Utility:
        return next(iter(self.curves.values()))["lst"].utility

    @cached_property
    def tables(self) -> dict[str, pd.DataFrame]:
        found = tables.limits(self.task, self.curves, self.max_unfairness, self.scored_on)
        found |= self.stored_tables
        found = tables.marked_if_reduced(found, self.provenance)
        if n_rows := self.task.source.get("n_rows"):
            # In the file's order, so that a user's model can keep off the test rows.
            parts = np.full(n_rows, len(PARTS), np.int8)
            parts[self.task.features.index] = self.task.parts
            named = pd.Series([*PARTS, "left out"]).array.take(parts)
            found["rows"] = pd.DataFrame({"row": np.arange(1, n_rows + 1), "part": named})
        return found

    def with_tables(self, more: Mapping[str, pd.DataFrame]) -> Self:
        """With further tables, such as a zoo's leaderboard."""
        return replace(self, stored_tables={**self.stored_tables, **more})

    def references(self) -> dict[str, ReferenceCurves]:
        """By notion, what a model is placed against."""
        weight = self.options.distance_weight
        return {
            name: ReferenceCurves(self.task, curves, self.max_unfairness.get(name, 0), weight)
            for name, curves in self.on_test_rows.items()
        }

    def placed(self, decisions: Mapping[str, Codes]) -> pd.DataFrame:
        """A row for each notion and model, from its class codes for all of the task's rows."""
        return pd.DataFrame(
            {"model": model, **reference.place(reference.sample.one_hot(codes))}
            for reference in self.references().values()
            for model, codes in decisions.items()
        )


def study_of(frontier: Frontier, provenance: storage.Header) -> StudyResult:
    task, posterior, proxy_scores = frontier.task, frontier.posterior, proxies(frontier.task)
    on_test, on_all, gaps, rows = {}, {}, {}, []
    with one_thread():
        for name, rules in frontier.rules.items():
            notion, utility = rules.path.notion, rules.path.utility
            dst, lst = rules.tradeoff("all"), oracles_of(task, "all", notion, utility).tradeoff()
            on_all[name] = {"dst": dst, "lst": lst}
            dst = rules.tradeoff("test", dst.costs)
            lst = oracles_of(task, "test", dst.notion, utility).tradeoff(lst.costs)
            on_test[name] = {"dst": dst, "lst": lst}
            gaps[name] = dst.notion.unfairness(rules.counts(1, "test"))
            rows += scenarios.scenario_rows(rules.path, posterior, sees_groups(proxy_scores))
    free = rules.path.rules[1].proba(posterior.rows)
    notions = [each.path.notion for each in frontier.rules.values()]
    if frontier.options.ordered:
        groups = group_scores(task, "all", notions, {"unconstrained": free @ rules.path.decisions})
    else:
        groups = group_rates(task, "all", notions, {"unconstrained": free})
    found = {"scenarios": pd.DataFrame(rows), "groups": groups, "proxies": proxy_scores}
    return StudyResult(task, frontier.options, on_test, on_all, gaps, found, provenance, posterior)
