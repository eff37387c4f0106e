"""The tight data-space trade-off: classifiers of X alone, scored on held-out rows."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np
from scipy.special import softmax

from ufate.core import DEFAULT_NOTIONS
from ufate.core.counts import Counts
from ufate.core.intervals import Floats
from ufate.core.labels import (
    as_frame,
)
from ufate.core.notion import Notion
from ufate.core.task import Task
from ufate.limits.envelope import concave_fit, envelope, on_envelope
from ufate.limits.posterior.model import Posterior
from ufate.limits.tradeoff import Classifiers, Lottery, Tradeoff

# The tolerances that are solved for, as shares of the unconstrained unfairness.
SHARES = (0.9, 0.8, 0.7, 0.6, 0.5, 0.4, 0.32, 0.25, 0.2, 0.15, 0.1, 0.06, 0.03, 0)
CERTAIN = 1e9  # weights this large draw no lots


class Rule(NamedTuple):
    """Decides ŷ with a chance proportional to exp Σ weights[y, s, ŷ] · p(y, s | x).

    Its tolerance and expected accuracy are known without the test rows.
    """

    weights: Floats
    tolerance: float = np.nan
    expected_accuracy: float = np.nan

    def chances(self, posterior: Floats) -> Floats:
        """[row, decision]"""
        # Over the first axis, which is several times faster than over a short last one.
        return softmax(np.tensordot(self.weights, posterior, ((0, 1), (1, 2))), axis=0).T


class RuleClassifier(Lottery):
    """Predicts from X alone."""

    def __init__(self, rules: "Rules", level: float, seed: int) -> None:
        super().__init__(rules.notion.classes, seed)
        self._posterior, self._shares = rules.posterior, rules.shares_at(level)

    def predict_proba(self, X: Any) -> Floats:
        """The chance of each decision, in the order of `classes_`. Not the chance of the class."""
        posterior = self._posterior(as_frame(X, "X"))
        return np.sum([share * rule.chances(posterior) for share, rule in self._shares], axis=0)

    def predict(self, X: Any) -> np.ndarray:
        return self._draw(self.predict_proba(X))


@dataclass(frozen=True, eq=False)
class Rules(Classifiers):
    task: Task
    posterior: Posterior
    notion: Notion
    candidates: Sequence[Rule]  # the constant rule, the unconstrained one, then one a tolerance

    @classmethod
    def fit(cls, task: Task, posterior: Posterior, notion: Notion) -> Self:
        from ufate.limits.prices import GroupRates, PriceSolver  # cvxpy is slow to import

        fitting, (_, n_classes, n_groups) = ~task.rows("test"), posterior.rows.shape
        chances, y, s = posterior.rows[fitting], task.y.take(fitting), task.s.take(fitting)
        rates = GroupRates(chances, y.codes, s.codes, notion.strata)

        def rule(weights: Floats, aim: float = np.inf) -> Rule:
            decided = Rule(weights).chances(chances)
            score = notion.score(Counts.of(y, s, decided))
            # A rule that misses its aim by no more than noise has met it.
            tolerance = aim if score.unfairness_low <= aim < np.inf else score.unfairness
            # By the posterior, accuracy rises smoothly with the tolerance. By the labels it
            # jitters, and the envelope would drop good rules by chance.
            return Rule(weights, tolerance, float(np.vdot(rates.reward.T, decided) / len(y)))

        truthful = CERTAIN * np.eye(n_classes)
        constant = rule(np.tile(truthful[np.bincount(y.codes).argmax()], (n_classes, n_groups, 1)))
        free = rule(np.repeat(truthful[:, None], n_groups, axis=1))
        solver = PriceSolver(rates, notion.gap)
        fair = [rule(solver.weights(aim), aim) for aim in free.tolerance * np.array(SHARES)]
        return cls(task, posterior, notion, [constant, free, *fair])

    @cached_property
    def chosen(self) -> list[int]:
        """Those on the envelope of what is expected of them, from the fairest to the best."""
        return on_envelope(*np.transpose([rule[1:] for rule in self.candidates]))

    @property
    def test_rows(self) -> np.ndarray:  # type: ignore[override]
        return self.task.rows("test")

    def counts(self, index: int, part: str) -> Counts:
        return self.task.counts(self.candidates[index].chances(self.posterior.rows), part)

    def shares_at(self, level: float) -> list[tuple[float, Rule]]:
        """Lots between the two chosen rules around this tolerance. The test rows have no say."""
        rules = [self.candidates[index] for index in self.chosen]
        tolerances = [rule.tolerance for rule in rules]
        shares = (float(np.interp(level, tolerances, one)) for one in np.eye(len(rules)))
        return [(share, rule) for share, rule in zip(shares, rules, strict=True) if share]

    def at(self, level: float, seed: int) -> RuleClassifier:
        return RuleClassifier(self, level, seed)

    def tradeoff(self) -> Tradeoff:
        return self.through([self.counts(index, "test") for index in range(len(self.candidates))])

    def through(self, scored: Sequence[Counts]) -> Tradeoff:
        """The curve from the constant rule through the chosen ones, given every rule's counts."""
        counts = [scored[index] for index in dict.fromkeys([0, *self.chosen])]
        scores = np.array([self.notion.score(each) for each in counts])
        accuracy, unfairness, least, most, fairest, unfairest = scores.T
        unfairest[0] = 0  # fair by construction, not by the luck of a sample
        # The band runs from every rule at its worst to every rule at its best.
        band = envelope(unfairest, least), envelope(fairest, most)
        # If a rule met a tolerance of 0, whatever lies left of all the chosen ones is noise.
        fair_at = float(unfairness[-len(self.chosen) :].min())
        lines = [concave_fit(unfairness, accuracy), *band]
        return Tradeoff.through("dst", self.notion, lines, counts, self, fair_at)


