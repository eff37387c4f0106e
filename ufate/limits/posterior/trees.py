"""Families for a posterior with steps and interactions."""

import heapq
import math
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np
from scipy.special import softmax, xlogy

from ufate.core.labels import Codes
from ufate.limits.posterior.coded import CodedRows
from ufate.limits.posterior.family import LEAST_CHANCE, Family, Fold, LabelledRows
from ufate.limits.posterior.forest import Forest

MOST_TREE_LABELS = 12  # boosting grows a tree for each label, which past this costs too much
MOST_COLUMNS = 100  # trees scan every column at every split, so a wider input is screened
SCREENING_ROWS, SCREENING_BINS = 20_000, 8
MOST_ROUNDS, MOST_TREES = 500, 1500
FEW_ROWS = 10_000  # which do better with smaller trees
FEWEST_COLUMNS_A_TREE = 6  # or it could seldom find how they interact
CAREFUL = {"learning_rate": 0.12, "early_stopping_round": 12, "early_stopping_min_delta": 1e-5}
QUICK = {"learning_rate": 0.2, "early_stopping_round": 6, "early_stopping_min_delta": 1e-4}


@dataclass(frozen=True, eq=False)
class Boosting(Family):
    """p(y | x) · p(s | y, x). Each factor is a family, so that either can be left out."""

    columns: np.ndarray
    # The two models in LightGBM's text format, as bytes. An empty one knows only the prior.
    texts: list[np.ndarray]
    prior: np.ndarray

    def __call__(self, x: CodedRows) -> np.ndarray:
        ordinal, (of_classes, of_groups) = x.ordinal[:, self.columns], self._forests
        groups = [
            _chances(of_groups, np.column_stack([ordinal, np.full(len(x), y, np.float32)]), prior)
            for y, prior in enumerate(self.prior)
        ]
        classes = _chances(of_classes, ordinal, self.prior.sum(axis=1))
        return (classes[:, None] * np.array(groups)).transpose(2, 0, 1)

    @cached_property
    def _forests(self) -> list[Forest | None]:
        return [Forest.of(text.tobytes().decode()) if len(text) else None for text in self.texts]

    @classmethod
    def _of(cls, rows: LabelledRows, columns: np.ndarray, classes: str, groups: str) -> Self:
        texts = [np.frombuffer(text.encode(), np.uint8) for text in (classes, groups)]
        return cls(rows.shape, columns, texts, rows.totals.reshape(rows.shape) + 1e-3)


class ClassBoosting(Boosting):
    @classmethod
    def suits(cls, rows: LabelledRows) -> bool:
        return rows.shape[0] <= MOST_TREE_LABELS

    @classmethod
    def fit(cls, fold: Fold) -> Self:
        rows, columns = fold.rows, telling_columns(fold.fit)
        x, share = rows.x.ordinal[:, columns], np.clip(FEWEST_COLUMNS_A_TREE / len(columns), 0.5, 1)
        own = CAREFUL | {"feature_fraction": share, "min_data_in_leaf": 5, "force_col_wise": True}
        return cls._of(rows, columns, _boost(fold, x, columns, rows.y, rows.shape[0], own), "")


class GroupBoosting(Boosting):
    MOST_ROWS = 150_000

    @classmethod
    def suits(cls, rows: LabelledRows) -> bool:
        return rows.shape[1] <= MOST_TREE_LABELS

    @classmethod
    def fit(cls, fold: Fold) -> Self:
        rows, columns = fold.rows, telling_columns(fold.fit)
        x = np.column_stack([rows.x.ordinal[:, columns], rows.y.astype(np.float32)])
        own = QUICK | {"feature_fraction_bynode": 0.5, "force_row_wise": True}
        return cls._of(rows, columns, "", _boost(fold, x, columns, rows.s, rows.shape[1], own))


