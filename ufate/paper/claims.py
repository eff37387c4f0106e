"""A claim of the paper's, and its verdict from a statistic and its interval."""

import math
from collections.abc import Callable, Iterable, Mapping
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from ufate.metrics.intervals import ALPHA
from ufate.paper.bounds import Statistic
from ufate.results.study import StudyResult

Range = tuple[float, float]

MEDIAN = "(median over the three notions)"
COLUMNS = [
    "claim",
    "section",
    "task",
    "statistic",
    "low",
    "high",
    "verdict",
    "measure",
    "accepted_low",
    "accepted_high",
    "paper_task",
    "reduced",
    "departures",
    "note",
    "finding",
    "by_construction",
]


class NotRun(Exception):
    """The results lack something that the test needs, which the message names."""


class Claim(NamedTuple):
    section: str
    tasks: tuple[str, ...]  # the paper's, on each of which it is tested
    text: str
    measure: str  # what the statistic is
    accepted: Range  # its values at which the claim holds
    # It is given the task's study, and all the studies by the paper's task.
    test: Callable[[StudyResult, Mapping[str, StudyResult]], Statistic]
    possible: Range = (-math.inf, math.inf)  # the values that the statistic can take
    finding: str = ""  # claims that say the same thing share this, and are counted once
    by_construction: bool = False  # whether it would hold on any data


def at_least(bound: float) -> Range:
    return bound, math.inf


def at_most(bound: float) -> Range:
    return -math.inf, bound


def about(figure: float) -> Range:
    """Where the paper gives a round number, we accept anything within 25% of it."""
    return round(0.75 * figure, 6), round(1.25 * figure, 6)


def check_notion(study: StudyResult, notion: str) -> None:
    if notion not in study.curves:
        raise NotRun(f"It needs the notion {notion}.")


def claim_verdicts(
    claims: Iterable[Claim], studies: Mapping[str, StudyResult], tasks: Mapping[str, Any]
) -> pd.DataFrame:
    """`tasks` says of each study which of the paper's tasks it is `of`, and its `departures`."""
    by_paper_task = {tasks[name]["of"]: study for name, study in studies.items()}
    rows = []
    for claim in claims:
        for paper_task in claim.tasks:
            untested = _untested_row(claim, paper_task)
            names = [name for name in studies if tasks[name]["of"] == paper_task]
            if not names:
                rows.append(untested)
            for name in names:
                about_task = {
                    "task": name,
                    "departures": tasks[name]["departures"],
                    "reduced": studies[name].setup.reduced or "",
                }
                rows.append(untested | about_task | outcome(claim, studies[name], by_paper_task))
    return pd.DataFrame(rows, columns=COLUMNS)


def _untested_row(claim: Claim, paper_task: str) -> dict[str, Any]:
    accepted_low, accepted_high = claim.accepted
    return {
        "claim": claim.text,
        "section": claim.section,
        "measure": claim.measure,
        "finding": claim.finding or claim.text,
        "by_construction": claim.by_construction,
        "accepted_low": accepted_low,
        "accepted_high": accepted_high,
        "paper_task": paper_task,
        "task": paper_task,
        "reduced": "",
        "departures": "",
        "verdict": "not run",
        "note": "It needs this task.",
    }


def outcome(
    claim: Claim, study: StudyResult, by_paper_task: Mapping[str, StudyResult]
) -> dict[str, Any]:
    try:
        statistic = claim.test(study, by_paper_task)
    except NotRun as error:
        return {"verdict": "not run", "note": str(error)}
    accepted_low, accepted_high = claim.accepted
    low, high = np.clip([statistic.low(ALPHA), statistic.high(ALPHA)], *claim.possible)
    if accepted_low <= low and high <= accepted_high:
        verdict = "supported"
    elif high < accepted_low or low > accepted_high:
        verdict = "contradicted"
    else:
        verdict = "unresolved"
    note = "Too few seeds, models or rows for an interval." if np.isnan([low, high]).any() else ""
    return {
        "statistic": statistic.value,
        "low": low,
        "high": high,
        "verdict": verdict,
        "note": note,
    }
