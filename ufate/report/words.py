"""The words for a study's notion, its groups and its axes."""

from typing import Any

from ufate.frontier.curve import Curve
from ufate.metrics.definitions import GAP_MEANINGS, NOTIONS
from ufate.metrics.labels import quoted
from ufate.metrics.notion import Notion
from ufate.metrics.ordered import OrderedNotion
from ufate.metrics.units import Units
from ufate.metrics.utility import Utility
from ufate.results.audit import Result


class Words(Units):
    """For decisions that are classes."""

    oracle = "A classifier that knew every label"
    about_rates = ""  # a caveat, where a rate is not what a reader would assume

    def __init__(self, notion: Notion, utility: Utility) -> None:
        super().__init__(notion.gap, utility.measure, utility.scale)
        self.notion = notion
        self.utility = utility
        self.title = NOTIONS[notion.name].title
        self.positive = quoted(None if notion.positive is None else notion.labels[notion.positive])

    @property
    def meaning(self) -> str:
        return NOTIONS[self.notion.name].meaning.format(positive=self.positive)

    @property
    def gap_measure(self) -> str:
        return NOTIONS[self.notion.name].measure

    @property
    def gap_axis(self) -> str:
        if self.is_ratio:
            return "Ratio of the rates (1 is parity)"
        kind = "" if self.notion.gap == "max" else f", {self.notion.gap}"
        return f"{self.gap_measure.capitalize()}{kind} (points)"

    @property
    def gap_meaning(self) -> str:
        pairs = "two groups' rates"
        highest = "the highest group's"
        if self.references:
            highest = f"that of {self.references}"
            pairs = f"a group's rate and {highest}"
            if self.notion.gap == "std":
                return f"the root mean square difference between {pairs}, over √2"
            if self.is_ratio:
                lower_harms, higher_harms = self.notion.harms
                if higher_harms:
                    where = "" if lower_harms else ", where the group's is the higher"
                    return f"the least ratio between {pairs}, the smaller over the larger{where}"
        return GAP_MEANINGS[self.notion.gap].format(pairs=pairs, highest=highest)

    @property
    def references(self) -> str:
        groups = self.notion.groups
        return " or ".join(quoted(groups.names[i]) for i in groups.is_reference.nonzero()[0])

    @property
    def has_four_fifths(self) -> bool:
        """That rule of thumb is about each group's selection rate over the highest."""
        return self.is_ratio and self.notion.name == "dp" and not self.references

    def constant(self, decision: Any, nearly: str) -> str:
        """What a model does that gives everybody this decision, or `nearly` everybody."""
        if self.notion.positive is not None and quoted(decision) != self.positive:
            return f"selects {nearly}nobody"
        return f"says {quoted(decision)} for {nearly}everybody"


class OrderedWords(Words):
    """For predictions that are numbers."""

    oracle = "A prediction that knew every row's target"
    about_rates = "A group's rate is its share at or above a cut-off, and the widest gap counts."

    @property
    def meaning(self) -> str:
        among = {
            "all": "",
            "each": " within each class",
            "positive": f" among those recorded as {self.positive}",
            "negative": f" among those not recorded as {self.positive}",
        }
        where = among[NOTIONS[self.notion.name].strata]
        return f"At every cut-off, the same share of each group should be above it{where}."

    @property
    def gap_measure(self) -> str:
        return "gap over all cut-offs"

    def constant(self, decision: Any, nearly: str) -> str:
        return f"gives {nearly}everybody the same number"


def words_for(notion: Notion, utility: Utility) -> Words:
    if isinstance(notion, OrderedNotion):
        return OrderedWords(notion, utility)
    return Words(notion, utility)


def words_of(curve: Curve) -> Words:
    return words_for(curve.notion, curve.utility)


def words_of_result(result: Result) -> Words:
    """For phrases that are the same under all of a result's notions."""
    first_notion, *_ = result.notions.values()
    return words_for(first_notion, result.utility)
