"""The verdicts of an audit or a study."""

import json

import pandas as pd

from ufate.metrics.group_gaps import GroupGap
from ufate.metrics.labels import quoted
from ufate.metrics.scope import Scope
from ufate.metrics.units import Row
from ufate.metrics.verdict import Verdict
from ufate.results.audit import AuditResult, Result
from ufate.results.study import UNCONSTRAINED, StudyResult


def verdicts_of(result: Result) -> list[Verdict]:
    """One for each row of an audit's table, or for a study's best classifier under each notion."""
    if isinstance(result, AuditResult):
        return _of_audit(result)
    return _of_study(result)


def _of_audit(audit: AuditResult) -> list[Verdict]:
    by_row: dict[tuple[str, str], list[GroupGap]] = {}
    for row in audit.tables["group_gaps"].to_dict("records"):
        gap = GroupGap(*(row[name] for name in GroupGap._fields))
        by_row.setdefault((row["model"], row["notion"]), []).append(gap)
    column = "unfairness" if audit.control is None else "adjusted_unfairness"
    return [
        Verdict(
            model=row["model"],
            unfairness=row[column],
            low=row[f"{column}_low"],
            high=row[f"{column}_high"],
            scope=audit.scopes[row["notion"]],
            group_gaps=by_row.get((row["model"], row["notion"]), ()),
            limit=audit.limit,
            void=_why_void(row, audit.scopes[row["notion"]]),
            not_adjusted=json.loads(row.get("groups_not_adjusted", "[]")),
            by_weighting=row.get("unfairness_by_weighting"),
        )
        for row in audit.tables["audit"].to_dict("records")
    ]


def _why_void(row: Row, scope: Scope) -> str | None:
    if row.get("splits_nobody"):
        if pd.notna(row["median"]):
            median = f"{row['median']:.12g}"
            return (
                f"has no row above its median of {median}, so nothing is compared. Give "
                f"--threshold {median} to select the rows that have it"
            )
        return f"is split by no cut-off of {row['threshold']:.12g}, so nothing is compared"
    if scope.gap == "ratio" and row["selects_nobody"]:
        return "selects nobody, so there is no ratio"
    if scope.control and pd.isna(row["adjusted_unfairness"]):
        return (
            f"gets no verdict once adjusted for {quoted(scope.control)}: {row['adjusted_problem']}"
        )
    if scope.control and row["adjusted_rows_left_out"] > scope.rows / 2:
        return (
            f"cannot be adjusted for {quoted(scope.control)}: {row['adjusted_rows_left_out']:,} "
            "rows, over half, have no like in some other group. Control for fewer values"
        )
    return None


def _of_study(study: StudyResult) -> list[Verdict]:
    part = "all" if study.on_all_rows else "test"
    perfect = study.task.perfect(part)
    verdicts = []
    for curves in (study.on_all_rows or study.on_test_rows).values():
        best = curves["dst"].costs.best
        verdicts.append(
            Verdict(
                model=UNCONSTRAINED,
                unfairness=best.unfairness,
                low=best.unfairness_low,
                high=best.unfairness_high,
                scope=Scope.of(curves["dst"].notion, perfect, study.task.origin.n_rows),
            )
        )
    return verdicts
