"""Whether a stored study is of the very table that is audited, with the same options."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from ufate.checks import listing
from ufate.frontier.options import Options
from ufate.inputs.spec import TaskSpec
from ufate.inputs.task import Task
from ufate.metrics.labels import Labels
from ufate.results.study import StudyResult


def narrowed(
    study: StudyResult, given: Task, spec: TaskSpec, asked: Mapping[str, Any]
) -> StudyResult:
    """To the notions that were asked for, provided that the study is of this very table."""
    task, notions = study.task, asked.get("notions", study.options.notions)
    positive = task.positive
    reason = _other_rows(task, given.y, given.s) or _other_options(study, given, asked)
    if not reason and spec.positive is not None:
        positive = spec.positive_code(task.y)
        depends = any(not study.on_test_rows[n]["lst"].notion.is_symmetric for n in notions)
        if depends and task.positive is not None and positive != task.positive:
            reason = f"their positive class is {task.y.names[task.positive]!r}"
    if reason:
        raise ValueError(
            f"The study's curves are of another task: {reason}. Fit a study of this table, with "
            "the same options (`ufate tradeoff`)."
        )
    return replace(
        study,
        task=replace(task, positive=positive),
        options=replace(study.options, notions=notions),
        on_test_rows={notion: study.on_test_rows[notion] for notion in notions},
    )


def _other_options(study: StudyResult, given: Task, asked: Mapping[str, Any]) -> str | None:
    stored, task = study.options, study.task
    if absent := [name for name in asked.get("notions", ()) if name not in stored.notions]:
        return f"they have the notions {listing(stored.notions)}, not {listing(absent)}"
    ours, theirs = (_resolved(each, task) for each in (replace(stored, **asked), stored))
    if name := next((name for name in ours if ours[name] != theirs[name]), None):
        return f"they use the {name} {getattr(stored, name)!r}, not {asked[name]!r}"
    part = task.rows("all" if len(given.y) == len(task.y) else "test")
    if given.weights is not None and (
        task.weights is None or (given.weights != task.weights[part]).any()
    ):
        return "they have other weights, or none"
    if given.clusters is not None and task.clusters is None:
        return "they have no clusters"
    return None


def _resolved(options: Options, task: Task) -> dict[str, Any]:
    """Whatever the spelling of their labels."""
    utility, notion = options.utility_of(task), options.notions_of(task)[0]
    found = {"utility": (utility.name, utility.payoffs.tolist()), "reference": notion.reference}
    return {name: getattr(options, name) for name in ("gap", "max_selection", "min_group")} | found


def _other_rows(task: Task, y: Labels, s: Labels) -> str | None:
    """The table must have all of the task's rows, or just its test rows, in the same order."""
    y, s = _as_stored(y, task.y), _as_stored(s, task.s)
    for kind, ours, theirs in (("classes", y, task.y), ("groups", s, task.s)):
        if not set(ours.names) <= set(theirs.names):
            return f"their {kind} are {listing(theirs.names)}, not {listing(ours.names)}"
    test = task.rows("test")
    if len(y) not in (len(test), test.sum()):
        return (
            f"they are of {len(test):,} rows, {test.sum():,} of them test rows, and this table "
            f"has {len(y):,}"
        )
    differ = np.zeros(len(y), dtype=bool)
    for ours, theirs in zip(
        (y, s), task.labels("all" if len(y) == len(test) else "test"), strict=True
    ):
        codes = np.array([theirs.names.index(name) for name in ours.names])
        differ |= codes[ours.codes] != theirs.codes
    if differ.any():
        return f"{differ.sum():,} rows have another class or group, as after sorting the table"
    return None


def _as_stored(ours: Labels, theirs: Labels) -> Labels:
    """A study of format 1 holds a label such as 02134 as a number."""

    def number(name: Any) -> Any:
        if isinstance(name, tuple):
            return tuple(map(number, name))
        return int(name) if isinstance(name, str) and name.isascii() and name.isdigit() else name

    return Labels(
        ours.codes, tuple(name if name in theirs.names else number(name) for name in ours.names)
    )
