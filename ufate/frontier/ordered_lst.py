"""The label-space trade-off under squared error.

The squared error of a score is twice the integral, over all cut-offs t, of what it loses by putting
rows on the wrong side of t. The tolerance binds at each cut-off alone. So each has its own small
programme: how large a top share of each group to put above it. docs/tight-curves.md has more.
"""

from functools import cached_property
from typing import Any, NamedTuple

import cvxpy as cp
import numpy as np

from ufate.checks import check_lengths
from ufate.frontier.constraint import solve, within
from ufate.frontier.curve import Classifiers, Cost, Costs, Curve
from ufate.frontier.lst import Oracles
from ufate.frontier.ordered import OrderedSample, Survival
from ufate.frontier.sample import Estimate
from ufate.inputs.frames import check_aligned
from ufate.inputs.labels import recode_groups
from ufate.inputs.split import stream
from ufate.inputs.task import Task
from ufate.metrics.intervals import ROUNDING, Floats
from ufate.metrics.notion import Notion
from ufate.metrics.ordered import OrderedNotion
from ufate.metrics.pairs import widest_pairs
from ufate.metrics.utility import Utility
from ufate.runtime import tracked

EDGES = 50  # of the cut-offs' cells: so many quantiles, and as many evenly spaced
VERTICES = 13
# A group's loss is taken to be linear between these multiples of how far the gap is too wide.
MOVES = np.r_[np.arange(9) / 8, 1.5, 2, 3, np.inf]


def oracles_of(
    task: Task, part: str, notion: Notion, utility: Utility
) -> "Oracles | OrderedOracles":
    if isinstance(notion, OrderedNotion):
        return OrderedOracles(task, part, notion, utility)
    return Oracles(task, part, notion, utility)


class Optimum(NamedTuple):
    cost: float
    above: Floats  # [subgroup, cut-off]: the share that is put above it
    thresholds: Floats  # likewise: the target's value from which a row is


