"""Trained runs against the limits: their points, and each method's curve and place."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, cast

import numpy as np
import pandas as pd

from ufate.frontier.curve import Classifiers, Curve
from ufate.frontier.dst import FairRules
from ufate.frontier.envelope import envelope
from ufate.frontier.path import SolutionPath
from ufate.frontier.placement import ReferenceCurves
from ufate.metrics.counts import Counts
from ufate.metrics.intervals import ALPHA, Floats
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
    *("method", "notion", "accuracy", "unfairness", "dist_dst", "dist_lst", "region"),
    *("region_uncertain", "dist_ufate_dst", "dist_ufate_lst", "max_unfairness", "lam"),
    *(*Score._fields[2:6], "protocol", *Score._fields[6:], "lead", "lead_low", "lead_high"),
    "sees_labels",
]


def with_runs(
    study: StudyResult, runs: Sequence[Run] = (), rule: PointRule | None = None
) -> StudyResult:
    """With the paper's tables, and a curve on the test rows for each trained method."""
    curves, parts, weight = {}, [], study.options.distance_weight
    has_runs = any(runs_under(name, runs) for name in study.on_test_rows)
    drawn = study.on_test_rows if has_runs else study.curves
    with one_thread():
        for name, limits in study.on_test_rows.items():
            scale = study.max_unfairness[name]
            curves[name], part = _of_notion(
                limits, drawn[name], runs, scale, weight, rule or PointRule()
            )
            parts.append(part)
    found = {
        name: pd.concat([part[name] for part in parts], ignore_index=True) for name in parts[0]
    }
    return replace(study.with_tables(found), on_test_rows=curves)


def _of_notion(
    limits: Mapping[str, Curve],
    drawn: Mapping[str, Curve],
    runs: Sequence[Run],
    scale: float,
    weight: float,
    rule: PointRule,
) -> tuple[dict[str, Curve], dict[str, pd.DataFrame]]:
    """One notion's curves, the limits among them, and its rows of the tables.

    `limits` are of the test rows, and `drawn` are those of the study's figures.
    """
    rules = cast(FairRules, limits["dst"].classifiers)
    task, notion, utility = rules.path.task, limits["dst"].notion, rules.path.utility
    runs, curves = runs_under(notion.name, runs), dict(limits)
    reference = ReferenceCurves(task, curves, scale, weight)
    points, chosen = _points(rules, reference, runs), []
    free_gap = _validation(rules.path, rules.path.rules[1].proba(rules.posterior.rows))[1]
    floor = 0.0
    if runs and not np.isnan(free_gap):
        floor = rules.tradeoff("validation", limits["dst"].costs).resolved_from
    for (method, protocol), own in points.query("method != 'dst'").groupby(["method", "protocol"]):
        constant = utility.value(rules.counts(0, "test"))
        curves[str(method)] = replace(
            limits["dst"],
            method=str(method),
            protocol=str(protocol),
            vertices=method_vertices(own, constant, notion.is_convex),
            best=_score(seed_means(own).sort_values("utility").iloc[-1]),
            classifiers=Classifiers(),
        )
        is_ours = any(run.labels.get("is_ours") for run in runs if run.labels["method"] == method)
        point = representative(own, rule, utility.scale, rule.allowed(free_gap, floor), is_ours)
        chosen.append({"method": method, "protocol": protocol, "is_ours": is_ours, **point})
    for row in chosen:
        seeds = [
            run for run in runs if all(run.labels[key] == row[key] for key in ("method", "lam"))
        ]
        proba = np.mean([reference.sample.one_hot(run.decisions) for run in seeds], axis=0)
        row |= reference.place(proba, _score(row)) | {"sees_labels": seeds[0].labels["sees_labels"]}
        if row["region"] == "extra-data" and seeds[0].shows_what_is_possible:
            row["region"] = "possible"  # it got there on this data, so the curve falls short
    first = table1(drawn, chosen, points, rule, weight)
    return curves, {
        "points": points,
        "distances": pd.DataFrame(chosen, columns=DISTANCE_COLUMNS),
        "table1": first,
        **comparison_tables(rules.path, runs, first, limits["dst"].resolved_from, weight),
    }


def method_vertices(points: pd.DataFrame, constant: float, concave: bool = True) -> Floats:
    """The envelope of the seed means, with the lowest and highest of the seeds' own envelopes."""
    tables = [seed_means(points), *(own for _, own in points.groupby("seed"))]
    lines = [
        envelope([0, *own["unfairness"]], [constant, *own["utility"]], concave) for own in tables
    ]
    knots = np.unique(np.concatenate([line[0] for line in lines]))
    heights = np.array([np.interp(knots, *line) for line in lines])
    return np.array([knots, heights[0], heights.min(axis=0), heights.max(axis=0)])


def _score(row: Any) -> Score:
    return Score(*(float(row[field]) for field in Score._fields))


def _validation(path: SolutionPath, decisions: np.ndarray) -> tuple[float, float, float]:
    """The accuracy, unfairness and utility on the validation rows, as far as they are known."""
    if (own := decisions[path.task.rows("validation")]).min(initial=0) < 0 or not len(own):
        return np.nan, np.nan, np.nan
    notion = path.notion.on(counts := _counts(path, "validation", decisions))
    unfairness = notion.unfairness(counts) if notion.compared(counts).any() else np.nan
    return counts.accuracy, unfairness, path.utility.value(counts)


def _counts(path: SolutionPath, part: str, decisions: np.ndarray) -> Counts:
    """From a class code or the probabilities of every row."""
    return path.part(part).counts(decisions[path.task.rows(part)])


def _points(rules: FairRules, reference: ReferenceCurves, runs: Sequence[Run]) -> pd.DataFrame:
    path = rules.path
    notion, utility = reference.sample.notion, path.utility

    def row(labels: dict[str, Any], decisions: np.ndarray) -> dict[str, Any]:
        score = notion.score(_counts(path, "test", decisions), utility)._asdict()
        accuracy, unfairness, value = _validation(path, decisions)
        return {
            "method": labels.get("method", "dst"),
            "notion": notion.name,
            "lam": labels.get("lam", np.nan),
            "seed": labels.get("seed"),
            **{name: score.pop(name) for name in list(score)[:6]},
            "validation_accuracy": accuracy,
            "validation_unfairness": unfairness,
            "protocol": labels.get("protocol", "held-out"),
            "gap": notion.gap,
            "in_dst": labels.get("in_dst", False),
            "tolerance": labels.get("tolerance", np.nan),
            **score,
            "validation_utility": value,
            "beats_dst": False,
        }

    rows = [row(run.labels, run.decisions) for run in runs]
    for run, own in zip(runs, rows, strict=True):
        limit = reference.curves["dst"].height_at(own["unfairness"])
        if run.shows_what_is_possible and own["utility"] > limit:
            # The luckiest of many runs would pass a test that is meant for one.
            proba = reference.sample.one_hot(run.decisions)
            where = reference.place(proba, alpha=ALPHA / len(runs))
            own["beats_dst"] = where["lead_high"] < 0 and where["region"] != "over-budget"
    for index, rule in enumerate(tracked(path.rules, f"Points of {notion.name}", "rules", delay=1)):
        labels = {"tolerance": rule.unfairness, "in_dst": index in path.chosen}
        rows.append(row(labels, rule.proba(path.posterior)))
    table = pd.DataFrame(rows).astype({"seed": "Int64"})
    return table.sort_values(["method", "lam", "seed", "tolerance"], ignore_index=True)
