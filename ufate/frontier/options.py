"""What the limits are asked to measure."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

from ufate.checks import check_choice, check_whole, listing
from ufate.frontier import sizes
from ufate.inputs.spec import TaskSpec
from ufate.inputs.spelling import group_named, label_named
from ufate.inputs.target import SIDES, Classes
from ufate.inputs.task import Task
from ufate.metrics.definitions import DEFAULT_NOTIONS, NOTIONS
from ufate.metrics.groups import Groups
from ufate.metrics.labels import check_has_positive
from ufate.metrics.notion import GAPS, Notion
from ufate.metrics.ordered import OrderedNotion
from ufate.metrics.strata import SIZEABLE
from ufate.metrics.utility import SQUARED, UTILITIES, SquaredError, Utility

Payoffs = Mapping[tuple[Any, Any], float]  # by true class and decision


@dataclass(frozen=True)
class Options:
    """Labels may be given as text, as a command or a config gives them."""

    notions: Sequence[str] = DEFAULT_NOTIONS
    gap: str = "max"
    distance_weight: float = 0.5
    utility: str | list[list[Any]] = "accuracy"  # or each payoff: true, decided, value
    max_selection: float | None = None
    reference: Any = None  # a group, or one for each of some sensitive columns
    min_group: float = 30
    favorable: Any = None
    separately: bool = False
    min_share: float | None = SIZEABLE  # which users don't set. A stored study may have none

    def __post_init__(self) -> None:
        if not self.notions:
            raise ValueError("notions is empty.")
        for notion in self.notions:
            check_choice("notion", notion, NOTIONS)
        check_choice("gap", self.gap, GAPS)
        if not isinstance(self.utility, list):
            check_choice("utility", self.utility, UTILITIES)
        is_share = isinstance(self.min_group, float) and 0 < self.min_group < 1
        if not is_share:
            check_whole(0, min_group=self.min_group)

    @classmethod
    def of(cls, defaults: Self | None = None, /, **values: Any) -> Self:
        """From a user's values, of which None means the default.

        `defaults` may be a study's options. Without them, squared error's only notion is dp.
        """
        values = {name: value for name, value in values.items() if value is not None}
        if notions := values.get("notions"):
            values["notions"] = [notions] if isinstance(notions, str) else list(notions)
        utility = values.get("utility")
        if isinstance(utility, Mapping):
            values["utility"] = [_payoff(outcome, value) for outcome, value in utility.items()]
        if defaults is None:
            defaults = cls(notions=["dp"]) if utility == SQUARED else cls()
        return replace(defaults, **values)

    @property
    def numeric(self) -> bool:
        """Whether predictions are numbers."""
        return self.utility == SQUARED

    @property
    def implied(self) -> dict[str, Any]:
        """The fields of a task's spec that follow from these.

        Where each sensitive column is compared on its own, a row may lack some of them.
        """
        fields = {"numeric": self.numeric, "unknown_groups": self.separately}
        return {name: True for name, holds in fields.items() if holds}

    def applied_to(self, spec: TaskSpec) -> TaskSpec:
        return replace(spec, **self.implied)

    @property
    def notion_type(self) -> type[Notion]:
        return OrderedNotion if self.numeric else Notion

    def check(self, task: Task) -> None:
        """Fail now, and not after the fitting."""
        utility = self.utility_of(task)
        sizes.check_cells(task, utility)
        sizes.check_lst(self.notions_of(task), task, utility)

    def check_for_dst(self, task: Task) -> None:
        self.check(task)
        sizes.check_dst(self.notions_of(task), task)

    def notions_of(self, task: Task) -> list[Notion]:
        self._check_target(task)
        target = task.target
        favorable = None
        if self.favorable is not None:
            label = label_named(self.favorable, target.labels)
            if task.spec.thresholded and label not in target.labels and label in SIDES:
                label = _decision_of_scores(label, task)
            check_choice("favorable", label, target.labels)
            favorable = target.labels.index(label)
        perfect = task.perfect("all").without_design
        groups = self._groups_of(task)
        notions = [
            self.notion_type.of(
                name,
                perfect,
                target.counted_by.names,
                groups,
                positive=target.positive,
                labels=target.labels,
                favorable=favorable,
                gap=self.gap,
                min_group=self.min_group,
                min_share=self.min_share,
            )
            for name in dict.fromkeys(self.notions)
        ]
        # Each part too must have groups to compare.
        for rows in (task.rows("test"), ~task.rows("test")):
            if rows.any():
                of_part = task.perfect(rows).without_design
                for notion in notions:
                    notion.comparisons(of_part)
        return notions

    def utility_of(self, task: Task) -> Utility:
        self._check_target(task)
        target = task.target
        if self.numeric:
            mean, variance = task.moments if task.has_outcomes else (0, 1)
            is_probability = isinstance(target, Classes)
            return SquaredError(mean=mean, variance=variance, is_probability=is_probability)
        utility: str | Payoffs
        if isinstance(self.utility, str):
            utility = self.utility
        else:
            utility = {
                tuple(label_named(label, target.labels) for label in outcome): value
                for *outcome, value in self.utility
            }
        return Utility.of(utility, target.labels, target.positive, self.max_selection)

    def _check_target(self, task: Task) -> None:
        """Not every option applies to every kind of target."""
        within_classes = [name for name in self.notions if NOTIONS[name].strata != "all"]
        if not task.has_outcomes:
            is_default_utility = self.utility in ("accuracy", SQUARED)
            if within_classes or self.max_selection is not None or not is_default_utility:
                raise ValueError("Without --target, only selection rates (dp) can be compared.")
        if not self.numeric:
            return
        if self.gap == "ratio":
            raise ValueError(
                "A ratio does not apply under squared error: at the highest cut-offs some group's "
                "rate is 0, whatever the prediction. Use the gap 'max'."
            )
        if self.max_selection is not None:
            raise ValueError("A numeric prediction selects nobody, so it takes no budget.")
        if isinstance(task.target, Classes):
            check_has_positive("A score for two classes", task.target.labels, task.target.positive)
        elif within_classes:
            raise ValueError(
                f"The notions {listing(within_classes)} compare groups within a class, and this "
                "target is a quantity. Ask for 'dp' alone."
            )

    def _groups_of(self, task: Task) -> Groups:
        columns = tuple(task.sensitive_columns)
        groups = Groups(task.s.names, columns, (None,) * len(columns), self.separately)
        if self.reference is None:
            return groups
        if isinstance(self.reference, Mapping):
            references = self._by_column(self.reference, groups)
        elif len(groups.compared) > 1:
            references = self._by_column(
                {self._column_of_reference(groups): self.reference}, groups
            )
        elif len(columns) > 1:
            references = group_named(self.reference, task.s.names)
        else:
            references = (group_named(self.reference, task.s.names),)
        if len(groups.compared) == 1:
            whole = references if len(columns) > 1 else references[0]
            check_choice("The reference group", whole, task.s.names)
        return replace(groups, references=references)

    def _column_of_reference(self, groups: Groups) -> str:
        holders = [
            attribute.title
            for attribute in groups.compared
            if label_named(self.reference, attribute.names) in attribute.names
        ]
        if len(holders) != 1:
            raise ValueError(
                f"The reference {self.reference!r} must name a group of just one of "
                f"{listing(groups.columns)}. Give its column too, as in --reference COL=GROUP."
            )
        return holders[0]

    def _by_column(self, wanted: Mapping[str, Any], groups: Groups) -> tuple[Any, ...]:
        """The reference group of each sensitive column, or None where it has none."""
        references = dict.fromkeys(groups.columns)
        for name, label in wanted.items():
            column = label_named(name, references)
            check_choice("A reference's column", column, references)
            names = groups.attributes[groups.columns.index(column)].names
            references[column] = label_named(label, names)
            check_choice(f"The reference group of {column!r}", references[column], names)
        if None in references.values() and not self.separately:
            raise ValueError(
                f"The groups are the intersection of {listing(references)}, so the reference needs "
                "a value for each. To compare each column's groups on their own, give --separately."
            )
        return tuple(references.values())


def _decision_of_scores(side: str, task: Task) -> Any:
    """The one that a low score gets, or a high one."""
    labels, positive = task.target.labels, task.target.positive
    check_has_positive("A threshold", labels, positive)
    assert positive is not None
    return labels[positive if side == "high" else 1 - positive]


def _payoff(outcome: Any, value: float) -> list[Any]:
    """As JSON can hold it. `Utility.of` refuses an outcome that is no pair."""
    return [*outcome, value] if isinstance(outcome, tuple) else [outcome, value]
