"""An audit: a user's models, scored and set against the limits of their task."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from ufate import storage
from ufate.checks import ErrorCollector, check_positive, listing
from ufate.frontier.lst import Oracles
from ufate.frontier.options import Options
from ufate.frontier.paired import alternative_to
from ufate.frontier.placement import DISTANCES, ReferenceCurves
from ufate.inputs.builder import make_task
from ufate.inputs.predictions import Decisions, decisions_of, label_codes
from ufate.inputs.spec import TaskSpec
from ufate.inputs.spelling import group_named
from ufate.inputs.task import Task
from ufate.inputs.values import FileFormat
from ufate.metrics.labels import Labels
from ufate.results import tables
from ufate.results.study import Curves, Sampling, StudyResult

SEEN_ROWS = (
    "Models are scored on the curves' test rows. One that was trained on those rows looks better "
    "than it is, and may seem to lie beyond the DST."
)
FIRST = [
    *("model", "notion", "accuracy", "unfairness", "unfairness_low", "unfairness_high"),
    *("accuracy_low", "accuracy_high", "lst_accuracy", "gap"),
    *("dst_accuracy", "dst_accuracy_low", "dst_accuracy_high", *DISTANCES.values()),
    *("region", "region_uncertain", "max_unfairness"),
]
ALTERNATIVE = ["unfairness", "utility", "accuracy"]


class AuditSettings(NamedTuple):
    threshold: float | Sequence[float] | None = None
    sweep: bool = False
    margin: float = 0

    @property
    def thresholds(self) -> list[float]:
        found = [] if self.threshold is None else np.ravel(self.threshold).astype(float).tolist()
        if not np.isfinite(found).all():
            raise ValueError(f"A threshold must be a number, not {self.threshold!r}.")
        return found


@dataclass(frozen=True, eq=False, repr=False)
class AuditResult:
    """It holds no row of the table."""

    header: storage.Header  # of the task
    sampling: Sampling
    options: Options
    curves: Curves  # on the rows that scored the models
    tables: dict[str, pd.DataFrame]
    provenance: storage.Header
    notes: Sequence[str]


Result = StudyResult | AuditResult


def audit_table(
    table: pd.DataFrame,
    spec: TaskSpec,
    asked: Mapping[str, Any],
    settings: AuditSettings,
    study: StudyResult | None = None,
    form: FileFormat | None = None,
) -> AuditResult:
    """Of the columns that `spec` names as predictions.

    `asked` has the options that the user gave. The others are the study's, or else the defaults.
    """
    if study is None:
        options = Options(**asked)
        task = _task_with_predictions(table, spec, options, settings, form)
        study = _study_of_labels(task, options)
    else:
        fitted = study.task.source["settings"]["spec"]
        spec = replace(spec, groups=spec.groups or fitted.get("groups", ()))
        task = make_task(table, spec, None, form=form, all_predicted=False)
        study = narrowed(study, task, spec, asked)
    columns = {str(name): column.array for name, column in task.features.items()}
    audit = audit_models(study, columns, settings)
    described = {key: task.source[key] for key in ("settings", "versions", "table")}
    return replace(audit, header=audit.header | described)


def audit_models(
    study: StudyResult, predictions: Mapping[str, Any], settings: AuditSettings
) -> AuditResult:
    """From each model's predictions for all of the study's rows, or for its test rows."""
    if settings.margin != 0:
        check_positive(margin=settings.margin)
    task, curves = study.task, study.on_test_rows
    models = decisions_of(predictions, task, settings.thresholds, settings.sweep)
    decisions = {model.name: model.codes for model in models}
    scores = {each.name: each.probabilities for each in models if each.probabilities is not None}
    notion = next(iter(curves.values()))["lst"].notion
    found = tables.limits(task, curves, study.max_unfairness, "test")
    found |= {n: table for n, table in study.stored_tables.items() if n in ("scenarios", "proxies")}
    found["audit"] = _scored(study.references(), models, float(settings.margin))
    found["groups"] = tables.groups(task, "test", notion, decisions, scores)

    used = asdict(study.options) | {"predictions": list(predictions)}
    used["thresholds"] = settings.thresholds
    if reduced := study.provenance["settings"].get("reduced"):
        used["reduced"] = reduced
    provenance = storage.provenance(used) | {"inputs": study.provenance["inputs"]}
    notes = [*study.notes, *[SEEN_ROWS] * _has_our_split(task)]
    found = tables.marked_if_reduced(found, provenance)
    return AuditResult(task.header, study.sampling, study.options, curves, found, provenance, notes)


def _task_with_predictions(
    table: pd.DataFrame,
    spec: TaskSpec,
    options: Options,
    settings: AuditSettings,
    form: FileFormat | None,
) -> Task:
    """Without a study every row is scored, and so needs a prediction."""
    takes_scores = settings.sweep or bool(settings.thresholds)

    def check(task: Task) -> None:
        with ErrorCollector() as errors:
            for _, column in task.features.items():
                with errors.collect():
                    label_codes(column, task.y, takes_scores=takes_scores)
            options.check(task)

    return make_task(table, spec, None, form=form, check=check)


def _study_of_labels(task: Task, options: Options) -> StudyResult:
    """Without features there is only the LST."""
    utility = options.utility_of(task)
    curves = {
        notion.name: {"lst": Oracles(task, "test", notion, utility).tradeoff()}
        for notion in options.notions_of(task)
    }
    return StudyResult(task, options, curves, {}, {}, {}, storage.provenance(asdict(options)))


def _has_our_split(task: Task) -> bool:
    """Whether the test rows were drawn by us, so that a user's model may have seen them."""
    # A study of format 2 that was fitted from Python has only the first.
    given = task.source.get("given_split") or task.source["settings"]["spec"].get("split_column")
    return not (given or task.rows("test").all())


def _scored(
    references: Mapping[str, ReferenceCurves], models: Sequence[Decisions], margin: float
) -> pd.DataFrame:
    rows = []
    for reference in references.values():
        sample = reference.sample
        for model in models:
            proba = sample.one_hot(model.codes)
            row = {"model": model.name, **reference.place(proba)}
            row |= tables.pair_columns(sample.notion.widest_pair(sample.counts(proba)))
            row |= _alternative(reference, proba, margin)
            rows.append(row | {"column": model.column, "threshold": model.threshold})
    table = pd.DataFrame(rows).assign(margin=margin)
    first = [name for name in FIRST if name in table]
    return table[[*first, *table.columns.drop(first)]]


def _alternative(reference: ReferenceCurves, proba: np.ndarray, margin: float) -> dict[str, Any]:
    if not reference.path:
        return {}
    found = alternative_to(reference.path, reference.sample, proba, margin)
    names = [name + end for name in ALTERNATIVE for end in ("", "_low", "_high")]
    return {
        "alternative": "found" if found else "not found",
        **{f"alternative_{n}": getattr(found.score, n) if found else np.nan for n in names},
        "alternative_level": found.level if found else np.nan,
    }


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
    # Spelled as the study has them. One of format 1 holds a label such as 02134 as a number.
    y, s = (
        Labels(ours.codes, tuple(group_named(name, theirs.names) for name in ours.names))
        for ours, theirs in ((y, task.y), (s, task.s))
    )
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
    stored = task.labels("all" if len(y) == len(test) else "test")
    for ours, theirs in zip((y, s), stored, strict=True):
        codes = np.array([theirs.names.index(name) for name in ours.names])
        differ |= codes[ours.codes] != theirs.codes
    if differ.any():
        return f"{differ.sum():,} rows have another class or group, as after sorting the table"
    return None
