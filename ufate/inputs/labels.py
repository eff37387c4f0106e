"""Columns of classes, groups, weights and clusters: checked, and coded as numbers."""

from collections.abc import Sequence
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from ufate import storage
from ufate.checks import listing
from ufate.inputs.extremes import check_for_codes
from ufate.inputs.frames import matched_columns, one_column
from ufate.inputs.spelling import group_named
from ufate.inputs.values import FileFormat, as_numbers, as_written, cleaned
from ufate.metrics.intervals import Floats
from ufate.metrics.labels import Codes, Labels
from ufate.notes import add_note

SENSITIVE = "sensitive_features"  # the argument, and the name of an unnamed sensitive column
MIN_EFFECTIVE_ROWS = 5
MIN_ROWS_TO_SUM = 10  # with fewer, one value may be the sum of the rest by chance


def encode_classes(column: pd.Series, name: str) -> Labels:
    return _distinct(_encode_column(column, name), name, "class")


def encode_groups(columns: pd.DataFrame, name: str) -> Labels:
    """Several columns give their intersection, and each group's name is then a tuple."""
    return _distinct(_encode_intersection(columns, name), name, "group")


def encode_levels(column: pd.Series, name: str, most: int) -> Labels:
    """A continuous attribute, with each value rounded to the nearest of at most `most` levels."""
    numbers = finite_numbers(column, name)
    levels = np.unique(numbers)
    if len(levels) == 1:
        raise ValueError(f"{name} has only one group, {levels[0]}; two are needed.")
    if len(levels) > most:
        # Quantiles resolve the bulk, and an even grid the tails.
        shares = np.linspace(0, 1, most // 2)
        levels = np.union1d(np.quantile(numbers, shares), levels[0] + shares * np.ptp(levels))
    return Labels(_nearest_level(numbers, levels), tuple(levels.tolist()))


def encode_clusters(columns: pd.DataFrame) -> Codes:
    """Several columns make one key."""
    keys = [column for _, column in columns.items()]
    return columns.groupby(keys, sort=False, observed=True).ngroup().to_numpy()


def checked_weights(column: pd.Series, name: str, form: FileFormat) -> Floats:
    weights = finite_numbers(column, name, form)
    if negative := np.count_nonzero(weights < 0):
        raise ValueError(f"{name} is negative in {negative:,} of {len(weights):,} rows.")
    if not weights.any():
        raise ValueError(f"{name} is zero in every row.")
    effective = weights.sum() ** 2 / (weights**2).sum()  # Kish's sample size
    if effective < min(MIN_EFFECTIVE_ROWS, np.count_nonzero(weights) / 4):
        heaviest = int(weights.argmax())
        raise ValueError(
            f"{name} is so uneven that the {len(weights):,} rows count as {effective:.1f}: row "
            f"{column.index[heaviest] + 1:,} has {weights[heaviest]:g}, which is "
            f"{weights[heaviest] / weights.sum():.0%} of all the weight. Correct it, or cap the "
            "weights."
        )
    return weights


def finite_numbers(values: Any, name: str, form: FileFormat | None = None) -> Floats:
    form = form or FileFormat()
    column = one_column(values, name)
    if column.dtype.kind == "b":
        column = column.astype("Float64")
    column = cleaned(column, form)
    parsed, unread = as_numbers(column, form)
    numbers = parsed.to_numpy(np.float64, na_value=np.nan)
    bad_rows = {
        "not a number": column.isin(unread).to_numpy(),
        "missing": np.isnan(numbers),
        "infinite": np.isinf(numbers),
    }
    for problem, rows in bad_rows.items():
        if rows.any():
            held = f" It holds {listing(unread, 3)}." if unread else ""
            raise ValueError(f"{name} is {problem} in {rows.sum():,} of {len(rows):,} rows.{held}")
    return numbers


def quantities(column: pd.Series, name: str, form: FileFormat | None = None) -> Floats:
    """A numeric target or prediction. One row of totals would swamp its squared error."""
    numbers = finite_numbers(as_written(column), name, form)
    ends = [("first", numbers[0], numbers[1:]), ("last", numbers[-1], numbers[:-1])]
    for end, value, rest in ends:
        is_largest = len(rest) >= MIN_ROWS_TO_SUM and abs(value) > abs(rest).max()
        if is_largest and np.isclose(value, rest.sum(), rtol=1e-4, atol=0):
            raise ValueError(
                f"{name} is {value:,.10g} in its {end} row, which is the sum of all the others. "
                "Remove that row of totals."
            )
    check_for_codes(numbers, name, column.name)
    return numbers


def check_labels(column: pd.Series, name: str, kind: str) -> None:
    """Refuses scores and identifiers, but not one value: it may be one of several columns."""
    labels = _encode_column(column, name)
    if len(labels.names) > 1:
        _distinct(labels, name, kind)


def recode_classes(y: Any, classes: tuple[Any, ...]) -> Codes:
    """New rows' codes among the classes of a fit."""
    labels = _encode_column(label_column(one_column(y, "y")), "y")
    return _recode(labels, classes, "y", "classes")


def recode_groups(values: Any, groups: tuple[Any, ...], columns: Sequence[str]) -> Codes:
    """New rows' codes among the groups of a fit, whose sensitive columns had these names."""
    frame = matched_columns(values, columns, SENSITIVE, SENSITIVE).apply(label_column)
    return _recode(_encode_intersection(frame, SENSITIVE), groups, SENSITIVE, "groups")


def recode_levels(values: Any, levels: tuple[float, ...]) -> Codes:
    numbers = finite_numbers(values, SENSITIVE)
    return _nearest_level(numbers, np.array(levels))


def label_column(column: pd.Series) -> pd.Series:
    """With whole numbers as integers, and times as text."""
    if column.dtype.kind in "mM":
        return column.astype(str).where(column.notna())
    whole = column.dtype.kind == "f" and (column.dropna() % 1 == 0).all()
    return column.astype("Int64") if whole else column


def _encode_column(column: pd.Series, name: str) -> Labels:
    codes, distinct = pd.factorize(column, sort=True)
    if missing := np.count_nonzero(codes < 0):
        raise ValueError(f"{name} is missing in {missing:,} of {len(codes):,} rows.")
    names = tuple(distinct.tolist())
    if "nan" in names:
        add_note(
            f"{name} has the label 'nan', which is what NumPy makes of a missing value among text. "
            "It is taken for a label: drop those rows if it is not one."
        )
    for label in names:
        if isinstance(label, Real) and not float(label).is_integer():
            raise ValueError(
                f"{name} holds scores or continuous values, such as {label!r}, where labels "
                "belong. Threshold or bin them first."
            )
    return Labels(codes.astype(np.min_scalar_type(-len(names))), names)


def _encode_intersection(frame: pd.DataFrame, name: str) -> Labels:
    columns = [_encode_column(column, name) for _, column in frame.items()]
    if len(columns) == 1:
        return Labels(columns[0].codes, storage.storable(columns[0].names))
    stacked = np.column_stack([column.codes for column in columns])
    cells, codes = np.unique(stacked, axis=0, return_inverse=True)
    names = tuple(
        tuple(column.names[code] for column, code in zip(columns, cell, strict=True))
        for cell in cells
    )
    return Labels(codes.ravel(), storage.storable(names))


def _distinct(labels: Labels, name: str, kind: str) -> Labels:
    if len(labels.names) == 1:
        raise ValueError(f"{name} has only one {kind}, {labels.names[0]!r}; two are needed.")
    if len(labels.names) > max(50, 0.9 * len(labels)):
        raise ValueError(
            f"{name} looks like an identifier, not a {kind}: it has {len(labels.names):,} "
            f"distinct values in {len(labels):,} rows."
        )
    return labels


def _recode(labels: Labels, known: tuple[Any, ...], name: str, kinds: str) -> Codes:
    code_of = {label: code for code, label in enumerate(storage.storable(known))}
    names = [group_named(label, code_of) for label in storage.storable(labels.names)]
    if unknown := [label for label in names if label not in code_of]:
        raise ValueError(f"{name} holds {listing(unknown)}, but the {kinds} are {listing(known)}.")
    return np.array([code_of[label] for label in names])[labels.codes]


def _nearest_level(numbers: Floats, levels: Floats) -> Codes:
    return np.searchsorted((levels[1:] + levels[:-1]) / 2, numbers).astype(np.int16)
