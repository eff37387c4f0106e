import numpy as np
import pandas as pd
import pytest

import ufate
from ufate.inputs.extremes import YEAR, bounds_of_numbers, bounds_of_times

ORDINARY = {
    "lognormal": lambda rng, n: rng.lognormal(10, 0.5, n),
    "very skewed": lambda rng, n: rng.lognormal(0, 2, n),
    "Pareto": lambda rng, n: 1 + rng.pareto(2, n),
    "uniform": lambda rng, n: rng.random(n),
    "nearly always positive": lambda rng, n: rng.normal(4, 1, n),
    "gains and losses": lambda rng, n: rng.standard_t(4, n),
    "rare counts": lambda rng, n: rng.negative_binomial(0.3, 0.3, n) * 1.0,
    "mostly zero": lambda rng, n: rng.lognormal(7, 1.5, n) * (rng.random(n) < 0.05),
}


@pytest.mark.parametrize("draw", ORDINARY.values(), ids=ORDINARY)
def test_further_values_of_an_ordinary_column_are_within_its_bounds(draw):
    rng = np.random.default_rng(0)
    refused = [
        bounds_of_numbers(draw(rng, 1000)).excludes(draw(rng, 10_000)).any() for _ in range(100)
    ]
    assert not any(refused)


@pytest.mark.parametrize(
    ("mean", "spread", "far", "near"),
    [(650, 60, [0, -1, 9999], [350, 900]), (170, 10, [66, 1.7, 1700], [120, 220])],
)
def test_codes_and_other_units_are_outside(mean, spread, far, near):
    bounds = bounds_of_numbers(np.random.default_rng(0).normal(mean, spread, 2000).round())
    assert bounds.excludes(np.array(far)).all()
    assert not bounds.excludes(np.array([*near, np.nan])).any()


def test_an_income_may_be_zero_or_a_fortune_but_not_an_hourly_wage():
    incomes = np.random.default_rng(0).lognormal(10.8, 0.5, 2000)
    excluded = bounds_of_numbers(incomes).excludes(np.array([0, 3 * incomes.max(), 24, -999]))
    assert list(excluded) == [False, False, True, True]


def test_a_negative_age_is_a_code():
    ages = np.random.default_rng(0).integers(20, 75, 2000) * 1.0
    assert list(bounds_of_numbers(ages).excludes(np.array([-1, -9, 18, 95]))) == [1, 1, 0, 0]


@pytest.mark.parametrize("years", [0.1, 8, 60, 90])
def test_dates_may_be_a_whole_span_or_a_year_later(years):
    seconds = (54 - years * np.random.default_rng(0).random(1000)) * YEAR  # up to 2024
    bounds = bounds_of_times(seconds)
    assert not bounds.excludes(np.r_[seconds + max(years, 1) * YEAR, seconds]).any()
    assert bounds.excludes(np.array([-70, 8029]) * YEAR).all()  # 1900 and 9999


@pytest.mark.parametrize("code", [8888, 999, 9998, -9, 999.9])
def test_a_code_among_predictions_is_refused(code):
    rates = np.random.default_rng(0).normal(6, 0.5, 300).round(2)
    rates[::9] = code
    with pytest.raises(ValueError, match=f"is {code} in 34 rows.* --missing rate:{code}"):
        ufate.audit({"rate": rates}, sensitive_features=np.arange(300) % 2, utility="squared")


def test_a_round_price_or_a_top_code_among_its_like_is_a_number():
    prices = pd.Series(np.random.default_rng(0).lognormal(5, 0.8, 300).round()).clip(upper=999)
    audit = ufate.audit({"price": prices}, sensitive_features=prices.index % 2, utility="squared")
    assert audit.tables["groups"]["mean_score"].mean() == pytest.approx(prices.mean())
    assert prices.max() == 999
