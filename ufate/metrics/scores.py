"""How useful and how unfair one model is on some rows."""

from collections.abc import Sequence
from typing import NamedTuple


class AccuracyScore(NamedTuple):
    """With 95% intervals."""

    accuracy: float
    unfairness: float
    accuracy_low: float
    accuracy_high: float
    unfairness_low: float
    unfairness_high: float


class Score(NamedTuple):
    """With the utility too."""

    accuracy: float
    unfairness: float
    accuracy_low: float
    accuracy_high: float
    unfairness_low: float
    unfairness_high: float
    utility: float
    utility_low: float
    utility_high: float


class ErrorScore(NamedTuple):
    """Of a numeric prediction, with 95% intervals. The utility is minus its mean squared error."""

    rmse: float
    unfairness: float
    rmse_low: float
    rmse_high: float
    unfairness_low: float
    unfairness_high: float
    utility: float
    utility_low: float
    utility_high: float
    auc: float  # if the target has two classes


AnyScore = Score | ErrorScore


def restored_score(values: Sequence[float]) -> AnyScore:
    if len(values) == len(Score._fields):
        return Score(*values)
    return ErrorScore(*values)
