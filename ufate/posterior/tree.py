"""The base learner that is one pruned tree."""

import heapq
import math
from dataclasses import dataclass
from typing import Any, Self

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
        return not rows.is_regression

    @classmethod
    def fit(cls, fold: Fold) -> Self:
        from sklearn.tree import DecisionTreeClassifier

        columns = informative_columns(fold.fit)
        n_cells = math.prod(fold.rows.shape)
        model = DecisionTreeClassifier(
            criterion="log_loss",
            min_samples_leaf=10,
            max_leaf_nodes=256 + n_cells,
            random_state=fold.seed,
        ).fit(fold.fit.x.ordinal[:, columns], fold.fit.cells, fold.fit.weights)
        fit_totals = _node_totals(model, fold.fit, columns)
        held_totals = _node_totals(model, fold.stop, columns)
        tree = model.tree_
        grown = np.column_stack([tree.children_left, tree.children_right])
        splits = best_first(grown, tree.impurity * tree.weighted_n_node_samples)

        # Pruning keeps the first so many splits that give the held-out rows the best likelihood.
        logs = np.log(cls._smoothed(fit_totals, grown, splits))
        sides = grown[splits]
        gains = np.sum(held_totals[sides] * (logs[sides] - logs[splits, None]), axis=(1, 2))
        kept = splits[: np.cumsum([0, *gains]).argmax()]
        children = np.repeat(np.arange(len(grown))[:, None], 2, axis=1)
        children[kept] = grown[kept]
        return cls(
            shape=fold.rows.shape,
            column=columns[tree.feature.clip(0)],
            threshold=tree.threshold,
            children=children,
            probabilities=cls._smoothed(fit_totals + held_totals, grown, splits),
        )

    @classmethod
    def _smoothed(cls, totals: np.ndarray, children: np.ndarray, splits: list[int]) -> np.ndarray:
        """The probabilities [node, cell]. Each node's lean toward its parent's."""
        probabilities = np.full(totals.shape, 1 / totals.shape[1])
        root = (0, [0])  # as its own parent, it leans toward the uniform start
        for parent, nodes in [root, *zip(splits, children[splits], strict=True)]:
            blended = totals[nodes] + cls.PARENT_ROWS * probabilities[parent]
            probabilities[nodes] = blended / blended.sum(axis=1, keepdims=True)
        return np.maximum(probabilities, MIN_PROBABILITY)

    def __call__(self, x: EncodedRows) -> np.ndarray:
        nodes = np.zeros(len(x), dtype=np.int64)
        moving = np.arange(len(x))  # the rows that have not reached a leaf
        while len(moving):
            at = nodes[moving]
            side = x.ordinal[moving, self.column[at]] > self.threshold[at]
            nodes[moving] = self.children[at, side.astype(np.int8)]
            moving = moving[nodes[moving] != at]
        return self.probabilities[nodes].reshape(-1, *self.shape)


def _node_totals(model: Any, rows: LabelledRows, columns: np.ndarray) -> np.ndarray:
    """[node, cell]: the weight of the rows that pass through the node."""
    entries = rows.weights, (np.arange(len(rows)), rows.cells)
    one_hot = sparse.csr_array(entries, (len(rows), math.prod(rows.shape)))
    return (model.decision_path(rows.x.ordinal[:, columns]).T @ one_hot).toarray()


def best_first(children: np.ndarray, impurity: np.ndarray) -> list[int]:
    """A tree's inner nodes from its root, 0: always the reachable one whose split gains most."""
    gains = impurity - impurity[children].sum(axis=1)
    order = []
    reachable = [(0.0, 0)]
    while reachable:
        _, node = heapq.heappop(reachable)
        is_leaf = children[node, 0] < 0
        if not is_leaf:
            order.append(node)
            for child in children[node]:
                heapq.heappush(reachable, (-gains[child], child))
    return order
