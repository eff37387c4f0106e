"""All of a task's tables, from its posterior and its runs."""

from collections.abc import Sequence

import pandas as pd

from ufate.data.task import Task
from ufate.fairness.counts import Floats
from ufate.frontier.study import Run, Study
from ufate.report.groups import group_rates
from ufate.report.tables import tables_of

UNCONSTRAINED = "unconstrained"


def summary_tables(
    task: Task,
    posterior: Floats,
    runs: Sequence[Run],
    *,
    notions: Sequence[str],
    gap: str,
    distance_weight: float,
) -> dict[str, pd.DataFrame]:
    studies = [Study.of(task, posterior, runs, notion=notion, gap=gap) for notion in notions]
    each = [tables_of(study, distance_weight) for study in studies]
    tables = {name: pd.concat([own[name] for own in each], ignore_index=True) for name in each[0]}
    groups = group_rates(studies[0].rules[1].test, task.y.names, task.s.names, task.positive)
    groups.insert(0, "model", UNCONSTRAINED)
    return tables | {"groups": groups}
