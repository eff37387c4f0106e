"""The classifiers that make up the tight data-space curve, chosen without the test rows."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ufate.data.task import Task
from ufate.fairness.counts import Floats, expected_counts
from ufate.fairness.measure import Measure
from ufate.frontier.curves import envelope, envelope_members
from ufate.frontier.rates import GroupRates
from ufate.frontier.rules import Programme, Rule

# The tolerances that are solved for, as shares of the unconstrained unfairness.
SHARES = (0.9, 0.8, 0.7, 0.6, 0.5, 0.4, 0.32, 0.25, 0.2, 0.15, 0.1, 0.06, 0.03, 0)


@dataclass(frozen=True, eq=False)
class Member:
    """A classifier. Its tolerance and expected accuracy are known without the test rows."""

    tolerance: float
    expected_accuracy: float
    validation: Floats  # counts
    test: Floats
    rule: Rule | None = None


def rule_members(task: Task, posterior: Floats, measure: Measure) -> list[Member]:
    """The constant classifier, the unconstrained one, and a rule for each tolerance."""
    (_, n_classes, n_groups), fitting = posterior.shape, ~task.rows("test")
    y, s = task.y.codes, task.s.codes
    rates = GroupRates(posterior[fitting], y[fitting], s[fitting], measure.strata)

    def member(rule: Rule, aim: float = np.inf) -> Member:
        chances = rule.chances(posterior)
        fitted, validation, test = (
            expected_counts(y[rows], s[rows], chances[rows], n_groups)
            for rows in (fitting, task.rows("validation"), ~fitting)
        )
        score = measure.score(fitted)
        # A rule that misses its aim by no more than noise has met it.
        tolerance = aim if score.unfairness_low <= aim < np.inf else score.unfairness
        # By the posterior, accuracy rises smoothly with the tolerance. By the labels it jitters,
        # and the envelope would drop good rules by chance.
        accuracy = np.vdot(rates.reward.T, chances[fitting]) / fitting.sum()
        return Member(tolerance, float(accuracy), validation, test, rule)

    constant = member(Rule.constant(n_classes, n_groups, int(np.bincount(y[fitting]).argmax())))
    free = member(Rule.likeliest(n_classes, n_groups))
    programme = Programme(rates, measure.gap)
    aims = [share * free.tolerance for share in SHARES]
    return [constant, free, *(member(programme.rule(aim), aim) for aim in aims)]


def outside_members(
    tables: Sequence[tuple[Floats, Floats]], rules: Sequence[Member], measure: Measure
) -> list[Member]:
    """Other estimators' (validation, test) counts, each judged by its lead over the rules.

    The lead is measured on the validation rows, where the posterior is out of fold. One standard
    error comes off it, or the luckiest of many runs would win by chance.
    """
    scores = [measure.score(rule.validation) for rule in rules]
    rival = envelope([each.unfairness for each in scores], [each.accuracy for each in scores])
    expected = envelope([r.tolerance for r in rules], [r.expected_accuracy for r in rules])
    members = []
    for validation, test in tables:
        accuracy, unfairness, *_ = measure.score(validation)
        error = np.sqrt(accuracy * (1 - accuracy) / validation.sum())
        lead = accuracy - error - rival.accuracy_at(unfairness)
        members.append(
            Member(unfairness, float(expected.accuracy_at(unfairness) + lead), validation, test)
        )
    return members


def chosen(candidates: Sequence[Member]) -> list[Member]:
    """Those on the envelope of what is expected of them, from the fairest to the most accurate."""
    x, y = np.transpose([(each.tolerance, each.expected_accuracy) for each in candidates])
    return [candidates[index] for index in envelope_members(x, y)]
