"""`ufate audit`: from a user's table of predictions to a saved audit."""

import json
import sys
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any

import typer

from ufate.api.audit import Audit
from ufate.checks import listing, readable
from ufate.cli import options as shared
from ufate.cli.options import option, with_options
from ufate.frontier.scorecard import ScorecardSpec
from ufate.inputs import reader
from ufate.inputs.columns import folded
from ufate.inputs.spec import TaskSpec
from ufate.inputs.values import FileFormat
from ufate.inputs.values import written as written_values
from ufate.notes import add_note, logged_notes
from ufate.report.answer_file import answer_of
from ufate.report.answers import summary
from ufate.report.failing import gate_lines
from ufate.results import folder
from ufate.results.against import inherited, with_inherited_labels
from ufate.results.audit import AuditResult, AuditSettings
from ufate.results.audit_table import audit_options, audit_table
from ufate.results.later import NewRows, model_of
from ufate.results.stored import AUDIT_FILES, PAGE, read_study
from ufate.results.study import StudyResult
from ufate.results.verdicts import verdicts_of

TOO_UNFAIR = 1  # an exit status


@with_options(
    spec=shared.task_spec,
    asked=shared.study_options,
    written=shared.file_options,
    scorecard=shared.model_options,
)
def audit(
    data: shared.Data,
    spec: TaskSpec,
    prediction: Annotated[
        list[str], option("A model's labels or scores. Repeat it for several.", value="COL")
    ],
    out: shared.Out,
    asked: dict[str, Any],
    written: dict[str, Any],
    scorecard: ScorecardSpec | None,
    threshold: Annotated[
        shared.Texts,
        option("A score from this up is positive. Repeat it for several.", value="NUMBER|median"),
    ] = None,
    sweep: Annotated[
        bool, option("Try 19 thresholds, and draw a score as a curve.", name="--sweep")
    ] = False,
    margin: Annotated[
        float, typer.Option(min=0, help="The utility that a fairer alternative may lose.")
    ] = 0,
    against: Annotated[Path | None, option("The --out of `ufate tradeoff`.", value="DIR")] = None,
    new_rows: Annotated[
        bool, option("The table is a later one than that study's.", name="--new-rows")
    ] = False,
    allow_drift: shared.AllowDrift = False,
    control: Annotated[
        shared.Texts, option("Also adjust for this column. Repeat it for several.", value="COL")
    ] = None,
    categorical: Annotated[
        shared.Texts, option("This control's numbers are codes.", value="COL")
    ] = None,
    count: Annotated[
        str | None, option("How many people each row stands for.", value="COL")
    ] = None,
    max_unfairness: Annotated[
        float | None,
        typer.Option(min=0, max=1, help="Exit with status 1 if a gap exceeds this fraction."),
    ] = None,
    as_json: Annotated[bool, option("Print answer.json, and nothing else.", name="--json")] = False,
) -> None:
    """Score models' predictions, and place them against the limits."""
    spec = replace(
        spec,
        predictions=prediction,
        control=control or [],
        categorical=categorical or [],
        count=count,
    )
    study = read_study(against) if against else None
    folder.check_writable(out, AUDIT_FILES, [data])
    with logged_notes() as notes:
        if study:
            (table, form, digest), spec = _read_against(data, written, spec, study, new_rows)
            spec = with_inherited_labels(spec, study, table)
            options = audit_options(asked, spec, study)
        else:
            options = audit_options(asked, spec, study)
            in_header = spec.label_columns
            if not (spec.target or options.numeric):  # one name could match a cell of any row
                in_header.append(prediction[0])
            table, form, digest = reader.read(data, FileFormat(**written), in_header, spec.named)
        later = None
        if new_rows:
            later = NewRows(model_of(study).reader.of_file(table, form), allow_drift)
        settings = AuditSettings(threshold, sweep, margin, max_unfairness, scorecard=scorecard)
        result = audit_table(table, spec, options, settings, study, form, later)
    result = _with_files(result.with_notes(notes), data, digest, against)
    Audit(result).save(out)
    failed = [verdict for verdict in verdicts_of(result) if verdict.passes is False]
    if as_json:
        print(json.dumps(answer_of(result), indent=1))  # in ASCII, whatever the terminal takes
    else:
        print(summary(result, readable(against or "STUDY")))
        print(f"The report is {readable(out / PAGE)}")
        if control and max_unfairness is not None:
            print(f"The limit applies to the gap adjusted for {listing(control)}.")
        for verdict in failed:
            for line in gate_lines(verdict):
                print(f"Over the limit of {max_unfairness:g}: {line}")
    if failed:
        sys.exit(TOO_UNFAIR)


def _read_against(
    data: Path, written: dict[str, Any], given: TaskSpec, study: StudyResult, new_rows: bool
) -> tuple[reader.Table, TaskSpec]:
    """As the study read its own file. New rows may lack the outcomes, or have none as yet."""
    spec = inherited(given, study, new_rows)
    if not new_rows:
        return reader.read_like(
            data, study.task.form, written, spec.label_columns, spec.named
        ), spec
    in_header = [*spec.roles["sensitive"], spec.predictions[0]]
    parser = model_of(study).reader.parser
    if parser.n_columns:
        raise ValueError(
            "This study is of embeddings, which the table lacks. Audit its new rows from Python, "
            "with ufate.audit(..., new_rows=embeddings)."
        )
    form = replace(study.task.form, sheet=None)  # a later sheet may stand beside the study's
    table = reader.read_like(data, form, written, in_header, [*spec.named, *parser.kinds])
    if table.digest in study.task.origin.inputs.values() and "sheet" not in written:
        add_note("This is the very file that the study was fitted to, so its rows are not new.")
    known = [
        name
        for name, column in table.rows.items()
        if folded(name) == folded(spec.target) and len(written_values(column))
    ]
    if not known and (not given.target or folded(given.target) in map(folded, table.rows.columns)):
        add_note(f"The new rows have no {spec.target!r}, so only selection rates are compared.")
        spec = replace(spec, target=None, positive=given.positive)
    return table, spec


def _with_files(result: AuditResult, data: Path, digest: str, study: Path | None) -> AuditResult:
    """With the names and checksums of the table and the study, in its origin and provenance."""
    inputs = shared.inputs_of(data, digest, study / folder.RECORD if study else None)
    settings = result.provenance["settings"] | {"against": readable(study.name) if study else None}
    provenance = result.provenance | {"settings": settings, "inputs": inputs}
    result = result.with_origin(title=readable(data.name), inputs=inputs)
    return replace(result, provenance=provenance)
