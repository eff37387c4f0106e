"""`ufate audit`: from a user's table of predictions to a saved audit."""

import sys
from dataclasses import replace
from pathlib import Path
from typing import Annotated

import typer

from ufate.api.audit import audit_of
from ufate.checks import readable, recorded_warnings
from ufate.cli import options as shared
from ufate.cli.options import option
from ufate.inputs import reader
from ufate.inputs.spec import TaskSpec
from ufate.inputs.values import FileFormat
from ufate.report.answers import summary
from ufate.results import folder
from ufate.results.audit import AuditSettings, audit_table
from ufate.results.stored import AUDIT_FILES, PAGE, read_study

TOO_UNFAIR = 1  # an exit status


def audit(
    data: shared.Data,
    target: shared.Target,
    sensitive: shared.Sensitive,
    prediction: Annotated[
        list[str], option(say="A model's labels or scores. Repeat it for several.", value="COL")
    ],
    out: shared.Out,
    positive: shared.Positive = None,
    threshold: Annotated[
        list[float] | None,
        option(say="A score of at least this means the positive class. Repeat it for several."),
    ] = None,
    sweep: Annotated[
        bool, option("--sweep", say="Try 19 thresholds, and draw a score as a curve.")
    ] = False,
    margin: Annotated[
        float, typer.Option(min=0, help="The utility that a fairer alternative may lose.")
    ] = 0,
    against: Annotated[
        Path | None, option(say="The --out of `ufate tradeoff` on this table.", value="DIR")
    ] = None,
    max_unfairness: Annotated[
        float | None,
        typer.Option(min=0, max=1, help="Exit with status 1 if a gap exceeds this fraction."),
    ] = None,
    notion: shared.Notions = None,
    gap: shared.GapOption = None,
    reference: shared.Reference = None,
    utility: shared.UtilityOption = None,
    payoff: shared.Payoffs = None,
    max_selection: shared.MaxSelection = None,
    weight: shared.Weight = None,
    cluster: shared.Clusters = None,
    group: shared.Groups = None,
    min_group: shared.MinGroup = None,
    bins: shared.Bins = None,
    relabel: shared.Map = None,
    drop_missing: shared.DropMissing = False,
    missing: shared.Missing = None,
    separator: shared.Separator = None,
    decimal: shared.Decimal = ".",
    encoding: shared.Encoding = "utf-8-sig",
    header_row: shared.HeaderRow = 1,
    sheet: shared.Sheet = None,
    no_header: shared.NoHeader = False,
    thousands: shared.Thousands = None,
    date_format: shared.DateFormats = None,
) -> None:
    """Score models' predictions, and place them against the limits."""
    spec = TaskSpec(
        target=target,
        sensitive=shared.sensitive_entries(sensitive, bins or []),
        predictions=prediction,
        positive=positive,
        relabel=shared.mapping(relabel or []),
        drop_missing=drop_missing,
        groups=group or [],
        weight=weight,
        clusters=cluster or [],
    )
    limits = {"reference": reference, "max_selection": max_selection, "min_group": min_group}
    asked = shared.study_options(notion, utility, payoff, gap, **limits)
    form = FileFormat(
        separator,
        decimal,
        encoding,
        header_row,
        sheet,
        missing or [],
        no_header,
        thousands,
        shared.date_formats(date_format),
    )
    study = read_study(against) if against else None
    folder.check_writable(out, AUDIT_FILES, [data])
    with recorded_warnings() as notes:
        named = [name for names in spec.roles.values() for name in names]
        table, digest = reader.read(data, form, only=named)
        result = audit_table(
            table, spec, asked, AuditSettings(threshold, sweep, margin), study, form
        )
    source = shared.source_of(data, digest, against and against / folder.RECORD)
    settings = result.provenance["settings"] | {"against": against and readable(against)}
    provenance = result.provenance | {"settings": settings, "inputs": source["inputs"]}
    found = audit_of(replace(result, header=result.header | source, provenance=provenance), notes)
    found.save(out)
    print(summary(found))
    print(f"The report is {readable(out / PAGE)}")
    if max_unfairness is not None:
        scores = found.tables["audit"]
        # The rounding keeps a gap of exactly the limit within it.
        over = scores[~(scores["unfairness"].round(12) <= max_unfairness)]
        for name, measured, value in over[["model", "notion", "unfairness"]].to_numpy():
            print(f"Over the limit of {max_unfairness:g}: {name}, {measured} {value:.4f}")
        sys.exit(TOO_UNFAIR if len(over) else 0)
