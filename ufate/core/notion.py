"""A notion of fairness: the strata in which groups' rates should agree, and how they compare."""

import warnings
from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from ufate.core import NOTIONS
from ufate.core.checks import check_choice, check_lengths, listing
from ufate.core.counts import Counts
from ufate.core.intervals import MISS, Floats, Interval, Rates, difference_bounds, ratio_bounds
from ufate.core.labels import (
    Labels,
    encode_classes,
    encode_groups,
    positive_class,
    recode_classes,
    warn_if_reordered,
)

Mask = NDArray[np.bool_]

# Each gap, as a rising function of how far apart the pairs of groups are: [pair, ...] → [...].
GAPS = {
    "max": lambda apart: apart.max(axis=0),
    "mean": lambda apart: apart.mean(axis=0),
    "std": lambda apart: np.sqrt((apart**2).mean(axis=0) / 2),
    "ratio": lambda apart: apart.max(axis=0),
}
FEWEST_TO_JUDGE = 30  # with fewer rows, a rate can be off by more than 18 points
FLOOR_DRAWS = 2000


class Score(NamedTuple):
    """With 95% intervals."""

    accuracy: float
    unfairness: float
    accuracy_low: float
    accuracy_high: float
    unfairness_low: float
    unfairness_high: float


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
    _check_positive(f"The notion {notion!r}", classes, positive)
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
    ) -> Self:
        check_choice("gap", gap, GAPS)
        if gap == "ratio":
            _check_positive("The gap 'ratio'", y.names, positive)
        if reference is not None:
            check_choice("The reference group", reference, s.names)
            reference = s.names.index(reference)
        strata = strata_of(name, y.names, positive)
        notion = cls(name, gap, strata, y.names, s.names, positive, reference)
        notion.comparisons(Counts.of(y, s, y.codes))  # fails now, and not after the fitting
        return notion

    @property
    def is_symmetric(self) -> bool:
        """Whether it is the same whichever class is the positive one."""
        return NOTIONS[self.name].strata in ("all", "each") and self.gap != "ratio"

    def sizes(self, counts: Counts) -> Floats:
        """The rows in each [stratum, group]."""
        return self.strata @ counts.rows

    def compared(self, counts: Counts) -> Mask:
        """[stratum, group]. A group with no row has no rate, and one group has no gap."""
        present = self.sizes(counts) > 0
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
        gaps = [self._gap(each.rates.values, each.groups) for each in self.comparisons(counts)]
        return float(self._over_strata(gaps))

    def interval(self, counts: Counts) -> Interval:
        """From intervals on the pairs of groups, where a bootstrap would be biased.

        Noise in any pair can inflate a gap, so the lower bound holds for all pairs at once. The
        upper one only has to hold for the pairs that truly differ, so it needs no such correction.
        """
        comparisons = self.comparisons(counts)
        distinct_rates = len(self.classes) if len(self.classes) > 2 else 1
        n_tests = distinct_rates * sum(len(self.pairs(each.groups)[0]) for each in comparisons)
        lows, highs, gaps = np.transpose(
            [
                (
                    GAPS[self.gap](self.pair_bounds(each, MISS / n_tests)[0]).max(),
                    GAPS[self.gap](self.pair_bounds(each, MISS)[1]).max(),
                    self._gap(each.rates.values, each.groups),
                )
                for each in comparisons
            ]
        )
        # Strata share no rows, so in a mean their margins add in quadrature.
        in_mean = gaps.mean() + np.linalg.norm(highs - gaps) / len(gaps)
        high = highs.max() if self.gap == "ratio" else in_mean
        return Interval(float(self._over_strata(lows)), min(float(high), 1.0))

    def pair_bounds(self, comparison: Comparison, miss: float) -> tuple[Floats, Floats]:
        """On how far apart each pair is: [pair, decision]."""
        pairs = self.pairs(comparison.groups)
        if self.gap != "ratio":
            return difference_bounds(comparison.rates, *pairs, miss)
        low, high = (
            bound[:, self.positive, None] for bound in ratio_bounds(comparison.rates, *pairs, miss)
        )
        return np.maximum(1 - high, 0), np.maximum(1 - low, 0)

    def score(self, counts: Counts) -> Score:
        intervals = *counts.accuracy_interval(), *self.interval(counts)
        return Score(counts.accuracy, self.unfairness(counts), *intervals)

    def noise_floor(self, counts: Counts) -> float:
        """The mean unfairness that these groups show if each has its stratum's rates."""
        generator, gaps = np.random.default_rng(0), []
        for _, groups, rates in self.comparisons(counts):
            rows = np.maximum(np.rint(rates.sizes.mean(axis=1)), 1).astype(np.int64)[:, None]
            pooled = np.average(rates.values, axis=0, weights=rows[:, 0])
            drawn = generator.multinomial(rows, pooled.clip(0, 1), (len(rows), FLOOR_DRAWS))
            gaps.append(self._gap(drawn / rows[:, :, None], groups))
        return float(self._over_strata(gaps).mean())

    def small_groups(self, counts: Counts, fewest: int = FEWEST_TO_JUDGE) -> list[Any]:
        """Those with fewer rows than this in some stratum."""
        small = np.rint(self.sizes(counts)).min(axis=0) < fewest
        return [self.groups[index] for index in np.flatnonzero(small)]

    def _gap(self, rates: Floats, groups: np.ndarray) -> Floats:
        """Of one stratum, from rates [group, ..., decision]: the largest over the decisions."""
        reference = None if self.reference is None else rates[groups == self.reference][0]
        if self.gap == "ratio":
            highest = rates.max(axis=0) if reference is None else reference
            # Selecting nobody meets every ratio.
            return ((highest - rates.min(axis=0)) / np.maximum(highest, 1e-100))[..., self.positive]
        if reference is not None:
            return GAPS[self.gap](np.abs(rates[groups != self.reference] - reference)).max(axis=-1)
        # The same as over all pairs, without forming them.
        if self.gap == "max":
            return np.ptp(rates, axis=0).max(axis=-1)
        if self.gap == "std":
            return np.std(rates, axis=0, ddof=1).max(axis=-1)
        # In sorted order the i-th of g rates is added i times and subtracted g − 1 − i times.
        times = 2 * np.arange(len(rates)) - (len(rates) - 1)
        total = np.tensordot(times, np.sort(rates, axis=0) - rates[0], 1)
        return total.max(axis=-1) / (len(rates) * (len(rates) - 1) / 2)

    def _over_strata(self, gaps: Any) -> Floats:
        """A ratio is a rule that every stratum must meet."""
        return np.max(gaps, axis=0) if self.gap == "ratio" else np.mean(gaps, axis=0)


