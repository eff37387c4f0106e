"""A notion of fairness: the strata in which groups' rates should agree, and how they compare."""

from dataclasses import dataclass, replace
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from ufate.checks import check_choice, check_whole
from ufate.metrics.counts import Counts
from ufate.metrics.definitions import NOTIONS
from ufate.metrics.intervals import ALPHA, Floats, Interval, Rates, difference_bounds, ratio_bounds
from ufate.metrics.labels import Labels, check_has_positive, group_name
from ufate.metrics.utility import Utility

Mask = NDArray[np.bool_]

# Each gap, as a rising function of how far apart the pairs of groups are: [pair, ...] → [...].
GAPS = {
    "max": lambda apart: apart.max(axis=0),
    "mean": lambda apart: apart.mean(axis=0),
    "std": lambda apart: np.sqrt((apart**2).mean(axis=0) / 2),
    "ratio": lambda apart: apart.max(axis=0),
}
MIN_RELIABLE_ROWS = 30  # with fewer rows, a rate can be off by more than 18 points
FLOOR_DRAWS = 2000


class AccuracyScore(NamedTuple):
    """With 95% intervals."""

    accuracy: float
    unfairness: float
    accuracy_low: float
    accuracy_high: float
    unfairness_low: float
    unfairness_high: float


class Score(NamedTuple):
    """With the utility too."""

    accuracy: float
    unfairness: float
    accuracy_low: float
    accuracy_high: float
    unfairness_low: float
    unfairness_high: float
    utility: float
    utility_low: float
    utility_high: float


class Pair(NamedTuple):
    """Two groups' rates of a decision, among those of some true classes."""

    among: Any  # a class's label, "all" or "negative"
    decision: Any
    errs: bool | None  # whether that decision is an error there, if the class settles it
    lower_group: Any
    lower_rate: float
    higher_group: Any
    higher_rate: float


class Comparison(NamedTuple):
    """The groups that are compared in one stratum, and their rates [group, decision]."""

    stratum: int
    groups: np.ndarray
    rates: Rates


def strata_of(notion: str, classes: tuple[Any, ...], positive: int | None) -> Mask:
    """One row a stratum, marking the true classes whose rows belong to it."""
    check_choice("notion", notion, NOTIONS)
    kind = NOTIONS[notion].strata
    if kind == "all":
        return np.ones((1, len(classes)), dtype=bool)
    if kind == "each":
        return np.eye(len(classes), dtype=bool)
    check_has_positive(f"The notion {notion!r}", classes, positive)
    return (np.arange(len(classes))[None] == positive) == (kind == "positive")


