"""Which numbers lie far outside a column's others. docs/classifiers.md states the rule."""

import math
import re
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import pandas as pd

from ufate.inputs.spelling import text_of
from ufate.metrics.intervals import Floats

RARITY = 1e9  # if its tail goes on as it ends, one value in this many is beyond a column's bound
TAIL_SHARE = 0.02  # of the values, which show how a tail ends
MIN_TAIL = 20
# Logarithms suit positive values that are skewed, or whose largest is only so many times the least.
MIN_SKEW = 0.5
NARROW = 2.5
MIN_FACTOR = 1.5  # between such a column's bound and its most extreme value
MIN_WHOLE_MARGIN = 5  # a count that ran from 0 to 2 may well be 6
YEAR = 365.25 * 24 * 3600  # in seconds
LAST_PLACEHOLDER = pd.Timestamp("1900-01-02").timestamp()  # databases put such a date for none
# As surveys and databases mark a missing number: -1, 99, 8888, -999, 9998 or 999.9.
CODE = re.compile(r"-\d|-?((\d)\2+|9{2,}[678])(\.9+)?")
MIN_OTHER_VALUES = 10  # distinct ones, beside which a code can be told


class Bounds(NamedTuple):
    low: float = -math.inf
    high: float = math.inf
    takes_zero: bool = True  # even if that is under `low`: an income may be 0, but hardly 15

    def excludes(self, values: Floats) -> np.ndarray:
        is_outside = (values < self.low) | (values > self.high)
        return is_outside & (values != 0) if self.takes_zero else is_outside


@np.errstate(over="ignore")  # a bound may well be infinite
def bounds_of_numbers(values: Floats) -> Bounds:
    """Each tail is continued on a scale that makes a long one light."""
    ordered = np.sort(values)
    least, most = ordered[0], ordered[-1]
    if least == most:  # no model can depend on it
        return Bounds()
    if _suits_logarithms(ordered):
        low, high = np.exp(_continued(np.log(ordered)))
        low, high = min(low, least / MIN_FACTOR), max(high, most * MIN_FACTOR)
    else:
        centre = np.median(ordered)
        spread = 3 * np.median(abs(ordered[ordered != centre] - centre))
        low, high = centre + spread * np.sinh(_continued(np.arcsinh((ordered - centre) / spread)))
    if (ordered % 1 == 0).all():
        low, high = min(low, least - MIN_WHOLE_MARGIN), max(high, most + MIN_WHOLE_MARGIN)
    if least >= 0:  # a negative value is then a code, unless the tail itself reaches it
        reach = math.log(RARITY / len(ordered)) * _mean_excess(-ordered[::-1])
        low = max(low, min(least - reach, 0))
    is_near_zero = max(least, -most) < (most - least) / 2  # unlike a credit score or a height
    takes_zero = bool(is_near_zero or low <= 0 <= high)
    return Bounds(_rounded(low, math.floor), _rounded(high, math.ceil), takes_zero)


def bounds_of_times(seconds: Floats) -> Bounds:
    """New rows are later ones, so there is more room above."""
    ordered = np.sort(seconds)
    low = min(_continued(ordered)[0], ordered[0] - 2 * YEAR)
    if ordered[0] > LAST_PLACEHOLDER:
        low = min(max(low, LAST_PLACEHOLDER + 2 * YEAR), ordered[0])
    high = ordered[-1] + max(2 * np.ptp(ordered), 2 * YEAR)
    return Bounds(math.floor(low / YEAR) * YEAR, math.ceil(high / YEAR) * YEAR, takes_zero=False)


def check_for_codes(numbers: Floats, name: str, column: object) -> None:
    """Refuses a value that is spelled like a code, and is far outside the column's other values."""
    known = numbers[np.isfinite(numbers)]
    distinct = np.sort(pd.unique(known))
    ends = np.union1d(distinct[:5], distinct[-5:])
    suspects = np.array([value for value in ends if CODE.fullmatch(text_of(value))])
    if len(suspects) == 0 or len(distinct) - len(suspects) <= MIN_OTHER_VALUES:
        return
    others = known[~np.isin(known, suspects)]
    is_code = bounds_of_numbers(others).excludes(suspects) | ((suspects < 0) & (others.min() > 0))
    if is_code.any():
        codes = [text_of(code) for code in suspects[is_code]]
        options = " ".join(f"--missing {column}:{code}" for code in codes)
        raise ValueError(
            f"{name} is {' or '.join(codes)} in {np.isin(known, suspects[is_code]).sum():,} rows, "
            f"and else runs from {others.min():,.10g} to {others.max():,.10g}. That looks like a "
            f"code for a missing value. Give {options}, or from Python pass NaN."
        )


def _suits_logarithms(ordered: Floats) -> bool:
    if ordered[0] <= 0:
        return False
    if ordered[-1] < NARROW * ordered[0]:
        return True
    return _skew(ordered) > max(MIN_SKEW, abs(_skew(np.log(ordered))))


def _continued(ordered: Floats) -> Floats:
    """Beyond each end by as far as an exponential tail would reach, or by half of the range."""
    excesses = np.array([_mean_excess(-ordered[::-1]), _mean_excess(ordered)])
    below, above = np.maximum(math.log(RARITY / len(ordered)) * excesses, np.ptp(ordered) / 2)
    return np.array([ordered[0] - below, ordered[-1] + above])


def _mean_excess(ordered: Floats) -> float:
    """Of the largest values over the next. Where nearly all are equal, it is of the few others."""
    n_tail = min(max(MIN_TAIL, int(TAIL_SHARE * len(ordered))), len(ordered) // 2)
    start = ordered[-n_tail - 1]
    excesses = ordered[-n_tail:] - start
    if start == ordered[len(ordered) // 2] and excesses.any():
        return float(excesses[excesses > 0].mean())
    return float(excesses.mean())


def _skew(values: Floats) -> float:
    standardised = (values - values.mean()) / values.std()
    return float(np.mean(standardised**2 * standardised))


def _rounded(bound: float, outward: Callable[[float], int]) -> float:
    """To two digits, so that no row's own value can be worked out from it."""
    if bound == 0 or not math.isfinite(bound):
        return float(bound)
    unit = 10.0 ** (math.floor(math.log10(abs(bound))) - 1)
    return float(f"{outward(bound / unit) * unit:.3g}")
