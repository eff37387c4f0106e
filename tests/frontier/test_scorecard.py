import pickle
import re

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.metrics import roc_auc_score

import ufate
from tests.support.applicants import FEATURES, MONOTONE, applicants, points_by_hand
from tests.support.notes import may_leak, nearly_constant, only_aims
from ufate import storage

PAST, FRESH = applicants(5000), applicants(60_000, seed=1)
ODD = pd.concat([FRESH[:300], FRESH[300:320].assign(job="pilot"), FRESH[320:340].assign(job=None)])
ODD.loc[:19, "income"] = np.nan


def dst_of(table=PAST, sensitive="sex", columns=FEATURES, notion="dp", **options):
    return ufate.data_space_tradeoff(
        table[columns],
        table["repaid"],
        sensitive_features=table[sensitive],
        notion=notion,
        n_jobs=1,
        **options,
    )


def fresh_gap(card, sensitive="sex", notion="dp", **options):
    return ufate.unfairness(
        FRESH["repaid"],
        card.predict(FRESH),
        sensitive_features=FRESH[sensitive],
        notion=notion,
        **options,
    )


@pytest.fixture(scope="module")
def dst():
    return dst_of(test_rows=0)


@pytest.fixture(scope="module")
def card(dst):
    return dst.classifier(0.1, model="scorecard", monotone=MONOTONE)


def test_it_keeps_its_tolerance_on_fresh_rows_and_knows_its_own_accuracy(card, dst):
    assert dst.best.unfairness > 0.2
    assert fresh_gap(card) <= 0.1
    accuracy = np.mean(card.predict(FRESH) == FRESH["repaid"])
    assert card.estimate.accuracy_low < accuracy < card.estimate.accuracy_high
    assert accuracy > 0.69


def test_the_printed_points_add_up_to_its_score_and_its_decision(card):
    lines = card.points[["feature", "band", "points"]].to_numpy().tolist()
    totals = np.array([sum(points_by_hand(row, lines).values()) for _, row in ODD.iterrows()])
    with pytest.warns(UserWarning, match="holds a category that the study saw too seldom"):
        scores, decisions = card.decision_function(ODD), card.predict(ODD)
    np.testing.assert_array_equal(scores, totals)
    np.testing.assert_array_equal(decisions, np.where(totals >= card.cutoff, "yes", "no"))
    for _, band, points in lines:
        assert f"{points:>5}  {band}\n" in str(card.description)


def test_its_reasons_are_the_features_furthest_below_an_approved_applicant(card):
    lines = card.points[["feature", "band", "points"]].to_numpy().tolist()

    def by_hand(table):
        return pd.DataFrame(
            [points_by_hand(row, lines) for _, row in table.iterrows()], table.index
        )

    approved = PAST[card.predict(PAST) == "yes"]
    typical = by_hand(approved).mean().round(1)
    assert card.points.groupby("feature")["typical_points"].first().to_dict() == typical.to_dict()
    rows = FRESH[1000:1300]
    reasons, lost = card.reasons(rows, 7), typical - by_hand(rows)
    assert list(reasons) == [f"reason_{n}" for n in range(1, 8)]
    for index, decision in zip(rows.index, card.predict(rows), strict=True):
        given = reasons.loc[index].dropna().tolist()
        costly = lost.loc[index][lambda points: points > 0].sort_values(ascending=False)
        assert given == (costly.index.tolist() if decision == "no" else [])
        assert bool(given) == (decision == "no")


@only_aims
@pytest.mark.filterwarnings("ignore:The column .* (is far outside|seems to be|is spread)")
@pytest.mark.parametrize("level", [1, 0.17, 0.083, 0.01, 0])
def test_a_monotone_feature_is_so_at_every_value_seen_or_not(dst, level):
    card = dst.classifier(level, model="scorecard", monotone=MONOTONE, cautious=False)
    rng = np.random.default_rng(0)
    rows = FRESH[:3000]
    for name, sign in MONOTONE.items():
        start = rows[name] * rng.choice([-1e3, 0, 1, 1, 1, 1e3], len(rows))
        rise = rows[name].std() * rng.lognormal(-1, 3, len(rows))
        before, after = (rows.assign(**{name: each}) for each in (start, start + sign * rise))
        scores = [card.decision_function(each, allow_drift=True) for each in (before, after)]
        assert (scores[1] >= scores[0]).all()
        assert (scores[1] > scores[0]).any()


def test_without_the_constraint_it_follows_the_dip_and_is_more_accurate(dst):
    free, bound = (dst.classifier(1, model="scorecard", monotone=m) for m in (None, MONOTONE))
    income = free.points.query("feature == 'income' and band != 'missing'")["points"]
    assert not income.is_monotonic_increasing
    best, ours, theirs = (
        np.mean(np.where(approved, FRESH["chance"], 1 - FRESH["chance"]))
        for approved in (FRESH["chance"] > 0.5, *(c.predict(FRESH) == "yes" for c in (free, bound)))
    )
    assert best - 0.03 < ours > theirs + 0.01
    # The price that each states is that of the fresh rows, within its interval.
    ensemble = dst.classifier(1).predict(FRESH) == "yes"
    of_ensemble = np.mean(np.where(ensemble, FRESH["chance"], 1 - FRESH["chance"]))
    about = bound.description.scorecard
    assert 0 < about.price_low < of_ensemble - theirs < about.price_high


