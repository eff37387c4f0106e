"""A study's classifiers on later rows, and how the gaps have changed since."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from ufate.checks import listing
from ufate.frontier.dst import FairRules
from ufate.frontier.limits import Limits
from ufate.frontier.options import Options
from ufate.frontier.ordered import counts_under
from ufate.frontier.ordered_lst import oracles_of
from ufate.frontier.path import SolutionPath
from ufate.inputs.drift import DriftCheck
from ufate.inputs.predictions import Decisions
from ufate.inputs.summary import Summary
from ufate.inputs.target import Absent, Classes
from ufate.inputs.task import Task
from ufate.metrics.groups import UNKNOWN
from ufate.metrics.labels import Labels
from ufate.metrics.notion import Notion
from ufate.metrics.strata import MIN_RELIABLE_ROWS
from ufate.metrics.units import ENDS
from ufate.notes import add_note, discarded_notes
from ufate.posterior.model import Posterior, PosteriorModel
from ufate.results.against import as_stored, other_options, other_target, recoded
from ufate.results.study import UNCONSTRAINED, StudyResult
from ufate.results.tables import with_bounds
from ufate.runtime import one_thread


class NewRows(NamedTuple):
    features: pd.DataFrame  # as the study read its own
    allow_drift: bool


class Gap(NamedTuple):
    unfairness: float
    unfairness_low: float
    unfairness_high: float


def model_of(study: StudyResult | None) -> PosteriorModel:
    """For new rows."""
    if not (study and study.posterior and study.posterior.model.parser):
        raise ValueError("New rows need a study of a table (--against), from version 0.2 or later.")
    return study.posterior.model


def on_new_rows(study: StudyResult, given: Task, new_rows: NewRows, options: Options) -> Limits:
    """The study's classifiers, scored on later rows. All of those are test rows."""
    if given.has_outcomes and (reason := other_options(study, options)):
        raise ValueError(f"The study's curves are of another task: {reason}.")
    task = _in_the_studys_groups(_with_the_studys_classes(given, study.task), study.task.s)
    features = new_rows.features.loc[task.features.index]
    task = replace(task, features=features, parser=study.task.parser)
    model = model_of(study)
    fitted = Summary.of(study.task.features, model.encoder.tokens, study.task.spec.scores)
    check = DriftCheck(fitted, model.encoder.tokens)
    check.add(features)
    check.finish(new_rows.allow_drift, stored=True)
    if not task.has_outcomes:
        return Limits.of_labels(task, options)

    posterior, curves = Posterior(model, _quietly(model, features)), {}
    with one_thread():
        for notion in options.notions_of(task):
            earlier = study.on_all_rows[notion.name]["dst"]
            origin = _path(study, notion.name)
            path = replace(
                origin, task=task, posterior=posterior.rows, notion=notion, origin=origin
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
    for notion in later.options.notions_of(study.task):
        rows.append(_change(UNCONSTRAINED, notion.name, *_our_gaps(study, later, notion)))
        for model in earlier:
            audited = audit[(audit["model"] == model.name) & (audit["notion"] == notion.name)]
            if len(audited):
                now = Gap(*audited[list(Gap._fields)].iloc[0])
                then = _gap(notion, study.task, model.codes)
                rows.append(_change(model.name, notion.name, then, now))
    return pd.DataFrame(rows)


def _our_gaps(study: StudyResult, later: Limits, notion: Notion) -> tuple[Gap, Gap]:
    """Then and now. `notion` is of the study's rows."""
    if later.curves:
        then = study.on_all_rows[notion.name]["dst"].costs.best
        now = later.curves[notion.name]["dst"].best
        return Gap(*_unfairness(then)), Gap(*_unfairness(now))
    path = _path(study, study.options.notions[0])  # the best rule is the same under each

    def decisions(posterior: np.ndarray) -> np.ndarray:
        proba = path.unconstrained.proba(posterior)
        return proba @ path.decisions if study.options.numeric else proba

    (later_notion,) = later.options.notions_of(later.task)
    return (
        _gap(notion, study.task, decisions(path.posterior)),
        _gap(later_notion, later.task, decisions(_quietly(model_of(study), later.task.features))),
    )


def _quietly(model: PosteriorModel, features: pd.DataFrame) -> np.ndarray:
    """The check has told of any new categories, without naming them in the report."""
    with discarded_notes():
        return model(features)


def _unfairness(score: Any) -> list[float]:
    return [getattr(score, f"unfairness{end}") for end in ENDS]


def _path(study: StudyResult, notion: str) -> SolutionPath:
    classifiers = study.on_all_rows[notion]["dst"].classifiers
    assert isinstance(classifiers, FairRules)
    return classifiers.path


def _gap(notion: Notion, task: Task, decisions: np.ndarray) -> Gap:
    counts = counts_under(notion, task, task.rows("all"), decisions)
    return Gap(notion.unfairness(counts), *notion.interval(counts))


def _change(model: str, notion: str, then: Gap, now: Gap) -> dict[str, Any]:
    change = now.unfairness - then.unfairness
    # The two share no rows, so their margins add in quadrature.
    down = np.hypot(now.unfairness_low - now.unfairness, then.unfairness_high - then.unfairness)
    up = np.hypot(now.unfairness_high - now.unfairness, then.unfairness_low - then.unfairness)
    return {
        "model": model,
        "notion": notion,
        **with_bounds("then", then),
        **with_bounds("now", now),
        **with_bounds("change", (change, change - down, change + up)),
    }


def _with_the_studys_classes(given: Task, fitted: Task) -> Task:
    theirs = fitted.target
    if isinstance(given.target, Absent):
        if not isinstance(theirs, Classes) or given.spec.numeric:
            return given
        return replace(given, target=Absent(len(given), theirs.labels, theirs.positive))
    if type(given.target) is not type(theirs):
        raise ValueError(f"The study's curves are of another task: {other_target(fitted)}.")
    if not isinstance(theirs, Classes):
        return given
    ours = as_stored(given.target.counted_by, theirs.y)
    if strange := [name for name in ours.names if name not in theirs.labels]:
        raise ValueError(
            f"The new rows have the classes {listing(strange)}, which the study lacks."
        )
    return replace(given, target=Classes(recoded(ours, theirs.y), theirs.positive))


def _in_the_studys_groups(given: Task, fitted: Labels) -> Task:
    """A few rows of other groups are left out. A new intersection of known groups is taken."""
    groups = as_stored(given.s, fitted)
    sizes = dict(zip(groups.names, np.bincount(groups.codes), strict=True))
    if unseen := {name: size for name, size in sizes.items() if not _is_known(name, fitted)}:
        problem = f"{sum(unseen.values()):,} of the new rows are of groups that the study never saw"
        if max(unseen.values()) >= MIN_RELIABLE_ROWS:
            raise ValueError(f"{problem}: {listing(unseen)}. Fit it again, or audit without it.")
        add_note(f"{problem}, and are left out: {listing(unseen)}.")
        spellings = zip(given.s.names, groups.names, strict=True)
        given = given.of_groups([name for name, stored in spellings if stored not in unseen])
        groups = as_stored(given.s, fitted)
    names = tuple(dict.fromkeys([*fitted.names, *groups.names]))
    return replace(given, s=recoded(groups, Labels(fitted.codes, names)))


def _is_known(name: Any, fitted: Labels) -> bool:
    if not (isinstance(name, tuple) and isinstance(fitted.names[0], tuple)):
        return name in fitted.names
    by_column = list(zip(*fitted.names, strict=True))
    if len(name) != len(by_column):
        return False
    return all(part in (*known, UNKNOWN) for part, known in zip(name, by_column, strict=True))
