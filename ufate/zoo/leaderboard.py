"""Scored models as a leaderboard, and its summary by family and by corpus."""

import numpy as np
import pandas as pd

FIRST_COLUMNS = [
    "model",
    "notion",
    "accuracy",
    "unfairness",
    "dist_dst",
    "dist_lst",
    "region",
    "region_uncertain",
    "scoring",
    "family",
    "parameters",
    "corpus",
]


def leaderboard(placed: pd.DataFrame, described: pd.DataFrame) -> pd.DataFrame:
    """`placed` has a row for each model and notion, and `described` has one for each model."""
    table = placed.merge(described, on="model").assign(protocol="held-out")
    table = table.sort_values(["accuracy", "model"], ascending=[False, True], ignore_index=True)
    gaps = table.pivot(index="model", columns="notion", values="unfairness")
    table = table.join(gaps.add_prefix("unfairness_"), on="model")
    return table[[*FIRST_COLUMNS, *table.columns.drop(FIRST_COLUMNS)]]


def summary(board: pd.DataFrame) -> pd.DataFrame:
    """Zero-shot and probed models stay apart: they answer different questions."""
    rows = []
    for by in ("all", "family", "corpus"):
        grouped = board.assign(all="all").groupby(["scoring", by, "notion"])
        for (scoring, name, notion), models in grouped:
            rows.append(
                {
                    "scoring": scoring,
                    "by": by,
                    "name": name,
                    "notion": notion,
                    "models": len(models),
                    "accuracy": models["accuracy"].mean(),
                    "unfairness": models["unfairness"].mean(),
                    "dist_dst": models["dist_dst"].mean(),
                    "dist_lst": models["dist_lst"].mean(),
                    "best_accuracy": models["accuracy"].max(),
                    "beyond_dst": (models["region"] == "extra-data").sum(),
                    "correlation": _correlation(models["accuracy"], models["unfairness"]),
                }
            )
    return pd.DataFrame(rows)


def _correlation(accuracy: pd.Series, unfairness: pd.Series) -> float:
    """Pearson's. Of two models it is always 1 or −1, which says nothing."""
    if len(accuracy) <= 2 or accuracy.nunique() <= 1 or unfairness.nunique() <= 1:
        return np.nan
    return accuracy.corr(unfairness)