@only_aims
@pytest.mark.parametrize("level", [0.25, 0.2, 0.15, 0.1, 0.06])
def test_one_that_only_aims_is_near_its_tolerance_though_many_rows_tie(dst, level):
    gap = dst.classifier(level, model="scorecard", cautious=False).estimate.unfairness
    assert level - 0.05 < gap < level + 0.002


def test_one_whose_cut_off_nobody_reaches_is_refused():
    table = PAST.assign(rich=PAST["income"] > 40_000)
    with pytest.raises(ValueError, match=r"No row would get “yes”.*share the top score"):
        dst_of(table, columns=["rich"], max_selection=0.1).classifier(1, model="scorecard")


def test_a_band_has_the_unit_that_its_column_was_written_in():
    table = PAST.assign(
        income=PAST["income"].map("${:,.0f}".format),
        debt=PAST["debt"].map("{:.1%}".format, na_action="ignore"),
    )
    bands = dst_of(table).classifier(1, model="scorecard").points.groupby("feature")["band"].first()
    assert re.fullmatch(r"under \$\d+000", bands["income"])
    assert re.fullmatch(r"under \d\d?%", bands["debt"])


def test_a_wrong_direction_gives_that_feature_no_points_against_it(dst):
    card = dst.classifier(1, model="scorecard", monotone={"DEBT": 1})
    debt = card.points.query("feature == 'debt' and band != 'missing'")["points"]
    assert debt.is_monotonic_increasing


def test_it_is_short_and_needs_only_the_columns_that_give_points(card):
    assert set(card.points["feature"]) == {"income", "debt", "job"}
    assert card.points.groupby("feature").size().max() <= 9
    edges = card.predictor.card.features[card.predictor.card.names.index("income")].bands.edges
    assert (edges % 1000 == 0).all()
    needed = FRESH[["job", "debt", "income"]]
    np.testing.assert_array_equal(card.predict(needed), card.predict(FRESH))
    with pytest.raises(ValueError, match="'debt' is missing"):
        card.predict(needed.drop(columns="debt"))
    with pytest.raises(ValueError, match="'income' is far outside"):
        card.reasons(needed[:50].assign(income=[1e12, *needed["income"][:49]]))


def test_its_file_decides_alike_and_holds_no_other_model_or_column(card, tmp_path):
    card.save(tmp_path / "card.safetensors")
    for copy in (
        ufate.load_classifier(tmp_path / "card.safetensors"),
        pickle.loads(pickle.dumps(card)),
    ):
        pd.testing.assert_frame_equal(copy.reasons(FRESH[:500]), card.reasons(FRESH[:500]))
        np.testing.assert_array_equal(copy.decision_function(FRESH), card.decision_function(FRESH))
        assert str(copy.description) == str(card.description)
    content = (tmp_path / "card.safetensors").read_bytes()
    assert len(content) < 10_000
    assert b"noise" not in content
    assert "model" not in storage.read_nested(tmp_path / "card.safetensors")


def test_a_harmful_positive_class_turns_the_points_round():
    table = PAST.assign(repaid=np.where(PAST["repaid"] == "no", 1, 0))  # 1 is a default
    dst = dst_of(table, favorable=0, max_selection=0.3)
    card = dst.classifier(0.15, model="scorecard", monotone=MONOTONE)
    decisions, scores = card.predict(FRESH), card.decision_function(FRESH)
    np.testing.assert_array_equal(decisions == 0, scores >= card.cutoff)
    assert 0.27 < decisions.mean() <= 0.3
    assert card.reasons(FRESH)["reason_1"].notna().tolist() == (decisions == 1).tolist()
    assert scores[FRESH["income"] > 60_000].mean() > scores.mean()
    assert "fit the study again with --favorable" not in " ".join(card.description.sentences())


@pytest.mark.slow
@pytest.mark.parametrize(
    ("options", "level"),
    [
        ({"notion": "eo"}, 0.1),
        ({"notion": "eoo"}, 0.12),
        ({"notion": "fpr"}, 0.08),
        ({"gap": "ratio"}, 0.2),
        ({"gap": "ratio", "reference": "male", "favorable": "yes"}, 0.2),
        ({"gap": "mean", "sensitive": ["sex", "region"]}, 0.13),
        ({"gap": "std", "sensitive": ["sex", "region"]}, 0.11),
        ({"separately": True, "sensitive": ["sex", "region"]}, 0.18),
        ({"utility": "balanced"}, 0.1),
        ({"utility": {("yes", "yes"): 1, ("no", "yes"): -3}}, 0.08),
        ({"max_selection": 0.2}, 0.06),
    ],
    ids=str,
)
def test_each_kind_of_study_has_a_scorecard_that_keeps_its_promise(options, level):
    dst = dst_of(**options)
    card = dst.classifier(level, model="scorecard", monotone=MONOTONE)
    asked = {name: value for name, value in options.items() if name != "max_selection"}
    assert (
        fresh_gap(card, **asked) <= level < fresh_gap(dst.classifier(1, model="scorecard"), **asked)
    )
    assert 0.1 < np.mean(card.predict(FRESH) == "yes") <= options.get("max_selection", 0.9)
    assert card.estimate.utility > dst.classifier(level).estimate.utility - 0.05


