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
    perfect, tables = task.perfect(part).without_design, []
    for model, own in scores.items():
        for attribute in notions[0].groups.attributes:
            places = (np.flatnonzero(weights * each[task.s.codes]) for each in attribute.members)
            found = pd.DataFrame(
                _described(task, rows, own[rows], weights[rows]) for rows in places
            )
            names = pd.DataFrame({"model": model, "group": list(map(group_name, attribute.names))})
            counted = counted_in_gap(notions, perfect, attribute)
            tables.append(names.join(found).assign(attribute=attribute.title, **counted))
    return pd.concat(tables, ignore_index=True)


def _described(task: Task, rows: np.ndarray, scores: Floats, weights: Floats) -> dict[str, Any]:
    found: dict[str, Any] = {"rows": len(rows)}
    if not len(rows):
        return found
    clusters = None if task.clusters is None else task.clusters[rows]
    mean = Mean.of(scores, weights, clusters)
    found |= with_bounds("mean_score", (mean.value, *mean.interval))
    quantiles = np.percentile(scores, PERCENTILES, weights=weights, method="inverted_cdf")
    found |= {f"p{each:02}": value for each, value in zip(PERCENTILES, quantiles, strict=True)}
    if not task.has_outcomes:
        return found
    outcomes = task.outcomes.values[rows]
    squared = Mean.of((scores - outcomes) ** 2, weights, clusters)
    found["mean_target"] = np.average(outcomes, weights=weights)
    found |= with_bounds("rmse", np.sqrt([squared.value, *squared.log_interval]))
    if isinstance(task.target, Classes):
        found["auc"] = auc_of_scores(scores, outcomes, weights)
    return found
