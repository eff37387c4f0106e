"""What the base learners of p(y, s | x) share, and those that are perceptrons.

A fitted learner is a dataclass of arrays and text, so it is stored without a pickle. Only fitting
imports scikit-learn and LightGBM, which would take a sixth of the time of a large audit.
"""

import math
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, ClassVar, Self

import numpy as np
from scipy.special import softmax, xlogy

from ufate.metrics.labels import Codes
from ufate.posterior.encoding import EncodedRows
from ufate.posterior.mlp import MLP

MIN_PROBABILITY = 1e-6
MAX_TREE_COLUMNS = 100  # trees scan every column at every split, so a wider input is screened
SCREENING_ROWS = 20_000
SCREENING_BINS = 8
WIDE = 64  # so many numeric columns are an embedding, or the like
QUARTILES = (0.25, 0.5, 0.75)


@dataclass(frozen=True, eq=False)
class LabelledRows:
    x: EncodedRows
    y: np.ndarray  # class codes, or in a regression the standardised target
    s: Codes
    weights: np.ndarray  # about 1 on average
    shape: tuple[int, ...]  # classes and groups. A regression has neither

    def __len__(self) -> int:
        return len(self.y)

    def __getitem__(self, rows: np.ndarray) -> Self:
        return replace(
            self, x=self.x[rows], y=self.y[rows], s=self.s[rows], weights=self.weights[rows]
        )

    @property
    def is_regression(self) -> bool:
        return not self.shape

    @property
    def n_classes(self) -> int:
        return self.shape[0]

    @property
    def n_groups(self) -> int:
        return self.shape[1]

    @cached_property
    def cells(self) -> np.ndarray:
        """What a learner predicts: one code for a row's class and group, or else its target."""
        if self.is_regression:
            return self.y
        return np.ravel_multi_index((self.y, self.s), self.shape)

    @property
    def totals(self) -> np.ndarray:
        """The weight of each cell."""
        return np.bincount(self.cells, self.weights, math.prod(self.shape))

    def log_loss(self, posterior: np.ndarray) -> float:
        """In a regression, that of Gaussian noise with the target's variance."""
        if self.is_regression:
            return float(np.mean((posterior - self.y) ** 2 * self.weights) / 2)
        likelihoods = posterior[np.arange(len(self)), self.y, self.s]
        return float(-np.mean(np.log(likelihoods) * self.weights))


@dataclass(frozen=True, eq=False)
class Fold:
    """One model's training rows. With early stopping it fits `fit`, and is checked on `stop`."""

    rows: LabelledRows
    held: np.ndarray  # marks the `stop` rows
    seed: int
    trial: bool = False  # a slow learner may stop early, once it has shown what it adds

    @cached_property
    def fit(self) -> LabelledRows:
        return self.rows[~self.held]

    @cached_property
    def stop(self) -> LabelledRows:
        return self.rows[self.held]


@dataclass(frozen=True, eq=False)
class BaseLearner:
    """Calling it gives the posterior [row, class, group], or in a regression each row's mean."""

    MAX_ROWS = 400_000  # to fit one model to
    MIN_GAIN = 5e-4  # in log loss, which justifies its time
    CUT_SHORT = False  # whether a trial stops it early, so that it must then be fitted again

    shape: tuple[int, ...]

    @property
    def is_regression(self) -> bool:
        return not self.shape

    @classmethod
    def suits(cls, rows: LabelledRows) -> bool:
        return True

    @classmethod
    def fit(cls, fold: Fold) -> Self:
        raise NotImplementedError

    def __call__(self, x: EncodedRows) -> np.ndarray:
        raise NotImplementedError


@dataclass(frozen=True, eq=False)
class Perceptron(BaseLearner):
    weights: list[np.ndarray]
    biases: list[np.ndarray]
    cells: np.ndarray  # that its outputs stand for: a fold may lack some

    def __call__(self, x: EncodedRows) -> np.ndarray:
        values = x.one_hot.astype(np.float64)  # or a row's rounding would depend on its batch
        for layer, (weights, biases) in enumerate(zip(self.weights, self.biases, strict=True)):
            if layer > 0:
                np.maximum(values, 0, out=values)
            values = values @ weights
            values += biases
        if self.is_regression:
            return values[:, 0]
        # With two cells, scikit-learn gives only the second one's log odds.
        logits = np.full((math.prod(self.shape), len(x)), -np.inf)
        logits[self.cells[0]] = 0
        logits[self.cells[-values.shape[1] :]] = values.T
        probabilities = np.maximum(softmax(logits, axis=0), MIN_PROBABILITY)
        return probabilities.reshape(*self.shape, -1).transpose(2, 0, 1)


