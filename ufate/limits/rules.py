"""The rules behind the DST: a ladder of tolerances, solved without the test rows."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple, Self
from weakref import WeakKeyDictionary

import numpy as np

from ufate.core.counts import Counts
from ufate.core.intervals import Floats
from ufate.core.notion import Notion
from ufate.core.progress import tracked
from ufate.core.task import Task
from ufate.core.utility import Utility
from ufate.limits.chances import expected_table, scores_of, softmax
from ufate.limits.envelope import on_envelope
from ufate.limits.lots import drawn, lots_by_values
from ufate.limits.sample import Estimate, Prices, Sample

if TYPE_CHECKING:
    from ufate.limits.prices import PriceSolver

# The tolerances that are solved for, as shares of the unconstrained unfairness.
SHARES = (0.9, 0.8, 0.7, 0.6, 0.5, 0.4, 0.32, 0.25, 0.2, 0.15, 0.1, 0.06, 0.03, 0)
FOUR_FIFTHS = 0.2  # as a tolerance of the ratio
CERTAIN = 1e9  # weights this large draw no lots
LEAST_SLIP = 0.005  # of unfairness, for which a deterministic rule splits its near ties


class Rule(NamedTuple):
    """Decides ŷ with a chance proportional to exp Σ weights[y, s, ŷ] · p(y, s | x)."""

    weights: Floats
    prices: Prices
    aim: float = np.inf  # the tolerance that it was solved for
    # What it does on the rows that it was fitted to. A miss within noise counts as its aim.
    tolerance: float = np.nan
    expected_utility: float = np.nan

    def chances(self, posterior: np.ndarray, rows: np.ndarray | None = None) -> Floats:
        """[row, decision], of the marked rows or of all."""
        return scores_of(self.weights, posterior, rows, softmax).T

    def settled(self, posterior: Floats, lots: Floats | None = None) -> Floats:
        """Chances of 0 and 1: for the likeliest decision, or for the one that a row's lot draws."""
        chances = self.chances(posterior)
        decisions = chances.argmax(axis=1) if lots is None else drawn(chances, lots)
        return np.eye(chances.shape[1])[decisions]


