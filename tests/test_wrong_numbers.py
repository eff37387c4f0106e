"""Ordinary inputs that could give a wrong number unnoticed: the right one, or a refusal."""

import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pyreadstat
import pytest
import safetensors.numpy
from scipy.special import expit
from test_commands import ufate as command

import ufate
from benchmarks.coverage import WEIGHTS, weighted_coverage
from ufate import storage
from ufate.data import census
from ufate.inputs import reader
from ufate.inputs.arrays import task_of_arrays
from ufate.inputs.builder import make_task
from ufate.inputs.spec import TaskSpec
from ufate.inputs.split import Split
from ufate.inputs.values import FileFormat
from ufate.results import folder

TASK = ["--target", "y", "--sensitive", "g", "--notion", "dp"]
N = 400

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


@pytest.fixture
def run(tmp_path):
    """A command on a table. Returns its audit's or its costs' first row, or else what it said."""

    def of(name, table, *options, suffix=".csv"):
        path, out = tmp_path / f"table{suffix}", tmp_path / name
        writers = {
            ".csv": lambda: table.to_csv(path, index=False),
            ".parquet": lambda: table.to_parquet(path),
            ".dta": lambda: table.to_stata(path, write_index=False),
            ".xpt": lambda: pyreadstat.write_xport(table, path),
        }
        writers[suffix]()
        status, printed = command(name, path, *TASK, *options, "--out", out)
        file = "audit.csv" if name == "audit" else "costs.csv"
        return printed if status == 2 else pd.read_csv(out / file).iloc[0]

    return of


@pytest.mark.parametrize("suffix", [".csv", ".parquet", ".dta", ".xpt"])
def test_a_number_on_a_bins_edge_or_a_threshold_stays_on_it(run, suffix):
    kind = np.float32 if suffix in (".parquet", ".dta") else np.float64
    ages, scores = np.repeat([54.0, 55.0], N // 2), np.repeat([0.2, 0.7], N // 2).astype(kind)
    table = pd.DataFrame({"g": ages, "y": np.arange(N) % 2, "score": scores})
    model = ["--prediction", "score", "--threshold", 0.7]
    assert run("audit", table, *model, "--bins", 55, suffix=suffix)["unfairness"] == 1
    by_score = table.assign(g=scores)
    assert run("audit", by_score, *model, "--bins", 0.7, suffix=suffix)["unfairness"] == 1


@pytest.mark.parametrize("kind", [np.float16, np.float32, "Float32"])
def test_a_score_in_single_precision_meets_its_threshold_from_python(kind):
    scores, g = pd.Series(np.repeat([0.2, 0.7], 50)).astype(kind), np.repeat([0, 1], 50)
    found = ufate.audit({"m": scores}, sensitive_features=g, y=[0, 1] * 50, threshold=0.7)
    assert list(found.tables["groups"]["selection_rate"]) == [0, 1]


def test_statas_labels_may_be_shared_and_only_name_a_column_that_they_cover(tmp_path):
    table = pd.DataFrame({"job": [1, 2, 8, 9] * 10, "age": range(50, 90)})
    labels = {"job": {1: "desk", 2: "field", 8: "unknown", 9: "unknown"}, "age": {89: "89 and up"}}
    table.to_stata(tmp_path / "a.dta", write_index=False, value_labels=labels)
    found = reader.read(tmp_path / "a.dta", FileFormat()).rows
    assert list(found["job"][:4]) == ["desk", "field", "unknown", "unknown"]
    assert list(found["age"]) == list(table["age"])


def test_a_code_for_a_missing_value_keeps_to_its_column(run):
    rows = [(2, 1, 1)] * 120 + [(2, 3, 3)] * 80 + [(5, 1, 1)] * 80 + [(5, 3, 3)] * 120
    table = pd.DataFrame([*rows, *[(2, 4, 1), (2, 5, 1)] * 20], columns=["g", "y", "model"])
    options = ["--prediction", "model", "--positive", 1, "--gap", "ratio", "--drop-missing"]
    found = run("audit", table, *options, "--missing", "y:4", "--missing", "Y:5")
    assert found["unfairness"] == pytest.approx(1 / 3)
    said = run("audit", table, *options, "--missing", 4, "--missing", 5)
    assert "whole group 5 of 'g', as well as values of 'y'" in said
    assert "--missing y:5" in said
    assert "The column in --missing why:4" in run("audit", table, *options, "--missing", "why:4")


def test_labels_are_typed_as_the_file_has_them_and_gaps_in_the_design_can_be_dropped(run):
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.integers(1, 3, (N, 4)) * 1.0, columns=["g", "y", "model", "w"])
    table["site"] = np.arange(N) // 4
    gaps = table.assign(
        w=table["w"].mask(table.index < 8), site=table["site"].mask(table.index > 391)
    )
    options = ["--prediction", "model", "--positive", "1.0", "--reference", "2.0"]
    options += ["--weight", "w", "--cluster", "site"]
    said = run("audit", gaps, *options)
    assert all(text in said for text in ["column 'w' is missing", "'site' is missing", "--drop-m"])
    dropped, clean = (
        run("audit", gaps, *options, "--drop-missing"),
        run("audit", table[8:392], *options),
    )
    pd.testing.assert_series_equal(dropped, clean)


def test_labels_that_differ_in_case_are_merged_and_a_note_says_so(run, caplog):
    g = np.repeat(["female", "FEMALE", "male"], [150, 50, 200])
    table = pd.DataFrame({"g": g, "y": np.arange(N) % 2, "model": (g == "FEMALE") * 1})
    assert run("audit", table, "--prediction", "model")["unfairness"] == 0.25
    assert "merged, reading 'FEMALE' as 'female'" in caplog.text


