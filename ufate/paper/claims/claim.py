"""What a claim of the paper's is, for its test."""

import math
from collections.abc import Callable, Mapping
from typing import NamedTuple

from ufate.paper.bounds import Statistic
from ufate.results.study import StudyResult


class NotRun(Exception):
    """The results lack something that the test needs, which the message names."""


class Claim(NamedTuple):
    section: str
    tasks: tuple[str, ...]  # the paper's, on each of which it is tested
    text: str
    measure: str  # what the statistic is
    accepted: tuple[float, float]  # its values at which the claim holds
    test: Callable[
        [StudyResult, Mapping[str, StudyResult]], Statistic
    ]  # of one study, beside the others
    possible: tuple[float, float] = (-math.inf, math.inf)  # the values that the statistic can take


def at_least(bound: float) -> tuple[float, float]:
    return bound, math.inf


def at_most(bound: float) -> tuple[float, float]:
    return -math.inf, bound


def about(figure: float) -> tuple[float, float]:
    """A rounded figure is taken to hold within a quarter of itself."""
    return round(0.75 * figure, 6), round(1.25 * figure, 6)


def check_notion(study: StudyResult, notion: str) -> None:
    if notion not in study.curves:
        raise NotRun(f"It needs the notion {notion}.")
