"""What a table is audited against: a study of that very table, or of earlier rows."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from ufate.checks import listing, warn
from ufate.frontier.dst import FairRules
from ufate.frontier.options import Options
from ufate.frontier.ordered import sample_of
from ufate.frontier.ordered_lst import oracles_of
from ufate.inputs.predictions import Decisions
from ufate.inputs.spec import TaskSpec
from ufate.inputs.spelling import group_named
from ufate.inputs.task import Task
from ufate.metrics.labels import Labels
from ufate.metrics.notion import MIN_RELIABLE_ROWS
from ufate.metrics.scores import restored_score
from ufate.posterior.model import Posterior, PosteriorModel
from ufate.results.study import StudyResult
from ufate.results.tables import with_bounds
from ufate.runtime import one_thread

UNCONSTRAINED = "our best classifier"


def inherited(spec: TaskSpec, study: StudyResult, new_rows: bool) -> TaskSpec:
    """With the study's settings, where the user gave none."""
    fitted = study.task.spec
    names = ["target", "sensitive", "groups"]
    names += ["weight", "clusters", "relabel", "drop_missing"] * new_rows
    names += ["positive"] * study.options.ordered  # it says whether two numbers are classes
    found = {name: fitted[name] for name in names if fitted.get(name) and not getattr(spec, name)}
    if new_rows and [{"column": each["column"]} for each in fitted["sensitive"]] == spec.sensitive:
        found["sensitive"] = fitted["sensitive"]  # with their bins
    return replace(spec, unknown_groups=study.options.separately, **found)


def model_of(study: StudyResult | None) -> PosteriorModel:
    """For new rows."""
    if not (study and study.posterior and study.posterior.model.parser):
        raise ValueError("New rows need a study of a table (--against), from version 0.2 or later.")
    return study.posterior.model


def on_new_rows(
    study: StudyResult, given: Task, features: pd.DataFrame, asked: Mapping[str, Any]
) -> StudyResult:
    """The study's classifiers, scored on later rows. All of those are test rows."""
    if reason := _other_options(study, asked):
        raise ValueError(f"The study's curves are of another task: {reason}.")
    y, s = _as_stored(given.y, study.task.y), _as_stored(given.s, study.task.s)
    if strange := [name for name in y.names if name not in study.task.y.names]:
        raise ValueError(
            f"The new rows have the classes {listing(strange)}, which the study lacks."
        )
    sizes = dict(zip(s.names, np.bincount(s.codes), strict=True))
    if unseen := {name: size for name, size in sizes.items() if name not in study.task.s.names}:
        found = f"{sum(unseen.values()):,} of the new rows are of groups that the study never saw"
        if max(unseen.values()) >= MIN_RELIABLE_ROWS:
            raise ValueError(f"{found}: {listing(unseen)}. Fit it again, or audit without it.")
        warn(f"{found}, and are left out: {listing(unseen)}.")
        known = [
            name for name, ours in zip(given.s.names, s.names, strict=True) if ours not in unseen
        ]
        given = given.of_groups(known)
        y, s = _as_stored(given.y, study.task.y), _as_stored(given.s, study.task.s)
    task = replace(given, y=_recoded(y, study.task.y), s=_recoded(s, study.task.s))
    task = replace(task, features=features.loc[given.features.index], positive=study.task.positive)
    posterior = Posterior(model_of(study), model_of(study)(task.features))
    options, curves = replace(study.options, **asked), {}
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
    return replace(study, task=task, options=options, on_test_rows=curves, on_all_rows={})


def changes(
    study: StudyResult, later: StudyResult, audit: pd.DataFrame, earlier: Sequence[Decisions]
) -> pd.DataFrame:
    """The gaps then and now: of our best classifier, and of any model that the study had."""
    rows = []
    for name, curves in later.on_test_rows.items():
        dst = study.on_all_rows[name]["dst"]
        found: dict[str, tuple[Any, Any]] = {UNCONSTRAINED: (dst.costs.best, curves["dst"].best)}
        sample = sample_of(study.task, study.task.rows("all"), dst.notion, dst.utility)
        for model in earlier:
            if len(own := audit[(audit["model"] == model.name) & (audit["notion"] == name)]):
                before = sample.score(sample.one_hot(model.codes))
                found[model.name] = (
                    before,
                    restored_score(own[list(before._fields)].iloc[0].tolist()),
                )
        for who, scores in found.items():
            then, now = (
                np.array([s.unfairness, s.unfairness_low, s.unfairness_high]) for s in scores
            )
            # The two share no rows, so their margins add in quadrature.
            down, up = np.hypot(now[1:] - now[0], then[:0:-1] - then[0])
            change = now[0] - then[0] + np.array([0, -down, up])
            figures = with_bounds("then", then) | with_bounds("now", now)
            rows.append({"model": who, "notion": name} | figures | with_bounds("change", change))
    return pd.DataFrame(rows)


