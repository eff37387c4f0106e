"""A user's predictions → each model's scores, against the exact LST and perhaps a stored DST."""

import warnings
from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from ufate import storage
from ufate.commands.against import FILES, Against
from ufate.commands.output import staged
from ufate.commands.predictions import predicted_codes
from ufate.data import reader
from ufate.data.labels import Labels
from ufate.data.recipe import Recipe
from ufate.fairness.counts import Floats, count_table
from ufate.fairness.measure import Measure, Score
from ufate.fairness.notions import NOTIONS
from ufate.frontier.label_space import LabelSpaceTradeoff
from ufate.frontier.limits import Limits, TabledCurve
from ufate.notes import noting
from ufate.report.costs import cost_row, limit_curve
from ufate.report.groups import group_rates
from ufate.report.page import page_of

FIRST = ["model", "notion", "accuracy", "unfairness", "unfairness_low", "unfairness_high"]
SEEN_ROWS = (
    "Models are scored on the curves' test rows. One that was trained on those rows looks better "
    "than it is, and may seem to lie beyond the DST."
)


def audit(
    data: Path,
    out: Path,
    recipe: Recipe,
    *,
    form: reader.FileFormat,
    predictions: Sequence[str],
    threshold: float | None,
    against: Path | None,
    notions: Sequence[str],
    gap: str | None,
) -> dict[str, pd.DataFrame]:
    """Without `notions` or `gap`, those of `against` hold, or else all three and "max"."""
    stored = Against.read(against) if against else None
    notions = list(notions or (stored.notions if stored else NOTIONS))
    gap = gap or (stored.gap if stored else "max")
    with noting() as notes:
        table = reader.read(data, form)
        names = [reader.column_named(table, name, "A prediction column") for name in predictions]
        table = recipe.relabelled(table, names)
        columns, y, s, positive = _scored(table, list(dict.fromkeys(names)), recipe, stored)
        if stored:
            stored.check_measure(notions, gap, positive)
            warnings.warn(SEEN_ROWS, stacklevel=1)
        counts = {}
        for name, column in columns.items():
            predicted = predicted_codes(column, y, positive=positive, threshold=threshold)
            counts[str(name)] = count_table(y.codes, s.codes, predicted, len(y.names), len(s.names))
        measures = [Measure.of(y, s, notion=each, gap=gap, positive=positive) for each in notions]

    inputs = [data, *(against / name for name in FILES if against)]
    with staged(out, inputs, foreign="task.parquet") as folder, noting():
        tables = _limits(y, s, measures, next(iter(counts.values())), stored)
        tables["audit"] = _scores(counts, measures, tables["curves"], stored)
        rates = {name: group_rates(own, y.names, s.names, positive) for name, own in counts.items()}
        tables["groups"] = pd.concat(rates, names=["model"]).reset_index("model")
        for name, each in tables.items():
            storage.write_csv(folder / f"{name}.csv", each)
        options = {"predictions": names, "threshold": threshold, "notions": notions, "gap": gap}
        record = storage.provenance(options, inputs)
        record["task"] = {
            "settings": {"recipe": asdict(recipe), "file_format": asdict(form)},
            **{"classes": y.names, "groups": s.names, "positive": positive, "notes": notes},
            "inputs": record["inputs"],
        }
        storage.write_header(folder / "provenance.json", record)
        page = page_of(data.name, tables, tables["audit"], record, notes)
        storage.write_text(folder / "report.html", page)
    return tables


def _scored(
    table: pd.DataFrame, names: list[str], recipe: Recipe, stored: Against | None
) -> tuple[pd.DataFrame, Labels, Labels, int | None]:
    """The predictions, classes and groups of the rows that are scored, and the positive class."""
    roles = {name: f"The prediction column {name!r}" for name in names}
    if not stored:
        complete = recipe.complete_rows(table[names].rename(columns=roles))
        table, y, s = recipe.labelled(table.loc[complete.index])
        return table[names], y, s, recipe.positive_code(y)
    table, y, s = recipe.labelled(table)
    columns = table.loc[stored.scored_rows(y, s), names]
    for name, gaps in columns.isna().sum().items():
        if gaps:
            raise ValueError(
                f"{roles[str(name)]} is missing in {gaps:,} of the {len(columns):,} test rows. "
                "A model must be scored on all the rows that scored the curves."
            )
    y, s = stored.task.labels("test")
    positive = stored.task.positive if recipe.positive is None else recipe.positive_code(y)
    return columns, y, s, positive


def _limits(
    y: Labels, s: Labels, measures: list[Measure], counts: Floats, stored: Against | None
) -> dict[str, pd.DataFrame]:
    if stored:
        notions = [measure.notion for measure in measures]
        tables = {"curves": stored.curves, "costs": stored.costs}
        return {name: table[table["notion"].isin(notions)] for name, table in tables.items()}
    exact = [LabelSpaceTradeoff(y, s, measure) for measure in measures]
    costs = pd.DataFrame(cost_row(limit, counts) for limit in exact)
    return {"curves": pd.concat(map(limit_curve, exact)), "costs": costs}


def _scores(
    counts: dict[str, Floats], measures: list[Measure], curves: pd.DataFrame, stored: Against | None
) -> pd.DataFrame:
    rows = []
    for measure in measures:
        exact = TabledCurve(
            curves[(curves["method"] == "lst") & (curves["notion"] == measure.notion)]
        )
        limits = stored.limits(measure.notion) if stored else None
        for name, own in counts.items():
            score = measure.score(own)
            row = {"model": name, "notion": measure.notion, **score._asdict()}
            row |= {"lst_accuracy": exact.accuracy_at(score.unfairness), "gap": measure.gap}
            rows.append(row | (_placed(score, limits) if limits else {}))
    table = pd.DataFrame(rows)
    return table[[*FIRST, *table.columns.drop(FIRST)]]


def _placed(score: Score, limits: Limits) -> dict[str, Any]:
    dst = limits.by_method["dst"]
    found = dst.accuracy_at(score.unfairness), *dst.interval_at(score.unfairness)
    resolved = score.unfairness >= dst.resolved_from
    columns = ("dst_accuracy", "dst_accuracy_low", "dst_accuracy_high")
    at_same_gap = {name: v if resolved else np.nan for name, v in zip(columns, found, strict=True)}
    return at_same_gap | limits.place(score, weight=0.5)
