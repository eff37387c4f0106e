"""Costs, verdicts and sentences, on awkward tasks too."""

import re
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from pages import said
from scipy.special import expit
from scipy.stats import binomtest

from benchmarks import verdicts
from benchmarks.synthetic import Mixture, draw_labels, known_posterior, optimum, study_from
from ufate import Study
from ufate.frontier.options import Options
from ufate.frontier.paired import costs_of
from ufate.frontier.path import SolutionPath
from ufate.inputs.arrays import task_of_arrays
from ufate.inputs.split import assign_folds
from ufate.notes import discarded_notes
from ufate.report.answers import Answer
from ufate.report.notes import caveats, notes

pytestmark = pytest.mark.filterwarnings("ignore:.*Their rates are noisy")


def known_task(shares=(1, 1), rows=4000, shift=0.8, slope=2.0, bias=0.0, seed=0):
    """X is a skill that depends on the group, and the posterior is known."""
    rng, prior = np.random.default_rng(seed), np.divide(shares, np.sum(shares))
    s = np.append(np.arange(len(prior)), rng.choice(len(prior), rows - len(prior), p=prior))
    centres = shift * (np.arange(len(prior)) % 2)
    x = rng.normal(centres[s])
    groups, probability = (
        prior * np.exp(-((x[:, None] - centres) ** 2) / 2),
        expit(slope * x + bias),
    )
    posterior = (
        np.column_stack([1 - probability, probability])[:, :, None]
        * (groups / groups.sum(axis=1, keepdims=True))[:, None]
    )
    names = np.array([f"group {index}" for index in range(len(prior))])
    return task_of_arrays(x, (rng.random(rows) < probability) * 1, names[s]), posterior


def study_of(task, posterior, **options):
    options = Options(**{"notions": ["dp"]} | options)
    return Study(study_from(task, known_posterior(task, posterior), options))


@pytest.mark.exhaustive
@pytest.mark.parametrize("notion", ["dp", "eoo"])
def test_with_the_true_posterior_a_costs_interval_holds_the_true_cost_and_is_no_wider_than_it_must(
    notion,
):
    world, rng = Mixture.random(3, 2, np.random.default_rng(2)), np.random.default_rng(0)
    found = []
    for _ in range(25):
        x = world.sample(3000, rng)
        task = task_of_arrays(x, *draw_labels(world.posterior(x), rng), test_rows=None)
        (own,), accuracy = Options([notion]).notions_of(task), Options().utility_of(task)
        found.append(
            costs_of(SolutionPath.fit(task, world.posterior(x), own, accuracy, (0.5, 0))).at(0)
        )
    truth = world.posterior(world.sample(8000, rng))
    cost = truth.sum(axis=2).max(axis=1).mean() - optimum(truth, own.strata, 0)
    estimate, low, high = np.transpose(found)
    assert np.mean((low <= cost) & (cost <= high)) >= 0.88
    assert 3 * estimate.std() < np.mean(high - low) < 7 * estimate.std()


def test_a_models_lag_is_paired_row_by_row():
    task, posterior = known_task(rows=1200)
    study, test, y = study_of(task, posterior), task.rows("test"), task.y.codes
    ours = posterior.sum(axis=2).argmax(axis=1)
    # It errs on 16 more rows, in ways that only widen its gap.
    spoiled = np.flatnonzero(test & (ours == y) & (ours != task.s.codes))[:16]
    model = np.where(np.isin(np.arange(1200), spoiled), 1 - ours, ours)
    row = study.audit({"m": model}).iloc[0]
    assert binomtest(0, 16).pvalue < 0.001  # McNemar's test
    assert row["accuracy_high"] > row["dst_accuracy_low"]  # the two intervals overlap
    assert row["lead_low"] > 0
    assert row["lead"] == pytest.approx(16 / test.sum())
    assert (row["region"], row["region_uncertain"]) == ("possible", False)
    assert study.audit({"ours": ours})["region_uncertain"].item()


def test_false_alarms_are_rare_and_a_model_two_points_below_is_caught():
    rates = verdicts.verdicts("eo", trials=25, real=False, population=40_000)
    assert max(rates["called worse"], rates["alternative"]) <= 0.08
    assert rates["caught"] >= 0.8


