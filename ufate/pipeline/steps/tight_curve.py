"""The step that gives a pretrained model the tight DST of its own features."""

from typing import Any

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
    prepared = Task.load(task)
    arrays, outcome = storage.read_arrays(features)
    rows = []
    if not outcome["failure"]:
        embedded = with_embeddings(prepared, arrays["features"][prepared.image_rows])
        fit_settings = FitSettings(seed=seed, n_jobs=jobs)
        frontier = Frontier.fit(embedded, Options(**scoring), fit_settings, scenarios=())
        rows = _test_scores(frontier)
    settings = {"scoring": scoring, "seed": seed, "code": code}
    storage.write_table(out, pd.DataFrame(rows), storage.provenance(settings, [task, features]))


def _test_scores(frontier: Frontier) -> list[dict[str, Any]]:
    """A row for each notion and each of its chosen rules."""
    rows = []
    for name, rules in frontier.rules.items():
        path = rules.path
        notion = path.notion.on(rules.counts(1, "test"))
        for index in path.chosen:
            if index == 0:  # the constant rule
                continue
            score = notion.score(rules.counts(index, "test"), path.utility)
            tolerance = path.rules[index].unfairness
            rows.append({"notion": name, **score._asdict(), "tolerance": tolerance})
    return rows
