import re
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from scipy.special import expit

import ufate
from benchmarks import audits, controls
from tests.support.commands import command
from tests.support.pages import said
from tests.support.tables import hiring
from ufate.metrics import regression
from ufate.report.answers import summary
from ufate.report.failing import gate_lines
from ufate.results.verdicts import verdicts_of


@pytest.mark.parametrize("weighted", [False, True])
def test_adjusted_rates_are_those_of_direct_standardisation(weighted):
    table = hiring().assign(**({} if weighted else {"w": 1.0}))
    given = {"sample_weight": table["w"]} if weighted else {}
    audit = ufate.audit(
        table[["hired"]], sensitive_features=table["sex"], control=table["role"], **given
    )
    used = table.eval("hits = hired * w")
    sums, mix = used.groupby(["sex", "role"])[["hits", "w"]].sum(), used.groupby("role")["w"].sum()
    expected = (sums["hits"] / sums["w"]).unstack() @ mix / mix.sum()
    np.testing.assert_allclose(audit.tables["groups"]["adjusted_selection_rate"], expected)
    row = audit.tables["audit"].iloc[0]
    assert row["adjusted_unfairness"] == pytest.approx(np.ptp(expected))
    assert row["adjusted_by"] == "matching"
    between = (row["unfairness"] + row["adjusted_unfairness"]) / 2
    (passing,) = verdicts_of(replace(audit.result, limit=between))
    (failing,) = verdicts_of(replace(audit.result, limit=row["adjusted_unfairness"] - 0.001))
    assert passing.passes
    assert not failing.passes
    assert next(gate_lines(failing)).endswith("adjusted")


def test_an_adjusted_gaps_interval_holds_the_truth():
    assert audits.adjusted_coverage(0.6, "max", trials=40) >= 0.9


def test_intervals_by_regression_hold_and_find_no_difference_where_there_is_none():
    assert controls.adjusted_coverage(0, trials=30, rows=1200).min() >= 0.86


def spline(table, name):
    """Ours, as statsmodels's formulas write it."""
    n_knots = int(np.clip(np.sqrt(len(table)) / 3, 5, 41))
    knots = np.quantile(table[name], np.linspace(0, 1, n_knots))[1:-1].tolist()
    return f"bs({name}, degree=1, knots={knots})"


@pytest.mark.parametrize("subsampled", [False, True])
def test_adjusted_rates_are_the_logistic_models_mean_predictions(subsampled, monkeypatch):
    if subsampled:
        monkeypatch.setattr(regression, "CURVATURE_ROWS", 800)
    table = hiring()
    given = {"sensitive_features": table["race"], "control": table[["skill", "role", "sex"]]}
    audit = ufate.audit(table[["y"]], **given)
    fitted = smf.logit(f"y ~ race + role + sex + {spline(table, 'skill')}", table).fit(disp=0)
    expected = [fitted.predict(table.assign(race=race)).mean() for race in "abc"]
    assert list(audit.tables["groups"]["adjusted_selection_rate"]) == pytest.approx(
        expected, abs=3e-4
    )
    assert "by regression, with “skill” as a smooth curve" in said(audit)


def verdict_of(table, control, **options):
    audit = ufate.audit(
        table[["hired"]],
        sensitive_features=table["g"],
        control=control,
        max_unfairness=0.9,
        **options,
    )
    return audit.answer["verdicts"][0], " ".join(summary(audit.result).split())


def test_a_small_group_with_a_narrow_range_changes_nothing_for_the_others_and_fails_the_gate():
    table = hiring().assign(g=lambda rows: rows["sex"], years=np.random.default_rng(1).random(3000))
    large, _ = verdict_of(table, table["years"])
    narrow = table[:80].assign(g="x", years=np.linspace(0.5, 0.52, 80))
    both = pd.concat([table, narrow], ignore_index=True)
    with_narrow, text = verdict_of(both, both["years"])
    assert with_narrow["unfairness"] == pytest.approx(large["unfairness"])
    assert (large["passes"], with_narrow["passes"]) == (True, False)
    assert (with_narrow["groups"], with_narrow["groups_left_out"]) == (["f", "m"], ["x"])
    assert "That says nothing of “x”, because “x” has no rows like 9" in text


def test_a_group_that_lacks_some_of_the_range_is_said_to_be_extrapolated():
    years = np.random.default_rng(1).random(3000)
    table = (
        hiring().assign(g=lambda rows: rows["sex"], years=years).query("g == 'm' or years < 0.7")
    )
    verdict, text = verdict_of(table, table["years"])
    assert verdict["passes"]
    assert "partly extrapolated, because “f” has no rows like 1" in text


@pytest.mark.parametrize(
    ("control", "reason"),
    [
        (lambda rows, noise: rows["hired"], "all but settle its predictions"),
        (lambda rows, noise: rows["hired"] + noise / 100, "all but settle its predictions"),
        (lambda rows, noise: rows["g"] == "m", "has no rows like|all but tell who"),
        (lambda rows, noise: (rows["g"] == "m") + noise / 5, "has no rows like|all but tell who"),
        (lambda rows, noise: rows.index.map("id {}".format), "too many for 3,000 rows"),
    ],
)
@pytest.mark.parametrize("utility", ["accuracy", "squared"])
def test_a_control_that_leaves_nothing_to_compare_gets_no_verdict(control, reason, utility):
    table = hiring().assign(g=lambda rows: rows["sex"])
    column = np.asarray(control(table, np.random.default_rng(1).normal(size=3000)))
    verdict, text = verdict_of(table, column, utility=utility)
    assert (verdict["passes"], verdict["unfairness"]) == (False, None)
    assert re.search(reason, verdict["void"])
    assert "Adjusted for" not in text


