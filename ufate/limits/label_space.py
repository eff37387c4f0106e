"""The exact label-space trade-off: the best that a classifier can do if told Y and S."""

from collections.abc import Iterable
from functools import cached_property
from itertools import chain, pairwise
from typing import Any, NamedTuple

import numpy as np

from ufate.core.checks import check_lengths
from ufate.core.counts import Counts
from ufate.core.intervals import MISS, ROUNDING, Floats
from ufate.core.labels import recode_classes, recode_groups
from ufate.core.notion import Notion
from ufate.core.progress import tracked
from ufate.core.task import Task
from ufate.core.utility import Utility
from ufate.limits.envelope import envelope
from ufate.limits.options import Options
from ufate.limits.tradeoff import Classifiers, Cost, Costs, Lottery, Tradeoff

CHORD_ERROR = 1e-4  # how far the lines between the vertices may lie below the exact curve
RATIO_PIECES = 8  # a curve in the ratio is split into these before its chords are tested


class Optimum(NamedTuple):
    tolerance: float
    utility: float
    slope: float
    chances: Floats  # [class, group, decision]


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

    def __init__(self, task: Task, part: str, notion: Notion, utility: Utility) -> None:
        self._task, self._rows, self._notion, self._utility = task, task.rows(part), notion, utility
        self._perfect = task.counts(task.y.codes, self._rows)
        self._payoffs = utility.matrix(self._perfect)
        self._shares = self._perfect.table.sum(axis=2) / self._perfect.table.sum()
        self._solved: dict[float, Optimum] = {}

    def at(self, level: float, *, seed: int, deterministic: bool, cautious: bool) -> Oracle:
        if deterministic or cautious:
            raise ValueError("The LST's classifier is exact on these rows, and must draw lots.")
        return Oracle(self._optimum(level).chances, self._notion, seed)

    def exact_utility(self, levels: Floats) -> Floats:
        return np.vectorize(lambda level: self._optimum(level).utility, otypes=[float])(levels)

    def tradeoff(self, costs: Costs | None = None) -> Tradeoff:
        """Without `costs`, they are those of these rows."""
        notion, free = self._notion, self._free
        pieces = 1 if notion.is_convex or not free.tolerance else RATIO_PIECES
        ends = [self._optimum(level) for level in np.linspace(0, free.tolerance, pieces + 1)]
        vertices = (each for pair in pairwise(ends) for each in self._after(*pair))
        optima = [
            ends[0],
            *tracked(vertices, f"Solving the LST of {notion.name}", "points", delay=2),
        ]
        curve = envelope(
            [o.tolerance for o in optima], [o.utility for o in optima], notion.is_convex
        )
        counts = [self._counts(each.chances) for each in optima]
        own = self._costs(curve, counts[-1])
        # Any population's perfect classifier has an accuracy of 1, but not the same mean payoff.
        exact = self._utility.name != "payoff" and not self._utility.max_selection
        low, high = (1, 1) if exact else (own.best.utility_low, own.best.utility_high)
        knots, _, least, most = own.vertices
        return Tradeoff.through(
            [curve, np.array([knots, low - most]), np.array([knots, high - least])],
            counts,
            method="lst",
            notion=notion,
            utility=self._utility,
            protocol="exact",
            costs=costs or own,
            classifiers=self,
        )

    def _costs(self, curve: Floats, free: Counts) -> Costs:
        notion, best = self._notion, self._notion.score(free, self._utility)
        levels, lost = curve[0], self._free.utility - curve[1]
        knots, margin = levels, 0.0
        # Otherwise the best classifier is fair in any population, and the constraint never binds.
        if notion.strata.all() or self._free.tolerance or self._utility.max_selection:
            margin = self._sampling_margin(lost[0])
            # The lower bound reaches 0 early, and the upper one only at the gap's own bound.
            ends = (
                np.interp(-margin, -lost, levels),
                max(best.unfairness_high, levels[-1] + ROUNDING),
            )
            knots = np.union1d(levels, ends)
        lost = np.interp(knots, levels, lost)
        vertices = np.array([knots, lost, lost - margin, np.append(lost[:-1] + margin, 0)]).clip(0)
        half = Cost(*(float(np.interp(best.unfairness / 2, knots, line)) for line in vertices[1:]))
        trivial, rows = self._utility.trivial(self._perfect), int(self._perfect.rows.sum())
        return Costs(vertices, half, best, trivial, rows, notion.widest_pair(free))

    def _after(self, left: Optimum, right: Optimum) -> Iterable[Optimum]:
        """The vertices after `left`, up to `right`.

        A concave curve lies between their chord and their tangents. Where the tangents cross, the
        room between the two is largest, and a corner is found exactly. Any other is halved.
        """
        width, error = right.tolerance - left.tolerance, CHORD_ERROR * self._utility.scale
        if width < 1e-6:
            return [right]
        chord, reach = (right.utility - left.utility) / width, width / 2
        if self._notion.is_convex:
            reach = width * (chord - right.slope) / max(left.slope - right.slope, 1e-100)
            if not 0 < reach < width or reach * (left.slope - chord) < error:
                return [right]
        middle = self._optimum(left.tolerance + reach)
        if (
            not self._notion.is_convex
            and abs(middle.utility - left.utility - chord * reach) < error / 2
        ):
            return [middle, right]
        return chain.from_iterable(map(self._after, (left, middle), (middle, right)))

    @cached_property
    def _free(self) -> Optimum:
        if self._utility.max_selection:
            chances = self._solve(None).chances
        else:
            # Of decisions that pay a class the same, it gets its own.
            best = (self._payoffs + 1e-12 * np.eye(len(self._payoffs))).argmax(axis=1)
            chances = np.repeat(np.eye(len(best))[best][:, None], self._shares.shape[1], axis=1)
        counts = self._counts(chances)
        gap = self._notion.unfairness(counts)
        return Optimum(gap if gap > 1e-6 else 0.0, self._utility.value(counts), 0, chances)

    def _optimum(self, tolerance: float) -> Optimum:
        if tolerance >= self._free.tolerance - ROUNDING:
            return self._free
        if tolerance not in self._solved:
            self._solved[tolerance] = self._solve(tolerance)
        return self._solved[tolerance]

    def _solve(self, tolerance: float | None) -> Optimum:
        import cvxpy as cp  # slow to import, and a stored study has no need of it

        from ufate.limits.constraint import priced_decisions, solve, within
        from ufate.limits.oracle_choices import ByCell, ByGroup

        notion, utility = self._notion, self._utility
        kind = ByGroup if utility.name != "payoff" and notion.strata.all() else ByCell
        choices = kind(self._shares, self._payoffs / utility.scale)
        strata = [
            (groups, choices.rates(notion.strata[stratum], groups)[:, priced_decisions(notion)])
            for stratum, groups, _ in notion.comparisons(self._perfect)
        ]
        fair = [] if tolerance is None else within(notion, strata, tolerance)
        constraints = [*fair, *choices.constraints]
        if utility.max_selection:
            constraints.append(choices.decided[utility.positive] <= utility.max_selection)
        solve(cp.Problem(cp.Maximize(choices.worth), constraints))

        found = np.where((found := choices.chances()) > 1e-8, found, 0)
        # A cell with no rows is free, and gets its best decision.
        truthful = np.eye(len(found))[self._payoffs.argmax(axis=1)][:, None]
        found = np.where(
            self._shares[:, :, None] > 0, found / found.sum(axis=2, keepdims=True), truthful
        )
        worth = float(np.einsum("ys,yd,ysd->", self._shares, self._payoffs, found))
        slope = float(fair[0].dual_value) if fair and notion.is_convex else np.nan
        return Optimum(tolerance or 0, worth, slope * utility.scale, found)

    def _counts(self, chances: Floats) -> Counts:
        if self._perfect.by_cluster is None:
            return Counts.plain(self._perfect.rows[:, :, None] * chances)
        y, s = self._task.y.codes[self._rows], self._task.s.codes[self._rows]
        return self._task.counts_of(self._rows, chances[y, s])

    def _sampling_margin(self, parity_cost: float) -> float:
        """How far the costs of the population may lie from those of these rows.

        An oracle's utility moves by no more than its worst error on the rows whose class differs,
        given their group, plus the binomial noise in the groups' shares.
        """
        rates = self._perfect.rates(np.ones(len(self._payoffs), dtype=bool))
        present = ~np.isnan(rates.values[:, 0])
        rows = np.maximum(np.rint(rates.sizes[present].min(axis=1, keepdims=True)), 1)
        # Half a row is added to each cell, so that a small, pure group does not look certain.
        chances = (rates.values[present] * rows + 0.5) / (rows + len(self._payoffs) / 2)
        drawn = np.random.default_rng(0).multinomial(
            rows[:, 0].astype(np.int64), chances, (2000, len(rows))
        )
        differing = (
            np.abs(drawn / rows - chances).sum(axis=2) / 2 @ self._shares.sum(axis=0)[present]
        )
        worst = float(np.ptp(self._payoffs, axis=1).max())
        shares = 1.96 * np.sqrt(max(parity_cost * (worst - parity_cost), 0) / rows.sum())
        return float(np.hypot(worst * np.quantile(differing, 1 - MISS), shares))


def label_space_tradeoff(
    y: Any,
    *,
    sensitive_features: Any,
    notion: str,
    gap: str = "max",
    pos_label: Any = None,
    sample_weight: Any = None,
    clusters: Any = None,
    **options: Any,
) -> Tradeoff:
    """The exact LST of these rows: no classifier scored on them can lie above it.

    The arguments are those of `data_space_tradeoff`.
    """
    design = {"sample_weight": sample_weight, "clusters": clusters}
    task = Task.of(None, y, sensitive_features, pos_label=pos_label, **design).scored_whole()
    asked = Options.of([notion], gap, **options)
    return Oracles(task, "all", asked.notions_of(task)[0], asked.utility_of(task)).tradeoff()
