"""Trained runs against the limits: their points, each method's curve, and the paper's Table 1."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from ufate.core.counts import Counts
from ufate.core.intervals import Floats
from ufate.core.labels import Codes
from ufate.core.notion import Score
from ufate.limits.data_space import Rules
from ufate.limits.envelope import envelope
from ufate.limits.placement import DISTANCES, distance, place, region_of
from ufate.limits.tradeoff import Classifiers, Tradeoff
from ufate.methods import ANY_NOTION

NEARLY_BEST = 0.02
DISTANCE_COLUMNS = [
    *("method", "notion", "accuracy", "unfairness", "dist_dst", "dist_lst", "region"),
    *("region_uncertain", "dist_ufate_dst", "dist_ufate_lst", "max_unfairness", "lam"),
    *(*Score._fields[2:], "protocol"),
]


class Run(NamedTuple):
    labels: dict[str, Any]  # method, notion, lam, seed, protocol and sees_labels
    decisions: Codes  # for every row

    @property
    def shows_what_is_possible(self) -> bool:
        """It predicts from X alone, and never saw the rows that score it."""
        return self.labels["protocol"] == "held-out" and not self.labels["sees_labels"]


def trained_tables(
    rules: Rules, limits: Mapping[str, Tradeoff], runs: Sequence[Run], scale: float, weight: float
) -> tuple[dict[str, Tradeoff], dict[str, pd.DataFrame]]:
    """One notion's curves, the limits among them, and its points, distances and table1."""
    name, dst = rules.notion.name, limits["dst"]
    runs = [run for run in runs if run.labels["notion"] in (name, ANY_NOTION)]
    points, curves, chosen = _points(rules, limits, runs), dict(limits), []
    for (method, protocol), own in points[points["method"] != "dst"].groupby(
        ["method", "protocol"]
    ):
        means = seed_means(own)
        curves[str(method)] = replace(
            dst,
            method=str(method),
            protocol=str(protocol),
            vertices=method_vertices(own, constant=rules.counts(0, "test").accuracy),
            unconstrained=Score(*means.sort_values("accuracy").iloc[-1][list(Score._fields)]),
            classifiers=Classifiers(),
        )
        chosen.append(
            {"method": method, "notion": name, "protocol": protocol, **representative(own)}
        )
    possible = {run.labels["method"] for run in runs if run.shows_what_is_possible}
    for row in chosen:
        row |= place(Score(*(row[field] for field in Score._fields)), curves, scale, weight)
        if row["region"] == "extra-data" and row["method"] in possible:
            row["region"] = "possible"  # it got there on this data, so the curve falls short
    distances = pd.DataFrame(chosen, columns=DISTANCE_COLUMNS)
    table1 = _table1(rules, limits["lst"], chosen, weight)
    return curves, {"points": points, "distances": distances, "table1": table1}


def seed_means(points: pd.DataFrame) -> pd.DataFrame:
    """One row a λ, from the points of one method and notion."""
    scores = [*Score._fields, "validation_accuracy", "validation_unfairness"]
    return points.groupby("lam")[scores].mean()


def method_vertices(points: pd.DataFrame, constant: float) -> Floats:
    """The envelope of the seed means, with the lowest and highest of the seeds' own envelopes."""
    tables = [seed_means(points), *(own for _, own in points.groupby("seed"))]
    lines = [envelope([0, *own["unfairness"]], [constant, *own["accuracy"]]) for own in tables]
    knots = np.unique(np.concatenate([line[0] for line in lines]))
    heights = np.array([np.interp(knots, *line) for line in lines])
    return np.array([knots, heights[0], heights.min(axis=0), heights.max(axis=0)])


def representative(points: pd.DataFrame) -> pd.Series:
    """The fairest λ within two points of the method's best accuracy, chosen on validation rows."""
    means = seed_means(points)
    accuracy = means["validation_accuracy"]
    nearly_best = means[accuracy >= accuracy.max() - NEARLY_BEST]
    return nearly_best.reset_index().sort_values(["validation_unfairness", "lam"]).iloc[0]


def _points(rules: Rules, limits: Mapping[str, Tradeoff], runs: Sequence[Run]) -> pd.DataFrame:
    task, notion = rules.task, rules.notion

    def row(labels: dict[str, Any], decisions: np.ndarray) -> dict[str, Any]:
        validation: Counts = task.counts(decisions, "validation")
        compared = notion.compared(validation).any()
        return {
            "method": labels.get("method", "dst"),
            "notion": notion.name,
            "lam": labels.get("lam", np.nan),
            "seed": labels.get("seed"),
            **notion.score(task.counts(decisions, "test"))._asdict(),
            "validation_accuracy": validation.accuracy,
            "validation_unfairness": notion.unfairness(validation) if compared else np.nan,
            "protocol": labels.get("protocol", "held-out"),
            "gap": notion.gap,
            "in_dst": labels.get("in_dst", False),
            "tolerance": labels.get("tolerance", np.nan),
            "beats_dst": False,
        }

    rows = [row(run.labels, run.decisions) for run in runs]
    for run, own in zip(runs, rows, strict=True):
        verdict = region_of(Score(*(own[field] for field in Score._fields)), **limits)
        own["beats_dst"] = run.shows_what_is_possible and verdict == ("extra-data", False)
    for index, rule in enumerate(rules.candidates):
        labels = {"tolerance": rule.tolerance, "in_dst": index in rules.chosen}
        rows.append(row(labels, rule.chances(rules.posterior.rows)))
    table = pd.DataFrame(rows).astype({"seed": "Int64"})
    return table.sort_values(["method", "lam", "seed", "tolerance"], ignore_index=True)


def _table1(
    rules: Rules, lst: Tradeoff, trained: Sequence[Mapping[Any, Any]], weight: float
) -> pd.DataFrame:
    """Each method's point is its fairest within two points of its best accuracy."""
    expected = {index: rules.candidates[index].expected_accuracy for index in rules.chosen}
    enough = max(expected.values()) - NEARLY_BEST
    fairest = rules.counts(next(index for index in expected if expected[index] >= enough), "test")
    levels, heights = lst.vertices[:2, : lst.vertices[1].argmax() + 1]
    level = float(np.interp(1 - NEARLY_BEST, heights, levels))
    columns = ["method", "accuracy", "unfairness", "protocol"]
    rows = [
        ("dst", fairest.accuracy, rules.notion.unfairness(fairest), "held-out"),
        ("lst", float(lst.height_at(level)), level, "exact"),
        *(tuple(row[name] for name in columns) for row in trained),
    ]
    table = pd.DataFrame(rows, columns=columns)
    table.insert(1, "notion", rules.notion.name)
    points, largest = {row[0]: row[1:3] for row in rows}, table["unfairness"].max()
    for method, column in DISTANCES.items():
        table[column] = [
            distance(point, points[method], max_unfairness=largest, weight=weight)
            if method in points
            else np.nan
            for point in points.values()
        ]
    return table.assign(max_unfairness=largest, gap=rules.notion.gap)
