"""`ufate audit`: from a user's table of predictions to a saved audit."""

import sys
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any

import typer

from ufate.api.audit import audit_of
from ufate.checks import listing, readable, recorded_warnings
from ufate.cli import options as shared
from ufate.cli.options import option, with_options
from ufate.frontier.options import Options
from ufate.inputs import reader
from ufate.inputs.spec import TaskSpec
from ufate.inputs.values import FileFormat
from ufate.report.answers import summary
from ufate.results import folder
from ufate.results.against import inherited, model_of
from ufate.results.audit import AuditSettings, audit_table
from ufate.results.stored import AUDIT_FILES, PAGE, read_study

TOO_UNFAIR = 1  # an exit status


@with_options(spec=shared.task_spec, asked=shared.study_options, written=shared.file_options)
def audit(
    data: shared.Data,
    spec: TaskSpec,
    prediction: Annotated[
        list[str], option("A model's labels or scores. Repeat it for several.", value="COL")
    ],
    out: shared.Out,
    asked: dict[str, Any],
    written: dict[str, Any],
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
    control: Annotated[
        shared.Texts, option("Also compare rates standardised over this column.", value="COL")
    ] = None,
    max_unfairness: Annotated[
        float | None,
        typer.Option(min=0, max=1, help="Exit with status 1 if a gap exceeds this fraction."),
    ] = None,
) -> None:
    """Score models' predictions, and place them against the limits."""
    spec = replace(spec, predictions=prediction, control=control or [])
    scoring, features = AuditSettings(threshold, sweep, margin), None
    study = read_study(against) if against else None
    spec = inherited(spec, study, new_rows) if study else spec
    parser = model_of(study).parser if new_rows else None
    form = replace(FileFormat(missing=parser.missing if parser else ()), **written)
    folder.check_writable(out, AUDIT_FILES, [data])
    with recorded_warnings() as notes:
        numeric = (study.options if study else Options.of(asked)).ordered
        labelled = prediction[: not (spec.target or numeric)]
        named = [*spec.named, *(parser.kinds if parser else ())]
        table, form, digest = reader.read(data, form, spec.label_columns + labelled, only=named)
        if parser:
            features = parser.read_as(form)(table)
        result = audit_table(table, spec, asked, scoring, study, form, features)
    source = shared.source_of(data, digest, against and against / folder.RECORD)
    settings = result.provenance["settings"] | {"against": against and readable(against.name)}
    provenance = result.provenance | {"settings": settings, "inputs": source["inputs"]}
    found = audit_of(replace(result, header=result.header | source, provenance=provenance), notes)
    found.save(out)
    print(summary(found, readable(against or "STUDY")))
    print(f"The report is {readable(out / PAGE)}")
    if max_unfairness is not None:
        if control:
            print(f"The limit applies to the gap adjusted for {listing(control)}.")
        for line in (over := found.over(max_unfairness)):
            print(f"Over the limit of {max_unfairness:g}: {line}")
        sys.exit(TOO_UNFAIR if over else 0)