class OrderedOracles(Classifiers):
    def __init__(self, task: Task, part: str, notion: Notion, utility: Utility) -> None:
        self.sample = sample = OrderedSample(task, task.rows(part), notion, utility)
        self._notion, self._solved = notion, dict[float, Optimum]()
        # In these units the programme is the same whatever the target's.
        self.values = (sample.outcomes - sample.utility.mean) / np.sqrt(utility.scale)
        shares = np.linspace(0, 1, EDGES)
        even = self.values.min() + shares * np.ptp(self.values)
        self.edges = np.union1d(np.quantile(self.values, shares, method="nearest"), even)
        self._cuts, self._sizes = (self.edges[1:] + self.edges[:-1]) / 2, sample.cell_shares.sum(0)
        self._rows = [(sample.s == code) & (sample.weights > 0) for code in range(len(self._sizes))]
        self.curves = [Survival(self.values[own], sample.weights[own]) for own in self._rows]

    def at(
        self, level: float, *, seed: int, deterministic: bool | None, cautious: bool | None
    ) -> "OrderedOracle":
        if deterministic or cautious:
            raise ValueError("The LST's classifier is exact on these rows, and must be randomised.")
        return OrderedOracle(self, self._optimum(level).above if level < self._gap else None, seed)

    def exact_utility(self, levels: Floats) -> Floats:
        costs = np.vectorize(lambda level: self._optimum(level).cost, otypes=[float])(levels)
        return 0 - costs * self.sample.utility.scale

    def tradeoff(self, costs: Costs | None = None) -> Curve:
        """Without `costs`, they are those of these rows."""
        knots, lost, least, most = (own := self._costs()).vertices
        return Curve.through(
            [np.array([knots, 0 - each]) for each in (lost, most, least)],
            [self._perfect],
            method="lst",
            notion=self._notion,
            utility=self.sample.utility,
            protocol="exact",
            costs=costs or own,
            classifiers=self,
        )

    @cached_property
    def _perfect(self) -> Any:
        return self.sample.counts(self.sample.outcomes)

    @cached_property
    def _gap(self) -> float:
        return self._notion.unfairness(self._perfect)

    def _costs(self) -> Costs:
        notion, utility = self._notion, self.sample.utility
        best, levels = notion.score(self._perfect, utility), np.zeros(1)
        vertices = np.zeros((4, 1))
        if notion.strata.all():  # within a class, a perfect score is the same for every group
            levels = np.unique(np.linspace(0, self._gap, VERTICES))
            shown = tracked(levels, f"Solving the LST of {notion.name}", "points", delay=2)
            lost, margins = np.transpose([self._with_margin(self._optimum(t)) for t in shown])
            low = (lost - margins).clip(0) * (levels < best.unfairness_low)
            # A cost is a squared distance, whose root has the steadier variance.
            high = lost + margins + margins**2 / (4 * lost + ROUNDING)
            # The true gap may be the larger, and then each tolerance is in effect the tighter.
            end = max(best.unfairness_high, self._gap + ROUNDING)
            high = np.maximum(high, np.interp(levels - (end - self._gap), levels, lost))
            vertices = np.column_stack([[levels, lost, low, high], [end, 0, 0, 0]])
            vertices[1:] *= utility.scale
        half = Cost(*(float(np.interp(self._gap / 2, vertices[0], line)) for line in vertices[1:]))
        pairs = widest_pairs(notion, notion.comparisons(self._perfect))
        rows = int(self._perfect.rows.sum())
        return Costs(vertices, half, best, utility.trivial(self._perfect), rows, pairs)

    def _with_margin(self, optimum: Optimum) -> tuple[float, float]:
        """The cost is the mean of the rows' Kantorovich potentials, which gives its variance."""
        potentials, widths = np.zeros(len(self.values)), 2 * np.diff(self.edges)
        for own, above, thresholds in zip(self._rows, *optimum[1:], strict=True):
            knots = np.union1d(self._cuts, thresholds)[:, None]
            heights = (knots - self._cuts).clip(0) - (knots - thresholds).clip(0)
            heights -= (thresholds - self._cuts) * above
            potentials[own] = np.interp(self.values[own], knots[:, 0], heights @ widths)
        potentials -= np.average(potentials, weights=self.sample.weights)
        return optimum.cost, self.sample.margin(Estimate(optimum.cost, potentials), step=0)

    def _optimum(self, tolerance: float) -> Optimum:
        if tolerance not in self._solved:
            self._solved[tolerance] = self._solve(tolerance)
        return self._solved[tolerance]

    def _solve(self, tolerance: float) -> Optimum:
        free = np.array([curve(self._cuts) for curve in self.curves])
        above, thresholds = free.copy(), np.tile(self._cuts, (len(free), 1))
        if tolerance >= self._gap - ROUNDING:
            return Optimum(0, above, thresholds)
        notion, mixtures = self._notion, []
        for _, groups, *_ in notion.comparisons(self._perfect.without_design):
            parts = notion.groups.members[groups] * self._sizes
            mixtures.append((groups, parts / parts.sum(axis=1, keepdims=True)))
        gaps = np.max([notion.gap_at_each(parts @ free, own) for own, parts in mixtures], axis=0)
        if not (binds := gaps > tolerance + ROUNDING).any():
            return Optimum(0, above, thresholds)
        weights = np.outer(self._sizes, 2 * np.diff(self.edges)[binds])
        start, cuts = free[:, binds], self._cuts[binds]
        rates, moved, losses, constraints = cp.Variable(start.shape), 0, [], []
        for sign in (1, -1):
            ends = (start[:, :, None] + sign * np.outer(gaps[binds] - tolerance, MOVES)).clip(0, 1)
            lengths = np.diff(ends).reshape(start.size, -1)
            lost = np.diff(self._losses(ends, cuts) * weights[:, :, None]).reshape(lengths.shape)
            slopes = np.divide(lost, abs(lengths), out=0 * lost, where=abs(lengths) > 1e-12)
            taken = cp.Variable(lengths.shape, nonneg=True)
            constraints.append(taken <= abs(lengths) + 1e-12)
            moved += sign * cp.sum(taken, axis=1)
            losses.append(cp.sum(cp.multiply(slopes / weights.mean(), taken)))
        link = cp.vec(rates, order="C") - moved == start.ravel()
        fair = within(notion, [(own, parts @ rates) for own, parts in mixtures], tolerance)
        solve(cp.Problem(cp.Minimize(sum(losses)), [link, *constraints, *fair]))
        above[:, binds] = rates.value.clip(0, 1)
        shifts = link.dual_value.reshape(start.shape) * weights.mean()
        thresholds[:, binds] -= np.divide(shifts, weights, out=0 * shifts, where=weights > 0)
        lost = np.diff(self._losses(np.stack([start, above[:, binds]], axis=2), cuts))[:, :, 0]
        return Optimum(float(np.vdot(weights, lost).clip(0)), above, thresholds)

    def _losses(self, above: Floats, cuts: Floats) -> Floats:
        """Of putting each of these top shares [subgroup, cut-off, share] above the cut-off."""
        totals = [
            np.interp(
                own, curve.at_least[::-1], np.r_[0, (curve.values * curve.shares)[::-1].cumsum()]
            )
            for own, curve in zip(above, self.curves, strict=True)
        ]
        return cuts[:, None] * above - totals


class OrderedOracle:
    """Is told each row's target and group, and keeps the order of the rows within a group."""

    def __init__(self, oracles: OrderedOracles, above: Floats | None, seed: int) -> None:
        self._oracles, self._above, self._generator = oracles, above, stream(seed, "ties")

    def predict(self, y: Any, *, sensitive_features: Any) -> Floats:
        check_aligned({"y": y, "sensitive_features": sensitive_features})
        sample, known = self._oracles.sample, self._oracles.sample.notion.groups
        outcomes = sample.task.outcomes.values_of(y)
        groups = recode_groups(sensitive_features, known.subgroups, known.columns)
        check_lengths(y=outcomes, sensitive_features=groups)
        if self._above is None:
            return outcomes
        mean, spread = sample.utility.mean, np.sqrt(sample.utility.scale)
        values, places = (outcomes - mean) / spread, np.zeros(len(outcomes), np.int64)
        for code, curve in enumerate(self._oracles.curves):
            own = values[groups == code]
            ranks = self._generator.uniform(curve(np.nextafter(own, np.inf)), curve(own))
            places[groups == code] = np.searchsorted(np.sort(-self._above[code]), -ranks)
        return mean + spread * self._oracles.edges[places]
