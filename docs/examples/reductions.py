"""fairlearn's reductions as a method, for an entry of `method_settings`."""

import numpy as np
from fairlearn import reductions
from sklearn.linear_model import LogisticRegression

CONSTRAINTS = {
    "dp": reductions.DemographicParity,
    "eo": reductions.TruePositiveRateParity,
    "eoo": reductions.EqualizedOdds,
    "fpr": reductions.FalsePositiveRateParity,
}


class Reductions:
    def __init__(self, lam: float, notion: str, seed: int, rounds: int = 20) -> None:
        constraint = CONSTRAINTS[notion](difference_bound=(1 - lam) / 2)
        self.seed = seed
        self.model = reductions.ExponentiatedGradient(
            LogisticRegression(max_iter=500), constraint, max_iter=rounds
        )

    def fit(self, X: np.ndarray, y: np.ndarray, sensitive_features: np.ndarray) -> None:
        self.model.fit(X, y, sensitive_features=sensitive_features)

    def predict(self, X: np.ndarray) -> np.ndarray:
        return self.model.predict(X, random_state=self.seed)
