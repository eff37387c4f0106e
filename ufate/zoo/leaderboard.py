"""Scored models as a leaderboard, and its summary by family and by corpus."""

import numpy as np
import pandas as pd

FIRST = [
    *("model", "notion", "accuracy", "unfairness", "dist_dst", "dist_lst", "region"),
    *("region_uncertain", "scoring", "family", "parameters", "corpus"),
]


def leaderboard(placed: pd.DataFrame, described: pd.DataFrame) -> pd.DataFrame:
    """From a row for each model and notion, and a row that describes each model."""
    table = placed.merge(described, on="model").assign(protocol="held-out")
    table = table.sort_values(["accuracy", "model"], ascending=[False, True], ignore_index=True)
    gaps = table.pivot(index="model", columns="notion", values="unfairness")
    table = table.join(gaps.add_prefix("unfairness_"), on="model")
    return table[[*FIRST, *table.columns.drop(FIRST)]]


def summary(board: pd.DataFrame) -> pd.DataFrame:
    """Zero-shot and probed models stay apart: they answer different questions."""
    rows = []
    for by in ("all", "family", "corpus"):
        grouped = board.assign(all="all").groupby(["scoring", by, "notion"])
        for (scoring, name, notion), own in grouped:
            row = {"scoring": scoring, "by": by, "name": name, "notion": notion, "models": len(own)}
            row |= {n: own[n].mean() for n in ("accuracy", "unfairness", "dist_dst", "dist_lst")}
            row["best_accuracy"] = own["accuracy"].max()
            row["beyond_dst"] = (own["region"] == "extra-data").sum()
            rows.append(row | {"correlation": _correlation(own["accuracy"], own["unfairness"])})
    return pd.DataFrame(rows)


def _correlation(accuracy: pd.Series, unfairness: pd.Series) -> float:
    """Pearson's. Of two models it is always 1 or −1, which says nothing."""
    varied = len(accuracy) > 2 and min(accuracy.nunique(), unfairness.nunique()) > 1
    return accuracy.corr(unfairness) if varied else np.nan
