"""The paper's Tables 1 and 2, with its printed figures beside ours, and the table of its claims."""

import math
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from ufate.inputs.task import Task
from ufate.metrics.definitions import NOTIONS
from ufate.paper.typeset import Number
from ufate.report.style import STYLES, method_style

# The paper's printed figures stand beside ours. Nothing is computed from them.
# FairFace, gender against race: accuracy and unfairness in per cent, then the two distances.
# The 0.133 and the LST's 3.10 are misprints, which the docs explain.
PUBLISHED_TABLE_1 = pd.DataFrame(
    [
        ("eo", "arl", 93.39, 1.34, 0.448, 0.559),
        ("eo", "fairhsic", 91.02, 1.33, 0.445, 0.557),
        ("eo", "optnet-arl", 92.94, 1.70, 0.598, 0.709),
        ("eo", "ufate-dst", 96.17, 0.263, None, 0.133),
        ("eo", "ufate-lst", 100.0, 0.0, None, None),
        ("eoo", "arl", 91.60, 3.04, 0.447, 0.71),
        ("eoo", "fairhsic", 93.43, 2.13, 0.236, 0.498),
        ("eoo", "optnet-arl", 93.39, 2.34, 0.284, 0.546),
        ("eoo", "ufate-dst", 97.93, 1.126, None, 0.262),
        ("eoo", "ufate-lst", 100.0, 0.0, None, None),
        ("dp", "arl", 92.49, 6.09, 0.350, 0.351),
        ("dp", "fairhsic", 91.41, 5.91, 0.329, 0.332),
        ("dp", "optnet-arl", 93.33, 5.80, 0.316, 0.317),
        ("dp", "ufate-dst", 94.39, 3.082, None, 0.04),
        ("dp", "ufate-lst", 100.0, 3.10, None, None),
    ],
    columns=["notion", "method", "accuracy", "unfairness", "dist_ufate_dst", "dist_ufate_lst"],
)

PUBLISHED_TABLE_2 = pd.DataFrame(
    [("celeba", 1000, 1, 182_637), ("fairface", 1000, 1, 86_744), ("folktables", 1000, 1, 75_745)],
    columns=["dataset", "rff_dim", "r", "training_rows"],
)

# Column → (heading, factor, format)
Columns = dict[str, tuple[str, float, str]]
RULES = {
    "nearly-best": "fairest point within {within:g} points of its best {utility}",
    "within-share": "best point within {share:g}% of the unconstrained gap, or else its fairest",
}


class PaperTable(NamedTuple):
    data: pd.DataFrame  # for the CSV file: fractions
    shown: pd.DataFrame  # for Markdown and LaTeX: text, in per cent
    caption: str


def first_table(
    tasks: Mapping[str, pd.DataFrame], as_published: Mapping[str, bool], rule: Mapping[str, Any]
) -> PaperTable:
    """From each study's own. Printed figures stand beside the task that they are of."""
    theirs = PUBLISHED_TABLE_1.set_index(["notion", "method"]) / [100, 100, 1, 1]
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
    marks = data["unconstrained"].map({True: "†", False: ""})
    text["Method"] += marks
    decimals = max(len(f"{lam:f}".rstrip("0").partition(".")[2]) for lam in data["lam"])
    is_accuracy = np.allclose(data["utility"], data["accuracy"])
    columns: Columns = {
        "lam": ("λ", 1, f".{decimals}f"),
        "accuracy": ("Accuracy", 100, ".2f"),
        **({} if is_accuracy else {"utility": ("Utility", 1, ".4f")}),
        "unfairness": ("Unfairness", 100, ".2f"),
        "dist_ufate_dst": ("To U-FaTE's DST", 1, ".3f"),
        "dist_ufate_lst": ("To U-FaTE's LST", 1, ".3f"),
        "dist_dst": ("To the tight DST", 1, ".3f"),
        "dist_lst": ("To the exact LST", 1, ".3f"),
    }
    gaps = " or ".join(data["gap"].unique())
    shares = {name: 100 * rule[name] for name in ("within", "share")}
    point = RULES[rule["rule"]].format(**shares, utility="accuracy" if is_accuracy else "utility")
    caption = (
        f"Table 1. Each method's {point}, chosen on the validation rows. Test scores in per "
        f"cent and by the {gaps} gap, with the distance to each limit's point."
    )
    best = _best(data, list(columns)[1:])
    if data["accuracy_sd"].notna().any():
        caption += " ± is the standard deviation over the seeds."
    if best.any(axis=None):
        caption += " Bold marks the best held-out method, by estimate alone."
    if marks.any():
        caption += " † In effect unconstrained: λ is 0, or nine tenths of the gap remain."
    if any(as_published.values()):
        caption += " Figures in brackets are published ones, of the paper's full-size run."
    return PaperTable(data, text.join(_shown(data, columns, best)), caption + _reductions(data))


