"""The classifiers behind the curves. They draw lots, and a seed fixes the draws."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import pandas as pd

from ufate.checks import check_lengths, check_whole
from ufate.data.labels import as_frame, recode_classes, recode_groups
from ufate.fairness.counts import Floats
from ufate.frontier.rules import Rule
from ufate.seeding import stream


class Lottery:
    """One stream of lots runs through all calls.

    Restarting it at each call would give every row that is predicted alone the same lot, and the
    groups' rates would no longer be those of the curve.
    """

    def __init__(self, classes: tuple[Any, ...], seed: int) -> None:
        check_whole(0, seed=seed)
        self.classes_ = pd.Series(classes).to_numpy()
        self._generator = stream(seed, "lots")

    def _draw(self, chances: Floats) -> np.ndarray:
        lots = self._generator.random((len(chances), 1))
        return self.classes_[(lots >= chances.cumsum(axis=1)[:, :-1]).sum(axis=1)]


class FairClassifier(Lottery):
    """Predicts from X alone."""

    def __init__(
        self,
        posterior: Callable[[pd.DataFrame], Floats],
        shares: Sequence[tuple[float, Rule]],
        classes: tuple[Any, ...],
        seed: int,
    ) -> None:
        super().__init__(classes, seed)
        self._posterior, self._shares = posterior, shares

    def predict_proba(self, X: Any) -> Floats:
        """The chance of each decision, in the order of `classes_`. Not the chance of the class."""
        posterior = self._posterior(as_frame(X, "X"))
        return np.sum([share * rule.chances(posterior) for share, rule in self._shares], axis=0)

    def predict(self, X: Any) -> np.ndarray:
        return self._draw(self.predict_proba(X))


class Oracle(Lottery):
    """Is told each row's class and group, and errs only where fairness demands it."""

    def __init__(
        self, chances: Floats, classes: tuple[Any, ...], groups: tuple[Any, ...], seed: int
    ) -> None:
        super().__init__(classes, seed)
        self._chances, self._classes, self._groups = chances, classes, groups

    def predict_proba(self, y: Any, *, sensitive_features: Any) -> Floats:
        classes = recode_classes(y, self._classes, "y")
        groups = recode_groups(sensitive_features, self._groups, "sensitive_features")
        check_lengths(y=classes, sensitive_features=groups)
        return self._chances[classes, groups]

    def predict(self, y: Any, *, sensitive_features: Any) -> np.ndarray:
        return self._draw(self.predict_proba(y, sensitive_features=sensitive_features))
