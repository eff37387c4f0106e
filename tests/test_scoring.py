import subprocess
import sys
from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from fairlearn import metrics

import ufate
from benchmarks.synthetic import notion_of
from ufate.metrics.counts import Counts
from ufate.metrics.definitions import DEFAULT_NOTIONS as NOTIONS
from ufate.metrics.labels import Labels


def random_case(seed, classes=2):
    rng = np.random.default_rng(seed)
    groups = rng.integers(2, 8)
    s = rng.integers(groups, size=600)
    y = rng.integers(classes, size=600)
    guess = rng.integers(classes, size=600)
    return y, np.where(rng.random(600) < rng.random(groups)[s], y, guess), s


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


def test_expected_counts_of_a_randomised_classifier_are_scored():
    y, s = np.array([0, 1, 0, 1, 1, 1]), np.array([0, 0, 0, 1, 1, 1])
    perfect, always = (
        Counts.of(Labels(y, (0, 1)), Labels(s, (0, 1)), p).table for p in (y, np.ones_like(y))
    )
    mixed = (perfect + 3 * always) / 4
    assert Counts.plain(mixed).accuracy == pytest.approx(1 / 4 + 3 / 4 * 4 / 6)
    assert notion_of("dp", (2, 2)).unfairness(Counts.plain(mixed)) == pytest.approx(2 / 3 / 4)


def test_many_groups_and_classes_do_not_overflow_their_codes():
    s = np.repeat(np.arange(300), 50)
    y = np.tile(np.arange(50), 300)
    predicted = np.where(s == 299, 49, y)
    assert ufate.unfairness(y, predicted, sensitive_features=s, notion="dp") == pytest.approx(
        49 / 50
    )


@pytest.mark.parametrize(
    ("names", "pos_label"),
    [
        ([False, True], None),
        ([-1, 1], None),
        (["No", "Yes"], None),
        ([0.0, 1.0], None),
        ([2, 1], 1),
        (["b", "a"], "a"),
        (["x", 7], 7),
    ],
)
@pytest.mark.parametrize("container", [list, pd.Series, pd.DataFrame, pd.Categorical])
def test_labels_of_any_type_and_container(names, pos_label, container):
    y, predicted, s = random_case(0)
    expected = ufate.unfairness(y, predicted, sensitive_features=s, notion="eo")
    y, predicted = (container([names[code] for code in codes]) for codes in (y, predicted))
    groups = container([["None", "NA", *"abcde"][group] for group in s])
    ours = ufate.unfairness(
        y, predicted, sensitive_features=groups, notion="eo", pos_label=pos_label
    )
    assert ours == pytest.approx(expected)


def test_boolean_predictions_match_integer_labels():
    y, predicted, s = random_case(1)
    values = {
        ufate.unfairness(y, p, sensitive_features=s, notion="eo")
        for p in (predicted, predicted > 0)
    }
    assert len(values) == 1


def test_a_group_without_rows_in_a_stratum_is_left_out_and_named():
    y, predicted, s = [1, 1, 1, 1, 0, 0], [1, 1, 1, 0, 0, 0], list("aabbcc")
    with pytest.warns(UserWarning, match="'c' have no row in a class"):
        assert ufate.unfairness(y, predicted, sensitive_features=s, notion="eo") == 0.5
    with pytest.warns(UserWarning, match="have no row .* left out of the gap there"):
        assert ufate.unfairness(y, predicted, sensitive_features=s, notion="eoo") == 0.5


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"y_true": [1, 1, 1, 1]}, "only one class"),
        ({"sensitive_features": list("aaaa")}, "only one group"),
        ({"y_true": [0, 1, None, 1]}, "target column .* is missing in 1 of 4"),
        ({"y_pred": [0, 1, np.nan, 1]}, "'y_pred' is missing"),
        ({"sensitive_features": ["a", np.nan, "b", "b"]}, "'sensitive_features' is missing"),
        ({"sensitive_features": {"p": [0, 0, 1, 1], "q": [0, pd.NA, 0, 1]}}, "is missing"),
        ({"sensitive_features": [0.1, 0.2, 0.3, 0.4]}, "continuous"),
        ({"y_pred": [0, 1, 1]}, "y has 4 rows, y_pred has 3"),
        ({"y_pred": [0.1, 0.9, 0.4, 0.6]}, "scores"),
        ({"y_pred": np.full((4, 2), 0.5)}, "2 columns"),
        ({"y_pred": [0, 1, 2, 1]}, "holds 2, but the target has only 0, 1"),
        ({"y_pred": ["a", "b", "a", "b"]}, "holds 'a', 'b', but"),
        ({"y_pred": []}, "empty"),
        ({"y_pred": 1}, "must be an array"),
        ({"y_true": [1, 2, 1, 2], "y_pred": [1, 2, 2, 2]}, "needs a positive class"),
        ({"y_true": [0, 1, 2, 1]}, "needs a positive class"),
        ({"pos_label": "yes"}, "not among the classes"),
        ({"sensitive_features": list("abab")}, "undefined"),
        ({"notion": "EO"}, "Did you mean 'eo'"),
        ({"gap": "range"}, "gap must be one of"),
    ],
)
def test_bad_input_is_named(change, message):
    good = {
        "y_true": [0, 1, 0, 1],
        "y_pred": [0, 1, 1, 1],
        "sensitive_features": list("aabb"),
        "notion": "eo",
    }
    with pytest.raises(ValueError, match=message):
        ufate.unfairness(**good | change)


def test_inputs_in_different_orders_are_refused():
    y, predicted, s = map(pd.Series, random_case(0))
    with pytest.raises(ValueError, match="different orders"):
        ufate.unfairness(y, predicted.sort_values(), sensitive_features=s, notion="dp")


def test_an_identifier_is_not_a_group():
    y, predicted, _ = random_case(0)
    with pytest.raises(ValueError, match="identifier"):
        ufate.unfairness(y, predicted, sensitive_features=range(len(y)), notion="dp")


@pytest.mark.parametrize("notion", NOTIONS)
def test_a_constant_classifier_is_exactly_fair(notion):
    y, _, s = random_case(2)
    for gap in ("max", "mean", "std"):
        assert ufate.unfairness(y, y * 0, sensitive_features=s, notion=notion, gap=gap) == 0


@pytest.mark.slow
def test_scoring_and_reporting_need_neither_torch_nor_snakemake():
    code = (
        "import sys, ufate; from ufate.pipeline.steps import present, probe, summarise;"
        "ufate.unfairness, ufate.distance; assert 'torch' not in sys.modules;"
        "import ufate.pipeline.steps.train; ufate.UFaTE, ufate.fair_encoders;"
        "assert 'snakemake' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", code], check=True)
