"""Whether new rows are like the fitted ones, judged by a summary that holds no fitted row."""

from collections.abc import Collection
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd

from ufate.checks import ErrorCollector
from ufate.notes import add_note

# Longer tables are subsampled.
MAX_ROWS = 5000
MAX_FITTED_ROWS = 100_000
SHARES = np.arange(1, 20) / 20  # the levels of the quantiles that a summary keeps
# A column is in other units if its typical size is this many times beyond all but a thousandth of
# the fitted sizes. A batch of high earners lies at that edge, and not far beyond it.
UNIT_FACTOR = 3
EDGE = 0.001
MIN_VALUES = 3  # one odd value is no change of units
MIN_FITTED_VALUES = 100
# An empty column is refused if it has this many rows, was usually filled in the fitted rows, and
# is less likely than this to be empty by chance.
MIN_MISSING_ROWS = 10
MAX_MISSING_SHARE = 0.5
LEAST_CHANCE = 1e-9
# By how much a share of the rows may move, beyond noise.
MAX_SHIFT = 0.25
MAX_SCORE_SHIFT = 0.05  # stricter, since a decision rule depends on a score's exact scale
ALLOW = "To decide them all the same, give --allow-drift (allow_drift=True)."


class ColumnSummary(NamedTuple):
    name: Any
    rows: int
    missing: float  # a share of the rows
    is_score: bool
    quantiles: list[float]  # empty unless it holds numbers
    shares: list[float]  # of the known values that are at most each quantile
    sizes: list[float]  # the low edge, median and high edge of its absolute values other than 0

    @classmethod
    def of(cls, column: pd.Series, is_score: bool) -> Self:
        values = _numbers(column)
        quantiles = []
        shares = []
        if len(values) >= MIN_FITTED_VALUES:
            quantiles = np.quantile(values, SHARES).tolist()
            shares = _shares(values, quantiles).tolist()

        sizes = _sizes(values)
        size_quantiles = []
        if len(sizes) >= MIN_FITTED_VALUES:
            size_quantiles = np.quantile(sizes, [EDGE, 0.5, 1 - EDGE]).tolist()
        return cls(
            name=column.name,
            rows=len(column),
            missing=float(column.isna().mean()),
            is_score=is_score,
            quantiles=quantiles,
            shares=shares,
            sizes=size_quantiles,
        )

    def fault(self, column: pd.Series) -> str | None:
        """Why this plainly cannot be the fitted column, if it cannot."""
        if column.count() == 0:
            return self._fault_if_empty(len(column))
        return self._fault_of_units(column)

    def shift(self, column: pd.Series) -> str | None:
        """What has moved by more than noise, though the rows may be right."""
        missing = 1 - column.count() / len(column)
        if missing - self.missing > MAX_SHIFT + self._noise(len(column)):
            return f"is missing in {missing:.0%} of the new rows, and was in {self.missing:.0%}"

        values = _numbers(column)
        if not self.quantiles or len(values) == 0:
            return None
        new_shares = _shares(values, self.quantiles)
        shifts = abs(new_shares - self.shares)
        worst = np.argmax(shifts)
        max_shift = MAX_SCORE_SHIFT if self.is_score else MAX_SHIFT
        if shifts[worst] <= max_shift + self._noise(len(values)):
            return None
        return (
            f"is spread unlike the fitted one: {new_shares[worst]:.0%} of its values are at most "
            f"{self.quantiles[worst]:,.6g}, where {self.shares[worst]:.0%} were"
        )

    def _fault_if_empty(self, n_rows: int) -> str | None:
        chance = (self.missing + 1 / self.rows) ** n_rows
        usually_filled = self.missing < MAX_MISSING_SHARE
        if usually_filled and n_rows >= MIN_MISSING_ROWS and chance < LEAST_CHANCE:
            return f"is missing in every new row, but in {self.missing:.0%} of the fitted ones"
        return None

    def _fault_of_units(self, column: pd.Series) -> str | None:
        if not self.sizes:
            return None
        new_sizes = _sizes(_numbers(column))
        if len(np.unique(new_sizes)) < MIN_VALUES:
            return None
        low, fitted_size, high = self.sizes
        size = np.median(new_sizes)
        if low / UNIT_FACTOR <= size <= high * UNIT_FACTOR:
            return None
        return (
            f"seems to be in other units: its typical size is {size:,.6g}, and in the "
            f"fitted rows it was {fitted_size:,.6g}"
        )

    def _noise(self, rows: int) -> float:
        """The critical value of the two-sample Kolmogorov–Smirnov test, at the level 0.001."""
        return float(1.95 * np.sqrt(1 / rows + 1 / (self.rows * (1 - self.missing) + 1)))


def summarised(features: pd.DataFrame, scores: Collection[str]) -> list[ColumnSummary]:
    sample = features[:: 1 + len(features) // MAX_FITTED_ROWS]
    return [ColumnSummary.of(column, name in scores) for name, column in sample.items()]


def check_drift(fitted: list[ColumnSummary], features: pd.DataFrame, allowed: bool) -> None:
    if len(features) < MIN_VALUES:
        return
    sample = features[:: 1 + len(features) // MAX_ROWS]
    shifts = []
    with ErrorCollector() as errors:
        for summary in fitted:
            with errors.collect():
                column = sample[summary.name]
                fault = summary.fault(column)
                if fault and not allowed:
                    raise ValueError(f"The column {summary.name!r} {fault}. {ALLOW}")
                change = fault or summary.shift(column)
                if change:
                    sentence = f"The column {summary.name!r} {change}."
                    if summary.is_score:
                        sentence += " If its model was fitted again, fit ours again too."
                    shifts.append(sentence)
    if shifts:
        note = " ".join(shifts[:3])
        if len(shifts) > 3:
            note += f" So have {len(shifts) - 3:,} more columns moved."
        add_note(f"{note} The tolerance holds only for rows like the fitted.")


def _numbers(column: pd.Series) -> np.ndarray:
    """Its numbers, without missing ones. Times give none, since later rows always drift in them."""
    if column.dtype.kind not in "iuf":
        return np.empty(0)
    values = column.to_numpy(np.float64, na_value=np.nan)
    return values[~np.isnan(values)]


def _sizes(values: np.ndarray) -> np.ndarray:
    return abs(values[values != 0])


def _shares(values: np.ndarray, quantiles: list[float]) -> np.ndarray:
    return np.searchsorted(np.sort(values), quantiles, side="right") / len(values)
