"""Boosted trees, for a posterior with steps and interactions."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np
from scipy.special import softmax

from ufate.metrics.labels import Codes
from ufate.posterior.encoding import EncodedRows
from ufate.posterior.forest import Forest
from ufate.posterior.learners import (
    MAX_TREE_COLUMNS,
    MIN_PROBABILITY,
    BaseLearner,
    Fold,
    LabelledRows,
    informative_columns,
)

MAX_TREE_LABELS = 12  # boosting grows a tree for each label, which past this costs too much
MAX_ROUNDS, MAX_TREES = 500, 1500
FEW_ROWS = 10_000  # which do better with smaller trees
MIN_COLUMNS_A_TREE = 6  # or it could seldom find how they interact
CAREFUL = {"learning_rate": 0.12, "early_stopping_round": 12, "early_stopping_min_delta": 1e-5}
QUICK = {"learning_rate": 0.2, "early_stopping_round": 6, "early_stopping_min_delta": 1e-4}


@dataclass(frozen=True, eq=False)
class Boosting(BaseLearner):
    """p(y | x) · p(s | y, x). Each factor is a base learner, so either can be left out."""

    columns: np.ndarray
    # The two models in LightGBM's text format, as bytes. An empty one knows only the prior.
    texts: list[np.ndarray]
    prior: np.ndarray

    def __call__(self, x: EncodedRows) -> np.ndarray:
        ordinal, (of_classes, of_groups) = x.ordinal[:, self.columns], self._forests
        groups = [
            _probabilities(of_groups, np.insert(ordinal, len(self.columns), y, axis=1), prior)
            for y, prior in enumerate(self.prior)
        ]
        classes = _probabilities(of_classes, ordinal, self.prior.sum(axis=1))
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
        return bool(rows.shape) and 1 < rows.shape[0] <= MAX_TREE_LABELS

    @classmethod
    def fit(cls, fold: Fold) -> Self:
        rows, columns = fold.rows, informative_columns(fold.fit)
        return cls._of(rows, columns, _boost_target(fold, columns, rows.shape[0]), "")


class GroupBoosting(Boosting):
    MAX_ROWS = 150_000

    @classmethod
    def suits(cls, rows: LabelledRows) -> bool:
        return bool(rows.shape) and rows.shape[1] <= MAX_TREE_LABELS

    @classmethod
    def fit(cls, fold: Fold) -> Self:
        rows, columns = fold.rows, informative_columns(fold.fit)
        x = np.column_stack([rows.x.ordinal[:, columns], rows.y.astype(np.float32)])
        own = QUICK | {"feature_fraction_bynode": 0.5, "force_row_wise": True}
        return cls._of(rows, columns, "", _boost(fold, x, columns, rows.s, rows.shape[1], own))


@dataclass(frozen=True, eq=False)
class MeanBoosting(BaseLearner):
    columns: np.ndarray
    text: np.ndarray

    @classmethod
    def suits(cls, rows: LabelledRows) -> bool:
        return not rows.shape

    @classmethod
    def fit(cls, fold: Fold) -> Self:
        columns = informative_columns(fold.fit)
        return cls((), columns, np.frombuffer(_boost_target(fold, columns, 1).encode(), np.uint8))

    def __call__(self, x: EncodedRows) -> np.ndarray:
        return self._forest(x.ordinal[:, self.columns])[:, 0]

    @cached_property
    def _forest(self) -> Forest:
        return Forest.of(self.text.tobytes().decode())


def _boost_target(fold: Fold, columns: np.ndarray, n: int) -> str:
    share = np.clip(MIN_COLUMNS_A_TREE / len(columns), 0.5, 1)
    # A leaf of a few rows would follow the outliers of a skewed quantity.
    own = {
        "feature_fraction": share,
        "min_data_in_leaf": 5 if n > 1 else 20,
        "force_col_wise": True,
    }
    return _boost(fold, fold.rows.x.ordinal[:, columns], columns, fold.rows.y, n, CAREFUL | own)


def _boost(
    fold: Fold, x: np.ndarray, columns: np.ndarray, labels: Codes, n: int, own: dict[str, Any]
) -> str:
    """Of `n` labels. With 1 it is a regression."""
    import lightgbm

    objective = {1: "regression", 2: "binary"}.get(n, "multiclass")
    settings = own | {
        **{"objective": objective, "num_class": n if n > 2 else 1},
        **{"num_leaves": 12 if len(x) < FEW_ROWS else 24, "lambda_l2": 1.0},
        **{"num_threads": 1, "deterministic": True, "verbose": -1},
        "max_bin": 255 if len(columns) <= MAX_TREE_COLUMNS // 3 else 63,
        "seed": fold.seed % 2**31,
    }
    categorical = np.flatnonzero(columns < fold.rows.x.n_categorical).tolist()
    fit = lightgbm.Dataset(
        x[~fold.held], labels[~fold.held], weight=fold.fit.weights, categorical_feature=categorical
    )
    stop = fit.create_valid(x[fold.held], labels[fold.held], fold.stop.weights)
    rounds = min(MAX_ROUNDS, MAX_TREES // n)
    return lightgbm.train(settings, fit, rounds, [stop]).model_to_string()


def _probabilities(forest: Forest | None, x: np.ndarray, prior: np.ndarray) -> np.ndarray:
    """[label, row]"""
    if forest is None:
        return np.tile(prior[:, None] / prior.sum(), len(x))  # which the blend ignores
    logits = np.zeros((len(prior), len(x)))  # of two labels, it gives just the second's log odds
    logits[-forest.n_outputs :] = forest(x).T
    return np.maximum(softmax(logits, axis=0), MIN_PROBABILITY)
