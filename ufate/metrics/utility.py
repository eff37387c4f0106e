"""The utility of decisions: a payoff for each true class and decision, and perhaps a budget."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from numbers import Real
from typing import Any, Self

import numpy as np

from ufate.checks import listing
from ufate.metrics.counts import Counts
from ufate.metrics.errors import Errors
from ufate.metrics.intervals import Floats, Interval, Rates
from ufate.metrics.labels import check_has_positive

SQUARED = "squared"
UTILITIES = ("accuracy", "balanced", SQUARED)


@dataclass(frozen=True, eq=False)
class Utility:
    name: str  # accuracy, balanced, payoff or squared
    payoffs: Floats  # [class, decision]. Balanced accuracy divides each row by its class's share
    max_selection: float | None = None  # of the positive decision
    positive: int | None = None

    @classmethod
    def of(
        cls,
        utility: str | Mapping[tuple[Any, Any], float],
        classes: tuple[Any, ...],
        positive: int | None = None,
        max_selection: float | None = None,
    ) -> Self:
        if max_selection is not None:
            if not (isinstance(max_selection, Real) and 0 < max_selection <= 1):
                raise ValueError(
                    f"max_selection (--max-selection) is a share of the rows, above 0 and at most "
                    f"1, not {max_selection!r}."
                )
            check_has_positive("A budget on the selection rate", classes, positive)
        if not isinstance(utility, Mapping):
            return cls(utility, np.eye(len(classes)), max_selection, positive)
        return cls("payoff", _payoff_matrix(utility, classes), max_selection, positive)

    @property
    def measure(self) -> str:
        """The key in `units.MEASURES` of the words in which it is reported."""
        return self.name

    @property
    def scale(self) -> float:
        """From the worst outcome to the best, as accuracy runs from 0 to 1."""
        return float(np.ptp(self.payoffs))

    def matrix(self, counts: Counts) -> Floats:
        """The payoffs whose mean over these rows is the utility."""
        if self.name != "balanced":
            return self.payoffs
        shares = counts.table.sum(axis=(1, 2)) / counts.table.sum()
        return self.payoffs / np.maximum(shares * np.count_nonzero(shares), 1e-100)[:, None]

    def value(self, counts: Counts) -> float:
        return counts.mean(self.matrix(counts))

    def interval(self, counts: Counts) -> Interval:
        if self.name == "accuracy":
            return counts.accuracy_interval()
        if self.name == "payoff":
            return counts.mean_interval(self.payoffs)
        recalls = _recalls(counts, len(self.payoffs))
        low, high = recalls.bounds()
        # The classes share no rows, so their recalls' margins add in quadrature.
        down = np.linalg.norm(low - recalls.values) / len(low)
        up = np.linalg.norm(high - recalls.values) / len(high)
        value = self.value(counts)
        return Interval(value - float(down), value + float(up))

    def best_constant(self, counts: Counts) -> int:
        """The best decision to give every row. A budget rules out the positive one."""
        values = counts.table.sum(axis=(1, 2)) @ self.matrix(counts)
        if self.max_selection and self.max_selection < 1:
            values[self.positive] = -np.inf
        return int(values.argmax())

    def trivial(self, counts: Counts) -> float:
        shares = counts.table.sum(axis=(1, 2)) / counts.table.sum()
        return float(shares @ self.matrix(counts)[:, self.best_constant(counts)])


@dataclass(frozen=True, eq=False, kw_only=True)
class SquaredError(Utility):
    """Minus the mean squared error of a numeric prediction. Ours take one of a few levels."""

    name: str = SQUARED
    payoffs: Floats = field(default_factory=lambda: np.zeros((2, 0)))
    levels: Floats = field(default_factory=lambda: np.zeros(0))
    mean: float  # of the target
    variance: float
    is_probability: bool  # the target has two classes, so the error is the Brier score

    def on(self, levels: Floats, class_values: Floats) -> Self:
        """With payoffs whose expectation for a row is minus its squared error, plus a constant."""
        centred_levels = levels - self.mean
        centred_classes = class_values[:, None] - self.mean
        payoffs = (2 * centred_classes - centred_levels) * centred_levels
        return replace(self, levels=levels, payoffs=payoffs)

    @property
    def measure(self) -> str:
        return "brier" if self.is_probability else "rmse"

    @property
    def scale(self) -> float:
        return self.variance

    def value(self, counts: Counts) -> float:
        return 0 - _errors(counts).squared.value  # a plain minus would turn 0.0 into −0.0

    def interval(self, counts: Counts) -> Interval:
        low, high = _errors(counts).squared.log_interval
        return Interval(0 - high, 0 - low)

    def best_constant(self, counts: Counts) -> int:
        return int(abs(self.levels - self.mean).argmin())

    def trivial(self, counts: Counts) -> float:
        return -_errors(counts).variance


def restored_utility(stored: Mapping[str, Any]) -> Utility:
    if stored["name"] == SQUARED:
        return SquaredError(**stored)
    return Utility(**stored)


def _payoff_matrix(by_outcome: Mapping[tuple[Any, Any], float], classes: tuple[Any, ...]) -> Floats:
    payoffs = np.zeros((len(classes), len(classes)))
    for outcome, value in by_outcome.items():
        if not (isinstance(outcome, tuple) and len(outcome) == 2 and set(outcome) <= set(classes)):
            raise ValueError(
                f"A payoff is for a true class and a decision among {listing(classes)}, not "
                f"for {outcome!r}."
            )
        if not (isinstance(value, Real) and math.isfinite(value)):
            raise ValueError(f"The payoff of {outcome!r} must be a number, not {value!r}.")
        true_class, decision = outcome
        payoffs[classes.index(true_class), classes.index(decision)] = value
    if not np.ptp(payoffs, axis=1).any():
        raise ValueError(
            "Under these payoffs no decision matters: each class gets the same whatever is "
            "decided. An outcome that is not named has the payoff 0."
        )
    return payoffs


def _recalls(counts: Counts, n_classes: int) -> Rates:
    """Of each class that has rows."""
    any_decision = np.ones(n_classes, dtype=bool)
    by_class = []
    for is_class in np.eye(n_classes, dtype=bool):
        correct = np.outer(is_class, is_class)
        of_class = np.outer(is_class, any_decision)
        by_class.append(counts.shares(correct, of_class, by_group=False))
    recalls = Rates(
        values=np.concatenate([recall.values for recall in by_class]),
        sizes=np.concatenate([recall.sizes for recall in by_class]),
    )
    return recalls.take(~np.isnan(recalls.values))


def _errors(counts: Counts) -> Errors:
    assert counts.errors
    return counts.errors
