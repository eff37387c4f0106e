"""Parsed features as the two arrays that a network takes."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ufate.checks import listing
from ufate.inputs.spelling import text_of
from ufate.notes import add_note

LINEAR_RANGE = 3  # in spreads; beyond it a number grows like its logarithm


@dataclass(frozen=True)
class TableEncoder:
    """Numbers and times are centred and scaled; every other column is categorical.

    Each category is a token. A missing or unseen category is its column's first token, and a
    missing number is the median, with a flag beside it if the column had any missing when fitted.
    """

    categories: dict[Any, list[Any]]
    scales: dict[Any, tuple[float, float]]  # centre and spread
    flagged: list[Any]

    @classmethod
    def fit(cls, table: pd.DataFrame) -> Self:
        categories, scales, flagged = {}, {}, []
        for name, column in table.items():
            if not pd.api.types.is_numeric_dtype(column) and column.dtype.kind not in "mM":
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

    def unseen(self, table: pd.DataFrame) -> dict[Any, pd.Series]:
        """Each categorical column's values that no fitted row had."""
        found = {name: table[name].dropna() for name in self.categories}
        found = {name: own[self._places(name, own) < 0] for name, own in found.items()}
        return {name: own for name, own in found.items() if len(own)}

    def __call__(self, table: pd.DataFrame) -> tuple[NDArray[np.int64], NDArray[np.float32]]:
        tokens = np.empty((len(table), len(self.categories)), dtype=np.int64)
        first = 0
        for index, (name, known) in enumerate(self.categories.items()):
            tokens[:, index] = first + 1 + (places := self._places(name, table[name]))
            if places.min(initial=0) < 0:
                _warn_if_unseen(table[name], places, known)
            first += len(known) + 1
        numbers = np.empty((len(table), self.n_numbers), dtype=np.float32)
        for index, (name, (centre, spread)) in enumerate(self.scales.items()):
            scaled = np.nan_to_num((_numbers(table[name]) - centre) / spread)
            numbers[:, index] = LINEAR_RANGE * np.arcsinh(scaled / LINEAR_RANGE)
        for index, name in enumerate(self.flagged, len(self.scales)):
            numbers[:, index] = pd.isna(table[name].array)
        return tokens, numbers

    def _places(self, name: Any, column: pd.Series) -> NDArray[np.intp]:
        """Among the known categories, or −1. A code is the same as a number and as text."""
        (codes, distinct), (by_value, by_text) = pd.factorize(column.array), self._known[name]
        places = [by_value.get(value, by_text.get(text_of(value), -1)) for value in distinct]
        return np.array([*places, -1])[codes]

    @cached_property
    def _known(self) -> dict[Any, tuple[dict[Any, int], dict[str, int]]]:
        """Each column's places, by value and by text."""
        by_value = {n: {v: i for i, v in enumerate(own)} for n, own in self.categories.items()}
        return {n: (own, {text_of(v): i for v, i in own.items()}) for n, own in by_value.items()}


def _warn_if_unseen(column: pd.Series, places: NDArray[np.intp], known: list[Any]) -> None:
    """Among many categories that is to be expected."""
    unseen = column[(places < 0) & column.notna()]
    if 0 < len(known) <= 200 and len(unseen) >= 0.9 * column.count() > 0:
        add_note(
            f"Nearly all values of the column {column.name!r} were not seen in the fitting, so it "
            f"is ignored: it has {listing(unseen.unique()[:3])}, and had {listing(known[:3])}."
        )


def _centre_and_spread(known: NDArray[np.float64]) -> tuple[float, float]:
    """From medians, so that a code such as 9999999 doesn't flatten the rest of its column."""
    centre = float(np.median(known)) if len(known) else 0.0
    deviations = np.abs(known[known != centre] - centre)
    # The factor makes it the standard deviation of a Gaussian.
    return centre, 1.4826 * float(np.median(deviations)) if len(deviations) else 1.0


def _numbers(column: pd.Series) -> NDArray[np.float64]:
    if column.dtype.kind in "mM":
        zero = pd.Timestamp(0, tz=column.dt.tz) if column.dtype.kind == "M" else pd.Timedelta(0)
        column = (column - zero).dt.total_seconds()
    return column.to_numpy(dtype=np.float64, na_value=np.nan)
