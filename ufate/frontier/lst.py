"""The exact label-space trade-off: the best that a classifier can do if told Y and S."""

from collections.abc import Iterator
from functools import cached_property
from itertools import pairwise
from typing import Any, NamedTuple

import cvxpy as cp
import numpy as np
from scipy import sparse

from ufate.checks import check_lengths
from ufate.frontier.classifier import RandomisedClassifier
from ufate.frontier.constraint import solve, within
from ufate.frontier.curve import Classifiers, Cost, Costs, Curve
from ufate.frontier.envelope import envelope
from ufate.inputs.frames import check_aligned
from ufate.inputs.labels import recode_classes, recode_groups
from ufate.inputs.task import Task
from ufate.metrics.counts import Counts
from ufate.metrics.intervals import ALPHA, ROUNDING, Floats
from ufate.metrics.notion import Notion
from ufate.metrics.pairs import widest_pairs
from ufate.metrics.utility import Utility
from ufate.runtime import tracked

CHORD_ERROR = 1e-4  # how far the lines between the vertices may lie below the exact curve
RATIO_PIECES = 8  # a curve in the ratio is split into these before its chords are tested


class Optimum(NamedTuple):
    tolerance: float
    utility: float
    slope: float
    proba: Floats  # [class, group, decision]


class Oracle(RandomisedClassifier):
    """Is told each row's class and group, and errs only where fairness demands it."""

    def __init__(self, proba: Floats, notion: Notion, seed: int) -> None:
        super().__init__(notion.labels, seed)
        self._proba = proba
        self._notion = notion

    def predict_proba(self, y: Any, *, sensitive_features: Any) -> Floats:
        check_aligned({"y": y, "sensitive_features": sensitive_features})
        classes = recode_classes(y, self._notion.labels)
        known = self._notion.groups
        groups = recode_groups(sensitive_features, known.subgroups, known.columns)
        check_lengths(y=classes, sensitive_features=groups)
        return self._proba[classes, groups]

    def predict(self, y: Any, *, sensitive_features: Any) -> np.ndarray:
        return self._draw(self.predict_proba(y, sensitive_features=sensitive_features))


