"""Whether a table is the one that a study is of, so that it can be audited against that."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from ufate.checks import listing
from ufate.frontier.limits import Limits
from ufate.frontier.options import Options
from ufate.inputs.columns import folded
from ufate.inputs.spec import TaskSpec
from ufate.inputs.spelling import group_named, requested_changes
from ufate.inputs.target import Classes
from ufate.inputs.task import Task
from ufate.metrics.labels import Labels
from ufate.notes import discarded_notes
from ufate.results.study import StudyResult


def inherited(spec: TaskSpec, study: StudyResult, new_rows: bool) -> TaskSpec:
    """With the study's settings, where the user gave none."""
    fitted, names = study.task.spec, ["target", "sensitive", "groups", "drop_missing"]
    if new_rows:  # on the study's own rows, its weights and clusters are known already
        names += ["weight", "clusters"]
    if fitted.numeric:
        names.append("positive")  # it says whether two numbers are classes
    taken = {
        name: getattr(fitted, name)
        for name in names
        if getattr(fitted, name) and not getattr(spec, name)
    }
    if [{"column": name} for name in fitted.roles["sensitive"]] == spec.sensitive and new_rows:
        taken["sensitive"] = fitted.sensitive  # with their bins
    return replace(spec, **taken)


def with_inherited_labels(spec: TaskSpec, study: StudyResult, table: pd.DataFrame) -> TaskSpec:
    """With those of the study's mappings whose labels this table has."""
    labels = table[[name for name in table if folded(name) in map(folded, spec.label_columns)]]
    relabel = {key: new for key, new in study.task.spec.relabel.items() if _is_mapped(key, labels)}
    return replace(spec, relabel={**relabel, **spec.relabel})


def _is_mapped(key: str, labels: pd.DataFrame) -> bool:
    with discarded_notes():
        return any(requested_changes(labels, {key: ""}, [list(labels.columns)]).values())


def narrowed(study: StudyResult, given: Task, options: Options) -> Limits:
    """To the notions that were asked for, provided that the study is of this very table."""
    task = study.task
    reason = other_options(study, options) or _other_rows(task, given)
    reason = reason or _other_design(task, given)
    if not reason and given.spec.positive is not None and isinstance(task.target, Classes):
        fitted, wanted = task.target.positive, given.spec.positive_code(task.target.labels)
        symmetric = all(study.on_test_rows[n]["lst"].notion.is_symmetric for n in options.notions)
        if not symmetric and fitted is not None and wanted != fitted:
            reason = f"their positive class is {task.target.labels[fitted]!r}"
        task = replace(task, target=replace(task.target, positive=wanted))
    if reason:
        raise ValueError(
            f"The study's curves are of another task: {reason}. Fit a study of this table, with "
            "the same options (`ufate tradeoff`). If these are later rows, give --new-rows."
        )
    curves = {notion: study.on_test_rows[notion] for notion in options.notions}
    return replace(study.limits, task=task, options=options, curves=curves)


def other_options(study: StudyResult, wanted: Options) -> str | None:
    stored = study.options
    if absent := [name for name in wanted.notions if name not in stored.notions]:
        return f"they have the notions {listing(stored.notions)}, not {listing(absent)}"
    if wanted.numeric != stored.numeric:
        return f"they use the utility {stored.utility!r}, not {wanted.utility!r}"
    ours = _meaning(wanted, study.task)
    theirs = _meaning(replace(stored, notions=wanted.notions), study.task)
    for name in ours:
        if ours[name] != theirs[name]:
            return f"they use the {name} {getattr(stored, name)!r}, not {getattr(wanted, name)!r}"
    return None


def _meaning(options: Options, task: Task) -> dict[str, Any]:
    """What each option does to the curves, whatever the spelling of its labels."""
    utility, notions = options.utility_of(task), options.notions_of(task)
    groups = notions[0].groups
    # Only a ratio depends on which decision is the favorable one.
    ratios = [notion for notion in notions if not notion.is_convex]
    return {
        "gap": options.gap,
        "max_selection": options.max_selection,
        "min_group": options.min_group,
        "separately": options.separately,
        "utility": (utility.name, utility.payoffs.tolist()),
        "reference": groups.references,
        "favorable": [(each.selected, groups.is_reference.any() and each.harms) for each in ratios],
    }


def _other_rows(task: Task, given: Task) -> str | None:
    """The table must have all of the task's rows, or just its test rows, in the same order."""
    if type(given.target) is not type(task.target):
        return other_target(task)
    labels = {
        "classes": (given.target.counted_by, task.target.counted_by),
        "groups": (given.s, task.s),
    }
    labels = {kind: (as_stored(ours, theirs), theirs) for kind, (ours, theirs) in labels.items()}
    for kind, (ours, theirs) in labels.items():
        if not set(ours.names) <= set(theirs.names):
            return f"their {kind} are {listing(theirs.names)}, not {listing(ours.names)}"
    n_test_rows = task.rows("test").sum()
    if len(given) not in (len(task), n_test_rows):
        return (
            f"they are of {len(task):,} rows, {n_test_rows:,} of them test rows, and this table "
            f"has {len(given):,}"
        )
    rows = _rows_of(task, given)
    differ = np.zeros(len(given), dtype=bool)
    if not isinstance(task.target, Classes):
        differ |= ~np.isclose(given.outcomes.values, task.outcomes.values[rows], 1e-6, 0)
    for ours, theirs in labels.values():
        differ |= recoded(ours, theirs).codes != theirs.codes[rows]
    if differ.any():
        return f"{differ.sum():,} rows have another target or group, as after sorting the table"
    return None


def other_target(task: Task) -> str:
    if isinstance(task.target, Classes):
        return f"their target has the classes {listing(task.target.labels)}, unlike this one"
    return "their target is a quantity, unlike this one"


def _other_design(task: Task, given: Task) -> str | None:
    if given.weights is not None and (
        task.weights is None or (given.weights != task.weights[_rows_of(task, given)]).any()
    ):
        return "they have other weights, or none"
    if given.clusters is not None and task.clusters is None:
        return "they have no clusters"
    return None


def _rows_of(task: Task, given: Task) -> np.ndarray:
    """Those of the task that the user's table has."""
    return task.rows("all" if len(given) == len(task) else "test")


def as_stored(ours: Labels, theirs: Labels) -> Labels:
    """Spelled as the study has them, which may hold a label such as 02134 as a number."""
    return Labels(ours.codes, tuple(group_named(name, theirs.names) for name in ours.names))


def recoded(ours: Labels, theirs: Labels) -> Labels:
    codes = np.array([theirs.names.index(name) for name in ours.names])
    return Labels(codes[ours.codes], theirs.names)
