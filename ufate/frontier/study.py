"""One task under one notion: its two limits, and the trained models that are set against them."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

from ufate.data.labels import Codes
from ufate.data.task import Task
from ufate.fairness.counts import Floats
from ufate.fairness.measure import Measure
from ufate.frontier.data_space import DataSpaceTradeoff
from ufate.frontier.label_space import LabelSpaceTradeoff
from ufate.frontier.members import Member, outside_members, rule_members
from ufate.methods import ANY_NOTION


@dataclass(frozen=True, eq=False)
class Run:
    """What scoring needs of a trained model."""

    labels: dict[str, Any]  # method, notion, lam, seed, protocol and sees_labels
    validation: Floats  # counts
    test: Floats

    @classmethod
    def of(cls, task: Task, labels: dict[str, Any], predicted: Codes) -> Self:
        return cls(labels, task.counts(predicted, "validation"), task.counts(predicted, "test"))

    @property
    def shows_what_is_possible(self) -> bool:
        """It predicts from X alone, and never saw the rows that score it."""
        return self.labels["protocol"] == "held-out" and not self.labels["sees_labels"]


@dataclass(frozen=True, eq=False)
class Study:
    measure: Measure
    dst: DataSpaceTradeoff
    lst: LabelSpaceTradeoff
    rules: list[Member]  # the constant classifier, the unconstrained one, then the fair ones
    runs: Sequence[Run]
    runs_in_dst: list[Run]

    @classmethod
    def of(
        cls, task: Task, posterior: Floats, runs: Sequence[Run], *, notion: str, gap: str
    ) -> Self:
        measure = Measure.of(task.y, task.s, notion=notion, gap=gap, positive=task.positive)
        runs = [run for run in runs if run.labels["notion"] in (notion, ANY_NOTION)]
        rules = rule_members(task, posterior, measure)
        eligible = [run for run in runs if run.shows_what_is_possible]
        others = outside_members([(run.validation, run.test) for run in eligible], rules, measure)
        dst = DataSpaceTradeoff(measure, [*rules, *others])
        in_dst = [
            run for run, member in zip(eligible, others, strict=True) if member in dst.members
        ]
        return cls(
            measure, dst, LabelSpaceTradeoff(*task.labels("test"), measure), rules, runs, in_dst
        )
