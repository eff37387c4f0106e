"""A file of decisions that were made elsewhere, as the runs of a method."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from ufate.checks import check_choice, listing
from ufate.inputs.columns import column_named
from ufate.inputs.predictions import label_codes
from ufate.inputs.reader import read
from ufate.inputs.spelling import text_of
from ufate.inputs.task import Task
from ufate.inputs.values import FileFormat, as_numbers, cleaned
from ufate.metrics.definitions import ANY_NOTION, NOTIONS
from ufate.metrics.labels import Codes

UNDECIDED = -1
DEFAULTS: dict[str, Any] = {"notion": ANY_NOTION, "lam": 0.0, "seed": 0}


def read_runs(
    path: Path, form: FileFormat, task: Task, name: str, tasks: Sequence[str]
) -> Iterator[tuple[dict[str, Any], Codes]]:
    """Each run's notion, λ and seed, and a class code for every row of the task called `name`."""
    table, form, _ = read(path, form, ["row", "decision"])
    table = _columns(table.apply(cleaned, form=form), path, form)
    table = _of_task(table, path, name, tasks)
    if table.empty:
        return
    _check_row_numbers(table["row"], task.origin.n_rows or len(task), path, name)

    table["place"] = task.features.index.get_indexer(pd.Index(table["row"] - 1))
    decided = (table["place"] >= 0) & table["decision"].notna()  # the task may have left rows out
    table["code"] = UNDECIDED
    fix = f"Correct them in {path}."
    table.loc[decided, "code"] = label_codes(table["decision"][decided], task.y.names, fix=fix)

    notions = set(table["notion"])
    if ANY_NOTION in notions and len(notions) > 1:
        raise ValueError(
            f"{path} names a notion for some runs only. Name one for all, or for none."
        )
    has_several_lambdas = table.groupby("notion")["lam"].nunique() > 1
    for key, run in table.groupby(list(DEFAULTS)):
        labels: dict[str, Any] = dict(zip(DEFAULTS, key, strict=True))
        title = f"{path}, for " + ", ".join(f"{column} {value}" for column, value in labels.items())
        decisions = _decisions(run, len(task), title)
        _check_decided(decisions, task, title, part="test", purpose="which score it")
        if has_several_lambdas[labels["notion"]]:
            _check_decided(
                decisions, task, title, part="validation", purpose="which choose among its λ"
            )
        yield labels, decisions


def _check_row_numbers(rows: pd.Series, n_rows: int, path: Path, name: str) -> None:
    out_of_range = rows[~rows.between(1, n_rows)]
    if len(out_of_range) > 0:
        raise ValueError(
            f"{path} has the rows {listing(out_of_range.unique().tolist(), 3)}, but those of "
            f"{name} are counted from 1 to {n_rows:,}, as in its rows.csv."
        )


def _decisions(run: pd.DataFrame, n_rows: int, title: str) -> Codes:
    repeated = run["row"][run["row"].duplicated()]
    if len(repeated) > 0:
        raise ValueError(
            f"{title}, decides the rows {listing(repeated.tolist(), 3)} more than once. Tell runs "
            "apart by the columns notion, lam and seed."
        )
    in_task = run["place"] >= 0
    decisions = np.full(n_rows, UNDECIDED)
    decisions[run["place"][in_task]] = run["code"][in_task]
    return decisions


def _check_decided(decisions: Codes, task: Task, title: str, *, part: str, purpose: str) -> None:
    undecided = task.features.index[task.rows(part) & (decisions == UNDECIDED)] + 1
    if len(undecided) > 0:
        raise ValueError(
            f"{title}, has no decision for {len(undecided):,} of the {part} rows, {purpose}: "
            f"{listing(undecided.tolist(), 3)}. The task's rows.csv lists them, counted from 1."
        )


def _columns(table: pd.DataFrame, path: Path, form: FileFormat) -> pd.DataFrame:
    """The columns that we read, under our names for them, parsed and with defaults filled in."""
    present = {str(column).casefold() for column in table.columns}
    optional = [name for name in [*DEFAULTS, "task"] if name in present]
    role = f"A column of {path}"
    runs = pd.DataFrame(
        {name: table[column_named(table, name, role)] for name in ["row", "decision", *optional]}
    )
    for name, default in DEFAULTS.items():
        if name not in runs:
            runs[name] = default

    runs["notion"] = runs["notion"].astype(object).fillna(ANY_NOTION).map(text_of).str.casefold()
    for notion in runs["notion"].unique():
        check_choice(f"Each notion in {path}", notion, [*NOTIONS, ANY_NOTION])
    for name, kind in {"row": int, "seed": int, "lam": float}.items():
        runs[name] = _numbers(runs[name], kind, path, form)
    return runs


def _numbers(column: pd.Series, kind: type, path: Path, form: FileFormat) -> pd.Series:
    numbers = as_numbers(column, form)[0].astype(float)
    is_bad = ~np.isfinite(numbers)
    if kind is int:
        is_bad |= numbers % 1 != 0
    if is_bad.any():
        wanted = "whole numbers" if kind is int else "numbers"
        shown = listing(column[is_bad].astype(object).fillna("").unique().tolist(), 3)
        raise ValueError(
            f"The column {column.name!r} of {path} must hold {wanted}, not {shown}. The method's "
            "file_format can name a decimal or thousands mark."
        )
    return numbers.astype(kind)


def _of_task(table: pd.DataFrame, path: Path, name: str, tasks: Sequence[str]) -> pd.DataFrame:
    if "task" in table:
        named = table["task"].map(text_of)
        if not named.isin(tasks).any():
            raise ValueError(f"The column 'task' of {path} names none of {listing(tasks)}.")
        return table[named == name].copy()
    if len(tasks) > 1:
        raise ValueError(f"There are several tasks, so {path} needs a column 'task'.")
    return table
