"""The unit in which a column of numbers was fitted, and new values in that same unit."""

import numpy as np
import pandas as pd

from ufate.inputs.values import unit_of

# Besides these, a unit may be a currency's sign.
PER_CENT, FRACTION, BOOLEAN, PLAIN = "%", "fraction", "Boolean", "plain"
BITS = {"false": "0", "no": "0", "true": "1", "yes": "1"}


def fitted_unit(column: pd.Series, shown: str | None) -> str:
    """Plain numbers are fractions if most of those other than 0 are between −1 and 1.

    `shown` is the unit of a sheet's number format.
    """
    if shown:
        return FRACTION if shown == PER_CENT else shown
    if column.dtype.kind not in "iuf":
        return unit_of(column) or PLAIN
    sizes = abs(column.to_numpy(np.float32, na_value=0))
    n_nonzero = np.count_nonzero(sizes)
    if np.count_nonzero(sizes == 1) == n_nonzero and not (column < 0).any():
        return BOOLEAN
    return FRACTION if np.count_nonzero(sizes > 1) < n_nonzero / 2 else PLAIN


def with_bits(column: pd.Series) -> pd.Series:
    """With 1 for true or yes, and 0 for false or no."""
    if column.dtype.kind != "O":
        return column
    return column.str.lower().map(BITS).fillna(column)


def in_fitted_unit(
    numbers: pd.Series, column: pd.Series, fitted: str, shown: str | None
) -> pd.Series:
    """`numbers` are what the cells of `column` say, without their unit."""
    given = unit_of(column) or shown
    if not given:
        return numbers
    if given != fitted and fitted not in (FRACTION, BOOLEAN, PLAIN):
        raise ValueError(
            f"The column {column.name!r} was fitted in {fitted}, and is now in {given}. "
            "Convert it first."
        )
    has_sign = column.astype(str).str.contains(PER_CENT, regex=False, na=False)
    numbers = numbers.astype(float)
    # Rounded, so that 0.491 and 49.1% are the very same number.
    if fitted == FRACTION:
        return numbers.mask(has_sign, (numbers / 100).round(12))
    if shown == PER_CENT:
        return numbers.where(has_sign, (numbers * 100).round(10))
    return numbers
