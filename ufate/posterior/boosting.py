"""Boosted trees, for a posterior with steps and interactions."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple, Self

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
from ufate.posterior.target_encoding import (
    MANY_CODES,
    code_means,
    out_of_fold_means,
    with_code_means,
)

MAX_TREE_LABELS = 12  # boosting grows a tree for each label, which past this costs too much
MAX_ROUNDS = 500
MAX_TREES = 1500
FEW_ROWS = 10_000  # with fewer, smaller trees do better
MIN_COLUMNS_A_TREE = 6  # with fewer, a tree would seldom find how columns interact
CAREFUL = {"learning_rate": 0.12, "early_stopping_round": 12, "early_stopping_min_delta": 1e-5}
QUICK = {"learning_rate": 0.2, "early_stopping_round": 6, "early_stopping_min_delta": 1e-4}


class _TargetModel(NamedTuple):
    text: str
    encoded: list[int]
    means: list[np.ndarray]


NO_MODEL = _TargetModel("", [], [])


@dataclass(frozen=True, eq=False)
class Boosting(BaseLearner):
    """p(y | x) · p(s | y, x). Each factor is a base learner, so either can be left out."""

    columns: np.ndarray
    # The two models in LightGBM's text format, as bytes. An empty one knows only the prior.
    texts: list[np.ndarray]
    prior: np.ndarray
    # For the classes' model: the places among `columns` of those of many codes, and their means.
    encoded: list[int]
    means: list[np.ndarray]

    def __call__(self, x: EncodedRows) -> np.ndarray:
        ordinal = x.ordinal[:, self.columns]
        class_forest, group_forest = self._forests
        # The groups' model reads the class as its last column.
        groups = [
            _probabilities(group_forest, np.insert(ordinal, len(self.columns), y, axis=1), prior)
            for y, prior in enumerate(self.prior)
        ]
        for_classes = with_code_means(ordinal, self.encoded, self.means)
        classes = _probabilities(class_forest, for_classes, self.prior.sum(axis=1))
        return (classes[:, None] * np.array(groups)).transpose(2, 0, 1)

    @cached_property
    def _forests(self) -> list[Forest | None]:
        return [Forest.of(text.tobytes().decode()) if len(text) else None for text in self.texts]

    @classmethod
    def _of(
        cls,
        rows: LabelledRows,
        columns: np.ndarray,
        *,
        class_model: _TargetModel = NO_MODEL,
        group_model: str = "",
    ) -> Self:
        return cls(
            shape=rows.shape,
            columns=columns,
            texts=[_as_bytes(class_model.text), _as_bytes(group_model)],
            prior=rows.totals.reshape(rows.shape) + 1e-3,
            encoded=class_model.encoded,
            means=class_model.means,
        )


class ClassBoosting(Boosting):
    @classmethod
    def suits(cls, rows: LabelledRows) -> bool:
        return not rows.is_regression and 1 < rows.n_classes <= MAX_TREE_LABELS

    @classmethod
    def fit(cls, fold: Fold) -> Self:
        columns = informative_columns(fold.fit)
        model = _boost_target(fold, columns, fold.rows.n_classes)
        return cls._of(fold.rows, columns, class_model=model)


class GroupBoosting(Boosting):
    MAX_ROWS = 150_000

    @classmethod
    def suits(cls, rows: LabelledRows) -> bool:
        return not rows.is_regression and rows.n_groups <= MAX_TREE_LABELS

    @classmethod
    def fit(cls, fold: Fold) -> Self:
        rows = fold.rows
        columns = informative_columns(fold.fit)
        x = np.column_stack([rows.x.ordinal[:, columns], rows.y.astype(np.float32)])
        settings = QUICK | {"feature_fraction_bynode": 0.5, "force_row_wise": True}
        settings["max_bin"] = _bins(columns)
        categorical = np.flatnonzero(columns < rows.x.n_categorical).tolist()
        model = _boost(fold, x, categorical, rows.s, rows.n_groups, settings)
        return cls._of(rows, columns, group_model=model)


@dataclass(frozen=True, eq=False)
class MeanBoosting(BaseLearner):
    columns: np.ndarray
    text: np.ndarray
    encoded: list[int]  # as in `Boosting`
    means: list[np.ndarray]

    @classmethod
    def suits(cls, rows: LabelledRows) -> bool:
        return rows.is_regression

    @classmethod
    def fit(cls, fold: Fold) -> Self:
        columns = informative_columns(fold.fit)
        model = _boost_target(fold, columns, n_labels=1)
        return cls(
            shape=(),
            columns=columns,
            text=_as_bytes(model.text),
            encoded=model.encoded,
            means=model.means,
        )

    def __call__(self, x: EncodedRows) -> np.ndarray:
        columns = with_code_means(x.ordinal[:, self.columns], self.encoded, self.means)
        return self._forest(columns)[:, 0]

    @cached_property
    def _forest(self) -> Forest:
        return Forest.of(self.text.tobytes().decode())


def _as_bytes(text: str) -> np.ndarray:
    return np.frombuffer(text.encode(), np.uint8)


def _boost_target(fold: Fold, columns: np.ndarray, n_labels: int) -> _TargetModel:
    is_regression = n_labels == 1
    settings = CAREFUL | {
        "feature_fraction": np.clip(MIN_COLUMNS_A_TREE / len(columns), 0.5, 1),
        # A leaf of a few rows would follow the outliers of a skewed quantity.
        "min_data_in_leaf": 20 if is_regression else 5,
        "force_col_wise": True,
        "max_bin": _bins(columns),
    }
    rows, fitted = fold.rows, ~fold.held
    widths = [rows.x.widths[column] for column in columns if column < rows.x.n_categorical]
    encoded = [place for place, width in enumerate(widths) if width >= MANY_CODES]
    # Of two classes, the second one's share says all.
    targets = rows.y[:, None] if n_labels <= 2 else np.eye(n_labels)[rows.y]
    x = rows.x.ordinal[:, columns]
    of_codes = [(x[fitted, p], widths[p], targets[fitted], fold.fit.weights) for p in encoded]
    means = [code_means(*each) for each in of_codes]
    x = with_code_means(x, encoded, means)
    if encoded:
        x[fitted, len(columns) :] = np.hstack([out_of_fold_means(*each) for each in of_codes])
    categorical = [place for place in range(len(widths)) if place not in encoded]
    return _TargetModel(_boost(fold, x, categorical, rows.y, n_labels, settings), encoded, means)


def _bins(columns: np.ndarray) -> int:
    return 255 if len(columns) <= MAX_TREE_COLUMNS // 3 else 63


def _boost(
    fold: Fold,
    x: np.ndarray,
    categorical: list[int],
    labels: Codes,
    n_labels: int,
    settings: dict[str, Any],
) -> str:
    """The fitted model, in LightGBM's text format. With `n_labels` of 1 it is a regression."""
    import lightgbm

    settings = settings | {
        "objective": {1: "regression", 2: "binary"}.get(n_labels, "multiclass"),
        "num_class": n_labels if n_labels > 2 else 1,
        "num_leaves": 12 if len(x) < FEW_ROWS else 24,
        "lambda_l2": 1.0,
        "num_threads": 1,
        "deterministic": True,
        "verbose": -1,
        "seed": fold.seed % 2**31,
    }
    fit = lightgbm.Dataset(
        x[~fold.held], labels[~fold.held], weight=fold.fit.weights, categorical_feature=categorical
    )
    stop = fit.create_valid(x[fold.held], labels[fold.held], fold.stop.weights)
    rounds = min(MAX_ROUNDS, MAX_TREES // n_labels)
    return lightgbm.train(settings, fit, rounds, valid_sets=[stop]).model_to_string()


def _probabilities(forest: Forest | None, x: np.ndarray, prior: np.ndarray) -> np.ndarray:
    """[label, row]. Without a forest they are the prior's, which the blend ignores."""
    if forest is None:
        return np.tile(prior[:, None] / prior.sum(), len(x))
    # With two labels, the forest gives only the second one's log odds.
    logits = np.zeros((len(prior), len(x)))
    logits[-forest.n_outputs :] = forest(x).T
    return np.maximum(softmax(logits, axis=0), MIN_PROBABILITY)
