"""Folders of format 1, whose CSV files are the only record of their curves.

Those may have been through a spreadsheet, so each is checked against the folder's other files.
"""

import json
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from ufate import formats, storage
from ufate.frontier.curve import Classifiers, Cost, Costs, Curve
from ufate.frontier.envelope import concave_fit
from ufate.frontier.lst import CHORD_ERROR, Oracles
from ufate.frontier.options import Options
from ufate.inputs.task import Task, names_of
from ufate.metrics.labels import group_name
from ufate.metrics.notion import Notion
from ufate.metrics.scores import Score
from ufate.metrics.utility import Utility
from ufate.results import folder
from ufate.results.about import Setup
from ufate.results.study import StudyResult

COLUMNS = ["unfairness", "accuracy", "accuracy_low", "accuracy_high"]
TASK = "task.parquet"
MODELS = ("points", "distances", "table1", "groups")
SHAPED_BY_RUNS = (
    "This study is of format 1, where a trained run could join the DST, and here one did. A lucky "
    "run can put the curve far too low. Fit the study again."
)


def read(path: Path, task: Task) -> StudyResult:
    record = storage.read_header(path / folder.RECORD)
    if storage.format_of(path / folder.RECORD) > 1:
        raise ValueError(f"{path} lacks study.safetensors. Restore it, or fit the study again.")
    try:
        return _checked(path, task, record)
    except (OSError, LookupError, TypeError, ValueError) as error:
        raise ValueError(
            f"{path} is of format 1, which keeps its curves in CSV files, and those were edited, "
            f"cut off or mixed with another study's: {error}. Restore them, or fit the study again."
        ) from error


def _checked(path: Path, task: Task, record: storage.Header) -> StudyResult:
    _require(record.pop("task") == storage.read_table(path / TASK)[1], f"{TASK} is another's")
    settings = record["settings"].get("scoring", record["settings"])
    options = Options(
        notions=settings["notions"],
        gap=settings["gap"],
        distance_weight=settings["distance_weight"],
        min_group=0,
        min_share=None,
    )
    tables = {name: _table(path / f"{name}.csv") for name in ("curves", "costs", *MODELS)}
    for name in ("curves", "costs", "points", "table1"):
        _require(set(tables[name]["notion"]) == set(options.notions), f"{name}.csv lacks a notion")
    curves, max_unfairness = {}, {}
    for notion in options.notions_of(task):
        of_notion = {
            name: table[table["notion"] == notion.name]
            for name, table in tables.items()
            if name != "groups"
        }
        costs = of_notion["costs"].set_index("method")
        curves[notion.name] = _curves(task, notion, of_notion["curves"], costs)
        _check_curves(task, curves[notion.name], of_notion["points"])
        max_unfairness[notion.name] = float(costs["max_unfairness"].iloc[0])

    stored_tables = {name: tables[name] for name in MODELS}
    stored_tables["groups"] = _relabelled_groups(task, tables["groups"])
    stored_tables["points"] = tables["points"].astype({"seed": "Int64"})
    if (path / "rows.csv").exists():
        stored_tables["rows"] = _table(path / "rows.csv")
    runs_in_dst = tables["points"].query("in_dst and method != 'dst'")
    return StudyResult(
        task=task,
        options=options,
        on_test_rows=curves,
        on_all_rows={},
        max_unfairness=max_unfairness,
        stored_tables=stored_tables,
        provenance=record,
        notes=[SHAPED_BY_RUNS] if len(runs_in_dst) else [],
        setup=Setup(*formats.setup_of(record)),
    )


def _relabelled_groups(task: Task, table: pd.DataFrame) -> pd.DataFrame:
    """The file's labels have lost their types, and may have gained an apostrophe."""
    groups = [group_name(name) for name in task.s.names]
    classes = task.y.names
    if len(classes) <= 2:  # only one of them is shown
        classes = (classes[0 if task.target.positive == 0 else 1],)
    _, test_groups = task.labels("test")
    sizes = np.bincount(test_groups.codes, minlength=len(groups))
    _require(list(table["rows"]) == list(sizes) * len(classes), "groups.csv has other rows")
    labels = {
        "group": groups * len(classes),
        "class": [name for name in classes for _ in groups],
        "attribute": group_name(task.sensitive_columns),
    }
    return table.assign(**labels)


