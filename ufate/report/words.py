"""A study's numbers in its own units and words."""

import math
from collections.abc import Mapping
from typing import Any

from ufate.frontier.curve import Curve
from ufate.metrics.definitions import NOTIONS
from ufate.metrics.labels import group_name
from ufate.metrics.notion import Notion
from ufate.metrics.utility import UTILITY_NAMES, Utility
from ufate.results.audit import Result

Row = Mapping[Any, Any]

ENDS = ("", "_low", "_high")
GAP_MEANINGS = {
    "max": "the largest difference between {pairs}",
    "mean": "the mean difference between {pairs}",
    "std": "the standard deviation of the groups' rates",
    "ratio": "the lowest group's rate over {highest}",
}


def points(value: float) -> str:
    return f"{100 * value:z.1f}".replace("-", "−").replace("inf", "∞")


def quoted(label: Any) -> str:
    return f"“{group_name(label)}”"


class Words:
    def __init__(self, notion: Notion, utility: Utility) -> None:
        self.notion, self.utility = notion, utility
        self.title, self.name = NOTIONS[notion.name].title, UTILITY_NAMES[utility.name]
        self.is_ratio, self.in_per_cent = notion.gap == "ratio", utility.name != "payoff"
        self.factor = 100 if self.in_per_cent else 1
        self.positive = quoted(None if notion.positive is None else notion.classes[notion.positive])
        self.gap_name = "ratio" if self.is_ratio else "gap"
        self._decimals = max(4 - math.floor(math.log10(utility.scale) + 0.5), 0)

    @property
    def utility_axis(self) -> str:
        return self.name.capitalize() + (" (%)" if self.in_per_cent else " of a row")

    @property
    def gap_axis(self) -> str:
        if self.is_ratio:
            return "Ratio of the rates (1 is parity)"
        return f"{NOTIONS[self.notion.name].measure.capitalize()}, {self.notion.gap} (points)"

    @property
    def gap_meaning(self) -> str:
        pairs, highest = "two groups' rates", "the highest group's"
        if self.references:
            highest = f"that of {self.references}"
            pairs = f"a group's rate and {highest}"
            if self.notion.gap == "std":
                return f"the root mean square difference between {pairs}, over √2"
            if self.is_ratio and self.notion.harms[1]:
                lower = "" if self.notion.harms[0] else ", where the group's is the higher"
                return f"the least ratio between {pairs}, the smaller over the larger{lower}"
        return GAP_MEANINGS[self.notion.gap].format(pairs=pairs, highest=highest)

    @property
    def references(self) -> str:
        groups = self.notion.groups
        return " or ".join(quoted(groups.names[i]) for i in groups.is_reference.nonzero()[0])

    def number(self, utility: float) -> str:
        """A utility, or a difference of two, without its unit."""
        if self.in_per_cent:
            return points(utility)
        return f"{utility:z,.{self._decimals}f}".replace("-", "−")

    def level(self, utility: float) -> str:
        return self.number(utility) + ("%" if self.in_per_cent else " a row")

    def amount(self, difference: float) -> str:
        unit = f"points of {self.name}" if self.in_per_cent else "a row"
        return f"{self.number(difference)} {unit}"

    def span(self, row: Row, column: str, sign: int = 1) -> str:
        low, high = sorted(sign * row[column + end] for end in ENDS[1:])
        return f"({self.number(low)} to {self.number(high)})"

    def cost(self, row: Row, column: str) -> str:
        return f"{self.amount(row[column])} {self.span(row, column)}"

    def gap_number(self, unfairness: float) -> str:
        return f"{1 - unfairness:z.2f}" if self.is_ratio else points(unfairness)

    def gap_tick(self, unfairness: float) -> str:
        return f"{round(1 - unfairness if self.is_ratio else 100 * unfairness, 9):zg}"

    @property
    def has_four_fifths(self) -> bool:
        """That rule of thumb is about selection rates."""
        return self.is_ratio and self.notion.name == "dp"

    def gap_span(self, row: Row, column: str) -> str:
        ends = [self.gap_number(row[column + end]) for end in ENDS[1:]]
        return "({} to {})".format(*ends[:: -1 if self.is_ratio else 1])

    def gap(self, row: Row, column: str = "unfairness") -> str:
        value = self.gap_number(row[column])
        named = f"a ratio of {value}" if self.is_ratio else f"a gap of {value} points"
        return f"{named} {self.gap_span(row, column)}"

    def scores(self, row: Row, prefix: str = "") -> str:
        """Follows the classifier's name."""
        return f"{self.does(row, prefix)}, with {self.gap(row, f'{prefix}unfairness')}"

    def does(self, row: Row, prefix: str = "") -> str:
        level, span = self.level(row[f"{prefix}utility"]), self.span(row, f"{prefix}utility")
        does = {
            "accuracy": f"is right on {level} of the rows",
            "balanced": f"has a balanced accuracy of {level}",
            "payoff": f"earns {level}",
        }[self.utility.name]
        return f"{does} {span}"


def words_of(curve: Curve) -> Words:
    return Words(curve.notion, curve.utility)


def words_of_result(result: Result) -> Words:
    """For what is the same under all its notions."""
    return Words(next(iter(result.notions.values())), result.utility)
