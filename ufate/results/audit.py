"""An audit: a user's models, scored and set against the limits of their task."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from ufate import storage
from ufate.checks import ErrorCollector, check_positive
from ufate.frontier.lst import Oracles
from ufate.frontier.options import Options
from ufate.frontier.paired import alternative_to
from ufate.frontier.placement import DISTANCES, ReferenceCurves
from ufate.inputs.builder import make_task
from ufate.inputs.predictions import Decisions, decisions_of, label_codes
from ufate.inputs.spec import TaskSpec
from ufate.inputs.task import Task
from ufate.inputs.values import FileFormat
from ufate.results import tables
from ufate.results.same_task import narrowed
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
        task = make_task(table, spec, None, form=form)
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
    models = decisions_of(predictions, task, settings.threshold, settings.sweep)
    decisions = {model.name: model.codes for model in models}
    scores = {
        model.name: model.probabilities for model in models if model.probabilities is not None
    }
    notion = next(iter(curves.values()))["lst"].notion
    found = tables.limits(task, curves, study.max_unfairness, "test")
    found |= {n: table for n, table in study.stored_tables.items() if n in ("scenarios", "proxies")}
    found["audit"] = _scored(study.references(), models, float(settings.margin))
    found["groups"] = tables.groups(task, "test", notion, decisions, scores)

    thresholds = [] if settings.threshold is None else np.ravel(settings.threshold).tolist()
    used = asdict(study.options) | {"predictions": list(predictions), "thresholds": thresholds}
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
    takes_scores = settings.sweep or (
        settings.threshold is not None and np.size(settings.threshold) > 0
    )

    def check(task: Task) -> None:
        with ErrorCollector() as errors:
            for _, column in task.features.items():
                with errors.collect():
                    label_codes(column.dropna(), task.y, takes_scores=takes_scores)
            options.check(task)

    with ErrorCollector() as errors:
        complete = table
        for name in spec.resolved(table, errors).predictions:
            with errors.collect():
                known = spec.complete_rows(table[name], f"The prediction column {name!r}")
                if len(known) < len(table):
                    complete = complete[complete.index.isin(known.index)]
        return make_task(complete, spec, None, form=form, check=check)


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
