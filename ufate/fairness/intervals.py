"""What sampling noise leaves open about a table of counts."""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.special import betaincinv

from ufate.fairness.counts import GAPS, Floats, group_sizes, stratum_rates, unfairness_of
from ufate.fairness.notions import Strata

MISS = 0.05  # intervals are 95% intervals
FEWEST_TO_JUDGE = 30  # with fewer rows, a rate can be off by more than 18 points
FLOOR_DRAWS = 2000

# Each gap again, as a rising function of the sizes of the differences [pair, predicted class].
OVER_PAIRS = {
    "max": lambda sizes: sizes.max(axis=0),
    "mean": lambda sizes: sizes.mean(axis=0),
    "std": lambda sizes: np.sqrt((sizes**2).mean(axis=0) / 2),
}


class Interval(NamedTuple):
    low: float
    high: float


def accuracy_interval(counts: Floats) -> Interval:
    low, high = exact_limits(np.einsum("ysy->", counts), counts.sum(), MISS)
    return Interval(float(low), float(high))


def unfairness_interval(counts: Floats, strata: Strata, gap: str) -> Interval:
    """From intervals on the differences between groups, where a bootstrap would be biased.

    Noise in any pair can inflate a gap, so the lower limit holds for all pairs at once. The upper
    limit only has to hold for the pairs that truly differ, so it needs no such correction.
    """
    estimate = unfairness_of(counts, strata, gap)
    tables = stratum_rates(counts, strata)
    distinct_rates = len(counts) if len(counts) > 2 else 1
    comparisons = distinct_rates * sum(len(sizes) * (len(sizes) - 1) // 2 for _, sizes in tables)
    lows, margins = [], []
    for rates, sizes in tables:
        least = _difference_limits(rates, sizes, MISS / comparisons)[0]
        most = _difference_limits(rates, sizes, MISS)[1]
        lows.append(OVER_PAIRS[gap](least).max())
        margins.append(OVER_PAIRS[gap](most).max() - GAPS[gap](rates).max())
    # Strata share no rows, so their margins add in quadrature.
    high = estimate + np.linalg.norm(margins) / len(tables)
    return Interval(float(np.mean(lows)), min(float(high), 1.0))


def noise_floor(counts: Floats, strata: Strata, gap: str) -> float:
    """The mean unfairness that these group sizes show if every group has its stratum's rates."""
    generator = np.random.default_rng(0)
    gaps = []
    for rates, sizes in stratum_rates(counts, strata):
        rows = np.rint(sizes).astype(np.int64)[:, None]
        pooled = sizes @ rates / sizes.sum()
        drawn = generator.multinomial(rows, pooled.clip(0, 1), (len(rows), FLOOR_DRAWS))
        each = GAPS[gap](drawn.reshape(len(rows), -1) / rows)
        gaps.append(each.reshape(FLOOR_DRAWS, -1).max(axis=1).mean())
    return float(np.mean(gaps))


def too_small(counts: Floats, strata: Strata) -> NDArray[np.bool_]:
    """The groups that have too few rows to judge in some stratum, or none."""
    return np.rint(group_sizes(counts, strata)).min(axis=0) < FEWEST_TO_JUDGE


def exact_limits(hits: ArrayLike, rows: ArrayLike, miss: float) -> tuple[Floats, Floats]:
    """Clopper and Pearson's limits, which hold for the smallest groups too."""
    hits = np.clip(hits, 0, rows)
    misses = np.subtract(rows, hits)
    low = np.where(hits > 1e-6, betaincinv(hits, misses + 1, miss / 2), 0)
    return low, np.where(misses > 1e-6, betaincinv(hits + 1, misses, 1 - miss / 2), 1)


def _difference_limits(rates: Floats, sizes: Floats, miss: float) -> tuple[Floats, Floats]:
    """Limits on the size of each pair's difference, by Newcombe's square-and-add rule."""
    low, high = exact_limits(rates * sizes[:, None], sizes[:, None], miss)
    down, up = rates - low, high - rates
    one, other = np.triu_indices(len(rates), 1)
    difference = rates[one] - rates[other]
    least = difference - np.hypot(down[one], up[other])
    most = difference + np.hypot(up[one], down[other])
    return np.maximum(np.maximum(least, -most), 0), np.maximum(most, -least)
