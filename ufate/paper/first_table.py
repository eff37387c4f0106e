"""The paper's Table 1: one point for each method, with the printed figures beside ours."""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
import pandas as pd

from ufate.frontier.placement import DISTANCES
from ufate.paper.tables import (
    Column,
    Columns,
    PaperTable,
    about_tasks,
    by_task,
    gap_meaning,
    in_order,
    labels_of,
    numbers_of,
    stacked,
)
from ufate.paper.typeset import Number
from ufate.report.words import Words
from ufate.results.study import StudyResult

# FairFace, gender against race: accuracy and unfairness in per cent, then the two distances.
# Nothing is computed from them. The 0.133 and the LST's 3.10 are misprints, which the docs explain.
PUBLISHED = pd.DataFrame(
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
    columns=[
        "notion",
        "method",
        "accuracy",
        "unfairness",
        "point_dist_ufate_dst",
        "point_dist_ufate_lst",
    ],
)
LIMITS = {
    "ufate-dst": "U-FaTE's DST",
    "ufate-lst": "U-FaTE's LST",
    "dst": "the tight DST",
    "lst": "the exact LST",
}
RULES = {
    "nearly-best": "fairest point within {within:g} points of its best {utility}",
    "within-share": "best constrained point within {share:g}% of the unconstrained gap "
    "(or within the least gap that the rows resolve, if that is more)",
}
UNCONSTRAINED = "†"
BEYOND_SHARE = "§"
NOISE = "‡"


def first_table(
    studies: Mapping[str, StudyResult],
    as_published: Mapping[str, bool],
    rule: Mapping[str, Any],
    names: Mapping[str, str],
) -> PaperTable:
    """Printed figures stand beside the task that they are of. `names` are a user's for methods."""
    published = PUBLISHED.set_index(["notion", "method"]) / [100, 100, 1, 1]
    tables = {}
    for name, study in studies.items():
        table = in_order(study.tables["table1"])
        if as_published[name]:
            table = table.join(published.round(5).add_prefix("published_"), on=["notion", "method"])
        tables[name] = table
    data = stacked(tables)

    marks = np.select(
        [data["unconstrained"], ~data["meets_rule"]], [UNCONSTRAINED, BEYOND_SHARE], ""
    )
    text = labels_of(data, names).assign(Protocol=data["protocol"])
    text["Method"] += marks
    columns = _columns(data, names)
    noisy = _within_noise(data)
    best = _best(data, [column for column in columns if column != "lam"], noisy)
    numbers = numbers_of(data, columns)
    for column in numbers.columns:
        text[columns[column].heading] = [
            _marked(cell, is_noisy, is_best)
            for cell, is_noisy, is_best in zip(
                numbers[column], _flags(noisy, column), _flags(best, column), strict=True
            )
        ]
    sentences = _caption(data, studies, rule, set(marks), best, noisy)
    return PaperTable(data, text, " ".join([*sentences, *about_tasks(studies)]))


def _marked(cell: Number, is_noisy: bool, is_best: bool) -> Number:
    after = NOISE + cell.after if is_noisy else cell.after
    return Number(cell.digits, after, bold=is_best)


def _flags(table: pd.DataFrame, column: str) -> list[bool]:
    return table[column].tolist() if column in table else [False] * len(table)


def _is_accuracy(data: pd.DataFrame) -> bool:
    return np.allclose(data["utility"], data["accuracy"])


def _utility_meaning(words: Words) -> str:
    return "minus the mean squared error" if words.is_error else f"the {words.name}"


def _columns(data: pd.DataFrame, names: Mapping[str, str]) -> Columns:
    decimals = max(_decimals(lam) for lam in data["lam"])
    columns = {
        "lam": Column("λ", f".{decimals}f"),
        "accuracy": Column("Accuracy", ".2f", factor=100),
    }
    if not _is_accuracy(data):
        columns["utility"] = Column("Utility", ".4f")
    columns["unfairness"] = Column("Unfairness", ".2f", factor=100)
    for limit, name in LIMITS.items():
        columns[f"point_{DISTANCES[limit]}"] = Column(f"To {names.get(limit, name)}", ".3f")
    return columns


def _decimals(value: float) -> int:
    """How many it takes to print the value, up to six."""
    _, _, fraction = f"{value:f}".partition(".")
    return len(fraction.rstrip("0"))


def _within_noise(data: pd.DataFrame) -> pd.DataFrame:
    """Which cells hold a gap that is within noise, or a distance to a point with such a gap."""
    noisy = {"unfairness": data["within_noise"]}
    for limit in LIMITS:
        is_noisy = data["within_noise"] & (data["method"] == limit)
        limit_is_noisy = is_noisy.groupby([data["task"], data["notion"]]).transform("any")
        noisy[f"point_{DISTANCES[limit]}"] = limit_is_noisy & (data["method"] != limit)
    return pd.DataFrame(noisy)


def _best(data: pd.DataFrame, columns: list[str], noisy: pd.DataFrame) -> pd.DataFrame:
    """Which cells are the best of two or more constrained, held-out methods without the labels."""
    held_out = (data["protocol"] == "held-out") & ~data["sees_labels"] & (data["method"] != "dst")
    merit = -data[columns].where(held_out & ~data["unconstrained"])  # mostly, less is better
    for column in {"accuracy", "utility"}.intersection(columns):
        # A method that keeps more of the gap than the rule allows has an easier task.
        merit[column] = -merit[column].where(data["meets_rule"])
    merit["point_dist_ufate_dst"] = merit["point_dist_ufate_dst"].mask(
        data["method"] == "ufate-dst"
    )
    rivals = merit.groupby([data["task"], data["notion"]])
    best = (merit == rivals.transform("max")) & (rivals.transform("count") > 1)
    best["unfairness"] &= ~noisy["unfairness"]
    return best


def _caption(
    data: pd.DataFrame,
    studies: Mapping[str, StudyResult],
    rule: Mapping[str, Any],
    marks: set[str],
    best: pd.DataFrame,
    noisy: pd.DataFrame,
) -> Iterator[str]:
    utility = "accuracy" if _is_accuracy(data) else "utility"
    point = RULES[rule["rule"]].format(
        within=100 * rule["within"], share=100 * rule["share"], utility=utility
    )
    if data["seeds"].notna().any():
        yield f"Table 1. Each method's {point}, chosen on the validation rows."
        yield "Scores are of the test rows, and the limits' points lie on their curves."
    else:
        yield f"Table 1. Each limit's {point}, as it lies on its curve."
    yield f"Unfairness is {by_task(studies, gap_meaning)}."
    if not _is_accuracy(data):
        yield f"Utility is {by_task(studies, _utility_meaning)}."
    yield "Rates are in per cent, and a distance is to that limit's point."
    if data["accuracy_sd"].notna().any():
        yield "± is the standard deviation over the seeds."
    if best.any(axis=None):
        yield "Bold marks the best of the constrained, held-out methods, by estimate alone."
    if UNCONSTRAINED in marks:
        yield f"{UNCONSTRAINED} In effect unconstrained: λ is 0, or nine tenths of the gap remain."
    if BEYOND_SHARE in marks:
        yield f"{BEYOND_SHARE} It has no such point, so this is its fairest constrained one."
    if noisy.any(axis=None):
        yield f"{NOISE} A gap that these rows cannot tell from 0, or a distance to such a point."
    if data.filter(like="published_").notna().any(axis=None):
        yield "Figures in brackets are published ones, of the paper's full-size run."
