"""Where a model lies in the plane of the paper's Fig. 1a."""

from typing import NamedTuple, Protocol

from ufate.fairness.intervals import Interval
from ufate.fairness.measure import Score

ROUNDING = 1e-6
SAG = 1e-4  # how far the lines between the exact curve's vertices may lie below it


class Limit(Protocol):
    @property
    def resolved_from(self) -> float: ...
    def accuracy_at(self, unfairness: float) -> float: ...
    def interval_at(self, unfairness: float) -> Interval: ...


class Verdict(NamedTuple):
    region: str  # possible, extra-data, impossible or unresolved
    uncertain: bool  # the model's intervals reach the band of the curve that bounds its region


def region_of(model: Score, dst: Limit, lst: Limit) -> Verdict:
    if model.unfairness < dst.resolved_from:
        return Verdict("unresolved", True)
    if model.accuracy <= dst.accuracy_at(model.unfairness) + ROUNDING:
        return Verdict("possible", model.accuracy_high > dst.interval_at(model.unfairness_low).low)
    region, below = "extra-data", dst
    if model.accuracy > lst.accuracy_at(model.unfairness) + SAG + ROUNDING:
        region, below = "impossible", lst
    return Verdict(region, model.accuracy_low <= below.interval_at(model.unfairness_high).high)
