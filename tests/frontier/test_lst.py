from itertools import combinations
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy.optimize import linprog, minimize

import ufate
from benchmarks import audits
from benchmarks.coverage import GAPS, label_space_coverage
from tests.support.notes import noisy_groups
from tests.support.synthetic import LENDING, known_rows, lst_of, random_labels
from ufate.metrics.counts import Counts
from ufate.metrics.labels import Labels

CENSUS = Path(ufate.__file__).parent / "data/acs_employment_MA_2018.csv.gz"


def census(_):
    table = pd.read_csv(CENSUS)
    return table["employed"], np.digitize(table["AGEP"], [25, 45, 65])


def fairface(outside_data):
    table = pd.read_csv(outside_data() / "fairface/fairface_label_train.csv.gz")
    return table["gender"], table["race"]


def celeba(outside_data):
    counts = pd.read_csv(outside_data() / "celeba_counts.csv").query("partition < 2")
    table = counts.loc[counts.index.repeat(counts["count"])]
    return table["High_Cheekbones"], table[["Male", "Young"]]


@pytest.mark.parametrize(
    ("labels", "perfect", "expected"),
    [
        (census, 0.59686, [0.73158, 0.75573, 0.77987]),
        (fairface, 0.19344, [0.97124, 0.98476, 0.99007]),
        (celeba, 0.43775, [0.89184, 0.91284, 0.93385]),
    ],
)
def test_known_values_on_real_labels(labels, perfect, expected, request):
    y, s = labels(lambda: request.getfixturevalue("outside_data"))
    lst = ufate.label_space_tradeoff(y, sensitive_features=s, notion="dp")
    assert lst.accuracy_at([0, 0.05, 0.1]) == pytest.approx(expected, abs=1e-5)
    assert lst.points.query("accuracy == 1")["unfairness"].min() == pytest.approx(perfect, abs=1e-5)


@pytest.mark.parametrize(("gap", "to_difference"), [("max", 1), ("mean", 1), ("std", 2**0.5)])
@pytest.mark.parametrize("seed", range(3))
def test_the_closed_form_for_two_groups(seed, gap, to_difference):
    y, s = random_labels(seed, 2, 2)
    levels = np.array([0, 0.01, 0.07, 0.2, 1])
    excess = abs(y[s == 0].mean() - y[s == 1].mean()) - to_difference * levels
    expected = 1 - min(s.mean(), 1 - s.mean()) * np.maximum(excess, 0)
    assert lst_of(y, s, gap=gap).accuracy_at(levels) == pytest.approx(expected, abs=1e-7)


def plain_programme(y, s, gap, tolerance):
    """Over the whole table q[y, s, ŷ], with a variable for each pair's difference."""
    joint = pd.crosstab(y, s).to_numpy() / len(y)
    classes, groups = joint.shape
    rates = np.einsum("ys,st,cd->tdysc", joint / joint.sum(axis=0), np.eye(groups), np.eye(classes))
    rates = rates.reshape(groups, classes, -1)
    differences = np.concatenate([rates[a] - rates[b] for a, b in combinations(range(groups), 2)])
    slack, pairs = np.eye(len(differences)), len(differences) // classes
    summed = slack if gap == "max" else np.tile(np.eye(classes), pairs) / pairs
    limits = np.block(
        [
            [differences, -slack],
            [-differences, -slack],
            [np.zeros((len(summed), rates.shape[2])), summed],
        ]
    )
    best = linprog(
        np.append(-joint[:, :, None] * np.eye(classes)[:, None], np.zeros(len(slack))),
        limits,
        np.append(np.zeros(2 * len(slack)), np.full(len(summed), tolerance)),
        np.pad(np.kron(np.eye(joint.size), np.ones(classes)), [(0, 0), (0, len(slack))]),
        np.ones(joint.size),
    )
    return -best.fun


@pytest.mark.parametrize("gap", ["max", "mean"])
@pytest.mark.parametrize(("classes", "groups"), [(2, 6), (3, 4), (4, 3)])
def test_it_equals_the_plain_linear_programme(classes, groups, gap):
    y, s = random_labels(0, classes, groups)
    lst = lst_of(y, s, gap=gap)
    for level in (0, 0.03, 0.11, 0.25):
        expected = plain_programme(y, s, gap, level)
        assert lst.accuracy_at(level) == pytest.approx(expected, abs=1e-7)
        drawn = np.interp(level, lst.points["unfairness"], lst.points["accuracy"])
        assert expected - 1e-4 <= drawn <= expected + 1e-7


def test_the_std_gap_equals_a_general_optimiser():
    y, s = random_labels(1, 2, 5)
    shares, base = np.bincount(s) / len(s), pd.Series(y).groupby(s).mean().to_numpy()
    # The variables are how far each group's rate is raised, and how far it is lowered.
    within = {"type": "ineq", "fun": lambda v: 0.06 - np.std(base + v[:5] - v[5:], ddof=1)}
    best = minimize(
        lambda v: np.tile(shares, 2) @ v,
        np.zeros(10),
        bounds=[(0, 1)] * 10,
        constraints=within,
        tol=1e-12,
    )
    assert lst_of(y, s, gap="std").accuracy_at(0.06) == pytest.approx(1 - best.fun, abs=1e-6)


