"""The audit of a user's table: on its own, against a study of it, or as that study's later rows."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from typing import Any

import pandas as pd

from ufate.checks import ErrorCollector, listing
from ufate.frontier.limits import Limits
from ufate.frontier.options import Options
from ufate.inputs.builder import Audited, make_audited
from ufate.inputs.columns import column_named
from ufate.inputs.predictions import Decisions, decisions_of, label_codes
from ufate.inputs.spec import TaskSpec
from ufate.inputs.spelling import mapped, requested_changes
from ufate.inputs.values import FileFormat
from ufate.notes import add_note, discarded_notes
from ufate.results import against, later
from ufate.results.audit import AuditResult, AuditSettings, audit_models
from ufate.results.study import StudyResult


def audit_options(given: Mapping[str, Any], spec: TaskSpec, study: StudyResult | None) -> Options:
    """Those that the user did not give are the study's, or else the defaults."""
    if study and spec.target:
        return Options.of(study.options, **given)
    if study:  # only selection rates can be compared
        utility = study.options.utility if study.options.numeric else Options.utility
        of_rates = replace(study.options, notions=["dp"], utility=utility, max_selection=None)
        return Options.of(of_rates, **given)
    if not spec.target:
        return Options.of(Options(notions=["dp"]), **given)
    return Options.of(**given)


def audit_table(
    table: pd.DataFrame,
    spec: TaskSpec,
    options: Options,
    settings: AuditSettings,
    study: StudyResult | None = None,
    form: FileFormat | None = None,
    new_rows: later.NewRows | None = None,
) -> AuditResult:
    """Of the columns that `spec` names as predictions.

    If the study is of earlier rows than these, `new_rows` has their features.
    """
    spec = replace(spec, thresholded=settings.sweep or bool(settings.thresholds))
    if study is None:
        audited = _on_its_own(table, options.applied_to(spec), options, form)
        return _audit(Limits.of_labels(audited.task, options), audited, settings)
    if spec.count or spec.group_probabilities:
        raise ValueError(
            "An audit against a study needs a row for each person, with that person's group. Leave "
            "out --against, or else --count and --group-probability."
        )
    spec = replace(study.options.applied_to(spec), unknown_labels=study.task.spec.unknown_labels)
    if new_rows is None:
        audited = make_audited(table, spec, form=form, all_predicted=False)
        limits = against.narrowed(study, audited.task, options)
        return _audit(limits, audited, settings).against(study)

    audited = make_audited(table, spec, form=form, features=new_rows.features.columns)
    limits = later.on_new_rows(study, audited.task, new_rows, options)
    kept = limits.task.features.index  # without groups that the study never saw
    audited = Audited(audited.task, audited.predictions.loc[kept], audited.control.loc[kept])
    audit = _audit(limits, audited, settings).against(study)
    earlier = _on_the_studys_rows(study, audited.task.spec, settings)
    audit.tables["changes"] = later.changes(study, limits, audit.tables["audit"], earlier)
    return audit


def _on_its_own(
    table: pd.DataFrame, spec: TaskSpec, options: Options, form: FileFormat | None
) -> Audited:
    def check(audited: Audited) -> None:
        with ErrorCollector() as errors:
            if not spec.numeric:
                for _, column in audited.predictions.items():
                    with errors.collect():
                        label_codes(column, audited.task.target.labels, takes_scores=thresholded)
            options.check(audited.task)

    thresholded = spec.thresholded
    # An audit must account for people whose group is unknown, unless the user would drop them.
    if not (spec.target and spec.drop_missing):
        spec = replace(spec, unknown_groups=True)
    return make_audited(table, spec, form=form, check=check)


def _audit(limits: Limits, audited: Audited, settings: AuditSettings) -> AuditResult:
    """Its subject describes the columns of the user's table, even if the limits are a study's."""
    predictions = {str(name): column.array for name, column in audited.predictions.items()}
    control = audited.control if audited.control.shape[1] else None
    task = audited.task
    settings = settings._replace(categorical=task.spec.categorical, form=task.form)
    audit = audit_models(limits, predictions, settings, control)
    subject = audit.subject._replace(target=task.spec.target, provenance=task.provenance)
    return replace(audit, subject=subject).with_origin(columns=task.origin.columns)


def _on_the_studys_rows(
    study: StudyResult, spec: TaskSpec, settings: AuditSettings
) -> list[Decisions]:
    """The decisions of those models whose columns the study has."""
    task, names = study.task, spec.predictions
    kept = task.features if task.predictions is None else task.features.join(task.predictions)
    decisions: list[Decisions] = []
    for name in names:
        with suppress(ValueError), discarded_notes():  # it may be absent, or have had gaps
            column = kept[column_named(kept, name, "A model")].rename(name)
            if changes := requested_changes(column.to_frame(), spec.relabel, [[name]])[name]:
                column = mapped(column, changes)
            columns = {name: column.to_numpy()}
            decisions += decisions_of(columns, task, "all", settings.thresholds, False)
    compared = {model.column for model in decisions}
    if not settings.sweep and (others := [name for name in names if name not in compared]):
        add_note(
            f"The study holds no earlier values of {listing(others)}, so the change in its gap is "
            "not known. Audit the study's own table to learn what it was."
        )
    return decisions
