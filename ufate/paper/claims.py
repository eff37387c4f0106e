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
    *("claim", "section", "task", "statistic", "low", "high", "verdict", "measure"),
    *("accepted_low", "accepted_high", "paper_task", "reduced", "departures", "note"),
    *("finding", "by_construction"),
]


class NotRun(Exception):
    """The results lack something that the test needs, which the message names."""


class Claim(NamedTuple):
    section: str
    tasks: tuple[str, ...]  # the paper's, on each of which it is tested
    text: str
    measure: str  # what the statistic is
    accepted: Range  # its values at which the claim holds
    test: Callable[[StudyResult, Mapping[str, StudyResult]], Statistic]  # a study, and the others
    possible: Range = (-math.inf, math.inf)  # the values that the statistic can take
    finding: str = ""  # what it has in common with other claims that say the same
    by_construction: bool = False  # whether it would hold on any data


def at_least(bound: float) -> Range:
    return bound, math.inf


def at_most(bound: float) -> Range:
    return -math.inf, bound


def about(figure: float) -> Range:
    """A rounded figure is taken to hold within a quarter of itself."""
    return round(0.75 * figure, 6), round(1.25 * figure, 6)


def check_notion(study: StudyResult, notion: str) -> None:
    if notion not in study.curves:
        raise NotRun(f"It needs the notion {notion}.")


def claim_verdicts(
    claims: Iterable[Claim], studies: Mapping[str, StudyResult], tasks: Mapping[str, Any]
) -> pd.DataFrame:
    """`tasks` says of each study which of the paper's tasks it is `of`, and its `departures`."""
    others, rows = {tasks[name]["of"]: study for name, study in studies.items()}, []
    for claim in claims:
        for paper_task in claim.tasks:
            row: dict[str, Any] = {
                "claim": claim.text,
                "section": claim.section,
                "measure": claim.measure,
                "finding": claim.finding or claim.text,
                "by_construction": claim.by_construction,
            }
            row |= {"paper_task": paper_task, "task": paper_task, "reduced": "", "departures": ""}
            limits = dict(zip(("accepted_low", "accepted_high"), claim.accepted, strict=True))
            found = [
                {"task": name, "departures": tasks[name]["departures"]}
                | {"reduced": study.setup.reduced or ""}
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
    bounded = {"statistic": statistic.value, "low": low, "high": high}
    return bounded | {"verdict": verdict, "note": note}
