"""A verdict: one model's unfairness under one notion, whom it covers, and whether it passes.

The exit status, the terminal, the page and answer.json all render these.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from ufate.metrics.group_gaps import GroupGap
from ufate.metrics.notion import FOUR_FIFTHS
from ufate.metrics.scope import Scope


def exceeds(gap: float, limit: float) -> bool:
    """A gap of exactly the limit is within it, whatever the arithmetic's rounding. NaN is not."""
    return not round(gap, 12) <= limit


@dataclass(frozen=True, kw_only=True)
class Verdict:
    model: str
    unfairness: float  # adjusted, if the scope has a control
    low: float
    high: float
    scope: Scope
    group_gaps: Sequence[GroupGap] = ()  # the widest first
    limit: float | None = None  # the user's
    void: str | None = None  # why the figure says nothing, as a clause
    not_adjusted: Sequence[Any] = ()  # groups that count, but overlap too little in the controls
    by_weighting: float | None = None  # the other estimate, if groups are known by probability

    @property
    def passes(self) -> bool | None:
        """None without a limit. Intersections are named, but the user chose not to compare them."""
        if self.limit is None:
            return None
        if self.void or self.not_adjusted or exceeds(self.unfairness, self.limit):
            return False
        if self.by_weighting is not None and exceeds(self.by_weighting, self.limit):
            return False
        return all(gap.intersection for gap in self.failing)

    @property
    def standard(self) -> float | None:
        """What a group is held to: the limit, or else the four-fifths rule where that applies."""
        if self.limit is None and self.scope.has_four_fifths:
            return FOUR_FIFTHS
        return self.limit

    @property
    def failing(self) -> list[GroupGap]:
        """A group with too few rows fails only if its whole interval is beyond the standard."""
        standard = self.standard
        if standard is None or self.void:
            return []
        beyond = [
            gap
            for gap in self.group_gaps
            if exceeds(gap.unfairness if gap.counted else gap.unfairness_low, standard)
        ]
        counted = [gap for gap in self.group_gaps if gap.counted and not gap.intersection]
        if not exceeds(self.unfairness, standard):  # a mean over groups may hide a wide pair
            return [gap for gap in beyond if gap not in counted]
        if not any(gap in counted for gap in beyond):  # each stratum has another worst-off group
            return counted[:1] + beyond
        return beyond
