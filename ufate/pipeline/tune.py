"""The steps from tuning's candidates to an overlay of each method's best."""

import json

import pandas as pd
import yaml

from ufate.core import storage
from ufate.core.checks import recorded_warnings
from ufate.core.task import Task
from ufate.limits.data_space import FairRules
from ufate.limits.options import Options
from ufate.limits.posterior.model import Posterior
from ufate.pipeline.command import File, Files, Settings
from ufate.pipeline.summarise import stored_runs
from ufate.study.comparison import Curves


def judge(task: File, posterior: File, out: File, settings: Settings, predictions: Files) -> None:
    """Each candidate's area to the DST, on the validation rows."""
    own, options, runs = Task.load(task), Options(**settings["scoring"]), stored_runs(predictions)
    fitted, rows = Posterior.load(posterior), []
    for notion in options.notions_of(own):
        rules = FairRules.fit(own, fitted, notion, options.utility_of(own))
        with recorded_warnings(show=False):  # of small groups, which the study will name
            floor = rules.tradeoff("validation").resolved_from
        curves = Curves(rules.ladder, runs, "validation", floor, blocks=0)
        rows += [(name, notion.name, curves.area_to_dst(name)) for name in curves.methods]
    table = pd.DataFrame(rows, columns=["candidate", "notion", "area_to_dst"])
    storage.write_table(out, table, storage.provenance(settings, [task, posterior, *predictions]))


def choose(table: File, overlay: File, settings: Settings, files: Files) -> None:
    """The least area wins, as a mean over the tasks and notions."""
    areas = pd.concat(storage.read_table(path)[0].assign(task=path.parent.name) for path in files)
    choices = pd.DataFrame.from_dict(settings["choices"], "index", columns=["method", "settings"])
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
