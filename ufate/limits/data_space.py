"""The tight data-space trade-off: classifiers of X alone, scored on held-out rows."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from ufate.core import DEFAULT_NOTIONS
from ufate.core.counts import Counts
from ufate.core.notion import Notion
from ufate.core.progress import tracked
from ufate.core.task import Task
from ufate.core.threads import one_thread
from ufate.core.utility import Utility
from ufate.limits.classifier import RuleClassifier
from ufate.limits.envelope import concave_fit, envelope, rising_fit
from ufate.limits.options import Options
from ufate.limits.paired import costs_of
from ufate.limits.posterior.model import HALVED, Posterior
from ufate.limits.rules import Ladder
from ufate.limits.tradeoff import Classifiers, Costs, Tradeoff


@dataclass(frozen=True, eq=False)
class FairRules(Classifiers):
    ladder: Ladder
    posterior: Posterior

    @classmethod
    def fit(cls, task: Task, posterior: Posterior, notion: Notion, utility: Utility) -> Self:
        return cls(Ladder.fit(task, posterior.rows, notion, utility), posterior)

    @property
    def test_rows(self) -> np.ndarray:
        return self.ladder.task.rows("test")

    def at(self, level: float, **options: Any) -> RuleClassifier:
        return RuleClassifier(self.ladder, self.posterior, level, **options)

    def counts(self, index: int, part: str) -> Counts:
        rows = self.ladder.task.rows(part)
        return self.ladder.task.counts_of(
            rows, self.ladder.rules[index].chances(self.posterior.rows, rows)
        )

    def tradeoff(self, part: str, costs: Costs | None = None) -> Tradeoff:
        """Scored on the test rows, or on all."""
        phase = f"Scoring {self.ladder.notion.name} on {part} rows"
        rules = tracked(range(len(self.ladder.rules)), phase, "rules", delay=1)
        scored = [self.counts(index, part) for index in rules]
        return self.through(
            scored, costs or costs_of(self.ladder, self.posterior.scenarios.get(HALVED))
        )

    def through(self, scored: Sequence[Counts], costs: Costs) -> Tradeoff:
        """The curve from the constant rule through the chosen ones, given every rule's counts."""
        notion, utility, chosen = self.ladder.notion, self.ladder.utility, self.ladder.chosen
        counts = [scored[index] for index in dict.fromkeys([0, *chosen])]
        scores = np.array([notion.score(each, utility) for each in counts]).T
        _, unfairness, _, _, fairest, unfairest, height, least, most = scores
        unfairest[0] = 0  # fair by construction, not by the luck of a sample
        # The band runs from every rule at its worst to every rule at its best.
        band = envelope(unfairest, least, notion.is_convex), envelope(fairest, most)
        # If a rule met a tolerance of 0, whatever lies left of all the chosen ones is noise.
        fair_at = float(unfairness[-len(chosen) :].min())
        curve = (concave_fit if notion.is_convex else rising_fit)(unfairness, height)
        fields = {"notion": notion, "utility": utility, "costs": costs, "classifiers": self}
        return Tradeoff.through(
            [curve, *band], counts, fair_at, method="dst", protocol="held-out", **fields
        )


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
    **options: Any,
) -> Tradeoff:
    """The best utility that a classifier reaches from X alone, within each level of unfairness.

    Args:
        X: A table, with any mix of numeric and categorical columns and missing values, or a
            matrix of stored features. It holds the sensitive columns only if you put them there.
            With `scores` it may be None.
        y, sensitive_features, notion, gap, pos_label: As for `unfairness`.
        seed: Fixes the split and the models.
        test_rows: The share of rows to hold out and score, or a boolean for each row.
        n_jobs: The number of threads, or −1 for all cores. It does not change the result.

    Options:
        utility: "accuracy", "balanced", or a dict from (true class, decision) to a payoff.
        max_selection: At most this share of the rows gets the positive decision.
        reference, min_group, sample_weight: As for `unfairness`.
        clusters: Rows that belong together, such as one person's. Several columns make one key.
        scores: A model of your own's scores, as evidence beside the features.
        thorough: Fit every model family, on five folds of all the rows. It takes two or three
            times as long, and seldom gains much.
    """
    shared = {"gap": gap, "seed": seed, "pos_label": pos_label, "test_rows": test_rows}
    return data_space_tradeoffs(
        X,
        y,
        sensitive_features=sensitive_features,
        notions=[notion],
        n_jobs=n_jobs,
        **shared,
        **options,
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
    sample_weight: Any = None,
    clusters: Any = None,
    scores: Any = None,
    thorough: bool = False,
    **options: Any,
) -> dict[str, Tradeoff]:
    """`data_space_tradeoff` for several notions, at little more than the cost of one."""
    design = {"sample_weight": sample_weight, "clusters": clusters, "scores": scores}
    task = Task.of(X, y, sensitive_features, pos_label=pos_label, **design).split(test_rows, seed)
    asked = Options.of(notions, gap, **options)
    each, utility = asked.notions_of(task), asked.utility_of(task)
    how: dict[str, Any] = {"seed": seed, "n_jobs": n_jobs, "thorough": thorough}
    posterior = Posterior.fit(task, **how).with_halved(task, **how)
    with one_thread():
        return {n.name: FairRules.fit(task, posterior, n, utility).tradeoff("test") for n in each}