class Linear(Perceptron):
    """For wide inputs and for few rows."""

    MAX_ROWS = 100_000
    STRENGTHS = 3.0 ** np.arange(-2, 6)  # of the inverse penalty, which are tried on wide inputs
    MAX_TO_TUNE = 5000  # rows. The penalty is a prior on the weights, and so holds for more

    @classmethod
    def fit(cls, fold: Fold) -> Self:
        rows = fold.rows
        x = rows.x.one_hot
        variances = (x * x).mean(axis=0) - x.mean(axis=0) ** 2
        if not is_wide(rows):
            strength = 1 if rows.is_regression else 3
            return cls._fitted(cls._estimator(rows), rows, _prior(variances) * strength)
        # Medians understate the spread of a network's sparse activations, and the penalty would
        # then favour those columns.
        scales = np.maximum(variances, 1) ** -0.5
        grid = _prior(np.minimum(variances, 1)) * cls.STRENGTHS
        inverse_penalty = cls._tuned(fold, grid, scales)
        return cls._fitted(cls._estimator(rows), rows, inverse_penalty, scales)

    @classmethod
    def _tuned(cls, fold: Fold, grid: np.ndarray, scales: np.ndarray) -> float:
        """The best inverse penalty. They are tried in order, until the held-out loss rises."""
        estimator = cls._estimator(fold.rows)  # one for all, so that each fit has a warm start
        shuffled = np.random.default_rng(fold.seed).permutation(len(fold.fit))
        subsample = fold.fit[shuffled[: cls.MAX_TO_TUNE]]
        losses = []
        for inverse_penalty in grid:
            model = cls._fitted(estimator, subsample, inverse_penalty, scales)
            losses.append(fold.stop.log_loss(model(fold.stop.x)))
            if losses[-1] > min(losses):
                break
        return grid[np.argmin(losses)]

    @staticmethod
    def _estimator(rows: LabelledRows) -> Any:
        from sklearn.linear_model import LogisticRegression, Ridge

        return Ridge() if rows.is_regression else LogisticRegression(max_iter=60, warm_start=True)

    @classmethod
    def _fitted(
        cls, estimator: Any, rows: LabelledRows, inverse_penalty: float, scales: Any = 1
    ) -> Self:
        if rows.is_regression:
            estimator.set_params(alpha=1 / inverse_penalty)
        else:
            estimator.set_params(C=inverse_penalty)
        estimator.fit(rows.x.one_hot * scales, rows.cells, sample_weight=rows.weights)
        return cls(
            shape=rows.shape,
            weights=[(np.atleast_2d(estimator.coef_) * scales).T.copy()],
            biases=[np.atleast_1d(estimator.intercept_).copy()],
            cells=np.arange(1) if rows.is_regression else estimator.classes_,
        )


def _prior(variances: np.ndarray) -> float:
    """A weight's variance. The wider the table, the less any one column is expected to say."""
    return 1 / max(float(np.sum(variances)), 1)


class Scores(Perceptron):
    """The user's own model alone, recalibrated, so that the blend is at least as good as that."""

    MIN_GAIN = -math.inf

    @classmethod
    def suits(cls, rows: LabelledRows) -> bool:
        return bool(rows.x.scores)

    @classmethod
    def fit(cls, fold: Fold) -> Self:
        x = fold.rows.x
        columns = np.array(x.scores) - x.width  # from the end, where both codings have the numbers
        scores_only = replace(fold.rows, x=EncodedRows(x.ordinal[:, columns], widths=[], scores=[]))
        linear = Linear.fit(replace(fold, rows=scores_only))
        weights = np.zeros((x.width, linear.weights[0].shape[1]))
        weights[x.scores] = linear.weights[0]
        return cls(shape=linear.shape, weights=[weights], biases=linear.biases, cells=linear.cells)


