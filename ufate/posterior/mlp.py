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
        initial = []
        for fan_in, fan_out in pairwise(widths):
            bound = math.sqrt(6 / (fan_in + fan_out))  # Glorot's
            initial.append(generator.uniform(-bound, bound, (fan_in + 1) * fan_out))
        self.flat: np.ndarray = np.concatenate(initial, dtype=dtype)
        self.layers = self.split(self.flat)
        self._rate = rate
        self._decay = decay
        self._steps = 0
        # Adam's running means of the gradient and of its square.
        self._means = np.zeros_like(self.flat)
        self._squares = np.zeros_like(self.flat)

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

    def _activations(self, x: np.ndarray) -> list[np.ndarray]:
        """The input and each layer's output, as [unit, row]: NumPy is slow on a short last axis."""
        activations = [x.T]
        for layer in self.layers:
            output = layer[:-1].T @ activations[-1]
            output += layer[-1][:, None]
            if layer is not self.layers[-1]:
                np.maximum(output, 0, out=output)
            activations.append(output)
        return activations

    def _gradient(self, x: np.ndarray, labels: np.ndarray, weights: np.ndarray) -> np.ndarray:
        *inputs, output = self._activations(x)
        is_regression = labels.dtype.kind == "f"
        if is_regression:
            error = output - labels.astype(output.dtype)
        else:
            error = np.exp(output - output.max(axis=0))
            error /= error.sum(axis=0)
            error[labels, np.arange(len(labels))] -= 1
        error *= weights.astype(error.dtype)
        backwards = []  # the parts of `flat`, from the last layer's bias to the first's weights
        for layer, below in zip(reversed(self.layers), reversed(inputs), strict=True):
            backwards.append(error.sum(axis=1))
            backwards.append((below @ error.T + self._decay * layer[:-1]).ravel())
            if layer is not self.layers[0]:
                error = layer[:-1] @ error
                error *= below > 0
        return np.concatenate(backwards[::-1]) / max(float(weights.sum()), 1e-12)
