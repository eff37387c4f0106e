import warnings

import numpy as np
import pandas as pd
import pytest

import ufate
from benchmarks import tolerance
from benchmarks.synthetic import draw_labels, notion_of, true_counts
from tests.support.notes import only_aims
from tests.support.synthetic import known_study, known_task
from tests.support.tables import hiring


@pytest.mark.slow
@only_aims
def test_by_default_the_tolerance_holds_on_new_rows_and_an_aim_often_misses():
    """A promise of 95% is missed in 2 of 40 fits, and a mere aim in about 20."""
    world, fresh, truth = tolerance.world(groups=2)
    fresh, truth, parity = fresh[:20_000], truth[:20_000], notion_of("dp", (2, 2))

    def scored(decisions):
        counts = true_counts(truth, np.eye(2)[decisions])
        return {"gap": parity.unfairness(counts), "accuracy": counts.accuracy}

    level = scored(truth.sum(axis=2).argmax(axis=1))["gap"] / 2
    by_default, aimed = [], []
    for seed in range(40):
        rng = np.random.default_rng([seed, 1])
        x = world.sample(2000, rng)
        y, s = draw_labels(world.posterior(x), rng)
        dst = ufate.data_space_tradeoff(
            x, y, sensitive_features=s, notion="dp", seed=seed, n_jobs=1
        )
        by_default.append(scored(dst.classifier(level).predict(fresh)))
        aimed.append(scored(dst.classifier(level, cautious=False).predict(fresh)))
    by_default, aimed = pd.DataFrame(by_default), pd.DataFrame(aimed)
    assert (by_default["gap"] > level).sum() <= 4
    assert 12 <= (aimed["gap"] > level).sum() < 32
    # A constant would keep the tolerance too.
    assert by_default["gap"].mean() > level / 2
    assert by_default["accuracy"].mean() > aimed["accuracy"].mean() - 0.02


def test_the_margin_is_no_wider_than_it_must_be_and_an_aim_says_how_likely_it_misses():
    dst = known_study(*known_task(rows=6000)).dst["dp"]
    with warnings.catch_warnings(action="error"):
        careful = dst.classifier(0.1).description
    assert 0.025 < careful.miss_probability <= 0.041
    with pytest.warns(UserWarning, match=r"chance that it misses is about \d\d%"):
        aimed = dst.classifier(0.1, cautious=False).estimate
    assert aimed.unfairness_low < 0.1 < aimed.unfairness_high
    assert aimed.accuracy - 0.04 < careful.estimate.accuracy < aimed.accuracy


def test_a_tolerance_that_the_rows_cannot_show_is_refused_with_the_one_that_they_can():
    dst = known_study(*known_task((1, 1, 0.03))).dst["dp"]
    with pytest.raises(ValueError, match=r"“group 2” has only \d\d rows") as refusal:
        dst.classifier(0.02)
    shown = float(str(refusal.value).split("a tolerance of ")[1].split(". ")[0])
    assert dst.classifier(shown).estimate.accuracy > dst.curve.costs.trivial + 0.01


@pytest.mark.parametrize("scores_only", [True, False])
@pytest.mark.parametrize("cautious", [True, False])
def test_a_budget_holds_where_rows_tie(scores_only, cautious):
    rng = np.random.default_rng(0)
    score = pd.DataFrame({"score": rng.choice([0.1, 0.8, 0.9], 3000, p=[0.85, 0.1, 0.05])})
    y, s = rng.random(3000) < score["score"], rng.integers(2, size=3000)
    X, given = (None, {"scores": score}) if scores_only else (score, {})
    options = {"sensitive_features": s, "notion": "dp", "max_selection": 0.1, "n_jobs": 1}
    dst = ufate.data_space_tradeoff(X, y, **options, **given)
    assert 0.04 < dst.classifier(1, cautious=cautious).predict(X, **given).mean() <= 0.1
    split = dst.classifier(1, cautious=cautious, deterministic=False)
    assert 0.08 < split.predict_proba(X, **given)[:, 1].mean() <= 0.1 + 0.012 * (not cautious)


@pytest.mark.parametrize("favorable", [0, 1])
@only_aims
def test_a_ratio_of_the_favorable_decision_is_met_within_a_budget(favorable):
    table = hiring(6000)
    X, given = table[["skill", "sex"]], {"favorable": favorable, "max_selection": 0.3}
    dst = ufate.data_space_tradeoff(
        X, table["y"], sensitive_features=table["sex"], notion="dp", gap="ratio", n_jobs=1, **given
    )
    decided = pd.Series(dst.classifier(0.1, cautious=False).predict(X))
    rates = (decided == favorable).groupby(table["sex"]).mean()
    assert rates.min() / rates.max() == pytest.approx(0.9, abs=0.05)
    assert 0.2 < decided.mean() < 0.32
