from dataclasses import replace

import numpy as np
import pytest
from scipy.stats import binomtest

from benchmarks.coverage import (
    CASES,
    GAPS,
    LARGE_GROUPS,
    WEIGHTS,
    coverage,
    samples,
    unfairness_coverage,
    weighted_coverage,
    width_over_walds,
)
from benchmarks.synthetic import notion_of
from ufate.inputs.arrays import table_of_arrays
from ufate.inputs.builder import make_audited
from ufate.metrics.counts import Counts
from ufate.metrics.definitions import DEFAULT_NOTIONS as NOTIONS
from ufate.metrics.groups import Groups
from ufate.metrics.utility import Utility


@pytest.mark.slow
# Each case meets every notion and every gap, and benchmarks/coverage.py tries every pair.
@pytest.mark.parametrize("turn", range(3))
@pytest.mark.parametrize("case", CASES)
def test_unfairness_intervals_cover_the_truth(case, turn):
    gap = list(GAPS)[(turn + list(CASES).index(case)) % 3]
    assert unfairness_coverage(case, NOTIONS[turn], gap) >= 0.93


def test_accuracy_intervals_are_exact_binomial_ones():
    truth, rows = CASES["a tiny group"]
    tables = list(map(Counts.plain, samples(truth, rows)))
    assert coverage(map(Counts.accuracy_interval, tables), Counts.plain(truth).accuracy) >= 0.93
    expected = binomtest(round(rows * tables[0].accuracy), rows).proportion_ci()
    assert tables[0].accuracy_interval() == pytest.approx(tuple(expected))


@pytest.mark.parametrize("notion", NOTIONS)
@pytest.mark.parametrize("rates", LARGE_GROUPS)
def test_with_two_large_groups_the_interval_is_nearly_as_short_as_walds(notion, rates):
    assert 0.95 < width_over_walds(notion, rates) <= 1.5


@pytest.mark.parametrize("case", ["two fair groups", "two unfair groups", "a tiny group"])
@pytest.mark.parametrize(("gap", "reference"), [("ratio", None), ("ratio", 1), ("max", 1)])
@pytest.mark.slow
def test_their_intervals_cover_the_truth(case, gap, reference):
    truth, rows = CASES[case]
    groups = Groups(tuple(range(truth.shape[1])), references=(reference,))
    own = replace(notion_of("eoo", truth.shape, gap), groups=groups)
    intervals = [own.interval(Counts.plain(table)) for table in samples(truth, rows, 400)]
    assert coverage(intervals, own.unfairness(Counts.plain(truth))) >= 0.93


def test_a_weight_is_no_sample_size_and_copies_of_a_row_add_nothing():
    rng, own = np.random.default_rng(0), notion_of("eoo", (2, 2))
    y, s, decided = rng.integers(2, size=(3, 2000))

    def score(rows=slice(None), weights=None, clusters=None):
        table, spec = table_of_arrays(y[rows], s[rows], sample_weight=weights, clusters=clusters)
        task = make_audited(table, spec).task
        return own.score(task.counts(decided[rows], "all"), Utility.of("accuracy", (0, 1)))

    assert score(weights=np.full(2000, 50.0)) == pytest.approx(score(), abs=3e-4)
    copies = np.repeat(np.arange(2000), 5)
    assert score(copies, clusters=copies) == pytest.approx(score(), abs=3e-4)
    weights = rng.integers(1, 9, 2000)
    weighted, repeated = score(weights=weights * 1.0), score(np.repeat(np.arange(2000), weights))
    assert weighted[:2] == pytest.approx(repeated[:2])
    kish = weights.sum() ** 2 / (weights**2).sum()
    assert weighted.accuracy_high - weighted.accuracy == pytest.approx(0.98 / kish**0.5, rel=0.03)


@pytest.mark.parametrize("kind", WEIGHTS)
def test_intervals_hold_under_skewed_weights(kind):
    assert min(weighted_coverage(kind, trials=150)[0].values()) >= 0.93
