import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from scipy.stats import t

import ufate
from tests.support.pages import text_of

CONTROLS = ["OCCP", "SCHL", "AGEP", "WKHP"]


@pytest.fixture(scope="module")
def staff(outside_data):
    """Real people from the income table, with a made-up pay that is 8% lower for women."""
    table = pd.read_parquet(outside_data / "tabular/acs_income.parquet").sample(
        6000, random_state=0
    )
    rng = np.random.default_rng(0)
    table = table.assign(OCCP=table["OCCP"] // 100, firm=rng.integers(300, size=6000))
    logs = rng.normal(0, 0.3, 100)[table["OCCP"].astype(int)] + table["SCHL"] / 20
    logs += np.log(table["WKHP"]) / 2 + np.log(0.92) * (table["SEX"] == 2)
    logs += rng.normal(0, 0.1, 300)[table["firm"]] + rng.normal(0, 0.2, 6000)
    return table.assign(pay=3000 * np.exp(logs), weight=rng.uniform(1, 3, 6000))


@pytest.mark.parametrize("design", ["plain", "weights and clusters"])
def test_differences_and_their_errors_are_those_of_statsmodels(staff, design):
    given, errors, weights = {}, {"cov_type": "HC1"}, 1.0
    freedom = staff["SEX"].value_counts().min() - 1
    if design != "plain":
        given = {"sample_weight": staff["weight"], "clusters": staff["firm"]}
        errors = {"cov_type": "cluster", "cov_kwds": {"groups": staff["firm"]}}
        weights, freedom = staff["weight"], staff.groupby("SEX")["firm"].nunique().min() - 1
    options = {"control": staff[CONTROLS], "utility": "squared", "reference": 1, **given}
    tables = ufate.audit(staff[["pay"]], sensitive_features=staff["SEX"], **options).tables
    women = tables["groups"].iloc[1]

    terms = " + ".join(f"C({name})" for name in CONTROLS)
    for column, formula, scale in [
        ("mean_difference", "pay ~ SEX", float),
        ("adjusted_mean_difference", f"pay ~ SEX + {terms}", float),
        ("adjusted_percent_difference", f"np.log(pay) ~ SEX + {terms}", np.log1p),
    ]:
        fitted = smf.wls(formula, staff, weights=weights).fit(**errors)
        value, high = scale(women[column]), scale(women[f"{column}_high"])
        assert value == pytest.approx(fitted.params["SEX"], rel=1e-5)
        assert (high - value) / t.ppf(0.975, freedom) == pytest.approx(fitted.bse["SEX"], rel=1e-4)
    assert women["adjusted_percent_difference"] == pytest.approx(-0.08, abs=0.015)


@pytest.mark.parametrize("order", [["hours", "level"], ["level", "hours"]])
def test_each_control_accounts_for_what_was_planted_in_any_order(order, tmp_path):
    rng = np.random.default_rng(0)
    woman = rng.random(4000) < 0.5
    table = pd.DataFrame(
        {"hours": rng.normal(40 - 3 * woman, 4), "level": rng.integers(4, size=4000)}
    )
    table["level"] += woman & (table["level"] == 0)
    pay = 500 * table["hours"] + 4000 * table["level"] - 1000 * woman + rng.normal(0, 900, 4000)
    options = {"control": table[order], "utility": "squared"}
    audit = ufate.audit({"pay": pay}, sensitive_features=np.where(woman, "f", "m"), **options)
    parts = audit.tables["decomposition"].set_index("control")["difference"]
    apart = table.groupby(woman).mean().diff().iloc[1]
    expected = {"hours": 500 * apart["hours"], "level": 4000 * apart["level"]}
    assert parts.to_dict() == pytest.approx(expected | {"(not accounted for)": -1000}, abs=70)
    assert parts.sum() == pytest.approx(pay[woman].mean() - pay[~woman].mean())

    audit.save(tmp_path / "out")
    assert f"On average “pay” is {-parts.sum():,.0f} lower" in text_of(tmp_path / "out")
    assert "What the controls account for" in text_of(tmp_path / "out")
    women = audit.answer["mean_differences"][0]
    assert women["adjusted_mean_difference"] == pytest.approx(parts["(not accounted for)"])


def test_a_studys_costs_give_the_difference_that_remains(pay_study):
    study = ufate.Study.load(pay_study[0] / "study")
    costs = study.tables["cost_table"].query("method == 'dst'").set_index("tolerance")
    task = study.result.task
    for tolerance in (0.2, 0.05):
        with pytest.warns(UserWarning, match="only aims"):
            scores = study.dst["dp"].classifier(tolerance, cautious=False).predict(task.features)
        remaining = np.ptp(pd.Series(scores).groupby(task.s.codes).mean())
        assert (
            costs["mean_difference_low"][tolerance]
            < remaining
            < costs["mean_difference_high"][tolerance]
        )
    assert costs["mean_difference"][0.2] > 2 * costs["mean_difference"][0.05]
    assert "Difference of means that remains" in text_of(pay_study[0] / "study")
