"""A user's table → its two limits, the figure and the report."""

import logging
from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from ufate import storage
from ufate.checks import check_choice
from ufate.commands.output import staged
from ufate.data import reader
from ufate.data.features import warn_of_giveaways
from ufate.data.recipe import Recipe
from ufate.data.split import PARTS
from ufate.data.task import Task
from ufate.fairness.measure import Measure
from ufate.frontier.study import Run
from ufate.methods import METHODS
from ufate.notes import noting
from ufate.posterior.model import cross_fit
from ufate.report.figure import draw_tradeoffs, drawing
from ufate.report.page import page_of
from ufate.report.summary import summary_tables

log = logging.getLogger("ufate")


def tradeoff(
    data: Path,
    out: Path,
    recipe: Recipe,
    *,
    form: reader.FileFormat,
    embeddings: Path | None,
    notions: Sequence[str],
    gap: str,
    methods: Sequence[str],
    test_share: float,
    seed: int,
    device: str,
) -> dict[str, pd.DataFrame]:
    for method in methods:
        check_choice("--method", method, METHODS)
    inputs = [data, *filter(None, [embeddings])]
    split = {"validation": 0.1, "test": test_share, "seed": seed}
    scoring: dict[str, Any] = {"notions": notions, "gap": gap, "distance_weight": 0.5}
    settings = {"recipe": asdict(recipe), "file_format": asdict(form), "split": split}
    with noting() as notes:
        table = reader.read(data, form)
        features = _embeddings(embeddings, table.index) if embeddings else None
        task = recipe.task(table, split, features)
        for notion in notions:
            Measure.of(*task.labels("test"), notion=notion, gap=gap, positive=task.positive)
        log.info(
            "%s rows, %d features, %d classes and %d groups",
            *(f"{len(task.y):,}", task.features.shape[1], len(task.y.names), len(task.s.names)),
        )
        if not embeddings:
            warn_of_giveaways(task)

    with staged(out, inputs, foreign="audit.csv") as folder, noting():
        task.save(folder / "task.parquet", storage.provenance(settings, inputs) | {"notes": notes})
        fitting = ~task.rows("test")
        _, posterior = cross_fit(
            task.features, task.y, task.s, fitting, seed=seed, n_jobs=-1, progress=True
        )
        runs: list[Run] = []
        if methods:
            from ufate.commands.training import trained_runs  # torch is slow to import

            runs += trained_runs(task, methods, notions, seed, device)
        log.info("Solving for the curves")
        tables = summary_tables(task, posterior, runs, **scoring)
        tables["rows"] = _rows(task, table.index[-1] + 1)
        for name, each in tables.items():
            storage.write_csv(folder / f"{name}.csv", each)
        record = storage.provenance(scoring | {"methods": methods}, inputs)
        record["task"] = storage.read_table(folder / "task.parquet")[1]
        storage.write_header(folder / "provenance.json", record)
        with drawing([folder / "tradeoff.png", folder / "tradeoff.pdf"], dpi=200) as figure:
            draw_tradeoffs(figure, {data.name: tables}, runs=True)
        page = page_of(data.name, tables, tables["distances"], record, notes)
        storage.write_text(folder / "report.html", page)
    return tables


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


def _rows(task: Task, n_rows: int) -> pd.DataFrame:
    """Each row's part, in the file's order, so that a user's model can keep off the test rows."""
    parts = np.full(n_rows, "left out", dtype=object)
    parts[task.features.index] = np.take(PARTS, task.parts)
    return pd.DataFrame({"row": np.arange(1, n_rows + 1), "part": parts})
