import numpy as np
import pytest
from scipy.special import expit
from scipy.stats import ks_2samp, ttest_1samp
from sklearn.metrics import brier_score_loss, roc_auc_score, root_mean_squared_error

import ufate
from ufate.report.answers import Answer, summary


def test_an_audit_gives_the_errors_and_each_groups_distribution(pay):
    audit = ufate.audit(
        pay[["mine"]], sensitive_features=pay["sex"], y=pay["pay"], utility="squared"
    )
    row, groups = audit.tables["audit"].iloc[0], audit.tables["groups"].set_index("group")
    women, men = (own for _, own in pay.groupby("sex"))
    assert row["rmse"] == pytest.approx(root_mean_squared_error(pay["pay"], pay["mine"]))
    assert row["unfairness"] == pytest.approx(ks_2samp(women["mine"], men["mine"]).statistic)
    assert row["pair_lower_rate"] == pytest.approx((women["mine"] >= row["pair_decision"]).mean())
    assert row["utility"] < row["lst_utility"]
    assert groups.loc["M", "p75"] == pytest.approx(men["mine"].quantile(0.75), rel=0.005)
    interval = ttest_1samp(women["mine"], 0).confidence_interval()
    assert list(groups.loc["F", ["mean_score_low", "mean_score_high"]]) == pytest.approx(interval)


def test_scores_of_two_classes_get_their_brier_score_and_auc(tmp_path):
    rng = np.random.default_rng(0)
    s, y = rng.integers(2, size=(2, 500))
    scores = expit(rng.normal(size=500) + y + s).round(1)
    audit = ufate.audit({"m": scores}, sensitive_features=s, y=y, utility="squared")
    audit.save(tmp_path / "audit")
    said = " ".join(Answer(ufate.Audit.load(tmp_path / "audit").result, "dp").sentences())
    assert f"has a Brier score of {brier_score_loss(y, scores):.4f} (" in said
    assert f"an AUC of {roc_auc_score(y, scores):.3f}" in said


def test_prices_need_no_target_and_a_control_can_explain_their_gap():
    rng = np.random.default_rng(0)
    s = rng.integers(2, size=4000)
    risk = rng.random(4000) < 0.2 + 0.5 * s
    price = 5 + 3 * risk + rng.random(4000)
    options = {"utility": "squared", "favorable": "low", "control": risk}
    audit = ufate.audit({"price": price, "flat": 0 * price + 6}, sensitive_features=s, **options)
    own, flat = audit.tables["audit"].to_dict("records")
    assert own["unfairness"] == pytest.approx(0.5, abs=0.04)
    assert own["adjusted_unfairness_low"] == 0 == flat["unfairness"]
    assert own["adjusted_unfairness"] < 0.06
    assert "people want a low number, “1” is worse off" in " ".join(summary(audit.result).split())
