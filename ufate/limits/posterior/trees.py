"""Families for a posterior with steps and interactions."""

import heapq
import math
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np

from ufate.core.labels import Codes
from ufate.limits.posterior.family import LEAST_CHANCE, CodedRows, Family, Fold

MOST_TREE_LABELS = 12  # boosting grows a tree for each label, which past this costs too much
MOST_COLUMNS = 100  # trees scan every column at every split, so a wider input is screened
CAREFUL = {"learning_rate": 0.06, "early_stopping_round": 25, "early_stopping_min_delta": 1e-5}
QUICK = {"learning_rate": 0.2, "early_stopping_round": 10, "early_stopping_min_delta": 1e-4}


@dataclass(frozen=True, eq=False)
class Boosting(Family):
    """p(y | x) · p(s | y, x), so that the classes, which decide accuracy, get their own trees."""

    columns: np.ndarray
    # The two models in LightGBM's text format, as bytes. An empty one knows only the prior.
    texts: list[np.ndarray]
    prior: np.ndarray

    @classmethod
    def fit(cls, fold: Fold) -> Self:
        columns = _telling_columns(fold)
        x, categorical = fold.x.ordinal[:, columns], np.flatnonzero(columns < fold.x.n_categorical)
        texts = [
            _boost(fold, x, categorical, fold.y, fold.shape[0], CAREFUL),
            _boost(fold, np.column_stack([x, fold.y]), categorical, fold.s, fold.shape[1], QUICK),
        ]
        prior = (
            np.bincount(fold.cells[fold.fit], fold.weights[fold.fit], math.prod(fold.shape)) + 1e-3
        )
        stored = [np.frombuffer(text.encode(), np.uint8) for text in texts]
        return cls(fold.shape, columns, stored, prior.reshape(fold.shape))

    def __call__(self, x: CodedRows) -> np.ndarray:
        ordinal, (of_classes, of_groups) = x.ordinal[:, self.columns], self._boosters
        groups = [
            _chances(of_groups, np.insert(ordinal, ordinal.shape[1], y, axis=1), prior)
            for y, prior in enumerate(self.prior)
        ]
        classes = _chances(of_classes, ordinal, self.prior.sum(axis=1))
        return classes[:, :, None] * np.stack(groups, axis=1)

    @cached_property
    def _boosters(self) -> list[Any]:
        from lightgbm import Booster

        return [Booster(model_str=t.tobytes().decode()) if len(t) else None for t in self.texts]


@dataclass(frozen=True, eq=False)
class Tree(Family):
    """One pruned tree. It finds sharp steps that boosting blurs, for any number of groups."""

    PARENT_ROWS = 10  # a node's chances lean toward its parent's by this many rows

    column: np.ndarray  # of each node
    threshold: np.ndarray
    children: np.ndarray  # [node, side]; a leaf's are itself
    chances: np.ndarray

    @classmethod
    def fit(cls, fold: Fold) -> Self:
        from scipy import sparse
        from sklearn.tree import DecisionTreeClassifier

        columns, n_cells = _telling_columns(fold), math.prod(fold.shape)
        x, cells = fold.x.ordinal[:, columns], fold.cells
        model = DecisionTreeClassifier(
            criterion="log_loss",
            min_samples_leaf=10,
            max_leaf_nodes=256 + n_cells,
            random_state=fold.seed,
        ).fit(x[fold.fit], cells[fold.fit], fold.weights[fold.fit])
        one_hot = sparse.csr_array((fold.weights, (np.arange(len(x)), cells)), (len(x), n_cells))
        fitted, held = (
            (model.decision_path(x[rows]).T @ one_hot[rows]).toarray()
            for rows in (fold.fit, fold.stop)
        )
        tree = model.tree_
        grown = np.column_stack([tree.children_left, tree.children_right])
        splits = best_first(grown, tree.impurity * tree.weighted_n_node_samples)

        def smoothed(nodes: Any, toward: Any) -> np.ndarray:
            blended = fitted[nodes] + cls.PARENT_ROWS * toward
            return np.maximum(blended / blended.sum(axis=-1, keepdims=True), LEAST_CHANCE)

        chances, gains = np.tile(smoothed(0, 1 / n_cells), (len(grown), 1)), [0.0]
        for node in splits:
            chances[grown[node]] = smoothed(grown[node], chances[node])
            gains.append(np.sum(held[grown[node]] * np.log(chances[grown[node]] / chances[node])))
        kept = splits[: np.cumsum(gains).argmax()]
        children = np.repeat(np.arange(len(grown))[:, None], 2, axis=1)
        children[kept] = grown[kept]
        return cls(fold.shape, columns[tree.feature.clip(0)], tree.threshold, children, chances)

    def __call__(self, x: CodedRows) -> np.ndarray:
        nodes, moving = np.zeros(len(x.ordinal), dtype=np.int64), np.arange(len(x.ordinal))
        while len(moving):
            at = nodes[moving]
            side = x.ordinal[moving, self.column[at]] > self.threshold[at]
            nodes[moving] = self.children[at, side.astype(np.int8)]
            moving = moving[nodes[moving] != at]
        return self.chances[nodes].reshape(-1, *self.shape)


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


def _telling_columns(fold: Fold) -> np.ndarray:
    """The columns whose bins say the most about the class and the group, whatever the shape."""
    if fold.x.ordinal.shape[1] <= MOST_COLUMNS:
        return np.arange(fold.x.ordinal.shape[1])
    from sklearn.metrics import mutual_info_score

    x = fold.x.ordinal[fold.fit]
    edges = np.quantile(x, np.arange(1, 8) / 8, axis=0)
    bins = sum((x > edge).astype(np.int8) for edge in edges)
    told = [
        mutual_info_score(fold.y[fold.fit], column) + mutual_info_score(fold.s[fold.fit], column)
        for column in np.transpose(bins)
    ]
    return np.sort(np.argsort(told, kind="stable")[-MOST_COLUMNS:])


def _boost(
    fold: Fold, x: np.ndarray, categorical: np.ndarray, labels: Codes, n: int, pace: dict[str, Any]
) -> str:
    import lightgbm

    if n > MOST_TREE_LABELS:
        return ""
    settings = pace | {
        **({"objective": "multiclass", "num_class": n} if n > 2 else {"objective": "binary"}),
        **{"num_leaves": 24, "lambda_l2": 1.0, "feature_fraction_bynode": 0.5},
        **{"num_threads": 1, "force_row_wise": True, "deterministic": True, "verbose": -1},
        "seed": fold.seed % 2**31,
    }
    fit = lightgbm.Dataset(
        x[fold.fit],
        labels[fold.fit],
        weight=fold.weights[fold.fit],
        categorical_feature=categorical.tolist(),
    )
    stop = fit.create_valid(x[fold.stop], labels[fold.stop], fold.weights[fold.stop])
    return lightgbm.train(settings, fit, 500, [stop]).model_to_string()


def _chances(booster: Any, x: np.ndarray, prior: np.ndarray) -> np.ndarray:
    if booster is None or not len(x):
        return np.tile(prior / prior.sum(), (len(x), 1))  # which the blend ignores
    found = booster.predict(x, num_threads=1)
    return np.maximum(
        found if found.ndim == 2 else np.column_stack([1 - found, found]), LEAST_CHANCE
    )
