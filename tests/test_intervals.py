import numpy as np
import pytest
from scipy.stats import binomtest

from benchmarks.coverage import (
    CASES,
    LARGE_GROUPS,
    coverage,
    data_space_coverage,
    label_space_coverage,
    population,
    samples,
    strata,
    unfairness_coverage,
    width_over_walds,
)
from ufate.fairness.counts import GAPS, accuracy_of, unfairness_of
from ufate.fairness.intervals import accuracy_interval, noise_floor, too_small
from ufate.fairness.notions import NOTIONS


# Each case meets every notion and every gap, and benchmarks/coverage.py tries every pair.
@pytest.mark.parametrize("turn", range(3))
@pytest.mark.parametrize("case", CASES)
def test_unfairness_intervals_cover_the_truth(case, turn):
    gap = list(GAPS)[(turn + list(CASES).index(case)) % 3]
    assert unfairness_coverage(case, NOTIONS[turn], gap) >= 0.93


def test_accuracy_intervals_are_exact_binomial_ones():
    truth, rows = CASES["a tiny group"]
    tables = samples(truth, rows)
    assert coverage(map(accuracy_interval, tables), accuracy_of(truth)) >= 0.93
    expected = binomtest(round(rows * accuracy_of(tables[0])), rows).proportion_ci()
    assert accuracy_interval(tables[0]) == pytest.approx(tuple(expected))


@pytest.mark.parametrize("notion", NOTIONS)
@pytest.mark.parametrize("rates", LARGE_GROUPS)
def test_with_two_large_groups_the_interval_is_nearly_as_short_as_walds(notion, rates):
    assert 0.95 < width_over_walds(notion, rates) <= 1.5


@pytest.mark.parametrize("gap", GAPS)
@pytest.mark.parametrize("notion", NOTIONS)
def test_the_noise_floor_is_what_a_fair_classifier_shows(notion, gap):
    truth = population(np.arange(1.0, 8), 0.7, 0.2)
    shown = [
        unfairness_of(counts, strata(notion, truth), gap) for counts in samples(truth, 5000, 400)
    ]
    assert noise_floor(5000 * truth, strata(notion, truth), gap) == pytest.approx(
        np.mean(shown), rel=0.06
    )


def test_a_group_is_too_small_by_its_rows_in_the_stratum():
    counts = 1000 * population([5, 95], 0.7, 0.2)
    flagged = [too_small(counts, strata(notion, counts)).tolist() for notion in ("dp", "eo")]
    assert flagged == [[False, False], [True, False]]


@pytest.mark.parametrize("base", [(0.2, 0.6), (0.4, 0.4, 0.4)])
def test_the_band_of_the_exact_curve_covers_the_populations(base):
    assert label_space_coverage(base, trials=200) >= 0.93


def test_the_band_of_the_tight_curve_covers_that_of_its_classifiers():
    assert data_space_coverage("dp", trials=100) >= 0.93
