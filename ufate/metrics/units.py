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
    does: str  # what a model does that has some value of it
    axis: str
    model: str = "classifier"


MEASURES = {
    "accuracy": Measure("accuracy", "is right on {} of the rows", "Accuracy (%)"),
    "balanced": Measure(
        "balanced accuracy", "has a balanced accuracy of {}", "Balanced accuracy (%)"
    ),
    "payoff": Measure("mean payoff", "earns {}", "Mean payoff of a row"),
    "rmse": Measure("RMSE", "has an RMSE of {}", "RMSE (lower is better)", "regressor"),
    "brier": Measure(
        "Brier score", "has a Brier score of {}", "Brier score (lower is better)", "regressor"
    ),
}


def points(value: float) -> str:
    return f"{100 * value:z.1f}".replace("-", "−").replace("inf", "∞")


class Units:
    """A row of a table has each figure as a column, with `_low` and `_high` beside it."""

    def __init__(self, gap: str, measure: str, scale: float) -> None:
        self.measure, self.name = measure, MEASURES[measure].name
        self.model, self.utility_axis = MEASURES[measure].model, MEASURES[measure].axis
        self.is_ratio, self.in_per_cent = gap == "ratio", measure in ("accuracy", "balanced")
        self.is_error = measure in ("rmse", "brier")  # so that less is better
        self.gap_name = "ratio" if self.is_ratio else "gap"
        size = math.log10(scale) / (2 if measure == "rmse" else 1)
        self._decimals = max(4 - self.is_error - math.floor(size + 0.5), 0)

    def shown(self, utility: Any) -> Any:
        """As a sentence or an axis has it."""
        if not self.is_error:
            return utility * (100 if self.in_per_cent else 1)
        return np.maximum(-utility, 0) ** (0.5 if self.measure == "rmse" else 1)

    def digits(self, shown: float) -> str:
        decimals = 1 if self.in_per_cent else self._decimals
        return f"{shown:z,.{decimals}f}".replace("-", "−").replace("inf", "∞")

    def number(self, utility: float) -> str:
        return self.digits(self.shown(utility))

    def level(self, utility: float) -> str:
        return self.number(utility) + "%" * self.in_per_cent + " a row" * (self.measure == "payoff")

    def levels(self, row: Row, column: str) -> list[float]:
        value, *ends = (self.shown(row[column + end]) for end in ENDS)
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
        return "({} to {})".format(*map(self.digits, sorted(shown[1:])))

    def amount(self, shown: float) -> str:
        """A difference, with its unit."""
        unit = "a row" if self.measure == "payoff" else f"in {self.name}"
        return f"{self.digits(shown)} {f'points of {self.name}' if self.in_per_cent else unit}"

    def cost(self, row: Row, column: str, start: str = "best_utility") -> str:
        lost = self.losses(row, column, row[start])
        return f"{self.amount(lost[0])} {self.span(lost)}"

    def gap_number(self, unfairness: float) -> str:
        return f"{1 - unfairness:z.2f}" if self.is_ratio else points(unfairness)

    def gap_tick(self, unfairness: float) -> str:
        return f"{round(1 - unfairness if self.is_ratio else 100 * unfairness, 9):zg}"

    def gap_span(self, row: Row, column: str) -> str:
        ends = [self.gap_number(row[column + end]) for end in ENDS[1:]]
        return "({} to {})".format(*ends[:: -1 if self.is_ratio else 1])

    def gap(self, row: Row, column: str = "unfairness") -> str:
        value = self.gap_number(row[column])
        named = f"a ratio of {value}" if self.is_ratio else f"a gap of {value} points"
        return f"{named} {self.gap_span(row, column)}"

    def scores(self, row: Row, prefix: str = "") -> str:
        """Follows the model's name."""
        return f"{self.does(row, prefix)}, with {self.gap(row, f'{prefix}unfairness')}"

    def does(self, row: Row, prefix: str = "") -> str:
        does = MEASURES[self.measure].does.format(self.level(row[f"{prefix}utility"]))
        auc = f" and an AUC of {row[f'{prefix}auc']:.3f}" if self.measure == "brier" else ""
        return f"{does} {self.span(self.levels(row, f'{prefix}utility'))}{auc}"
