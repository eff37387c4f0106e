import numpy as np
import pandas as pd
import pytest

from ufate.inputs.arrays import task_of_arrays
from ufate.methods import custom


class SaysPositive:
    def fit(self, X, y):
        self.mean = y.mean()

    def predict(self, X, sensitive_features):
        return np.full(len(X), self.mean > 0.5) & (sensitive_features == 0)


class GivesScores(SaysPositive):
    def predict(self, X):
        return np.full(len(X), 0.3)


def test_an_estimator_is_told_the_positive_class_as_1_and_must_give_classes():
    task = task_of_arrays(
        pd.DataFrame({"x": range(4)}), list("aaab"), [0, 1, 0, 1], pos_label="a", test_rows=0
    )
    run = {
        "method": "m",
        "notion": "any",
        "lam": 0,
        "seed": 0,
        "protocol": "held-out",
        "options": {},
    }
    x = custom.one_hot_matrix(task, "held-out")
    decided, labels = custom.decide(task, x, run | {"class": f"{__name__}:SaysPositive"})
    assert (decided.tolist(), labels["sees_labels"]) == ([0, 1, 0, 1], True)
    with pytest.raises(ValueError, match="must give a class code from 0 to 1"):
        custom.decide(task, x, run | {"class": f"{__name__}:GivesScores"})
