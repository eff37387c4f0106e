"""The paper's Table 1, which compares a single point for each method."""

import numpy as np
import pandas as pd

from ufate.frontier.distances import distance
from ufate.frontier.limits import LIMITS
from ufate.frontier.points import NEARLY_BEST, representative
from ufate.frontier.study import Study


def table1(study: Study, trained: pd.DataFrame, weight: float) -> pd.DataFrame:
    """Each method's point is its fairest within two points of its best accuracy."""
    members, exact = study.dst.members, study.lst.curve
    enough = members[-1].expected_accuracy - NEARLY_BEST
    fairest = study.measure.score(next(m for m in members if m.expected_accuracy >= enough).test)
    level = float(np.interp(1 - NEARLY_BEST, exact.accuracy, exact.unfairness))
    rows = [
        ("dst", fairest.accuracy, fairest.unfairness, "held-out"),
        ("lst", float(exact.accuracy_at(level)), level, "exact"),
    ]
    for (method, protocol), own in trained.groupby(["method", "protocol"]):
        chosen = representative(own)
        rows.append((str(method), chosen["accuracy"], chosen["unfairness"], str(protocol)))

    table = pd.DataFrame(rows, columns=["method", "accuracy", "unfairness", "protocol"])
    table.insert(1, "notion", study.measure.notion)
    points, largest = {row[0]: row[1:3] for row in rows}, table["unfairness"].max()
    for limit, column in LIMITS.items():
        table[column] = [
            distance(point, points[limit], max_unfairness=largest, weight=weight)
            if limit in points
            else np.nan
            for point in points.values()
        ]
    return table.assign(max_unfairness=largest, gap=study.measure.gap)
