"""A notion of fairness: the strata in which groups' rates should agree, and how they compare."""

from dataclasses import dataclass, replace
from itertools import product
from typing import Any, NamedTuple, Self

import numpy as np

from ufate.checks import check_choice
from ufate.metrics.counts import Counts
from ufate.metrics.definitions import NOTIONS
from ufate.metrics.groups import Groups, Mask
from ufate.metrics.intervals import ALPHA, Floats, Interval, Rates, difference_bounds, ratio_bounds
from ufate.metrics.labels import check_has_positive
from ufate.metrics.scores import AnyScore, Score
from ufate.metrics.utility import Utility

# Each gap, as a rising function of how far apart the pairs of groups are: [pair, ...] → [...].
GAPS = {
    "max": lambda apart: apart.max(axis=0),
    "mean": lambda apart: apart.mean(axis=0),
    "std": lambda apart: np.sqrt((apart**2).mean(axis=0) / 2),
    "ratio": lambda apart: apart.max(axis=0),
}
MIN_RELIABLE_ROWS = 30  # with fewer rows, a rate can be off by more than 18 points
DRAWS = 2000
FOUR_FIFTHS = 0.2  # as a tolerance of the ratio


class Comparison(NamedTuple):
    """The groups of one attribute that a stratum compares, and their rates [group, decision]."""

    stratum: int
    groups: np.ndarray
    rates: Rates
    rows: Floats
    levels: Floats | None = None  # of numeric predictions, whose rates are [group, cut-off]


def strata_of(notion: str, classes: tuple[Any, ...], positive: int | None) -> Mask:
    """One row a stratum, marking the true classes whose rows belong to it."""
    check_choice("notion", notion, NOTIONS)
    kind = NOTIONS[notion].strata
    if kind == "all":
        return np.ones((1, len(classes)), dtype=bool)
    if kind == "each":
        return np.eye(len(classes), dtype=bool)
    check_has_positive(f"The notion {notion!r}", classes, positive)
    is_positive = np.arange(len(classes))[None] == positive
    return is_positive if kind == "positive" else ~is_positive