@pytest.mark.parametrize("gap", GAPS)
@pytest.mark.parametrize("seed", range(4))
def test_its_classifiers_reach_it_and_no_classifier_lies_above(seed, gap):
    classes, groups = 2 + seed % 2, 2 + seed
    y, s = random_labels(seed, classes, groups)
    lst, rng = lst_of(y, s, gap=gap), np.random.default_rng(seed)

    def score(proba):
        counts = Counts.of(
            Labels(y, lst.curve.notion.labels), Labels(s, lst.curve.notion.groups.subgroups), proba
        )
        return counts.accuracy, lst.curve.notion.unfairness(counts)

    for level in rng.uniform(0, lst.unconstrained.unfairness, 3):
        best = lst.classifier(level).predict_proba(y, sensitive_features=s)
        assert score(best) == pytest.approx((lst.accuracy_at(level), level), abs=1e-6)
        # Rivals range from slight changes to the best, the hardest case, to wholly random ones.
        for share in (1e-3, 0.02, 0.3, 1):
            other = rng.dirichlet([0.3] * classes, (classes, groups))[y, s]
            accuracy, unfairness = score((1 - share) * best + share * other)
            assert accuracy <= lst.accuracy_at(unfairness) + 1e-7


@pytest.mark.parametrize("notion", ["eo", "eoo"])
def test_given_the_class_a_perfect_classifier_is_fair(notion):
    lst = lst_of(*random_labels(0, 3, 4, n=9000), notion)
    assert (lst.accuracy_at(0), lst.interval_at(0), lst.cost_at()) == (1, (1, 1), (0, 0, 0))


@noisy_groups
@pytest.mark.parametrize("gap", ["max", "std"])
def test_two_hundred_groups(gap):
    y, s = random_labels(0, 2, 200, n=20_000)
    shares, base = np.bincount(s) / len(s), pd.Series(y).groupby(s).mean().to_numpy()
    one_common_rate = max(1 - shares @ np.abs(base - rate) for rate in base)
    assert lst_of(y, s, gap=gap, min_group=0).accuracy_at(0) == pytest.approx(
        one_common_rate, abs=1e-6
    )


def test_the_oracle_draws_its_lots_by_seed():
    y, s = random_labels(0, 2, 3, n=40_000)
    names = np.array(["no", "yes"])[y]
    lst = ufate.label_space_tradeoff(names, sensitive_features=s, notion="dp")
    first, again, other = (
        lst.classifier(0.02, seed=k).predict(names, sensitive_features=s) for k in (1, 1, 2)
    )
    assert (first == again).all()
    assert (first != other).any()
    assert (first == names).mean() == pytest.approx(lst.accuracy_at(0.02), abs=0.005)


def test_a_lone_row_hides_the_cost_but_does_not_deny_it():
    y, s = random_labels(0, 2, 2)
    cost = lst_of(y, s).cost_at()
    with pytest.warns(UserWarning, match="groups 2 have fewer than 30"):
        hidden = lst_of(np.append(y, 1), np.append(s, 2), min_group=0).cost_at()
    assert hidden.estimate == 0 < cost.estimate < hidden.high


@pytest.mark.parametrize("options", [{}, {"max_selection": 0.1}, {"gap": "ratio"}], ids=str)
def test_pooling_a_groups_errors_loses_nothing_against_a_choice_for_each_cell(options):
    y, s = random_labels(0, classes=4, groups=3)
    as_payoffs = {(label, label): 1 for label in range(4)}
    pooled, by_cell = (lst_of(y, s, utility=each, **options) for each in ("accuracy", as_payoffs))
    levels = pooled.best.unfairness * np.array([0, 0.3, 0.7])
    assert pooled.utility_at(levels) == pytest.approx(by_cell.utility_at(levels), abs=1e-6)
    proba = pooled.classifier(levels[1]).predict_proba(y, sensitive_features=s)
    counts = Counts.of(
        Labels(y, pooled.curve.notion.labels),
        Labels(s, pooled.curve.notion.groups.subgroups),
        proba,
    )
    assert pooled.curve.notion.unfairness(counts) <= levels[1] + 1e-6


def test_a_class_of_no_weight_is_no_part_of_the_balanced_lst():
    y, s = random_labels(0, classes=3, groups=2)
    weighted = lst_of(y, s, utility="balanced", sample_weight=(y < 2) * 1.0)
    without = lst_of(y[y < 2], s[y < 2], utility="balanced")
    assert weighted.utility_at(0) == pytest.approx(without.utility_at(0), abs=1e-6)


@pytest.mark.parametrize("notion", ["dp", "eo"])
@pytest.mark.parametrize("seed", range(2))
def test_with_two_attributes_the_lst_is_that_of_a_plain_programme(notion, seed):
    rng = np.random.default_rng(seed)
    s = rng.choice(6, 3000, p=rng.dirichlet([8] * 6))
    y = (rng.random(3000) < rng.uniform(0.1, 0.9, 6)[s]) * 1
    lst = ufate.label_space_tradeoff(
        y, sensitive_features=audits.VALUES.T[s], notion=notion, separately=True
    )
    mass = np.diag(np.bincount(6 * y + s)).reshape(12, 2, 6)  # a kind of row for each cell
    for level in (0, 0.03, 0.1, 0.25):
        expected = audits.best_accuracy(mass, notion, level)
        assert lst.accuracy_at(level) == pytest.approx(expected, abs=1e-5)


def test_the_std_gap_takes_a_payoff_a_budget_and_a_reference():
    _, _, y, s = known_rows(rows=200)
    two, options = s.clip(0, 1), {"notion": "dp", "utility": LENDING, "max_selection": 0.3}
    for reference in (None, 1):
        std, largest = (
            ufate.label_space_tradeoff(
                y, sensitive_features=two, gap=gap, reference=reference, **options
            )
            for gap in ("std", "max")
        )
        assert std.utility_at(0.02) == pytest.approx(largest.utility_at(0.02 * 2**0.5), abs=1e-6)


@pytest.mark.slow
@pytest.mark.parametrize("base", [(0.2, 0.6), (0.4, 0.4, 0.4)])
def test_the_band_of_the_exact_curve_covers_the_populations(base):
    assert label_space_coverage(base, trials=200) >= 0.93
