"""groups.csv for numeric predictions: each group's mean, quantiles and error under each model."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from ufate.inputs.target import Classes
from ufate.inputs.task import Task
from ufate.metrics.errors import Mean, auc_of_scores
from ufate.metrics.intervals import Floats
from ufate.metrics.labels import group_name
from ufate.metrics.notion import Notion
from ufate.results.group_rates import counted_in_gap
from ufate.results.tables import with_bounds

PERCENTILES = (5, 25, 50, 75, 95)


def group_scores(
    task: Task, part: str, notions: Sequence[Notion], scores: Mapping[str, Floats]
) -> pd.DataFrame:
    """A row for each model, attribute and group."""
    weights = np.where(task.rows(part), 1.0 if task.weights is None else task.weights, 0)
    perfect = task.perfect(part).without_design
    tables = []
    for model, predictions in scores.items():
        for attribute in notions[0].groups.attributes:
            by_group = []
            for members in attribute.members:
                rows = np.flatnonzero(members[task.s.codes] & (weights > 0))
                by_group.append(_described(task, rows, predictions[rows], weights[rows]))
            names = pd.DataFrame({"model": model, "group": list(map(group_name, attribute.names))})
            counted = counted_in_gap(notions, perfect, attribute)
            table = names.join(pd.DataFrame(by_group))
            tables.append(table.assign(attribute=attribute.title, **counted))
    return pd.concat(tables, ignore_index=True)


def _described(task: Task, rows: np.ndarray, scores: Floats, weights: Floats) -> dict[str, Any]:
    columns: dict[str, Any] = {"rows": len(rows)}
    if not len(rows):
        return columns
    clusters = None if task.clusters is None else task.clusters[rows]
    mean = Mean.of(scores, weights, clusters)
    columns |= with_bounds("mean_score", (mean.value, *mean.interval))
    quantiles = np.percentile(scores, PERCENTILES, weights=weights, method="inverted_cdf")
    for percentile, value in zip(PERCENTILES, quantiles, strict=True):
        columns[f"p{percentile:02}"] = value
    if not task.has_outcomes:
        return columns
    outcomes = task.outcomes.values[rows]
    squared = Mean.of((scores - outcomes) ** 2, weights, clusters)
    columns["mean_target"] = np.average(outcomes, weights=weights)
    columns |= with_bounds("rmse", np.sqrt([squared.value, *squared.log_interval]))
    if isinstance(task.target, Classes):
        columns["auc"] = auc_of_scores(scores, outcomes, weights)
    return columns
