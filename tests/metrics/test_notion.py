from dataclasses import replace
from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from fairlearn import metrics
from scipy.stats import norm

import ufate
from benchmarks.coverage import GAPS, population, samples
from benchmarks.synthetic import notion_of
from tests.support.notes import unordered_classes
from tests.support.synthetic import random_case
from ufate.metrics.counts import Counts
from ufate.metrics.definitions import DEFAULT_NOTIONS as NOTIONS
from ufate.metrics.groups import Groups


@pytest.mark.parametrize("gap", GAPS)
@pytest.mark.parametrize("notion", NOTIONS)
def test_the_noise_floor_is_what_a_fair_classifier_shows(notion, gap):
    truth = population(np.arange(1.0, 8), 0.7, 0.2)
    own = notion_of(notion, truth.shape, gap)
    shown = [own.unfairness(Counts.plain(counts)) for counts in samples(truth, 5000, 400)]
    assert own.noise_floor(Counts.plain(5000 * truth)) == pytest.approx(np.mean(shown), rel=0.06)


def test_a_group_is_too_small_by_its_rows_in_the_stratum():
    counts = 1000 * population([5, 95], 0.7, 0.2)
    flagged = [
        notion_of(notion, (2, 2)).small_groups(Counts.plain(counts)) for notion in ("dp", "eo")
    ]
    assert flagged == [[], [0]]


def test_a_ratio_and_a_reference_by_hand():
    counts = Counts.plain(1000 * population([1, 1, 1], [0.9, 0.6, 0.45], [0.1, 0.2, 0.4]))

    def gap(name, gap, reference=None, favorable=None):
        groups = Groups((0, 1, 2), references=(reference,))
        notion = replace(notion_of(name, (2, 3), gap), groups=groups, favorable=favorable)
        return notion.unfairness(counts)

    assert [gap("eo", "ratio"), gap("eoo", "ratio")] == pytest.approx([0.5, 0.75])
    by_reference = {1: [0.5, 0.25, 0], 0: [0, 1 / 3, 0.5], None: [0.5, 1 / 3, 0.5]}
    for favorable, expected in by_reference.items():
        found = [gap("eo", "ratio", group, favorable) for group in range(3)]
        assert found == pytest.approx(expected)
    assert [gap("eo", "max", 1), gap("eo", "mean", 1)] == pytest.approx([0.3, 0.225])
    nobody = Counts.plain(1000 * population([1, 1, 1], 0, 0))
    assert notion_of("dp", (2, 3), "ratio").unfairness(nobody) == 0


@pytest.mark.parametrize("seed", range(12))
def test_max_gap_agrees_with_fairlearn(seed):
    y, predicted, s = random_case(seed)
    if seed % 3 == 0:
        s = pd.DataFrame({"a": s % 2, "b": np.array(["x", "y"])[s // 2 % 2]})
    expected = {
        "dp": metrics.demographic_parity_difference(y, predicted, sensitive_features=s),
        "eo": metrics.equal_opportunity_difference(y, predicted, sensitive_features=s),
        "eoo": metrics.equalized_odds_difference(y, predicted, sensitive_features=s, agg="mean"),
    }
    for notion, value in expected.items():
        ours = ufate.unfairness(y, predicted, sensitive_features=s, notion=notion)
        assert ours == pytest.approx(value, abs=1e-12)


@pytest.mark.parametrize("classes", [2, 3, 5])
@pytest.mark.parametrize("seed", range(4))
@unordered_classes
def test_every_gap_follows_its_definition_row_by_row(seed, classes):
    y, predicted, s = random_case(seed, classes)
    gaps = {
        "max": lambda rates: max(abs(a - b) for a, b in combinations(rates, 2)),
        "mean": lambda rates: np.mean([abs(a - b) for a, b in combinations(rates, 2)]),
        "std": lambda rates: pd.Series(rates).std(),
    }
    strata = {"dp": [y >= 0], "eo": [y == 1], "eoo": [y == label for label in range(classes)]}

    def rates(rows, label):
        return [np.mean(predicted[rows & (s == group)] == label) for group in set(s[rows])]

    for notion, masks in strata.items():
        for gap, spread in gaps.items():
            worst = [max(spread(rates(rows, c)) for c in range(classes)) for rows in masks]
            ours = ufate.unfairness(
                y, predicted, sensitive_features=s, notion=notion, gap=gap, pos_label=1, min_group=0
            )
            assert ours == pytest.approx(np.mean(worst), abs=1e-12)


@pytest.mark.parametrize("notion", NOTIONS)
def test_a_constant_classifier_is_exactly_fair(notion):
    y, _, s = random_case(2)
    for gap in ("max", "mean", "std"):
        assert ufate.unfairness(y, y * 0, sensitive_features=s, notion=notion, gap=gap) == 0


def test_with_two_large_groups_the_chance_of_a_miss_is_the_normal_one():
    table = np.array([[[700.0, 300], [550, 450]]] * 2)
    draws = notion_of("dp", (2, 2)).possible_gaps(Counts.plain(table))
    error = np.sqrt((0.3 * 0.7 + 0.45 * 0.55) / 2000)
    assert np.quantile(draws, 0.95) == pytest.approx(0.15 + norm.ppf(0.95) * error, abs=0.002)


def test_false_positive_parity_of_three_classes_is_about_the_positive_decision_alone():
    y, s = np.array([0, 1, 1, 2, 0, 0, 1, 2]), [0, 0, 0, 0, 1, 1, 1, 1]
    options = {"sensitive_features": s, "notion": "fpr", "pos_label": 2}
    assert ufate.unfairness(y, y, **options) == 0
    assert ufate.unfairness(y, [2, *y[1:]], **options) == pytest.approx(1 / 3)
