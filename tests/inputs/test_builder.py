import numpy as np
import pandas as pd
import pytest

from tests.support.files import ISO, read_task
from tests.support.tables import N_ROWS, census_task_of, hiring
from ufate.inputs.builder import make_image_task, make_task, with_embeddings
from ufate.inputs.spec import TaskSpec
from ufate.inputs.split import Split
from ufate.inputs.values import FileFormat

SPLIT = {"validation": 0.1, "test": 0.3, "seed": 0}


@pytest.mark.usefixtures("no_diagnostics")
def test_the_census_task(census_table):
    task = census_task_of(census_table)
    assert task.features.shape == (70_131, 16)
    assert task.s.names == ("<25", "25 to <45", "45 to <65", "65+")
    np.testing.assert_array_equal(
        task.s.codes, sum(census_table["AGEP"] >= age for age in (25, 45, 65))
    )
    assert np.ptp(census_table.groupby(task.s.codes)["employed"].mean()) == pytest.approx(
        0.59686, abs=1e-5
    )


@pytest.mark.usefixtures("no_diagnostics")
@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"target": "Employd"}, "Did you mean 'employed'"),
        ({"sensitive": [{"column": "age"}]}, "Did you mean 'AGEP'"),
        ({"sensitive": [{"column": "AGEP", "bins": [200]}]}, "'AGEP' has only one group"),
        ({"sensitive": [{"column": "AGEP", "bins": [45, 25]}]}, "must rise"),
        ({"sensitive": [{"column": "SEX", "bins": [2]}]}, "not numeric"),
        ({"positive": 2}, "not among the classes"),
        ({"split": SPLIT | {"test": 0.9}}, "leave rows to train on"),
        ({"split": SPLIT | {"validation": 1e-6}}, "Too few rows"),
    ],
)
def test_bad_settings_are_named(census_table, change, message):
    with pytest.raises(ValueError, match=message):
        census_task_of(census_table, **change)


def test_a_code_for_a_missing_value_keeps_to_its_column(first_row):
    rows = [(2, 1, 1)] * 120 + [(2, 3, 3)] * 80 + [(5, 1, 1)] * 80 + [(5, 3, 3)] * 120
    table = pd.DataFrame([*rows, *[(2, 4, 1), (2, 5, 1)] * 20], columns=["g", "y", "model"])
    options = ["--prediction", "model", "--positive", 1, "--gap", "ratio", "--drop-missing"]
    found = first_row("audit", table, *options, "--missing", "y:4", "--missing", "Y:5")
    assert found["unfairness"] == pytest.approx(1 / 3)
    said = first_row("audit", table, *options, "--missing", 4, "--missing", 5)
    assert "whole group 5 of 'g', as well as values of 'y'" in said
    assert "--missing y:5" in said
    assert "The column in --missing why:4" in first_row(
        "audit", table, *options, "--missing", "why:4"
    )


def test_a_mark_of_a_missing_value_hides_no_other_fault(first_row):
    rng = np.random.default_rng(0)
    bands = [*range(36, 50), ">60%", "<20%", "20%-<30%", "30%-<36%", "50%-60%", "Exempt"]
    values = [*range(300), "Exempt"]
    table = pd.DataFrame({"ratio": np.resize(bands, N_ROWS), "value": np.resize(values, N_ROWS)})
    table[["g", "y"]] = rng.integers(2, size=(N_ROWS, 2))
    said = first_row("tradeoff", table)
    assert "'ratio' holds numbers" in said
    assert "'value' holds numbers" in said
    assert (
        first_row("tradeoff", table, "--missing", "Exempt", "--categorical", "ratio")["rows"]
        == N_ROWS
    )


@pytest.mark.usefixtures("no_diagnostics")
def test_all_faults_are_named_in_one_run(tmp_path):
    table = ISO.assign(
        sex=ISO["sex"].mask(ISO.index < 3, "male."), repaid=ISO["repaid"].mask(ISO.index > 230)
    )
    table = table.assign(income=table["income"].astype(object).mask(ISO.index < 2, "unknown"), w=-1)
    with pytest.raises(ValueError, match="5 things are wrong") as caught:
        read_task(tmp_path, table.to_csv(index=False), spec={"exclude": ["jobs"], "weight": "w"})
    for fix in (
        "--map",
        "--drop-missing",
        "'unknown' cannot be read",
        "Did you mean 'job'",
        "negative",
    ):
        assert fix in str(caught.value)


@pytest.fixture
def image_task():
    labels = pd.DataFrame({"y": np.arange(200) % 2, "s": np.arange(200) // 100})
    return make_image_task(labels, TaskSpec(target="y", sensitive=[{"column": "s"}]), Split())


@pytest.mark.parametrize("value", [np.nan, np.inf, -np.inf])
def test_embeddings_that_are_not_finite_are_refused(image_task, value):
    matrix = np.random.default_rng(0).normal(size=(200, 4))
    np.testing.assert_array_equal(with_embeddings(image_task, matrix).features, matrix)
    matrix[[3, 7], 1:] = value
    with pytest.raises(ValueError, match="features of 2 images are missing or infinite"):
        with_embeddings(image_task, matrix)


@pytest.mark.parametrize("shape", [(199, 4), (200,)])
def test_embeddings_need_a_row_for_each_image(image_task, shape):
    with pytest.raises(ValueError, match="has 200 images, but their features have the shape"):
        with_embeddings(image_task, np.ones(shape))


def test_a_mark_that_matches_an_amount_is_not_said_to_do_nothing():
    table = hiring(200).assign(fico=["$9999.0", "$700.5", "$650.25", "$1,000.5"] * 50)
    spec = TaskSpec(target="y", sensitive=[{"column": "sex"}], features=["fico"])
    task = make_task(table, spec, Split(), form=FileFormat(missing=["fico:9999"]))
    assert task.features["fico"].isna().sum() == 50


def test_of_the_excluded_columns_only_a_models_are_kept():
    rng, table = np.random.default_rng(7), hiring()
    table = table.assign(
        chance=1 / (1 + np.exp(-table["skill"])),
        ill=rng.integers(2, size=3000),
        debt=rng.random(3000),
        phone=rng.integers(10**9, 10**10, 3000),
    )
    excluded = ["hired", "chance", "ill", "debt", "phone", "skill", "race"]
    task = make_task(
        table, TaskSpec(target="y", sensitive=[{"column": "sex"}], exclude=excluded), Split()
    )
    assert list(task.predictions) == ["hired", "chance"]