def _best(data: pd.DataFrame, columns: list[str]) -> pd.DataFrame:
    """Among two or more trained methods that saw neither the labels nor the test rows."""
    fair = (data["protocol"] == "held-out") & ~data["sees_labels"] & (data["method"] != "dst")
    merit = data[columns].mul([1 if name in ("accuracy", "utility") else -1 for name in columns])
    merit["dist_ufate_dst"] = merit["dist_ufate_dst"].where(data["method"] != "ufate-dst")
    rivals = merit.where(fair).groupby([data["task"], data["notion"]])
    return (merit.where(fair) == rivals.transform("max")) & (rivals.transform("count") > 1)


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
    theirs = PUBLISHED_TABLE_2.set_index("dataset").add_prefix("published_")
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


def claims_table(data: pd.DataFrame) -> PaperTable:
    """The claims that were tested come first."""
    data = data.sort_values("verdict", key=lambda each: each == "not run", kind="stable")
    text = data[["section", "claim", "task", "measure"]].rename(columns=str.capitalize)
    numbers = data[["statistic", "low", "high"]].to_numpy()
    text["Statistic (95% interval)"] = [_with_interval(*each) for each in numbers]
    text["Holds if"] = list(map(_range, data["accepted_low"], data["accepted_high"]))
    text = text.assign(Verdict=data["verdict"], Note=data["note"])
    counts = ", ".join(f"{n} {name}" for name, n in data["verdict"].value_counts().items())
    caption = (
        f"The paper's claims: {counts}. A claim is supported if its whole interval lies where the "
        "claim holds, and contradicted if none of it does. Accuracies and gaps are fractions."
    )
    differing = data.groupby("task")["departures"].first()
    caption += "".join(
        f" Unlike the paper, {task} has {how}." for task, how in differing.items() if how
    )
    return PaperTable(data, text, caption + _reductions(data))


def _range(low: float, high: float) -> str:
    ends = f"{low:g} to {high:g}" if high < math.inf else f"at least {low:g}"
    return (ends if low > -math.inf else f"at most {high:g}").replace("-", "−")


def _with_interval(value: float, low: float, high: float) -> str:
    if math.isnan(value):
        return "-"
    ends = "no interval" if math.isnan(low + high) else f"{low:z.3f} to {high:z.3f}"
    return f"{value:z.3f} ({ends})".replace("-", "−").replace("inf", "∞")


def _shown(data: pd.DataFrame, columns: Columns, bold: pd.DataFrame | None = None) -> pd.DataFrame:
    """A column with nothing in it is left out."""

    def cell(row: Any, column: str, factor: float, form: str) -> Number:
        ours, spread, theirs = (
            factor * data.get(name, {}).get(row, math.nan)
            for name in (column, f"{column}_sd", f"published_{column}")
        )
        after = f" ± {spread:{form}}" * pd.notna(spread) + f" [{theirs:,g}]" * pd.notna(theirs)
        best = bold is not None and column in bold and bool(bold[column][row])
        digits = "-" if pd.isna(ours) else f"{ours:{form}}".replace("-", "−")
        return Number(digits, after, best)

    found = {
        heading: [cell(row, column, factor, form) for row in data.index]
        for column, (heading, factor, form) in columns.items()
    }
    kept = {name: cells for name, cells in found.items() if set(cells) != {Number("-")}}
    return pd.DataFrame({name: pd.Series(cells, data.index) for name, cells in kept.items()})


def _reductions(data: pd.DataFrame) -> str:
    reduced = data.groupby("task")["reduced"].first().dropna()
    return "".join(f" Reduced run of {task}: {how}." for task, how in reduced.items() if how)