class Network(Perceptron):
    """A running average of a perceptron's weights, which is far less noisy than its last ones."""

    BATCH = 256
    STEPS_PER_CHECK = 100  # a check is of the loss on the held-out rows
    MAX_CHECKS = 60
    TRIAL_CHECKS = 10
    PATIENCE = 3  # checks
    MIN_GAIN = 1.5e-3  # it takes as long as all the others
    CUT_SHORT = True
    MAX_TO_CHECK = 10_000  # rows
    # Among many cells some probabilities are too small for a normal float32, which is very slow.
    MAX_CELLS_IN_FLOAT32 = 32

    @classmethod
    def fit(cls, fold: Fold) -> Self:
        fit = fold.fit
        cells = np.arange(math.prod(fold.rows.shape))
        dtype = np.float32 if len(cells) <= cls.MAX_CELLS_IN_FLOAT32 else np.float64
        network = MLP([fit.x.width, 64, 64, len(cells)], fold.seed, dtype, rate=0.003, decay=0.01)
        generator = np.random.default_rng(fold.seed)
        stop = fold.stop[generator.permutation(len(fold.stop))[: cls.MAX_TO_CHECK]]
        steps = min(cls.STEPS_PER_CHECK, 1 + len(fit) // cls.BATCH)
        average = network.flat
        losses = []
        for check in range(cls.TRIAL_CHECKS if fold.trial else cls.MAX_CHECKS):
            drawn = generator.choice(len(fit), min(len(fit), steps * cls.BATCH), replace=False)
            for rows in np.resize(drawn, (steps, cls.BATCH)):
                network.step(fit.x.one_hot[rows], fit.cells[rows], fit.weights[rows])
            average = average + (network.flat - average) * max(0.15, 2 / (check + 2))
            layers = network.split(average)
            model = cls(
                shape=fit.shape,
                weights=[layer[:-1] for layer in layers],
                biases=[layer[-1] for layer in layers],
                cells=cells,
            )
            losses.append(stop.log_loss(model(stop.x)))
            if losses[-1] == min(losses):
                best = model
            if len(losses) > cls.PATIENCE and min(losses[: -cls.PATIENCE]) - min(losses) < 5e-4:
                break
        return best


@dataclass(frozen=True, eq=False)
class ClassLinear(Perceptron):
    """Of p(y | x) alone. On an embedding, weights for every cell would be too many to learn."""

    LEARNER: ClassVar[type[Perceptron]] = Linear
    MIN_GAIN = -math.inf

    groups: np.ndarray  # p(s | y), which the blend ignores

    @classmethod
    def suits(cls, rows: LabelledRows) -> bool:
        return is_wide(rows) and not rows.is_regression and rows.n_classes > 1

    @classmethod
    def fit(cls, fold: Fold) -> Self:
        rows = fold.rows
        totals = rows.totals.reshape(rows.shape) + 1e-3
        in_one_group = replace(rows, s=np.zeros_like(rows.s), shape=(rows.n_classes, 1))
        model = cls.LEARNER.fit(replace(fold, rows=in_one_group))
        return cls(
            shape=model.shape,
            weights=model.weights,
            biases=model.biases,
            cells=model.cells,
            groups=totals / totals.sum(axis=1)[:, None],
        )

    def __call__(self, x: EncodedRows) -> np.ndarray:
        return super().__call__(x) * self.groups


class ClassNetwork(ClassLinear):
    LEARNER = Network
    MIN_GAIN = BaseLearner.MIN_GAIN
    CUT_SHORT = True


def is_wide(rows: LabelledRows) -> bool:
    return rows.x.ordinal.shape[1] - rows.x.n_categorical >= WIDE


def informative_columns(rows: LabelledRows) -> np.ndarray:
    """Those with the most mutual information with the class and the group.

    It is measured on bins, so a column's effect need not be linear or monotone.
    """
    n_columns = rows.x.ordinal.shape[1]
    if n_columns <= MAX_TREE_COLUMNS:
        return np.arange(n_columns)
    subsample = slice(None, None, 1 + len(rows) // SCREENING_ROWS)
    x, y = rows.x.ordinal[subsample], rows.y[subsample]
    edges = np.sort(x, axis=0)[len(x) * np.arange(1, SCREENING_BINS) // SCREENING_BINS]
    bins = sum((x > edge).astype(np.int8) for edge in edges)
    if rows.is_regression:
        targets = [np.digitize(y, np.quantile(y, QUARTILES))]
    else:
        targets = [y, rows.s[subsample]]
    information = 0
    for labels in targets:
        one_hot = np.eye(labels.max() + 1, dtype=np.float32)[labels].T
        counts = np.array([one_hot @ (bins == code) for code in range(SCREENING_BINS)], np.float64)
        # The mutual information, but for the labels' own entropy, which all columns share.
        within_bins = counts / counts.sum(axis=1, keepdims=True).clip(1)
        information += xlogy(counts, within_bins).sum(axis=(0, 1))
    return np.sort(np.argsort(information, kind="stable")[-MAX_TREE_COLUMNS:])
