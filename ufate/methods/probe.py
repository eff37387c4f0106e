"""The classifier on a frozen representation: a three-layer perceptron.

It is written in NumPy, because importing torch or scikit-learn takes longer than fitting it.
"""

import math
from dataclasses import dataclass
from itertools import pairwise
from typing import Self

import numpy as np

from ufate.core.labels import Codes

FEWEST_STEPS = 500  # a small table needs more epochs to converge


@dataclass(frozen=True, eq=False)
class Probe:
    """Plain arrays, so that a probe is stored without a pickle."""

    arrays: dict[str, np.ndarray]

    @classmethod
    def fit(
        cls,
        z: np.ndarray,
        y: Codes,
        *,
        seed: int,
        hidden: int = 32,
        epochs: int = 10,
        batch_size: int = 512,
        learning_rate: float = 3e-3,
    ) -> Self:
        """`y` must hold every class code."""
        if not np.isfinite(z).all():
            raise FloatingPointError("The representation is not finite.")
        z = z.astype(np.float64)
        mean, scale = z.mean(axis=0), np.where(np.ptp(z, axis=0) > 0, z.std(axis=0), 1)
        x, truth = ((z - mean) / scale).astype(np.float32), np.eye(y.max() + 1, dtype=np.float32)[y]
        generator, batch_size = np.random.default_rng(seed), min(batch_size, len(z))
        widths = [x.shape[1], hidden, hidden, truth.shape[1]]
        # Glorot's, with the bias as each layer's last row.
        layers = [
            generator.uniform(-1, 1, (fan_in + 1, fan_out)) * math.sqrt(6 / (fan_in + fan_out))
            for fan_in, fan_out in pairwise(widths)
        ]
        flat = np.concatenate([layer.ravel() for layer in layers], dtype=np.float32)
        parts = np.split(flat, np.cumsum([layer.size for layer in layers])[:-1])
        layers = [part.reshape(layer.shape) for part, layer in zip(parts, layers, strict=True)]
        batches = (
            rows
            for _ in range(max(epochs, FEWEST_STEPS * batch_size // len(z)))
            for rows in np.array_split(
                generator.permutation(len(z)), math.ceil(len(z) / batch_size)
            )
        )
        means, squares = np.zeros_like(flat), np.zeros_like(flat)
        for step, rows in enumerate(batches, 1):  # of Adam
            gradient = cross_entropy_gradient(layers, x.take(rows, 0), truth.take(rows, 0))
            means += 0.1 * (gradient - means)
            squares += 0.001 * (gradient**2 - squares)
            rate = learning_rate * math.sqrt(1 - 0.999**step) / (1 - 0.9**step)
            flat -= rate * means / (np.sqrt(squares) + 1e-8)
        arrays = {"mean": mean, "scale": scale}
        for index, layer in enumerate(layers):
            arrays |= {f"weight{index}": layer[:-1], f"bias{index}": layer[-1]}
        return cls(arrays)

    def logits(self, z: np.ndarray) -> np.ndarray:
        """A column for each class."""
        values = (z - self.arrays["mean"]) / self.arrays["scale"]
        for layer in range(3):
            values = np.maximum(values, 0) if layer else values
            values = values @ self.arrays[f"weight{layer}"] + self.arrays[f"bias{layer}"]
        # Of two classes, a probe of format 1 gives just the second's log odds.
        return np.pad(values, [(0, 0), (1, 0)]) if values.shape[1] == 1 else values

    def predict(self, z: np.ndarray) -> Codes:
        return self.logits(z).argmax(axis=1)


def cross_entropy_gradient(
    layers: list[np.ndarray], x: np.ndarray, truth: np.ndarray
) -> np.ndarray:
    """Of the mean over the rows, in all the layers' weights, flattened."""
    values = [x.T]  # [unit, row], since NumPy is slow along a short last axis
    for layer in layers:
        values.append(np.dot(layer[:-1].T, values[-1]) + layer[-1][:, None])
        if layer is not layers[-1]:
            np.maximum(values[-1], 0, out=values[-1])
    powers = np.exp(values[-1] - values[-1].max(axis=0))
    error, gradients = (powers / powers.sum(axis=0) - truth.T) / len(x), []
    for layer, below in zip(layers[::-1], values[-2::-1], strict=True):
        gradients += [error.sum(axis=1), np.dot(below, error.T).ravel()]
        error = np.dot(layer[:-1], error) * (below > 0)
    return np.concatenate(gradients[::-1])
