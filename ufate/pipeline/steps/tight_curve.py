"""The step that gives a pretrained model the tight DST of its own features."""

import pandas as pd

from ufate import storage
from ufate.frontier.dst import Frontier
from ufate.frontier.options import Options
from ufate.inputs.builder import with_embeddings
from ufate.inputs.task import Task
from ufate.pipeline.command import File, Int, Json, Text
from ufate.posterior.crossfit import FitSettings


def tight_curve(
    task: File, features: File, out: File, scoring: Json, seed: Int, code: Text, jobs: int = 1
) -> None:
    """A pretrained model's features → the test scores of its rules, for each notion."""
    own, rows = Task.load(task), []
    arrays, outcome = storage.read_arrays(features)
    if not outcome["failure"]:
        embedded = with_embeddings(own, arrays["features"][own.image_rows])
        frontier = Frontier.fit(embedded, Options(**scoring), FitSettings(seed, jobs), scenarios=())
        for name, rules in frontier.rules.items():
            path, notion = rules.path, rules.path.notion.on(rules.counts(1, "test"))
            for index in filter(None, path.chosen):  # without the constant
                score = notion.score(rules.counts(index, "test"), path.utility)
                tolerance = path.rules[index].unfairness
                rows.append({"notion": name, **score._asdict(), "tolerance": tolerance})
    settings = {"scoring": scoring, "seed": seed, "code": code}
    storage.write_table(out, pd.DataFrame(rows), storage.provenance(settings, [task, features]))
