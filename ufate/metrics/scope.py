"""The scope of a fairness figure: the groups, rows and conditions of which it is true."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Self

from ufate.metrics.counts import Counts
from ufate.metrics.definitions import NOTIONS
from ufate.metrics.groups import UNKNOWN
from ufate.metrics.labels import group_name, quoted
from ufate.metrics.notion import Notion
from ufate.metrics.probable import ProbableCounts

BY_PROBABILITY = (
    "Nobody's group is known, so each figure is an estimate that takes the probabilities to be "
    "calibrated. Regression is right if, within a group, what people get does not depend on their "
    "probabilities. Otherwise it tends to overstate a gap, and weighting tends to understate it."
)


@dataclass(frozen=True, kw_only=True)
class Scope:
    notion: str
    gap: str
    attributes: list[str]  # the columns, or their intersection, within which groups are compared
    references: list[Any]
    favorable: Any  # a decision's label, or None
    groups: list[Any]  # that count wherever the notion compares
    groups_left_out: list[Any]  # of some comparison, or of all
    too_few: str  # what those have, such as "under 30 rows"
    relaxed: bool  # whether groups with too few rows count, for want of any others
    unknown_rows: dict[str, int] = field(default_factory=dict)  # by attribute
    n_unnamed: int = 0  # further groups, so small that their names could tell who is in them
    rows: int  # that the figure is of
    rows_left_out: int | None  # the table's others. A stored audit may not say
    weighted: bool
    control: str | None = None
    by_probability: bool = False  # whether groups are known only by each row's probabilities

    @classmethod
    def of(
        cls, notion: Notion, counts: Counts, n_rows: int | None, control: str | None = None
    ) -> Self:
        """`counts` are of the scored rows, from a table of `n_rows`."""
        groups = notion.groups
        left_out = notion.left_out(counts)
        rows = notion.n_compared_rows(counts)
        unknown_rows = {}
        for attribute in groups.attributes:
            if UNKNOWN in attribute.names:
                members = attribute.members[attribute.names.index(UNKNOWN)]
                unknown_rows[attribute.title] = round(counts.rows[:, members].sum())
        return cls(
            notion=notion.name,
            gap=notion.gap,
            attributes=[attribute.title for attribute in groups.compared],
            references=[group_name(groups.names[i]) for i in groups.is_reference.nonzero()[0]],
            favorable=None if notion.favorable is None else notion.labels[notion.favorable],
            groups=[group_name(name) for name in groups.names if name not in left_out],
            groups_left_out=[group_name(name) for name in left_out],
            too_few=notion.too_few,
            relaxed=notion.relaxed,
            unknown_rows=unknown_rows,
            rows=rows,
            rows_left_out=(n_rows or round(counts.rows.sum())) - rows,
            weighted=counts.squares is not None,
            control=control,
            by_probability=isinstance(counts, ProbableCounts),
        )

    def without_names(self, private: Collection[Any]) -> Self:
        groups = [name for name in self.groups if name not in private]
        left_out = [name for name in self.groups_left_out if name not in private]
        n_named = len(self.groups) + len(self.groups_left_out)
        n_unnamed = n_named - len(groups) - len(left_out)
        return replace(self, groups=groups, groups_left_out=left_out, n_unnamed=n_unnamed)

    @property
    def has_four_fifths(self) -> bool:
        """That rule of thumb is about each group's selection rate over the highest."""
        return self.gap == "ratio" and self.notion == "dp" and not self.references


def who_is_left_out(scopes: Sequence[Scope]) -> Iterator[str]:
    """Of one result's notions. Those that leave out the same groups share a sentence."""
    by_groups: dict[tuple[Any, ...], list[Scope]] = {}
    for scope in scopes:
        if scope.groups_left_out:
            by_groups.setdefault(tuple(scope.groups_left_out), []).append(scope)
    for groups, alike in by_groups.items():
        notions = [scope.notion for scope in alike]
        too_few = "no row" if alike[0].relaxed else alike[0].too_few
        # A share is of all rows, and so is a count under a notion that ignores the classes.
        where = "" if "%" in too_few or "dp" in notions else " in a class that is compared"
        under = titles(notions)
        yield f"Left out of the gap under {under}, with {too_few}{where}: {named(groups)}."
    for scope in scopes:
        if scope.relaxed:
            yield (
                f"{NOTIONS[scope.notion].title}: without the groups that have {scope.too_few} "
                "there would be none to compare. So they count in the gap, and it is mostly noise."
            )
    if scopes[0].by_probability:
        yield BY_PROBABILITY
    for attribute, rows in scopes[0].unknown_rows.items():
        yield (
            f"{quoted(attribute)} is unknown for {rows:,} rows. They are in no comparison by that "
            "column."
        )


def conditions(scope: Scope) -> Iterator[str]:
    """Whatever else in the scope a reader would not assume."""
    if len(scope.attributes) > 1:
        yield (
            f"The groups of {named(scope.attributes)} are compared within each column, and their "
            "intersections are not compared."
        )
    if scope.references:
        yield f"Groups are compared with {' or '.join(map(quoted, scope.references))} alone."
    if scope.weighted:
        yield "Its figures are of the weighted population, and not of the rows as they are listed."
    if scope.control:
        yield f"The gap is adjusted for {quoted(scope.control)}."


def named(groups: Sequence[Any]) -> str:
    return ", ".join(map(quoted, groups))


def titles(notions: Sequence[str]) -> str:
    *others, last = [NOTIONS[name].title.lower() for name in notions]
    return f"{', '.join(others)} and {last}" if others else last
