"""The step that places a method's values of λ, with the settings that won its tuning."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd

from ufate import storage
from ufate.checks import listing
from ufate.frontier.options import Options
from ufate.inputs.task import Task
from ufate.methods.device import job_device
from ufate.metrics.counts import Counts
from ufate.metrics.definitions import ANY_NOTION
from ufate.metrics.notion import Notion
from ufate.pipeline import lambda_search
from ufate.pipeline.command import File, Files, Json, Text, log
from ufate.pipeline.in_process import Trainer
from ufate.pipeline.lambda_search import Trial
from ufate.pipeline.steps.tune import read_areas


def search(
    task: File,
    out: File,
    method: Text,
    notion: Text,
    source: Text,
    plan: Json,
    scoring: Json,
    code: Text,
    areas: Files,
    device: str = "auto",
) -> None:
    """`source` names an image task's pixels or features, and is empty for a table."""
    loaded, options = Task.load(task), Options(**scoring)
    trainer = Trainer(loaded, job_device(device), Path(source) if source else None)
    winners = set(read_areas(areas).query("chosen")["candidate"])
    winner = next(name for name in plan["candidates"] if name in winners)
    settings, probing = plan["candidates"][winner]
    # A reference that is not tuned is the only one that is offered.
    references = [each for name, each in plan["references"].items() if name in winners]
    references = references or list(plan["references"].values())

    utility, perfect = options.utility_of(loaded), loaded.perfect("validation")
    notions = [
        each.on(perfect) for each in options.notions_of(loaded) if notion in (each.name, ANY_NOTION)
    ]
    if not all(each.compared(perfect).any() for each in notions):
        raise ValueError(
            f"Under {notion!r} the validation rows have no two groups to compare, so λ cannot be "
            "placed. Raise split.validation, or merge groups."
        )
    constant = max(
        utility.value(loaded.counts(np.full_like(loaded.y.codes, code), "validation"))
        for code in range(len(loaded.y.names))
    )

    def scored(lam: float, seed: int) -> Trial:
        reference = references[0] | {"seed": seed} if references else None
        run = trainer.run(settings | {"lam": lam, "seed": seed}, probing, reference)
        counts = loaded.counts(run.decisions, "validation")
        gap = np.mean([each.unfairness(counts) for each in notions])
        return Trial(float(gap), utility.value(counts) - constant)

    def trial(lam: float) -> Trial:
        mean = Trial(*np.mean([scored(lam, seed) for seed in plan["seeds"]], axis=0))
        log.info("λ = %s: a gap of %.4f, and %.4f over a constant", lam, *mean)
        return mean

    tried = lambda_search.search(trial, plan["start"], plan["trials"])
    header = storage.provenance({"plan": plan, "scoring": scoring, "code": code}, [task, *areas])
    header["search"] = {"task": task.parent.name, "method": method, "notion": notion}
    header["caveats"] = [text for each in notions for text in _caveats(each, perfect)]
    header["lambdas"] = lambda_search.spread(tried, plan["points"])
    rows = [(lam, *each) for lam, each in tried.items()]
    table = pd.DataFrame(rows, columns=["lam", "validation_unfairness", "validation_gain"])
    storage.write_table(out, table, header)


def _caveats(notion: Notion, perfect: Counts) -> Iterator[str]:
    """The validation rows are few, so their gap may be of other groups than the test rows'."""
    if left_out := notion.left_out(perfect):
        yield f"The validation gap leaves out {listing(left_out)}, with {notion.too_few}."
    if small := notion.small_groups(perfect):
        yield f"The validation gap is noisy, since it counts very few rows of {listing(small)}."
