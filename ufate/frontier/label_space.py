"""The exact label-space trade-off: the best that a classifier can do if told Y and S."""

from typing import Any, NamedTuple

import cvxpy as cp
import numpy as np
from numpy.typing import ArrayLike

from ufate.checks import check_lengths
from ufate.data.labels import (
    Labels,
    encode_classes,
    encode_groups,
    positive_class,
    warn_if_reordered,
)
from ufate.fairness.counts import Floats, accuracy_of, count_table, unfairness_of
from ufate.fairness.intervals import MISS
from ufate.fairness.measure import Measure
from ufate.frontier.classifiers import Oracle
from ufate.frontier.constraint import solve, unfairness_expression
from ufate.frontier.curves import ROUNDING, Curve, envelope
from ufate.frontier.tradeoff import Tradeoff, checked_unfairness

CHORD_ERROR = 1e-4  # how far the lines between `points` may lie below the exact curve


class Optimum(NamedTuple):
    tolerance: float
    accuracy: float
    slope: float
    counts: Floats


class LabelSpaceTradeoff(Tradeoff):
    """`accuracy_at` solves the programme at the level asked for, so it is exact on these rows."""

    method = "lst"

    def __init__(self, y: Labels, s: Labels, measure: Measure) -> None:
        self._classes = y.names
        perfect = count_table(y.codes, s.codes, y.codes, len(y.names), len(s.names))
        self._sizes = perfect.sum(axis=2)
        self._perfect = Optimum(unfairness_of(perfect, measure.strata, measure.gap), 1, 0, perfect)
        self._gap, self._solved = measure.gap, {self._perfect.tolerance: self._perfect}
        vertices = [self._optimum(0), *self._after(self._optimum(0), self._perfect)]
        curve = envelope([v.tolerance for v in vertices], [v.accuracy for v in vertices])
        super().__init__(
            measure, curve, self._band_around(curve, measure), [v.counts for v in vertices]
        )

    def accuracy_at(self, unfairness: ArrayLike) -> Any:
        exact = np.vectorize(lambda level: self._optimum(level).accuracy, otypes=[float])
        return exact(checked_unfairness(unfairness))[()]

    def classifier(self, max_unfairness: float, *, seed: int = 0) -> Oracle:
        counts = self._optimum(float(checked_unfairness(max_unfairness))).counts
        sizes = self._sizes[:, :, None]
        truthful = np.broadcast_to(np.eye(len(counts))[:, None], counts.shape).copy()
        chances = np.divide(counts, sizes, out=truthful, where=sizes > 0)
        return Oracle(chances, self._classes, self.measure.groups, seed)

    def _band_around(self, curve: Curve, measure: Measure) -> tuple[Curve, Curve]:
        if measure.notion != "dp":
            return curve, curve  # 1 everywhere, in any population
        margin = _sampling_margin(self._sizes, curve.accuracy[0])
        surely_perfect = measure.score(self._perfect.counts).unfairness_high
        return (
            envelope([*curve.unfairness, surely_perfect], [*(curve.accuracy - margin), 1]),
            _capped(curve.unfairness, curve.accuracy + margin),
        )

    def _after(self, left: Optimum, right: Optimum) -> list[Optimum]:
        """The vertices after `left`, up to `right`.

        The curve is concave, so it lies between their chord and their tangents. Where the
        tangents cross, the room between the two is largest, and a corner is found exactly.
        """
        width = right.tolerance - left.tolerance
        if width < 1e-6 or left.slope <= right.slope:
            return [right]
        chord = (right.accuracy - left.accuracy) / width
        reach = width * (chord - right.slope) / (left.slope - right.slope)
        if not 0 < reach < width or reach * (left.slope - chord) < CHORD_ERROR:
            return [right]
        middle = self._optimum(left.tolerance + reach)
        return [*self._after(left, middle), *self._after(middle, right)]

    def _optimum(self, tolerance: float) -> Optimum:
        # Under eo and eoo the perfect classifier is fair, so only dp gets as far as a programme.
        if tolerance >= self._perfect.tolerance - ROUNDING:
            return self._perfect
        if tolerance not in self._solved:
            self._solved[tolerance] = _best_under_parity(self._sizes, self._gap, tolerance)
        return self._solved[tolerance]


def label_space_tradeoff(
    y: Any, *, sensitive_features: Any, notion: str, gap: str = "max", pos_label: Any = None
) -> Tradeoff:
    """The exact LST of these rows: no classifier scored on them can lie above it.

    The arguments are those of `unfairness`.
    """
    classes, groups = encode_classes(y), encode_groups(sensitive_features)
    check_lengths(y=classes, sensitive_features=groups)
    warn_if_reordered(y, sensitive_features)
    measure = Measure.of(
        classes, groups, notion=notion, gap=gap, positive=positive_class(classes.names, pos_label)
    )
    return LabelSpaceTradeoff(classes, groups, measure)


def _best_under_parity(sizes: Floats, gap: str, tolerance: float) -> Optimum:
    """Choose each group's rates. It errs on as many rows as they differ from its true rates."""
    present = sizes.sum(axis=0) > 0
    rows = sizes[:, present].sum(axis=0)
    true = (sizes[:, present] / rows).T
    rates = cp.Variable(true.shape, nonneg=True)
    errors = rows / rows.sum() @ cp.sum(cp.pos(true - rates), axis=1)
    fair = unfairness_expression([rates[:, 1:]], gap) <= tolerance
    solve(cp.Problem(cp.Minimize(errors), [fair, cp.sum(rates, axis=1) == 1]))

    kept = np.minimum(true, np.maximum(rates.value, 0))
    surplus, deficit = true - kept, np.maximum(rates.value - kept, 1e-30)
    moved = np.einsum("sy,sp->ysp", surplus, deficit / deficit.sum(axis=1, keepdims=True))
    counts = np.zeros((*sizes.shape, len(sizes)))
    counts[:, present] = (moved + kept.T[:, :, None] * np.eye(len(sizes))[:, None]) * rows[:, None]
    return Optimum(tolerance, accuracy_of(counts), float(fair.dual_value), counts)


def _sampling_margin(sizes: Floats, least_accuracy: float) -> float:
    """How far the curve of the population may lie from that of these rows.

    An oracle's accuracy moves by no more than the share of rows whose class differs, given their
    group, plus the binomial noise in the groups' shares.
    """
    rows = sizes.sum(axis=0)
    # Half a row is added to each cell, so that a small, pure group does not look certain.
    rates = ((sizes + 0.5) / (sizes + 0.5).sum(axis=0)).T
    drawn = np.random.default_rng(0).multinomial(rows.astype(np.int64), rates, (2000, len(rows)))
    differing = np.abs(drawn - rates * rows[:, None]).sum(axis=(1, 2)) / 2 / rows.sum()
    shares = 1.96 * np.sqrt(least_accuracy * (1 - least_accuracy) / rows.sum())
    return float(np.hypot(np.quantile(differing, 1 - MISS), shares))


def _capped(unfairness: Floats, accuracy: Floats) -> Curve:
    """The curve up to where it reaches an accuracy of 1."""
    below = accuracy < 1
    return Curve(
        np.append(unfairness[below], np.interp(1, accuracy, unfairness)),
        np.append(accuracy[below], 1),
    )
