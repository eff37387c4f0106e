import numpy as np
import pandas as pd
import pytest

from ufate import storage
from ufate.data import census
from ufate.inputs.builder import make_task
from ufate.inputs.spec import TaskSpec
from ufate.inputs.split import PARTS, Split
from ufate.inputs.task import Task

SPLIT = {"validation": 0.1, "test": 0.3, "seed": 0}
BANDS = {"column": "AGEP", "bins": [25, 45, 65]}


@pytest.fixture(scope="module")
def table():
    return census.load()


@pytest.fixture(autouse=True)
def _no_diagnostics(monkeypatch):
    monkeypatch.setattr("ufate.inputs.builder.warn_of_leakage", id)  # for speed


def task_of(table, split=SPLIT, **change):
    settings = {"target": "employed", "sensitive": [BANDS], "positive": 1}
    return make_task(
        table,
        TaskSpec(**settings | change, sensitive_as_input=True),
        Split(**split),
    )


def test_the_census_task(table):
    task = task_of(table)
    assert task.features.shape == (70_131, 16)
    assert task.s.names == ("<25", "25 to <45", "45 to <65", "65+")
    np.testing.assert_array_equal(task.s.codes, sum(table["AGEP"] >= age for age in (25, 45, 65)))
    assert np.ptp(table.groupby(task.s.codes)["employed"].mean()) == pytest.approx(
        0.59686, abs=1e-5
    )


def test_every_cell_is_split_in_the_same_shares(table):
    task = task_of(table, sensitive=[{"column": "AGEP"}])
    counts = pd.crosstab([task.y.codes, task.s.codes], task.parts).to_numpy()
    assert np.abs(counts - counts.sum(axis=1, keepdims=True) * [0.6, 0.1, 0.3]).max() < 1


def test_the_split_seed_alone_fixes_the_split(table):
    first, again, other = (task_of(table, split=SPLIT | {"seed": seed}).parts for seed in (1, 1, 2))
    assert (first == again).all()
    assert (first == other).mean() == pytest.approx(0.6**2 + 0.1**2 + 0.3**2, abs=0.01)


def test_the_split_is_unrelated_to_data_simulated_with_the_same_seed():
    rng = np.random.default_rng(0)
    table = pd.DataFrame(
        {"x": rng.random(4000), "y": rng.integers(2, size=4000), "s": rng.integers(2, size=4000)}
    )
    task = task_of(table, target="y", sensitive=[{"column": "s"}])
    assert abs(np.corrcoef(table["x"], task.parts)[0, 1]) < 0.05


def test_a_given_split_is_kept_and_lends_its_training_rows_to_validation(table):
    given = np.where(np.arange(len(table)) % 4, "Train", "test")
    task = task_of(table.assign(fold=given), split_column="fold")
    assert "fold" not in task.features
    np.testing.assert_array_equal(task.rows("test"), given == "test")
    assert task.rows("validation").mean() == pytest.approx(0.75 * 0.1, abs=1e-3)
    with pytest.raises(ValueError, match="not 'holdout'"):
        task_of(table.assign(fold=np.where(given == "test", "holdout", given)), split_column="fold")


def test_only_the_in_sample_protocol_fits_on_scored_rows(table):
    task = task_of(table)
    assert set(task.parts[task.fitting_rows("held-out")]) == {PARTS.index("train")}
    assert task.fitting_rows("in-sample").all()


def test_a_task_is_stored_whole(table, tmp_path):
    clashing = table.rename(columns={"SCHL": "y", "MAR": "x:part"})
    task = task_of(clashing, sensitive=[BANDS, {"column": "SEX"}])
    task.save(tmp_path / "task.parquet")
    stored = Task.load(tmp_path / "task.parquet")
    pd.testing.assert_frame_equal(stored.features, task.features)
    assert (stored.y.names, stored.s.names, stored.target.positive) == ((0, 1), task.s.names, 1)
    assert stored.s.names[1] == ("<25", 2)
    np.testing.assert_array_equal(
        [stored.y.codes, stored.s.codes, stored.parts], [task.y.codes, task.s.codes, task.parts]
    )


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
def test_bad_settings_are_named(table, change, message):
    with pytest.raises(ValueError, match=message):
        task_of(table, **change)


def test_arrays_are_stored_whatever_their_layout(tmp_path):
    transposed = np.arange(6.0).reshape(2, 3).T
    storage.write_arrays(tmp_path / "a", {"a": transposed}, {"note": 1})
    arrays, header = storage.read_arrays(tmp_path / "a")
    np.testing.assert_array_equal(arrays["a"], transposed)
    assert header == {"note": 1}


def test_foreign_and_newer_files_are_refused(tmp_path):
    pd.DataFrame({"a": [1]}).to_parquet(tmp_path / "foreign")
    storage.write_table(tmp_path / "newer", pd.DataFrame({"a": [1]}), {"format": 99})
    for name, message in [("foreign", "not written by ufate"), ("newer", "has format 99")]:
        with pytest.raises(ValueError, match=message):
            storage.read_table(tmp_path / name)


def test_a_failed_write_leaves_the_earlier_file(tmp_path):
    def fail():
        with storage.atomic_write(tmp_path / "file") as partial:
            partial.write_text("half")
            raise OSError("disk full")

    (tmp_path / "file").write_text("earlier")
    with pytest.raises(OSError, match="disk full"):
        fail()
    assert [path.read_text() for path in tmp_path.iterdir()] == ["earlier"]