def test_a_small_group_is_left_out_of_the_gap_and_named_first_but_keeps_its_row():
    task, posterior = known_task((1, 1, 0.001))
    study = study_of(task, posterior, min_group=30)
    assert re.match("Left out of the gap.*under 30 rows: “group 2”", said(study))
    groups = study.tables["groups"].set_index("group")
    assert 0 < groups.loc["group 2", "rows"] < 30
    assert study.dst["dp"].best.unfairness == pytest.approx(np.ptp(groups["selection_rate"][:2]))
    # If it counts, and makes a model's gap, its size is given.
    audit = study_of(task, posterior, min_group=0).with_models({"m": (task.s.codes == 2) * 1})
    assert re.search(r"100.0% of group “group 2” \(\d rows\)", said(audit))


def test_a_group_with_no_test_row_is_named_first():
    task, posterior = known_task((1, 1, 0.2))
    task = replace(task, parts=np.where(task.s.codes < 2, task.parts, 0))
    assert re.match("Models are scored .* no test row: “group 2”", said(study_of(task, posterior)))


def test_only_some_groups_can_be_studied():
    task, _ = known_task((1, 1, 1), rows=900)
    names, x, y = np.take(task.s.names, task.s.codes), task.features, task.y.codes
    study = Study.fit(
        x, y, sensitive_features=names, notions="dp", groups=["GROUP 0", "group 2"], n_jobs=1
    )
    assert list(study.tables["groups"]["group"]) == ["group 0", "group 2"]
    assert list(study.tables["rows"]["part"] == "left out") == list(names == "group 1")
    assert study.audit({"oracle": y})["accuracy"].item() == 1


@pytest.mark.parametrize(
    ("change", "options", "first"),
    [
        (
            {"bias": -5.5, "slope": 1},
            {},
            "Our best classifier selects (next to )?nobody.*--utility balanced",
        ),
        ({"slope": 0.03}, {}, "Our best classifier is barely better than a constant"),
        ({}, {}, "Demographic parity"),
    ],
)
def test_a_classifier_that_is_of_no_use_is_noted_first(change, options, first):
    assert re.match(first, said(study_of(*known_task(**change), **options)))


@pytest.mark.parametrize(
    "options", [{"utility": "balanced"}, {"utility": [[1, 1, 1]], "max_selection": 0.05}]
)
def test_with_a_rare_class_a_fitting_utility_selects_people(options):
    study = study_of(*known_task(bias=-5.5, slope=1.5, rows=8000), **options)
    assert study.tables["groups"]["base_rate"].mean() < 0.03
    assert study.tables["groups"]["selection_rate"].mean() > 0.045
    assert "nobody" not in said(study)
    assert "points of accuracy" not in said(study)
    assert study.dst["dp"].cost_at(0).low > 0
    with pytest.raises(ValueError, match="Use utility_at"):
        study.dst["dp"].accuracy_at(0.2)


def test_test_rows_that_differ_are_noted_first():
    task, posterior = known_task()
    flipped = np.where(task.rows("test"), 1 - task.y.codes, task.y.codes)
    task = task_of_arrays(task.features, flipped, task.s.codes, test_rows=task.rows("test"))
    assert re.match(
        "On the test rows a constant does better.*differ", said(study_of(task, posterior))
    )


def test_each_cost_says_whether_the_groups_are_seen_and_the_other_is_given():
    task, _ = known_task(rows=2500)
    x, y, s = task.features.add_prefix("skill "), task.y.codes, task.s.codes
    blind, aware = (
        Study.fit(table, y, sensitive_features=s, notions="dp", n_jobs=1)
        for table in (x, x.assign(s=s))
    )
    assert "for classifiers that don't see the groups. For those that see the groups" in said(blind)
    assert "for classifiers that see the groups. For those that don't see the groups" in said(aware)
    assert "strongest proxies for the groups: “skill 0”" in said(aware)
    for one, other, name in ((blind, aware, "groups known"), (aware, blind, "groups hidden")):
        row = one.tables["scenarios"].set_index("scenario").loc[name]
        assert (
            row["parity_cost_low"] < other.dst["dp"].cost_at(0).estimate < row["parity_cost_high"]
        )
    assert blind.dst["dp"].cost_at(0).low > aware.dst["dp"].cost_at(0).high
    assert "no gain from more rows shows" in said(blind)


