"""The exact label-space trade-off: the best that a classifier can do if told Y and S."""

from typing import Any, NamedTuple

import numpy as np

from ufate.core.checks import check_lengths
from ufate.core.counts import Counts
from ufate.core.intervals import MISS, ROUNDING, Floats
from ufate.core.labels import (
    encode_classes,
    encode_groups,
    positive_class,
    recode_classes,
    recode_groups,
    warn_if_reordered,
)
from ufate.core.notion import Notion
from ufate.limits.envelope import envelope
from ufate.limits.tradeoff import Classifiers, Lottery, Tradeoff

CHORD_ERROR = 1e-4  # how far the lines between the vertices may lie below the exact curve


class Optimum(NamedTuple):
    tolerance: float
    accuracy: float
    slope: float
    counts: Counts


class Oracle(Lottery):
    """Is told each row's class and group, and errs only where fairness demands it."""

    def __init__(self, chances: Floats, notion: Notion, seed: int) -> None:
        super().__init__(notion.classes, seed)
        self._chances, self._notion = chances, notion

    def predict_proba(self, y: Any, *, sensitive_features: Any) -> Floats:
        classes = recode_classes(y, self._notion.classes, "y")
        groups = recode_groups(sensitive_features, self._notion.groups, "sensitive_features")
        check_lengths(y=classes, sensitive_features=groups)
        return self._chances[classes, groups]

    def predict(self, y: Any, *, sensitive_features: Any) -> np.ndarray:
        return self._draw(self.predict_proba(y, sensitive_features=sensitive_features))


class Oracles(Classifiers):
    """Solves the programme at the level asked for, so it is exact on these rows."""

    def __init__(self, perfect: Counts, notion: Notion) -> None:
        self._notion, self._sizes = notion, perfect.table.sum(axis=2)
        self._perfect = Optimum(notion.unfairness(perfect), 1, 0, perfect)
        self._solved: dict[float, Optimum] = {}

    def at(self, level: float, seed: int) -> Oracle:
        table, sizes = self._optimum(level).counts.table, self._sizes[:, :, None]
        truthful = np.broadcast_to(np.eye(len(table))[:, None], table.shape).copy()
        return Oracle(np.divide(table, sizes, out=truthful, where=sizes > 0), self._notion, seed)

    def exact_accuracy(self, levels: Floats) -> Floats:
        return np.vectorize(lambda level: self._optimum(level).accuracy, otypes=[float])(levels)

    def tradeoff(self) -> Tradeoff:
        optima = [self._optimum(0), *self._after(self._optimum(0), self._perfect)]
        curve = envelope([each.tolerance for each in optima], [each.accuracy for each in optima])
        lines, counts = [curve, *self._band_around(*curve)], [each.counts for each in optima]
        return Tradeoff.through("lst", self._notion, lines, counts, self)

    def _band_around(self, unfairness: Floats, accuracy: Floats) -> list[Floats]:
        if not self._notion.strata.all():
            return [np.array([unfairness, accuracy])] * 2  # 1 everywhere, in any population
        margin = _sampling_margin(self._sizes, accuracy[0])
        surely_perfect = self._notion.interval(self._perfect.counts).high
        return [
            envelope([*unfairness, surely_perfect], [*(accuracy - margin), 1]),
            _capped(unfairness, accuracy + margin),
        ]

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
            self._solved[tolerance] = _best_under_parity(self._sizes, self._notion.gap, tolerance)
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
    own = Notion.of(
        notion, classes, groups, positive=positive_class(classes.names, pos_label), gap=gap
    )
    return Oracles(Counts.of(classes, groups, classes.codes), own).tradeoff()


def _best_under_parity(sizes: Floats, gap: str, tolerance: float) -> Optimum:
    """Choose each group's rates. It errs on as many rows as they differ from its true rates."""
    import cvxpy as cp  # slow to import, and a stored study has no need of it

    from ufate.limits.constraint import solve, unfairness_expression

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
    best = Counts.plain(counts)
    return Optimum(tolerance, best.accuracy, float(fair.dual_value), best)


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


def _capped(unfairness: Floats, accuracy: Floats) -> Floats:
    """The curve up to where it reaches an accuracy of 1."""
    below = accuracy < 1
    return np.array(
        [[*unfairness[below], np.interp(1, accuracy, unfairness)], [*accuracy[below], 1]]
    )
