from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm

import ufate
from benchmarks import controls
from tests.support.commands import command
from tests.support.pages import text_of
from tests.support.tables import hiring
from ufate.results.verdicts import verdicts_of

RNG = np.random.default_rng(0)
CHANCES, GROUP = controls.probabilities(3, 20_000, RNG)
TABLE = pd.DataFrame(CHANCES, columns=list("abc"))
Y = RNG.random(20_000) < np.take([0.7, 0.4, 0.5], GROUP)
APPROVED = RNG.random(20_000) < np.where(Y, np.take([0.9, 0.6, 0.8], GROUP), 0.2)


def test_both_estimates_are_those_of_their_definitions():
    weights = RNG.uniform(1, 3, 20_000)
    audit = ufate.audit({"m": APPROVED}, group_probabilities=TABLE, sample_weight=weights)
    groups = audit.tables["groups"]
    fitted = sm.WLS(APPROVED * 1.0, CHANCES, weights).fit(cov_type="HC0")
    np.testing.assert_allclose(groups["selection_rate"], fitted.params)
    ends = groups[["selection_rate_low", "selection_rate_high"]]
    np.testing.assert_allclose(ends, fitted.conf_int(), atol=5e-4)
    by_weighting = [np.average(APPROVED, weights=weights * column) for column in CHANCES.T]
    np.testing.assert_allclose(groups["selection_rate_by_weighting"], by_weighting)
    row = audit.tables["audit"].iloc[0]
    assert row["unfairness"] == pytest.approx(np.ptp(fitted.params))
    assert row["unfairness_by_weighting"] == pytest.approx(np.ptp(by_weighting))


def test_every_notion_is_estimated_though_the_base_rates_differ(tmp_path):
    given = {"y": Y, "notions": ["dp", "eo", "eoo", "fpr"]}
    audit = ufate.audit({"m": APPROVED}, group_probabilities=TABLE, **given)
    truth = ufate.audit({"m": APPROVED}, sensitive_features=GROUP, **given).tables["audit"]
    found = audit.tables["audit"]
    assert truth["unfairness"].between(found["unfairness_low"], found["unfairness_high"]).all()
    assert (found["unfairness_high"] - found["unfairness_low"]).max() < 0.12
    audit.save(tmp_path / "out")
    assert "takes the probabilities to be calibrated" in text_of(tmp_path / "out")
    assert ufate.Audit.load(tmp_path / "out").answer["verdicts"][0]["by_probability"]


@pytest.mark.parametrize("options", [{"gap": "ratio", "reference": "b"}, {"utility": "squared"}])
def test_certain_probabilities_give_the_plain_audits_estimates(options):
    table = hiring()
    model = table[["skill" if "utility" in options else "hired"]]
    plain = ufate.audit(model, sensitive_features=table["race"], **options).tables
    found = ufate.audit(model, group_probabilities=pd.get_dummies(table["race"]), **options).tables
    columns = ["rows", "selection_rate", "impact_ratio", "mean_score", "p50", "mean_difference"]
    expected = plain["groups"].filter(columns)
    pd.testing.assert_frame_equal(found["groups"][expected.columns], expected, atol=2e-3)
    assert found["audit"]["unfairness"][0] == pytest.approx(
        plain["audit"]["unfairness"][0], abs=0.02
    )


def test_a_limit_is_met_only_if_both_estimates_meet_it():
    chance = np.tile([0.02, 0.3, 0.98], 2000)
    table = pd.DataFrame({"a": chance, "b": 1 - chance})
    audit = ufate.audit({"m": chance != 0.3}, group_probabilities=table, max_unfairness=0.1)
    (verdict,) = verdicts_of(audit.result)
    assert replace(verdict, unfairness=0.05, by_weighting=0.05).passes
    assert not replace(verdict, unfairness=0.05, by_weighting=0.15).passes
    assert verdict.by_weighting == audit.tables["audit"]["unfairness_by_weighting"][0]


def test_the_regressions_interval_holds():
    assert controls.probable_coverage(2, trials=60, rows=1500) >= 0.9


def test_per_cent_rounding_and_a_remainder_are_handled_by_name():
    def gap(table):
        return ufate.audit({"m": APPROVED}, group_probabilities=table).tables["audit"][
            "unfairness"
        ][0]

    with pytest.warns(UserWarning, match="'a', 'b', 'c' are read as per cent"):
        assert gap((100 * TABLE).round()) == pytest.approx(gap(TABLE), abs=1e-3)
    with pytest.warns(UserWarning, match="The rest are a group too"):
        assert gap(TABLE[["a", "b"]]) == pytest.approx(gap(TABLE))


@pytest.mark.parametrize(
    ("table", "message"),
    [
        (TABLE.assign(a=TABLE["a"] + 0.1), "add up to over 1 in 20,000 rows"),
        (TABLE.assign(a=TABLE["a"] * 100), "add up to over 1|negative"),
        (TABLE.assign(a=-TABLE["a"]), "are negative"),
        (TABLE.assign(a=TABLE["a"].where(TABLE.index > 0)), "'a' is missing in 1 of"),
        (TABLE * 0 + 1 / 3, "cannot tell the groups apart"),
    ],
)
@pytest.mark.filterwarnings("ignore:The probabilities")
def test_what_are_no_probabilities_is_refused(table, message):
    with pytest.raises(ValueError, match=message):
        ufate.audit({"m": APPROVED}, group_probabilities=table)


def test_a_study_and_a_control_refuse_them(tmp_path):
    TABLE[:500].assign(y=Y[:500], x=GROUP[:500]).to_csv(path := tmp_path / "a.csv")
    given = [path, "--group-probability", "A=a", "--target", "y", "--out", tmp_path / "out"]
    assert "A study needs each row's group" in command("tradeoff", *given)[1]
    assert (
        "cannot be combined" in command("audit", *given, "--prediction", "y", "--control", "x")[1]
    )


def test_a_gap_among_the_few_highest_fees_is_found():
    rng = np.random.default_rng(0)
    chance = np.where(rng.random(6000) < 0.04, 0.9, 0.002)
    is_b = rng.random(6000) < chance
    fee = np.where(is_b & (rng.random(6000) < 0.7), 900, 100)
    table = pd.DataFrame({"a": 1 - chance, "b": chance})
    audit = ufate.audit({"fee": fee}, group_probabilities=table, utility="squared")
    assert audit.tables["audit"]["unfairness"].item() == pytest.approx(0.7, abs=0.1)


def test_few_clusters_widen_the_interval():
    rng, alarms = np.random.default_rng(0), 0
    for _ in range(60):
        given = {"group_probabilities": TABLE[:400], "clusters": np.arange(400) % 4}
        audit = ufate.audit({"m": rng.random(400) < 0.5}, **given)
        alarms += audit.tables["audit"]["unfairness_low"].item() > 0
    assert alarms <= 4