def test_a_task_that_needs_more_rows_says_so():
    rng = np.random.default_rng(0)
    x = rng.normal(size=(900, 60))
    study = Study.fit(
        x,
        x.sum(axis=1) > 0,
        sensitive_features=x[:, 0] > rng.normal(size=900),
        notions="dp",
        n_jobs=1,
    )
    assert "more rows would probably lift it" in said(study)


def notes_on(x, y, **given):
    s = np.random.default_rng(1).integers(2, size=len(y))
    with discarded_notes():
        return " ".join(task_of_arrays(x, y, s, **given).origin.notes)


def test_copies_are_warned_of_but_people_who_are_alike_are_not():
    rng = np.random.default_rng(0)
    x = rng.integers(4, size=(1500, 5))
    y = rng.random(1500) < expit(x[:, 0] - x[:, 1])
    assert pd.DataFrame(x).duplicated().mean() > 0.4
    assert notes_on(x, y) == ""
    x, copies = np.column_stack([x, rng.normal(size=1500)]), np.repeat(np.arange(1500), 3)
    assert "--cluster" in notes_on(x[copies], y[copies])
    assert notes_on(x[copies], y[copies], clusters=copies) == ""


def test_a_feature_that_leaks_the_class_by_being_present_is_named():
    rng = np.random.default_rng(0)
    y = rng.random(3000) < 0.15
    since = np.where(y & (rng.random(3000) < 0.8), rng.integers(20, 70, 3000), np.nan)
    found = notes_on(pd.DataFrame({"age": rng.normal(y), "since": since}), y)
    assert re.findall("The feature '(.*?)'", found) == ["since"]


def test_a_cluster_stays_on_one_side_of_every_split_and_its_copies_add_no_precision():
    task, posterior = known_task(rows=1500)
    copies = np.repeat(np.arange(1500), 4)
    x, y, s = task.features.iloc[copies], task.y.codes[copies], task.s.codes[copies]
    key = {"town": copies // 100, "person": copies % 100}
    clustered = task_of_arrays(x, y, s, clusters=key)
    for parts in (clustered.parts, assign_folds(y, s, 40, 0, clustered.clusters)):
        assert (pd.Series(parts).groupby(copies).nunique() == 1).all()
    once, fourfold = study_of(task, posterior), study_of(clustered, posterior[copies])
    for limit in ("dst", "lst"):
        widths = [np.ptp(getattr(each, limit)["dp"].cost_at(0)) for each in (once, fourfold)]
        assert widths[1] == pytest.approx(widths[0], rel=0.15)
    with pytest.raises(ValueError, match="clusters with both test rows and others"):
        task_of_arrays(x, y, s, clusters=key, test_rows=np.arange(6000) % 3 == 0)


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
    study = study_of(task, posterior, notions=[notion], **options)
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


def test_where_a_coin_flip_sets_the_gap_the_cost_of_halving_either_gap_is_allowed_for():
    """Whether group 0's toss-ups are selected costs nothing, and makes the gap 20 points or 60."""
    kinds = np.array([(0, 0.5), (0, 0.1), (0, 0.9), (1, 0.9), (1, 0.1)])
    s, probability = np.repeat(kinds, [4000, 4000, 2000, 8000, 2000], axis=0).T
    task = task_of_arrays(
        probability[:, None], np.arange(20000) % 10 < 10 * probability, s.astype(int)
    )
    believed = np.where(probability == 0.5, 0.49, probability)
    rows = np.column_stack([1 - believed, believed])[:, :, None] * np.eye(2)[task.s.codes][:, None]
    half = study_of(task, rows).dst["dp"].curve.costs.half
    assert half.estimate < 0.005
    assert half.high > 0.1 * 0.5 * 0.8 - 0.005  # a tenth of one group, at 0.8 of a row each


def test_a_study_whose_models_spared_rows_says_how_to_use_them(monkeypatch):
    monkeypatch.setattr("ufate.posterior.crossfit.MANY_ROWS", 100)
    rng = np.random.default_rng(0)
    x, s = rng.normal(size=(400, 1)), rng.integers(2, size=400)
    y = x[:, 0] + rng.normal(size=400) > s
    for thorough in (False, True):
        study = Study.fit(x, y, sensitive_features=s, notions=["dp"], thorough=thorough)
        assert ("--thorough" in " ".join(caveats(study.result))) != thorough
