import re

import numpy as np
import pandas as pd
import pytest
import safetensors.numpy

from tests.support.commands import command
from tests.support.files import CLEAN, ISO, TEXT, N, assert_clean, read_task, spelled
from tests.support.stored import LOANS
from tests.support.tables import N_ROWS
from ufate import Study
from ufate.inputs import reader


@pytest.mark.usefixtures("no_diagnostics")
@pytest.mark.parametrize(
    ("name", "write"),
    [
        (
            "a.parquet",
            CLEAN.set_axis(
                pd.Index(np.random.default_rng(1).permutation(999)[:N], name="index")
            ).to_parquet,
        ),
        ("a.csv", ISO.assign(n=np.random.default_rng(1).permutation(N) + 1).to_csv(index=False)),
        ("a.csv", ISO.assign(name=[f"Person {n}" for n in range(N)]).to_csv(index=False)),
        ("a.csv", ISO.assign(customerID=7 * np.arange(N)).to_csv(index=False)),
    ],
    ids=["saved index", "row number", "name", "key"],
)
def test_an_index_or_identifier_is_no_feature_unless_it_is_named(tmp_path, name, write):
    task, said = read_task(tmp_path, write, name)
    assert_clean(task)
    (key,) = (row["column"] for row in task.origin.columns if row["role"] == "identifier, not used")
    assert f"not a feature: '{key}'" in said
    assert list(read_task(tmp_path, write, name, {"features": [key]})[0].features) == [key]


@pytest.mark.usefixtures("no_diagnostics")
@pytest.mark.parametrize(
    ("content", "warning"),
    [
        (
            spelled(income=lambda n: f"{n % 150} acres"),
            "'income' is read as .* categories.*too rare",
        ),
        (
            TEXT.replace(ISO["applied"][0], "2023-02-30"),
            r"In \d rows the column 'applied' holds no date",
        ),
    ],
    ids=["rare", "no such day"],
)
def test_a_column_that_is_wasted_is_named(tmp_path, content, warning):
    assert re.search(warning, read_task(tmp_path, content)[1])


@pytest.mark.usefixtures("no_diagnostics")
def test_a_mark_among_dates_is_missing_and_counted(tmp_path):
    task, _ = read_task(
        tmp_path, ISO.assign(applied=ISO["applied"].mask(ISO.index < 9, "NA")).to_csv(index=False)
    )
    assert list(task.features["applied"][9:]) == list(CLEAN["applied"][9:])
    listed = pd.DataFrame(task.origin.columns).set_index("column")
    assert list(listed.loc["applied", ["role", "read_as", "missing"]]) == [
        "feature",
        "times, as ISO8601",
        9,
    ]
    assert list(listed["role"][["sex", "repaid"]]) == ["sensitive", "target"]


def test_the_fitted_parser_cleans_new_rows_as_it_did_the_fitted_ones(tmp_path):
    table = pd.DataFrame({"job": LOANS["job"], "sex": LOANS["sex"].str.upper()})
    table["pay"] = LOANS["score"].astype(str).str.replace(".", ",").mask(LOANS.index < 50, "none")
    table["day"] = (pd.Timestamp("2024") + pd.to_timedelta(LOANS["income"], "D")).astype(str)
    table["code"] = LOANS["balance"]
    table.assign(repaid=LOANS["repaid"]).to_csv(tmp_path / "a.csv", sep=";", index=False)
    options = ["--decimal", ",", "--missing", "none", "--map", "M=male", "--categorical", "code"]
    options += [
        "--sensitive",
        "sex",
        "--sensitive-as-input",
        "--notion",
        "dp",
        "--out",
        tmp_path / "s",
    ]
    assert command("tradeoff", tmp_path / "a.csv", "--target", "repaid", *options)[0] == 0
    study = Study.load(tmp_path / "s")
    test, model = study.result.task.rows("test"), study.result.posterior.model
    for rows in (table, table.astype(str)):
        np.testing.assert_allclose(
            model(model.reader.of_arrays(rows[test])), study.result.posterior.rows[test], atol=1e-6
        )
    with pytest.raises(ValueError, match="'job' is missing"):
        study.dst["dp"].classifier(1).predict(table.drop(columns="job"))
    with pytest.raises(ValueError, match="'pay' was fitted as numbers, but holds 'high'"):
        study.dst["dp"].classifier(1).predict(table.assign(pay="high"))


def test_an_embedding_gives_one_curve_as_a_list_column_or_a_file(first_row, tmp_path):
    rng = np.random.default_rng(0)
    x, g = rng.normal(size=(N_ROWS, 4)).astype(np.float32), rng.integers(2, size=N_ROWS)
    table = pd.DataFrame({"g": g, "y": (x[:, 0] > x[:, 3]) * 1})
    np.save(tmp_path / "x.npy", x)
    expected = first_row("tradeoff", table, "--embeddings", tmp_path / "x.npy")["best_accuracy"]
    assert expected > 0.9
    for suffix in (".parquet", ".csv"):
        found = first_row("tradeoff", table.assign(vector=x.tolist()), suffix=suffix)
        assert found["best_accuracy"] == expected
    np.savez(tmp_path / "x.npz", x=x, ids=np.arange(N_ROWS))
    safetensors.numpy.save_file({"x": x}, tmp_path / "x.safetensors")
    for name in ("x.npz", "x.safetensors"):
        np.testing.assert_array_equal(reader.read_embeddings(tmp_path / name, table.index), x)
    np.savez(tmp_path / "x.npz", train=x, test=x)
    assert "holds 'train', 'test'" in first_row(
        "tradeoff", table, "--embeddings", tmp_path / "x.npz"
    )
