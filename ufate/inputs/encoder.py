"""Parsed features as the two arrays that a network takes."""

import re
from collections import Counter
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ufate.checks import listing
from ufate.inputs.feature_units import BITS
from ufate.inputs.spelling import text_of
from ufate.inputs.values import as_categories, coded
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
        categories = {}
        scales = {}
        flagged = []
        for name, column in table.items():
            if not pd.api.types.is_numeric_dtype(column) and column.dtype.kind not in "mM":
                categories[name] = pd.factorize(column, sort=True)[1].tolist()
                continue
            numbers = float_values(column)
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

    def respelled(self, table: pd.DataFrame) -> pd.DataFrame:
        """With each category spelled as it was fitted: 02134 for 2134, and yes for True or 1."""
        columns = {}
        for name in self.categories:
            _, values = coded(table[name])
            fitted = {value: self._fitted_spelling(name, value) for value in values}
            if any(spelling != value for value, spelling in fitted.items()):
                columns[name] = as_categories(table[name].astype(object).map(fitted), text_of)
        return table.assign(**columns) if columns else table

    def _fitted_spelling(self, name: Any, value: Any) -> Any:
        by_value, by_text = self._known[name]
        if value in by_value or text_of(value) in by_text:
            return value
        return self._by_meaning[name].get(_meaning(value), value)

    @cached_property
    def _by_meaning(self) -> dict[Any, dict[str, Any]]:
        """For each column, its categories by what they mean, unless two mean the same."""
        lookups = {}
        for name, categories in self.categories.items():
            meanings = [_meaning(category) for category in categories]
            bits = [BITS.get(meaning, meaning) for meaning in meanings]
            if sorted(bits) == ["0", "1"]:
                by_bit = dict(zip(bits, categories, strict=True))
                lookups[name] = by_bit | {word: by_bit[bit] for word, bit in BITS.items()}
            else:
                times = Counter(meanings)
                pairs = zip(meanings, categories, strict=True)
                lookups[name] = {meaning: each for meaning, each in pairs if times[meaning] == 1}
        return lookups

    def unseen(self, table: pd.DataFrame) -> dict[Any, pd.Series]:
        """Each categorical column's values that no fitted row had."""
        unseen = {}
        for name in self.categories:
            column = table[name]
            is_new = (self._places(name, column) < 0) & ~pd.isna(column.array)
            if is_new.any():
                unseen[name] = column[is_new]
        return unseen

    def __call__(self, table: pd.DataFrame) -> tuple[NDArray[np.int64], NDArray[np.float32]]:
        tokens = np.empty((len(table), len(self.categories)), dtype=np.int64)
        first_token = 0
        for index, (name, known) in enumerate(self.categories.items()):
            places = self._places(name, table[name])
            tokens[:, index] = first_token + 1 + places
            if places.min(initial=0) < 0:
                _warn_if_unseen(table[name], places, known)
            first_token += len(known) + 1

        numbers = np.empty((len(table), self.n_numbers), dtype=np.float32)
        for index, (name, (centre, spread)) in enumerate(self.scales.items()):
            scaled = np.nan_to_num((float_values(table[name]) - centre) / spread)
            numbers[:, index] = LINEAR_RANGE * np.arcsinh(scaled / LINEAR_RANGE)
        for index, name in enumerate(self.flagged, len(self.scales)):
            numbers[:, index] = pd.isna(table[name].array)
        return tokens, numbers

    def _places(self, name: Any, column: pd.Series) -> NDArray[np.intp]:
        """Each row's place among the known categories, or −1. The code 7 matches "7" too."""
        by_value, by_text = self._known[name]
        codes, distinct = coded(column)
        places = [by_value.get(value, by_text.get(text_of(value), -1)) for value in distinct]
        return np.array([*places, -1])[codes]  # a missing value's code is −1, the last entry

    @cached_property
    def _known(self) -> dict[Any, tuple[dict[Any, int], dict[str, int]]]:
        """For each column, the place of a category by its value and by its text."""
        lookups = {}
        for name, categories in self.categories.items():
            by_value = {value: place for place, value in enumerate(categories)}
            by_text = {text_of(value): place for value, place in by_value.items()}
            lookups[name] = (by_value, by_text)
        return lookups


def _meaning(category: Any) -> str:
    text = text_of(category).casefold()
    whole = re.fullmatch(r"0*(\d+)(\.0*)?", text)
    return whole[1] if whole else text


def _warn_if_unseen(column: pd.Series, places: NDArray[np.intp], known: list[Any]) -> None:
    """Warns if nearly all values are new, unless the categories are so many that this is usual."""
    unseen = column[(places < 0) & column.notna()]
    n_values = column.count()
    if 0 < len(known) <= 200 and n_values > 0 and len(unseen) >= 0.9 * n_values:
        add_note(
            f"Nearly all values of the column {column.name!r} were not seen in the fitting, so it "
            f"is ignored: it has {listing(unseen.unique()[:3])}, and had {listing(known[:3])}."
        )


def _centre_and_spread(known: NDArray[np.float64]) -> tuple[float, float]:
    """From medians, so that a code such as 9999999 doesn't flatten the rest of its column."""
    centre = float(np.median(known)) if len(known) else 0.0
    deviations = np.abs(known[known != centre] - centre)
    if len(deviations) == 0:
        return centre, 1.0
    # The factor makes it the standard deviation of a Gaussian.
    return centre, 1.4826 * float(np.median(deviations))


def float_values(column: pd.Series) -> NDArray[np.float64]:
    """Times are in seconds."""
    if column.dtype.kind in "mM":
        zero = pd.Timestamp(0, tz=column.dt.tz) if column.dtype.kind == "M" else pd.Timedelta(0)
        column = (column - zero.as_unit("s")).dt.total_seconds()
    return column.to_numpy(dtype=np.float64, na_value=np.nan)
