"""groups.csv for numeric predictions: each group's mean, quantiles and error under each model."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import ndtri

from ufate.inputs.target import Classes
from ufate.inputs.task import Task
from ufate.metrics.counts import Counts
from ufate.metrics.errors import Mean, auc_of_scores
from ufate.metrics.groups import Attribute, Mask
from ufate.metrics.intervals import ALPHA, Floats
from ufate.metrics.labels import group_name
from ufate.metrics.notion import Notion
from ufate.metrics.probable import ByWeighting, ProbableGroups, for_few_clusters
from ufate.metrics.regression import summed_squares
from ufate.results.adjusted import Controls
from ufate.results.group_rates import all_classes, counted_in_gap, large_groups
from ufate.results.mean_differences import adjusted_differences, decomposition, raw_differences
from ufate.results.tables import with_bounds

PERCENTILES = (5, 25, 50, 75, 95)


def group_scores(
    task: Task,
    part: str,
    notions: Sequence[Notion],
    scores: Mapping[str, Floats],
    controls: Controls | None = None,
) -> dict[str, pd.DataFrame]:
    """The table "groups", with a row for each model, attribute and group. With controls, also
    "decomposition"."""
    weights = np.where(task.rows(part), 1.0 if task.weights is None else task.weights, 0)
    perfect = task.perfect(part).without_design
    tables, parts = [], []
    for model, predictions in scores.items():
        for attribute in notions[0].groups.attributes:
            names = pd.DataFrame({"model": model, "group": list(map(group_name, attribute.names))})
            table = names.join(pd.DataFrame(_by_group(task, attribute, predictions, weights)))
            counted = counted_in_gap(notions, perfect, attribute)
            large = _large_or_reference(notions[0], attribute, table["rows"].to_numpy(), perfect)
            adjustment, comparable = None, large.copy()
            if controls:
                adjustment = controls.among(all_classes(task), attribute.members[large])
                if adjustment.kept.sum() > 1:
                    comparable[large] = adjustment.kept
            reference, columns = raw_differences(
                task, weights > 0, attribute, comparable, predictions
            )
            if adjustment:
                columns |= adjusted_differences(adjustment, large, reference, predictions)
                if counted["counted"].any():
                    rows = decomposition(adjustment, attribute, large, reference, predictions)
                    parts += [{"model": model} | row for row in rows]
            tables.append(table.assign(attribute=attribute.title, **counted, **columns))
    groups = {"groups": pd.concat(tables, ignore_index=True)}
    return groups | {"decomposition": pd.DataFrame(parts)} if parts else groups


def _large_or_reference(
    notion: Notion, attribute: Attribute, sizes: Floats, perfect: Counts
) -> Mask:
    is_reference = np.array([name == attribute.reference for name in attribute.names])
    return large_groups(notion, attribute, sizes, perfect) | (is_reference & (sizes > 0))


def _by_group(
    task: Task, attribute: Attribute, scores: Floats, weights: Floats
) -> Iterator[dict[str, Any]]:
    if task.probable_groups:
        yield from _of_probable_groups(task, task.probable_groups, scores, weights)
        return
    for members in attribute.members:
        rows = np.flatnonzero(members[task.s.codes] & (weights > 0))
        yield _described(task, rows, scores[rows], weights[rows])


def _of_probable_groups(
    task: Task, groups: ProbableGroups, scores: Floats, weights: Floats
) -> Iterator[dict[str, Any]]:
    shares, order = groups.shares(weights), np.argsort(scores)
    errors = shares * groups.residuals(scores, shares)[:, None]
    squares = summed_squares(lambda rows: errors[rows], len(errors), errors.shape[1], task.clusters)
    margins = -ndtri(ALPHA / 2) * np.sqrt(np.diag(squares) * for_few_clusters(task.clusters))
    by_weighting = scores @ ByWeighting(groups.probabilities).shares(weights)
    for group, (mean, margin) in enumerate(zip(scores @ shares, margins, strict=True)):
        columns = {"rows": round(groups.probabilities[weights > 0, group].sum())}
        columns |= with_bounds("mean_score", (mean, mean - margin, mean + margin))
        # Some shares are negative, so their running sum need not rise.
        below = np.maximum.accumulate(shares[order, group].cumsum())
        places = below.searchsorted(np.divide(PERCENTILES, 100)).clip(max=len(order) - 1)
        for percentile, place in zip(PERCENTILES, places, strict=True):
            columns[f"p{percentile:02}"] = scores[order[place]]
        yield columns | {"mean_score_by_weighting": by_weighting[group]}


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
