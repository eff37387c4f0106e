"""Families for a posterior with steps and interactions."""

import math
from typing import Any

import numpy as np
import scipy.sparse
from sklearn.dummy import DummyClassifier
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.metrics import mutual_info_score
from sklearn.tree import DecisionTreeClassifier

from ufate.data.labels import Codes
from ufate.posterior.family import LEAST_CHANCE, Family, Fold, Inputs, chances_of

MOST_TREE_LABELS = 12  # boosting grows a tree for each label, which past this costs too much
MOST_COLUMNS = 100  # trees scan every column at every split, so a wider input is screened
CAREFUL = {"learning_rate": 0.06, "n_iter_no_change": 25, "tol": 1e-5}
QUICK = {"learning_rate": 0.2, "n_iter_no_change": 10, "tol": 1e-4}


class Boosting(Family):
    """p(y | x) · p(s | y, x), so that the classes, which decide accuracy, get their own trees."""

    def __init__(self, fold: Fold) -> None:
        super().__init__(fold)
        self.columns = _telling_columns(fold)
        x, categorical = fold.x.coded[:, self.columns], self.columns < fold.x.n_categorical
        self.classes = _boost(fold, x, categorical, fold.y, **CAREFUL)
        x, categorical = np.column_stack([x, fold.y]), np.append(categorical, False)
        self.groups = _boost(fold, x, categorical, fold.s, **QUICK)

    def __call__(self, x: Inputs) -> np.ndarray:
        (n_classes, n_groups), coded = self.shape, x.coded[:, self.columns]
        groups = [
            chances_of(self.groups, np.insert(coded, coded.shape[1], y, axis=1), n_groups)
            for y in range(n_classes)
        ]
        return chances_of(self.classes, coded, n_classes)[:, :, None] * np.stack(groups, axis=1)


class Tree(Family):
    """One pruned tree. It finds sharp steps that boosting blurs, for any number of groups."""

    PARENT_ROWS = 10  # a node's chances lean toward its parent's by this many rows

    def __init__(self, fold: Fold) -> None:
        super().__init__(fold)
        self.columns = _telling_columns(fold)
        x, cells, n_cells = fold.x.coded[:, self.columns], fold.cells, math.prod(fold.shape)
        self.model = DecisionTreeClassifier(
            criterion="log_loss",
            min_samples_leaf=10,
            max_leaf_nodes=256 + n_cells,
            random_state=fold.seed,
        ).fit(x[fold.fit], cells[fold.fit])
        one_hot = scipy.sparse.eye(n_cells, format="csr")[cells]
        fitted, held = (
            (self.model.decision_path(x[rows]).T @ one_hot[rows]).toarray()
            for rows in (fold.fit, ~fold.fit)
        )
        tree = self.model.tree_
        parents = np.zeros(tree.node_count, dtype=np.int64)
        for children in (tree.children_left, tree.children_right):
            parents[children[children > 0]] = np.flatnonzero(children > 0)
        self.chances = np.full(fitted.shape, 1 / n_cells)
        for node, parent in enumerate(parents):
            blended = fitted[node] + self.PARENT_ROWS * self.chances[parent]
            self.chances[node] = np.maximum(blended / blended.sum(), LEAST_CHANCE)
        # Nodes are numbered in pairs as they are grown, best first, so to prune is to stop early.
        gains = (held * np.log(self.chances / self.chances[parents])).sum(axis=1).cumsum()
        for node in range(2 * gains[::2].argmax() + 1, tree.node_count):
            self.chances[node] = self.chances[parents[node]]

    def __call__(self, x: Inputs) -> np.ndarray:
        return self.chances[self.model.apply(x.coded[:, self.columns])].reshape(-1, *self.shape)


def _telling_columns(fold: Fold) -> np.ndarray:
    """The columns whose bins say the most about the class and the group, whatever the shape."""
    x = fold.x.coded[fold.fit]
    if x.shape[1] <= MOST_COLUMNS:
        return np.arange(x.shape[1])
    edges = np.quantile(x, np.arange(1, 8) / 8, axis=0)
    bins = sum((x > edge).astype(np.int8) for edge in edges)
    told = [
        mutual_info_score(fold.y[fold.fit], column) + mutual_info_score(fold.s[fold.fit], column)
        for column in np.transpose(bins)
    ]
    return np.sort(np.argsort(told, kind="stable")[-MOST_COLUMNS:])


def _boost(fold: Fold, x: np.ndarray, categorical: np.ndarray, labels: Codes, **pace: float) -> Any:
    if labels.max() >= MOST_TREE_LABELS:
        return DummyClassifier().fit(x[fold.fit], labels[fold.fit])  # which the blend ignores
    held = ~fold.fit & np.isin(labels, labels[fold.fit])
    trees = HistGradientBoostingClassifier(
        max_iter=500,
        max_leaf_nodes=24,
        l2_regularization=1.0,
        max_features=0.5,
        categorical_features=categorical,
        early_stopping=True,
        random_state=fold.seed,
        **pace,
    )
    return trees.fit(x[fold.fit], labels[fold.fit], X_val=x[held], y_val=labels[held])
