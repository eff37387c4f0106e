"""Intervals for the gaps `std` and `mean` among many groups. docs/uncertainty.md has the methods.

Each takes the groups' rates, the place of any reference, and an error rate for each end.
"""

import numpy as np
from scipy.special import chndtr, chndtrinc, ndtri

from ufate.metrics.intervals import Floats, Rates

MIN_GROUPS = 4  # with fewer, bounds on each pair are about as sharp, and hold for the rarest rates
NORMAL_FROM = 1e4  # a noncentrality at which the chi-square's root is as good as normal
BANDWIDTH = 0.5  # in standard errors: a pair's difference within this may well be all noise


def std_bounds(
    rates: Rates, reference: int | None, low_alpha: float, high_alpha: float
) -> tuple[Floats, Floats]:
    """For each rate [group, rate]. The sum of squares is about a scaled noncentral chi-square."""
    values, unbiased, smoothed = rates.values, _variances(rates, 0), _variances(rates, 1)
    n_groups = len(values)
    if reference is None:
        deviations = values - values.mean(axis=0)
        noise = unbiased.sum(axis=0) * (1 - 1 / n_groups)
        total = smoothed.sum(axis=0)
        of_noise = (smoothed**2).sum(axis=0) * (1 - 2 / n_groups) + (total / n_groups) ** 2
        of_noise /= total * (1 - 1 / n_groups)
        of_signal = (smoothed * deviations**2).sum(axis=0)
        divisor = n_groups - 1
    else:
        deviations = values - values[reference]
        shared = (n_groups - 1) * smoothed[reference]  # every difference has the reference's error
        others = np.delete(smoothed, reference, axis=0)
        noise = unbiased.sum(axis=0) + (n_groups - 2) * unbiased[reference]
        total = others.sum(axis=0)
        of_noise = (others**2).sum(axis=0) + 2 * smoothed[reference] * total + shared**2
        of_noise /= total + shared
        of_signal = (smoothed * deviations**2).sum(axis=0)
        of_signal += smoothed[reference] * deviations.sum(axis=0) ** 2
        divisor = 2 * (n_groups - 1)
    squares = (deviations**2).sum(axis=0)
    # The scale that matches the variance under no gap, or under the gap that is seen.
    scale = np.maximum(of_noise, of_signal / squares.clip(1e-100))
    freedom = np.maximum(noise / scale, 1)
    statistic = np.maximum((squares - noise) / scale + freedom, 0)
    low = _noncentrality(statistic, freedom, 1 - low_alpha / 2)
    # Rates that are closer than noise would leave them are no proof that there is no gap at all.
    high = _noncentrality(statistic, freedom, high_alpha / 2)
    high = np.maximum(high, np.sqrt(2 * freedom))  # one standard deviation of the statistic
    return np.sqrt(scale * low / divisor), np.sqrt(scale * high / divisor)


def mean_bounds(
    rates: Rates, reference: int | None, low_alpha: float, high_alpha: float
) -> tuple[Floats, Floats]:
    """Likewise. Noise only widens a pair's absolute difference, and most where that is near 0."""
    values, variances = rates.values, _variances(rates, 1)
    if reference is None:
        one, other = np.triu_indices(len(values), 1)
    else:
        one = np.delete(np.arange(len(values)), reference)
        other = np.full_like(one, reference)
    differences, errors = values[one] - values[other], np.sqrt(variances[one] + variances[other])

    def margin(slopes: Floats, alpha: float) -> Floats:
        """Of a mean over the pairs, with these slopes in their differences."""
        gradient = np.zeros_like(values)
        np.add.at(gradient, one, slopes)
        np.subtract.at(gradient, other, slopes)
        return -ndtri(alpha / 2) * np.sqrt((gradient**2 * variances).sum(axis=0)) / len(one)

    # On average this is the whole bias of a true difference of 0, and more than any other's.
    closeness = np.exp(-((differences / errors / BANDWIDTH) ** 2) / 2)
    bias = errors * np.sqrt(2 / np.pi) * np.hypot(1, BANDWIDTH) / BANDWIDTH * closeness
    signs = np.where(differences < 0, -1.0, 1.0)
    slopes = signs + bias * differences / (errors * BANDWIDTH) ** 2
    gap = abs(differences).mean(axis=0)
    low = gap - bias.mean(axis=0) - margin(slopes, low_alpha)
    return low.clip(0), gap + margin(signs, high_alpha)


def _variances(rates: Rates, added: float) -> Floats:
    """With so many rows added to either side, so that a rate of 0 has some."""
    values = (rates.values.clip(0, 1) * rates.sizes + added) / (rates.sizes + 2 * added)
    return values * (1 - values) / np.maximum(rates.sizes - 1, 0.5)


def _noncentrality(statistic: Floats, freedom: Floats, probability: float) -> Floats:
    """That at which the statistic has this cumulative probability, or else 0."""
    is_large = statistic > NORMAL_FROM
    moderate = np.minimum(statistic, NORMAL_FROM)
    exact = np.where(
        chndtr(moderate, freedom, 0) > probability, chndtrinc(moderate, freedom, probability), 0
    )
    normal = (np.sqrt(np.maximum(statistic - freedom + 1, 0)) - ndtri(probability)) ** 2
    return np.where(is_large, normal, exact)


BOUNDS = {"std": std_bounds, "mean": mean_bounds}