def test_a_mark_of_a_missing_value_hides_no_other_fault(run):
    rng = np.random.default_rng(0)
    bands = [*range(36, 50), ">60%", "<20%", "20%-<30%", "30%-<36%", "50%-60%", "Exempt"]
    values = [*range(300), "Exempt"]
    table = pd.DataFrame({"ratio": np.resize(bands, N), "value": np.resize(values, N)})
    table[["g", "y"]] = rng.integers(2, size=(N, 2))
    said = run("tradeoff", table)
    assert "'ratio' holds numbers" in said
    assert "'value' holds numbers" in said
    assert run("tradeoff", table, "--missing", "Exempt", "--categorical", "ratio")["rows"] == N


def test_an_embedding_gives_one_curve_as_a_list_column_or_a_file(run, tmp_path):
    rng = np.random.default_rng(0)
    x, g = rng.normal(size=(N, 4)).astype(np.float32), rng.integers(2, size=N)
    table = pd.DataFrame({"g": g, "y": (x[:, 0] > x[:, 3]) * 1})
    np.save(tmp_path / "x.npy", x)
    expected = run("tradeoff", table, "--embeddings", tmp_path / "x.npy")["best_accuracy"]
    assert expected > 0.9
    for suffix in (".parquet", ".csv"):
        found = run("tradeoff", table.assign(vector=x.tolist()), suffix=suffix)
        assert found["best_accuracy"] == expected
    np.savez(tmp_path / "x.npz", x=x, ids=np.arange(N))
    safetensors.numpy.save_file({"x": x}, tmp_path / "x.safetensors")
    for name in ("x.npz", "x.safetensors"):
        np.testing.assert_array_equal(reader.read_embeddings(tmp_path / name, table.index), x)
    np.savez(tmp_path / "x.npz", train=x, test=x)
    assert "holds 'train', 'test'" in run("tradeoff", table, "--embeddings", tmp_path / "x.npz")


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
def test_one_persons_rows_are_refused_until_they_are_a_cluster(run, table, key):
    for options in ([], ["--exclude", key]):
        assert f"give --cluster {key}" in run("tradeoff", table, *options)
    with pytest.raises(ValueError, match=f"--cluster {key}"):
        task_of_arrays(table.drop(columns=["g", "y"]), table["y"], table["g"])


def test_as_a_cluster_a_coin_flip_is_one_and_as_a_category_it_is_a_feature(run):
    assert run("tradeoff", visits(), "--cluster", "patient_id")["best_accuracy_low"] < 0.5
    assert run("tradeoff", visits(), "--categorical", "patient_id")["best_accuracy"] > 0.9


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
def test_ordinary_codes_are_no_keys(outside_data, name, target, group):
    if name == "census":
        table = census.load().astype(int)
    else:
        table = reader.read(outside_data / "tabular" / name, FileFormat()).rows[:100_000]
    relabel = {">50K.": ">50K", "<=50K.": "<=50K"}
    spec = TaskSpec(target=target, sensitive=[{"column": group}], relabel=relabel)
    assert make_task(table, spec, Split()).clusters is None


def test_a_stray_weight_is_refused_by_its_row(run):
    table = pd.DataFrame({"g": np.arange(N) % 2, "y": np.arange(N) // 2 % 2, "w": 1.0})
    table.loc[4, "w"] = 99_999
    said = run("audit", table, "--prediction", "y", "--weight", "w")
    assert "row 5 has 99999, which is 100% of all the weight" in said


@pytest.mark.parametrize("kind", WEIGHTS)
def test_intervals_hold_under_skewed_weights(kind):
    assert min(weighted_coverage(kind, trials=150)[0].values()) >= 0.93


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    rng, out = np.random.default_rng(0), tmp_path_factory.mktemp("saved")
    x, g = rng.normal(size=(N, 2)), rng.integers(2, size=N)
    ufate.Study.fit(x, x[:, 0] + g > 0.5, sensitive_features=g, notions=["dp"]).save(out)
    return out


@pytest.mark.slow
@pytest.mark.parametrize("name", ["study.safetensors", "posterior.safetensors", "task.parquet"])
def test_any_zeroed_block_of_a_stored_file_is_noticed(saved, tmp_path, name):
    content, path = (saved / name).read_bytes(), shutil.copytree(saved, tmp_path / "s") / name
    read = storage.read_table if name == "task.parquet" else storage.read_arrays
    for start in range(0, len(content), 4096):
        if any(block := content[start : start + 4096]):
            path.write_bytes(content[:start] + bytes(len(block)) + content[start + 4096 :])
            with pytest.raises(ValueError, match="damaged"):
                read(path)
            with pytest.raises(ValueError, match=r"damaged|not the one"):
                ufate.Study.load(path.parent)


@pytest.mark.slow
@pytest.mark.parametrize("moves", [3, 17, 25])
def test_after_a_kill_during_a_save_the_earlier_study_loads(saved, tmp_path, monkeypatch, moves):
    out, replace, allowed = shutil.copytree(saved, tmp_path / "s"), Path.replace, iter(range(moves))
    earlier = ufate.Study.load(saved).dst["dp"].cost_at(0)

    def killed(path, target):
        if out in (path.parent, Path(target).parent) and next(allowed, None) is None:
            monkeypatch.setattr(folder, "_undo", lambda out: None)
            raise KeyboardInterrupt
        return replace(path, target)

    monkeypatch.setattr(Path, "replace", killed)
    with pytest.raises(KeyboardInterrupt):
        ufate.Study.load(Path(__file__).parent / "format2/command").save(out)
    monkeypatch.undo()
    assert ufate.Study.load(out).dst["dp"].cost_at(0) == earlier
