"""An audit's control columns as a regression's terms, and how the groups overlap in them."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd
from scipy.sparse import csr_array

from ufate.inputs.encoder import float_values
from ufate.inputs.extremes import check_for_codes
from ufate.inputs.values import FileFormat, as_numbers, cleaned
from ufate.metrics.intervals import Floats
from ufate.metrics.labels import Codes
from ufate.metrics.regression import one_hot

ROWS_A_VALUE = 20  # whole numbers with so many may be codes, so each value is a category
MAX_WHOLE_VALUES = 1000
MIN_KNOTS, MAX_KNOTS = 5, 41
MIN_EXPECTED = 3  # a group that lacks a category with so many of its rows expected truly lacks it


class Term(NamedTuple):
    """One control's columns of a design."""

    matrix: Any  # sparse, and each row adds up to 1
    is_smooth: bool


@dataclass(frozen=True, eq=False)
class Control:
    name: str
    codes: Codes  # of its values, for every row
    numbers: Floats | None  # unless it holds categories

    @classmethod
    def of(cls, column: pd.Series, categorical: Collection[str], form: FileFormat) -> Self:
        name = str(column.name)
        numbers = None if name in categorical else _numbers(column, form)
        if numbers is not None:
            if np.isinf(numbers).any():
                raise ValueError(f"The control {name!r} has infinite values.")
            check_for_codes(numbers, f"The control {name!r}", name)
        return cls(name, pd.factorize(column if numbers is None else numbers)[0], numbers)

    def term(self, rows: np.ndarray) -> Term:
        codes, distinct = pd.factorize(self.codes[rows])
        n_knots = int(np.clip(np.sqrt(len(rows)) / 3, MIN_KNOTS, MAX_KNOTS))
        if self.numbers is None or len(distinct) <= n_knots:
            return Term(one_hot(codes, len(distinct)), is_smooth=False)
        numbers = self.numbers[rows]
        may_be_codes = len(distinct) <= min(len(rows) / ROWS_A_VALUE, MAX_WHOLE_VALUES)
        if may_be_codes and (numbers % 1 == 0).all():
            return Term(one_hot(codes, len(distinct)), is_smooth=False)
        return Term(_linear_spline(numbers, n_knots), is_smooth=True)

    def shares_unlike(self, rows: np.ndarray, groups: Codes, n_groups: int) -> Floats:
        """For each group, the share of these rows whose values it lacks by more than chance."""
        sizes = np.bincount(groups, minlength=n_groups)
        if self.numbers is not None:
            numbers = self.numbers[rows]
            ends = pd.Series(numbers).groupby(groups).agg(["min", "max"]).to_numpy()
            ordered = np.sort(numbers)
            inside = ordered.searchsorted(ends[:, 1], "right") - ordered.searchsorted(ends[:, 0])
            return (1 - inside / len(rows) - 2 / (sizes + 1)).clip(0)
        codes = self.codes[rows].astype(np.int64)
        totals = np.bincount(codes)
        present_groups, present = np.divmod(pd.unique(groups * len(totals) + codes), len(totals))
        # The categories in which a group would be expected to have several rows.
        least = MIN_EXPECTED * len(rows) / sizes
        ordered = np.sort(totals)
        expected = np.append(ordered[::-1].cumsum()[::-1], 0)[ordered.searchsorted(least)]
        is_large = totals[present] >= least[present_groups]
        had = np.bincount(present_groups, totals[present] * is_large, n_groups)
        return (expected - had) / len(rows)


def joint_codes(controls: Sequence[Control], rows: np.ndarray, most: int) -> Codes | None:
    """A code for each of these rows' combinations of values, unless there are over `most`."""
    codes = np.zeros(len(rows), np.int64)
    for control in controls:
        codes, distinct = pd.factorize(codes * (control.codes.max() + 1) + control.codes[rows])
        if len(distinct) > most:
            return None
    return codes


def _numbers(column: pd.Series, form: FileFormat) -> Floats | None:
    """Of numbers, amounts and times."""
    if isinstance(column.dtype, pd.CategoricalDtype) or column.dtype.kind == "b":
        return None
    if column.dtype.kind in "iufmM":
        return float_values(column)
    sample = cleaned(column[:100], form)
    if sample.str.match(r"\d{4}-\d\d-\d\d", na=True).all():
        times = pd.to_datetime(column, format="ISO8601", errors="coerce", utc=True)
        return None if times.hasnans else float_values(times)
    if sample.str.fullmatch(r"0\d+").any() or as_numbers(sample, form)[1]:  # 02134 is a code
        return None
    numbers, unread = as_numbers(cleaned(column, form), form)
    return None if unread or numbers.hasnans else float_values(numbers)


def _linear_spline(numbers: Floats, n_knots: int) -> Any:
    """Each row is shared between the two knots around it. Those are at quantiles."""
    knots = np.unique(np.quantile(numbers, np.linspace(0, 1, n_knots)))
    left = (knots.searchsorted(numbers, "right") - 1).clip(max=len(knots) - 2).astype(np.int32)
    share = (numbers - knots[left]) / np.diff(knots)[left]
    values, columns = np.column_stack([1 - share, share]), np.column_stack([left, left + 1])
    starts = 2 * np.arange(len(numbers) + 1, dtype=np.int32)
    return csr_array((values.ravel(), columns.ravel(), starts), (len(numbers), len(knots)))
