"""The paper's empirical claims, each judged by a statistic and its interval."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from ufate.metrics.intervals import ALPHA
from ufate.paper.claims import of_methods, of_models
from ufate.paper.claims.claim import Claim, NotRun
from ufate.results.study import StudyResult

CLAIMS = [*of_methods.claims(), *of_models.claims()]
COLUMNS = [
    *("claim", "section", "task", "statistic", "low", "high", "verdict", "measure"),
    *("accepted_low", "accepted_high", "paper_task", "reduced", "departures", "note"),
]


def claim_verdicts(
    studies: Mapping[str, StudyResult], tasks: Mapping[str, Mapping[str, str]]
) -> pd.DataFrame:
    """`tasks` says of each study which of the paper's tasks it is `of`, and its `departures`."""
    others, rows = {tasks[name]["of"]: study for name, study in studies.items()}, []
    for claim in CLAIMS:
        for paper_task in claim.tasks:
            row = {"claim": claim.text, "section": claim.section, "measure": claim.measure}
            row |= {"paper_task": paper_task, "task": paper_task, "reduced": "", "departures": ""}
            limits = dict(zip(("accepted_low", "accepted_high"), claim.accepted, strict=True))
            found = [
                {"task": name, "departures": tasks[name]["departures"]}
                | {"reduced": study.provenance["settings"].get("reduced", "")}
                | outcome(claim, study, others)
                for name, study in studies.items()
                if tasks[name]["of"] == paper_task
            ]
            absent = {"verdict": "not run", "note": "It needs this task."}
            rows += [row | limits | each for each in found or [absent]]
    return pd.DataFrame(rows, columns=COLUMNS)


def outcome(claim: Claim, study: StudyResult, others: Mapping[str, StudyResult]) -> dict[str, Any]:
    try:
        statistic = claim.test(study, others)
    except NotRun as lack:
        return {"verdict": "not run", "note": str(lack)}
    least, most = claim.accepted
    low, high = np.clip([statistic.low(ALPHA), statistic.high(ALPHA)], *claim.possible)
    verdict = "contradicted" if high < least or low > most else "unresolved"
    verdict = "supported" if least <= low and high <= most else verdict
    note = "Too few seeds, models or rows for an interval." if np.isnan([low, high]).any() else ""
    return {
        "statistic": statistic.value,
        "low": low,
        "high": high,
        "verdict": verdict,
        "note": note,
    }
