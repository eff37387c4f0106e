"""A small perceptron, trained by Adam on the cross-entropy, or on the squared error of numbers.

A small table is fitted 1.5 times as fast as with scikit-learn's (benchmarks/plumbing.py).
"""

import math
from collections.abc import Sequence
from itertools import pairwise

import numpy as np


class MLP:
    """`layers` are views of `flat`, and each has its bias as the last row."""

    def __init__(
        self, widths: Sequence[int], seed: int, dtype: type, rate: float, decay: float = 0
    ) -> None:
        self._shapes = [(fan_in + 1, fan_out) for fan_in, fan_out in pairwise(widths)]
        generator = np.random.RandomState(seed)
        glorot = (math.sqrt(6 / (rows - 1 + columns)) for rows, columns in self._shapes)
        drawn = [generator.uniform(-b, b, s) for b, s in zip(glorot, self._shapes, strict=True)]
        self.flat: np.ndarray = np.concatenate([each.ravel() for each in drawn], dtype=dtype)
        self.layers, self._rate, self._decay, self._steps = self.split(self.flat), rate, decay, 0
        self._means, self._squares = np.zeros_like(self.flat), np.zeros_like(self.flat)

    def split(self, flat: np.ndarray) -> list[np.ndarray]:
        parts = np.split(flat, np.cumsum([math.prod(shape) for shape in self._shapes])[:-1])
        return [part.reshape(shape) for part, shape in zip(parts, self._shapes, strict=True)]

    def step(self, x: np.ndarray, labels: np.ndarray, weights: np.ndarray | None = None) -> None:
        """`x` may be sparse."""
        gradient = self._gradient(x, labels, np.ones(len(labels)) if weights is None else weights)
        self._steps += 1
        self._means += 0.1 * (gradient - self._means)
        self._squares += 0.001 * (gradient**2 - self._squares)
        rate = self._rate * math.sqrt(1 - 0.999**self._steps) / (1 - 0.9**self._steps)
        self.flat -= rate * self._means / (np.sqrt(self._squares) + 1e-8)

    def _gradient(self, x: np.ndarray, labels: np.ndarray, weights: np.ndarray) -> np.ndarray:
        values = [x.T]  # [unit, row], since NumPy is slow along a short last axis
        for layer in self.layers:
            values.append(layer[:-1].T @ values[-1])
            values[-1] += layer[-1][:, None]
            if layer is not self.layers[-1]:
                np.maximum(values[-1], 0, out=values[-1])
        if labels.dtype.kind == "f":
            error = values[-1] - labels.astype(values[-1].dtype)
        else:
            error = np.exp(values[-1] - values[-1].max(axis=0))
            error /= error.sum(axis=0)
            error[labels, np.arange(len(labels))] -= 1
        error *= weights.astype(error.dtype)
        gradients = []
        for layer, below in zip(self.layers[::-1], values[-2::-1], strict=True):
            gradients += [error.sum(axis=1), (below @ error.T + self._decay * layer[:-1]).ravel()]
            if below is not values[0]:
                error = layer[:-1] @ error
                error *= below > 0
        return np.concatenate(gradients[::-1]) / max(float(weights.sum()), 1e-12)
