"""Who is compared: the strata of a notion, and the groups that have rows enough in each."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from ufate.checks import check_choice
from ufate.metrics.counts import Counts
from ufate.metrics.definitions import NOTIONS
from ufate.metrics.groups import Groups, Mask
from ufate.metrics.intervals import Floats
from ufate.metrics.labels import check_has_positive

SIZEABLE = 0.02  # a group with this share of the rows is never left out for its size
MIN_RELIABLE_ROWS = 30  # with fewer rows, a rate can be off by more than 18 points


def strata_of(notion: str, classes: tuple[Any, ...], positive: int | None) -> Mask:
    """One row a stratum, marking the true classes whose rows belong to it."""
    check_choice("notion", notion, NOTIONS)
    kind = NOTIONS[notion].strata
    if kind == "all":
        return np.ones((1, len(classes)), dtype=bool)
    if kind == "each":
        return np.eye(len(classes), dtype=bool)
    check_has_positive(f"The notion {notion!r}", classes, positive)
    is_positive = np.arange(len(classes))[None] == positive
    return is_positive if kind == "positive" else ~is_positive


@dataclass(frozen=True, eq=False, kw_only=True)
class ComparedGroups:
    strata: Mask  # [stratum, class]
    groups: Groups
    kept: Mask  # [stratum, group]: whether the group has rows enough to count in the gap
    min_group: float  # a number of rows in a stratum or, if under 1, a share of all rows
    min_share: float | None  # of all rows, with which a group counts whatever that number is
    relaxed: bool = False  # whether smaller groups count too, for want of two large enough

    def on(self, counts: Counts) -> Self:
        """For scoring these rows: a group that has too few of them is left out.

        An attribute keeps all its groups if it would otherwise have none to compare.
        """
        kept = self.kept & self.has_enough(self.sizes(counts), counts, self.groups.members)
        is_compared = replace(self, kept=kept).compared(counts).any(axis=0)
        attribute_of = self.groups.attribute_of
        spared = ~np.isin(attribute_of, attribute_of[is_compared])
        relaxed = bool((self.kept & ~kept)[:, spared].any())
        return replace(self, kept=np.where(spared, self.kept, kept), relaxed=relaxed)

    def has_enough(self, sizes: Floats, counts: Counts, members: Mask) -> Mask:
        """Whether the groups `members` reach `min_group`, given their sizes in some strata."""
        shares = members @ counts.rows.sum(axis=0) / counts.rows.sum()
        if self.min_group < 1:
            return (sizes > 0) & (shares >= self.min_group)
        enough = np.rint(sizes) >= self.min_group
        if self.min_share is None:
            return enough
        return enough | ((sizes > 0) & (shares >= self.min_share))

    @property
    def too_few(self) -> str:
        """In words, what a group that is left out has."""
        if 0 < self.min_group < 1:
            return f"under {100 * self.min_group:g}% of the rows"
        return f"under {self.min_group} rows" if self.min_group > 1 else "no row"

    def sizes(self, counts: Counts) -> Floats:
        """The rows in each [stratum, group]."""
        return self.strata @ counts.rows @ self.groups.members.T

    def compared(self, counts: Counts) -> Mask:
        """[stratum, group]: whether it has rows there, and a group to be compared with."""
        present = (self.sizes(counts) > 0) & self.kept
        for attribute in range(len(self.groups.compared)):
            in_attribute = self.groups.attribute_of == attribute
            # True as well where the attribute has no reference.
            has_reference = present[:, in_attribute & self.groups.is_reference].all(axis=1)
            has_pair = present[:, in_attribute].sum(axis=1) > 1
            present[:, in_attribute] &= (has_reference & has_pair)[:, None]
        return present

    def n_compared_rows(self, counts: Counts) -> int:
        """Those of the groups that count. A row whose class is in no stratum goes by its group."""
        compared = self.compared(counts)
        by_class = self.strata.T @ compared  # [class, group]
        by_class[~self.strata.any(axis=0)] = compared.any(axis=0)
        return round(counts.rows[by_class @ self.groups.members].sum())

    def small_groups(self, counts: Counts) -> list[Any]:
        """The groups that count in the gap, though in some stratum they have few rows or none."""
        sizes = self.sizes(counts)
        is_small = np.rint(sizes) < MIN_RELIABLE_ROWS
        return self._named(is_small & (self.kept | (sizes == 0)))

    def left_out(self, counts: Counts) -> list[Any]:
        """The groups that are no part of the gap in some stratum, for want of rows."""
        return self._named((self.sizes(counts) == 0) | ~self.kept)

    def absent(self, counts: Counts) -> list[Any]:
        """The groups that have rows enough in the task, but none here."""
        return self._named((self.sizes(counts) == 0) & self.kept)

    def _named(self, marked: Mask) -> list[Any]:
        return [self.groups.names[index] for index in np.flatnonzero(marked.any(axis=0))]
