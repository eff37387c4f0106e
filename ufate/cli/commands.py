"""A user's files → the study that `ufate tradeoff` or `ufate audit` saves."""

import logging
import warnings
from collections.abc import Sequence
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from ufate.core import folder, storage
from ufate.core.checks import check_choice, listing, recorded_warnings
from ufate.core.labels import Labels
from ufate.core.split import PARTS, VALIDATION_SHARE
from ufate.core.task import Task
from ufate.limits.posterior.model import Posterior
from ufate.methods import METHODS
from ufate.study import AUDIT_FILES, STUDY_FILES, Study
from ufate.study.options import Options
from ufate.study.trained import Run
from ufate.tables import reader
from ufate.tables.recipe import Recipe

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
    device: str,
) -> Study:
    for method in methods:
        check_choice("--method", method, METHODS)
    folder.check_writable(out, STUDY_FILES, filter(None, [data, embeddings]))
    split = {"validation": VALIDATION_SHARE, "test": test_share, "seed": seed}
    with recorded_warnings() as notes:
        table, digest = reader.read(data, form)
        features = _embeddings(embeddings, table.index) if embeddings else None
        task = recipe.task(table, split, features, form)
    source = _source(data, digest, recipe, form, notes, [embeddings] if embeddings else [])
    source["settings"]["split"] = split
    task = replace(task, source=task.source | source)
    options.notions_of(task)
    log.info(
        "%s rows, %d features, %d classes and %d groups",
        *(f"{len(task.y):,}", task.features.shape[1], len(task.y.names), len(task.s.names)),
    )

    posterior, runs = Posterior.fit(task, seed=seed, n_jobs=-1, progress=True), []
    if methods:
        from ufate.pipeline.train import trained_runs  # torch is slow to import

        runs = [Run(*each) for each in trained_runs(task, methods, options.notions, seed, device)]
    log.info("Solving for the curves")
    provenance = storage.provenance(asdict(options) | {"methods": methods})
    study = Study.of(task, posterior, options, runs, provenance | {"inputs": source["inputs"]})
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
    threshold: float | None,
    against: Path | None,
) -> Study:
    """`asked` holds the options that were given. For the others, those of `against` hold."""
    study = Study.load(against) if against else None
    folder.check_writable(out, AUDIT_FILES, [data])
    with recorded_warnings() as notes:
        table, digest = reader.read(data, form)
        named = (reader.column_named(table, name, "A prediction column") for name in predictions)
        names = list(dict.fromkeys(named))
        table = recipe.relabelled(table, names)
        if study:
            table, y, s = recipe.labelled(table)
            study = _narrowed(study, y, s, recipe, asked, against)
            warnings.warn(SEEN_ROWS, stacklevel=1)
        else:
            roles = {name: f"The prediction column {name!r}" for name in names}
            complete = recipe.complete_rows(table[names].rename(columns=roles))
            table, y, s = recipe.labelled(table.loc[complete.index])
            parts = np.full(len(y), PARTS.index("test"))
            task = Task(table[[]], y, s, parts, recipe.positive_code(y))
            study = Study.of_labels(task, Options(**asked))
        study = study.with_models(dict(table[names].items()), threshold)

    inherited = study.task.source.get("notes", [])
    record = [against / folder.RECORD] if against else []
    source = _source(data, digest, recipe, form, [*inherited, *notes], record)
    settings = asdict(study.options) | {"predictions": names, "threshold": threshold}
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
    inputs = {str(data): digest} | source["inputs"]
    return source | {"inputs": inputs, "title": data.name, "notes": notes}


def _narrowed(
    study: Study, y: Labels, s: Labels, recipe: Recipe, asked: dict[str, Any], path: Path | None
) -> Study:
    """To the notions that were asked for, provided that the study is of this very table."""
    task, notions = study.task, asked.get("notions", study.options.notions)
    positive = task.positive
    reason = _other_rows(task, y, s) or _other_options(study.options, asked)
    if not reason and recipe.positive is not None:
        positive = recipe.positive_code(task.y)
        depends = any(not own.notion.is_symmetric for n, own in study.lst.items() if n in notions)
        if depends and task.positive is not None and positive != task.positive:
            reason = f"their positive class is {task.y.names[task.positive]!r}"
    if reason:
        raise ValueError(
            f"The curves in {path} are of another task: {reason}. Run `ufate tradeoff` on this "
            "table, with the same options."
        )
    return replace(
        study,
        task=replace(task, positive=positive),
        options=replace(study.options, notions=notions),
        curves={notion: study.curves[notion] for notion in notions},
    )


def _other_options(stored: Options, asked: dict[str, Any]) -> str | None:
    if absent := [name for name in asked.get("notions", ()) if name not in stored.notions]:
        return f"they have the notions {listing(stored.notions)}, not {listing(absent)}"
    for name, value in asked.items():
        if name != "notions" and value != getattr(stored, name):
            return f"they use the {name} {getattr(stored, name)!r}, not {value!r}"
    return None


def _other_rows(task: Task, y: Labels, s: Labels) -> str | None:
    """The table must have all of the task's rows, or just its test rows, in the same order."""
    for kind, ours, theirs in (("classes", y, task.y), ("groups", s, task.s)):
        if not set(ours.names) <= set(theirs.names):
            return f"their {kind} are {listing(theirs.names)}, not {listing(ours.names)}"
    test = task.rows("test")
    if len(y) not in (len(test), test.sum()):
        return (
            f"they are of {len(test):,} rows, {test.sum():,} of them test rows, and this table "
            f"has {len(y):,}"
        )
    differ = np.zeros(len(y), dtype=bool)
    for ours, theirs in zip(
        (y, s), task.labels("all" if len(y) == len(test) else "test"), strict=True
    ):
        codes = np.array([theirs.names.index(name) for name in ours.names])
        differ |= codes[ours.codes] != theirs.codes
    if differ.any():
        return f"{differ.sum():,} rows have another class or group, as after sorting the table"
    return None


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
