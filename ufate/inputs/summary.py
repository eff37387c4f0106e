"""A summary of the fitted rows, which holds none of them, and how a new column differs from it."""

from collections.abc import Collection
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd

from ufate.inputs.encoder import TableEncoder, float_values
from ufate.inputs.extremes import Bounds, bounds_of_numbers, bounds_of_times
from ufate.inputs.kinds import RARE

MAX_FITTED_ROWS = 100_000  # a longer table is subsampled, but for its bounds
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


class ColumnSummary(NamedTuple):
    name: Any
    rows: int
    missing: float  # a share of the rows
    is_score: bool
    quantiles: list[float]  # empty unless it holds numbers or times
    shares: list[float]  # of the known values that are at most each quantile
    sizes: list[float]  # the low edge, median and high edge of its absolute values other than 0
    unlearnt: float  # the share of the rows whose category the models do not know
    bounds: Bounds  # beyond which a single value is far outside

    @classmethod
    def of(cls, column: pd.Series, is_score: bool, unlearnt: float) -> Self:
        bounds = _bounds(column)
        column = column[:: 1 + len(column) // MAX_FITTED_ROWS]
        values = _known(column)
        quantiles = []
        shares = []
        if len(values) >= MIN_FITTED_VALUES:
            quantiles = np.quantile(values, SHARES).tolist()
            shares = _shares(values, quantiles).tolist()

        sizes = _sizes(_numbers(column))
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
            unlearnt=unlearnt,
            bounds=bounds,
        )

    def far_outside(self, column: pd.Series) -> np.ndarray:
        """For each row, whether its value is. A score was never missing in the fit."""
        is_outside = np.zeros(len(column), dtype=bool)
        if self.bounds != Bounds():
            is_outside = self.bounds.excludes(float_values(column))
        return is_outside | column.isna().to_numpy() if self.is_score else is_outside

    def is_unusual(self, n_unlearnt: int, n_rows: int) -> bool:
        """Whether more rows have an unknown category than its rare ones would explain."""
        expected = self.unlearnt * n_rows
        return bool(n_unlearnt > 2 * expected + 3 * np.sqrt(expected))

    def time_passed(self, column: pd.Series) -> pd.Timedelta | None:
        """From the fitted dates' median to that of these, if most are later than nearly all."""
        seconds = _known(column)
        if column.dtype.kind != "M" or not self.quantiles or len(seconds) == 0:
            return None
        median = np.median(seconds)
        if median <= self.quantiles[-1]:
            return None
        return pd.Timedelta(seconds=round(median - self.quantiles[len(SHARES) // 2]))

    def fault(self, column: pd.Series) -> str | None:
        """Why this plainly cannot be the fitted column, if so. It needs `MIN_VALUES` rows."""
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


class Summary(NamedTuple):
    columns: list[ColumnSummary]
    has_blank_rows: bool  # enough rows with nothing known that the models have learnt of them

    @classmethod
    def of(
        cls, features: pd.DataFrame, encoder: TableEncoder, scores: Collection[str] = ()
    ) -> Self:
        unseen = encoder.unseen(features)
        columns = [
            ColumnSummary.of(column, name in scores, len(unseen.get(name, ())) / len(features))
            for name, column in features.items()
        ]
        return cls(columns, has_blank_rows=bool(features.isna().all(axis=1).sum() >= RARE))

    @classmethod
    def restored(cls, stored: list[Any]) -> Self:
        columns, has_blank_rows = stored
        summaries = [ColumnSummary._make([*fields, Bounds(*bounds)]) for *fields, bounds in columns]
        return cls(summaries, has_blank_rows)


def _bounds(column: pd.Series) -> Bounds:
    values = _known(column)
    if len(values) < MIN_FITTED_VALUES:
        return Bounds()
    return bounds_of_times(values) if column.dtype.kind == "M" else bounds_of_numbers(values)


def _known(column: pd.Series) -> np.ndarray:
    """Its numbers or its times in seconds, without missing ones."""
    if column.dtype.kind not in "iufmM":
        return np.empty(0)
    values = float_values(column)
    return values[~np.isnan(values)]


def _numbers(column: pd.Series) -> np.ndarray:
    """Times give none, since later rows always drift in them."""
    return np.empty(0) if column.dtype.kind in "mM" else _known(column)


def _sizes(values: np.ndarray) -> np.ndarray:
    return abs(values[values != 0])


def _shares(values: np.ndarray, quantiles: list[float]) -> np.ndarray:
    return np.searchsorted(np.sort(values), quantiles, side="right") / len(values)
