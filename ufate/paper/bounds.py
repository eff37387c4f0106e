"""Statistics whose bounds can be had at any level, so that a test of several can pay for each."""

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
        """The lower end of an interval that misses this often."""

    def high(self, alpha: float) -> float: ...


@dataclass(frozen=True)
class Measured:
    """With a standard error, and Student's degrees of freedom. Sums are of independent ones."""

    value: float
    error: float = 0.0
    freedom: float = np.inf

    @classmethod
    def within(cls, value: float, low: float, high: float) -> Self:
        """From a 95% interval, by its longer side."""
        return cls(value, float(np.maximum(value - low, high - value) / -ndtri(ALPHA / 2)))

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
        shares = sum((each.error / (error or 1)) ** 4 / each.freedom for each in (self, other))
        return Measured(self.value + other.value, error, 1 / shares if shares else np.inf)

    def __sub__(self, other: "Measured") -> "Measured":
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
