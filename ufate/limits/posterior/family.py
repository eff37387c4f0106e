"""What the model families for p(y, s | x) share, and the family of perceptrons.

A fitted family is a dataclass of arrays and text, so it is stored without a pickle. The libraries
that fit them are slow to import, and are imported only to fit.
"""

import math
import warnings
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy.special import softmax

from ufate.core.labels import Codes
from ufate.core.perceptron import Trainee

LEAST_CHANCE = 1e-6


@dataclass(frozen=True, eq=False)
class CodedRows:
    """The same rows twice: with a code for each category, and with a column for each."""

    ordinal: np.ndarray
    one_hot: np.ndarray
    n_categorical: int  # the first columns of `ordinal`
    scores: list[int]  # the columns of `one_hot` that hold the user's own model's scores

    def __getitem__(self, rows: np.ndarray | slice) -> "CodedRows":
        return CodedRows(self.ordinal[rows], self.one_hot[rows], self.n_categorical, self.scores)


@dataclass(frozen=True, eq=False)
class Fold:
    """Models fit the `fit` rows, and stop when they no longer improve on the `stop` rows."""

    x: CodedRows
    y: Codes
    s: Codes
    weights: np.ndarray  # 1 on average
    shape: tuple[int, int]  # classes, groups
    fit: np.ndarray
    stop: np.ndarray
    seed: int
    trial: bool = False  # a slow family may stop early, once it has shown what it is worth

    @property
    def cells(self) -> Codes:
        return np.ravel_multi_index((self.y, self.s), self.shape)


@dataclass(frozen=True, eq=False)
class Family:
    """Calling it gives the posterior [row, class, group]."""

    shape: tuple[int, int]

    @classmethod
    def fit(cls, fold: Fold) -> Self:
        raise NotImplementedError

    def __call__(self, x: CodedRows) -> np.ndarray:
        raise NotImplementedError


@dataclass(frozen=True, eq=False)
class Perceptron(Family):
    weights: list[np.ndarray]
    biases: list[np.ndarray]
    cells: np.ndarray  # that its outputs stand for: a fold may lack some

    def __call__(self, x: CodedRows) -> np.ndarray:
        values = x.one_hot.astype(np.float64)  # or a row's rounding would depend on its batch
        for layer, (weights, biases) in enumerate(zip(self.weights, self.biases, strict=True)):
            values = (np.maximum(values, 0) if layer else values) @ weights + biases
        # Of two cells, scikit-learn gives just the second's log odds.
        logits = np.pad(values, [(0, 0), (len(self.cells) - values.shape[1], 0)])
        chances = np.zeros((len(values), math.prod(self.shape)))
        chances[:, self.cells] = softmax(logits, axis=1)
        return np.maximum(chances, LEAST_CHANCE).reshape(-1, *self.shape)


class Linear(Perceptron):
    """For wide inputs and for few rows."""

    @classmethod
    def fit(cls, fold: Fold) -> Self:
        from sklearn.exceptions import ConvergenceWarning
        from sklearn.linear_model import LogisticRegression

        x = fold.x.one_hot[fold.fit]
        # The wider the table, the less any one column is expected to say.
        model = LogisticRegression(C=3 / max(float(x.var(axis=0).sum()), 1), max_iter=60)
        with warnings.catch_warnings(category=ConvergenceWarning, action="ignore"):
            model.fit(x, fold.cells[fold.fit], sample_weight=fold.weights[fold.fit])
        return cls(fold.shape, [model.coef_.T], [model.intercept_], model.classes_)


class Scores(Perceptron):
    """The user's own model alone, recalibrated, so that the blend is at least as good as that."""

    @classmethod
    def fit(cls, fold: Fold) -> Self:
        alone = replace(fold.x, one_hot=fold.x.one_hot[:, fold.x.scores])
        linear = Linear.fit(replace(fold, x=alone))
        weights = np.zeros((fold.x.one_hot.shape[1], linear.weights[0].shape[1]))
        weights[fold.x.scores] = linear.weights[0]
        return cls(fold.shape, [weights], linear.biases, linear.cells)


class Network(Perceptron):
    """A running average of a perceptron's weights, which is far less noisy than its last ones."""

    STEPS_PER_CHECK, BATCH, PATIENCE, MOST_CHECKS, TRIAL_CHECKS = 100, 256, 3, 60, 10
    # Among many cells some get chances too small for a normal float32, and those are very slow.
    MOST_CELLS_IN_FLOAT32 = 32

    @classmethod
    def fit(cls, fold: Fold) -> Self:
        x, cells, labels = fold.x.one_hot, fold.cells, np.arange(math.prod(fold.shape))
        dtype = np.float32 if len(labels) <= cls.MOST_CELLS_IN_FLOAT32 else np.float64
        held, truth = fold.x[fold.stop], (fold.y[fold.stop], fold.s[fold.stop])
        generator, fitting = np.random.default_rng(fold.seed), np.flatnonzero(fold.fit)
        network = Trainee([x.shape[1], 64, 64, len(labels)], fold.seed, dtype, 0.003, decay=0.01)
        steps = min(cls.STEPS_PER_CHECK, 1 + len(fitting) // cls.BATCH)
        average, losses = network.flat, []
        for check in range(cls.TRIAL_CHECKS if fold.trial else cls.MOST_CHECKS):
            for rows in np.resize(generator.permutation(fitting), (steps, cls.BATCH)):
                network.step(x.take(rows, axis=0), cells[rows], fold.weights[rows])
            average = average + (network.flat - average) * max(0.15, 2 / (check + 2))
            layers = network.split(average)
            model = cls(fold.shape, [w[:-1] for w in layers], [w[-1] for w in layers], labels)
            found = model(held)[np.arange(len(truth[0])), *truth]
            losses.append(-np.mean(np.log(found) * fold.weights[fold.stop]))
            if losses[-1] == min(losses):
                best = model
            if len(losses) > cls.PATIENCE and min(losses[: -cls.PATIENCE]) - min(losses) < 5e-4:
                break
        return best
