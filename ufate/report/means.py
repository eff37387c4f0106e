"""Sentences about the groups' mean predictions, in the predictions' own units."""

from collections.abc import Iterator, Sequence

import pandas as pd

from ufate.metrics.labels import quoted
from ufate.metrics.units import ENDS, Row, points
from ufate.report.words import Words
from ufate.results.audit import Result


def mean_differences(result: Result) -> list[Row]:
    """Of an audit of numeric predictions, and else none."""
    groups = result.tables["groups"]
    if "audit" not in result.tables or "mean_difference" not in groups:
        return []
    columns = groups.filter(regex="^(model|attribute|group|reference|counted)$|_difference")
    return list(columns.to_dict("records"))


def about_means(
    words: Words, groups: Sequence[Row], control: str | None, has_verdict: bool
) -> Iterator[str]:
    """From one model's rows of the groups' table. It tells of the group that differs most."""
    raw = _widest(groups, "mean_difference")
    if raw is None:
        return
    sentence = f"On average {quoted(raw['model'])} is {_difference(words, raw, 'mean_difference')}"
    if pd.notna(raw.get("percent_difference")):
        sentence += f", or {points(abs(raw['percent_difference']))}%"
    yield f"{sentence}{_doubt(raw, 'mean_difference')}."

    column = "adjusted_mean_difference"
    adjusted = _widest(groups, column)
    if adjusted is None:
        return
    # Controls that settle the predictions leave no difference, and that proves nothing.
    is_rounding = abs(adjusted[column]) < 1e-6 * abs(raw["mean_difference"])
    if not has_verdict and (is_rounding or _doubt(adjusted, column)):
        return
    sentence = f"Adjusted for {quoted(control)}, it is {_difference(words, adjusted, column)}"
    yield f"{sentence}{_doubt(adjusted, column)}."
    if pd.notna(adjusted.get("adjusted_percent_difference")):
        size, low, high, side = _by_size(adjusted, "adjusted_percent_difference")
        yield f"In proportion it is {points(size)}% {side} ({points(low)} to {points(high)})."


def _widest(groups: Sequence[Row], column: str) -> Row | None:
    compared = [
        row
        for row in groups
        if pd.notna(row.get(column)) and row["counted"] and row["group"] != row["reference"]
    ]
    return max(compared, key=lambda row: abs(row[column]), default=None)


def _difference(words: Words, row: Row, column: str) -> str:
    size, low, high, side = _by_size(row, column)
    whom = f"for {quoted(row['group'])} than for {quoted(row['reference'])}"
    return f"{words.digits(size)} {side} {words.span([size, low, high])} {whom}"


def _by_size(row: Row, column: str) -> tuple[float, float, float, str]:
    value, low, high = (row[column + end] for end in ENDS)
    return (value, low, high, "higher") if value > 0 else (-value, -high, -low, "lower")


def _doubt(row: Row, column: str) -> str:
    return ", which may be chance" if row[f"{column}_low"] <= 0 <= row[f"{column}_high"] else ""