@dataclass(frozen=True, eq=False)
class Tree(Family):
    """One pruned tree. It finds sharp steps that boosting blurs, for any number of groups."""

    MOST_ROWS = 100_000
    PARENT_ROWS = 10  # a node's chances lean toward its parent's by this many rows

    column: np.ndarray  # of each node
    threshold: np.ndarray
    children: np.ndarray  # [node, side]; a leaf's are itself
    chances: np.ndarray

    @classmethod
    def fit(cls, fold: Fold) -> Self:
        from scipy import sparse
        from sklearn.tree import DecisionTreeClassifier

        columns, n_cells = telling_columns(fold.fit), math.prod(fold.rows.shape)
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
            chances = np.full(totals.shape, 1 / n_cells)
            for node, below in [(0, [0]), *zip(splits, grown[splits], strict=True)]:
                blended = totals[below] + cls.PARENT_ROWS * chances[node]
                chances[below] = blended / blended.sum(axis=1, keepdims=True)
            return np.maximum(chances, LEAST_CHANCE)

        logs, sides = np.log(smoothed(fitted)), grown[splits]
        gains = np.sum(held[sides] * (logs[sides] - logs[splits, None]), axis=(1, 2))
        kept = splits[: np.cumsum([0, *gains]).argmax()]
        children = np.repeat(np.arange(len(grown))[:, None], 2, axis=1)
        children[kept] = grown[kept]
        column = columns[tree.feature.clip(0)]
        return cls(fold.rows.shape, column, tree.threshold, children, smoothed(fitted + held))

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


def telling_columns(rows: LabelledRows) -> np.ndarray:
    """The columns whose bins say the most about the class and the group, whatever the shape."""
    if (n_columns := rows.x.ordinal.shape[1]) <= MOST_COLUMNS:
        return np.arange(n_columns)
    some = slice(None, None, 1 + len(rows) // SCREENING_ROWS)
    x = rows.x.ordinal[some]
    edges = np.sort(x, axis=0)[len(x) * np.arange(1, SCREENING_BINS) // SCREENING_BINS]
    bins = sum((x > edge).astype(np.int8) for edge in edges)
    told = 0
    for labels, n_labels in zip((rows.y[some], rows.s[some]), rows.shape, strict=True):
        one_hot = np.eye(n_labels, dtype=np.float32)[labels].T
        counts = np.array([one_hot @ (bins == each) for each in range(SCREENING_BINS)], np.float64)
        # The mutual information, but for the labels' own entropy, which all columns share.
        told += xlogy(counts, counts / counts.sum(axis=1, keepdims=True).clip(1)).sum(axis=(0, 1))
    return np.sort(np.argsort(told, kind="stable")[-MOST_COLUMNS:])


def _boost(
    fold: Fold, x: np.ndarray, columns: np.ndarray, labels: Codes, n: int, own: dict[str, Any]
) -> str:
    import lightgbm

    settings = own | {
        **({"objective": "multiclass", "num_class": n} if n > 2 else {"objective": "binary"}),
        **{"num_leaves": 12 if len(x) < FEW_ROWS else 24, "lambda_l2": 1.0},
        **{"num_threads": 1, "deterministic": True, "verbose": -1},
        "max_bin": 255 if len(columns) <= MOST_COLUMNS // 3 else 63,
        "seed": fold.seed % 2**31,
    }
    categorical = np.flatnonzero(columns < fold.rows.x.n_categorical).tolist()
    fit = lightgbm.Dataset(
        x[~fold.held], labels[~fold.held], weight=fold.fit.weights, categorical_feature=categorical
    )
    stop = fit.create_valid(x[fold.held], labels[fold.held], fold.stop.weights)
    rounds = min(MOST_ROUNDS, MOST_TREES // n)
    return lightgbm.train(settings, fit, rounds, [stop]).model_to_string()


def _chances(forest: Forest | None, x: np.ndarray, prior: np.ndarray) -> np.ndarray:
    """[label, row]"""
    if forest is None:
        return np.tile(prior[:, None] / prior.sum(), len(x))  # which the blend ignores
    logits = np.zeros((len(prior), len(x)))  # of two labels, it gives just the second's log odds
    logits[-forest.n_outputs :] = forest(x).T
    return np.maximum(softmax(logits, axis=0), LEAST_CHANCE)
