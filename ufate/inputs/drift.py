"""Whether new rows are like the fitted ones, going by a summary that holds none of those."""

from collections.abc import Collection
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd

from ufate.checks import ErrorCollector
from ufate.notes import add_note

MAX_ROWS, MAX_FITTED_ROWS = 5000, 100_000  # more are thinned
SHARES = np.arange(1, 20) / 20  # whose quantiles are kept
# A column is in other units if its typical size is this many times beyond all but a thousandth of
# the fitted sizes. A batch of high earners lies at that edge, and not far beyond it.
UNIT_FACTOR, EDGE = 3, 0.001
MIN_VALUES, MIN_FITTED_VALUES = 3, 100  # one odd value is no change of units
MIN_MISSING_ROWS, MAX_MISSING_SHARE, LEAST_CHANCE = 10, 0.5, 1e-9
# By how much a share of the rows may move, besides noise. A rule rests on a score's very scale.
MAX_SHIFT, MAX_SCORE_SHIFT = 0.25, 0.05
ALLOW = "To decide them all the same, give --allow-drift (allow_drift=True)."


class ColumnSummary(NamedTuple):
    name: Any
    rows: int
    missing: float  # a share of the rows
    is_score: bool
    quantiles: list[float]  # empty unless it holds numbers
    shares: list[float]  # of the known values that are at most each quantile
    sizes: list[float]  # the low edge, median and high edge of its absolute values, 0 aside

    @classmethod
    def of(cls, column: pd.Series, is_score: bool) -> Self:
        values, quantiles, shares, edges = _numbers(column), [], [], []
        if len(values) >= MIN_FITTED_VALUES:
            quantiles = np.quantile(values, SHARES).tolist()
            shares = _shares(values, quantiles).tolist()
        if len(sizes := abs(values[values != 0])) >= MIN_FITTED_VALUES:
            edges = np.quantile(sizes, [EDGE, 0.5, 1 - EDGE]).tolist()
        missing = float(column.isna().mean())
        return cls(column.name, len(column), missing, is_score, quantiles, shares, edges)

    def fault(self, column: pd.Series) -> str | None:
        """What plainly makes the column another one."""
        if not column.count():
            chance = (self.missing + 1 / self.rows) ** len(column)
            usual = self.missing < MAX_MISSING_SHARE
            if usual and len(column) >= MIN_MISSING_ROWS and chance < LEAST_CHANCE:
                return f"is missing in every new row, but in {self.missing:.0%} of the fitted ones"
        elif self.sizes and len(np.unique(sizes := _sizes(column))) >= MIN_VALUES:
            (low, usual_size, high), size = self.sizes, np.median(sizes)
            if not low / UNIT_FACTOR <= size <= high * UNIT_FACTOR:
                return (
                    f"seems to be in other units: its typical size is {size:,.6g}, and in the "
                    f"fitted rows it was {usual_size:,.6g}"
                )
        return None

    def shift(self, column: pd.Series) -> str | None:
        """What has moved by more than noise, though the rows may be right."""
        missing, values = 1 - column.count() / len(column), _numbers(column)
        if missing - self.missing > MAX_SHIFT + self._noise(len(column)):
            return f"is missing in {missing:.0%} of the new rows, and was in {self.missing:.0%}"
        if not (self.quantiles and len(values)):
            return None
        now, most = _shares(values, self.quantiles), MAX_SCORE_SHIFT if self.is_score else MAX_SHIFT
        worst = np.argmax(moves := abs(now - self.shares))
        if moves[worst] <= most + self._noise(len(values)):
            return None
        return (
            f"is spread unlike the fitted one: {now[worst]:.0%} of its values are at most "
            f"{self.quantiles[worst]:,.6g}, where {self.shares[worst]:.0%} were"
        )

    def _noise(self, rows: int) -> float:
        """Kolmogorov and Smirnov's, at a level of one in a thousand."""
        return float(1.95 * np.sqrt(1 / rows + 1 / (self.rows * (1 - self.missing) + 1)))


def summarised(features: pd.DataFrame, scores: Collection[str]) -> list[ColumnSummary]:
    some = features[:: 1 + len(features) // MAX_FITTED_ROWS]
    return [ColumnSummary.of(column, name in scores) for name, column in some.items()]


def check_drift(fitted: list[ColumnSummary], features: pd.DataFrame, allowed: bool) -> None:
    if len(features) < MIN_VALUES:
        return
    some, shifts = features[:: 1 + len(features) // MAX_ROWS], []
    with ErrorCollector() as errors:
        for each in fitted:
            with errors.collect():
                if (fault := each.fault(some[each.name])) and not allowed:
                    raise ValueError(f"The column {each.name!r} {fault}. {ALLOW}")
                if found := fault or each.shift(some[each.name]):
                    refit = " If its model was fitted again, fit ours again too." * each.is_score
                    shifts.append(f"The column {each.name!r} {found}.{refit}")
    if shifts:
        others = f" So have {len(shifts) - 3:,} more columns moved." * (len(shifts) > 3)
        add_note(
            f"{' '.join(shifts[:3])}{others} The tolerance holds only for rows like the fitted."
        )


def _numbers(column: pd.Series) -> np.ndarray:
    """The known ones. Times are left out, since later rows have later ones."""
    if column.dtype.kind not in "iuf":
        return np.empty(0)
    values = column.to_numpy(np.float64, na_value=np.nan)
    return values[~np.isnan(values)]


def _sizes(column: pd.Series) -> np.ndarray:
    return abs((values := _numbers(column))[values != 0])


def _shares(values: np.ndarray, quantiles: list[float]) -> np.ndarray:
    return np.searchsorted(np.sort(values), quantiles, side="right") / len(values)
