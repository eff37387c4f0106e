"""A task's limits on its test rows, against which models are placed."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Self

import pandas as pd

from ufate.frontier.curve import Curve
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

    def references(self) -> dict[str, ReferenceCurves]:
        """By notion."""
        weight = self.options.distance_weight
        return {
            name: ReferenceCurves(self.task, curves, self.max_unfairness.get(name, 0), weight)
            for name, curves in self.curves.items()
        }

    def placed(self, decisions: Mapping[str, Codes]) -> pd.DataFrame:
        """A row for each notion and model, from its class codes for all of the task's rows."""
        return pd.DataFrame(
            {"model": model, **reference.place(reference.sample.one_hot(codes))}
            for reference in self.references().values()
            for model, codes in decisions.items()
        )
