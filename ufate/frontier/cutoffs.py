"""Rules from a score alone: a cut-off, or one for each group. A higher score never does worse."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import pandas as pd

from ufate.frontier.rule import scores_of
from ufate.inputs.features import RARE
from ufate.inputs.spelling import text_of
from ufate.inputs.task import Task
from ufate.inputs.values import as_written
from ufate.metrics.intervals import Floats
from ufate.metrics.labels import group_name

COMMON_CUTS, GROUP_CUTS = 200, 1000  # the quantiles of the score that are tried


@dataclass(frozen=True, eq=False)
class Cutoffs:
    """A score of at least its cut-off gets the decision `high`, and any other the other."""

    score: str
    high: int  # the class that high scores go with
    bins: Mapping[str, Sequence[float] | None]  # of each sensitive column that it reads
    groups: list[str]
    cuts: Floats  # for each group, and last for any other

    @classmethod
    def blank(cls, task: Task) -> Self | None:
        """If the task decides between two classes, from no feature but one score and the groups."""
        scores = list(task.spec.scores)
        if task.spec.numeric or len(scores) != 1 or len(task.y.names) != 2:
            return None
        edges = {each["column"]: each.get("bins") for each in task.spec.sensitive}
        bins = {name: edges.get(name) for name in task.features.columns.drop(scores)}
        values = task.features[scores[0]].to_numpy(np.float64)
        high = int(np.cov(values, task.y.codes)[0, 1] >= 0)
        found = cls(scores[0], high, bins, [], np.empty(0))
        some = task.features[:: 1 + len(values) // 1000]  # enough to rule out most tasks quickly
        if any(some[name].nunique() > len(task.s.names) for name in bins if not bins[name]):
            return None
        keys = found.keys(task.features)
        if keys.groupby(task.s.codes).nunique().max() > 1:
            return None
        sizes = keys.value_counts().sort_index()
        return replace(found, groups=list(sizes.index[sizes >= RARE]) if bins else [])

    def keys(self, features: pd.DataFrame) -> pd.Series:
        """Each row's group, as its values in those columns."""
        found = pd.Series("", range(len(features)), dtype=object)
        for name, edges in self.bins.items():
            column = features[name]
            if edges:
                column = pd.cut(
                    as_written(column).astype(float), [-np.inf, *edges, np.inf], right=False
                )
            codes, distinct = pd.factorize(column.array)
            texts = [f"{name} = {text_of(each)}" for each in [*distinct, "(missing)"]]
            found = found.where(found == "", found + ", ") + np.array(texts, object)[codes]
        return found

    def places(self, features: pd.DataFrame) -> np.ndarray:
        """Among the cuts."""
        return pd.Index(self.groups, dtype=object).get_indexer(pd.Index(self.keys(features)))

    def proba(self, features: pd.DataFrame, places: np.ndarray | None = None) -> Floats:
        if features[self.score].hasnans:
            raise ValueError(f"The scores {self.score!r} must be a number in every row.")
        cuts = self.cuts[self.places(features) if places is None else places]
        above = as_written(features[self.score]).to_numpy(np.float64) >= cuts
        return np.eye(2)[np.where(above, self.high, 1 - self.high)]

    def lines(self, classes: Sequence[Any]) -> Iterator[str]:
        for group, cut in zip([*self.groups, "any other"], self.cuts, strict=True):
            who = f"{self.score} ≥ {cut:.10g}"
            who = {np.inf: "nobody", -np.inf: "everybody"}.get(cut, who)
            where = f"With {group}: " * bool(self.groups)
            yield f"{where}“{group_name(classes[self.high])}” for {who}"


class CutoffFitter:
    """The best cut-offs for a rule's Lagrangian, on the rows that are not test rows."""

    def __init__(self, blank: Cutoffs, task: Task, posterior: np.ndarray) -> None:
        self._blank, rows = blank, ~task.rows("test")
        scores = as_written(task.features[blank.score]).to_numpy(np.float64)[rows]
        shares = np.arange(1, GROUP_CUTS) / GROUP_CUTS
        self._grid = np.r_[-np.inf, np.unique(np.quantile(scores, shares, method="higher")), np.inf]
        self._common = np.unique(
            np.quantile(scores, shares[:: GROUP_CUTS // COMMON_CUTS], method="higher")
        )
        self.places = blank.places(task.features)
        shape = len(blank.groups) + 1, len(self._grid)
        steps = np.searchsorted(self._grid, scores, side="right") - 1
        cells = np.ravel_multi_index((self.places[rows], steps), shape, mode="wrap")
        weights = np.ones(len(scores)) if task.weights is None else task.weights[rows]
        mass = np.zeros((np.prod(shape), *posterior.shape[1:]))
        np.add.at(mass, cells, posterior[rows] * (weights / weights.sum())[:, None, None])
        # [group, cut, class, subgroup]: the expected share of all rows that reach the cut.
        self._above = mass.reshape(*shape, *mass.shape[1:])[:, ::-1].cumsum(axis=1)[:, ::-1]

    def common(self) -> Iterator[Cutoffs]:
        """The same for every group."""
        for cut in np.r_[-np.inf, self._common, np.inf]:
            yield replace(self._blank, cuts=np.full(len(self._above), cut))

    def best(self, weights: Floats) -> Cutoffs:
        gains = self._gains(weights)
        gains[-1] = gains.sum(axis=0)  # any other group gets the best cut-off for all
        return replace(self._blank, cuts=self._grid[gains.argmax(axis=1)])

    def value(self, cutoffs: Cutoffs, weights: Floats) -> float:
        """Under these weights [class, subgroup, decision], against the low decision for all."""
        steps = np.searchsorted(self._grid, cutoffs.cuts)
        return float(self._gains(weights)[np.arange(len(steps)), steps].sum())

    def _gains(self, weights: Floats) -> Floats:
        by_decision = scores_of(weights, self._above.reshape(-1, *weights.shape[:2]))
        high = self._blank.high
        return (by_decision[high] - by_decision[1 - high]).reshape(self._above.shape[:2])
