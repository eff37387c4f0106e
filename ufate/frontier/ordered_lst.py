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
from ufate.metrics.counts import Counts
from ufate.metrics.intervals import ROUNDING, Floats
from ufate.metrics.notion import Notion
from ufate.metrics.ordered import OrderedNotion
from ufate.metrics.pairs import widest_pairs
from ufate.metrics.scores import AnyScore
from ufate.metrics.utility import Utility
from ufate.runtime import tracked

EDGES = 50  # so many quantiles, and as many evenly spaced values. The cut-offs lie between them
VERTICES = 13
# A group's loss is interpolated linearly between moves of these multiples of the gap's excess.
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
    thresholds: Floats  # likewise: the target's value from which a row is put above it


class OrderedOracles(Classifiers):
    def __init__(self, task: Task, part: str, notion: Notion, utility: Utility) -> None:
        sample = OrderedSample(task, task.rows(part), notion, utility)
        self.sample = sample
        self._notion = notion
        self._solved: dict[float, Optimum] = {}
        # Standardised, so that the programme does not depend on the target's units.
        self.values = (sample.outcomes - sample.utility.mean) / np.sqrt(utility.scale)
        shares = np.linspace(0, 1, EDGES)
        even = self.values.min() + shares * np.ptp(self.values)
        self.edges = np.union1d(np.quantile(self.values, shares, method="nearest"), even)
        self._cuts = (self.edges[1:] + self.edges[:-1]) / 2
        # The rest is by subgroup.
        self._sizes = sample.cell_shares.sum(axis=0)
        self._rows = [(sample.s == code) & (sample.weights > 0) for code in range(len(self._sizes))]
        self.curves = [Survival(self.values[rows], sample.weights[rows]) for rows in self._rows]

    def at(
        self, level: float, *, seed: int, deterministic: bool | None, cautious: bool | None
    ) -> "OrderedOracle":
        if deterministic or cautious:
            raise ValueError("The LST's classifier is exact on these rows, and must be randomised.")
        above = self._optimum(level).above if level < self._gap else None
        return OrderedOracle(self, above, seed)

    def exact_utility(self, levels: Floats) -> Floats:
        costs = np.vectorize(lambda level: self._optimum(level).cost, otypes=[float])(levels)
        return 0 - costs * self.sample.utility.scale

    def tradeoff(self, costs: Costs | None = None) -> Curve:
        """Without `costs`, they are those of these rows."""
        costs_here = self._costs()
        knots, cost, cost_low, cost_high = costs_here.vertices
        return Curve.through(
            [np.array([knots, 0 - line]) for line in (cost, cost_high, cost_low)],  # never −0
            [self._perfect],
            method="lst",
            notion=self._notion,
            utility=self.sample.utility,
            protocol="exact",
            costs=costs_here if costs is None else costs,
            classifiers=self,
        )

    @cached_property
    def _perfect(self) -> Counts:
        return self.sample.counts(self.sample.outcomes)

    @cached_property
    def _gap(self) -> float:
        return self._notion.unfairness(self._perfect)

    def _costs(self) -> Costs:
        notion, utility = self._notion, self.sample.utility
        best = notion.score(self._perfect, utility)
        # Within a class, a perfect score is the same for every group, and fairness costs nothing.
        vertices = self._cost_vertices(best) if notion.strata.all() else np.zeros((4, 1))
        half = Cost(*(float(np.interp(self._gap / 2, vertices[0], line)) for line in vertices[1:]))
        return Costs(
            vertices=vertices,
            half=half,
            best=best,
            trivial=utility.trivial(self._perfect),
            rows=int(self._perfect.rows.sum()),
            pairs=widest_pairs(notion, notion.comparisons(self._perfect)),
        )

    def _cost_vertices(self, best: AnyScore) -> Floats:
        levels = np.unique(np.linspace(0, self._gap, VERTICES))
        shown = tracked(levels, f"Solving the LST of {self._notion.name}", "points", delay=2)
        lost, margins = np.transpose([self._with_margin(self._optimum(level)) for level in shown])
        low = np.where(levels < best.unfairness_low, (lost - margins).clip(0), 0)
        # A cost is a squared distance, whose root has the steadier variance.
        high = lost + margins + margins**2 / (4 * lost + ROUNDING)
        # If the true gap is larger than the measured one, each tolerance is in effect tighter.
        end = max(best.unfairness_high, self._gap + ROUNDING)
        high = np.maximum(high, np.interp(levels - (end - self._gap), levels, lost))
        vertices = np.column_stack([[levels, lost, low, high], [end, 0, 0, 0]])
        vertices[1:] *= self.sample.utility.scale
        return vertices

    def _with_margin(self, optimum: Optimum) -> tuple[float, float]:
        """The cost is the mean of the rows' Kantorovich potentials, which gives its variance."""
        potentials = np.zeros(len(self.values))
        widths = 2 * np.diff(self.edges)
        by_subgroup = zip(self._rows, optimum.above, optimum.thresholds, strict=True)
        for rows, above, thresholds in by_subgroup:
            knots = np.union1d(self._cuts, thresholds)[:, None]
            heights = (knots - self._cuts).clip(0) - (knots - thresholds).clip(0)
            heights -= (thresholds - self._cuts) * above
            potentials[rows] = np.interp(self.values[rows], knots[:, 0], heights @ widths)
        potentials -= np.average(potentials, weights=self.sample.weights)
        return optimum.cost, self.sample.margin(Estimate(optimum.cost, potentials), step=0)

    def _optimum(self, tolerance: float) -> Optimum:
        if tolerance not in self._solved:
            self._solved[tolerance] = self._solve(tolerance)
        return self._solved[tolerance]

    def _solve(self, tolerance: float) -> Optimum:
        """Starts from the true shares, and moves them only at the cut-offs where the gap binds."""
        above = np.array([curve(self._cuts) for curve in self.curves])
        thresholds = np.tile(self._cuts, (len(above), 1))
        if tolerance >= self._gap - ROUNDING:
            return Optimum(0, above, thresholds)
        notion = self._notion
        mixtures = self._mixtures()
        by_comparison = [notion.gap_at_each(parts @ above, groups) for groups, parts in mixtures]
        gaps = np.max(by_comparison, axis=0)
        binds = gaps > tolerance + ROUNDING
        if not binds.any():
            return Optimum(0, above, thresholds)

        weights = np.outer(self._sizes, 2 * np.diff(self.edges)[binds])
        start = above[:, binds]
        cuts = self._cuts[binds]
        rates = cp.Variable(start.shape)
        moved, loss, constraints = self._moves(start, cuts, weights, gaps[binds] - tolerance)
        link = cp.vec(rates, order="C") - moved == start.ravel()
        fair = within(notion, [(groups, parts @ rates) for groups, parts in mixtures], tolerance)
        solve(cp.Problem(cp.Minimize(loss), [link, *constraints, *fair]))

        above[:, binds] = rates.value.clip(0, 1)
        shifts = link.dual_value.reshape(start.shape) * weights.mean()
        thresholds[:, binds] -= np.divide(shifts, weights, out=0 * shifts, where=weights > 0)
        lost = np.diff(self._losses(np.stack([start, above[:, binds]], axis=2), cuts))[:, :, 0]
        return Optimum(float(np.vdot(weights, lost).clip(0)), above, thresholds)

    def _mixtures(self) -> list[tuple[np.ndarray, Floats]]:
        """For each comparison, its groups and each subgroup's share in them [group, subgroup]."""
        mixtures = []
        for _, groups, *_ in self._notion.comparisons(self._perfect.without_design):
            parts = self._notion.groups.members[groups] * self._sizes
            mixtures.append((groups, parts / parts.sum(axis=1, keepdims=True)))
        return mixtures

    def _moves(
        self, start: Floats, cuts: Floats, weights: Floats, excess: Floats
    ) -> tuple[cp.Expression, cp.Expression, list[cp.Constraint]]:
        """How far the shares move from `start`, the piecewise linear loss of that, and the bounds
        on its pieces. `excess` is how far the gap at each cut-off is over the tolerance."""
        moves, losses, constraints = [], [], []
        for sign in (1, -1):
            ends = (start[:, :, None] + sign * np.outer(excess, MOVES)).clip(0, 1)
            lengths = abs(np.diff(ends).reshape(start.size, -1))
            lost = np.diff(self._losses(ends, cuts) * weights[:, :, None]).reshape(lengths.shape)
            slopes = np.divide(lost, lengths, out=0 * lost, where=lengths > 1e-12)
            taken = cp.Variable(lengths.shape, nonneg=True)
            constraints.append(taken <= lengths + 1e-12)
            moves.append(sign * cp.sum(taken, axis=1))
            losses.append(cp.sum(cp.multiply(slopes / weights.mean(), taken)))
        return sum(moves), sum(losses), constraints

    def _losses(self, above: Floats, cuts: Floats) -> Floats:
        """Of putting each of these top shares [subgroup, cut-off, share] above the cut-off."""
        totals = []
        for shares, curve in zip(above, self.curves, strict=True):
            top_totals = np.r_[0, (curve.values * curve.shares)[::-1].cumsum()]
            totals.append(np.interp(shares, curve.at_least[::-1], top_totals))
        return cuts[:, None] * above - totals


