"""Folders of format 1, whose CSV files are the only record of their curves.

Those may have been through a spreadsheet, so each is held to whatever else the folder knows.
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
        settings["notions"], settings["gap"], settings["distance_weight"], min_group=0
    )
    tables = {name: _table(path / f"{name}.csv") for name in ("curves", "costs", *MODELS)}
    for name in ("curves", "costs", "points", "table1"):
        _require(set(tables[name]["notion"]) == set(options.notions), f"{name}.csv lacks a notion")
    curves, scales = {}, {}
    for notion in options.notions_of(task):
        own = {
            n: table[table["notion"] == notion.name] for n, table in tables.items() if n != "groups"
        }
        curves[notion.name] = _curves(task, notion, own["curves"], own["costs"].set_index("method"))
        _check_curves(task, curves[notion.name], own["points"])
        scales[notion.name] = float(own["costs"]["max_unfairness"].iloc[0])

    # The file's labels have lost their types, and may have gained an apostrophe.
    groups, classes = list(map(group_name, task.s.names)), task.y.names
    shown = classes if len(classes) > 2 else [classes[0 if task.target.positive == 0 else 1]]
    labels = {"group": groups * len(shown), "class": [name for name in shown for _ in groups]}
    labels["attribute"] = group_name(task.sensitive_columns)
    sizes = np.bincount(task.labels("test")[1].codes, minlength=len(groups))
    _require(list(tables["groups"]["rows"]) == [*sizes] * len(shown), "groups.csv has other rows")
    models = {name: tables[name] for name in MODELS} | {"groups": tables["groups"].assign(**labels)}
    models["points"] = models["points"].astype({"seed": "Int64"})
    if (path / "rows.csv").exists():
        models["rows"] = _table(path / "rows.csv")
    shaped = tables["points"].query("in_dst and method != 'dst'")
    notes, setup = [SHAPED_BY_RUNS] if len(shaped) else [], Setup(*formats.setup_of(record))
    return StudyResult(task, options, curves, {}, scales, models, record, notes=notes, setup=setup)


def _curves(
    task: Task, notion: Notion, vertices: pd.DataFrame, costs: pd.DataFrame
) -> dict[str, Curve]:
    _require(sorted(costs.index) == ["dst", "lst"], "costs.csv lacks a limit")
    _require(costs["max_unfairness"].notna().all(), "costs.csv ends within a row")
    _require((costs["gap"] == notion.gap).all(), "costs.csv has another gap")
    utility, test = Utility.of("accuracy", task.y.names), task.perfect("test")
    curves, oracles = {}, Oracles(task, "test", notion, utility)
    trivial, n_rows = utility.trivial(test), int(test.rows.sum())
    for method, own in vertices.groupby("method", sort=False):
        _require(own["unfairness"].is_monotonic_increasing, "curves.csv is out of order")
        _require(own[[*COLUMNS, "protocol"]].notna().all(axis=None), "curves.csv has blanks")
        cost: Any = costs.loc["lst" if method == "lst" else "dst"]
        line = own[COLUMNS].to_numpy(np.float64).T
        best = Score(*(float(cost[f"best_{name}"]) for name in Score._fields))
        curves[str(method)] = Curve(
            str(method),
            notion,
            utility,
            line,
            best,
            float(cost["noise_floor"]),
            float(cost["unfairness"]),
            list(names_of(json.loads(str(cost["small_groups"])))),
            own["protocol"].iloc[0],
            Costs(_costs(line, cost), _cost(cost, "half_cost"), best, trivial, n_rows, []),
            oracles if method == "lst" else Classifiers(),
        )
    return curves


def _costs(line: np.ndarray, row: Any) -> np.ndarray:
    """As that format found them: from the curve's band, and none where the curve is unresolved."""
    knots, height, low, high = line[:, line[0] > row["unfairness"]]
    cost = line[1, -1] - height
    down = np.hypot(line[1, -1] - line[2, -1], high - height)
    up = np.hypot(line[3, -1] - line[1, -1], height - low)
    first = np.array([row["unfairness"], *_cost(row, "cost")])
    return np.column_stack([first, [knots, cost, np.maximum(cost - down, 0), cost + up]])


def _cost(row: Any, name: str) -> Cost:
    return Cost(*(float(row[name + end]) for end in ("", "_low", "_high")))


def _check_curves(task: Task, curves: dict[str, Curve], points: pd.DataFrame) -> None:
    methods = {"lst", *points["method"]}
    _require(set(curves) == methods, "curves.csv and points.csv differ in methods")
    dst, lst = curves["dst"], curves["lst"]
    levels = np.array([0, 0.5, 1]) * lst.best.unfairness
    exact: Any = lst.classifiers.exact_utility(levels)
    fits = np.allclose(lst.height_at(levels), exact, atol=2 * CHORD_ERROR)
    _require(fits, "the LST in curves.csv is not that of task.parquet")
    chosen, best = points[points["in_dst"]], dst.best
    commonest = np.bincount(task.y.codes[~task.rows("test")]).argmax()
    constant = np.mean(task.labels("test")[0].codes == commonest)
    others = chosen[
        ~np.isclose(chosen["unfairness"], best.unfairness, rtol=0, atol=1e-12)
        | ~np.isclose(chosen["accuracy"], best.utility)
    ]
    _require(len(others) < len(chosen), "the best classifier of costs.csv is not in points.csv")
    line = concave_fit(
        np.array([0, *others["unfairness"], best.unfairness]),
        np.array([constant, *others["accuracy"], best.utility]),
    )
    knots = np.union1d(line[0], dst.vertices[0])
    fits = np.allclose(dst.height_at(knots), np.interp(knots, *line), atol=1e-4)
    _require(fits, "the DST in curves.csv is not that of points.csv and task.parquet")


def _table(path: Path) -> pd.DataFrame:
    table = pd.read_csv(path, keep_default_na=False, na_values=[""], float_precision="round_trip")
    table = table.drop(columns="reduced", errors="ignore")
    return table.join(
        table.filter(like="accuracy").rename(columns=lambda n: n.replace("accuracy", "utility"))
    )


def _require(holds: Any, problem: str) -> None:
    if not holds:
        raise ValueError(problem)
