"""The exact label-space trade-off: the best that a classifier can do if told Y and S."""

from collections.abc import Iterable
from functools import cached_property
from itertools import chain, pairwise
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
        self._proba, self._notion = proba, notion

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
        self._task, self._rows, self._notion, self._utility = task, task.rows(part), notion, utility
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
        notion, free = self._notion, self._free
        pieces = 1 if notion.is_convex or not free.tolerance else RATIO_PIECES
        ends = [self._optimum(level) for level in np.linspace(0, free.tolerance, pieces + 1)]
        vertices = (each for pair in pairwise(ends) for each in self._after(*pair))
        phase = f"Solving the LST of {notion.name}"
        optima = [ends[0], *tracked(vertices, phase, "points", delay=2)]
        tolerances, utilities, *_ = zip(*optima, strict=True)
        curve = envelope(tolerances, utilities, notion.is_convex)
        counts = [self._counts(each.proba) for each in optima]
        own = self._costs(curve, counts[-1])
        # Any population's perfect classifier has an accuracy of 1, but not the same mean payoff.
        exact = self._utility.name != "payoff" and not self._utility.max_selection
        low, high = (1, 1) if exact else (own.best.utility_low, own.best.utility_high)
        knots, _, least, most = own.vertices
        return Curve.through(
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
            last = max(best.unfairness_high, levels[-1] + ROUNDING)
            knots = np.union1d(levels, [np.interp(-margin, -lost, levels), last])
        lost = np.interp(knots, levels, lost)
        vertices = np.array([knots, lost, lost - margin, np.append(lost[:-1] + margin, 0)]).clip(0)
        half = Cost(*(float(np.interp(best.unfairness / 2, knots, line)) for line in vertices[1:]))
        trivial, rows = self._utility.trivial(self._perfect), int(self._perfect.rows.sum())
        return Costs(
            vertices, half, best, trivial, rows, widest_pairs(notion, notion.comparisons(free))
        )

    def _after(self, left: Optimum, right: Optimum) -> Iterable[Optimum]:
        """The vertices after `left`, up to `right`.

        A concave curve lies between their chord and their tangents. Where the tangents cross, the
        room between the two is largest, and a corner is found exactly. Any other is halved.
        """
        width, error = right.tolerance - left.tolerance, CHORD_ERROR * self._utility.scale
        if width < 1e-6:
            return [right]
        chord, offset = (right.utility - left.utility) / width, width / 2
        if self._notion.is_convex:
            offset = width * (chord - right.slope) / max(left.slope - right.slope, 1e-100)
            if not 0 < offset < width or offset * (left.slope - chord) < error:
                return [right]
        middle = self._optimum(left.tolerance + offset)
        off_the_chord = abs(middle.utility - left.utility - chord * offset)
        if not self._notion.is_convex and off_the_chord < error / 2:
            return [middle, right]
        return chain.from_iterable(map(self._after, (left, middle), (middle, right)))

    @cached_property
    def _free(self) -> Optimum:
        if self._utility.max_selection:
            proba = self._solve(None).proba
        else:
            # Of decisions that pay a class the same, it gets its own.
            best = (self._payoffs + 1e-12 * np.eye(len(self._payoffs))).argmax(axis=1)
            proba = np.repeat(np.eye(len(best))[best][:, None], self._shares.shape[1], axis=1)
        counts = self._counts(proba)
        gap = self._notion.unfairness(counts)
        return Optimum(gap if gap > 1e-6 else 0.0, self._utility.value(counts), 0, proba)

    def _optimum(self, tolerance: float) -> Optimum:
        if tolerance >= self._free.tolerance - ROUNDING:
            return self._free
        if tolerance not in self._solved:
            self._solved[tolerance] = self._solve(tolerance)
        return self._solved[tolerance]

    def _solve(self, tolerance: float | None) -> Optimum:
        notion, utility = self._notion, self._utility
        kind = ByGroup if utility.name != "payoff" and notion.strata.all() else ByCell
        choices = kind(self._shares, self._payoffs / utility.scale)
        free = notion.free_rates(len(notion.labels)).argmax(axis=0).tolist()  # their decisions
        members = notion.groups.members
        strata = [
            (own, choices.rates(notion.strata[stratum], members[own])[:, free])
            for stratum, own, *_ in notion.comparisons(self._perfect)
        ]
        fair = [] if tolerance is None else within(notion, strata, tolerance)
        constraints = [*fair, *choices.constraints]
        if utility.max_selection:
            constraints.append(choices.decided[utility.positive] <= utility.max_selection)
        solve(cp.Problem(cp.Maximize(choices.objective), constraints))

        found = np.where((found := choices.proba()) > 1e-8, found, 0)
        # A cell with no rows is free, and gets its best decision.
        truthful = np.eye(len(found))[self._payoffs.argmax(axis=1)][:, None]
        found = np.where(
            self._shares[:, :, None] > 0, found / found.sum(axis=2, keepdims=True), truthful
        )
        objective = float(np.einsum("ys,yd,ysd->", self._shares, self._payoffs, found))
        slope = float(np.sum(fair[0].dual_value)) if fair and notion.is_convex else np.nan
        return Optimum(tolerance or 0, objective, slope * utility.scale, found)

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
        shares = 1.96 * np.sqrt(max(parity_cost * (worst - parity_cost), 0) / rows.sum())
        return float(np.hypot(worst * np.quantile(differing, 1 - ALPHA), shares))


class ByCell:
    """The programme's variables: the probability of each decision in each (class, group) cell."""

    def __init__(self, shares: Floats, payoffs: Floats) -> None:
        self._shares, self._proba = shares, cp.Variable((shares.size, len(shares)), nonneg=True)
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
    """If no error pays and the rates are over all classes, a group's errors can be pooled. So it
    only chooses how much of each group gets each decision rightly, and how much wrongly."""

    def __init__(self, shares: Floats, payoffs: Floats) -> None:
        self._sizes = sizes = shares.sum(axis=0)
        self._truly = (shares / sizes.clip(1e-100)).T
        self._right, self._wrong = (cp.Variable(self._truly.shape, nonneg=True) for _ in range(2))
        # Under the balanced utility, a class without rows has a boundless payoff.
        self.objective = sizes @ self._right @ (np.diag(payoffs) * shares.any(axis=1))
        self.decided = sizes @ (rates := self._right + self._wrong)
        self.constraints = [self._right <= self._truly, cp.sum(rates, axis=1) == 1]

    def rates(self, stratum: np.ndarray, members: np.ndarray) -> cp.Expression:
        parts = members * self._sizes / (members @ self._sizes)[:, None]
        return sparse.csr_array(parts) @ (self._right + self._wrong)

    def proba(self) -> Floats:
        kept = (self._right.value / self._truly.clip(1e-100)).clip(0, 1).T[:, :, None]
        wrong = self._wrong.value.clip(1e-100)
        return kept * np.eye(len(kept))[:, None] + (1 - kept) * wrong / wrong.sum(1, keepdims=True)
