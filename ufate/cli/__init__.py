"""The `ufate` command. Each subcommand imports its own code, so that none waits for another's."""

import atexit
import gc
import io
import logging
import os
import sys
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any

import typer

from ufate.cli import options as shared
from ufate.cli.options import FEATURES, option
from ufate.core.checks import readable
from ufate.core.progress import showing_progress
from ufate.pipeline import ROOT

TOO_UNFAIR, BAD_INPUT = 1, 2

app = typer.Typer(
    help="How much accuracy must fairness cost, and how far is a model from that limit?",
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
)


def _columns(say: str) -> Any:
    return option(say=f"{say} Repeat it for several.", panel=FEATURES, value="COL")


@app.command()
def tradeoff(
    data: shared.Data,
    target: shared.Target,
    sensitive: shared.Sensitive,
    out: shared.Out,
    positive: shared.Positive = None,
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
    method: Annotated[
        list[str] | None, option(say="Also train this: ufate-dst, ufate-lst or a baseline.")
    ] = None,
    split_column: Annotated[
        str | None, option(say="A column of train and test, to use as the split.", value="COL")
    ] = None,
    test_share: Annotated[float, option(say="The share of rows to score otherwise.")] = 0.3,
    seed: Annotated[int, typer.Option(min=0, help="Fixes the split and the models.")] = 0,
    thorough: Annotated[
        bool, option("--thorough", say="Fit every model family to every row. It is slower.")
    ] = False,
    device: Annotated[str, option(say="For --method: auto, cpu or cuda.")] = "auto",
    feature: Annotated[list[str] | None, _columns("Use only these columns.")] = None,
    exclude: Annotated[list[str] | None, _columns("Leave this column out.")] = None,
    categorical: Annotated[list[str] | None, _columns("Its numbers are codes.")] = None,
    score: Annotated[
        list[str] | None, _columns("A model of your own's scores, as evidence.")
    ] = None,
    scores_only: Annotated[
        bool, option("--scores-only", say="Use --score in place of the features.", panel=FEATURES)
    ] = False,
    sensitive_as_input: Annotated[
        bool, option("--sensitive-as-input", say="Let models see the groups.", panel=FEATURES)
    ] = False,
    embeddings: Annotated[
        Path | None, option(say="A .npy matrix to use in place of the columns.", panel=FEATURES)
    ] = None,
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
    """Find what fairness costs on a table: the curves, a figure and a report."""
    from ufate.cli import commands
    from ufate.limits.options import MIN_GROUP, Options
    from ufate.report.answers import summary
    from ufate.tables.reader import FileFormat
    from ufate.tables.recipe import Recipe

    if embeddings and (feature or exclude or categorical or sensitive_as_input):
        raise ValueError("--embeddings replaces the columns, so no other feature option applies.")
    recipe = Recipe(
        target=target,
        sensitive=shared.sensitive_entries(sensitive, bins or []),
        positive=positive,
        features=[] if scores_only else feature or None,
        scores=score or [],
        exclude=exclude or [],
        categorical=categorical or [],
        sensitive_as_input=sensitive_as_input,
        split_column=split_column,
        relabel=shared.mapping(relabel or []),
        drop_missing=drop_missing,
        groups=group or [],
        weight=weight,
        clusters=cluster or [],
    )
    limits = {"reference": reference, "max_selection": max_selection, "min_group": min_group}
    asked = shared.study_options(notion, utility, payoff, gap, **limits)
    study = commands.tradeoff(
        data,
        out,
        recipe,
        replace(Options(min_group=MIN_GROUP), **asked),
        form=FileFormat(
            separator,
            decimal,
            encoding,
            header_row,
            sheet,
            missing or [],
            no_header,
            thousands,
            shared.date_formats(date_format),
        ),
        embeddings=embeddings,
        methods=sorted(set(method or [])),
        test_share=test_share,
        seed=seed,
        thorough=thorough,
        device=device,
    )
    print(summary(study))
    print(f"The report is {readable(out / 'report.html')}")


@app.command()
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
    from ufate.cli import commands
    from ufate.report.answers import summary
    from ufate.tables.reader import FileFormat
    from ufate.tables.recipe import Recipe

    recipe = Recipe(
        target=target,
        sensitive=shared.sensitive_entries(sensitive, bins or []),
        positive=positive,
        relabel=shared.mapping(relabel or []),
        drop_missing=drop_missing,
        groups=group or [],
        weight=weight,
        clusters=cluster or [],
    )
    limits = {"reference": reference, "max_selection": max_selection, "min_group": min_group}
    asked = shared.study_options(notion, utility, payoff, gap, **limits)
    study = commands.audit(
        data,
        out,
        recipe,
        asked,
        form=FileFormat(
            separator,
            decimal,
            encoding,
            header_row,
            sheet,
            missing or [],
            no_header,
            thousands,
            shared.date_formats(date_format),
        ),
        predictions=prediction,
        thresholds=threshold or [],
        sweep=sweep,
        margin=margin,
        against=against,
    )
    print(summary(study))
    print(f"The report is {readable(out / 'report.html')}")
    if max_unfairness is not None:
        scores = study.tables["audit"]
        # The rounding keeps a gap of exactly the limit within it.
        over = scores[~(scores["unfairness"].round(12) <= max_unfairness)]
        for name, measured, value in over[["model", "notion", "unfairness"]].to_numpy():
            print(f"Over the limit of {max_unfairness:g}: {name}, {measured} {value:.4f}")
        sys.exit(TOO_UNFAIR if len(over) else 0)


@app.command()
def predict(
    data: shared.Data,
    study: Annotated[Path, option("--from", say="The --out of `ufate tradeoff`.", value="DIR")],
    max_unfairness: Annotated[float, typer.Option(min=0, max=1, help="The tolerance.")],
    out: Annotated[Path, option(say="The CSV file for the decisions.", value="FILE")],
    notion: Annotated[shared.Notion | None, option(say="Needed if the study has several.")] = None,
    cautious: Annotated[
        bool, option("--cautious", say="Aim lower, to meet the tolerance 95% of the time.")
    ] = False,
    id_column: Annotated[str | None, option("--id", say="Copy this column.", value="COL")] = None,
    lots_by: Annotated[
        str | None, option(say="Break near ties by a hash of this key.", value="COL")
    ] = None,
    missing: shared.Missing = None,
    separator: shared.Separator = None,
    decimal: Annotated[
        str | None, option(say="By default, the study's.", panel=shared.FILE)
    ] = None,
    encoding: shared.Encoding = "utf-8-sig",
    header_row: shared.HeaderRow = 1,
    sheet: shared.Sheet = None,
    no_header: shared.NoHeader = False,
    thousands: shared.Thousands = None,
    date_format: shared.DateFormats = None,
) -> None:
    """Decide new rows with one of a study's classifiers. A row always gets the same decision."""
    from ufate.cli.deciding import predict as decide

    form: dict[str, Any] = {
        "separator": separator,
        "decimal": decimal,
        "encoding": encoding,
        "header_row": header_row,
    }
    form |= {"sheet": sheet, "missing": missing, "no_header": no_header, "thousands": thousands}
    form["date_formats"] = shared.date_formats(date_format)
    print(
        decide(
            data,
            study,
            out,
            notion=notion and str(notion),
            level=max_unfairness,
            cautious=cautious,
            id_column=id_column,
            key_column=lots_by,
            file_options={name: value for name, value in form.items() if value is not None},
        )
    )


@app.command(
    context_settings={"allow_extra_args": True, "ignore_unknown_options": True},
    add_help_option=False,
)
def run(context: typer.Context) -> None:
    """Run the bundled workflow in this folder. It takes Snakemake's targets and options."""
    # A name such as config/paper.yaml means the bundled one, unless this folder has it.
    arguments = [
        str(ROOT / name) if _is_bundled(name) and not Path(name).exists() else name
        for name in context.args
    ]
    os.environ["PYTHONSAFEPATH"] = "1"  # a folder named ufate in here must not pass for the package
    snakefile = ["--snakefile", str(ROOT / "Snakefile")]
    os.execv(sys.executable, [sys.executable, "-m", "snakemake", *arguments, *snakefile])


def _is_bundled(name: str) -> bool:
    return name.startswith("config/") and (ROOT / name).exists()


def main() -> None:
    # A short command would spend a fifth of its time sweeping its imports for garbage.
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # for a terminal that is not UTF-8
    logging.basicConfig(format="%(message)s")
    logging.getLogger("ufate").setLevel(logging.INFO)
    logging.getLogger("ufate.methods").setLevel(logging.WARNING)  # the epochs of every run
    try:
        with showing_progress():
            app()
    except (ValueError, FloatingPointError, OSError, MemoryError) as error:
        print(f"Error: {error}", file=sys.stderr)
        sys.exit(BAD_INPUT)
    except Exception as error:
        if sys.flags.dev_mode:
            raise
        # Python's own status would be that of a model over the limit.
        print(f"Unexpected error: {error!r}. PYTHONDEVMODE=1 shows where.", file=sys.stderr)
        sys.exit(BAD_INPUT)
