"""A study's points, curves, distances and costs, as the rows of the CSV files."""

from typing import Any

import numpy as np
import pandas as pd

from ufate.fairness.counts import Floats, accuracy_of
from ufate.fairness.measure import Score
from ufate.frontier.limits import Limits
from ufate.frontier.points import method_curve, representative
from ufate.frontier.study import Study
from ufate.report.costs import cost_row, limit_curve
from ufate.report.table1 import table1

DISTANCE_COLUMNS = [
    *("method", "notion", "accuracy", "unfairness", "dist_dst", "dist_lst", "region"),
    *("region_uncertain", "dist_ufate_dst", "dist_ufate_lst", "max_unfairness", "lam"),
    *(*Score._fields[2:], "protocol"),
]


def tables_of(study: Study, distance_weight: float) -> dict[str, pd.DataFrame]:
    points = _points(study)
    trained = points[points["method"] != "dst"]
    curves, unconstrained = _curves(study, trained), study.rules[1].test
    scale = study.measure.score(unconstrained).unfairness
    costs = [cost_row(limit, unconstrained) for limit in (study.dst, study.lst)]
    return {
        "points": points,
        "curves": curves,
        "distances": _distances(
            Limits(curves, scale), trained, study.measure.notion, distance_weight
        ),
        "costs": pd.DataFrame(costs).assign(max_unfairness=scale),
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
    curves = [limit_curve(study.dst), limit_curve(study.lst)]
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
    return pd.concat(curves).assign(notion=study.measure.notion)


def _distances(limits: Limits, trained: pd.DataFrame, notion: str, weight: float) -> pd.DataFrame:
    rows = []
    for (method, protocol), own in trained.groupby(["method", "protocol"]):
        chosen = representative(own)
        score = Score(*chosen[list(Score._fields)])
        labels = {"method": method, "notion": notion, "lam": chosen["lam"], "protocol": protocol}
        rows.append(labels | score._asdict() | limits.place(score, weight))
    return pd.DataFrame(rows, columns=DISTANCE_COLUMNS)
