"""The steps from tuning's candidates to an overlay of each method's best."""

import json

import pandas as pd
import yaml

from ufate import storage
from ufate.frontier.dst import Frontier
from ufate.frontier.options import Options
from ufate.inputs.task import Task
from ufate.paper.comparison import MethodCurves
from ufate.pipeline.command import File, Files, Json, Text
from ufate.pipeline.steps.summarise import stored_runs
from ufate.posterior.model import Posterior


def validate(
    task: File, posterior: File, out: File, scoring: Json, code: Text, predictions: Files
) -> None:
    """Each candidate's area to the DST, on the validation rows."""
    frontier = Frontier.solve(Task.load(task), Options(**scoring), Posterior.load(posterior))
    runs, rows = stored_runs(predictions), []
    for notion, rules in frontier.rules.items():
        floor = rules.tradeoff("validation").resolved_from
        curves = MethodCurves(rules.path, runs, "validation", floor, blocks=0)
        rows += [(name, notion, curves.area_to_dst(name)) for name in curves.methods]
    table = pd.DataFrame(rows, columns=["candidate", "notion", "area_to_dst"])
    header = storage.provenance({"scoring": scoring, "code": code}, [task, posterior, *predictions])
    storage.write_table(out, table, header)


def choose(table: File, overlay: File, candidates: Json, files: Files) -> None:
    """The least area wins, as a mean over the tasks and notions."""
    areas = pd.concat(storage.read_table(path)[0].assign(task=path.parent.name) for path in files)
    choices = pd.DataFrame.from_dict(candidates, "index", columns=["method", "settings"])
    choices["mean_area"] = areas.groupby("candidate")["area_to_dst"].mean()
    choices["chosen"] = choices.index.isin(choices.groupby("method")["mean_area"].idxmin())
    best = choices[choices["chosen"]].set_index("method")["settings"].to_dict()
    choices["settings"] = choices["settings"].map(json.dumps)
    found = areas.join(choices, on="candidate").sort_values(
        ["method", "mean_area", "task", "notion"]
    )
    first = ["method", "settings", "chosen", "mean_area", "task", "notion"]
    storage.write_csv(table, found[[*first, *found.columns.drop(first)]])
    text = yaml.safe_dump({"method_settings": best}, default_flow_style=None)
    storage.write_text(overlay, f"# Each method's best settings, by the validation rows.\n{text}")
    print(f"{text}\nTo use them, add {overlay} to --configfile, after your own.")
