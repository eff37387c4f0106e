"""What the limits are asked to measure, and how large their programmes may be."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

from ufate.checks import check_choice, listing
from ufate.frontier.levels import LEVEL_COUNTS
from ufate.inputs.spelling import group_named, label_named
from ufate.inputs.task import Task
from ufate.metrics.counts import Counts
from ufate.metrics.definitions import DEFAULT_NOTIONS
from ufate.metrics.groups import Groups
from ufate.metrics.labels import check_has_positive
from ufate.metrics.notion import Notion
from ufate.metrics.utility import SQUARED, SquaredError, Utility

# The largest programmes that are taken on. Beyond them, solving would take hours.
MAX_CELLS = 10_000  # classes × groups
MAX_OUTCOMES = 10_000  # classes × groups × decisions, where the LST must tell them all apart
MAX_MULTIPLIERS = 1000  # of the DST, whose every step takes time with their cube
# Under the gap `mean`, with few classes and with more, where each difference takes longer.
MAX_DIFFERENCES = {"LST": (60_000, 20_000), "DST": (20_000, 10_000)}
FEW_CLASSES = {"LST": 3, "DST": 2}


@dataclass(frozen=True)
class Options:
    """Labels may be given as text, as a command or a config gives them."""

    notions: Sequence[str] = DEFAULT_NOTIONS
    gap: str = "max"
    distance_weight: float = 0.5
    utility: str | Sequence[Sequence[Any]] = "accuracy"  # or each payoff: true, decided, value
    max_selection: float | None = None
    reference: Any = None  # a group, or one for each of some sensitive columns
    min_group: float = 30
    favorable: Any = None
    separately: bool = False

    @classmethod
    def of(cls, asked: Mapping[str, Any]) -> Self:
        """From those that a user gave. Squared error has dp alone by default."""
        return cls(**{"notions": ["dp"], **asked} if asked.get("utility") == SQUARED else asked)

    @property
    def ordered(self) -> bool:
        """Whether predictions are numbers."""
        return self.utility == SQUARED

    def check(self, task: Task) -> None:
        """Fail now, and not after the fitting."""
        _check_cells(len(task.y.names), len(task.s.names), utility := self.utility_of(task))
        _check_lst(self.notions_of(task), _perfect(task), utility)

    def check_for_dst(self, task: Task) -> None:
        self.check(task)
        _check_dst(self.notions_of(task), _perfect(task))

    def notions_of(self, task: Task) -> list[Notion]:
        if not self.notions:
            raise ValueError("notions is empty.")
        shared: dict[str, Any] = {"gap": self.gap, "min_group": self.min_group}
        if self.ordered:
            self._check_ordered(task)
            shared["ordered"] = True
        if self.favorable is not None:
            check_choice(
                "favorable", label := label_named(self.favorable, task.y.names), task.y.names
            )
            shared["favorable"] = task.y.names.index(label)
        perfect, groups = _perfect(task), self._groups_of(task)
        notions = [
            Notion.of(name, perfect, task.y.names, groups, positive=task.positive, **shared)
            for name in dict.fromkeys(self.notions)
        ]
        for rows in filter(lambda rows: rows.any(), [task.rows("test"), ~task.rows("test")]):
            perfect = task.counts(task.y.codes, rows).without_design
            for notion in notions:
                notion.comparisons(perfect)
        return notions

    def utility_of(self, task: Task) -> Utility:
        if self.ordered:
            self._check_ordered(task)
            mean, variance = task.moments if task.has_outcomes else (0, 1)
            is_probability = task.has_outcomes and task.values is None
            return SquaredError(mean=mean, variance=variance, is_probability=is_probability)
        utility: Any = self.utility
        if not isinstance(utility, str):
            utility = {
                tuple(label_named(label, task.y.names) for label in outcome): value
                for *outcome, value in utility
            }
        return Utility.of(utility, task.y.names, task.positive, self.max_selection)

    def _check_ordered(self, task: Task) -> None:
        if self.gap == "ratio":
            raise ValueError(
                "A ratio does not apply under squared error: at the highest cut-offs some group's "
                "rate is 0, whatever the prediction. Use the gap 'max'."
            )
        if self.max_selection is not None:
            raise ValueError("A numeric prediction selects nobody, so it takes no budget.")
        if task.values is None:
            check_has_positive("A score for two classes", task.y.names, task.positive)
        elif others := [name for name in self.notions if name != "dp"]:
            raise ValueError(
                f"The notions {listing(others)} compare groups within a class, and this target is "
                "a quantity. Ask for 'dp' alone."
            )

    def _groups_of(self, task: Task) -> Groups:
        columns, wanted = tuple(task.sensitive_columns), self.reference
        groups = Groups(task.s.names, columns, (None,) * len(columns), self.separately)
        if wanted is None:
            return groups
        if isinstance(wanted, Mapping):
            references = self._by_column(groups)
        elif len(groups.compared) > 1:
            holders = [
                own for own in groups.compared if label_named(wanted, own.names) in own.names
            ]
            if len(holders) != 1:
                raise ValueError(
                    f"The reference {wanted!r} must name a group of just one of {listing(columns)}."
                    " Give its column too, as in --reference COL=GROUP."
                )
            return replace(self, reference={holders[0].title: wanted})._groups_of(task)
        else:
            references = group_named(wanted, task.s.names)
            references = references if len(columns) > 1 else (references,)
        if len(groups.compared) == 1:
            whole = references if len(columns) > 1 else references[0]
            check_choice("The reference group", whole, task.s.names)
        return replace(groups, references=references)

    def _by_column(self, groups: Groups) -> tuple[Any, ...]:
        found = dict.fromkeys(groups.columns)
        for name, label in self.reference.items():
            check_choice("A reference's column", column := label_named(name, found), found)
            names = groups.attributes[groups.columns.index(column)].names
            found[column] = label_named(label, names)
            check_choice(f"The reference group of {column!r}", found[column], names)
        if None in found.values() and not self.separately:
            raise ValueError(
                f"The groups are the intersection of {listing(found)}, so the reference needs a "
                "value for each. To compare each column's groups on their own, give --separately."
            )
        return tuple(found.values())


def _perfect(task: Task) -> Counts:
    return task.counts(task.y.codes, "all").without_design


def _check_cells(classes: int, groups: int, utility: Utility) -> None:
    if (cells := classes * groups) > MAX_CELLS:
        raise ValueError(
            f"Classes × groups is {cells:,}, and the limit is {MAX_CELLS:,}. Merge some."
        )
    if (utility.name == "payoff" or utility.max_selection) and cells * classes > MAX_OUTCOMES:
        raise ValueError(
            f"Classes × classes × groups is {cells * classes:,}, and with payoffs or a budget "
            f"the limit is {MAX_OUTCOMES:,}. Merge classes or groups."
        )


def _check_lst(notions: Sequence[Notion], perfect: Counts, utility: Utility) -> None:
    # Under the others the LST is flat, and nothing is solved.
    solved = [notion for notion in notions if notion.strata.all() or utility.max_selection]
    _check_differences("LST", solved, perfect)


def _check_dst(notions: Sequence[Notion], perfect: Counts) -> None:
    multipliers = {n.name: n.compared(perfect).sum() * _n_rates(n) for n in notions}
    _check(
        multipliers, MAX_MULTIPLIERS, "the DST has {:,} rates to balance", "Merge classes or groups"
    )
    _check_differences("DST", notions, perfect)


def _n_rates(notion: Notion) -> int:
    """Of one group, at most."""
    return (LEVEL_COUNTS[-1] if notion.ordered else len(notion.classes)) - 1


def _check_differences(curve: str, notions: Sequence[Notion], perfect: Counts) -> None:
    differences = {n.name: _differences(n, perfect) for n in notions if n.gap == "mean"}
    found = f"the gap 'mean' gives the {curve} {{:,}} differences between groups"
    most = MAX_DIFFERENCES[curve][len(perfect.table) > FEW_CLASSES[curve]]
    _check(differences, most, found, "Merge groups, or use another gap")


def _differences(notion: Notion, perfect: Counts) -> int:
    pairs = sum(len(notion.pairs(each.groups)[0]) for each in notion.comparisons(perfect))
    if notion.ordered or len(notion.classes) == 2:  # where one decision's gap stands for both
        return pairs * _n_rates(notion)
    return pairs * int(notion.compared_rates(len(notion.classes)).sum())


def _check(sizes: Mapping[str, int], most: int, found: str, advice: str) -> None:
    """`sizes` are by notion, and `found` is a template for the largest."""
    if max(sizes.values(), default=0) > most:
        largest = max(sizes, key=sizes.__getitem__)
        fit = [name for name, size in sizes.items() if size <= most]
        raise ValueError(
            f"Under {largest!r} {found.format(sizes[largest])}, and the limit is {most:,}. {advice}"
            + (f", or ask only for {listing(fit)} (--notion)." if fit else ".")
        )