def unfairness(
    y_true: Any,
    y_pred: Any,
    *,
    sensitive_features: Any,
    notion: str,
    gap: str = "max",
    pos_label: Any = None,
) -> float:
    """DPV, EOD or EOOD of predicted labels, as a fraction.

    Args:
        y_true: The true labels, of any type.
        y_pred: The predicted labels. Scores are refused.
        sensitive_features: The groups. Several columns mean their intersection.
        notion: "dp" (demographic parity), "eo" (equal opportunity) or "eoo" (equalised odds).
        gap: How the groups' rates are compared: "max" or "mean" over pairs, or their "std".
        pos_label: The positive class, which "eo" needs unless it is evident.

    A group with no row in a stratum has no rate there: it is left out, with a warning.
    """
    y = encode_classes(y_true, "y_true")
    s = encode_groups(sensitive_features)
    predicted = recode_classes(y_pred, y.names, "y_pred")
    check_lengths(y_true=y, y_pred=predicted, sensitive_features=s)
    warn_if_reordered(y_true, y_pred, sensitive_features)
    own = Notion.of(notion, y, s, positive=positive_class(y.names, pos_label), gap=gap)
    counts = Counts.of(y, s, predicted)
    for stratum, sizes in zip(own.strata, own.sizes(counts), strict=True):
        if absent := [s.names[group] for group in np.flatnonzero(sizes == 0)]:
            left_out = "that class is" if len(absent) == len(sizes) - 1 else "there they are"
            warnings.warn(
                f"The groups {listing(absent)} have no row with y_true = "
                f"{y.names[stratum.argmax()]!r}, so {left_out} left out of the gap.",
                stacklevel=2,
            )
    return own.unfairness(counts)


def _check_positive(needer: str, classes: tuple[Any, ...], positive: int | None) -> None:
    if positive is None:
        raise ValueError(
            f"{needer} needs a positive class, and none is evident among {listing(classes)}. "
            "Name it with pos_label (--positive, or a task's positive), or choose another."
        )
