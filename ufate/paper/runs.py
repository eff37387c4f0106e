"""A trained model as a study sees it."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import pandas as pd

from ufate.metrics.definitions import ANY_NOTION
from ufate.metrics.labels import Codes
from ufate.metrics.notion import Score


class Run(NamedTuple):
    labels: dict[str, Any]  # method, notion, lam, seed, protocol and sees_labels
    decisions: Codes  # for every row. A user's file may leave some but the test rows at −1

    @property
    def shows_what_is_possible(self) -> bool:
        """It predicts from X alone, and never saw the rows that score it."""
        return self.labels["protocol"] == "held-out" and not self.labels["sees_labels"]


def runs_under(notion: str, runs: Sequence[Run]) -> list[Run]:
    return [run for run in runs if run.labels["notion"] in (notion, ANY_NOTION)]


def seed_means(points: pd.DataFrame) -> pd.DataFrame:
    """One row a λ, from the points of one method and notion."""
    scores = [*Score._fields, "validation_utility", "validation_unfairness"]
    return points.groupby("lam")[scores].mean()