def test_a_gap_within_grades_is_not_hidden_by_the_spread_between_them():
    rng = np.random.default_rng(0)
    grade, woman = rng.integers(12, size=900), rng.random(900) < 0.5
    pay = 30_000 * 1.15**grade * 0.94**woman * rng.lognormal(0, 0.015, 900)
    audit = ufate.audit({"pay": pay}, sensitive_features=woman, control=grade, utility="squared")
    row = audit.tables["audit"].iloc[0]
    assert row["unfairness"] < 0.2
    assert row["adjusted_unfairness"] == pytest.approx(0.96, abs=0.03)  # 2Φ(0.062 / 0.03) − 1


def test_every_notion_and_several_classes_are_adjusted_within_their_own_rows():
    table = hiring(6000)
    given = {"sensitive_features": table["sex"], "control": table["w"], "sample_weight": table["w"]}
    audit = ufate.audit(table[["hired"]], y=table["y"], notions=["eo"], **given).tables["audit"]
    positives = {name: column[table["y"] == 1] for name, column in given.items()}
    among = ufate.audit(table.query("y == 1")[["hired"]], **positives).tables["audit"]
    assert audit["adjusted_unfairness"].item() == pytest.approx(among["adjusted_unfairness"].item())

    three = ufate.audit({"m": np.digitize(table["skill"], [0, 1])}, **given).tables["groups"]
    np.testing.assert_allclose(
        three["adjusted_selection_rate"], three["selection_rate"], atol=0.005
    )


def test_amounts_are_numbers_and_codes_can_be_declared(tmp_path):
    rng = np.random.default_rng(0)
    code, loan = rng.integers(100, size=1500), rng.integers(5000, 90_000, 1500)
    chance = expit(rng.normal(0, 2, 100)[code] + loan / 50_000 - 1)
    table = pd.DataFrame({"g": rng.integers(2, size=1500), "m": rng.random(1500) < chance})
    table.assign(code=code, loan=[f"${each:,}" for each in loan]).to_csv(tmp_path / "a.csv")
    audit = ["audit", tmp_path / "a.csv", "--sensitive", "g", "--prediction", "m"]
    audit += ["--control", "code", "--control", "loan", "--out", tmp_path / "out"]
    for options, smooth in (([], '["code", "loan"]'), (["--categorical", "code"], '["loan"]')):
        assert command(*audit, *options)[0] == 0
        assert pd.read_csv(tmp_path / "out/audit.csv")["adjusted_smoothly_for"].item() == smooth


def test_an_outlier_and_a_zero_do_not_blur_the_adjusted_gap():
    rng = np.random.default_rng(0)
    woman = rng.random(2000) < 0.5
    pay = 50_000 * 0.92**woman * rng.lognormal(0, 0.05, 2000)
    pay[:2] = 0, 3e7
    given = {"sensitive_features": woman, "control": rng.normal(size=2000), "utility": "squared"}
    row = ufate.audit({"pay": pay}, **given).tables["audit"].iloc[0]
    assert row["adjusted_unfairness"] == pytest.approx(row["unfairness"], abs=0.03)


def test_with_many_models_the_headline_is_of_the_adjusted_figures():
    """Men apply for the role that hires, and are otherwise treated alike."""
    rng = np.random.default_rng(0)
    man = rng.random(6000) < 0.5
    role = rng.random(6000) < 0.2 + 0.6 * man
    models = {f"m{n}": rng.random(6000) < 0.2 + 0.6 * role for n in range(4)}
    audit = ufate.audit(models, sensitive_features=man, control=role, gap="ratio")
    assert (audit.tables["audit"]["unfairness"] > 0.4).all()
    text = " ".join(summary(audit.result).split())
    assert "adjusted for “control”. Of the 4 models, 0 fail the four-fifths rule." in text


def test_two_rates_of_zero_stay_equal():
    rng = np.random.default_rng(0)
    y = rng.random(2000) < 0.5
    given = {"y": y, "notions": "eoo", "gap": "ratio", "control": rng.normal(size=2000)}
    model = {"m": y & (rng.random(2000) < 0.8)}
    audit = ufate.audit(model, sensitive_features=rng.random(2000) < 0.1, **given)
    assert audit.tables["audit"]["adjusted_unfairness"].item() < 0.15


def test_a_best_paid_group_with_no_like_does_not_hide_the_others_difference():
    rng = np.random.default_rng(0)
    group = rng.choice(["f", "m", "exec"], 2000, p=[0.475, 0.475, 0.05])
    grade = np.where(group == "exec", 9, rng.integers(4, size=2000))
    pay = 30_000 + 20_000 * grade - 1000 * (group == "f") + rng.normal(0, 500, 2000)
    audit = ufate.audit({"pay": pay}, sensitive_features=group, control=grade, utility="squared")
    adjusted = audit.tables["groups"].set_index("group")["adjusted_mean_difference"]
    assert adjusted["f"] - adjusted["m"] == pytest.approx(-1000, abs=80)
    assert "Adjusted for “control”, it is" in " ".join(summary(audit.result).split())
