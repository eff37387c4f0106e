"""What the model families for p(y, s | x) share."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from ufate.data.labels import Codes

LEAST_CHANCE = 1e-6


@dataclass(frozen=True, eq=False)
class Inputs:
    """The same rows twice: with a code for each category, and with a column for each."""

    coded: np.ndarray
    one_hot: np.ndarray
    n_categorical: int  # the first columns of `coded`

    def __getitem__(self, rows: np.ndarray | slice) -> "Inputs":
        return Inputs(self.coded[rows], self.one_hot[rows], self.n_categorical)


@dataclass(frozen=True, eq=False)
class Fold:
    """Models fit the `fit` rows, and stop when they no longer improve on the others."""

    x: Inputs
    y: Codes
    s: Codes
    shape: tuple[int, int]  # classes, groups
    fit: np.ndarray
    seed: int

    @property
    def cells(self) -> Codes:
        return np.ravel_multi_index((self.y, self.s), self.shape)


class Family:
    """Fitted when built. Calling it gives the posterior [row, class, group]."""

    def __init__(self, fold: Fold) -> None:
        self.shape = fold.shape

    def __call__(self, x: Inputs) -> np.ndarray:
        raise NotImplementedError


def chances_of(model: Any, x: np.ndarray, n_labels: int) -> np.ndarray:
    """A column for every label, also for one that the model's fold happened to lack."""
    chances = np.zeros((len(x), n_labels))
    chances[:, model.classes_] = model.predict_proba(x)
    return np.maximum(chances, LEAST_CHANCE)
