"""Gaps and utilities as people read them: in points, ratios, per cent or the target's own units."""

import math
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

Row = Mapping[Any, Any]

ENDS = ("", "_low", "_high")


class Measure(NamedTuple):
    """The words for a kind of utility."""

    name: str
    does: str  # the predicate of a sentence about a model, with {} for its utility
    axis: str
    model: str = "classifier"
    meaning: str = ""  # where its name does not say


MEASURES = {
    "accuracy": Measure("accuracy", "is right on {} of the rows", "Accuracy (%)"),
    "balanced": Measure(
        "balanced accuracy", "has a balanced accuracy of {}", "Balanced accuracy (%)"
    ),
    "payoff": Measure("mean payoff", "earns {}", "Mean payoff of a row"),
    "rmse": Measure(
        "RMSE",
        "has an RMSE of {}",
        "RMSE (lower is better)",
        "regressor",
        "RMSE is the root mean squared error: a typical error, in the target's own units.",
    ),
    "brier": Measure(
        "Brier score",
        "has a Brier score of {}",
        "Brier score (lower is better)",
        "regressor",
        "The Brier score is the mean squared error of a predicted probability.",
    ),
}


def points(value: float) -> str:
    return f"{100 * value:z.1f}".replace("-", "−").replace("inf", "∞")


def impact_ratio(value: float) -> str:
    """With more digits where rounding would bring it back to four fifths, or to five fourths."""
    decimals = 2
    is_beyond = not 0.8 <= round(value, 10) <= 1.25
    while is_beyond and round(value, decimals) in (0.8, 1.25):
        decimals += 1
    return f"{value:.{decimals}f}".replace("inf", "∞")


class Units:
    """A row of a table has each figure as a column, with `_low` and `_high` beside it."""

    def __init__(self, gap: str, measure: str, scale: float) -> None:
        words = MEASURES[measure]
        self.measure = measure
        self.name = words.name
        self.model = words.model
        self.utility_axis = words.axis
        self.about_measure = words.meaning
        self.in_per_cent = measure in ("accuracy", "balanced")
        self.is_error = measure in ("rmse", "brier")  # so that less is better
        self.is_ratio = gap == "ratio"
        self.gap_name = "ratio" if self.is_ratio else "gap"

        magnitude = math.log10(scale)
        if measure == "rmse":  # the scale is a variance
            magnitude /= 2
        decimals_at_scale_one = 3 if self.is_error else 4
        self._decimals = max(decimals_at_scale_one - math.floor(magnitude + 0.5), 0)

    def shown(self, utility: Any) -> Any:
        """The utility as a sentence or an axis shows it."""
        if not self.is_error:
            return utility * (100 if self.in_per_cent else 1)
        return np.maximum(-utility, 0) ** (0.5 if self.measure == "rmse" else 1)

    def digits(self, shown: float) -> str:
        decimals = 1 if self.in_per_cent else self._decimals
        return f"{shown:z,.{decimals}f}".replace("-", "−").replace("inf", "∞")

    def number(self, utility: float) -> str:
        return self.digits(self.shown(utility))

    def level(self, utility: float) -> str:
        number = self.number(utility)
        if self.in_per_cent:
            return f"{number}%"
        if self.measure == "payoff":
            return f"{number} a row"
        return number

    def levels(self, row: Row, column: str) -> list[float]:
        """The shown value, and then the low and the high end of its interval."""
        value, *ends = [self.shown(row[column + end]) for end in ENDS]
        return [value, *sorted(ends)]

    def gain(self, difference: Any, start: float) -> Any:
        """How much better the shown figure gets, if the utility rises by this from `start`."""
        change = self.shown(start + difference) - self.shown(start)
        return -change if self.is_error else change

    def gains(self, row: Row, column: str, start: float) -> list[float]:
        return [self.gain(row[column + end], start) for end in ENDS]

    def losses(self, row: Row, column: str, start: float) -> list[float]:
        return [-self.gain(-row[column + end], start) for end in ENDS]

    def span(self, shown: list[float]) -> str:
        """The interval, from a value followed by its two ends."""
        low, high = sorted(shown[1:])
        return f"({self.digits(low)} to {self.digits(high)})"

    def amount(self, shown: float) -> str:
        """A difference, with its unit."""
        if self.in_per_cent:
            unit = f"points of {self.name}"
        elif self.measure == "payoff":
            unit = "a row"
        else:
            unit = f"in {self.name}"
        return f"{self.digits(shown)} {unit}"

    def cost(self, row: Row, column: str, start: str = "best_utility") -> str:
        lost = self.losses(row, column, row[start])
        return f"{self.amount(lost[0])} {self.span(lost)}"

    def price_of_scorecards(self, row: Row, column: str, whose: str) -> str:
        """From the DST's lead over a scorecard, at the same unfairness."""
        lead = [self.shown(row[column + end]) for end in ENDS]
        direction = "better" if lead[0] >= 0 else "worse"
        if lead[0] < 0:
            lead = [-gain for gain in lead]
        doubt = ", which may be chance" if min(lead) <= 0 else ""
        return (
            f"At {whose} {self.gap_name}, our more complex classifiers (the DST) do {direction} by "
            f"{self.amount(lead[0])} {self.span(lead)}{doubt}."
        )

    def gap_number(self, unfairness: float, limit: float | None = None) -> str:
        """With more digits where rounding would bring it back to the limit, or to four fifths."""
        if self.is_ratio:
            value, decimals = 1 - unfairness, 2
            edge = 0.8 if limit is None else 1 - limit
        else:
            value, decimals = 100 * unfairness, 1
            edge = math.nan if limit is None else 100 * limit
        is_beyond = round(edge - value if self.is_ratio else value - edge, 10) > 0
        while is_beyond and round(value, decimals) == round(edge, decimals):
            decimals += 1
        return f"{value:z.{decimals}f}".replace("-", "−").replace("inf", "∞")

    def tolerance(self, level: float) -> str:
        if self.is_ratio:
            return f"a ratio of at least {max(1 - level, 0):g}"
        return f"a gap of at most {100 * level:g} points"

    def gap_tick(self, unfairness: float) -> str:
        shown = 1 - unfairness if self.is_ratio else 100 * unfairness
        return f"{round(shown, 9):zg}"

    def gap_span(self, row: Row, column: str) -> str:
        fairest = self.gap_number(row[f"{column}_low"])
        unfairest = self.gap_number(row[f"{column}_high"])
        if self.is_ratio:  # a ratio falls as unfairness rises
            return f"({unfairest} to {fairest})"
        return f"({fairest} to {unfairest})"

    def gap(self, row: Row, column: str = "unfairness", limit: float | None = None) -> str:
        value = self.gap_number(row[column], limit)
        named = f"a ratio of {value}" if self.is_ratio else f"a gap of {value} points"
        return f"{named} {self.gap_span(row, column)}"

    def scores(self, row: Row, prefix: str = "") -> str:
        """The rest of a sentence that starts with the model's name."""
        return f"{self.does(row, prefix)}, with {self.gap(row, f'{prefix}unfairness')}"

    def does(self, row: Row, prefix: str = "") -> str:
        column = f"{prefix}utility"
        phrase = MEASURES[self.measure].does.format(self.level(row[column]))
        phrase += f" {self.span(self.levels(row, column))}"
        if self.measure == "brier":
            auc = row[f"{prefix}auc"]
            phrase += f" and an AUC of {auc:.3f}"
        return phrase