@dataclass(frozen=True, eq=False)
class Notion:
    """For decisions that are classes. `ordered.OrderedNotion` is for numbers."""

    name: str
    gap: str
    strata: Mask  # [stratum, class]
    labels: tuple[Any, ...]  # of the decisions, which are the classes if the target has any
    groups: Groups
    positive: int | None
    favorable: int | None  # the decision that people want
    kept: Mask  # [stratum, group]: whether the group has rows enough to count in the gap
    min_group: float  # a number of rows in a stratum or, if under 1, a share of all rows
    relaxed: bool = False  # whether smaller groups count, since no two others could be compared

    @classmethod
    def of(
        cls,
        name: str,
        perfect: Counts,
        classes: tuple[Any, ...],
        groups: Groups,
        *,
        positive: int | None,
        labels: tuple[Any, ...] | None = None,
        favorable: int | None = None,
        gap: str = "max",
        min_group: float = 0,
    ) -> Self:
        """The decisions' `labels` are by default the classes."""
        labels = labels or classes
        strata = strata_of(name, classes, positive)
        present = strata @ perfect.rows @ groups.members.T > 0
        notion = cls(name, gap, strata, labels, groups, positive, favorable, present, min_group)
        if gap == "ratio" and not (strata.all() and favorable is not None):
            check_has_positive("The gap 'ratio'", labels, positive)
        notion.comparisons(perfect)  # fails now, and not after the fitting
        return notion.on(perfect)

    def on(self, counts: Counts) -> Self:
        """For scoring these rows: a group that has too few of them is left out.

        That is not done to an attribute of which it would leave no groups to compare.
        """
        kept = self.kept & self.has_enough(self.sizes(counts), counts, self.groups.members)
        compared, attribute_of = replace(self, kept=kept).compared(counts), self.groups.attribute_of
        spared = ~np.isin(attribute_of, attribute_of[compared.any(axis=0)])
        relaxed = bool((self.kept & ~kept)[:, spared].any())
        return replace(self, kept=np.where(spared, self.kept, kept), relaxed=relaxed)

    def has_enough(self, sizes: Floats, counts: Counts, members: Mask) -> Mask:
        """Of these groups' sizes in some strata."""
        if self.min_group >= 1:
            return np.rint(sizes) >= self.min_group
        shares = members @ counts.rows.sum(axis=0) / counts.rows.sum()
        return (sizes > 0) & (shares >= self.min_group)

    @property
    def too_few(self) -> str:
        """What a group that is left out has."""
        if 0 < self.min_group < 1:
            return f"under {100 * self.min_group:g}% of the rows"
        return f"under {self.min_group} rows" if self.min_group > 1 else "no row"

    @property
    def is_symmetric(self) -> bool:
        """Whether it is the same whichever class is the positive one."""
        return NOTIONS[self.name].strata in ("all", "each") and self.is_convex

    @property
    def is_convex(self) -> bool:
        """Whether a random mixture of two classifiers is as fair as the line between them."""
        return self.gap != "ratio"

    @property
    def selected(self) -> int:
        """The decision that a ratio is of, and that stands for both of two."""
        choices = [self.positive, self.favorable, 1]
        if self.strata.all():
            choices.insert(0, self.favorable)
        return next(code for code in choices if code is not None)

    @property
    def harms(self) -> tuple[bool, bool]:
        """Whether a lower rate of that decision than the reference's counts, and a higher one."""
        wanted = self.favorable == self.selected
        return wanted or self.favorable is None, not wanted

    def rate_basis(self, n_decisions: int) -> Floats:
        """[decision, rate]: whether the decision counts toward the rate."""
        return np.eye(n_decisions)

    def compared_rates(self, n_rates: int) -> Mask:
        if self.gap == "ratio" or NOTIONS[self.name].strata == "negative":
            return np.arange(n_rates) == self.selected
        return np.full(n_rates, True)

    def distinct_rates(self, n_rates: int) -> np.ndarray:
        """The places of the compared ones, but of two decisions one's rate says it all."""
        if len(self.labels) == 2:
            return np.array([self.selected])
        return np.flatnonzero(self.compared_rates(n_rates))

    def free_rates(self, n_decisions: int) -> Floats:
        """[decision, rate]: the rates that a programme is written in, and the others follow from.

        Rates add up to 1, so one decision is left out. It is never the one that a ratio is of,
        and only of two is it ever the positive one.
        """
        selected = self.selected if self.gap == "ratio" else self.positive
        codes = range(n_decisions)
        left_out = min(codes, key=lambda code: (code == selected, code == self.positive))
        return np.delete(np.eye(n_decisions), left_out, axis=1)

    def compared_from_free(self, n_free: int) -> Floats:
        """[free rate, rate]: sums of the free rates that have the gaps of the compared ones."""
        is_compared = self.compared_rates(n_free + 1) @ self.free_rates(n_free + 1) > 0
        sums = np.eye(n_free)[:, is_compared]
        if sums.shape[1] > 1:  # the sum of all is 1 − the last one's rate, and has the same gap
            return np.column_stack([sums, np.ones(n_free)])
        return sums

    def selects_nobody(self, counts: Counts) -> bool:
        wanted = self.selected if self.favorable is None else self.favorable
        return not counts.table[:, :, wanted].any()

    def sizes(self, counts: Counts) -> Floats:
        """The rows in each [stratum, group]."""
        return self.strata @ counts.rows @ self.groups.members.T

    def compared(self, counts: Counts) -> Mask:
        """[stratum, group]. A group with no row has no rate, and one group has no gap."""
        present, groups = (self.sizes(counts) > 0) & self.kept, self.groups
        for attribute in range(len(groups.compared)):
            own = groups.attribute_of == attribute
            usable = present[:, own & groups.is_reference].all(axis=1)
            present[:, own] &= (usable & (present[:, own].sum(axis=1) > 1))[:, None]
        return present

    def comparisons(self, counts: Counts) -> list[Comparison]:
        if not (compared := self.compared(counts)).any():
            raise ValueError(
                f"Unfairness under {self.name!r} is undefined here: each class that the notion "
                "conditions on has rows in one group only, so there is nothing to compare. Leave "
                "the notion out, or merge groups."
            )
        merged, sizes = counts.merged(self.groups.members), self.sizes(counts)
        comparisons = []
        for attribute, stratum in product(range(len(self.groups.compared)), range(len(sizes))):
            groups = np.flatnonzero(compared[stratum] & (self.groups.attribute_of == attribute))
            if len(groups):
                rates = self._rates(merged, self.strata[stratum]).take(groups)
                rows = sizes[stratum, groups]
                comparisons.append(Comparison(stratum, groups, rates, rows, counts.levels))
        return comparisons

    def pairs(self, groups: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """As places in `groups`. A ratio is the first's rate over the second's."""
        if (is_reference := self.groups.is_reference[groups]).any():
            one = np.flatnonzero(~is_reference)
            other, (lower, higher) = np.full_like(one, is_reference.argmax()), self.harms
        else:
            (one, other), (lower, higher) = np.triu_indices(len(groups), 1), (True, True)
        if self.gap != "ratio" or not higher:
            return one, other
        return (np.r_[one, other], np.r_[other, one]) if lower else (other, one)

    def unfairness(self, counts: Counts) -> float:
        return self.gap_of(self.comparisons(counts.without_design))

    def interval(self, counts: Counts) -> Interval:
        return self.interval_of(self.comparisons(counts))

    def gap_of(self, comparisons: list[Comparison]) -> float:
        return float(self._by_attribute(self._own_gaps(comparisons), comparisons).max())

    def gap_at_each(self, rates: Floats, groups: np.ndarray) -> Floats:
        """From these groups' rates [group, ...]: the gap at each place of the other axes."""
        if (is_reference := self.groups.is_reference[groups]).any():
            if self.gap != "ratio":
                return GAPS[self.gap](np.abs(rates[~is_reference] - rates[is_reference]))
            one, other = (rates[each] for each in self.pairs(groups))
            return ((other - one) / np.maximum(other, 1e-6)).max(axis=0).clip(0)
        if self.gap == "ratio":  # selecting nobody meets every ratio
            return np.ptp(rates, axis=0) / np.maximum(rates.max(axis=0), 1e-6)
        # The same as over all pairs, without forming them.
        if self.gap == "max":
            return np.ptp(rates, axis=0)
        if self.gap == "std":
            return np.std(rates, axis=0, ddof=1)
        # In sorted order the i-th of g rates is added i times and subtracted g − 1 − i times.
        times = 2 * np.arange(len(rates)) - (len(rates) - 1)
        total = np.tensordot(times, np.sort(rates, axis=0) - rates[0], 1)
        return total / (len(rates) * (len(rates) - 1) / 2)

    def interval_of(self, comparisons: list[Comparison], alpha: float = ALPHA) -> Interval:
        """From intervals on the pairs of groups, where a bootstrap would be biased.

        Noise in any pair can inflate a gap, so the lower bound holds for all pairs at once. The
        upper one only has to hold for the pairs that truly differ, so it needs no such correction.
        """
        gap, corrected = GAPS[self.gap], alpha / self.n_tests(comparisons)
        lows = [gap(self.pair_bounds(each, corrected)[0]).max() for each in comparisons]
        highs = np.array([gap(self.pair_bounds(each, alpha)[1]).max() for each in comparisons])
        if self.is_convex:  # strata share no rows, so in a mean their margins add in quadrature
            gaps = self._own_gaps(comparisons)
            n_strata = np.unique(self._attributes(comparisons), return_counts=True)[1]
            margins = np.sqrt(self._by_attribute((highs - gaps) ** 2, comparisons) / n_strata)
            highs = self._by_attribute(gaps, comparisons) + margins
        low = self._by_attribute(lows, comparisons).max()
        return Interval(float(low), min(float(highs.max()), 1.0))

    def pair_bounds(self, comparison: Comparison, alpha: float) -> tuple[Floats, Floats]:
        """On how far apart each pair is: [pair, compared decision]."""
        pairs = self.pairs(comparison.groups)
        compared = self.compared_rates(comparison.rates.values.shape[1])
        rates = Rates(*(each[:, compared] for each in comparison.rates))
        if self.gap != "ratio":
            return difference_bounds(rates, *pairs, alpha)
        low, high = ratio_bounds(rates, *pairs, alpha)
        return np.maximum(1 - high, 0), np.maximum(1 - low, 0)

    def deciding(self, comparisons: list[Comparison]) -> list[Comparison]:
        """Those of the attribute with the largest gap, from its widest stratum down."""
        gaps, attributes = self._own_gaps(comparisons), self._attributes(comparisons)
        worst = np.unique(attributes)[self._by_attribute(gaps, comparisons).argmax()]
        return [comparisons[i] for i in np.argsort(-gaps, kind="stable") if attributes[i] == worst]

    def score(self, counts: Counts, utility: Utility) -> AnyScore:
        return Score(
            counts.accuracy,
            self.unfairness(counts),
            *counts.accuracy_interval(),
            *self.interval(counts),
            utility.value(counts),
            *utility.interval(counts),
        )

    def gradient(self, counts: Counts) -> Floats:
        """Of the unfairness, in the rates [stratum, group, decision]."""
        basis, step = self.rate_basis(counts.table.shape[2]), 1e-7
        found = np.zeros((*self.kept.shape, basis.shape[1]))
        comparisons = self.comparisons(counts.without_design)
        deciding = self.deciding(comparisons)[: None if self.is_convex else 1]
        for stratum, groups, rates, *_ in deciding:
            decision, nudges = self._gaps(rates.values, groups).argmax(), step * np.eye(len(groups))
            column = rates.values[:, [decision]]
            up, down = (self.gap_at_each(column + each, groups) for each in (nudges, -nudges))
            found[stratum, groups, decision] = (up - down) / (2 * step * len(deciding))
        return found @ basis.T

    def noise_floor(self, counts: Counts) -> float:
        """The mean unfairness that these groups show if each has its stratum's rates."""
        generator, gaps = np.random.default_rng(0), []
        for _, groups, rates, *_ in (comparisons := self.comparisons(counts)):
            rows = np.maximum(np.rint(rates.sizes.mean(axis=1)), 1).astype(np.int64)[:, None]
            pooled = np.average(self._by_decision(rates.values), axis=0, weights=rows[:, 0])
            drawn = generator.multinomial(rows, pooled.clip(0, 1), (len(rows), DRAWS))
            gaps.append(self._gap(self._as_rates(drawn / rows[:, :, None]), groups))
        return float(self._by_attribute(gaps, comparisons).max(axis=0).mean())

    def possible_gaps(self, counts: Counts) -> Floats:
        """Draws of the true unfairness, from each rate's posterior under Jeffreys's prior."""
        generator, gaps = np.random.default_rng(0), []
        for _, groups, rates, *_ in (comparisons := self.comparisons(counts)):
            hits = self._by_decision(rates.values).clip(0) * rates.sizes.min(axis=1, keepdims=True)
            prior = self._prior(hits.shape[1])
            drawn = generator.gamma(hits[:, None] + prior, size=(len(hits), DRAWS, hits.shape[1]))
            gaps.append(self._gap(self._as_rates(drawn / drawn.sum(axis=2, keepdims=True)), groups))
        return self._by_attribute(gaps, comparisons).max(axis=0)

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

    def n_tests(self, comparisons: list[Comparison]) -> int:
        n_rates = len(self.distinct_rates(comparisons[0].rates.values.shape[1]))
        return n_rates * sum(len(self.pairs(each.groups)[0]) for each in comparisons)

    def _named(self, marked: Mask) -> list[Any]:
        return [self.groups.names[index] for index in np.flatnonzero(marked.any(axis=0))]

    def _rates(self, counts: Counts, stratum: Mask) -> Rates:
        return counts.rates(stratum)

    def _prior(self, n_decisions: int) -> float:
        """The rows that each decision is taken to have had beforehand."""
        return 0.5

    def _by_decision(self, rates: Floats) -> Floats:
        """The share of the rows that gets each decision."""
        return rates

    def _as_rates(self, by_decision: Floats) -> Floats:
        return by_decision

    def _gap(self, rates: Floats, groups: np.ndarray) -> Floats:
        """Of one stratum, from rates [group, ..., decision]: the largest over the decisions."""
        return self._gaps(rates, groups).max(axis=-1)

    def _gaps(self, rates: Floats, groups: np.ndarray) -> Floats:
        return np.where(self.compared_rates(rates.shape[-1]), self.gap_at_each(rates, groups), -1)

    def _own_gaps(self, comparisons: list[Comparison]) -> Floats:
        return np.array([self._gap(each.rates.values, each.groups) for each in comparisons])

    def _attributes(self, comparisons: list[Comparison]) -> np.ndarray:
        return self.groups.attribute_of[[each.groups[0] for each in comparisons]]

    def _by_attribute(self, gaps: Any, comparisons: list[Comparison]) -> Floats:
        """The mean over each one's strata. A ratio is a rule that every stratum must meet."""
        attributes, over_strata = (
            self._attributes(comparisons),
            np.mean if self.is_convex else np.max,
        )
        own = (np.asarray(gaps)[attributes == each] for each in np.unique(attributes))
        return np.array([over_strata(each, axis=0) for each in own])
