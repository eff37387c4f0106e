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
from ufate.core.checks import Faults, check_choice, listing, readable, recorded_warnings
from ufate.core.labels import Labels
from ufate.core.split import VALIDATION_SHARE
from ufate.core.task import Task
from ufate.limits.options import Options
from ufate.methods import METHODS
from ufate.study import AUDIT_FILES, STUDY_FILES, Study
from ufate.study.scenarios import fit_posterior
from ufate.study.trained import Run
from ufate.tables import reader
from ufate.tables.features import Columns
from ufate.tables.predictions import label_codes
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
        task = recipe.task(table, split, features, form, options.check)
    source = _source(data, digest, recipe, form, notes, [embeddings] if embeddings else [])
    source["settings"]["split"] = split
    task = replace(task, source=task.source | source)
    options.check(task)
    log.info(
        "%s rows, %d features, %d classes and %d groups",
        *(f"{len(task.y):,}", task.features.shape[1], len(task.y.names), len(task.s.names)),
    )

    posterior, runs = fit_posterior(task, seed=seed, n_jobs=-1, progress=True), []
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
    thresholds: Sequence[float],
    sweep: bool,
    margin: float,
    against: Path | None,
) -> Study:
    """`asked` holds the options that were given. For the others, those of `against` hold."""
    study = Study.load(against) if against else None
    folder.check_writable(out, AUDIT_FILES, [data])
    with recorded_warnings() as notes:
        table, digest = reader.read(data, form)
        recipe.check_header(table)
        fitted = study.task.source["settings"]["recipe"] if study else {}
        recipe = replace(recipe, groups=recipe.groups or fitted.get("groups", ()))
        task, names = _audited_rows(
            table, recipe, form, predictions, thresholds or sweep, asked, study
        )
        if study:
            study = _narrowed(study, task, recipe, asked, against)
            if not (study.task.source.get("given_split") or fitted.get("split_column")):
                warnings.warn(SEEN_ROWS, stacklevel=1)
        else:
            study = Study.of_labels(replace(task, features=task.features[[]]), Options(**asked))
        columns = dict(task.features[names].items())
        study = study.with_models(columns, thresholds, sweep=sweep, margin=margin)

    inherited = study.task.source.get("notes", [])
    record = [against / folder.RECORD] if against else []
    source = _source(data, digest, recipe, form, [*inherited, *notes], record)
    source["table"] = recipe.described(table, task, Columns({}), names)
    settings = asdict(study.options) | {"predictions": names, "thresholds": thresholds}
    settings |= {"against": against and readable(against)}
    if reduced := study.provenance["settings"].get("reduced"):
        settings["reduced"] = reduced
    provenance = storage.provenance(settings) | {"inputs": source["inputs"]}
    study = replace(study, task=replace(study.task, source=source), provenance=provenance)
    study.save(out)
    return study


def _audited_rows(
    table: pd.DataFrame,
    recipe: Recipe,
    form: reader.FileFormat,
    predictions: Sequence[str],
    takes_scores: Any,
    asked: dict[str, Any],
    study: Study | None,
) -> tuple[Task, list[str]]:
    """And the prediction columns' names. All that is wrong with them is told at once."""
    names = []
    with Faults() as faults:
        for name in predictions:
            with faults.kept():
                names.append(reader.column_named(table, name, "A prediction column"))
        names = list(dict.fromkeys(names))
        table = recipe.relabelled(table, names)
        if not study:  # against one, only its test rows need a prediction
            with faults.kept():
                roles = {name: f"The prediction column {name!r}" for name in names}
                table = table.loc[recipe.complete_rows(table[names].rename(columns=roles)).index]
        task = recipe.labelled(table, form)
        for name in names:
            with faults.kept():
                scored = task.features[name].dropna()
                if len(scored) and not study:
                    label_codes(scored, task.y, takes_scores=bool(takes_scores))
        if not study:
            Options(**asked).check(task)
    return task, names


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


def _narrowed(
    study: Study, given: Task, recipe: Recipe, asked: dict[str, Any], path: Path | None
) -> Study:
    """To the notions that were asked for, provided that the study is of this very table."""
    task, notions = study.task, asked.get("notions", study.options.notions)
    positive = task.positive
    reason = _other_rows(task, given.y, given.s) or _other_options(study, given, asked)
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
        on_test_rows={notion: study.on_test_rows[notion] for notion in notions},
    )


def _other_options(study: Study, given: Task, asked: dict[str, Any]) -> str | None:
    stored, task = study.options, study.task
    if absent := [name for name in asked.get("notions", ()) if name not in stored.notions]:
        return f"they have the notions {listing(stored.notions)}, not {listing(absent)}"
    ours, theirs = (_resolved(each, task) for each in (replace(stored, **asked), stored))
    if name := next((name for name in ours if ours[name] != theirs[name]), None):
        return f"they use the {name} {getattr(stored, name)!r}, not {asked[name]!r}"
    part = task.rows("all" if len(given.y) == len(task.y) else "test")
    if given.weights is not None and (
        task.weights is None or (given.weights != task.weights[part]).any()
    ):
        return "they have other weights, or none"
    if given.clusters is not None and task.clusters is None:
        return "they have no clusters"
    return None


def _resolved(options: Options, task: Task) -> dict[str, Any]:
    """Whatever the spelling of their labels."""
    utility, notion = options.utility_of(task), options.notions_of(task)[0]
    found = {"utility": (utility.name, utility.payoffs.tolist()), "reference": notion.reference}
    return {name: getattr(options, name) for name in ("gap", "max_selection", "min_group")} | found


def _other_rows(task: Task, y: Labels, s: Labels) -> str | None:
    """The table must have all of the task's rows, or just its test rows, in the same order."""
    y, s = _as_stored(y, task.y), _as_stored(s, task.s)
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


def _as_stored(ours: Labels, theirs: Labels) -> Labels:
    """A study of format 1 holds a label such as 02134 as a number."""

    def number(name: Any) -> Any:
        if isinstance(name, tuple):
            return tuple(map(number, name))
        return int(name) if isinstance(name, str) and name.isascii() and name.isdigit() else name

    return Labels(
        ours.codes, tuple(name if name in theirs.names else number(name) for name in ours.names)
    )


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
