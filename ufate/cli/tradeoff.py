"""`ufate tradeoff`: from a user's table to a saved study."""

import logging
from dataclasses import asdict
from pathlib import Path
from typing import Annotated, Any

import numpy as np
import pandas as pd
import typer

from ufate import storage
from ufate.api.study import Study
from ufate.checks import check_choice, readable, recorded_warnings
from ufate.cli import options as shared
from ufate.cli.options import FEATURES, option
from ufate.frontier.dst import Frontier
from ufate.frontier.options import Options
from ufate.inputs import reader
from ufate.inputs.builder import make_task
from ufate.inputs.spec import TaskSpec
from ufate.inputs.split import TEST_SHARE, Split
from ufate.inputs.task import Task
from ufate.inputs.values import FileFormat
from ufate.methods.registry import METHODS
from ufate.posterior.crossfit import FitSettings
from ufate.report.answers import summary
from ufate.results import folder
from ufate.results.stored import PAGE, STUDY_FILES

log = logging.getLogger("ufate")


def _columns(say: str) -> Any:
    return option(say=f"{say} Repeat it for several.", panel=FEATURES, value="COL")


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
    test_share: Annotated[float, option(say="Without that, the share of test rows.")] = TEST_SHARE,
    seed: Annotated[int, typer.Option(min=0, help="Fixes the split and the models.")] = Split.seed,
    thorough: Annotated[
        bool, option("--thorough", say="Fit every base learner to every row. It is slower.")
    ] = False,
    device: Annotated[str, option(say="For --method: auto, cpu or cuda.")] = "auto",
    feature: Annotated[list[str] | None, _columns("Use only these columns.")] = None,
    exclude: Annotated[list[str] | None, _columns("Leave this column out.")] = None,
    categorical: Annotated[list[str] | None, _columns("Its numbers are codes.")] = None,
    score: Annotated[list[str] | None, _columns("Scores from a model of your own.")] = None,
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
    if embeddings and (feature or exclude or categorical or sensitive_as_input):
        raise ValueError("--embeddings replaces the columns, so no other feature option applies.")
    for name in (methods := sorted(set(method or []))):
        check_choice("--method", name, METHODS)
    spec = TaskSpec(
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
    options = Options(**shared.study_options(notion, utility, payoff, gap, **limits))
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
    folder.check_writable(out, STUDY_FILES, filter(None, [data, embeddings]))
    task = _read_task(data, embeddings, form, spec, Split(test_share, seed=seed), options)
    frontier, runs = Frontier.fit(task, options, FitSettings(seed, thorough=thorough)), []
    if methods:
        from ufate.pipeline.in_process import trained_runs  # it imports torch

        runs = list(trained_runs(task, methods, options.notions, seed, device))
    log.info("Scoring the curves")
    provenance = storage.provenance(asdict(options) | {"methods": methods, "thorough": thorough})
    study = Study.of(frontier, provenance | {"inputs": task.source["inputs"]}, runs)
    log.info("Writing the tables and the report")
    study.save(out)
    print(summary(study))
    print(f"The report is {readable(out / PAGE)}")


def _read_task(
    data: Path,
    embeddings: Path | None,
    form: FileFormat,
    spec: TaskSpec,
    split: Split,
    options: Options,
) -> Task:
    with recorded_warnings() as notes:
        table, digest = reader.read(data, form)
        log.info("Checking the columns")
        features = _embeddings(embeddings, table.index) if embeddings else None
        task = make_task(
            table, spec, split, features=features, form=form, check=options.check_for_dst
        )
    log.info(
        "Rows: %s. Features: %d. Classes: %d. Groups: %d.",
        *(f"{len(task.y):,}", task.features.shape[1], len(task.y.names), len(task.s.names)),
    )
    return task.with_source(shared.source_of(data, digest, embeddings) | {"notes": notes})


def _embeddings(path: Path, rows: pd.Index) -> pd.DataFrame:
    if path.suffix != ".npy" or not path.stat().st_size:
        raise ValueError(f"--embeddings takes a .npy file, as numpy.save writes it, not {path}.")
    matrix = np.load(path)
    if matrix.ndim != 2 or len(matrix) != len(rows) or matrix.dtype.kind not in "iuf":
        raise ValueError(
            f"{path} must hold a row of numbers for each of the table's {len(rows):,} rows, but "
            f"has the shape {matrix.shape} and the type {matrix.dtype}."
        )
    return pd.DataFrame(matrix.astype(np.float32), rows)