class Oracles(Classifiers):
    """Solves the programme at the level asked for, so it is exact on these rows."""

    def __init__(self, task: Task, part: str, notion: Notion, utility: Utility) -> None:
        self._task = task
        self._rows = task.rows(part)
        self._notion = notion
        self._utility = utility
        self._perfect = task.perfect(self._rows)
        self._payoffs = utility.matrix(self._perfect)
        self._shares = self._perfect.table.sum(axis=2) / self._perfect.table.sum()
        self._solved: dict[float, Optimum] = {}

    def at(
        self, level: float, *, seed: int, deterministic: bool | None, cautious: bool | None
    ) -> Oracle:
        if deterministic or cautious:
            raise ValueError("The LST's classifier is exact on these rows, and must be randomised.")
        proba = self._optimum(level).proba
        return Oracle(proba, self._notion, seed)

    def exact_utility(self, levels: Floats) -> Floats:
        return np.vectorize(lambda level: self._optimum(level).utility, otypes=[float])(levels)

    def tradeoff(self, costs: Costs | None = None) -> Curve:
        """Without `costs`, they are those of these rows."""
        optima = self._vertices()
        tolerances = [optimum.tolerance for optimum in optima]
        utilities = [optimum.utility for optimum in optima]
        curve = envelope(tolerances, utilities, self._notion.is_convex)
        counts = [self._counts(optimum.proba) for optimum in optima]
        costs_here = self._costs(curve, counts[-1])
        # Any population's perfect classifier has an accuracy of 1, but not the same mean payoff.
        if self._utility.name == "payoff" or self._utility.max_selection:
            best_low, best_high = costs_here.best.utility_low, costs_here.best.utility_high
        else:
            best_low = best_high = 1
        knots, _, cost_low, cost_high = costs_here.vertices
        lower_edge = np.array([knots, best_low - cost_high])
        upper_edge = np.array([knots, best_high - cost_low])
        return Curve.through(
            [curve, lower_edge, upper_edge],
            counts,
            method="lst",
            notion=self._notion,
            utility=self._utility,
            protocol="exact",
            costs=costs_here if costs is None else costs,
            classifiers=self,
        )

    def _vertices(self) -> list[Optimum]:
        """From parity to the unconstrained optimum."""
        gap = self._unconstrained.tolerance
        n_pieces = 1 if self._notion.is_convex or gap == 0 else RATIO_PIECES
        ends = [self._optimum(level) for level in np.linspace(0, gap, n_pieces + 1)]
        later = (vertex for left, right in pairwise(ends) for vertex in self._after(left, right))
        phase = f"Solving the LST of {self._notion.name}"
        return [ends[0], *tracked(later, phase, "points", delay=2)]

    def _costs(self, curve: Floats, unconstrained: Counts) -> Costs:
        notion = self._notion
        best = notion.score(unconstrained, self._utility)
        levels, heights = curve
        lost = self._unconstrained.utility - heights
        can_bind = (
            notion.strata.all() or self._unconstrained.tolerance > 0 or self._utility.max_selection
        )
        if can_bind:
            margin = self._sampling_margin(parity_cost=lost[0])
            # The lower bound reaches 0 early, and the upper one only at the gap's own bound.
            last = max(best.unfairness_high, levels[-1] + ROUNDING)
            knots = np.union1d(levels, [np.interp(-margin, -lost, levels), last])
        else:  # the best classifier is fair in any population
            margin = 0.0
            knots = levels
        cost = np.interp(knots, levels, lost)
        vertices = np.array([knots, cost, cost - margin, np.append(cost[:-1] + margin, 0)]).clip(0)
        half = Cost(*(float(np.interp(best.unfairness / 2, knots, line)) for line in vertices[1:]))
        return Costs(
            vertices=vertices,
            half=half,
            best=best,
            trivial=self._utility.trivial(self._perfect),
            rows=int(self._perfect.rows.sum()),
            pairs=widest_pairs(notion, notion.comparisons(unconstrained)),
        )

    def _after(self, left: Optimum, right: Optimum) -> Iterator[Optimum]:
        """The vertices after `left`, up to `right`.

        A concave curve lies between their chord and their tangents. It is split where the tangents
        cross: the room between the two is largest there, and a corner is found exactly. A curve
        that need not be concave is split in half.
        """
        width = right.tolerance - left.tolerance
        if width < 1e-6:
            yield right
            return
        max_error = CHORD_ERROR * self._utility.scale
        chord = (right.utility - left.utility) / width
        if self._notion.is_convex:
            offset = width * (chord - right.slope) / max(left.slope - right.slope, 1e-100)
            if not 0 < offset < width or offset * (left.slope - chord) < max_error:
                yield right
                return
        else:
            offset = width / 2
        middle = self._optimum(left.tolerance + offset)
        off_the_chord = abs(middle.utility - left.utility - chord * offset)
        if not self._notion.is_convex and off_the_chord < max_error / 2:
            yield from (middle, right)
        else:
            yield from self._after(left, middle)
            yield from self._after(middle, right)

    @cached_property
    def _unconstrained(self) -> Optimum:
        if self._utility.max_selection:
            proba = self._solve(None).proba
        else:
            # If several decisions pay a class the same, it gets the true one.
            best = (self._payoffs + 1e-12 * np.eye(len(self._payoffs))).argmax(axis=1)
            proba = np.repeat(np.eye(len(best))[best][:, None], self._shares.shape[1], axis=1)
        counts = self._counts(proba)
        gap = self._notion.unfairness(counts)
        return Optimum(
            tolerance=gap if gap > 1e-6 else 0.0,
            utility=self._utility.value(counts),
            slope=0,
            proba=proba,
        )

    def _optimum(self, tolerance: float) -> Optimum:
        if tolerance >= self._unconstrained.tolerance - ROUNDING:
            return self._unconstrained
        if tolerance not in self._solved:
            self._solved[tolerance] = self._solve(tolerance)
        return self._solved[tolerance]

    def _solve(self, tolerance: float | None) -> Optimum:
        """Without a tolerance, only the budget constrains it."""
        notion, utility = self._notion, self._utility
        kind = ByGroup if utility.name != "payoff" and notion.strata.all() else ByCell
        choices = kind(self._shares, self._payoffs / utility.scale)
        free_decisions = notion.free_rates(len(notion.labels)).argmax(axis=0).tolist()
        strata = []
        for stratum, groups, *_ in notion.comparisons(self._perfect):
            rates = choices.rates(notion.strata[stratum], notion.groups.members[groups])
            strata.append((groups, rates[:, free_decisions]))
        fair = [] if tolerance is None else within(notion, strata, tolerance)
        constraints = [*fair, *choices.constraints]
        if utility.max_selection:
            constraints.append(choices.decided[utility.positive] <= utility.max_selection)
        solve(cp.Problem(cp.Maximize(choices.objective), constraints))

        proba = self._cleaned(choices.proba())
        slope = float(np.sum(fair[0].dual_value)) if fair and notion.is_convex else np.nan
        return Optimum(
            tolerance=tolerance or 0,
            utility=float(np.einsum("ys,yd,ysd->", self._shares, self._payoffs, proba)),
            slope=slope * utility.scale,
            proba=proba,
        )

    def _cleaned(self, proba: Floats) -> Floats:
        """Without the solver's rounding errors. A cell with no rows gets its best decision."""
        proba = np.where(proba > 1e-8, proba, 0)
        best = np.eye(len(proba))[self._payoffs.argmax(axis=1)][:, None]
        has_rows = self._shares[:, :, None] > 0
        return np.where(has_rows, proba / proba.sum(axis=2, keepdims=True), best)

    def _counts(self, proba: Floats) -> Counts:
        if self._perfect.by_cluster is None:
            return Counts.plain(self._perfect.rows[:, :, None] * proba)
        y, s = self._task.y.codes[self._rows], self._task.s.codes[self._rows]
        return self._task.counts_of(self._rows, proba[y, s])

    def _sampling_margin(self, parity_cost: float) -> float:
        """How far the costs of the population may lie from those of these rows.

        An oracle's utility moves by no more than its worst error on the rows whose class differs,
        given their group, plus the binomial noise in the groups' shares.
        """
        rates = self._perfect.rates(np.ones(len(self._payoffs), dtype=bool))
        present = ~np.isnan(rates.values[:, 0])
        rows = np.maximum(np.rint(rates.sizes[present].min(axis=1, keepdims=True)), 1)
        # Half a row is added to each cell, so that a small, pure group does not look certain.
        proba = (rates.values[present] * rows + 0.5) / (rows + len(self._payoffs) / 2)
        drawn = np.random.default_rng(0).multinomial(
            rows[:, 0].astype(np.int64), proba, (2000, len(rows))
        )
        differing = np.abs(drawn / rows - proba).sum(axis=2) / 2 @ self._shares.sum(axis=0)[present]
        worst = float(np.ptp(self._payoffs, axis=1).max())
        from_classes = worst * np.quantile(differing, 1 - ALPHA)
        from_shares = 1.96 * np.sqrt(max(parity_cost * (worst - parity_cost), 0) / rows.sum())
        return float(np.hypot(from_classes, from_shares))


