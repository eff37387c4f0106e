"""The groups' table, as the page's tables and bars."""

from typing import Any, NamedTuple

import pandas as pd

from ufate.metrics.groups import UNKNOWN
from ufate.metrics.scope import titles
from ufate.metrics.strata import MIN_RELIABLE_ROWS
from ufate.metrics.units import Row
from ufate.results.audit import Result

MAX_ROWS = 2000  # in all the tables together
MAX_BARS = 100  # in all the plots together
MAX_PLOTS = 4


class GroupTable(NamedTuple):
    """One model's groups, by one sensitive column or by their intersection."""

    model: str
    attribute: str
    rows: list[Row]
    classes: list[Any]  # whose rates it has. Numeric predictions have none
    n_unknown: int  # rows whose group is not known
    audited: Row  # the model's own row, which has any cut-off. A study's is empty


class Axis(NamedTuple):
    """The range of predictions that all the groups' box plots share."""

    start: float
    length: float


def with_size_notes(result: Result) -> pd.DataFrame:
    """The groups' table, with `size_note` on each group that is too small to trust or to count."""
    groups = result.tables["groups"]
    is_unknown = groups["group"].astype(str).str.contains(UNKNOWN, regex=False)
    groups = groups.assign(is_unknown=is_unknown)
    notions = list(result.options.notions)
    return groups.assign(size_note=[_size_note(row, notions) for row in groups.to_dict("records")])


def _size_note(row: Row, notions: list[str]) -> str:
    left_out_of = row["left_out_of"].split() if pd.notna(row.get("left_out_of")) else []
    if left_out_of and left_out_of != notions:
        return f"too small to count under {titles(left_out_of)}"
    is_unjudged: bool = pd.isna(row.get("under_four_fifths", False)) and not row["is_unknown"]
    if left_out_of or is_unjudged:
        return "too small to count"
    return "few rows" if row["rows"] < MIN_RELIABLE_ROWS else ""


def tables_of(groups: pd.DataFrame, models: pd.DataFrame) -> list[GroupTable]:
    audited = {row["model"]: row for row in models.to_dict("records")}
    tables = []
    for _, part in groups.head(MAX_ROWS).groupby(["model", "attribute"], sort=False):
        rows: list[Row] = list(part.sort_values("is_unknown", kind="stable").to_dict("records"))
        unknown = part[part["is_unknown"]].drop_duplicates("group")
        table = GroupTable(
            model=rows[0]["model"],
            attribute=rows[0]["attribute"],
            rows=rows,
            classes=list(part["class"].unique()) if "class" in part else [],
            n_unknown=int(unknown["rows"].sum()),
            audited=audited.get(rows[0]["model"], {}),
        )
        tables.append(table)
    return tables


def bars_of(groups: pd.DataFrame) -> list[dict[Any, Any]]:
    """The rows to draw, for as many of the models and classes as fit."""
    if groups["attribute"].nunique() > 1:  # the last is their intersection, which is left out
        groups = groups[groups["attribute"] != groups["attribute"].iloc[-1]]
        groups = groups.assign(group=groups["attribute"] + " = " + groups["group"].astype(str))
    known = groups.dropna(subset="p50" if "p50" in groups else "selection_rate")
    plots = known.groupby([name for name in ("model", "class") if name in known], sort=False)
    n_plots = min(MAX_PLOTS, MAX_BARS // plots.size().max())
    numbered = known.assign(plot=plots.ngroup())
    return numbered[numbered["plot"] < n_plots].to_dict("records")


def axis_of(bars: list[dict[Any, Any]]) -> Axis | None:
    """None if the bars are of rates, and not box plots."""
    if not bars or "p50" not in bars[0]:
        return None
    start = min(row["p05"] for row in bars)
    length = max(row["p95"] for row in bars) - start
    return Axis(start, length if length != 0 else 1)


def decompositions_of(result: Result) -> list[list[dict[Any, Any]]]:
    """The rows for each model and group, the widest difference first."""
    if "decomposition" not in result.tables:
        return []
    by_group = result.tables["decomposition"].groupby(["model", "attribute", "group"], sort=False)
    parts = [rows.to_dict("records") for _, rows in by_group]
    return sorted(parts, key=lambda rows: -abs(rows[0]["mean_difference"]))