def narrowed(
    study: StudyResult, given: Task, spec: TaskSpec, asked: Mapping[str, Any]
) -> StudyResult:
    """To the notions that were asked for, provided that the study is of this very table."""
    task, notions = study.task, asked.get("notions", study.options.notions)
    positive = task.positive
    reason = _other_options(study, asked) or _other_rows(task, given)
    reason = reason or _other_design(task, given)
    if not reason and spec.positive is not None:
        positive = spec.positive_code(task.y)
        depends = any(not study.on_test_rows[n]["lst"].notion.is_symmetric for n in notions)
        if depends and task.positive is not None and positive != task.positive:
            reason = f"their positive class is {task.y.names[task.positive]!r}"
    if reason:
        raise ValueError(
            f"The study's curves are of another task: {reason}. Fit a study of this table, with "
            "the same options (`ufate tradeoff`). If these are later rows, give --new-rows."
        )
    return replace(
        study,
        task=replace(task, positive=positive),
        options=replace(study.options, **asked),
        on_test_rows={notion: study.on_test_rows[notion] for notion in notions},
    )


def _other_options(study: StudyResult, asked: Mapping[str, Any]) -> str | None:
    stored, task = study.options, study.task
    if absent := [name for name in asked.get("notions", ()) if name not in stored.notions]:
        return f"they have the notions {listing(stored.notions)}, not {listing(absent)}"
    if (wanted := replace(stored, **asked)).ordered != stored.ordered:
        return f"they use the utility {stored.utility!r}, not {wanted.utility!r}"
    ours, theirs = (
        _resolved(each, task) for each in (wanted, replace(stored, notions=wanted.notions))
    )
    if name := next((name for name in ours if ours[name] != theirs[name]), None):
        return f"they use the {name} {getattr(stored, name)!r}, not {asked[name]!r}"
    return None


def _other_design(task: Task, given: Task) -> str | None:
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
    utility, notions = options.utility_of(task), options.notions_of(task)
    found = {name: getattr(options, name) for name in ("gap", "max_selection", "min_group")}
    found |= {"separately": options.separately, "utility": (utility.name, utility.payoffs.tolist())}
    # Only a ratio depends on which decision is the favorable one.
    groups, ratios = notions[0].groups, [each for each in notions if not each.is_convex]
    harms = [(each.selected, groups.is_reference.any() and each.harms) for each in ratios]
    return found | {"reference": groups.references, "favorable": harms}


def _other_rows(task: Task, given: Task) -> str | None:
    """The table must have all of the task's rows, or just its test rows, in the same order."""
    y, s = _as_stored(given.y, task.y), _as_stored(given.s, task.s)
    for kind, ours, theirs in (("classes", y, task.y), ("groups", s, task.s)):
        if not set(ours.names) <= set(theirs.names):
            return f"their {kind} are {listing(theirs.names)}, not {listing(ours.names)}"
    test = task.rows("test")
    if len(y) not in (len(test), test.sum()):
        return (
            f"they are of {len(test):,} rows, {test.sum():,} of them test rows, and this table "
            f"has {len(y):,}"
        )
    differ, part = np.zeros(len(y), dtype=bool), "all" if len(y) == len(test) else "test"
    if task.values is not None:
        differ |= ~np.isclose(given.outcomes, task.values[task.rows(part)], 1e-6, 0)
    for ours, theirs in zip((y, s), task.labels(part), strict=True):
        differ |= _recoded(ours, theirs).codes != theirs.codes
    if differ.any():
        return f"{differ.sum():,} rows have another target or group, as after sorting the table"
    return None


def _as_stored(ours: Labels, theirs: Labels) -> Labels:
    """Spelled as the study has them. One of format 1 holds a label such as 02134 as a number."""
    return Labels(ours.codes, tuple(group_named(name, theirs.names) for name in ours.names))


def _recoded(ours: Labels, theirs: Labels) -> Labels:
    codes = np.array([theirs.names.index(name) for name in ours.names])
    return Labels(codes[ours.codes], theirs.names)
