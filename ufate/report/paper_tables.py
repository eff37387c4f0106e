"""The paper's Tables 1 and 2, with its printed figures beside ours."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import pandas as pd

from ufate.core import NOTIONS
from ufate.core.task import Task
from ufate.report import published
from ufate.report.style import STYLES, method_style

# Column → (heading, factor, format)
Columns = dict[str, tuple[str, float, str]]


class PaperTable(NamedTuple):
    data: pd.DataFrame  # for the CSV file: fractions
    shown: pd.DataFrame  # for Markdown and LaTeX: text, in per cent
    caption: str


def first_table(tasks: Mapping[str, pd.DataFrame], as_published: Mapping[str, bool]) -> PaperTable:
    """From each study's own. Printed figures stand beside the task that they are of."""
    theirs = published.TABLE_1.set_index(["notion", "method"]) / [100, 100, 1, 1]
    parts = []
    for name, table in tasks.items():
        order = {"notion": ["eo", "eoo", "dp"], "method": [*table["method"], *reversed(STYLES)]}
        rank = {key: {value: i for i, value in enumerate(values)} for key, values in order.items()}
        ranks = pd.DataFrame({key: table[key].map(rank[key]) for key in rank})
        own = table.loc[ranks.sort_values(list(rank)).index]
        if as_published[name]:
            own = own.join(theirs.round(5).add_prefix("published_"), on=["notion", "method"])
        parts.append(own.assign(task=name))
    data = pd.concat(parts, ignore_index=True)
    data = data[["task", *data.columns.drop("task")]]
    text = pd.DataFrame(
        {
            "Task": data["task"],
            "Notion": [NOTIONS[notion].abbreviation for notion in data["notion"]],
            "Method": [method_style(method)[0] for method in data["method"]],
            "Protocol": data["protocol"],
        }
    )
    columns: Columns = {
        "accuracy": ("Accuracy", 100, ".2f"),
        **({} if data["utility"].equals(data["accuracy"]) else {"utility": ("Utility", 1, ".4f")}),
        "unfairness": ("Unfairness", 100, ".2f"),
        "dist_ufate_dst": ("To U-FaTE's DST", 1, ".3f"),
        "dist_ufate_lst": ("To U-FaTE's LST", 1, ".3f"),
        "dist_dst": ("To the tight DST", 1, ".3f"),
        "dist_lst": ("To the exact LST", 1, ".3f"),
    }
    gap = data["gap"].iloc[0]
    caption = (
        f"Table 1. Each method's fairest point within two points of its best accuracy, in per "
        f"cent and by the {gap} gap, with its distance to each limit's point."
    )
    if any(as_published.values()):
        caption += " Figures in brackets are published ones, of the paper's full-size run."
    return PaperTable(data, text.join(_shown(data, columns)), caption + _reductions(data))


def second_table(tasks: Mapping[str, Task], settings: Mapping[str, Any]) -> PaperTable:
    """`settings` has each task's dataset, rff_dim, protocol and reductions."""
    data = pd.DataFrame(
        {
            "task": name,
            **settings[name],
            "r": len(task.y.names) - 1,
            "training_rows": task.fitting_rows(settings[name]["protocol"]).sum(),
            "rows_besides_test": (~task.rows("test")).sum(),
            "test_rows": task.rows("test").sum(),
        }
        for name, task in tasks.items()
    )
    theirs = published.TABLE_2.set_index("dataset").add_prefix("published_")
    data = data.join(theirs, on="dataset")
    # The paper's count leaves out the test rows, although it trains on them.
    data = data.rename(columns={"published_training_rows": "published_rows_besides_test"})
    columns: Columns = {
        "rff_dim": ("RFF dim.", 1, ",.0f"),
        "r": ("r", 1, ".0f"),
        "training_rows": ("Training rows", 1, ",.0f"),
        "rows_besides_test": ("Rows besides test", 1, ",.0f"),
        "test_rows": ("Test rows", 1, ",.0f"),
    }
    text = data[["task", "protocol"]].rename(columns=str.capitalize)
    caption = "Table 2. U-FaTE's settings for each task."
    if data["published_r"].notna().any():
        caption += " Figures in brackets are published ones."
    return PaperTable(data, text.join(_shown(data, columns)), caption + _reductions(data))


def _shown(data: pd.DataFrame, columns: Columns) -> pd.DataFrame:
    def cells(column: str, factor: float, form: str) -> pd.Series:
        ours = data[column].map(lambda value: "-" if pd.isna(value) else f"{factor * value:{form}}")
        theirs = data.get(f"published_{column}", pd.Series(index=data.index, dtype=float))
        return ours + [f" [{factor * value:,g}]" if pd.notna(value) else "" for value in theirs]

    return pd.DataFrame({name: cells(key, *rest) for key, (name, *rest) in columns.items()})  # type: ignore[arg-type]


def _reductions(data: pd.DataFrame) -> str:
    reduced = data.groupby("task")["reduced"].first().dropna()
    return "".join(f" Reduced run of {task}: {how}." for task, how in reduced.items() if how)
