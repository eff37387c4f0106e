"""A notion of fairness: how the compared groups' rates make a gap, and how sure that gap is."""

import math
from dataclasses import dataclass
from itertools import product
from typing import Any, NamedTuple, Self

import numpy as np

from ufate.metrics import spread
from ufate.metrics.counts import Counts
from ufate.metrics.definitions import NOTIONS
from ufate.metrics.groups import Groups, Mask
from ufate.metrics.intervals import ALPHA, Floats, Interval, Rates, difference_bounds, ratio_bounds
from ufate.metrics.labels import check_has_positive
from ufate.metrics.scores import AnyScore, Score
from ufate.metrics.strata import ComparedGroups, strata_of
from ufate.metrics.utility import Utility

# Each gap, as a rising function of how far apart the pairs of groups are: [pair, ...] → [...].
GAPS = {
    "max": lambda apart: apart.max(axis=0),
    "mean": lambda apart: apart.mean(axis=0),
    "std": lambda apart: np.sqrt((apart**2).mean(axis=0) / 2),
    "ratio": lambda apart: apart.max(axis=0),
}
DRAWS = 2000
FOUR_FIFTHS = 0.2  # as a tolerance of the ratio


class Comparison(NamedTuple):
    """The groups of one attribute that a stratum compares, and their rates [group, decision]."""

    stratum: int
    groups: np.ndarray
    rates: Rates
    rows: Floats
    levels: Floats | None = None  # of numeric predictions, whose rates are [group, cut-off]


