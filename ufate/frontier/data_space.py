"""The tight data-space trade-off: classifiers of X alone, scored on held-out rows."""

import warnings
from collections.abc import Callable, Sequence
from typing import Any, cast

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from ufate.checks import check_lengths, check_whole
from ufate.data.labels import (
    as_frame,
    encode_classes,
    encode_groups,
    positive_class,
    warn_if_reordered,
)
from ufate.data.split import hold_out
from ufate.data.task import Task
from ufate.fairness.counts import Floats
from ufate.fairness.measure import Measure
from ufate.frontier.classifiers import FairClassifier
from ufate.frontier.curves import concave_fit, envelope
from ufate.frontier.members import Member, chosen, rule_members
from ufate.frontier.rules import Rule
from ufate.frontier.tradeoff import Tradeoff, checked_unfairness
from ufate.posterior.model import cross_fit


class DataSpaceTradeoff(Tradeoff):
    """A curve through the chosen members' scores on the test rows."""

    method = "dst"

    def __init__(self, measure: Measure, candidates: Sequence[Member]) -> None:
        """The first candidate is the constant classifier, which anchors the curve."""
        self.members = chosen(candidates)
        tables = [
            candidates[0].test,
            *(member.test for member in self.members if member is not candidates[0]),
        ]
        scores = pd.DataFrame(map(measure.score, tables))
        scores.loc[0, "unfairness_high"] = 0  # fair by construction, not by the luck of a sample
        curve = concave_fit(scores["unfairness"].to_numpy(), scores["accuracy"].to_numpy())
        # Every member at its worst, and at its best.
        low = envelope(scores["unfairness_high"], scores["accuracy_low"])
        high = envelope(scores["unfairness_low"], scores["accuracy_high"])
        # If a member met a tolerance of 0, whatever lies left of all the members is noise.
        fair_at = min(measure.score(member.test).unfairness for member in self.members)
        super().__init__(measure, curve, (low, high), tables, fair_at)


class FittedTradeoff(DataSpaceTradeoff):
    """Also holds the posterior's models, so its classifiers take new rows.

    Attributes:
        test_rows: Which rows scored the curve. Nothing was fitted to them or chosen by them.
    """

    def __init__(
        self,
        task: Task,
        model: Callable[[pd.DataFrame], Floats],
        posterior: Floats,
        measure: Measure,
    ) -> None:
        super().__init__(measure, rule_members(task, posterior, measure))
        self.test_rows, self._model, self._classes = task.rows("test"), model, task.y.names

    def accuracy_at(self, unfairness: ArrayLike) -> Any:
        accuracy = super().accuracy_at(unfairness)
        if np.any(np.asarray(unfairness) < self.resolved_from):
            warnings.warn(
                f"These test rows resolve no unfairness below {self.resolved_from:.4f}. There the "
                "curve drops to the constant classifier, which is noise and not a cost.",
                stacklevel=2,
            )
        return accuracy

    def classifier(self, max_unfairness: float, *, seed: int = 0) -> FairClassifier:
        """Draws lots between the two members around this tolerance. The test rows have no say."""
        level = float(checked_unfairness(max_unfairness))
        tolerances = [member.tolerance for member in self.members]
        shares = [np.interp(level, tolerances, one) for one in np.eye(len(tolerances))]
        rules = [
            (float(share), cast(Rule, m.rule))
            for share, m in zip(shares, self.members, strict=True)
            if share
        ]
        return FairClassifier(self._model, rules, self._classes, seed)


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
) -> FittedTradeoff:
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
    notions: Sequence[str] = ("dp", "eo", "eoo"),
    gap: str = "max",
    seed: int = 0,
    pos_label: Any = None,
    test_rows: Any = 0.3,
    n_jobs: int = -1,
) -> dict[str, FittedTradeoff]:
    """`data_space_tradeoff` for several notions, at little more than the cost of one."""
    check_whole(0, seed=seed)
    notions = [notions] if isinstance(notions, str) else notions
    table, classes, groups = as_frame(X, "X"), encode_classes(y), encode_groups(sensitive_features)
    check_lengths(X=table, y=classes, sensitive_features=groups)
    warn_if_reordered(X, y, sensitive_features)
    positive = positive_class(classes.names, pos_label)
    measures = [Measure.of(classes, groups, notion=n, gap=gap, positive=positive) for n in notions]
    task = Task(table, classes, groups, hold_out(classes, groups, test_rows, seed), positive)
    model, posterior = cross_fit(
        table, classes, groups, ~task.rows("test"), seed=seed, n_jobs=n_jobs
    )
    return {each.notion: FittedTradeoff(task, model, posterior, each) for each in measures}
