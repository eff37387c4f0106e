import re

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

import ufate
from tests.support.notes import idle_mapping, may_leak
from ufate.data import census
from ufate.inputs import reader
from ufate.inputs.arrays import task_of_arrays
from ufate.inputs.builder import make_task
from ufate.inputs.spec import TaskSpec
from ufate.inputs.split import Split
from ufate.inputs.values import FileFormat
from ufate.notes import discarded_notes


def visits(key="patient_id", keys="P{:04}".format, agreement=1.0):
    """Ten for each of 150 people, whose class is a coin flip."""
    rng, person = np.random.default_rng(0), np.repeat(np.arange(150), 10)
    own = pd.DataFrame(rng.integers(2, size=(150, 2)), columns=["g", "y"])
    own = own.assign(height=rng.normal(170, 9, 150).round(1), **{key: list(map(keys, range(150)))})
    table = own.iloc[person].assign(pulse=rng.normal(70, 9, 1500)).reset_index(drop=True)
    return table.assign(y=table["y"].where(rng.random(1500) < agreement, 1 - table["y"]))


@pytest.mark.parametrize(
    ("table", "key"),
    [
        (visits(), "patient_id"),
        (visits("who", lambda number: 7 * number), "who"),
        (visits(agreement=0.75).sort_values("y"), "patient_id"),
    ],
)
def test_one_persons_rows_are_refused_until_they_are_a_cluster(first_row, table, key):
    for options in ([], ["--exclude", key]):
        assert f"give --cluster {key}" in first_row("tradeoff", table, *options)
    with pytest.raises(ValueError, match=f"--cluster {key}"):
        task_of_arrays(table.drop(columns=["g", "y"]), table["y"], table["g"])


def test_as_a_cluster_a_coin_flip_is_one_and_as_a_category_it_is_a_feature(first_row):
    assert first_row("tradeoff", visits(), "--cluster", "patient_id")["best_accuracy_low"] < 0.5
    assert first_row("tradeoff", visits(), "--categorical", "patient_id")["best_accuracy"] > 0.9


def test_a_quantity_that_decides_the_class_is_no_key():
    rng = np.random.default_rng(0)
    x, g = rng.integers(300, size=(3000, 1)), rng.integers(2, size=3000)
    assert task_of_arrays(x, rng.random(3000) < expit((x[:, 0] - 150) / 5), g).clusters is None


@pytest.mark.parametrize(
    ("name", "target", "group"),
    [
        ("adult.csv.gz", "income", "sex"),
        ("german.csv.gz", "credit_risk", "personal_status_sex"),
        ("nhanes.csv.gz", "Diabetes", "Race1"),
        ("acs_income.parquet", "high_income", "SEX"),
        ("census", "employed", "SEX"),
    ],
)
@idle_mapping
@may_leak
def test_ordinary_codes_are_no_keys(outside_data, name, target, group):
    if name == "census":
        table = census.load().astype(int)
    else:
        table = reader.read(outside_data / "tabular" / name, FileFormat()).rows[:100_000]
    relabel = {">50K.": ">50K", "<=50K.": "<=50K"}
    spec = TaskSpec(target=target, sensitive=[{"column": group}], relabel=relabel)
    assert make_task(table, spec, Split()).clusters is None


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


@pytest.mark.usefixtures("quick_learners")
def test_copied_rows_stay_on_one_side_of_every_split():
    rng, rows = np.random.default_rng(0), np.repeat(np.arange(300), 12)
    x, y, s = rng.normal(size=(300, 2)), *rng.integers(2, size=(2, 300))
    with pytest.warns(UserWarning, match="They are taken for copies"):
        dst = ufate.data_space_tradeoff(x[rows], y[rows], sensitive_features=s[rows], notion="dp")
    assert dst.best.accuracy_low < 0.5
    assert (pd.Series(dst.test_rows).groupby(rows).nunique() == 1).all()


@pytest.mark.filterwarnings("ignore:.*(leak the target|too rare to learn)")
def test_a_job_title_is_no_person_and_its_holders_are_no_copies():
    rng = np.random.default_rng(0)
    title, years = rng.integers(400, size=2400), rng.integers(30, size=2400)
    pay = rng.lognormal(11, 0.4, 400)[title] * (1 + 0.01 * years + rng.normal(0, 0.05, 2400))
    sex = np.where(rng.random(2400) < rng.beta(2, 2, 400)[title], "f", "m")
    table = pd.DataFrame({"title": [f"Job {n}" for n in title], "years": years, "pay": pay.round()})
    spec = TaskSpec(target="pay", sensitive=[{"column": "sex"}], numeric=True)
    assert make_task(table.assign(sex=sex), spec, Split()).clusters is None
