"""Trained runs against the limits: their points, and each method's curve and place."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, NamedTuple, cast

import numpy as np
import pandas as pd

from ufate.frontier.curve import Classifiers, Curve
from ufate.frontier.dst import FairRules
from ufate.frontier.envelope import envelope
from ufate.frontier.path import SolutionPath
from ufate.frontier.placement import ReferenceCurves
from ufate.metrics.counts import Counts
from ufate.metrics.intervals import ALPHA, Floats
from ufate.metrics.notion import Notion
from ufate.metrics.scores import Score
from ufate.paper.comparison import comparison_tables
from ufate.paper.representative import (
    PointRule,
    Run,
    representative,
    runs_under,
    seed_means,
    table1,
)
from ufate.results.study import StudyResult
from ufate.runtime import one_thread, tracked

DISTANCE_COLUMNS = [
    "method",
    "notion",
    "accuracy",
    "unfairness",
    "dist_dst",
    "dist_lst",
    "region",
    "region_uncertain",
    "dist_ufate_dst",
    "dist_ufate_lst",
    "max_unfairness",
    "lam",
    "accuracy_low",
    "accuracy_high",
    "unfairness_low",
    "unfairness_high",
    "protocol",
    "utility",
    "utility_low",
    "utility_high",
    "lead",
    "lead_low",
    "lead_high",
    "sees_labels",
]


class _Validation(NamedTuple):
    """A model's scores on the validation rows."""

    accuracy: float = np.nan
    unfairness: float = np.nan
    utility: float = np.nan


def with_runs(
    study: StudyResult, runs: Sequence[Run] = (), rule: PointRule | None = None
) -> StudyResult:
    """With the paper's tables, and a curve on the test rows for each trained method."""
    has_runs = any(runs_under(notion, runs) for notion in study.on_test_rows)
    drawn = study.on_test_rows if has_runs else study.curves
    curves = {}
    tables_by_notion = []
    with one_thread():
        for notion, limits in study.on_test_rows.items():
            curves[notion], notion_tables = _of_notion(
                limits=limits,
                drawn=drawn[notion],
                runs=runs,
                max_unfairness=study.max_unfairness[notion],
                weight=study.options.distance_weight,
                rule=rule or PointRule(),
            )
            tables_by_notion.append(notion_tables)
    tables = {
        name: pd.concat([part[name] for part in tables_by_notion], ignore_index=True)
        for name in tables_by_notion[0]
    }
    return replace(study.with_tables(tables), on_test_rows=curves)


def _of_notion(
    limits: Mapping[str, Curve],
    drawn: Mapping[str, Curve],
    runs: Sequence[Run],
    max_unfairness: float,
    weight: float,
    rule: PointRule,
) -> tuple[dict[str, Curve], dict[str, pd.DataFrame]]:
    """One notion's curves, the limits among them, and its rows of the tables.

    `limits` are of the test rows, and `drawn` are those of the study's figures.
    """
    dst = limits["dst"]
    rules = cast(FairRules, dst.classifiers)
    task, utility = rules.path.task, rules.path.utility
    runs = runs_under(dst.notion.name, runs)
    curves = dict(limits)
    # It shares `curves`, so it also measures distances to the methods' curves once they are in.
    reference = ReferenceCurves(task, curves, max_unfairness, weight, task.scoring_part)
    points = _points(rules, reference, runs)
    allowed_gap = _allowed_gap(rules, dst, rule, has_runs=bool(runs))

    representatives = []
    trained = points.query("method != 'dst'")
    for (method, protocol), method_points in trained.groupby(["method", "protocol"]):
        constant = utility.value(rules.counts(0, "test"))
        curves[str(method)] = replace(
            dst,
            method=str(method),
            protocol=str(protocol),
            vertices=method_vertices(method_points, constant, dst.notion.is_convex),
            best=_score(seed_means(method_points).sort_values("utility").iloc[-1]),
            classifiers=Classifiers(),
        )
        is_ours = any(run.labels.get("is_ours") for run in runs if run.labels["method"] == method)
        point = representative(method_points, rule, utility.scale, allowed_gap, is_ours)
        representatives.append(
            {"method": method, "protocol": protocol, "is_ours": is_ours, **point}
        )

    placed = [_placed(row, runs, reference) for row in representatives]
    first_table = table1(drawn, placed, points, rule, weight)
    return curves, {
        "points": points,
        "distances": pd.DataFrame(placed, columns=DISTANCE_COLUMNS),
        "table1": first_table,
        **comparison_tables(rules.path, runs, first_table, dst.resolved_from, weight),
    }


