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
    table = _of_task(_columns(table.apply(cleaned, form=form), path, form), path, name, tasks)
    if table.empty:
        return
    n_rows = task.origin.n_rows or len(task)
    if len(strange := table["row"][~table["row"].between(1, n_rows)]):
        raise ValueError(
            f"{path} has the rows {listing(strange.unique().tolist(), 3)}, but those of {name} "
            f"are counted from 1 to {n_rows:,}, as in its rows.csv."
        )
    table["place"] = task.features.index.get_indexer(pd.Index(table["row"] - 1))
    decided = (table["place"] >= 0) & table["decision"].notna()  # the task may have left rows out
    table["code"] = UNDECIDED
    fix = f"Correct them in {path}."
    table.loc[decided, "code"] = label_codes(table["decision"][decided], task.y.names, fix=fix)
    if ANY_NOTION in (notions := set(table["notion"])) and len(notions) > 1:
        raise ValueError(
            f"{path} names a notion for some runs only. Name one for all, or for none."
        )
    several = table.groupby("notion")["lam"].nunique() > 1
    for key, own in table.groupby(list(DEFAULTS)):
        labels: dict[str, Any] = dict(zip(DEFAULTS, key, strict=True))
        run = f"{path}, for " + ", ".join(f"{key} {value}" for key, value in labels.items())
        if len(twice := own["row"][own["row"].duplicated()]):
            raise ValueError(
                f"{run}, decides the rows {listing(twice.tolist(), 3)} more than once. Tell runs "
                "apart by the columns notion, lam and seed."
            )
        decisions = np.full(len(task), UNDECIDED)
        decisions[own["place"][own["place"] >= 0]] = own["code"][own["place"] >= 0]
        needs = {"test": "which score it", "validation": "which choose among its λ"}
        for part in list(needs)[: 1 + several[labels["notion"]]]:
            if len(absent := task.features.index[task.rows(part) & (decisions == UNDECIDED)] + 1):
                raise ValueError(
                    f"{run}, has no decision for {len(absent):,} of the {part} rows, "
                    f"{needs[part]}: {listing(absent.tolist(), 3)}. The task's rows.csv lists "
                    "them, counted from 1."
                )
        yield labels, decisions


def _columns(table: pd.DataFrame, path: Path, form: FileFormat) -> pd.DataFrame:
    present = {str(column).casefold() for column in table.columns}
    names = ["row", "decision", *(name for name in [*DEFAULTS, "task"] if name in present)]
    found = pd.DataFrame({n: table[column_named(table, n, f"A column of {path}")] for n in names})
    found = found.assign(**{name: DEFAULTS[name] for name in DEFAULTS if name not in found})
    found["notion"] = found["notion"].astype(object).fillna(ANY_NOTION).map(text_of).str.casefold()
    for notion in found["notion"].unique():
        check_choice(f"Each notion in {path}", notion, [*NOTIONS, ANY_NOTION])
    for name, kind in {"row": int, "seed": int, "lam": float}.items():
        numbers = as_numbers(found[name], form)[0].astype(float)
        if len(bad := found[name][~np.isfinite(numbers) | ((numbers % 1 != 0) & (kind is int))]):
            shown = listing(bad.astype(object).fillna("").unique().tolist(), 3)
            raise ValueError(
                f"The column {name!r} of {path} must hold {'whole ' * (kind is int)}numbers, not "
                f"{shown}. The method's file_format can name a decimal or thousands mark."
            )
        found[name] = numbers.astype(kind)
    return found


def _of_task(table: pd.DataFrame, path: Path, name: str, tasks: Sequence[str]) -> pd.DataFrame:
    if "task" in table:
        named = table["task"].map(text_of)
        if not named.isin(tasks).any():
            raise ValueError(f"The column 'task' of {path} names none of {listing(tasks)}.")
        return table[named == name].copy()
    if len(tasks) > 1:
        raise ValueError(f"There are several tasks, so {path} needs a column 'task'.")
    return table
