"""Trained runs against the limits: their points, each method's curve, and the paper's Table 1."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from ufate.core.intervals import MISS, Floats
from ufate.core.labels import Codes
from ufate.core.notion import Score
from ufate.limits.data_space import FairRules
from ufate.limits.envelope import envelope
from ufate.limits.placement import DISTANCES, Plane, axis_scales
from ufate.limits.tradeoff import Classifiers, Tradeoff
from ufate.methods import ANY_NOTION

NEARLY_BEST = 0.02  # of the utility's scale
DISTANCE_COLUMNS = [
    *("method", "notion", "accuracy", "unfairness", "dist_dst", "dist_lst", "region"),
    *("region_uncertain", "dist_ufate_dst", "dist_ufate_lst", "max_unfairness", "lam"),
    *(*Score._fields[2:6], "protocol", *Score._fields[6:], "lead", "lead_low", "lead_high"),
]


class Run(NamedTuple):
    labels: dict[str, Any]  # method, notion, lam, seed, protocol and sees_labels
    decisions: Codes  # for every row

    @property
    def shows_what_is_possible(self) -> bool:
        """It predicts from X alone, and never saw the rows that score it."""
        return self.labels["protocol"] == "held-out" and not self.labels["sees_labels"]


def trained_tables(
    rules: FairRules,
    limits: Mapping[str, Tradeoff],
    runs: Sequence[Run],
    scale: float,
    weight: float,
) -> tuple[dict[str, Tradeoff], dict[str, pd.DataFrame]]:
    """One notion's curves, the limits among them, and its points, distances and table1."""
    task, notion, utility = rules.ladder.task, rules.ladder.notion, rules.ladder.utility
    runs = [run for run in runs if run.labels["notion"] in (notion.name, ANY_NOTION)]
    curves = dict(limits)
    plane = Plane(task, curves, scale, weight)
    points, chosen = _points(rules, plane, runs), []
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
        chosen.append(
            {"method": method, "protocol": protocol, **representative(own, utility.scale)}
        )
    for row in chosen:
        seeds = [
            run for run in runs if all(run.labels[key] == row[key] for key in ("method", "lam"))
        ]
        chances = np.mean([plane.sample.one_hot(run.decisions) for run in seeds], axis=0)
        row |= plane.place(chances, _score(row))
        if row["region"] == "extra-data" and seeds[0].shows_what_is_possible:
            row["region"] = "possible"  # it got there on this data, so the curve falls short
    distances = pd.DataFrame(chosen, columns=DISTANCE_COLUMNS)
    table1 = _table1(rules, limits["lst"], chosen, weight)
    return curves, {"points": points, "distances": distances, "table1": table1}


def seed_means(points: pd.DataFrame) -> pd.DataFrame:
    """One row a λ, from the points of one method and notion."""
    scores = [*Score._fields, "validation_utility", "validation_unfairness"]
    return points.groupby("lam")[scores].mean()


def method_vertices(points: pd.DataFrame, constant: float, concave: bool = True) -> Floats:
    """The envelope of the seed means, with the lowest and highest of the seeds' own envelopes."""
    tables = [seed_means(points), *(own for _, own in points.groupby("seed"))]
    lines = [
        envelope([0, *own["unfairness"]], [constant, *own["utility"]], concave) for own in tables
    ]
    knots = np.unique(np.concatenate([line[0] for line in lines]))
    heights = np.array([np.interp(knots, *line) for line in lines])
    return np.array([knots, heights[0], heights.min(axis=0), heights.max(axis=0)])


def representative(points: pd.DataFrame, scale: float = 1) -> pd.Series:
    """The fairest λ within two points of the method's best, chosen on the validation rows."""
    means = seed_means(points)
    utility = means["validation_utility"]
    nearly_best = means[utility >= utility.max() - NEARLY_BEST * scale]
    return nearly_best.reset_index().sort_values(["validation_unfairness", "lam"]).iloc[0]


def _score(row: Any) -> Score:
    return Score(*(float(row[field]) for field in Score._fields))


def _points(rules: FairRules, plane: Plane, runs: Sequence[Run]) -> pd.DataFrame:
    ladder = rules.ladder
    task, notion, utility = ladder.task, ladder.notion, ladder.utility

    def row(labels: dict[str, Any], decisions: np.ndarray) -> dict[str, Any]:
        validation, test = (task.counts(decisions, part) for part in ("validation", "test"))
        compared, score = notion.compared(validation).any(), notion.score(test, utility)._asdict()
        return {
            "method": labels.get("method", "dst"),
            "notion": notion.name,
            "lam": labels.get("lam", np.nan),
            "seed": labels.get("seed"),
            **{name: score.pop(name) for name in Score._fields[:6]},
            "validation_accuracy": validation.accuracy,
            "validation_unfairness": notion.unfairness(validation) if compared else np.nan,
            "protocol": labels.get("protocol", "held-out"),
            "gap": notion.gap,
            "in_dst": labels.get("in_dst", False),
            "tolerance": labels.get("tolerance", np.nan),
            **score,
            "validation_utility": utility.value(validation),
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
    for index, rule in enumerate(ladder.rules):
        labels = {"tolerance": rule.tolerance, "in_dst": index in ladder.chosen}
        rows.append(row(labels, rule.chances(ladder.posterior)))
    table = pd.DataFrame(rows).astype({"seed": "Int64"})
    return table.sort_values(["method", "lam", "seed", "tolerance"], ignore_index=True)


def _table1(
    rules: FairRules, lst: Tradeoff, trained: Sequence[Mapping[Any, Any]], weight: float
) -> pd.DataFrame:
    """Each method's point is its fairest within two points of its best."""
    notion, utility, near = lst.notion, lst.utility, NEARLY_BEST * lst.utility.scale
    expected = {index: rules.ladder.rules[index].expected_utility for index in rules.ladder.chosen}
    index = next(index for index in expected if expected[index] >= max(expected.values()) - near)
    levels, heights = lst.vertices[:2, : lst.vertices[1].argmax() + 1]
    level = float(np.interp(heights[-1] - near, heights, levels))
    oracle = {"unfairness": level, "utility": float(lst.height_at(level)), "protocol": "exact"}
    rows = [
        {
            "method": "dst",
            "protocol": "held-out",
            **notion.score(rules.counts(index, "test"), utility)._asdict(),
        },
        {
            "method": "lst",
            "accuracy": oracle["utility"] if utility.name == "accuracy" else np.nan,
            **oracle,
        },
        *trained,
    ]
    columns = ["method", "notion", "accuracy", "unfairness", "protocol"]
    table = pd.DataFrame(rows, columns=[*columns, "utility"]).assign(notion=notion.name)
    largest = table["unfairness"].max()
    points = table.set_index("method")[["utility", "unfairness"]] / [utility.scale, 1]
    points *= axis_scales(largest, 1, weight)
    distances = {
        column: np.linalg.norm(points - points.loc[method], axis=1)
        if method in points.index
        else np.nan
        for method, column in DISTANCES.items()
    }
    return table[columns].assign(
        **distances, max_unfairness=largest, gap=notion.gap, utility=table["utility"]
    )