def data_space_tradeoff(
    X: Any,
    y: Any,
    *,
    sensitive_features: Any,
    notion: str,
    gap: str = "max",
    seed: int = 0,
    pos_label: Any = None,
    test_rows: Any = 0.3,
    n_jobs: int = -1,
) -> Tradeoff:
    """The best accuracy that a classifier reaches from X alone, within each level of unfairness.

    Args:
        X: A table, with any mix of numeric and categorical columns and missing values, or a
            matrix of stored features. It holds the sensitive columns only if you put them there.
        y, sensitive_features, notion, gap, pos_label: As for `unfairness`.
        seed: Fixes the split and the models.
        test_rows: The share of rows to hold out and score, or a boolean for each row.
        n_jobs: The number of processes, or −1 for all cores. It does not change the result.
    """
    return data_space_tradeoffs(
        X,
        y,
        sensitive_features=sensitive_features,
        notions=[notion],
        gap=gap,
        seed=seed,
        pos_label=pos_label,
        test_rows=test_rows,
        n_jobs=n_jobs,
    )[notion]


def data_space_tradeoffs(
    X: Any,
    y: Any,
    *,
    sensitive_features: Any,
    notions: Sequence[str] = DEFAULT_NOTIONS,
    gap: str = "max",
    seed: int = 0,
    pos_label: Any = None,
    test_rows: Any = 0.3,
    n_jobs: int = -1,
) -> dict[str, Tradeoff]:
    """`data_space_tradeoff` for several notions, at little more than the cost of one."""
    task = Task.of(X, y, sensitive_features, pos_label, test_rows, seed)
    names = [notions] if isinstance(notions, str) else notions
    asked = [Notion.of(name, task.y, task.s, positive=task.positive, gap=gap) for name in names]
    posterior = Posterior.fit(task, seed=seed, n_jobs=n_jobs)
    return {notion.name: Rules.fit(task, posterior, notion).tradeoff() for notion in asked}
