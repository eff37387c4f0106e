"""A table of mixed columns as the two arrays that a network takes."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ufate.checks import listing


@dataclass(frozen=True)
class TableCoder:
    """Numeric columns are standardised; every other column is categorical.

    Each category is a token. A missing or unseen category is its column's first token, and a
    missing number is the mean, with a flag beside it if the column had any missing when fitted.
    """

    categories: dict[Any, list[Any]]
    scales: dict[Any, tuple[float, float]]  # mean and standard deviation
    flagged: list[Any]

    @classmethod
    def fit(cls, table: pd.DataFrame) -> Self:
        if table.columns.has_duplicates:
            repeated = table.columns[table.columns.duplicated()].unique()
            raise ValueError(f"X has more than one column named {listing(repeated)}.")
        categories, scales, flagged = {}, {}, []
        for name, column in table.infer_objects().items():
            if not pd.api.types.is_numeric_dtype(column):
                categories[name] = pd.factorize(column, sort=True)[1].tolist()
                continue
            numbers = _numbers(column)
            known = numbers[~np.isnan(numbers)]
            varies = len(known) > 0 and np.ptp(known) > 0
            centre = float(known.mean()) if len(known) else 0.0
            scales[name] = (centre, float(known.std()) if varies else 1.0)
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
        for index, (name, (mean, deviation)) in enumerate(self.scales.items()):
            numbers[:, index] = np.nan_to_num((_numbers(table[name]) - mean) / deviation)
        numbers[:, len(self.scales) :] = table[self.flagged].isna()
        return tokens, numbers


def _numbers(column: pd.Series) -> NDArray[np.float64]:
    try:
        numbers = column.to_numpy(dtype=np.float64, na_value=np.nan)
    except (ValueError, TypeError) as error:
        raise ValueError(f"Column {column.name!r} of X must be numeric: {error}") from error
    if np.isinf(numbers).any():
        raise ValueError(f"Column {column.name!r} of X has infinite values.")
    return numbers
