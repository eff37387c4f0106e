"""Rules from a score alone: a cut-off, or one for each group. A higher score never does worse."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Any, Self

import numpy as np
import pandas as pd

from ufate.frontier.rule import scores_of
from ufate.inputs.kinds import RARE
from ufate.inputs.spelling import text_of
from ufate.inputs.task import Task
from ufate.inputs.values import as_written
from ufate.metrics.intervals import Floats
from ufate.metrics.labels import group_name

# How many quantiles of the score are tried: as one cut-off for all, and as a group's.
COMMON_CUTS = 200
GROUP_CUTS = 1000


@dataclass(frozen=True, eq=False)
class Cutoffs:
    """A score of at least its cut-off gets the decision `high`. A lower one gets the other."""

    score: str
    high: int  # the class that high scores go with
    bins: Mapping[str, Sequence[float] | None]  # of each sensitive column that it reads
    groups: list[str]
    cuts: Floats  # for each group, and last for any other

    @classmethod
    def blank(cls, task: Task) -> Self | None:
        """With no cuts yet. None unless the task has two classes, and its only features are one
        score and columns that follow from the group."""
        if task.spec.numeric or len(task.spec.scores) != 1 or len(task.y.names) != 2:
            return None
        (score,) = task.spec.scores
        edges = {entry["column"]: entry.get("bins") for entry in task.spec.sensitive}
        bins = {name: edges.get(name) for name in task.features.columns.drop([score])}
        values = task.features[score].to_numpy(np.float64)
        high = int(np.cov(values, task.y.codes)[0, 1] >= 0)
        blank = cls(score=score, high=high, bins=bins, groups=[], cuts=np.empty(0))

        # A subsample is enough to rule out most tasks quickly.
        subsample = task.features[:: 1 + len(values) // 1000]
        if any(subsample[name].nunique() > len(task.s.names) for name in bins if not bins[name]):
            return None
        keys = blank.keys(task.features)
        if keys.groupby(task.s.codes).nunique().max() > 1:
            return None
        if not bins:
            return blank
        sizes = keys.value_counts().sort_index()
        return replace(blank, groups=list(sizes.index[sizes >= RARE]))

    def keys(self, features: pd.DataFrame) -> pd.Series:
        """Each row's group, as its values in those columns."""
        keys = pd.Series("", range(len(features)), dtype=object)
        for name, edges in self.bins.items():
            column = features[name]
            if edges:
                column = pd.cut(
                    as_written(column).astype(float), [-np.inf, *edges, np.inf], right=False
                )
            codes, distinct = pd.factorize(column.array)
            texts = [f"{name} = {text_of(value)}" for value in [*distinct, "(missing)"]]
            keys = keys.where(keys == "", keys + ", ") + np.array(texts, object)[codes]
        return keys

    def places(self, features: pd.DataFrame) -> np.ndarray:
        """Each row's index into `cuts`. It is −1, the last, for a group that has no cut-off."""
        return pd.Index(self.groups, dtype=object).get_indexer(pd.Index(self.keys(features)))

    def proba(self, features: pd.DataFrame, places: np.ndarray | None = None) -> Floats:
        if features[self.score].hasnans:
            raise ValueError(f"The scores {self.score!r} must be a number in every row.")
        if places is None:
            places = self.places(features)
        cuts = self.cuts[places]
        above = as_written(features[self.score]).to_numpy(np.float64) >= cuts
        return np.eye(2)[np.where(above, self.high, 1 - self.high)]

    def lines(self, classes: Sequence[Any]) -> Iterator[str]:
        for group, cut in zip([*self.groups, "any other"], self.cuts, strict=True):
            if cut == np.inf:
                who = "nobody"
            elif cut == -np.inf:
                who = "everybody"
            else:
                who = f"{self.score} ≥ {cut:.10g}"
            where = f"With {group}: " if self.groups else ""
            yield f"{where}“{group_name(classes[self.high])}” for {who}"


Mixture = Sequence[tuple[float, Cutoffs]]  # each with its share of the draws


class CutoffFitter:
    """The best cut-offs for a rule's Lagrangian, on the rows that are not test rows."""

    def __init__(self, blank: Cutoffs, task: Task, posterior: np.ndarray) -> None:
        self._blank = blank
        rows = ~task.rows("test")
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

    def spending(self, shares: Floats) -> Mixture:
        """The cut-offs that give `high` to exactly these shares of each group's rows.

        A group draws between the two cuts around its share, which splits the scores that tie.
        """
        above = self._above.sum(axis=(2, 3))
        above[-1] = above.sum(axis=0)  # any other group is taken to be like all
        wanted = shares * above[:, 0]
        loose = np.minimum((above >= wanted[:, None]).sum(axis=1) - 1, len(self._grid) - 2)
        most, least = (above[np.arange(len(above)), steps] for steps in (loose, loose + 1))
        chances = ((wanted - least) / np.maximum(most - least, 1e-100)).clip(0, 1)
        edges = np.unique([0, *chances, 1])
        return [
            (end - start, replace(self._blank, cuts=self._grid[loose + (chances <= start)]))
            for start, end in pairwise(edges)
        ]

    def value(self, cutoffs: Cutoffs, weights: Floats) -> float:
        """The gain over giving all the low decision, under weights [class, subgroup, decision]."""
        steps = np.searchsorted(self._grid, cutoffs.cuts)
        return float(self._gains(weights)[np.arange(len(steps)), steps].sum())

    def _gains(self, weights: Floats) -> Floats:
        by_decision = scores_of(weights, self._above.reshape(-1, *weights.shape[:2]))
        high = self._blank.high
        return (by_decision[high] - by_decision[1 - high]).reshape(self._above.shape[:2])
