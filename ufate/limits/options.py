"""What the limits are asked to measure."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields
from typing import Any, Self

from ufate.core import DEFAULT_NOTIONS
from ufate.core.checks import check_choice
from ufate.core.counts import Counts
from ufate.core.notion import Notion
from ufate.core.task import Task
from ufate.core.utility import Utility
from ufate.limits import size
from ufate.tables.spelling import group_named, label_named

MIN_GROUP = 30  # the default of a study


@dataclass(frozen=True)
class Options:
    """Labels may be given as text, as a command or a config gives them."""

    notions: Sequence[str] = DEFAULT_NOTIONS
    gap: str = "max"
    distance_weight: float = 0.5
    utility: str | Sequence[Sequence[Any]] = "accuracy"  # or each payoff: true, decided, value
    max_selection: float | None = None
    reference: Any = None
    min_group: int = 0

    @classmethod
    def of(cls, notions: Sequence[str], gap: str, **options: Any) -> Self:
        """From a Python caller's arguments."""
        for name in options:
            check_choice("Each option", name, [each.name for each in fields(cls)][2:])
        if isinstance(payoffs := options.get("utility"), Mapping):
            outcomes = (key if isinstance(key, tuple) else (key,) for key in payoffs)
            options["utility"] = [
                [*key, v] for key, v in zip(outcomes, payoffs.values(), strict=True)
            ]
        elif "utility" in options:
            options["utility"] = str(options["utility"])
        return cls([notions] if isinstance(notions, str) else list(notions), gap, **options)

    def check(self, task: Task) -> None:
        """Fail now, and not after the fitting."""
        size.check_cells(len(task.y.names), len(task.s.names), utility := self.utility_of(task))
        size.check_lst(self.notions_of(task), _perfect(task), utility)

    def check_for_dst(self, task: Task) -> None:
        self.check(task)
        size.check_dst(self.notions_of(task), _perfect(task))

    def notions_of(self, task: Task) -> list[Notion]:
        if not self.notions:
            raise ValueError("notions is empty.")
        reference = None if self.reference is None else group_named(self.reference, task.s.names)
        shared = {"positive": task.positive, "gap": self.gap, "reference": reference}
        notions = [
            Notion.of(name, task.y, task.s, min_group=self.min_group, **shared)  # type: ignore[arg-type]
            for name in dict.fromkeys(self.notions)
        ]
        for rows in filter(lambda rows: rows.any(), [task.rows("test"), ~task.rows("test")]):
            perfect = task.counts(task.y.codes, rows).without_design
            for notion in notions:
                notion.comparisons(perfect)
        return notions

    def utility_of(self, task: Task) -> Utility:
        utility: Any = self.utility
        if not isinstance(utility, str):
            utility = {
                tuple(label_named(label, task.y.names) for label in outcome): value
                for *outcome, value in utility
            }
        return Utility.of(utility, task.y.names, task.positive, self.max_selection)


def _perfect(task: Task) -> Counts:
    return task.counts(task.y.codes, "all").without_design
