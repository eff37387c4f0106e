"""Columns of each row's probability of being in each group, as from a surname and an address."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from ufate.checks import listing
from ufate.inputs.labels import finite_numbers
from ufate.inputs.values import FileFormat, unit_of
from ufate.metrics.intervals import Floats
from ufate.metrics.labels import Labels
from ufate.metrics.probable import ByRegression
from ufate.notes import add_note

OTHERS = "(others)"  # the group that has whatever probability the named ones leave
ROUNDING = 0.02  # by which a row's probabilities may miss a sum of 1
MIN_VARIATION = 1e-6  # of the probabilities, in the direction in which they vary least


def probable_groups(
    table: pd.DataFrame, columns: Mapping[str, str], weights: Floats | None, form: FileFormat
) -> tuple[Labels, ByRegression]:
    """Each row's likeliest group, and its probabilities. `columns` names each group's column."""
    names, given = list(columns), list(columns.values())
    if len(set(given)) < len(given):
        raise ValueError(f"Each group needs a column of its own, unlike {listing(given)}.")
    roles = [f"The probability column {name!r}" for name in given]
    pairs = zip(given, roles, strict=True)
    matrix = np.column_stack([finite_numbers(table[name], role, form) for name, role in pairs])
    if all(unit_of(table[name]) == "%" for name in given) or _look_like_per_cent(matrix):
        add_note(f"The probabilities {listing(given)} are read as per cent.")
        matrix = matrix / 100
    _check_are_probabilities(matrix, given, table.index)

    rest = (1 - matrix.sum(axis=1)).clip(0)
    if rest.max() > ROUNDING:
        add_note(
            f"The probabilities {listing(given)} add up to less than 1, by {rest.mean():.0%} on "
            f"average. The rest are a group too, “{OTHERS}”."
        )
        names, matrix = [*names, OTHERS], np.column_stack([matrix, rest])
    matrix = matrix / matrix.sum(axis=1, keepdims=True)
    _check_vary(matrix if weights is None else matrix[weights > 0], given)
    return Labels(matrix.argmax(axis=1), tuple(names)), ByRegression(matrix)


def _look_like_per_cent(matrix: Floats) -> bool:
    """Not so fractions with a stray value, or with one column in per cent: those are refused."""
    if np.allclose(matrix.sum(axis=1), 100, rtol=ROUNDING):
        return True
    return bool((matrix.max(axis=0) > 2).all())


def _check_are_probabilities(matrix: Floats, columns: list[str], rows: pd.Index) -> None:
    is_wrong = (matrix < 0).any(axis=1) | (matrix.sum(axis=1) > 1 + ROUNDING)
    if is_wrong.any():
        first = is_wrong.argmax()
        raise ValueError(
            f"The probabilities {listing(columns)} are negative or add up to over 1 in "
            f"{is_wrong.sum():,} rows: row {rows[first] + 1:,} has "
            f"{listing(matrix[first].round(6).tolist())}. Give all as fractions or all in per cent."
        )


def _check_vary(matrix: Floats, columns: list[str]) -> None:
    sizes = np.linalg.norm(matrix, axis=0)
    scaled = matrix / sizes.clip(1e-100)
    if len(sizes) < 2 or np.linalg.eigvalsh(scaled.T @ scaled)[0] < MIN_VARIATION:
        raise ValueError(
            f"The probabilities {listing(columns)} cannot tell the groups apart: some are the same "
            "in every row, or are in a fixed ratio to one another."
        )
