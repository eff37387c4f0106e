import re

import numpy as np
import pandas as pd
import pytest

import ufate
from tests.support.pages import said
from tests.support.synthetic import known_study, known_task
from ufate.report.answers import Answer
from ufate.report.notes import notes


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(14))
def test_no_sentence_denies_what_an_interval_shows(seed):
    rng = np.random.default_rng(seed)
    shares = [1, rng.uniform(0.05, 1), *rng.choice([0.002, 0.02, 0.5], rng.integers(3))]
    task, posterior = known_task(
        shares,
        int(rng.choice([400, 2500])),
        rng.choice([0, 0.2, 1]),
        rng.choice([0.2, 2]),
        seed=seed,
    )
    notion, gap = ["dp", "eo", "eoo", "fpr"][seed % 4], ["max", "ratio", "mean"][seed % 3]
    options = {"gap": gap, "min_group": int(rng.choice([0, 30])), "favorable": 1}
    study = known_study(task, posterior, notions=[notion], **options)
    guess = (task.features["0"] + rng.normal(size=len(task)) > 0) * 1
    audited = study.with_models({"m": guess})
    model, best = audited.tables["audit"].iloc[0], study.tables["costs"].iloc[0]
    about_model, about_best, about_costs, *_ = Answer(audited.result, notion).sentences()
    for text, low, value in [
        (about_model, model["unfairness_low"], model["unfairness"]),
        (about_best, best["best_unfairness_low"], best["best_unfairness"]),
    ]:
        assert ("cannot tell" in text or "the same rates" in text) == (low <= 0)
        assert ("worse off" in text) <= (low > 0)
        assert "worse off" in text or low <= 0 or notion == "eoo" or len(shares) > 2
        assert ("the same rates" in text) == (value == 0)
    assert ("may cost nothing" in about_costs) == (best["parity_cost_low"] <= 0)
    assert ("may be chance" in about_model) == (model["lead_low"] <= 0 <= model["lead_high"])
    everything = said(audited) + " ".join(notes(audited.result))
    assert not re.search(r"\bnan\b|\bNone\b(?! of)", everything)
    number = r"(−?[\d.]+)"
    for found in re.findall(
        rf"{number}(?:%| points)?(?: of [a-z ]+| more| less)* \({number} to {number}\)", everything
    ):
        value, low, high = (float(each.replace("−", "-")) for each in found)
        assert low <= value <= high, everything


def headline_of(X, y, group):
    study = ufate.Study.fit(X, y, sensitive_features=group, notions="dp", n_jobs=1)
    (headline,) = Answer(study.result, "dp").headlines()
    return headline


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_a_cost_that_leaves_only_a_constant_says_so(quick_learners):
    rng = np.random.default_rng(0)
    group = rng.integers(2, size=3000)
    y = rng.random(3000) < 0.15 + 0.7 * group  # nothing but the group tells it
    X = pd.DataFrame({"proxy": group + rng.normal(0, 0.1, 3000)})
    assert "brings it down to a constant" in headline_of(X, y, group)


def test_a_cost_that_is_far_lower_with_the_groups_known_says_so(quick_learners):
    rng = np.random.default_rng(0)
    group = rng.integers(2, size=6000)
    skill = rng.normal(size=6000) + 0.8 * group  # which alone hints at the group
    headline = headline_of(
        pd.DataFrame({"skill": skill}), skill + rng.normal(0, 0.3, 6000) > 0.4, group
    )
    pattern = r"Parity costs ([\d.]+).* a feature too, parity would cost only ([\d.]+)"
    hidden, known = map(float, re.search(pattern, headline).groups())
    assert known < 0.7 * hidden
