"""A table of mixed columns as the two arrays that a network takes."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ufate.core.checks import listing

LINEAR_RANGE = 3  # in spreads; beyond it a number grows like its logarithm


@dataclass(frozen=True)
class TableCoder:
    """Numbers and times are centred and scaled; every other column is categorical.

    Each category is a token. A missing or unseen category is its column's first token, and a
    missing number is the median, with a flag beside it if the column had any missing when fitted.
    """

    categories: dict[Any, list[Any]]
    scales: dict[Any, tuple[float, float]]  # centre and spread
    flagged: list[Any]

    @classmethod
    def fit(cls, table: pd.DataFrame) -> Self:
        if table.columns.has_duplicates:
            repeated = table.columns[table.columns.duplicated()].unique()
            raise ValueError(f"X has more than one column named {listing(repeated)}.")
        categories, scales, flagged = {}, {}, []
        for name, column in table.infer_objects().items():
            if not pd.api.types.is_numeric_dtype(column) and column.dtype.kind not in "mM":
                _refuse_numbers_as_text(column)
                categories[name] = pd.factorize(column, sort=True)[1].tolist()
                continue
            numbers = _numbers(column)
            known = numbers[~np.isnan(numbers)]
            scales[name] = _centre_and_spread(known)
            if len(known) < len(numbers):
                flagged.append(name)
        return cls(categories, scales, flagged)

    @property
    def n_tokens(self) -> int:
        return sum(len(known) + 1 for known in self.categories.values())

    @property
    def n_numbers(self) -> int:
        return len(self.scales) + len(self.flagged)

    def __call__(self, table: pd.DataFrame) -> tuple[NDArray[np.int64], NDArray[np.float32]]:
        expected = [*self.categories, *self.scales]
        if len(table.columns) != len(expected) or set(table.columns) != set(expected):
            raise ValueError(
                f"X has the columns {listing(table.columns)}, but the model was fitted on "
                f"{listing(expected)}."
            )
        tokens = np.empty((len(table), len(self.categories)), dtype=np.int64)
        first = 0
        for index, (name, known) in enumerate(self.categories.items()):
            tokens[:, index] = first + 1 + pd.Index(known).get_indexer(pd.Index(table[name]))
            first += len(known) + 1
        numbers = np.empty((len(table), self.n_numbers), dtype=np.float32)
        for index, (name, (centre, spread)) in enumerate(self.scales.items()):
            scaled = np.nan_to_num((_numbers(table[name]) - centre) / spread)
            numbers[:, index] = LINEAR_RANGE * np.arcsinh(scaled / LINEAR_RANGE)
        numbers[:, len(self.scales) :] = table[self.flagged].isna()
        return tokens, numbers


def _centre_and_spread(known: NDArray[np.float64]) -> tuple[float, float]:
    """From medians, so that a code such as 9999999 doesn't flatten the rest of its column."""
    centre = float(np.median(known)) if len(known) else 0.0
    deviations = np.abs(known[known != centre] - centre)
    # The factor makes it the standard deviation of a Gaussian.
    return centre, 1.4826 * float(np.median(deviations)) if len(deviations) else 1.0


def _refuse_numbers_as_text(column: pd.Series) -> None:
    """As categories they would lose their order, and with it most of what they say."""
    distinct = pd.Series(column.dropna().unique())
    if isinstance(column.dtype, pd.CategoricalDtype) or len(distinct) <= 50:
        return
    unread = pd.to_numeric(distinct.astype(str), errors="coerce").isna()
    if unread.mean() < 0.1:
        beside = f", beside {listing(distinct[unread], 3)}" if unread.any() else ""
        raise ValueError(
            f"Column {column.name!r} of X holds numbers as text{beside}. Convert it with "
            "pandas.to_numeric, or with astype('category') if they are codes."
        )


def _numbers(column: pd.Series) -> NDArray[np.float64]:
    if column.dtype.kind in "mM":
        zero = pd.Timestamp(0, tz=column.dt.tz) if column.dtype.kind == "M" else pd.Timedelta(0)
        column = (column - zero).dt.total_seconds()
    try:
        numbers = column.to_numpy(dtype=np.float64, na_value=np.nan)
    except (ValueError, TypeError) as error:
        raise ValueError(f"Column {column.name!r} of X must be numeric: {error}") from error
    if np.isinf(numbers).any():
        raise ValueError(f"Column {column.name!r} of X has infinite values.")
    return numbers
