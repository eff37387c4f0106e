"""The step that places a method's values of λ, with the settings that won its tuning."""

from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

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
    prepared = Task.load(task)
    options = Options(**scoring)
    trainer = Trainer(prepared, job_device(device), Path(source) if source else None)
    winners = set(read_areas(areas).query("chosen")["candidate"])
    winner = next(name for name in plan["candidates"] if name in winners)
    settings, probing = plan["candidates"][winner]
    reference = _chosen_reference(plan["references"], winners)

    utility = options.utility_of(prepared)
    perfect = prepared.perfect("validation")
    notions = _comparable_notions(options.notions_of(prepared), notion, perfect)
    constant_utility = max(
        utility.value(prepared.counts(np.full_like(prepared.y.codes, class_code), "validation"))
        for class_code in range(len(prepared.y.names))
    )

    def scored(lam: float, seed: int) -> Trial:
        seeded_reference = None if reference is None else reference | {"seed": seed}
        run = trainer.run(settings | {"lam": lam, "seed": seed}, probing, seeded_reference)
        counts = prepared.counts(run.decisions, "validation")
        gap = np.mean([compared.unfairness(counts) for compared in notions])
        return Trial(unfairness=float(gap), gain=utility.value(counts) - constant_utility)

    def trial(lam: float) -> Trial:
        gap, gain = np.mean([scored(lam, seed) for seed in plan["seeds"]], axis=0)
        log.info("λ = %s: a gap of %.4f, and %.4f over a constant", lam, gap, gain)
        return Trial(unfairness=gap, gain=gain)

    tried = lambda_search.search(trial, plan["start"], plan["trials"])
    header = storage.provenance({"plan": plan, "scoring": scoring, "code": code}, [task, *areas])
    header["search"] = {"task": task.parent.name, "method": method, "notion": notion}
    header["caveats"] = list(_caveats(notions, perfect))
    header["lambdas"] = lambda_search.spread(tried, plan["points"])
    rows = [(lam, result.unfairness, result.gain) for lam, result in tried.items()]
    table = pd.DataFrame(rows, columns=["lam", "validation_unfairness", "validation_gain"])
    storage.write_table(out, table, header)


def _chosen_reference(references: dict[str, Any], winners: set[str]) -> dict[str, Any] | None:
    """The settings of the reference whose features the method takes, if it takes any."""
    if not references:
        return None
    names = [name for name in references if name in winners]
    if not names:  # the reference was not tuned, so only one is offered
        names = list(references)
    return references[names[0]]


def _comparable_notions(offered: Iterable[Notion], name: str, perfect: Counts) -> list[Notion]:
    """The named notion on the validation rows, or all of them for a method that takes none."""
    notions = [notion.on(perfect) for notion in offered if name in (notion.name, ANY_NOTION)]
    if not all(notion.compared(perfect).any() for notion in notions):
        raise ValueError(
            f"Under {name!r} the validation rows have no two groups to compare, so λ cannot be "
            "placed. Raise split.validation, or merge groups."
        )
    return notions


def _caveats(notions: list[Notion], perfect: Counts) -> Iterator[str]:
    """The validation rows are few, so their gap may be of other groups than the test rows'."""
    for notion in notions:
        left_out = notion.left_out(perfect)
        if left_out:
            yield f"The validation gap leaves out {listing(left_out)}, with {notion.too_few}."
        small = notion.small_groups(perfect)
        if small:
            yield f"The validation gap is noisy, since it counts very few rows of {listing(small)}."
