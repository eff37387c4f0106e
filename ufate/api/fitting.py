"""From a Python caller's arguments to the one fit."""

from collections.abc import Collection, Sequence
from typing import Any

from ufate.checks import listing
from ufate.frontier.dst import Frontier
from ufate.frontier.options import Options
from ufate.inputs.arrays import task_of_arrays
from ufate.inputs.task import Task
from ufate.metrics.notion import Notion
from ufate.notes import add_note
from ufate.posterior.crossfit import FitSettings


def fit_arrays(
    X: Any,
    y: Any,
    sensitive_features: Any,
    options: Options,
    settings: FitSettings,
    scenarios: Collection[str],
    *,
    pos_label: Any,
    groups: Sequence[Any] | None,
    sample_weight: Any,
    clusters: Any,
    scores: Any,
    test_rows: Any,
) -> Frontier:
    task = task_of_arrays(
        X,
        y,
        sensitive_features,
        pos_label=pos_label,
        groups=groups,
        sample_weight=sample_weight,
        clusters=clusters,
        scores=scores,
        test_rows=test_rows,
        seed=settings.seed,
        implied=options.implied,
        check=options.check_for_dst,
    )
    warn_of_left_out_groups(task, options)
    return Frontier.fit(task, options, settings, scenarios)


def warn_of_left_out_groups(task: Task, options: Options) -> None:
    """A report says this in its notes, but a Python caller may never write one."""
    perfect = task.perfect("all").without_design
    for notion in options.notions_of(task):
        warn_of_left_out(notion, notion.left_out(perfect))


def warn_of_left_out(notion: Notion, groups: list[Any]) -> None:
    if not groups:
        return
    lack = "no row" if notion.relaxed else notion.too_few
    where = "" if notion.strata.all() or "%" in lack else " in a class that it compares"
    remedy = "" if lack == "no row" else " Lower min_group to count those that have any."
    add_note(
        f"Under {notion.name!r} the groups {listing(groups)} have {lack}{where}, and are left "
        f"out of the gap there.{remedy}"
    )
