"""The base learner that is one pruned tree."""

import heapq
import math
from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy import sparse

from ufate.posterior.encoding import EncodedRows
from ufate.posterior.learners import (
    MIN_PROBABILITY,
    BaseLearner,
    Fold,
    LabelledRows,
    informative_columns,
)


@dataclass(frozen=True, eq=False)
class Tree(BaseLearner):
    """It finds sharp steps that boosting blurs, for any number of groups."""

    MAX_ROWS = 100_000
    PARENT_ROWS = 10  # a node's probabilities lean toward its parent's by this many rows

    column: np.ndarray  # of each node
    threshold: np.ndarray
    children: np.ndarray  # [node, side]; a leaf's are itself
    probabilities: np.ndarray

    @classmethod
    def suits(cls, rows: LabelledRows) -> bool:
        return bool(rows.shape)

    @classmethod
    def fit(cls, fold: Fold) -> Self:
        from sklearn.tree import DecisionTreeClassifier

        columns, n_cells = informative_columns(fold.fit), math.prod(fold.rows.shape)
        model = DecisionTreeClassifier(
            criterion="log_loss",
            min_samples_leaf=10,
            max_leaf_nodes=256 + n_cells,
            random_state=fold.seed,
        ).fit(fold.fit.x.ordinal[:, columns], fold.fit.cells, fold.fit.weights)

        def totals(rows: LabelledRows) -> np.ndarray:
            """[node, cell]"""
            entries = rows.weights, (np.arange(len(rows)), rows.cells)
            one_hot = sparse.csr_array(entries, (len(rows), n_cells))
            return (model.decision_path(rows.x.ordinal[:, columns]).T @ one_hot).toarray()

        fitted, held = totals(fold.fit), totals(fold.stop)
        tree = model.tree_
        grown = np.column_stack([tree.children_left, tree.children_right])
        splits = best_first(grown, tree.impurity * tree.weighted_n_node_samples)

        def smoothed(totals: np.ndarray) -> np.ndarray:
            probabilities = np.full(totals.shape, 1 / n_cells)
            for node, below in [(0, [0]), *zip(splits, grown[splits], strict=True)]:
                blended = totals[below] + cls.PARENT_ROWS * probabilities[node]
                probabilities[below] = blended / blended.sum(axis=1, keepdims=True)
            return np.maximum(probabilities, MIN_PROBABILITY)

        logs, sides = np.log(smoothed(fitted)), grown[splits]
        gains = np.sum(held[sides] * (logs[sides] - logs[splits, None]), axis=(1, 2))
        kept = splits[: np.cumsum([0, *gains]).argmax()]
        children = np.repeat(np.arange(len(grown))[:, None], 2, axis=1)
        children[kept] = grown[kept]
        column = columns[tree.feature.clip(0)]
        return cls(fold.rows.shape, column, tree.threshold, children, smoothed(fitted + held))

    def __call__(self, x: EncodedRows) -> np.ndarray:
        nodes, moving = np.zeros(len(x.ordinal), dtype=np.int64), np.arange(len(x.ordinal))
        while len(moving):
            at = nodes[moving]
            side = x.ordinal[moving, self.column[at]] > self.threshold[at]
            nodes[moving] = self.children[at, side.astype(np.int8)]
            moving = moving[nodes[moving] != at]
        return self.probabilities[nodes].reshape(-1, *self.shape)


def best_first(children: np.ndarray, impurity: np.ndarray) -> list[int]:
    """A tree's inner nodes from its root, 0: always the reachable one whose split gains most."""
    gains, order = impurity - impurity[children].sum(axis=1), []
    reachable = [(0.0, 0)]
    while reachable:
        if children[node := heapq.heappop(reachable)[1], 0] >= 0:
            order.append(node)
            for child in children[node]:
                heapq.heappush(reachable, (-gains[child], child))
    return order
