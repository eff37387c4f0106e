"""Trained runs against the limits: their points, and each method's curve and place."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from ufate.core.intervals import MISS, Floats
from ufate.core.notion import Score
from ufate.core.progress import tracked
from ufate.limits.data_space import FairRules
from ufate.limits.envelope import envelope
from ufate.limits.placement import Plane
from ufate.limits.rules import Ladder
from ufate.limits.tradeoff import Classifiers, Tradeoff
from ufate.study.comparison import comparison_tables
from ufate.study.representative import PointRule, representative, table1
from ufate.study.runs import Run, runs_under, seed_means

DISTANCE_COLUMNS = [
    *("method", "notion", "accuracy", "unfairness", "dist_dst", "dist_lst", "region"),
    *("region_uncertain", "dist_ufate_dst", "dist_ufate_lst", "max_unfairness", "lam"),
    *(*Score._fields[2:6], "protocol", *Score._fields[6:], "lead", "lead_low", "lead_high"),
]


def trained_tables(
    rules: FairRules,
    limits: Mapping[str, Tradeoff],
    runs: Sequence[Run],
    scale: float,
    weight: float,
    rule: PointRule,
) -> tuple[dict[str, Tradeoff], dict[str, pd.DataFrame]]:
    """One notion's curves, the limits among them, and its rows of the tables."""
    task, notion, utility = rules.ladder.task, rules.ladder.notion, rules.ladder.utility
    runs, curves = runs_under(notion.name, runs), dict(limits)
    plane = Plane(task, curves, scale, weight)
    points, chosen = _points(rules, plane, runs), []
    free_gap = _validation(rules.ladder, rules.ladder.rules[1].chances(rules.posterior.rows))[1]
    for (method, protocol), own in points[points["method"] != "dst"].groupby(
        ["method", "protocol"]
    ):
        constant = utility.value(rules.counts(0, "test"))
        curves[str(method)] = replace(
            limits["dst"],
            method=str(method),
            protocol=str(protocol),
            vertices=method_vertices(own, constant, notion.is_convex),
            best=_score(seed_means(own).sort_values("utility").iloc[-1]),
            classifiers=Classifiers(),
        )
        point = representative(own, rule, utility.scale, free_gap)
        chosen.append({"method": method, "protocol": protocol, **point})
    for row in chosen:
        seeds = [
            run for run in runs if all(run.labels[key] == row[key] for key in ("method", "lam"))
        ]
        chances = np.mean([plane.sample.one_hot(run.decisions) for run in seeds], axis=0)
        row |= plane.place(chances, _score(row)) | {"sees_labels": seeds[0].labels["sees_labels"]}
        if row["region"] == "extra-data" and seeds[0].shows_what_is_possible:
            row["region"] = "possible"  # it got there on this data, so the curve falls short
    first = table1(rules, limits["lst"], chosen, points, rule, weight)
    return curves, {
        "points": points,
        "distances": pd.DataFrame(chosen, columns=DISTANCE_COLUMNS),
        "table1": first,
        **comparison_tables(rules.ladder, runs, first, limits["dst"].resolved_from, weight),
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


def _validation(ladder: Ladder, decisions: np.ndarray) -> tuple[float, float, float]:
    """The accuracy, unfairness and utility on the validation rows, as far as they are known."""
    if (decisions[ladder.task.rows("validation")] < 0).any():
        return np.nan, np.nan, np.nan
    counts, notion = ladder.task.counts(decisions, "validation"), ladder.notion
    unfairness = notion.unfairness(counts) if notion.compared(counts).any() else np.nan
    return counts.accuracy, unfairness, ladder.utility.value(counts)


def _points(rules: FairRules, plane: Plane, runs: Sequence[Run]) -> pd.DataFrame:
    ladder = rules.ladder
    task, notion, utility = ladder.task, ladder.notion, ladder.utility

    def row(labels: dict[str, Any], decisions: np.ndarray) -> dict[str, Any]:
        score = notion.score(task.counts(decisions, "test"), utility)._asdict()
        accuracy, unfairness, worth = _validation(ladder, decisions)
        return {
            "method": labels.get("method", "dst"),
            "notion": notion.name,
            "lam": labels.get("lam", np.nan),
            "seed": labels.get("seed"),
            **{name: score.pop(name) for name in Score._fields[:6]},
            "validation_accuracy": accuracy,
            "validation_unfairness": unfairness,
            "protocol": labels.get("protocol", "held-out"),
            "gap": notion.gap,
            "in_dst": labels.get("in_dst", False),
            "tolerance": labels.get("tolerance", np.nan),
            **score,
            "validation_utility": worth,
            "beats_dst": False,
        }

    rows = [row(run.labels, run.decisions) for run in runs]
    for run, own in zip(runs, rows, strict=True):
        if run.shows_what_is_possible and own["utility"] > plane.curves["dst"].height_at(
            own["unfairness"]
        ):
            # The luckiest of many runs would pass a test that is meant for one.
            where = plane.place(plane.sample.one_hot(run.decisions), miss=MISS / len(runs))
            own["beats_dst"] = where["lead_high"] < 0 and where["region"] != "over-budget"
    for index, rule in enumerate(
        tracked(ladder.rules, f"Points of {notion.name}", "rules", delay=1)
    ):
        labels = {"tolerance": rule.tolerance, "in_dst": index in ladder.chosen}
        rows.append(row(labels, rule.chances(ladder.posterior)))
    table = pd.DataFrame(rows).astype({"seed": "Int64"})
    return table.sort_values(["method", "lam", "seed", "tolerance"], ignore_index=True)
