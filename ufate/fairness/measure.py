"""How unfairness is measured on a task, and a table of counts scored by that measure."""

from dataclasses import dataclass
from typing import Any, NamedTuple, Self

from ufate.checks import check_choice
from ufate.data.labels import Labels
from ufate.fairness.counts import (
    GAPS,
    Floats,
    accuracy_of,
    count_table,
    stratum_rates,
    unfairness_of,
)
from ufate.fairness.intervals import accuracy_interval, unfairness_interval
from ufate.fairness.notions import Strata, strata_of


class Score(NamedTuple):
    """With 95% intervals."""

    accuracy: float
    unfairness: float
    accuracy_low: float
    accuracy_high: float
    unfairness_low: float
    unfairness_high: float


@dataclass(frozen=True, eq=False)
class Measure:
    notion: str
    gap: str
    strata: Strata
    groups: tuple[Any, ...]

    @classmethod
    def of(cls, y: Labels, s: Labels, *, notion: str, gap: str, positive: int | None) -> Self:
        check_choice("gap", gap, GAPS)
        strata = strata_of(notion, y.names, positive)
        # Fails now, and not after the fitting, if the notion leaves no groups to compare.
        stratum_rates(count_table(y.codes, s.codes, y.codes, len(y.names), len(s.names)), strata)
        return cls(notion, gap, strata, s.names)

    def score(self, counts: Floats) -> Score:
        return Score(
            accuracy_of(counts),
            unfairness_of(counts, self.strata, self.gap),
            *accuracy_interval(counts),
            *unfairness_interval(counts, self.strata, self.gap),
        )
