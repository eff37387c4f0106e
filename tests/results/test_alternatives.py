import numpy as np
import pandas as pd
import pytest

import ufate
from tests.support.applicants import FEATURES, MONOTONE, applicants
from tests.support.notes import only_aims
from ufate.report.answers import summary

PAST, LATER = applicants(8000), applicants(6000, seed=1)
KINDS = [{}, {"model": "scorecard", "monotone": MONOTONE}]


def strict(table):
    """It approves too few, and by income alone."""
    return np.where(table["income"] > 60_000, "yes", "no")


def text_of(audit):
    return " ".join(summary(audit.result).split())


@pytest.fixture(scope="module")
def study():
    return ufate.Study.fit(
        PAST[FEATURES], PAST["repaid"], sensitive_features=PAST["sex"], notions=["dp"], n_jobs=1
    )


def alternative_of(study, audit, kind):
    level = audit.tables["audit"]["alternative_level"].item()
    return study.dst["dp"].classifier(level, cautious=False, **kind)


@only_aims
@pytest.mark.parametrize("kind", KINDS, ids=["ensemble", "scorecard"])
def test_the_audit_gives_the_figures_that_the_classifier_gives_of_itself(study, kind):
    audit = study.with_models({"mine": strict(PAST)}, **kind)
    row = audit.tables["audit"].iloc[0]
    estimate = alternative_of(study, audit, kind).estimate._asdict()
    assert {name: row[f"alternative_{name}"] for name in estimate} == estimate
    everybody, female, male = audit.tables["alternatives"].to_dict("records")
    gap = abs(female["alternative_selection_rate"] - male["alternative_selection_rate"])
    assert gap == pytest.approx(estimate["unfairness"])
    ours = everybody["alternative_selection_rate"]
    assert (
        f"But it gives “yes” to {ours:.1%} of the rows, where the model gives it to "
        f"{np.mean(strict(PAST) == 'yes'):.1%}."
    ) in text_of(audit)


@only_aims
@pytest.mark.filterwarnings("ignore:The study holds no earlier values")
@pytest.mark.parametrize("kind", KINDS, ids=["ensemble", "scorecard"])
def test_on_new_rows_the_table_is_what_the_two_models_decide(study, kind, tmp_path):
    weights = np.where(LATER["job"] == "care", 3, 1)
    audit = ufate.audit(
        {"mine": strict(LATER)},
        y=LATER["repaid"],
        sensitive_features=LATER["sex"],
        sample_weight=weights,
        against=study,
        new_rows=LATER[FEATURES],
        **kind,
    )
    classifier = alternative_of(study, audit, kind)
    ours, theirs = classifier.predict(LATER) == "yes", strict(LATER) == "yes"
    repaid = LATER["repaid"] == "yes"
    audit.save(tmp_path / "audit")
    table = pd.read_csv(tmp_path / "audit/alternatives.csv").set_index("group")
    for group, row in table.iterrows():
        counted = weights * ((LATER["sex"] == group) | (group == "(everybody)"))
        expected = {
            "selection_rate": np.average(theirs, weights=counted),
            "alternative_selection_rate": np.average(ours, weights=counted),
            "precision": np.average(repaid, weights=counted * theirs),
            "alternative_precision": np.average(repaid, weights=counted * ours),
            "gains": np.average(ours & ~theirs, weights=counted),
            "loses": np.average(theirs & ~ours, weights=counted),
        }
        assert row[list(expected)].to_dict() == pytest.approx(expected, abs=1e-3)
    assert list(table.index) == ["(everybody)", "female", "male"]
    described = next(each for each in classifier.description.sentences() if "is right on" in each)
    assert described.removeprefix("On the study's rows") in text_of(audit)
    assert text_of(ufate.Audit.load(tmp_path / "audit")) == text_of(audit)


def test_each_command_says_which_model_it_is_for(study):
    lenient = np.where(PAST["income"] > 30_000, "yes", "no")
    audit = study.with_models({"lenient": lenient, "strict": strict(PAST)})
    levels = audit.tables["audit"].set_index("model")["alternative_level"]
    assert levels.nunique() == 2
    for name, level in levels.items():
        command = f"ufate predict NEW_ROWS --from STUDY --notion dp --max-unfairness {level:g} "
        assert f"The alternative to “{name}”: {command}" in text_of(audit)
    swept = study.with_models({"income": PAST["income"]}, sweep=True)
    n_found = (swept.tables["audit"]["alternative"] == "found").sum()
    assert f"For {n_found} of them, one of our classifiers is fairer" in text_of(swept)


@pytest.mark.filterwarnings("ignore:Our best")
def test_a_scorecard_that_could_not_be_applied_is_no_alternative():
    rare = np.where((PAST["repaid"] == "yes") & (PAST["day"].dt.day == 1), "yes", "no")
    study = ufate.Study.fit(PAST[["noise"]], rare, sensitive_features=PAST["sex"], notions=["dp"])
    audit = study.with_models({"mine": strict(PAST)}, model="scorecard")
    assert audit.tables["audit"]["alternative"].item() == "not found"
    with pytest.raises(ValueError, match=r"no scorecard|No row would get “yes”"):
        study.dst["dp"].classifier(0.1, model="scorecard")


def test_no_volume_is_mentioned_where_it_is_the_same():
    study = ufate.Study.fit(
        PAST[FEATURES],
        PAST["repaid"],
        sensitive_features=PAST["sex"],
        notions=["dp"],
        max_selection=0.2,
    )
    top = np.where(PAST["income"] > PAST["income"].quantile(0.8), "yes", "no")
    text = text_of(study.with_models({"mine": top}))
    assert "is fairer, and at least as good" in text
    assert "But it gives" not in text


def test_without_a_fairer_scorecard_the_price_is_that_of_the_nearest(study):
    truth = {"mine": np.where(PAST["chance"] > 0.5, "yes", "no")}
    audit = study.with_models(truth, model="scorecard", monotone=MONOTONE)
    assert "alternatives" not in audit.tables
    cards = audit.tables["scorecards"]
    nearest = cards.loc[abs(cards["unfairness"] - audit.tables["audit"]["unfairness"][0]).idxmin()]
    assert nearest["lead_low"] > 0  # it may not follow the dip
    assert "None of our scorecards is shown to be fairer and as good." in text_of(audit)
    assert f"(the DST) do better by {100 * nearest['lead']:.1f} points" in text_of(audit)
    assert cards["unfairness"].iloc[-1] < 0.03 < 0.2 < cards["unfairness"].iloc[0]


def test_a_search_among_scorecards_needs_a_study():
    with pytest.raises(ValueError, match=r"needs the true outcomes, and a study \(--against\)"):
        ufate.audit(
            {"mine": strict(PAST)},
            y=PAST["repaid"],
            sensitive_features=PAST["sex"],
            model="scorecard",
        )
