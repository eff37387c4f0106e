"""Where a model lies in the plane of the paper's Fig. 1a."""

from typing import NamedTuple

from ufate.fairness.measure import Score
from ufate.frontier.tradeoff import Tradeoff

PRECISION = 1e-6  # of the programme behind the exact curve


class Verdict(NamedTuple):
    region: str  # possible, extra-data, impossible or unresolved
    uncertain: bool  # the model's intervals reach the band of the curve that bounds its region


def region_of(model: Score, dst: Tradeoff, lst: Tradeoff) -> Verdict:
    if model.unfairness < dst.resolved_from:
        return Verdict("unresolved", True)
    if model.accuracy <= dst.accuracy_at(model.unfairness) + PRECISION:
        return Verdict("possible", model.accuracy_high > dst.interval_at(model.unfairness_low).low)
    region, below = "extra-data", dst
    if model.accuracy > lst.accuracy_at(model.unfairness) + PRECISION:
        region, below = "impossible", lst
    return Verdict(region, model.accuracy_low <= below.interval_at(model.unfairness_high).high)
