"""95% intervals on rates, and on how two rates compare."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.special import betaincinv

Floats = NDArray[np.float64]

ALPHA = 0.05
ROUNDING = 1e-9  # how far from 0 rounding errors alone may leave a value


class Interval(NamedTuple):
    low: float
    high: float


class Rates(NamedTuple):
    """Shares, each as precise as if it came from `sizes` independent rows of equal weight."""

    values: Floats
    sizes: Floats

    def take(self, index: np.ndarray) -> "Rates":
        return Rates(self.values[index], self.sizes[index])

    def bounds(self, alpha: float = ALPHA) -> tuple[Floats, Floats]:
        """The Clopper–Pearson interval, which holds for the smallest groups too."""
        hits = self.values.clip(0, 1) * self.sizes
        misses = self.sizes - hits
        low = np.where(hits > 1e-6, betaincinv(hits, misses + 1, alpha / 2), 0)
        high = np.where(misses > 1e-6, betaincinv(hits + 1, misses, 1 - alpha / 2), 1)
        return low, high


def difference_bounds(
    rates: Rates, one: np.ndarray, other: np.ndarray, alpha: float
) -> tuple[Floats, Floats]:
    """Bounds on each pair's absolute difference, by Newcombe's square-and-add rule."""
    low, high = rates.bounds(alpha)
    down = rates.values - low
    up = high - rates.values
    difference = rates.values[one] - rates.values[other]
    least = difference - np.hypot(down[one], up[other])
    most = difference + np.hypot(up[one], down[other])
    return np.maximum(np.maximum(least, -most), 0), np.maximum(most, -least)


def ratio_bounds(
    rates: Rates, one: np.ndarray, other: np.ndarray, alpha: float = ALPHA
) -> tuple[Floats, Floats]:
    """Bounds on each pair's ratio, by Donner and Zou's form of that rule. A rate may be 0."""
    values = rates.values
    low, high = rates.bounds(alpha)
    high_term = high * (2 * values - high)
    low_term = low * (2 * values - low)
    product = values[one] * values[other]

    def lowest(numerator: np.ndarray, denominator: np.ndarray) -> Floats:
        root = np.sqrt(np.maximum(product**2 - low_term[numerator] * high_term[denominator], 0))
        return low_term[numerator] / np.maximum(product + root, 1e-100)

    with np.errstate(divide="ignore"):
        return lowest(one, other), 1 / lowest(other, one)
