"""The rules behind the DST: a solution path over tolerances, found without the test rows."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple, Self
from weakref import WeakKeyDictionary

import numpy as np

from ufate.frontier.dual import DualSolver, GroupRates
from ufate.frontier.envelope import on_envelope
from ufate.frontier.levels import with_levels
from ufate.frontier.ordered import sample_of
from ufate.frontier.rule import Multipliers, Rule, row_uniforms, scores_of, softmax
from ufate.frontier.sample import Estimate, Sample
from ufate.inputs.task import Task
from ufate.metrics.counts import Counts
from ufate.metrics.intervals import Floats
from ufate.metrics.notion import FOUR_FIFTHS, Notion
from ufate.metrics.utility import SquaredError, Utility
from ufate.runtime import tracked

# The tolerances that are solved for, as shares of the unconstrained unfairness.
SHARES = (0.9, 0.8, 0.7, 0.6, 0.5, 0.4, 0.32, 0.25, 0.2, 0.15, 0.1, 0.06, 0.03, 0)
CERTAIN = 1e9  # weights this large leave no row undecided
# If taking the likeliest decisions widens a gap by more, a deterministic rule splits its near ties.
MAX_GAP_INCREASE = 0.005
CONSTANT, UNCONSTRAINED = 0, 1  # their places among a path's rules


class _Evaluation(NamedTuple):
    lagrangian: Estimate
    utility: float


@dataclass(frozen=True, eq=False)
class SolutionPath:
    task: Task
    posterior: np.ndarray  # of the task's rows
    notion: Notion
    utility: Utility
    rules: Sequence[Rule]  # the constant rule, the unconstrained one, then ever fairer ones
    origin: "SolutionPath | None" = None  # the path that they were fitted on, if these are new rows

    @classmethod
    def fit(
        cls,
        task: Task,
        posterior: Floats,
        notion: Notion,
        utility: Utility,
        shares: Sequence[float] = SHARES,
    ) -> Self:
        if isinstance(utility, SquaredError):
            utility = with_levels(utility, task, posterior)
        rules: list[Rule] = []  # filled below, since it takes the path to score a rule
        path = cls(task, posterior, notion, utility, rules)
        fitting = path.fitting
        solver = DualSolver(GroupRates(posterior, fitting), fitting)
        n_decisions = utility.payoffs.shape[1]
        shape = (*posterior.shape[1:], n_decisions)
        zeros = Multipliers(
            rates=np.zeros((*notion.kept.shape, n_decisions)), temperature=utility.scale / CERTAIN
        )
        constant = np.eye(n_decisions)[utility.best_constant(fitting.perfect)]
        rules.append(path.scored(np.broadcast_to(CERTAIN * constant, shape).copy(), zeros))
        if utility.max_selection:
            rules.append(path.scored(*solver.solve(tolerance=1)))
        else:
            payoffs = np.broadcast_to(fitting.payoffs[:, None] / utility.scale, shape)
            rules.append(path.scored(CERTAIN * payoffs, zeros))
        tolerances = tolerances_below(notion, path.unconstrained.unfairness, shares)
        for tolerance in tracked(tolerances, f"Solving {notion.name}", "rules", delay=1):
            rules.append(path.scored(*solver.solve(tolerance), tolerance))
        return path

    @property
    def constant(self) -> Rule:
        """The best rule that gives every row the same decision."""
        return self.rules[CONSTANT]

    @property
    def unconstrained(self) -> Rule:
        """The best rule within the budget, however unfair."""
        return self.rules[UNCONSTRAINED]

    @property
    def decisions(self) -> Sequence[Any]:
        """What its rules choose among."""
        if isinstance(self.utility, SquaredError):
            return self.utility.levels.tolist()
        return self.notion.labels

    def sample(self, rows: np.ndarray) -> Sample:
        return sample_of(self.task, rows, self.notion, self.utility)

    def part(self, name: str) -> Sample:
        """The rows of one part, or `all`."""
        if name not in self._parts:
            self._parts[name] = self.sample(self.task.rows(name))
        return self._parts[name]

    @cached_property
    def _parts(self) -> dict[str, Sample]:
        return {}

    @cached_property
    def fitting(self) -> Sample:
        return self.sample(~self.task.rows("test"))

    def scored(self, weights: Floats, multipliers: Multipliers, tolerance: float = np.inf) -> Rule:
        sample = self.fitting
        proba = Rule(weights, multipliers).proba(self.posterior, sample.rows)
        counts = sample.counts(proba)
        met = self.notion.interval(counts).low <= tolerance < np.inf
        # By the posterior, utility rises smoothly with the tolerance. By the labels it jitters,
        # and the envelope would drop good rules by chance.
        expected = np.vdot(self._rewards, proba.T)
        return Rule(
            weights=weights,
            multipliers=multipliers,
            tolerance=tolerance,
            unfairness=tolerance if met else self.notion.unfairness(counts),
            expected_utility=float(expected) / len(proba),
        )

    @cached_property
    def _rewards(self) -> Floats:
        """[decision, fitting row]: the expected payoff, times the row's weight."""
        sample = self.fitting
        payoffs = np.repeat(sample.payoffs[:, None], self.posterior.shape[2], axis=1)
        return scores_of(payoffs, self.posterior, sample.rows) * sample.weights

    def rule_at(self, level: float) -> Rule:
        """Solved for this very tolerance, with no warm start, so it is the same each time."""
        if level >= self.unconstrained.unfairness:
            return self.unconstrained
        for rule in self.rules:
            if rule.tolerance == level:
                return rule
        solver = DualSolver(GroupRates(self.posterior, self.fitting), self.fitting)
        solver.solve((level + self.unconstrained.unfairness) / 2)  # a far step converges slowly
        return self.scored(*solver.solve(level), level)

    def between(self, place: float) -> Rule:
        """The unconstrained rule is at 0, and the fairer ones at 1, 2 and so on. Between two, the
        multipliers are interpolated, which takes no solving."""
        rules = self.fairest_first[::-1]
        mixture = shares_of(rules, range(len(rules)), place)
        share, first = mixture[0]
        if len(mixture) == 1:
            return first
        _, second = mixture[1]
        # Their temperatures may differ, so the first's weights are brought to the second's.
        in_utility = first.weights * first.multipliers.temperature
        weights = share * in_utility / second.multipliers.temperature + (1 - share) * second.weights
        return Rule(weights, second.multipliers)

    def needs_tie_breaking(self, rule: Rule, allowed: float = MAX_GAP_INCREASE) -> bool:
        """Whether giving each row its likeliest decision would make the rule less fair."""
        if self.origin:
            return self.origin.needs_tie_breaking(rule, allowed)
        sample = self.fitting

        def gap(proba: np.ndarray) -> float:
            table = sample.expected_table(self.posterior, proba * sample.weights)
            return self.notion.unfairness(Counts.plain(table))

        randomised = rule.proba(self.posterior, sample.rows).T
        likeliest = np.arange(len(randomised))[:, None] == randomised.argmax(axis=0)
        return gap(likeliest) > gap(randomised) + allowed

    def deterministic(self, rule: Rule) -> Floats:
        """What a deterministic classifier makes of the rule, on the task's rows."""
        uniforms = self.uniforms if self.needs_tie_breaking(rule) else None
        return rule.deterministic(self.posterior, uniforms)

    @cached_property
    def uniforms(self) -> Floats:
        return row_uniforms(self.task.features)

    @cached_property
    def chosen(self) -> list[int]:
        """The places of the rules on the envelope of their expected scores, the fairest first."""
        x, y = np.transpose([(rule.unfairness, rule.expected_utility) for rule in self.rules])
        return on_envelope(x, y, concave=self.notion.is_convex)

    @property
    def fairest_first(self) -> list[Rule]:
        """From the fairest to the unconstrained one."""
        gap = self.unconstrained.unfairness
        fairer = [rule for rule in self.rules[UNCONSTRAINED + 1 :] if rule.tolerance < gap]
        return [*reversed(fairer), self.unconstrained]

    def around(self, level: float) -> list[tuple[float, Rule]]:
        """The two rules whose own tolerances lie around this tolerance, with their shares in it."""
        gap = self.unconstrained.unfairness
        tolerances = [min(rule.tolerance, gap) for rule in self.fairest_first]
        return shares_of(self.fairest_first, tolerances, level)

    def value(self, sample: Sample, level: float) -> Estimate:
        """The best utility within this tolerance, estimated by the rules' Lagrangians."""
        first, *rest = [
            self._evaluated(sample, rule).lagrangian * share for share, rule in self.around(level)
        ]
        return sum(rest, start=first)

    def raw_utility(self, sample: Sample, level: float) -> float:
        """That of the rules for this tolerance, whether or not they meet it on these rows."""
        return sum(
            share * self._evaluated(sample, rule).utility for share, rule in self.around(level)
        )

    def _evaluated(self, sample: Sample, rule: Rule) -> _Evaluation:
        known = self._evaluations.setdefault(sample, {})
        if rule.tolerance not in known:
            proba = rule.proba(self.posterior, sample.rows)
            multipliers = rule.multipliers
            utility = sample.mean_utility(proba)
            lagrangian = utility - sample.penalty(proba, multipliers.rates) + multipliers.support
            if multipliers.selection:
                lagrangian -= sample.selection(proba) * multipliers.selection
            known[rule.tolerance] = _Evaluation(lagrangian, utility.value)
        return known[rule.tolerance]

    @cached_property
    def _evaluations(self) -> WeakKeyDictionary[Sample, dict[float, _Evaluation]]:
        return WeakKeyDictionary()

    def regret(self, level: float, other: np.ndarray) -> float:
        """What the rule would lose of its Lagrangian under our posterior, if it used another."""
        sample = self.fitting
        total = 0.0
        for share, rule in self.around(level):
            scores = scores_of(rule.weights, self.posterior, sample.rows)
            lost = (softmax(scores.copy()) - rule.proba(other, sample.rows).T) * scores
            total += share * rule.multipliers.temperature * (lost @ sample.weights).sum()
        return max(total / len(sample.y), 0.0)

    def slope(self, level: float) -> float:
        return sum(share * rule.multipliers.slope for share, rule in self.around(level))


def shares_of(
    rules: Sequence[Rule], tolerances: Sequence[float], level: float
) -> list[tuple[float, Rule]]:
    """The mixture of one or two neighbouring rules whose tolerances average to `level`."""
    place = float(np.interp(level, tolerances, range(len(rules))))
    first, fraction = divmod(place, 1)
    mixture = [(1 - fraction, rules[int(first)])]
    if fraction > 0:
        mixture.append((fraction, rules[int(first) + 1]))
    return mixture


def tolerances_below(notion: Notion, gap: float, shares: Sequence[float]) -> list[float]:
    """These shares of the gap, from the loosest down. They are rounded, so a user can type them."""
    tolerances = {float(f"{share * gap:.3g}") for share in shares}
    if notion.gap == "ratio" and gap > FOUR_FIFTHS:
        tolerances.add(FOUR_FIFTHS)
    return sorted(tolerances, reverse=True)
