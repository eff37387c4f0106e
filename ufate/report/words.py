"""The words for a study's notion, its groups and its axes."""

from typing import Any

from ufate.frontier.curve import Curve
from ufate.metrics.definitions import NOTIONS
from ufate.metrics.labels import group_name
from ufate.metrics.notion import Notion
from ufate.metrics.units import Units
from ufate.metrics.utility import Utility
from ufate.results.audit import Result

GAP_MEANINGS = {
    "max": "the largest difference between {pairs}",
    "mean": "the mean difference between {pairs}",
    "std": "the standard deviation of the groups' rates",
    "ratio": "the lowest group's rate over {highest}",
}


def quoted(label: Any) -> str:
    return f"“{group_name(label)}”"


class Words(Units):
    def __init__(self, notion: Notion, utility: Utility) -> None:
        super().__init__(notion.gap, utility.measure, utility.scale)
        self.notion, self.utility, self.title = notion, utility, NOTIONS[notion.name].title
        self.model = "regressor" if notion.ordered else "classifier"
        self.positive = quoted(None if notion.positive is None else notion.classes[notion.positive])

    @property
    def utility_axis(self) -> str:
        if self.is_error:
            return f"{self.name} (lower is better)"
        return self.name.capitalize() + (" (%)" if self.in_per_cent else " of a row")

    @property
    def gap_axis(self) -> str:
        if self.is_ratio:
            return "Ratio of the rates (1 is parity)"
        measure = "gap over all cut-offs" if self.is_error else NOTIONS[self.notion.name].measure
        kind = f", {self.notion.gap}" * (self.notion.gap != "max")
        return f"{measure.capitalize()}{kind} (points)"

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

    @property
    def has_four_fifths(self) -> bool:
        """That rule of thumb is about selection rates."""
        return self.is_ratio and self.notion.name == "dp"


def words_of(curve: Curve) -> Words:
    return Words(curve.notion, curve.utility)


def words_of_result(result: Result) -> Words:
    """For what is the same under all its notions."""
    return Words(next(iter(result.notions.values())), result.utility)
