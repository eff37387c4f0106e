"""The classifier on a frozen representation: a three-layer perceptron."""

import warnings
from dataclasses import dataclass
from typing import Self

import numpy as np
from sklearn.exceptions import ConvergenceWarning
from sklearn.neural_network import MLPClassifier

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
        batch_size = min(batch_size, len(z))
        epochs = max(epochs, FEWEST_STEPS * batch_size // len(z))
        network = MLPClassifier(
            (hidden, hidden),
            batch_size=batch_size,
            learning_rate_init=learning_rate,
            max_iter=epochs,
            n_iter_no_change=epochs,
            random_state=seed,
        )
        with warnings.catch_warnings(category=ConvergenceWarning, action="ignore"):
            network.fit((z - mean) / scale, y)  # warns whenever it runs all its epochs
        arrays = {"mean": mean, "scale": scale}
        for layer in range(3):
            arrays[f"weight{layer}"] = network.coefs_[layer]
            arrays[f"bias{layer}"] = network.intercepts_[layer]
        return cls(arrays)

    def logits(self, z: np.ndarray) -> np.ndarray:
        """A column for each class."""
        values = (z - self.arrays["mean"]) / self.arrays["scale"]
        for layer in range(3):
            values = np.maximum(values, 0) if layer else values
            values = values @ self.arrays[f"weight{layer}"] + self.arrays[f"bias{layer}"]
        # With two classes the network has one output: the second class's log odds.
        return np.pad(values, [(0, 0), (1, 0)]) if values.shape[1] == 1 else values

    def predict(self, z: np.ndarray) -> Codes:
        return self.logits(z).argmax(axis=1)
