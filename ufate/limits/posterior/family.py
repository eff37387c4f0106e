"""What the model families for p(y, s | x) share, and the family of perceptrons.

A fitted family is a dataclass of arrays and text, so it is stored without a pickle. The libraries
that fit them are slow to import, and are imported only to fit.
"""

import math
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
from scipy.special import softmax

from ufate.core.labels import Codes
from ufate.core.perceptron import Trainee
from ufate.limits.posterior.coded import CodedRows

LEAST_CHANCE = 1e-6


@dataclass(frozen=True, eq=False)
class LabelledRows:
    x: CodedRows
    y: Codes
    s: Codes
    weights: np.ndarray  # about 1 on average
    shape: tuple[int, int]  # classes, groups

    def __len__(self) -> int:
        return len(self.y)

    def __getitem__(self, rows: np.ndarray) -> Self:
        return replace(self, **{n: getattr(self, n)[rows] for n in ("x", "y", "s", "weights")})

    @cached_property
    def cells(self) -> Codes:
        return np.ravel_multi_index((self.y, self.s), self.shape)

    @property
    def totals(self) -> np.ndarray:
        """The weight of each cell."""
        return np.bincount(self.cells, self.weights, math.prod(self.shape))

    def log_loss(self, posterior: np.ndarray) -> float:
        found = posterior[np.arange(len(self)), self.y, self.s]
        return float(-np.mean(np.log(found) * self.weights))


@dataclass(frozen=True, eq=False)
class Fold:
    """A model that needs stopping fits the `fit` rows, until it no longer improves on `stop`."""

    rows: LabelledRows
    held: np.ndarray  # marks the `stop` rows
    seed: int
    trial: bool = False  # a slow family may stop early, once it has shown what it is worth

    @cached_property
    def fit(self) -> LabelledRows:
        return self.rows[~self.held]

    @cached_property
    def stop(self) -> LabelledRows:
        return self.rows[self.held]


@dataclass(frozen=True, eq=False)
class Family:
    """Calling it gives the posterior [row, class, group]."""

    MOST_ROWS = 400_000  # to fit one model to
    LEAST_GAIN = 5e-4  # of log loss, for which it is worth its time

    shape: tuple[int, int]

    @classmethod
    def suits(cls, rows: LabelledRows) -> bool:
        return True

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
            values = (np.maximum(values, 0, out=values) if layer else values) @ weights
            values += biases
        # Of two cells, scikit-learn gives just the second's log odds.
        logits = np.full((math.prod(self.shape), len(x)), -np.inf)
        logits[self.cells[0]] = 0
        logits[self.cells[-values.shape[1] :]] = values.T
        chances = np.maximum(softmax(logits, axis=0), LEAST_CHANCE)
        return chances.reshape(*self.shape, -1).transpose(2, 0, 1)


class Linear(Perceptron):
    """For wide inputs and for few rows."""

    MOST_ROWS = 100_000

    @classmethod
    def fit(cls, fold: Fold) -> Self:
        from sklearn.linear_model import LogisticRegression

        x, rows = fold.rows.x.one_hot, fold.rows
        # The wider the table, the less any one column is expected to say.
        variance = np.sum((x * x).mean(axis=0) - x.mean(axis=0) ** 2)
        model = LogisticRegression(C=3 / max(float(variance), 1), max_iter=60)
        model.fit(x, rows.cells, sample_weight=rows.weights)
        return cls(rows.shape, [model.coef_.T], [model.intercept_], model.classes_)


class Scores(Perceptron):
    """The user's own model alone, recalibrated, so that the blend is at least as good as that."""

    LEAST_GAIN = -math.inf

    @classmethod
    def suits(cls, rows: LabelledRows) -> bool:
        return bool(rows.x.scores)

    @classmethod
    def fit(cls, fold: Fold) -> Self:
        x = fold.rows.x
        columns = np.array(x.scores) - x.width  # from the end, where both codings have the numbers
        alone = replace(fold.rows, x=CodedRows(x.ordinal[:, columns], [], []))
        linear = Linear.fit(replace(fold, rows=alone))
        weights = np.zeros((x.width, linear.weights[0].shape[1]))
        weights[x.scores] = linear.weights[0]
        return cls(alone.shape, [weights], linear.biases, linear.cells)


class Network(Perceptron):
    """A running average of a perceptron's weights, which is far less noisy than its last ones."""

    STEPS_PER_CHECK, BATCH, PATIENCE, MOST_CHECKS, TRIAL_CHECKS = 100, 256, 3, 60, 10
    LEAST_GAIN = 1.5e-3  # it takes as long as all the others
    MOST_TO_CHECK = 10_000  # rows
    # Among many cells some get chances too small for a normal float32, and those are very slow.
    MOST_CELLS_IN_FLOAT32 = 32

    @classmethod
    def fit(cls, fold: Fold) -> Self:
        fit, labels = fold.fit, np.arange(math.prod(fold.rows.shape))
        dtype = np.float32 if len(labels) <= cls.MOST_CELLS_IN_FLOAT32 else np.float64
        generator = np.random.default_rng(fold.seed)
        network = Trainee([fit.x.width, 64, 64, len(labels)], fold.seed, dtype, 0.003, decay=0.01)
        steps = min(cls.STEPS_PER_CHECK, 1 + len(fit) // cls.BATCH)
        average, losses = network.flat, []
        stop = fold.stop[generator.permutation(len(fold.stop))[: cls.MOST_TO_CHECK]]
        for check in range(cls.TRIAL_CHECKS if fold.trial else cls.MOST_CHECKS):
            drawn = generator.choice(len(fit), min(len(fit), steps * cls.BATCH), replace=False)
            for rows in np.resize(drawn, (steps, cls.BATCH)):
                network.step(fit.x.one_hot[rows], fit.cells[rows], fit.weights[rows])
            average = average + (network.flat - average) * max(0.15, 2 / (check + 2))
            layers = network.split(average)
            model = cls(fit.shape, [w[:-1] for w in layers], [w[-1] for w in layers], labels)
            losses.append(stop.log_loss(model(stop.x)))
            if losses[-1] == min(losses):
                best = model
            if len(losses) > cls.PATIENCE and min(losses[: -cls.PATIENCE]) - min(losses) < 5e-4:
                break
        return best
