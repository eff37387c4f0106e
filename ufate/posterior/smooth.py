"""Families for a smooth posterior, for wide inputs and for few rows."""

import copy
import math
import warnings

import numpy as np
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression
from sklearn.neural_network import MLPClassifier

from ufate.posterior.family import Family, Fold, Inputs, chances_of


class Network(Family):
    """A running average of a perceptron's weights, which is far less noisy than its last ones."""

    STEPS_PER_CHECK, BATCH, PATIENCE, MOST_CHECKS = 100, 256, 3, 60
    # Among many cells some get chances too small for a normal float32, and those are very slow.
    MOST_CELLS_IN_FLOAT32 = 32

    def __init__(self, fold: Fold) -> None:
        super().__init__(fold)
        x, cells, labels = fold.x.one_hot, fold.cells, np.arange(math.prod(fold.shape))
        if len(labels) > self.MOST_CELLS_IN_FLOAT32:
            x = x.astype(np.float64)
        held_x, held_cells = x[~fold.fit], cells[~fold.fit]
        generator = np.random.default_rng(fold.seed)
        network = MLPClassifier(
            (64, 64),
            alpha=0.01,
            batch_size=self.BATCH,
            learning_rate_init=0.003,
            shuffle=False,
            random_state=fold.seed,
        )
        fitting = np.flatnonzero(fold.fit)
        steps = min(self.STEPS_PER_CHECK, 1 + len(fitting) // self.BATCH)
        losses = []
        for check in range(self.MOST_CHECKS):
            rows = np.resize(generator.permutation(fitting), steps * self.BATCH)
            network.partial_fit(x[rows], cells[rows], classes=labels)
            if check == 0:
                average = copy.deepcopy(network)
            for mean, latest in zip(_weights(average), _weights(network), strict=True):
                mean += (latest - mean) * max(0.15, 2 / (check + 2))
            chances = chances_of(average, held_x, len(labels))
            losses.append(-np.log(chances[np.arange(len(held_x)), held_cells]).mean())
            if losses[-1] == min(losses):
                self.model = copy.deepcopy(average)
            if len(losses) > self.PATIENCE and min(losses[: -self.PATIENCE]) - min(losses) < 5e-4:
                break

    def __call__(self, x: Inputs) -> np.ndarray:
        return chances_of(self.model, x.one_hot, math.prod(self.shape)).reshape(-1, *self.shape)


class Linear(Family):
    def __init__(self, fold: Fold) -> None:
        super().__init__(fold)
        x = fold.x.one_hot[fold.fit]
        # The wider the table, the less any one column is expected to say.
        self.model = LogisticRegression(C=3 / max(float(x.var(axis=0).sum()), 1), max_iter=60)
        with warnings.catch_warnings(category=ConvergenceWarning, action="ignore"):
            self.model.fit(x, fold.cells[fold.fit])

    def __call__(self, x: Inputs) -> np.ndarray:
        return chances_of(self.model, x.one_hot, math.prod(self.shape)).reshape(-1, *self.shape)


def _weights(network: MLPClassifier) -> list[np.ndarray]:
    return [*network.coefs_, *network.intercepts_]