def _curves(
    task: Task, notion: Notion, vertices: pd.DataFrame, costs: pd.DataFrame
) -> dict[str, Curve]:
    _require(sorted(costs.index) == ["dst", "lst"], "costs.csv lacks a limit")
    _require(costs["max_unfairness"].notna().all(), "costs.csv ends within a row")
    _require((costs["gap"] == notion.gap).all(), "costs.csv has another gap")
    utility = Utility.of("accuracy", task.y.names)
    perfect = task.perfect("test")
    oracles = Oracles(task, "test", notion, utility)
    curves = {}
    for method, rows in vertices.groupby("method", sort=False):
        _require(rows["unfairness"].is_monotonic_increasing, "curves.csv is out of order")
        _require(rows[[*COLUMNS, "protocol"]].notna().all(axis=None), "curves.csv has blanks")
        cost: Any = costs.loc["lst" if method == "lst" else "dst"]
        line = rows[COLUMNS].to_numpy(np.float64).T
        best = Score(*(float(cost[f"best_{name}"]) for name in Score._fields))
        curves[str(method)] = Curve(
            method=str(method),
            notion=notion,
            utility=utility,
            vertices=line,
            best=best,
            noise_floor=float(cost["noise_floor"]),
            resolved_from=float(cost["unfairness"]),
            small_groups=list(names_of(json.loads(str(cost["small_groups"])))),
            protocol=rows["protocol"].iloc[0],
            costs=Costs(
                vertices=_costs(line, cost),
                half=_cost(cost, "half_cost"),
                best=best,
                trivial=utility.trivial(perfect),
                rows=int(perfect.rows.sum()),
                pairs=[],
            ),
            classifiers=oracles if method == "lst" else Classifiers(),
        )
    return curves


def _costs(line: np.ndarray, row: Any) -> np.ndarray:
    """As that format found them: from the curve's band, and none where the curve is unresolved."""
    knots, height, low, high = line[:, line[0] > row["unfairness"]]
    _, best, best_low, best_high = line[:, -1]
    cost = best - height
    down = np.hypot(best - best_low, high - height)
    up = np.hypot(best_high - best, height - low)
    first = np.array([row["unfairness"], *_cost(row, "cost")])
    return np.column_stack([first, [knots, cost, np.maximum(cost - down, 0), cost + up]])


def _cost(row: Any, name: str) -> Cost:
    return Cost(*(float(row[name + end]) for end in ("", "_low", "_high")))


def _check_curves(task: Task, curves: dict[str, Curve], points: pd.DataFrame) -> None:
    methods = {"lst", *points["method"]}
    _require(set(curves) == methods, "curves.csv and points.csv differ in methods")
    dst, lst = curves["dst"], curves["lst"]
    _check_lst(lst)
    _check_dst(task, dst, points)


def _check_lst(lst: Curve) -> None:
    levels = np.array([0, 0.5, 1]) * lst.best.unfairness
    exact: Any = lst.classifiers.exact_utility(levels)
    fits = np.allclose(lst.height_at(levels), exact, atol=2 * CHORD_ERROR)
    _require(fits, "the LST in curves.csv is not that of task.parquet")


def _check_dst(task: Task, dst: Curve, points: pd.DataFrame) -> None:
    """It is fitted again, from the constant classifier through the points that were in it."""
    chosen = points[points["in_dst"]]
    best = dst.best
    commonest = np.bincount(task.y.codes[~task.rows("test")]).argmax()
    test_classes, _ = task.labels("test")
    constant = np.mean(test_classes.codes == commonest)
    is_best = np.isclose(chosen["unfairness"], best.unfairness, rtol=0, atol=1e-12)
    is_best &= np.isclose(chosen["accuracy"], best.utility)
    _require(is_best.any(), "the best classifier of costs.csv is not in points.csv")
    between = chosen[~is_best]
    line = concave_fit(
        np.array([0, *between["unfairness"], best.unfairness]),
        np.array([constant, *between["accuracy"], best.utility]),
    )
    knots = np.union1d(line[0], dst.vertices[0])
    fits = np.allclose(dst.height_at(knots), np.interp(knots, *line), atol=1e-4)
    _require(fits, "the DST in curves.csv is not that of points.csv and task.parquet")


def _table(path: Path) -> pd.DataFrame:
    table = pd.read_csv(path, keep_default_na=False, na_values=[""], float_precision="round_trip")
    table = table.drop(columns="reduced", errors="ignore")
    # In that format the utility was always the accuracy.
    accuracy = table.filter(like="accuracy")
    return table.join(accuracy.rename(columns=lambda name: name.replace("accuracy", "utility")))


def _require(holds: Any, problem: str) -> None:
    if not holds:
        raise ValueError(problem)