class OrderedOracle:
    """Is told each row's target and group, and keeps the order of the rows within a group."""

    def __init__(self, oracles: OrderedOracles, above: Floats | None, seed: int) -> None:
        self._oracles = oracles
        self._above = above  # None if the true values are within the tolerance
        self._generator = stream(seed, "ties")

    def predict(self, y: Any, *, sensitive_features: Any) -> Floats:
        check_aligned({"y": y, "sensitive_features": sensitive_features})
        sample = self._oracles.sample
        known = sample.notion.groups
        outcomes = sample.task.outcomes.values_of(y)
        groups = recode_groups(sensitive_features, known.subgroups, known.columns)
        check_lengths(y=outcomes, sensitive_features=groups)
        if self._above is None:
            return outcomes
        mean, spread = sample.utility.mean, np.sqrt(sample.utility.scale)
        values = (outcomes - mean) / spread
        places = np.zeros(len(outcomes), np.int64)
        for code, curve in enumerate(self._oracles.curves):
            rows = groups == code
            # A row's rank is the share of its group above it, with ties broken at random.
            share_above = curve(np.nextafter(values[rows], np.inf))
            ranks = self._generator.uniform(share_above, curve(values[rows]))
            places[rows] = np.searchsorted(np.sort(-self._above[code]), -ranks)
        return mean + spread * self._oracles.edges[places]
