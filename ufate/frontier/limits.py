"""A task's limits on some of its rows, against which models are placed."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Self

import pandas as pd

from ufate.frontier.curve import Curve
from ufate.frontier.dst import FairRules
from ufate.frontier.options import Options
from ufate.frontier.ordered_lst import oracles_of
from ufate.frontier.placement import ReferenceCurves
from ufate.inputs.task import Task
from ufate.metrics.labels import Codes

Curves = Mapping[str, Mapping[str, Curve]]  # by notion and method


@dataclass(frozen=True, eq=False)
class Limits:
    task: Task
    options: Options
    curves: Curves
    # By notion, the unconstrained classifier's, which scales distances. It comes with the DST.
    max_unfairness: Mapping[str, float] = field(default_factory=dict)
    part: str = "test"  # whose rows scored the curves, or "all"
    on_all_rows: Curves = field(default_factory=dict)  # a study's two limits

    @classmethod
    def of_labels(cls, task: Task, options: Options) -> Self:
        """Without features there is only the LST, which takes each row's outcome and group."""
        if not task.has_outcomes or task.probable_groups:
            return cls(task, options, {})
        utility = options.utility_of(task)
        curves = {
            notion.name: {"lst": oracles_of(task, "test", notion, utility).tradeoff()}
            for notion in options.notions_of(task)
        }
        return cls(task, options, curves)

    def widened(self) -> Self:
        """To all rows. Our rules decide each by models that never saw it."""
        curves = {name: self.on_all_rows[name] for name in self.curves}
        gaps = {name: curves[name]["dst"].costs.best.unfairness for name in curves}
        return replace(self, curves=curves, max_unfairness=gaps, part="all")

    def with_own_costs(self) -> Self:
        """From the rows that scored the curves, where a study's are from all rows."""
        curves = {}
        for name, by_method in self.curves.items():
            curves[name] = dict(by_method)
            dst = by_method["dst"]
            if isinstance(dst.classifiers, FairRules):
                oracles = oracles_of(self.task, self.part, dst.notion, dst.utility)
                curves[name]["dst"] = replace(dst, costs=dst.classifiers.costs(self.part))
                curves[name]["lst"] = oracles.tradeoff()
        return replace(self, curves=curves)

    @cached_property
    def references(self) -> dict[str, ReferenceCurves]:
        """By notion."""
        weight = self.options.distance_weight
        return {
            name: ReferenceCurves(
                self.task, curves, self.max_unfairness.get(name, 0), weight, self.part
            )
            for name, curves in self.curves.items()
        }

    def placed(self, decisions: Mapping[str, Codes]) -> pd.DataFrame:
        """A row for each notion and model, from its class codes for all of the task's rows."""
        return pd.DataFrame(
            {"model": model, **reference.place(reference.sample.one_hot(codes))}
            for reference in self.references.values()
            for model, codes in decisions.items()
        )
