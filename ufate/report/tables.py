"""A study's points, curves, distances and costs, as the rows of the CSV files."""

import json
from typing import Any

import numpy as np
import pandas as pd

from ufate.fairness.counts import Floats, accuracy_of, group_sizes
from ufate.fairness.measure import Score
from ufate.frontier.curves import Curve
from ufate.frontier.distances import distance_to_curve
from ufate.frontier.points import method_curve, representative
from ufate.frontier.regions import region_of
from ufate.frontier.study import Study
from ufate.report.paper import LIMITS, table1

DISTANCE_COLUMNS = [
    *("method", "notion", "accuracy", "unfairness", "dist_dst", "dist_lst", "region"),
    *("region_uncertain", "dist_ufate_dst", "dist_ufate_lst", "max_unfairness", "lam"),
    *(*Score._fields[2:], "protocol"),
]


def tables_of(study: Study, distance_weight: float) -> dict[str, pd.DataFrame]:
    points = _points(study)
    trained = points[points["method"] != "dst"]
    curves = _curves(study, trained)
    return {
        "points": points,
        "curves": curves,
        "distances": _distances(study, trained, curves, distance_weight),
        "costs": _costs(study),
        "table1": table1(study, trained, distance_weight),
    }


def _points(study: Study) -> pd.DataFrame:
    measure = study.measure

    def row(
        labels: dict[str, Any], validation: Floats, test: Floats, in_dst: bool
    ) -> dict[str, Any]:
        return {
            "method": labels.get("method", "dst"),
            "notion": measure.notion,
            "lam": labels.get("lam", np.nan),
            "seed": labels.get("seed"),
            **measure.score(test)._asdict(),
            "validation_accuracy": accuracy_of(validation),
            "validation_unfairness": measure.score(validation).unfairness,
            "protocol": labels.get("protocol", "held-out"),
            "gap": measure.gap,
            "in_dst": in_dst,
            "tolerance": labels.get("tolerance", np.nan),
        }

    rows = [
        row(run.labels, run.validation, run.test, run in study.runs_in_dst) for run in study.runs
    ]
    rows += [
        row({"tolerance": rule.tolerance}, rule.validation, rule.test, rule in study.dst.members)
        for rule in study.rules
    ]
    table = pd.DataFrame(rows).astype({"seed": "Int64"})
    return table.sort_values(["method", "lam", "seed", "tolerance"], ignore_index=True)


def _curves(study: Study, trained: pd.DataFrame) -> pd.DataFrame:
    constant = accuracy_of(study.rules[0].test)
    curves = [
        study.dst.points.assign(method="dst", band="pointwise 95%", protocol="held-out"),
        study.lst.points.assign(method="lst", band="pointwise 95%", protocol="exact"),
    ]
    for (method, protocol), own in trained.groupby(["method", "protocol"]):
        curve = method_curve(own, constant)
        resolved = curve["unfairness"] >= study.dst.resolved_from
        curves.append(
            curve.assign(
                resolved=resolved,
                method=str(method),
                band="range over seeds",
                protocol=str(protocol),
            )
        )
    table = pd.concat(curves).assign(notion=study.measure.notion)
    return table[["method", "notion", *table.columns.drop(["method", "notion"])]]


def _distances(
    study: Study, trained: pd.DataFrame, curves: pd.DataFrame, weight: float
) -> pd.DataFrame:
    scale = study.measure.score(study.rules[1].test).unfairness
    # The DST's drop to the constant classifier is noise, and being near it is no merit.
    curves = curves[curves["resolved"] | (curves["method"] != "dst")]
    limits = {
        LIMITS[str(method)]: Curve(own["unfairness"].to_numpy(), own["accuracy"].to_numpy())
        for method, own in curves.groupby("method")
        if method in LIMITS
    }
    rows = []
    for (method, protocol), own in trained.groupby(["method", "protocol"]):
        chosen = representative(own)
        score = Score(*chosen[list(Score._fields)])
        region, uncertain = region_of(score, study.dst, study.lst)
        row = {
            "method": method,
            "notion": study.measure.notion,
            "lam": chosen["lam"],
            "protocol": protocol,
        }
        row |= {"region": region, "region_uncertain": uncertain, "max_unfairness": scale}
        for column, curve in limits.items():
            row[column] = distance_to_curve(*score[:2], curve, max_unfairness=scale, weight=weight)
        rows.append(row | score._asdict())
    return pd.DataFrame(rows, columns=DISTANCE_COLUMNS)


def _costs(study: Study) -> pd.DataFrame:
    counts, groups = study.rules[0].test, study.measure.groups
    absent = (group_sizes(counts, study.measure.strata) == 0).any(axis=0)
    return pd.DataFrame(
        {
            "method": limit.method,
            "notion": study.measure.notion,
            "unfairness": limit.resolved_from,
            **dict(zip(("cost", "cost_low", "cost_high"), limit.cost_at(), strict=True)),
            "noise_floor": limit.noise_floor,
            "test_rows": round(counts.sum()),
            # JSON lists, which also keeps a spreadsheet from taking a name for a formula.
            "small_groups": json.dumps(limit.small_groups),
            "groups_left_out": json.dumps([groups[index] for index in np.flatnonzero(absent)]),
        }
        for limit in (study.dst, study.lst)
    )