@dataclass(frozen=True, eq=False, kw_only=True)
class Notion(ComparedGroups):
    """For decisions that are classes. `ordered.OrderedNotion` is for numbers."""

    name: str
    gap: str
    labels: tuple[Any, ...]  # of the decisions, which are the classes if the target has any
    positive: int | None
    favorable: int | None  # the decision that people want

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
        min_share: float | None = None,
    ) -> Self:
        """The decisions' `labels` are by default the classes."""
        labels = labels or classes
        strata = strata_of(name, classes, positive)
        present = strata @ perfect.rows @ groups.members.T > 0
        notion = cls(
            name=name,
            gap=gap,
            strata=strata,
            labels=labels,
            groups=groups,
            positive=positive,
            favorable=favorable,
            kept=present,
            min_group=min_group,
            min_share=min_share,
        )
        compares_favorable = strata.all() and favorable is not None
        if gap == "ratio" and not compares_favorable:
            check_has_positive("The gap 'ratio'", labels, positive)
        notion.comparisons(perfect)  # fails now, and not after the fitting
        return notion.on(perfect)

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
        """The decision whose rates a ratio compares. Of two decisions, it stands for both."""
        if self.favorable is not None and self.strata.all():
            return self.favorable
        if self.positive is not None:
            return self.positive
        if self.favorable is not None:
            return self.favorable
        return 1

    @property
    def harms(self) -> tuple[bool, bool]:
        """Whether a rate of `selected` under the reference's is a harm, and one over it."""
        if self.favorable is None:
            return True, True
        is_wanted = self.favorable == self.selected
        return is_wanted, not is_wanted

    @property
    def wants_higher_rate(self) -> bool:
        """Of those that are compared. It is assumed unless the favorable decision is another."""
        return self.harms[0] or len(self.labels) > 2

    def rate_basis(self, n_decisions: int) -> Floats:
        """[decision, rate]: whether the decision counts toward the rate."""
        return np.eye(n_decisions)

    def compared_rates(self, n_rates: int) -> Mask:
        if self.gap == "ratio" or NOTIONS[self.name].strata == "negative":
            return np.arange(n_rates) == self.selected
        return np.full(n_rates, True)

    def distinct_rates(self, n_rates: int) -> np.ndarray:
        """The places of the compared rates. Of two decisions, one's rate implies the other's."""
        if len(self.labels) == 2:
            return np.array([self.selected])
        return np.flatnonzero(self.compared_rates(n_rates))

    def free_rates(self, n_decisions: int) -> Floats:
        """[decision, rate]: the rates that are a programme's variables. The others follow.

        Rates add up to 1, so one decision is left out. It is never the one that a ratio compares,
        and it is the positive one only if there are just two.
        """
        selected = self.selected if self.gap == "ratio" else self.positive
        # The first decision that is neither of those, or failing that is not the selected one.
        left_out = min(
            range(n_decisions), key=lambda code: (code == selected, code == self.positive)
        )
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
        if wanted == self.selected and NOTIONS[self.name].strata == "positive":
            return not counts.table[self.strata[0], :, wanted].any()
        return not counts.table[:, :, wanted].any()

    def comparisons(self, counts: Counts) -> list[Comparison]:
        compared = self.compared(counts)
        if not compared.any():
            raise ValueError(
                f"Unfairness under {self.name!r} is undefined here: each class that the notion "
                "conditions on has rows in one group only, so there is nothing to compare. Leave "
                "the notion out, or merge groups."
            )
        merged = counts.merged(self.groups.members)
        sizes = self.sizes(counts)
        comparisons = []
        for attribute, stratum in product(range(len(self.groups.compared)), range(len(sizes))):
            groups = np.flatnonzero(compared[stratum] & (self.groups.attribute_of == attribute))
            if len(groups) > 0:
                comparison = Comparison(
                    stratum=stratum,
                    groups=groups,
                    rates=self._rates(merged, self.strata[stratum]).take(groups),
                    rows=sizes[stratum, groups],
                    levels=counts.levels,
                )
                comparisons.append(comparison)
        return comparisons

    def pairs(self, groups: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The compared pairs, as places in `groups`. A ratio is the first's over the second's."""
        is_reference = self.groups.is_reference[groups]
        if is_reference.any():
            one = np.flatnonzero(~is_reference)
            other = np.full_like(one, is_reference.argmax())
            lower_harms, higher_harms = self.harms
        else:
            one, other = np.triu_indices(len(groups), 1)
            lower_harms = higher_harms = True

        if self.gap != "ratio" or not higher_harms:
            return one, other
        if not lower_harms:
            return other, one
        return np.concatenate([one, other]), np.concatenate([other, one])

    def unfairness(self, counts: Counts) -> float:
        return self.gap_of(self.comparisons(counts.without_design))

    def interval(self, counts: Counts) -> Interval:
        return self.interval_of(self.comparisons(counts))

    def gap_of(self, comparisons: list[Comparison]) -> float:
        return float(self._by_attribute(self._stratum_gaps(comparisons), comparisons).max())

    def gap_at_each(self, rates: Floats, groups: np.ndarray) -> Floats:
        """From these groups' rates [group, ...]: the gap at each place of the other axes."""
        is_reference = self.groups.is_reference[groups]
        if is_reference.any():
            if self.gap != "ratio":
                return GAPS[self.gap](np.abs(rates[~is_reference] - rates[is_reference]))
            one, other = self.pairs(groups)
            shortfalls = (rates[other] - rates[one]) / np.maximum(rates[other], 1e-6)
            return shortfalls.max(axis=0).clip(0)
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
        """Noise in any rate can inflate a gap, so the lower bound holds for all of them at once.

        The upper one only has to hold for those that truly differ, so it needs no such correction.
        """
        lows, stratum_highs = zip(
            *(self._stratum_bounds(each, comparisons, alpha) for each in comparisons), strict=True
        )
        highs = np.array(stratum_highs)
        if self.is_convex:  # strata share no rows, so in a mean their margins add in quadrature
            gaps = self._stratum_gaps(comparisons)
            _, n_strata = np.unique(self._attributes(comparisons), return_counts=True)
            margins = np.sqrt(self._by_attribute((highs - gaps) ** 2, comparisons) / n_strata)
            highs = self._by_attribute(gaps, comparisons) + margins
        low = self._by_attribute(lows, comparisons).max()
        return Interval(float(low), min(float(highs.max()), 1.0))

    def _stratum_bounds(
        self, comparison: Comparison, comparisons: list[Comparison], alpha: float
    ) -> Interval:
        """Of one of the comparisons. A bootstrap would be biased."""
        if self.gap not in spread.BOUNDS or len(comparison.groups) < spread.MIN_GROUPS:
            pair_lows, _ = self.pair_bounds(comparison, alpha / self.n_tests(comparisons))
            _, pair_highs = self.pair_bounds(comparison, alpha)
            return Interval(GAPS[self.gap](pair_lows).max(), GAPS[self.gap](pair_highs).max())
        values, sizes = comparison.rates
        distinct = self.distinct_rates(values.shape[1])
        is_reference = self.groups.is_reference[comparison.groups]
        reference = int(is_reference.argmax()) if is_reference.any() else None
        low_alpha = alpha / (len(distinct) * len(self.groups.compared))
        rates = Rates(values[:, distinct], sizes[:, distinct])
        lows, highs = spread.BOUNDS[self.gap](rates, reference, low_alpha, alpha)
        # Noise inflates the estimate too, which may then lie above all that the truth can be.
        estimate = float(self._gap(values, comparison.groups))
        return Interval(min(lows.max(), estimate), max(highs.max(), estimate))

    def pair_bounds(self, comparison: Comparison, alpha: float) -> tuple[Floats, Floats]:
        """Bounds on how far apart each pair is: [pair, compared decision]."""
        one, other = self.pairs(comparison.groups)
        values, sizes = comparison.rates
        compared = self.compared_rates(values.shape[1])
        rates = Rates(values[:, compared], sizes[:, compared])
        if self.gap != "ratio":
            return difference_bounds(rates, one, other, alpha)
        low, high = ratio_bounds(rates, one, other, alpha)
        return np.maximum(1 - high, 0), np.maximum(1 - low, 0)

    def deciding(self, comparisons: list[Comparison]) -> list[Comparison]:
        """The comparisons of the attribute with the largest gap, the widest stratum first."""
        gaps = self._stratum_gaps(comparisons)
        attributes = self._attributes(comparisons)
        worst = np.unique(attributes)[self._by_attribute(gaps, comparisons).argmax()]
        return [comparisons[i] for i in np.argsort(-gaps, kind="stable") if attributes[i] == worst]

    def score(self, counts: Counts, utility: Utility) -> AnyScore:
        accuracy_interval = counts.accuracy_interval()
        unfairness_interval = self.interval(counts)
        utility_interval = utility.interval(counts)
        return Score(
            accuracy=counts.accuracy,
            unfairness=self.unfairness(counts),
            accuracy_low=accuracy_interval.low,
            accuracy_high=accuracy_interval.high,
            unfairness_low=unfairness_interval.low,
            unfairness_high=unfairness_interval.high,
            utility=utility.value(counts),
            utility_low=utility_interval.low,
            utility_high=utility_interval.high,
        )

    def gradient(self, counts: Counts) -> Floats:
        """Of the unfairness in the rates [stratum, group, decision], by central differences."""
        step = 1e-7
        basis = self.rate_basis(counts.table.shape[2])
        deciding = self.deciding(self.comparisons(counts.without_design))
        if not self.is_convex:  # a ratio is that of the worst stratum, and no mean
            deciding = deciding[:1]

        gradient = np.zeros((*self.kept.shape, basis.shape[1]))
        for comparison in deciding:
            groups = comparison.groups
            widest = self._gaps(comparison.rates.values, groups).argmax()
            rates = comparison.rates.values[:, [widest]]
            nudges = step * np.eye(len(groups))
            up = self.gap_at_each(rates + nudges, groups)
            down = self.gap_at_each(rates - nudges, groups)
            gradient[comparison.stratum, groups, widest] = (up - down) / (2 * step * len(deciding))
        return gradient @ basis.T

    def noise_floor(self, counts: Counts) -> float:
        """The mean unfairness that sampling alone gives, if all groups have the pooled rates."""
        generator = np.random.default_rng(0)
        comparisons = self.comparisons(counts)
        gaps = []
        for comparison in comparisons:
            rates = comparison.rates
            rows = np.maximum(np.rint(rates.sizes.mean(axis=1)), 1).astype(np.int64)[:, None]
            pooled = np.average(self._by_decision(rates.values), axis=0, weights=rows[:, 0])
            drawn = generator.multinomial(rows, pooled.clip(0, 1), (len(rows), DRAWS))
            drawn_rates = self._as_rates(drawn / rows[:, :, None])
            gaps.append(self._gap(drawn_rates, comparison.groups))
        return float(self._by_attribute(gaps, comparisons).max(axis=0).mean())

    def possible_gaps(self, counts: Counts) -> Floats:
        """Draws of the true unfairness, from each rate's posterior under Jeffreys's prior."""
        generator = np.random.default_rng(0)
        comparisons = self.comparisons(counts)
        gaps = []
        for comparison in comparisons:
            rates = comparison.rates
            hits = self._by_decision(rates.values).clip(0) * rates.sizes.min(axis=1, keepdims=True)
            n_groups, n_decisions = hits.shape
            # Gamma draws, divided by their sum, are Dirichlet draws.
            concentration = hits[:, None] + self._prior(n_decisions)
            drawn = generator.gamma(concentration, size=(n_groups, DRAWS, n_decisions))
            drawn_rates = self._as_rates(drawn / drawn.sum(axis=2, keepdims=True))
            gaps.append(self._gap(drawn_rates, comparison.groups))
        return self._by_attribute(gaps, comparisons).max(axis=0)

    def n_tests(self, comparisons: list[Comparison]) -> int:
        n_rates = len(self.distinct_rates(comparisons[0].rates.values.shape[1]))
        n_pairs = 0  # a ratio's two orders count once, since one interval bounds both
        for comparison in comparisons:
            n_groups = len(comparison.groups)
            has_reference = self.groups.is_reference[comparison.groups].any()
            n_pairs += n_groups - 1 if has_reference else math.comb(n_groups, 2)
        return n_rates * n_pairs

    def _rates(self, counts: Counts, stratum: Mask) -> Rates:
        return counts.rates(stratum)

    def _prior(self, n_decisions: int) -> float:
        """The prior count of each decision."""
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
        """The gap of each rate, or −1 if that rate is not compared."""
        return np.where(self.compared_rates(rates.shape[-1]), self.gap_at_each(rates, groups), -1)

    def _stratum_gaps(self, comparisons: list[Comparison]) -> Floats:
        return np.array(
            [self._gap(comparison.rates.values, comparison.groups) for comparison in comparisons]
        )

    def _attributes(self, comparisons: list[Comparison]) -> np.ndarray:
        return self.groups.attribute_of[[comparison.groups[0] for comparison in comparisons]]

    def _by_attribute(self, gaps: Any, comparisons: list[Comparison]) -> Floats:
        """Each attribute's mean over its strata. A ratio takes the worst: all must meet it."""
        gaps = np.asarray(gaps)
        attributes = self._attributes(comparisons)
        over_strata = np.mean if self.is_convex else np.max
        return np.array(
            [over_strata(gaps[attributes == code], axis=0) for code in np.unique(attributes)]
        )
