"""The classifier on a frozen representation: a three-layer perceptron."""

import math
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from sklearn.linear_model import LogisticRegression

from ufate.metrics.labels import Codes
from ufate.posterior.mlp import MLP

MIN_STEPS = 500  # a small table needs more epochs to converge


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
        x, arrays = _standardised(z)
        batch_size = min(batch_size, len(z))
        widths = [x.shape[1], hidden, hidden, int(y.max()) + 1]
        network = MLP(widths, seed, np.float32, learning_rate)
        generator = np.random.default_rng(seed)
        n_batches = math.ceil(len(z) / batch_size)
        min_epochs = MIN_STEPS * batch_size // len(z)
        for _ in range(max(epochs, min_epochs)):
            for rows in np.array_split(generator.permutation(len(z)), n_batches):
                network.step(x.take(rows, axis=0), y[rows])
        for index, layer in enumerate(network.layers):
            arrays[f"weight{index}"] = layer[:-1]
            arrays[f"bias{index}"] = layer[-1]
        return cls(arrays)

    @classmethod
    def linear(cls, z: np.ndarray, y: Codes) -> Self:
        """A logistic regression, which cannot read from Z's spread what its mean hides."""
        x, arrays = _standardised(z)
        fitted = LogisticRegression(max_iter=1000).fit(x, y)
        return cls(arrays | {"weight0": fitted.coef_.T, "bias0": fitted.intercept_})

    @classmethod
    def of_kind(
        cls, scored_by: str, z: np.ndarray, y: Codes, seed: int, network: dict[str, Any]
    ) -> Self:
        if scored_by == "linear":
            return cls.linear(z, y)
        return cls.fit(z, y, seed=seed, **network)

    def logits(self, z: np.ndarray) -> np.ndarray:
        """A column for each class."""
        values = (z - self.arrays["mean"]) / self.arrays["scale"]
        n_layers = sum(name.startswith("bias") for name in self.arrays)
        for layer in range(n_layers):
            if layer > 0:
                values = np.maximum(values, 0)
            values = values @ self.arrays[f"weight{layer}"] + self.arrays[f"bias{layer}"]
        if values.shape[1] == 1:
            # Of two classes, a linear probe gives just the second's log odds. The first's are 0.
            return np.pad(values, [(0, 0), (1, 0)])
        return values

    def predict(self, z: np.ndarray) -> Codes:
        return self.logits(z).argmax(axis=1)


def _standardised(z: np.ndarray) -> tuple[np.ndarray, dict[str, np.ndarray]]:
    if not np.isfinite(z).all():
        raise FloatingPointError("The representation is not finite.")
    z = z.astype(np.float64)
    mean = z.mean(axis=0)
    scale = np.where(np.ptp(z, axis=0) > 0, z.std(axis=0), 1)
    return ((z - mean) / scale).astype(np.float32), {"mean": mean, "scale": scale}
