"""What a table is audited against: a study of that very table, or of earlier rows."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from ufate.checks import listing
from ufate.frontier.dst import FairRules
from ufate.frontier.limits import Limits
from ufate.frontier.options import Options
from ufate.frontier.ordered import sample_of
from ufate.frontier.ordered_lst import oracles_of
from ufate.inputs.predictions import Decisions
from ufate.inputs.spec import TaskSpec
from ufate.inputs.spelling import group_named
from ufate.inputs.target import Classes
from ufate.inputs.task import Task
from ufate.metrics.labels import Labels
from ufate.metrics.scores import AnyScore, restored_score
from ufate.metrics.strata import MIN_RELIABLE_ROWS
from ufate.notes import add_note
from ufate.posterior.model import Posterior, PosteriorModel
from ufate.results.study import StudyResult
from ufate.results.tables import with_bounds
from ufate.runtime import one_thread

UNCONSTRAINED = "our best classifier"


def inherited(spec: TaskSpec, study: StudyResult, new_rows: bool) -> TaskSpec:
    """With the study's settings, where the user gave none."""
    fitted, names = study.task.spec, ["target", "sensitive", "groups"]
    if new_rows:
        names += ["weight", "clusters", "relabel", "drop_missing"]
    if fitted.numeric:
        names.append("positive")  # it says whether two numbers are classes
    taken = {
        name: getattr(fitted, name)
        for name in names
        if getattr(fitted, name) and not getattr(spec, name)
    }
    if new_rows and [{"column": name} for name in fitted.roles["sensitive"]] == spec.sensitive:
        taken["sensitive"] = fitted.sensitive  # with their bins
    return replace(spec, **taken)


def model_of(study: StudyResult | None) -> PosteriorModel:
    """For new rows."""
    if not (study and study.posterior and study.posterior.model.parser):
        raise ValueError("New rows need a study of a table (--against), from version 0.2 or later.")
    return study.posterior.model


def narrowed(study: StudyResult, given: Task, options: Options) -> Limits:
    """To the notions that were asked for, provided that the study is of this very table."""
    task = study.task
    reason = _other_options(study, options) or _other_rows(task, given)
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
    return Limits(task, options, curves, study.max_unfairness)


def on_new_rows(
    study: StudyResult, given: Task, features: pd.DataFrame, options: Options
) -> Limits:
    """The study's classifiers, scored on later rows. All of those are test rows."""
    if reason := _other_options(study, options):
        raise ValueError(f"The study's curves are of another task: {reason}.")
    task = _in_the_studys_groups(_with_the_studys_classes(given, study.task), study.task.s)
    task = replace(task, features=features.loc[task.features.index], parser=study.task.parser)
    model = model_of(study)
    posterior, curves = Posterior(model, model(task.features)), {}
    with one_thread():
        for notion in options.notions_of(task):
            earlier = study.on_all_rows[notion.name]["dst"]
            assert isinstance(earlier.classifiers, FairRules)
            fitted = earlier.classifiers.path
            path = replace(
                fitted, task=task, posterior=posterior.rows, notion=notion, origin=fitted
            )
            curves[notion.name] = {
                "dst": FairRules(path, posterior).tradeoff("test", earlier.costs),
                "lst": oracles_of(task, "test", notion, earlier.utility).tradeoff(),
            }
    return Limits(task, options, curves, study.max_unfairness)


def changes(
    study: StudyResult, later: Limits, audit: pd.DataFrame, earlier: Sequence[Decisions]
) -> pd.DataFrame:
    """The gaps then and now: of our best classifier, and of any model that the study had."""
    rows = []
    for notion, curves in later.curves.items():
        dst = study.on_all_rows[notion]["dst"]
        rows.append(_change(UNCONSTRAINED, notion, dst.costs.best, curves["dst"].best))
        sample = sample_of(study.task, study.task.rows("all"), dst.notion, dst.utility)
        for model in earlier:
            audited = audit[(audit["model"] == model.name) & (audit["notion"] == notion)]
            if len(audited):
                then = sample.score(sample.one_hot(model.codes))
                now = restored_score(audited[list(then._fields)].iloc[0].tolist())
                rows.append(_change(model.name, notion, then, now))
    return pd.DataFrame(rows)


def _change(model: str, notion: str, then: AnyScore, now: AnyScore) -> dict[str, Any]:
    change = now.unfairness - then.unfairness
    # The two share no rows, so their margins add in quadrature.
    down = np.hypot(now.unfairness_low - now.unfairness, then.unfairness_high - then.unfairness)
    up = np.hypot(now.unfairness_high - now.unfairness, then.unfairness_low - then.unfairness)
    return {
        "model": model,
        "notion": notion,
        **with_bounds("then", (then.unfairness, then.unfairness_low, then.unfairness_high)),
        **with_bounds("now", (now.unfairness, now.unfairness_low, now.unfairness_high)),
        **with_bounds("change", (change, change - down, change + up)),
    }


def _with_the_studys_classes(given: Task, fitted: Task) -> Task:
    ours, theirs = _as_stored(given.target.counted_by, fitted.target.counted_by), fitted.target
    if type(given.target) is not type(theirs):
        raise ValueError(f"The study's curves are of another task: {_other_target(fitted)}.")
    if not isinstance(theirs, Classes):
        return given
    if strange := [name for name in ours.names if name not in theirs.labels]:
        raise ValueError(
            f"The new rows have the classes {listing(strange)}, which the study lacks."
        )
    return replace(given, target=Classes(_recoded(ours, theirs.y), theirs.positive))


def _in_the_studys_groups(given: Task, fitted: Labels) -> Task:
    """A few rows of other groups are left out."""
    groups = _as_stored(given.s, fitted)
    sizes = dict(zip(groups.names, np.bincount(groups.codes), strict=True))
    if unseen := {name: size for name, size in sizes.items() if name not in fitted.names}:
        problem = f"{sum(unseen.values()):,} of the new rows are of groups that the study never saw"
        if max(unseen.values()) >= MIN_RELIABLE_ROWS:
            raise ValueError(f"{problem}: {listing(unseen)}. Fit it again, or audit without it.")
        add_note(f"{problem}, and are left out: {listing(unseen)}.")
        spellings = zip(given.s.names, groups.names, strict=True)
        given = given.of_groups([name for name, stored in spellings if stored not in unseen])
    return replace(given, s=_recoded(_as_stored(given.s, fitted), fitted))


def _other_options(study: StudyResult, wanted: Options) -> str | None:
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
        return _other_target(task)
    labels = {
        "classes": (given.target.counted_by, task.target.counted_by),
        "groups": (given.s, task.s),
    }
    labels = {kind: (_as_stored(ours, theirs), theirs) for kind, (ours, theirs) in labels.items()}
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
        differ |= _recoded(ours, theirs).codes != theirs.codes[rows]
    if differ.any():
        return f"{differ.sum():,} rows have another target or group, as after sorting the table"
    return None


def _other_target(task: Task) -> str:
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


def _as_stored(ours: Labels, theirs: Labels) -> Labels:
    """Spelled as the study has them, which may hold a label such as 02134 as a number."""
    return Labels(ours.codes, tuple(group_named(name, theirs.names) for name in ours.names))


def _recoded(ours: Labels, theirs: Labels) -> Labels:
    codes = np.array([theirs.names.index(name) for name in ours.names])
    return Labels(codes[ours.codes], theirs.names)