@dataclass(frozen=True, eq=False)
class Ladder:
    task: Task
    posterior: np.ndarray  # of the task's rows
    notion: Notion
    utility: Utility
    rules: Sequence[Rule]  # the constant rule, the unconstrained one, then ever fairer ones

    @classmethod
    def fit(
        cls,
        task: Task,
        posterior: Floats,
        notion: Notion,
        utility: Utility,
        shares: Sequence[float] = SHARES,
    ) -> Self:
        ladder = cls(task, posterior, notion, utility, rules := [])
        fitting, shape = ladder.fitting, (*posterior.shape[1:], len(notion.classes))
        solver = ladder.solver()
        unpriced = Prices(np.zeros((len(notion.strata), *shape[1:])), utility.scale / CERTAIN)
        constant = np.eye(shape[0])[utility.best_constant(fitting.perfect)]
        rules.append(ladder.scored(np.broadcast_to(CERTAIN * constant, shape).copy(), unpriced))
        if utility.max_selection:
            rules.append(ladder.scored(*solver.solve(1)))
        else:
            payoffs = np.broadcast_to(fitting.payoffs[:, None] / utility.scale, shape)
            rules.append(ladder.scored(CERTAIN * payoffs, unpriced))
        gap = rules[1].tolerance
        # Rounded, so that a user can type them.
        aims = {float(f"{share * gap:.3g}") for share in shares}
        aims |= {FOUR_FIFTHS} if notion.gap == "ratio" and shares and gap > FOUR_FIFTHS else set()
        for aim in tracked(sorted(aims, reverse=True), f"Solving {notion.name}", "rules", delay=1):
            rules.append(ladder.scored(*solver.solve(aim), aim))
        return ladder

    def sample(self, rows: np.ndarray) -> Sample:
        return Sample(self.task, rows, self.notion, self.utility)

    @cached_property
    def fitting(self) -> Sample:
        return self.sample(~self.task.rows("test"))

    def solver(self) -> "PriceSolver":
        from ufate.limits.prices import PriceSolver  # cvxpy is slow to import

        return PriceSolver(self.posterior, self.fitting)

    def scored(self, weights: Floats, prices: Prices, aim: float = np.inf) -> Rule:
        sample = self.fitting
        chances = Rule(weights, prices).chances(self.posterior, sample.rows)
        counts = sample.counts(chances)
        met = self.notion.interval(counts).low <= aim < np.inf
        # By the posterior, utility rises smoothly with the tolerance. By the labels it jitters,
        # and the envelope would drop good rules by chance.
        expected = np.vdot(self._rewards, chances.T)
        tolerance = aim if met else self.notion.unfairness(counts)
        return Rule(weights, prices, aim, tolerance, float(expected) / len(chances))

    @cached_property
    def _rewards(self) -> Floats:
        """[decision, fitting row]: the expected payoff, times the row's weight."""
        sample = self.fitting
        payoffs = np.repeat(sample.payoffs[:, None], self.posterior.shape[2], axis=1)
        return scores_of(payoffs, self.posterior, sample.rows) * sample.weights

    def rule_at(self, level: float) -> Rule:
        """Solved for this very tolerance, from no earlier prices, so it is the same each time."""
        if level >= self.rules[1].tolerance:
            return self.rules[1]
        known = (rule for rule in self.rules if rule.aim == level)
        if found := next(known, None):
            return found
        solver = self.solver()
        solver.solve((level + self.rules[1].tolerance) / 2)  # a far step converges slowly
        return self.scored(*solver.solve(level), level)

    def needs_lots(self, rule: Rule) -> bool:
        """Whether giving each row its likeliest decision would make the rule less fair."""
        sample = self.fitting
        chances = rule.chances(self.posterior, sample.rows).T
        with_lots, without = (
            Counts.plain(expected_table(self.posterior, sample.rows, own * sample.weights))
            for own in (chances, np.arange(len(chances))[:, None] == chances.argmax(axis=0))
        )
        return self.notion.unfairness(without) > self.notion.unfairness(with_lots) + LEAST_SLIP

    def settled(self, rule: Rule) -> Floats:
        """What a deterministic classifier makes of the rule, on the task's rows."""
        return rule.settled(self.posterior, self._lots if self.needs_lots(rule) else None)

    @cached_property
    def _lots(self) -> Floats:
        return lots_by_values(self.task.features)

    @cached_property
    def chosen(self) -> list[int]:
        """Those on the envelope of what is expected of them, from the fairest to the best."""
        x, y = np.transpose([(rule.tolerance, rule.expected_utility) for rule in self.rules])
        return on_envelope(x, y, concave=self.notion.is_convex)

    @property
    def rungs(self) -> list[Rule]:
        """From the fairest to the unconstrained one."""
        free, *fair = self.rules[1:]
        return [*(rule for rule in reversed(fair) if rule.aim < free.tolerance), free]

    def around(self, level: float) -> list[tuple[float, Rule]]:
        """The two rules whose aims lie around this tolerance, with their shares in it."""
        aims = [min(rule.aim, self.rules[1].tolerance) for rule in self.rungs]
        return shares_of(self.rungs, aims, level)

    def reach(self, sample: Sample, level: float) -> Estimate:
        """The utility within this tolerance. Each rule is moved onto its aim at its own prices."""
        parts = (self._reached(sample, rule)[0] * share for share, rule in self.around(level))
        return sum(parts, next(parts))

    def unpriced(self, sample: Sample, level: float) -> float:
        """The utility of the rules for this tolerance, wherever they land."""
        return sum(share * self._reached(sample, rule)[1] for share, rule in self.around(level))

    def _reached(self, sample: Sample, rule: Rule) -> tuple[Estimate, float]:
        known = self._known.setdefault(sample, {})
        if rule.aim not in known:
            chances, prices = rule.chances(self.posterior, sample.rows), rule.prices
            worth = sample.worth(chances)
            moved = worth - sample.charge(chances, prices.rates) + prices.allowance
            if prices.selection:
                moved -= sample.selection(chances) * prices.selection
            known[rule.aim] = moved, worth.value
        return known[rule.aim]

    @cached_property
    def _known(self) -> WeakKeyDictionary[Sample, dict[float, tuple[Estimate, float]]]:
        return WeakKeyDictionary()

    def regret(self, level: float, other: np.ndarray) -> float:
        """What the rule would lose, by our posterior and at its prices, if it went by another."""
        sample, total = self.fitting, 0.0
        for share, rule in self.around(level):
            ours = scores_of(rule.weights, self.posterior, sample.rows)
            lost = (softmax(ours.copy()) - rule.chances(other, sample.rows).T) * ours
            total += share * rule.prices.temperature * (lost @ sample.weights).sum()
        return max(total / len(sample.y), 0.0)

    def slope(self, level: float) -> float:
        return sum(share * rule.prices.slope for share, rule in self.around(level))


def shares_of(
    rules: Sequence[Rule], tolerances: Sequence[float], level: float
) -> list[tuple[float, Rule]]:
    first, part = divmod(float(np.interp(level, tolerances, range(len(rules)))), 1)
    shares = zip((1 - part, part), rules[int(first) :], strict=False)
    return [(share, rule) for share, rule in shares if share]
