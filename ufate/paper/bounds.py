"""Statistics with intervals at any level, so that a test can correct for multiple comparisons."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol, Self

import numpy as np
from scipy.special import ndtri, stdtrit

from ufate.metrics.intervals import ALPHA


class Statistic(Protocol):
    @property
    def value(self) -> float: ...

    def low(self, alpha: float) -> float:
        """The lower end of a two-sided interval that misses with the probability `alpha`."""

    def high(self, alpha: float) -> float: ...


@dataclass(frozen=True)
class Measured:
    """A value with its standard error and degrees of freedom. Sums assume independent terms."""

    value: float
    error: float = 0.0
    freedom: float = np.inf

    @classmethod
    def within(cls, value: float, low: float, high: float) -> Self:
        """From a 95% interval, by its longer side."""
        margin = np.maximum(value - low, high - value)
        return cls(value, float(margin / -ndtri(ALPHA / 2)))

    def low(self, alpha: float) -> float:
        return self.value + float(stdtrit(self.freedom, alpha / 2)) * self.error

    def high(self, alpha: float) -> float:
        return 2 * self.value - self.low(alpha)

    def bounded(self, alpha: float) -> tuple[float, float, float]:
        return self.value, self.low(alpha), self.high(alpha)

    def __neg__(self) -> "Measured":
        return Measured(-self.value, self.error, self.freedom)

    def __add__(self, other: "Measured") -> "Measured":
        """With Satterthwaite's degrees of freedom."""
        error = float(np.hypot(self.error, other.error))
        scale = error if error != 0 else 1
        inverse_freedom = sum((term.error / scale) ** 4 / term.freedom for term in (self, other))
        freedom = 1 / inverse_freedom if inverse_freedom != 0 else np.inf
        return Measured(self.value + other.value, error, freedom)

    def __sub__(self, other: "Measured") -> "Measured":
        return self + -other


@dataclass(frozen=True)
class Skewed:
    """A value with a 95% margin on each side. Sums assume independent terms, as Newcombe's do."""

    value: float
    below: float = 0.0
    above: float = 0.0

    @classmethod
    def within(cls, value: float, low: float, high: float) -> Self:
        return cls(value, value - low, high - value)

    def low(self, alpha: float) -> float:
        return self.value - self.below * float(ndtri(alpha / 2) / ndtri(ALPHA / 2))

    def high(self, alpha: float) -> float:
        return -(-self).low(alpha)

    def __neg__(self) -> "Skewed":
        return Skewed(-self.value, self.above, self.below)

    def __add__(self, other: "Skewed") -> "Skewed":
        below, above = np.hypot([self.below, self.above], [other.below, other.above])
        return Skewed(self.value + other.value, float(below), float(above))

    def __sub__(self, other: "Skewed") -> "Skewed":
        return self + -other


@dataclass(frozen=True)
class Ranked:
    """The k-th largest of several, with the bounds of a partial conjunction test."""

    parts: Sequence[Statistic]
    k: int

    @property
    def value(self) -> float:
        return self._kth([part.value for part in self.parts])

    def low(self, alpha: float) -> float:
        return self._kth([part.low(alpha / (len(self.parts) - self.k + 1)) for part in self.parts])

    def high(self, alpha: float) -> float:
        return self._kth([part.high(alpha / self.k) for part in self.parts])

    def _kth(self, values: list[float]) -> float:
        return np.nan if np.isnan(values).any() else sorted(values)[-self.k]


def least(parts: Sequence[Statistic]) -> Ranked:
    return Ranked(parts, len(parts))


def greatest(parts: Sequence[Statistic]) -> Ranked:
    return Ranked(parts, 1)


def median(parts: Sequence[Statistic]) -> Ranked:
    """Of an even number, the lower."""
    return Ranked(parts, len(parts) // 2 + 1)