def test_weights_are_for_the_population_whose_budget_it_keeps():
    weights = np.where(PAST["income"] > 50_000, 5, 1)
    dst = dst_of(sample_weight=weights, clusters=np.arange(len(PAST)) // 2, max_selection=0.3)
    approved = dst.classifier(0.15, model="scorecard").predict(FRESH) == "yes"
    fresh_weights = np.where(FRESH["income"] > 50_000, 5, 1)
    assert 0.24 < np.average(approved, weights=fresh_weights) <= 0.3
    assert approved.mean() < 0.2


def test_its_estimate_is_not_flattered_by_many_categories_of_noise():
    def table(n, seed):
        rng = np.random.default_rng(seed)
        codes = {
            f"code {k}": rng.integers(50, size=n).astype(str).astype(object) + "x" for k in range(8)
        }
        return applicants(n, seed).assign(**codes), ["debt", *codes]

    optimism = []
    for seed in range(3):
        past, columns = table(1500, seed)
        card = dst_of(past, columns=columns, test_rows=0).classifier(1, model="scorecard")
        fresh, _ = table(20_000, 99)
        optimism.append(card.estimate.accuracy - np.mean(card.predict(fresh) == fresh["repaid"]))
    assert abs(np.mean(optimism)) < 0.02


def test_a_rare_category_or_one_persons_is_not_named():
    person = np.arange(len(PAST)) // 40
    job = np.where(person == 0, "astronaut", PAST["job"])
    job[100:1300:100] = "diplomat"
    table = PAST.assign(job=job, repaid=np.where(person == 0, "yes", PAST["repaid"]))
    card = dst_of(table, clusters=person, test_rows=0).classifier(0.15, model="scorecard")
    assert "“care”" in str(card.description)
    assert not re.search(b"astronaut|diplomat", pickle.dumps(card))


@may_leak
@nearly_constant
def test_what_it_cannot_do_is_refused_with_the_cause(dst):
    def refused(message, of=dst, level=0.2, **options):
        with pytest.raises(ValueError, match=message):
            of.classifier(level, **{"model": "scorecard"} | options)

    refused("Did you mean 'scorecard'", model="score card")
    refused("Only a scorecard can be monotone", model="ensemble", monotone=MONOTONE)
    refused("Did you mean 'income'", monotone={"incme": 1})
    refused("direction of 'income' must be one of 1, -1", monotone={"income": "up"})
    refused("monotone is a dict", monotone=["income"])
    refused("did not read 'job' as numbers", monotone={"job": 1})
    refused("did not read 'day' as numbers", monotone={"day": 1})
    refused("both up and down", monotone={"income": 1, "Income": -1})
    refused("draws no lots", deterministic=False)
    refused("cannot show that any useful scorecard", level=0.001)
    lst = ufate.label_space_tradeoff(PAST["repaid"], sensitive_features=PAST["sex"], notion="dp")
    refused("Only the DST has scorecards", lst)
    few = PAST[:800]
    refused("this study has 3", dst_of(few.assign(repaid=few["region"])))
    refused("is of a number", dst_of(few.assign(repaid=few["chance"]), utility="squared"))
    lettered = few.assign(repaid=np.where(few["repaid"] == "yes", "A", "B"))
    refused("Say which of 'A', 'B' that is", dst_of(lettered))
    refused("needs columns of numbers or categories", dst_of(few, columns=["day"]))


@pytest.mark.parametrize("favorable", ["yes", "no"])
def test_the_estimator_scores_as_scikit_learn_expects(favorable):
    matrix = ["income", "debt", "noise"]
    x, x_fresh = PAST[matrix].to_numpy(), FRESH[matrix].to_numpy()
    monotone = {0: 1 if favorable == "yes" else -1}
    plain = ufate.FairClassifier("dp", 0.3, favorable=favorable, n_jobs=1)
    assert not hasattr(plain, "decision_function")
    assert not hasattr(plain, "reasons")
    model = clone(plain).set_params(model="scorecard", monotone=monotone)
    model.fit(x, PAST["repaid"], sensitive_features=PAST["sex"])
    margins, decisions = model.decision_function(x_fresh), model.predict(x_fresh)
    np.testing.assert_array_equal(model.classes_[(margins > 0) * 1], decisions)
    assert roc_auc_score(FRESH["repaid"], margins) > 0.75
    assert (
        model.reasons(x_fresh, 1)["reason_1"].isna().tolist() == (decisions == favorable).tolist()
    )
    assert set(model.points["feature"]) == {"0", "1"}
