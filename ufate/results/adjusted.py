"""Rates that are standardised over a control column, as if every group had the same mix of it."""

from dataclasses import replace

import numpy as np

from ufate.frontier.ordered import counts_under
from ufate.inputs.task import Task
from ufate.metrics.counts import Counts
from ufate.metrics.groups import Mask
from ufate.metrics.labels import Codes
from ufate.metrics.notion import Comparison, Notion


def adjusted_comparisons(
    notion: Notion, task: Task, rows: Mask, levels: Codes, decisions: Codes
) -> tuple[list[Comparison], int]:
    """The standardised comparisons, and how many rows of the compared groups they leave out."""
    adjusted = []
    left_out = np.zeros(len(rows), dtype=bool)
    for comparison in notion.comparisons(task.perfect(rows).without_design):
        stratum = notion.strata[comparison.stratum]
        members = notion.groups.members[comparison.groups]
        counts, used = standardised(notion, task, rows, stratum, members, levels, decisions)
        if not used.any():
            raise ValueError(
                f"Under {notion.name!r} no value of the control has rows of every compared group. "
                "Control for a column with fewer values, or raise --min-group."
            )
        rates = counts.rates(stratum, notion.rate_basis(counts.table.shape[2]))
        sizes = members[:, task.s.codes[used]].sum(axis=1)
        adjusted.append(comparison._replace(rates=rates, rows=sizes, levels=counts.levels))
        left_out |= rows & task.rows_in(stratum) & members.any(axis=0)[task.s.codes] & ~used
    return adjusted, int(left_out.sum())


def standardised(
    notion: Notion,
    task: Task,
    rows: Mask,
    stratum: Mask,
    members: Mask,
    levels: Codes,
    decisions: Codes,
) -> tuple[Counts, Mask]:
    """These groups' counts among the marked classes, and the rows that they use.

    A group's rate at each level of the control is weighted by that level's share of all the rows.
    Only the levels at which every group has rows are used.
    """
    in_stratum = rows & task.rows_in(stratum)
    weights = np.where(in_stratum, 1.0 if task.weights is None else task.weights, 0)
    # Rows of none of these groups go into one more, which comes last.
    group_of = np.where(members.any(axis=0), members.argmax(axis=0), len(members))[task.s.codes]
    shape = len(members) + 1, levels.max() + 1
    totals = np.bincount(np.ravel_multi_index((group_of, levels), shape), weights, np.prod(shape))
    totals = totals.reshape(shape)
    factors = np.zeros(shape)
    np.divide(totals.sum(axis=0), totals[:-1], out=factors[:-1], where=totals[:-1].all(axis=0))
    weights = weights * factors[group_of, levels]
    counts = counts_under(notion, replace(task, weights=weights), rows, decisions)
    return counts.merged(members), weights > 0
