"""The steps from tuning's candidates to an overlay of each method's best settings and its λ."""

import json
from collections.abc import Iterator, Sequence
from pathlib import Path

import pandas as pd
import yaml

from ufate import storage
from ufate.frontier.dst import Frontier
from ufate.frontier.options import Options
from ufate.inputs.task import Task
from ufate.paper.comparison import MethodCurves
from ufate.pipeline.command import File, Files, Json, Text
from ufate.pipeline.plan import Config
from ufate.pipeline.steps.summarise import stored_runs
from ufate.pipeline.tuning_plan import OVERLAY_START
from ufate.posterior.model import Posterior

TRIAL_COLUMNS = ["task", "method", "notion", "lam", "validation_unfairness", "validation_gain"]


def validate(
    task: File, posterior: File, out: File, scoring: Json, code: Text, predictions: Files
) -> None:
    """A method's candidates → the area between each one's curve and the DST, on validation rows."""
    frontier = Frontier.solve(Task.load(task), Options(**scoring), Posterior.load(posterior))
    runs = stored_runs(predictions)
    rows = []
    for notion, rules in frontier.rules.items():
        floor = rules.tradeoff("validation").resolved_from
        curves = MethodCurves(rules.path, runs, "validation", floor, blocks=0)
        rows += [(name, notion, curves.area_to_dst(name)) for name in curves.methods]
    table = pd.DataFrame(rows, columns=["candidate", "notion", "area_to_dst"])
    header = storage.provenance({"scoring": scoring, "code": code}, [task, posterior, *predictions])
    storage.write_table(out, table.assign(task=task.parent.name), header)


def read_areas(files: Sequence[Path]) -> pd.DataFrame:
    """Marks as `chosen` each method's candidate with the least mean area over tasks and notions."""
    areas = pd.concat([storage.read_table(path)[0] for path in files], ignore_index=True)
    areas["method"] = areas["candidate"].str.rpartition("+")[0]
    areas["mean_area"] = areas.groupby("candidate")["area_to_dst"].transform("mean")
    winners = areas.loc[areas.groupby("method")["mean_area"].idxmin(), "candidate"]
    return areas.assign(chosen=areas["candidate"].isin(winners))


def choose(
    table: File, trials: File, overlay: File, candidates: Json, budget: Json, files: Files
) -> None:
    """`files` has every method's areas, and every search for λ."""
    areas = read_areas([path for path in files if path.name == "areas.parquet"])
    changes_of = {name: changes for name, (_, changes) in candidates.items()}
    areas["settings"] = [json.dumps(changes_of[name]) for name in areas["candidate"]]
    areas = areas.sort_values(["method", "mean_area", "task", "notion"])
    first_columns = ["method", "settings", "chosen", "mean_area", "task", "notion"]
    storage.write_csv(table, areas[[*first_columns, *areas.columns.drop(first_columns)]])

    tried, searches = _read_searches([path for path in files if path.name != "areas.parquet"])
    storage.write_csv(trials, tried)

    text = yaml.safe_dump(_overlay(areas, searches), default_flow_style=None) + _caveats(searches)
    record = "".join(f"# {line}".rstrip() + "\n" for line in _record(areas, tried, budget))
    storage.write_text(overlay, f"{OVERLAY_START}{text}\n{record}")
    print(f"{text}\nTo use them, add {overlay} to --configfile, after your own.")


def _read_searches(files: Sequence[Path]) -> tuple[pd.DataFrame, list[storage.Header]]:
    """A row for each λ that was tried, and the header of each search."""
    rows = []
    headers = []
    for path in files:
        table, header = storage.read_table(path)
        rows += [row | header["search"] for row in table.to_dict("records")]
        headers.append(header)
    return pd.DataFrame(rows, columns=TRIAL_COLUMNS), headers


def _overlay(areas: pd.DataFrame, searches: list[storage.Header]) -> Config:
    """Each method's winning settings, and each task's values of λ."""
    winners = areas[areas["chosen"]]
    method_settings = {}
    for method, settings in zip(winners["method"], winners["settings"], strict=True):
        method_settings[method] = json.loads(settings)
    task_settings: Config = {}
    for header in searches:
        search = header["search"]
        by_method = task_settings.setdefault(search["task"], {"lambdas": {}})["lambdas"]
        by_notion = by_method.setdefault(search["method"], {})
        by_notion[search["notion"]] = header["lambdas"]
    return {"method_settings": method_settings, "task_settings": task_settings}


def _caveats(searches: list[storage.Header]) -> str:
    """As YAML comments. Every method's search gives the same ones, so each is written once."""
    lines = []
    for header in searches:
        search = header["search"]
        for caveat in header["caveats"]:
            line = f"# {search['task']}, {search['notion']}: {caveat}\n"
            if line not in lines:
                lines.append(line)
    return "".join(lines)


def _record(areas: pd.DataFrame, tried: pd.DataFrame, budget: Config) -> Iterator[str]:
    """All that was tried, so that the overlay alone can be checked."""
    yield "All of it was chosen on the validation rows. No test score was looked at."
    yield f"The candidates ran with {json.dumps(budget)}."
    yield ""
    yield "Each candidate's mean area to the DST. The first of a method's won."
    by_method = areas.drop_duplicates("candidate").groupby("method")
    most = by_method.size().max()
    for method, rows in by_method:
        if len(rows) < most:
            yield f"  {method}, with only {len(rows)} of {most}: give it a larger grid"
        else:
            yield f"  {method}"
        for area, settings in zip(rows["mean_area"], rows["settings"], strict=True):
            yield f"    {area:8.4f}  {settings}"
    yield ""
    yield "The values of λ that the search tried with the winner, and the gap of each."
    for names, rows in tried.groupby(["task", "method", "notion"]):
        pairs = zip(rows["lam"], rows["validation_unfairness"], strict=True)
        yield f"  {', '.join(map(str, names))}"
        yield "    " + ", ".join(f"{lam:.12g}: {gap:.3f}" for lam, gap in pairs)