def _allowed_gap(rules: FairRules, dst: Curve, rule: PointRule, has_runs: bool) -> float:
    """The gap on the validation rows within which a method's representative is chosen."""
    unconstrained = rules.path.unconstrained.proba(rules.posterior.rows)
    unconstrained_gap = _validation(rules.path, unconstrained).unfairness
    floor = 0.0
    if has_runs and not np.isnan(unconstrained_gap):
        floor = rules.tradeoff("validation", dst.costs).resolved_from
    return rule.allowed(unconstrained_gap, floor)


def _placed(row: dict[str, Any], runs: Sequence[Run], reference: ReferenceCurves) -> dict[str, Any]:
    """A method's representative, with its region and its distances to the limits."""
    seed_runs = [
        run
        for run in runs
        if run.labels["method"] == row["method"] and run.labels["lam"] == row["lam"]
    ]
    proba = np.mean([reference.sample.one_hot(run.decisions) for run in seed_runs], axis=0)
    placed = row | reference.place(proba, _score(row))
    placed["sees_labels"] = seed_runs[0].labels["sees_labels"]
    if placed["region"] == "extra-data" and seed_runs[0].shows_what_is_possible:
        placed["region"] = "possible"  # it got there on this data, so the curve falls short
    return placed


def method_vertices(points: pd.DataFrame, constant: float, concave: bool = True) -> Floats:
    """The envelope of the seed means, with the lowest and highest of the seeds' own envelopes."""
    tables = [seed_means(points), *(of_seed for _, of_seed in points.groupby("seed"))]
    lines = [
        envelope([0, *table["unfairness"]], [constant, *table["utility"]], concave)
        for table in tables
    ]
    knots = np.unique(np.concatenate([gaps for gaps, _ in lines]))
    heights = np.array([np.interp(knots, gaps, utilities) for gaps, utilities in lines])
    return np.array([knots, heights[0], heights.min(axis=0), heights.max(axis=0)])


def _score(row: Any) -> Score:
    return Score(*(float(row[field]) for field in Score._fields))


def _validation(path: SolutionPath, decisions: np.ndarray) -> _Validation:
    """NaN without validation rows, or if a user's file has no decision for some of them."""
    validation_decisions = decisions[path.task.rows("validation")]
    if len(validation_decisions) == 0 or validation_decisions.min() < 0:
        return _Validation()
    counts = _counts(path, "validation", decisions)
    notion = path.notion.on(counts)
    return _Validation(
        accuracy=counts.accuracy,
        unfairness=notion.unfairness(counts) if notion.compared(counts).any() else np.nan,
        utility=path.utility.value(counts),
    )


def _counts(path: SolutionPath, part: str, decisions: np.ndarray) -> Counts:
    """From a class code or the probabilities of every row."""
    return path.part(part).counts(decisions[path.task.rows(part)])


def _points(rules: FairRules, reference: ReferenceCurves, runs: Sequence[Run]) -> pd.DataFrame:
    """A row for each run, and for each of the DST's rules."""
    path = rules.path
    notion = reference.sample.notion
    rows = []
    for run in runs:
        row = _point(path, notion, run.labels, run.decisions)
        dst_utility = reference.curves["dst"].height_at(row["unfairness"])
        if run.shows_what_is_possible and row["utility"] > dst_utility:
            # Bonferroni's correction, or the luckiest of many runs would pass.
            proba = reference.sample.one_hot(run.decisions)
            place = reference.place(proba, alpha=ALPHA / len(runs))
            row["beats_dst"] = place["lead_high"] < 0 and place["region"] != "over-budget"
        rows.append(row)
    for index, rule in enumerate(tracked(path.rules, f"Points of {notion.name}", "rules", delay=1)):
        labels = {"tolerance": rule.unfairness, "in_dst": index in path.chosen}
        rows.append(_point(path, notion, labels, rule.proba(path.posterior)))
    table = pd.DataFrame(rows).astype({"seed": "Int64"})
    return table.sort_values(["method", "lam", "seed", "tolerance"], ignore_index=True)


def _point(
    path: SolutionPath, notion: Notion, labels: dict[str, Any], decisions: np.ndarray
) -> dict[str, Any]:
    score = notion.score(_counts(path, path.task.scoring_part, decisions), path.utility)._asdict()
    # The accuracy and the unfairness, with their bounds, stand before the other columns.
    fields = list(score)
    first_scores = {name: score[name] for name in fields[:6]}
    later_scores = {name: score[name] for name in fields[6:]}
    validation = _validation(path, decisions)
    return {
        "method": labels.get("method", "dst"),
        "notion": notion.name,
        "lam": labels.get("lam", np.nan),
        "seed": labels.get("seed"),
        **first_scores,
        "validation_accuracy": validation.accuracy,
        "validation_unfairness": validation.unfairness,
        "protocol": labels.get("protocol", "held-out"),
        "gap": notion.gap,
        "in_dst": labels.get("in_dst", False),
        "tolerance": labels.get("tolerance", np.nan),
        **later_scores,
        "validation_utility": validation.utility,
        "beats_dst": False,
    }