@dataclass(frozen=True, eq=False)
class Notion:
    name: str
    gap: str
    strata: Mask  # [stratum, class]
    classes: tuple[Any, ...]
    groups: tuple[Any, ...]
    positive: int | None
    reference: int | None  # the group that each other is compared with; else all pairs are
    kept: Mask  # [stratum, group]: whether the group has rows enough to count in the gap
    min_group: int

    @classmethod
    def of(
        cls,
        name: str,
        y: Labels,
        s: Labels,
        *,
        positive: int | None,
        gap: str = "max",
        reference: Any = None,
        min_group: int,
    ) -> Self:
        """If `min_group` would leave no groups to compare, it is not applied."""
        check_whole(0, min_group=min_group)
        check_choice("gap", gap, GAPS)
        if gap == "ratio":
            check_has_positive("The gap 'ratio'", y.names, positive)
        if reference is not None:
            check_choice("The reference group", reference, s.names)
            reference = s.names.index(reference)
        strata = strata_of(name, y.names, positive)
        perfect = Counts.of(y, s, y.codes)
        kept = strata @ perfect.rows >= max(min_group, 1)
        notion = cls(name, gap, strata, y.names, s.names, positive, reference, kept, min_group)
        if not notion.compared(perfect).any():
            notion = replace(notion, kept=strata @ perfect.rows > 0, min_group=0)
        notion.comparisons(perfect)  # fails now, and not after the fitting
        return notion

    @property
    def is_symmetric(self) -> bool:
        """Whether it is the same whichever class is the positive one."""
        return NOTIONS[self.name].strata in ("all", "each") and self.gap != "ratio"

    @property
    def is_convex(self) -> bool:
        """Whether a random mixture of two classifiers is as fair as the line between them."""
        return self.gap != "ratio"

    @property
    def decisions(self) -> Mask:
        """Those whose rates are compared."""
        positive_alone = self.gap == "ratio" or NOTIONS[self.name].strata == "negative"
        return (np.arange(len(self.classes)) == self.positive) | (not positive_alone)

    def sizes(self, counts: Counts) -> Floats:
        """The rows in each [stratum, group]."""
        return self.strata @ counts.rows

    def compared(self, counts: Counts) -> Mask:
        """[stratum, group]. A group with no row has no rate, and one group has no gap."""
        present = (self.sizes(counts) > 0) & self.kept
        if self.reference is not None:
            present &= present[:, [self.reference]]
        return present & (present.sum(axis=1, keepdims=True) > 1)

    def comparisons(self, counts: Counts) -> list[Comparison]:
        compared = self.compared(counts)
        if not compared.any():
            raise ValueError(
                f"Unfairness under {self.name!r} is undefined here: each class that the notion "
                "conditions on has rows in one group only, so there is nothing to compare. Leave "
                "the notion out, or merge groups."
            )
        return [
            Comparison(index, np.flatnonzero(own), counts.rates(self.strata[index]).take(own))
            for index, own in enumerate(compared)
            if own.any()
        ]

    def pairs(self, groups: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """As places in `groups`. A ratio is the first's rate over the second's."""
        if self.reference is not None:
            others = np.flatnonzero(groups != self.reference)
            return others, np.repeat(np.flatnonzero(groups == self.reference), len(others))
        one, other = np.triu_indices(len(groups), 1)
        return (np.r_[one, other], np.r_[other, one]) if self.gap == "ratio" else (one, other)

    def unfairness(self, counts: Counts) -> float:
        comparisons = self.comparisons(counts.without_design)
        return float(self._over_strata([self._gap(c.rates.values, c.groups) for c in comparisons]))

    def interval(self, counts: Counts) -> Interval:
        """From intervals on the pairs of groups, where a bootstrap would be biased.

        Noise in any pair can inflate a gap, so the lower bound holds for all pairs at once. The
        upper one only has to hold for the pairs that truly differ, so it needs no such correction.
        """
        comparisons = self.comparisons(counts)
        n_tests = self._n_tests(comparisons)
        gap = GAPS[self.gap]
        lows = [gap(self.pair_bounds(each, ALPHA / n_tests)[0]).max() for each in comparisons]
        highs = np.array([gap(self.pair_bounds(each, ALPHA)[1]).max() for each in comparisons])
        gaps = np.array([self._gap(each.rates.values, each.groups) for each in comparisons])
        # Strata share no rows, so in a mean their margins add in quadrature.
        in_mean = gaps.mean() + np.linalg.norm(highs - gaps) / len(gaps)
        high = highs.max() if self.gap == "ratio" else in_mean
        return Interval(float(self._over_strata(lows)), min(float(high), 1.0))

    def pair_bounds(self, comparison: Comparison, alpha: float) -> tuple[Floats, Floats]:
        """On how far apart each pair is: [pair, compared decision]."""
        pairs = self.pairs(comparison.groups)
        rates = Rates(*(each[:, self.decisions] for each in comparison.rates))
        if self.gap != "ratio":
            return difference_bounds(rates, *pairs, alpha)
        low, high = ratio_bounds(rates, *pairs, alpha)
        return np.maximum(1 - high, 0), np.maximum(1 - low, 0)

    def widest_pair(self, counts: Counts) -> Pair:
        """The two groups that most surely differ, or if none does, that differ most."""
        comparisons, candidates = self.comparisons(counts), []
        shown = np.flatnonzero(self.decisions)
        if len(self.classes) == 2:  # either decision says it all
            shown = np.array([1 if self.positive is None else self.positive])
        for each in comparisons:
            columns = np.searchsorted(np.flatnonzero(self.decisions), shown)
            sure = self.pair_bounds(each, ALPHA / self._n_tests(comparisons))[0][:, columns]
            one, other = self.pairs(each.groups)
            rates = each.rates.values[:, shown]
            apart = rates[other] - rates[one]
            merit = np.where(sure > 0, 1 + sure, np.abs(apart) if self.is_convex else apart)
            pair, column = np.unravel_index(merit.argmax(), merit.shape)
            places = sorted((one[pair], other[pair]), key=lambda place: rates[place, column])
            ends = [
                (group_name(self.groups[each.groups[p]]), float(rates[p, column])) for p in places
            ]
            candidates.append((merit.max(), each.stratum, shown[column], ends))
        _, stratum, decision, (lower, higher) = max(candidates, key=lambda each: each[0])
        kind, classes = NOTIONS[self.name].strata, self.strata[stratum]
        among = kind if classes.sum() > 1 else self.classes[classes.argmax()]
        errs = None if kind == "all" else not classes[decision]
        return Pair(among, self.classes[decision], errs, *lower, *higher)

    def score(self, counts: Counts, utility: Utility) -> Score:
        intervals = *counts.accuracy_interval(), *self.interval(counts)
        utilities = utility.value(counts), *utility.interval(counts)
        return Score(counts.accuracy, self.unfairness(counts), *intervals, *utilities)

    def gradient(self, counts: Counts) -> Floats:
        """Of the unfairness, in the rates [stratum, group, decision]."""
        found, step = np.zeros((*self.kept.shape, len(self.classes))), 1e-7
        comparisons = self.comparisons(counts.without_design)
        gaps = np.array([self._gaps(each.rates.values, each.groups) for each in comparisons])
        worst = np.arange(len(gaps)) == gaps.max(axis=1).argmax()
        shares = np.full(len(gaps), 1 / len(gaps)) if self.is_convex else worst
        for (stratum, groups, rates), own, share in zip(comparisons, gaps, shares, strict=True):
            column, nudges = rates.values[:, [own.argmax()]], step * np.eye(len(groups))
            up, down = (self._gap_of_one(column + each, groups) for each in (nudges, -nudges))
            found[stratum, groups, own.argmax()] = share * (up - down) / (2 * step)
        return found

    def noise_floor(self, counts: Counts) -> float:
        """The mean unfairness that these groups show if each has its stratum's rates."""
        generator, gaps = np.random.default_rng(0), []
        for _, groups, rates in self.comparisons(counts):
            rows = np.maximum(np.rint(rates.sizes.mean(axis=1)), 1).astype(np.int64)[:, None]
            pooled = np.average(rates.values, axis=0, weights=rows[:, 0])
            drawn = generator.multinomial(rows, pooled.clip(0, 1), (len(rows), FLOOR_DRAWS))
            gaps.append(self._gap(drawn / rows[:, :, None], groups))
        return float(self._over_strata(gaps).mean())

    def small_groups(self, counts: Counts) -> list[Any]:
        """Those that count in the gap, though in some stratum they have few rows or none."""
        return self._named(
            (np.rint(self.sizes(counts)) < MIN_RELIABLE_ROWS)
            & (self.kept | (self.sizes(counts) == 0))
        )

    def left_out(self, counts: Counts) -> list[Any]:
        """Those that are no part of the gap in some stratum, for want of rows."""
        return self._named((self.sizes(counts) == 0) | ~self.kept)

    def absent(self, counts: Counts) -> list[Any]:
        """Those that have rows enough in the task, but none here."""
        return self._named((self.sizes(counts) == 0) & self.kept)

    def _n_tests(self, comparisons: list[Comparison]) -> int:
        distinct_rates = int(self.decisions.sum()) if len(self.classes) > 2 else 1
        return distinct_rates * sum(len(self.pairs(each.groups)[0]) for each in comparisons)

    def _named(self, marked: Mask) -> list[Any]:
        return [self.groups[index] for index in np.flatnonzero(marked.any(axis=0))]

    def _gap(self, rates: Floats, groups: np.ndarray) -> Floats:
        """Of one stratum, from rates [group, ..., decision]: the largest over the decisions."""
        return self._gaps(rates, groups).max(axis=-1)

    def _gaps(self, rates: Floats, groups: np.ndarray) -> Floats:
        return np.where(self.decisions, self._gap_of_one(rates, groups), -1)

    def _gap_of_one(self, rates: Floats, groups: np.ndarray) -> Floats:
        """From the groups' rates of one decision, along the first axis."""
        reference = None if self.reference is None else rates[groups == self.reference][0]
        if self.gap == "ratio":
            highest = rates.max(axis=0) if reference is None else reference
            # Selecting nobody meets every ratio.
            return (highest - rates.min(axis=0)) / np.maximum(highest, 1e-6)
        if reference is not None:
            return GAPS[self.gap](np.abs(rates[groups != self.reference] - reference))
        # The same as over all pairs, without forming them.
        if self.gap == "max":
            return np.ptp(rates, axis=0)
        if self.gap == "std":
            return np.std(rates, axis=0, ddof=1)
        # In sorted order the i-th of g rates is added i times and subtracted g − 1 − i times.
        times = 2 * np.arange(len(rates)) - (len(rates) - 1)
        total = np.tensordot(times, np.sort(rates, axis=0) - rates[0], 1)
        return total / (len(rates) * (len(rates) - 1) / 2)

    def _over_strata(self, gaps: Any) -> Floats:
        """A ratio is a rule that every stratum must meet."""
        return np.max(gaps, axis=0) if self.gap == "ratio" else np.mean(gaps, axis=0)
