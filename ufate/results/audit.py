"""An audit: a user's models, scored and set against the limits of their task."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field, replace
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd

from ufate import storage
from ufate.checks import check_positive
from ufate.frontier.limits import Curves, Limits
from ufate.frontier.options import Options
from ufate.frontier.placement import DISTANCES
from ufate.frontier.scorecard import ScorecardSpec
from ufate.inputs.frames import as_frame, column_names
from ufate.inputs.predictions import MEDIAN, Decisions, of_part
from ufate.inputs.task import Task
from ufate.inputs.values import FileFormat, number_of
from ufate.metrics.group_gaps import GroupGap
from ufate.metrics.notion import Notion
from ufate.metrics.scope import Scope
from ufate.metrics.utility import SquaredError, Utility
from ufate.results import tables
from ufate.results.about import Sampling, Setup, Subject
from ufate.results.adjusted import Controls
from ufate.results.alternatives import Alternatives
from ufate.results.controls import Control
from ufate.results.group_rates import group_rates
from ufate.results.group_scores import group_scores
from ufate.results.model_gaps import measured
from ufate.results.scenarios import AS_FITTED, TEST_ROWS
from ufate.results.scored_rows import scored
from ufate.results.study import StudyResult

FIRST_COLUMNS = [
    *("model", "notion", "accuracy", "rmse", "unfairness", "unfairness_low", "unfairness_high"),
    *("accuracy_low", "accuracy_high", "lst_accuracy", "gap"),
    *("dst_accuracy", "dst_accuracy_low", "dst_accuracy_high", *DISTANCES.values()),
    *("region", "region_uncertain", "max_unfairness"),
]

Threshold = float | str | Sequence[float | str]  # a number or "median", or several


class AuditSettings(NamedTuple):
    threshold: Threshold | None = None
    sweep: bool = False
    margin: float = 0
    limit: float | None = None
    categorical: Sequence[str] = ()  # the controls whose numbers are codes
    form: FileFormat = FileFormat()  # in which the controls' amounts are written
    scorecard: ScorecardSpec | None = None  # if an alternative must be one

    @property
    def thresholds(self) -> list[float | str]:
        if self.threshold is None:
            return []
        given = np.ravel(np.array(self.threshold, object))
        cuts = [MEDIAN if each == MEDIAN else number_of(str(each)) for each in given]
        if not all(isinstance(cut, str) or np.isfinite(cut) for cut in cuts):
            raise ValueError(f"A threshold must be a number or 'median', not {self.threshold!r}.")
        return cuts


@dataclass(frozen=True, eq=False, repr=False)
class AuditResult:
    """It holds no row of the table."""

    subject: Subject
    sampling: Sampling
    options: Options
    notions: dict[str, Notion]  # on the rows that gave the models' gaps
    scopes: dict[str, Scope]  # by notion
    utility: Utility
    curves: Curves  # on the rows that scored the models. Without outcomes there are none
    tables: dict[str, pd.DataFrame]
    control: str | None  # the columns that its adjusted rates are standardised over
    limit: float | None  # of unfairness, which the user asked that the models keep
    provenance: storage.Header
    notes: Sequence[str]
    setup: Setup = field(default_factory=Setup)

    def with_origin(self, **fields: Any) -> Self:
        origin = replace(self.subject.origin, **fields)
        return replace(self, subject=self.subject._replace(origin=origin))

    def with_notes(self, notes: Sequence[str]) -> Self:
        """Those that arose as its input was read."""
        return self.with_origin(notes=[*self.subject.origin.notes, *notes])

    def against(self, study: StudyResult) -> Self:
        """With what a reader must know of the study that gave its curves."""
        about_curves = ("scenarios", "proxies", "mean_differences") if self.curves else ()
        findings = {n: t for n, t in study.stored_tables.items() if n in about_curves}
        if self.curves and "test rows" in self.tables["audit"]["scored_on"].array:
            findings = _without_other_rows(findings)
        setup = Setup(study.setup.summary, study.setup.reduced or None)
        return replace(
            self,
            subject=self.subject._replace(decides_new_rows=study.subject.decides_new_rows),
            sampling=self.sampling._replace(subsampled=study.sampling.subsampled),
            tables=setup.marked(tables.with_mean_differences(self.tables | findings)),
            provenance=self.provenance | {"inputs": study.provenance["inputs"]},
            notes=[*study.notes, *self.notes],
            setup=setup,
        )


Result = StudyResult | AuditResult


def _without_other_rows(findings: dict[str, pd.DataFrame]) -> dict[str, pd.DataFrame]:
    """Those that give no cost, since an audit of the test rows has its own."""
    kept = {name: table for name, table in findings.items() if name != "mean_differences"}
    if "scenarios" in kept:
        table = kept["scenarios"]
        kept["scenarios"] = table[table["scenario"].isin([AS_FITTED, TEST_ROWS])]
    return kept


def audit_models(
    limits: Limits, predictions: Mapping[str, Any], settings: AuditSettings, control: Any = None
) -> AuditResult:
    """From each model's predictions for all of the task's rows, or for its test rows.

    A `control` is a column or a table, with rows as the predictions have.
    """
    if settings.margin != 0:
        check_positive(margin=settings.margin)
    if settings.limit is not None and not 0 <= settings.limit <= 1:
        raise ValueError(f"max_unfairness is a fraction from 0 to 1, not {settings.limit!r}.")
    limits, models, places, notes = scored(limits, predictions, settings.thresholds, settings.sweep)
    task, options, part = limits.task, limits.options, limits.part
    perfect = task.perfect(part).without_design
    notions = {notion.name: notion.on(perfect) for notion in options.notions_of(task)}
    used = asdict(options) | {"predictions": list(predictions), "thresholds": settings.thresholds}
    controls = None if control is None else _controls(control, task, part, settings)
    control_name = controls.name if controls else None
    if controls:
        used["control"] = control_name

    rows, group_rows, side_by_side, scorecards = [], [], [], []
    for name, notion in notions.items():
        alternatives = _alternatives(limits, name, settings.scorecard)
        if alternatives and settings.scorecard:
            scorecards += alternatives.curve()
        for model in models:
            row: dict[str, Any] = {"model": model.name, "notion": name, "gap": notion.gap}
            if name in limits.references:
                row |= places[name, model.name] | {"margin": float(settings.margin)}
            if alternatives:
                columns, compared = alternatives.to(model.codes, settings.margin)
                row |= columns
                side_by_side += [{"model": model.name, "notion": name} | each for each in compared]
            columns, by_group = measured(notion, task, part, model, controls)
            rows.append(row | columns)
            group_rows += [(model.name, name, *gap) for gap in by_group]
    table = tables.table_of(rows)
    first = [name for name in FIRST_COLUMNS if name in table]
    every_table = {}
    if limits.curves:
        every_table = tables.limits(task, limits.curves, limits.max_unfairness, part)
    every_table["audit"] = table[[*first, *table.columns.drop(first)]]
    every_table |= _groups(limits, part, list(notions.values()), models, controls)
    every_table["group_gaps"] = pd.DataFrame(
        group_rows, columns=["model", "notion", *GroupGap._fields]
    )
    if side_by_side:
        every_table["alternatives"] = pd.DataFrame(side_by_side)
    if scorecards:
        every_table["scorecards"] = pd.DataFrame(scorecards)
    counts, n_rows = task.perfect(part), task.origin.n_rows

    utility = options.utility_of(task)
    if isinstance(utility, SquaredError) and not task.has_outcomes:  # for the predictions' digits
        utility = replace(utility, variance=float(models[0].codes.var()) or 1)
    return AuditResult(
        subject=Subject.of(task),
        sampling=Sampling.of(task),
        options=options,
        notions=notions,
        scopes={name: Scope.of(notions[name], counts, n_rows, control_name) for name in notions},
        utility=utility,
        curves=limits.curves,
        tables=every_table,
        control=control_name,
        limit=settings.limit,
        provenance=storage.provenance(used),
        notes=notes,
    )


def _alternatives(limits: Limits, notion: str, spec: ScorecardSpec | None) -> Alternatives | None:
    reference = limits.references.get(notion)
    if reference and reference.rules:
        return Alternatives(reference, spec)
    if spec:
        raise ValueError(
            "The search for a fairer scorecard needs the true outcomes, and a study (--against) "
            "from version 0.2 or later."
        )
    return None


def _controls(control: Any, task: Task, part: str, settings: AuditSettings) -> Controls:
    frame = as_frame(control, "control")
    rows = task.rows(part)
    nearest_scored = (rows.cumsum() - 1).clip(0)  # the other rows' values are never read
    columns = []
    for place, name in enumerate(column_names(frame, "control")):
        scored = of_part(frame.iloc[:, place], task, part, f"The control {name!r}")
        column = scored.iloc[nearest_scored].rename(name)
        columns.append(Control.of(column, settings.categorical, settings.form))
    return Controls(task, rows, columns)


def _groups(
    limits: Limits,
    part: str,
    notions: list[Notion],
    models: list[Decisions],
    controls: Controls | None,
) -> dict[str, pd.DataFrame]:
    decisions = {model.name: model.codes for model in models}
    if limits.options.numeric:
        return group_scores(limits.task, part, notions, decisions, controls)
    scores = {each.name: each.probabilities for each in models if each.probabilities is not None}
    return {"groups": group_rates(limits.task, part, notions, decisions, scores, controls)}
