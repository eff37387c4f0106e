"""`ufate tradeoff`: from a user's table to a saved study."""

import logging
from dataclasses import asdict, replace
from pathlib import Path
from typing import Annotated, Any

import typer

from ufate import storage
from ufate.api.study import Study
from ufate.checks import check_choice, readable
from ufate.cli import options as shared
from ufate.cli.options import FEATURES, Texts, option, with_options
from ufate.frontier.dst import Frontier
from ufate.frontier.options import Options
from ufate.inputs import reader
from ufate.inputs.builder import make_task
from ufate.inputs.spec import TaskSpec
from ufate.inputs.split import TEST_SHARE, Split
from ufate.inputs.target import Classes
from ufate.inputs.task import Task
from ufate.inputs.values import FileFormat
from ufate.methods.registry import METHODS
from ufate.notes import logged_notes
from ufate.package import require
from ufate.paper.trained import with_runs
from ufate.posterior.crossfit import FitSettings
from ufate.report.answers import summary
from ufate.results import folder
from ufate.results.stored import PAGE, STUDY_FILES
from ufate.results.study import study_of

log = logging.getLogger("ufate")


def _columns(say: str) -> Any:
    return option(f"{say} Repeat it for several.", FEATURES, "COL")


@with_options(spec=shared.task_spec, asked=shared.study_options, written=shared.file_options)
def tradeoff(
    data: shared.Data,
    spec: TaskSpec,
    out: shared.Out,
    asked: dict[str, Any],
    written: dict[str, Any],
    method: Annotated[Texts, option("Also train this: ufate-dst, ufate-lst or a baseline.")] = None,
    split_column: Annotated[
        str | None, option("A column of train and test, to use as the split.", value="COL")
    ] = None,
    test_rows: Annotated[
        float,
        option("Else the share of test rows. With 0, classifiers learn from every row."),
    ] = TEST_SHARE,
    seed: Annotated[int, typer.Option(min=0, help="Fixes the split and the models.")] = Split.seed,
    thorough: Annotated[
        bool, option("Fit every base learner to every row. It is slower.", name="--thorough")
    ] = False,
    device: Annotated[str, option("For --method: auto, cpu or cuda.")] = "auto",
    feature: Annotated[Texts, _columns("Use only these columns.")] = None,
    exclude: Annotated[Texts, _columns("Leave this column out.")] = None,
    categorical: Annotated[Texts, _columns("Its numbers are codes.")] = None,
    score: Annotated[Texts, _columns("Scores from a model of your own.")] = None,
    scores_only: Annotated[
        bool, option("Use --score in place of the features.", FEATURES, name="--scores-only")
    ] = False,
    sensitive_as_input: Annotated[
        bool, option("Let models see the groups.", FEATURES, name="--sensitive-as-input")
    ] = False,
    embeddings: Annotated[
        Path | None, option("A matrix to use in place of the columns.", FEATURES)
    ] = None,
) -> None:
    """Find what fairness costs on a table: the curves, a figure and a report."""
    if embeddings and (feature or exclude or categorical or sensitive_as_input):
        raise ValueError("--embeddings replaces the columns, so no other feature option applies.")
    methods = sorted(set(method or []))
    for name in methods:
        check_choice("--method", name, METHODS)
        require("torch", "--method")
    options = Options.of(**asked)
    form = FileFormat(**written)
    if methods and options.numeric:
        raise ValueError("The trained methods predict classes. Leave --method out.")
    if methods and test_rows == 0 and not split_column:
        raise ValueError("The trained methods are scored on test rows, so --test-rows cannot be 0.")

    features = feature or None  # None stands for every free column
    if scores_only:
        features = []
    spec = replace(
        options.applied_to(spec),
        features=features,
        scores=score or [],
        exclude=exclude or [],
        categorical=categorical or [],
        sensitive_as_input=sensitive_as_input,
        split_column=split_column,
    )
    folder.check_writable(out, STUDY_FILES, [data, embeddings] if embeddings else [data])

    task = _read_task(data, embeddings, form, spec, Split(test_rows, seed=seed), options)
    frontier = Frontier.fit(task, options, FitSettings(seed, thorough=thorough))
    runs = []
    if methods:
        from ufate.pipeline.in_process import trained_runs  # it imports torch

        runs = list(trained_runs(task, methods, options.notions, seed, device))
    log.info("Scoring the curves")
    provenance = storage.provenance(asdict(options) | {"methods": methods, "thorough": thorough})
    study = with_runs(study_of(frontier, provenance | {"inputs": task.origin.inputs}), runs)
    log.info("Writing the tables and the report")
    Study(study).save(out)
    print(summary(study, readable(out)))
    print(f"The report is {readable(out / PAGE)}")


def _read_task(
    data: Path,
    embeddings: Path | None,
    form: FileFormat,
    spec: TaskSpec,
    split: Split,
    options: Options,
) -> Task:
    with logged_notes() as notes:
        table, form, digest = reader.read(data, form, spec.label_columns)
        log.info("Checking the columns")
        features = reader.read_embeddings(embeddings, table.index) if embeddings else None
        task = make_task(
            table, spec, split, features=features, form=form, check=options.check_for_dst
        )
    classes = f" Classes: {len(task.y.names)}." if isinstance(task.target, Classes) else ""
    n_rows = f"{len(task):,}"
    n_features = task.features.shape[1]
    log.info(
        "Rows: %s. Features: %d.%s Groups: %d.", n_rows, n_features, classes, len(task.s.names)
    )
    inputs = shared.inputs_of(data, digest, embeddings)
    return task.with_origin(title=readable(data.name), inputs=inputs, notes=notes)
