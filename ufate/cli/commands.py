"""A user's files → the study that `ufate tradeoff` or `ufate audit` saves."""

import logging
import warnings
from collections.abc import Sequence
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from ufate.cli.against import narrowed
from ufate.core import folder, storage
from ufate.core.checks import Faults, check_choice, readable, recorded_warnings
from ufate.core.split import VALIDATION_SHARE
from ufate.limits.options import Options
from ufate.methods import METHODS
from ufate.study import AUDIT_FILES, STUDY_FILES, Study
from ufate.study.runs import Run
from ufate.study.scenarios import fit_posterior
from ufate.tables import reader
from ufate.tables.features import Columns
from ufate.tables.predictions import label_codes
from ufate.tables.recipe import Recipe, columns_named

SEEN_ROWS = (
    "Models are scored on the curves' test rows. One that was trained on those rows looks better "
    "than it is, and may seem to lie beyond the DST."
)

log = logging.getLogger("ufate")


def tradeoff(
    data: Path,
    out: Path,
    recipe: Recipe,
    options: Options,
    *,
    form: reader.FileFormat,
    embeddings: Path | None,
    methods: Sequence[str],
    test_share: float,
    seed: int,
    thorough: bool,
    device: str,
) -> Study:
    for method in methods:
        check_choice("--method", method, METHODS)
    folder.check_writable(out, STUDY_FILES, filter(None, [data, embeddings]))
    split = {"validation": VALIDATION_SHARE, "test": test_share, "seed": seed}
    with recorded_warnings() as notes:
        table, digest = reader.read(data, form)
        log.info("Checking the columns")
        features = _embeddings(embeddings, table.index) if embeddings else None
        task = recipe.task(table, split, features, form, options.check_for_dst)
    del table  # the task has all that is needed of it
    source = _source(data, digest, recipe, form, notes, [embeddings] if embeddings else [])
    source["settings"]["split"] = split
    task = replace(task, source=task.source | source)
    options.check(task)
    log.info(
        "Rows: %s. Features: %d. Classes: %d. Groups: %d.",
        *(f"{len(task.y):,}", task.features.shape[1], len(task.y.names), len(task.s.names)),
    )

    posterior, runs = fit_posterior(task, seed=seed, n_jobs=-1, thorough=thorough), []
    if methods:
        from ufate.pipeline.train import trained_runs  # torch is slow to import

        runs = [Run(*each) for each in trained_runs(task, methods, options.notions, seed, device)]
    log.info("Solving for the curves")
    provenance = storage.provenance(asdict(options) | {"methods": methods, "thorough": thorough})
    study = Study.of(task, posterior, options, runs, provenance | {"inputs": source["inputs"]})
    log.info("Writing the tables and the report")
    study.save(out)
    return study


def audit(
    data: Path,
    out: Path,
    recipe: Recipe,
    asked: dict[str, Any],
    *,
    form: reader.FileFormat,
    predictions: Sequence[str],
    thresholds: Sequence[float],
    sweep: bool,
    margin: float,
    against: Path | None,
) -> Study:
    """`asked` holds the options that were given. For the others, those of `against` hold."""
    study = Study.load(against) if against else None
    folder.check_writable(out, AUDIT_FILES, [data])
    with recorded_warnings() as notes:
        named = [*predictions, *(name for names in recipe.roles.values() for name in names)]
        table, digest = reader.read(data, form, only=named)
        fitted = study.task.source["settings"]["recipe"] if study else {}
        recipe = replace(recipe, groups=recipe.groups or fitted.get("groups", ()))
        with Faults() as faults:
            recipe = recipe.resolved(table, faults)
            names = columns_named(table, predictions, "A prediction column", faults)
            changes, complete = recipe.label_changes(table, names), table
            for name in [] if study else names:  # against one, only its test rows need a prediction
                with faults.kept():
                    known = recipe.complete_rows(table[name], f"The prediction column {name!r}")
                    if len(known) < len(table):
                        complete = complete[complete.index.isin(known.index)]
            task = recipe.labelled(complete, changes, form)
            for name in [] if study else names:
                with faults.kept():
                    column = task.features[name].dropna()
                    label_codes(column, task.y, takes_scores=bool(thresholds or sweep))
            if not study:
                Options(**asked).check(task)
        if study:
            study = narrowed(study, task, recipe, asked, against)
            if not (study.task.source.get("given_split") or fitted.get("split_column")):
                warnings.warn(SEEN_ROWS, stacklevel=1)
        else:
            study = Study.of_labels(replace(task, features=task.features[[]]), Options(**asked))
        columns = dict(task.features[names].items())
        study = study.with_models(columns, thresholds, sweep=sweep, margin=margin)

    inherited = study.task.source.get("notes", [])
    record = [against / folder.RECORD] if against else []
    source = _source(data, digest, recipe, form, [*inherited, *notes], record)
    source["table"] = Columns({}).described(table, table, recipe.roles | {"prediction": names})
    settings = asdict(study.options) | {"predictions": names, "thresholds": thresholds}
    settings |= {"against": against and readable(against)}
    if reduced := study.provenance["settings"].get("reduced"):
        settings["reduced"] = reduced
    provenance = storage.provenance(settings) | {"inputs": source["inputs"]}
    study = replace(study, task=replace(study.task, source=source), provenance=provenance)
    study.save(out)
    return study


def _source(
    data: Path,
    digest: str,
    recipe: Recipe,
    form: reader.FileFormat,
    notes: list[str],
    others: list[Path],
) -> storage.Header:
    source = storage.provenance({"recipe": asdict(recipe), "file_format": asdict(form)}, others)
    inputs = {readable(data): digest} | source["inputs"]
    return source | {"inputs": inputs, "title": readable(data.name), "notes": notes}


def _embeddings(path: Path, rows: pd.Index) -> pd.DataFrame:
    if path.suffix != ".npy" or not path.stat().st_size:
        raise ValueError(f"--embeddings takes a .npy file, as numpy.save writes it, not {path}.")
    matrix = np.load(path)
    if matrix.ndim != 2 or len(matrix) != len(rows) or matrix.dtype.kind not in "iuf":
        raise ValueError(
            f"{path} must hold a row of numbers for each of the table's {len(rows):,} rows, but "
            f"has the shape {matrix.shape} and the type {matrix.dtype}."
        )
    return pd.DataFrame(matrix.astype(np.float32), rows).rename(columns=str)