class ByCell:
    """The programme's variables: the probability of each decision in each (class, group) cell."""

    def __init__(self, shares: Floats, payoffs: Floats) -> None:
        self._shares = shares
        self._proba = cp.Variable((shares.size, len(shares)), nonneg=True)
        gains = shares.reshape(-1, 1) * np.repeat(payoffs, shares.shape[1], axis=0)
        self.objective = cp.sum(cp.multiply(gains, self._proba))
        self.decided = shares.ravel() @ self._proba  # the share of all rows, by decision
        self.constraints = [cp.sum(self._proba, axis=1) == 1]

    def rates(self, stratum: np.ndarray, members: np.ndarray) -> cp.Expression:
        """[group, decision], among the classes that `stratum` marks."""
        among = (members[:, None] * self._shares * stratum[:, None]).reshape(len(members), -1)
        return sparse.csr_array(among / among.sum(axis=1, keepdims=True)) @ self._proba

    def proba(self) -> Floats:
        """[class, group, decision], once it is solved."""
        return self._proba.value.reshape(*self._shares.shape, -1)


class ByGroup:
    """Fewer variables: the share of each group that gets each decision rightly, and wrongly.

    A group's errors can be pooled like this if no error pays and the rates are over all classes.
    """

    def __init__(self, shares: Floats, payoffs: Floats) -> None:
        self._sizes = shares.sum(axis=0)
        self._base_rates = (shares / self._sizes.clip(1e-100)).T  # [group, class]
        self._right = cp.Variable(self._base_rates.shape, nonneg=True)
        self._wrong = cp.Variable(self._base_rates.shape, nonneg=True)
        # Under the balanced utility, a class without rows has a boundless payoff.
        gains = np.where(shares.any(axis=1), np.diag(payoffs), 0)
        self.objective = self._sizes @ self._right @ gains
        rates = self._right + self._wrong
        self.decided = self._sizes @ rates
        self.constraints = [self._right <= self._base_rates, cp.sum(rates, axis=1) == 1]

    def rates(self, stratum: np.ndarray, members: np.ndarray) -> cp.Expression:
        parts = members * self._sizes / (members @ self._sizes)[:, None]
        return sparse.csr_array(parts) @ (self._right + self._wrong)

    def proba(self) -> Floats:
        kept = (self._right.value / self._base_rates.clip(1e-100)).clip(0, 1).T[:, :, None]
        wrong = self._wrong.value.clip(1e-100)
        return kept * np.eye(len(kept))[:, None] + (1 - kept) * wrong / wrong.sum(1, keepdims=True)
