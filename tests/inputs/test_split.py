import numpy as np
import pandas as pd
import pytest

from tests.support.synthetic import known_study, known_task
from tests.support.tables import census_task_of
from ufate.inputs.arrays import task_of_arrays
from ufate.inputs.builder import make_task
from ufate.inputs.spec import TaskSpec
from ufate.inputs.split import Split, assign_folds

SPLIT = {"validation": 0.1, "test": 0.3, "seed": 0}


@pytest.mark.usefixtures("no_diagnostics")
def test_every_cell_is_split_in_the_same_shares(census_table):
    task = census_task_of(census_table, sensitive=[{"column": "AGEP"}])
    counts = pd.crosstab([task.y.codes, task.s.codes], task.parts).to_numpy()
    assert np.abs(counts - counts.sum(axis=1, keepdims=True) * [0.6, 0.1, 0.3]).max() < 1


@pytest.mark.usefixtures("no_diagnostics")
def test_the_split_seed_alone_fixes_the_split(census_table):
    first, again, other = (
        census_task_of(census_table, split=SPLIT | {"seed": seed}).parts for seed in (1, 1, 2)
    )
    assert (first == again).all()
    assert (first == other).mean() == pytest.approx(0.6**2 + 0.1**2 + 0.3**2, abs=0.01)


@pytest.mark.usefixtures("no_diagnostics")
def test_the_split_is_unrelated_to_data_simulated_with_the_same_seed():
    rng = np.random.default_rng(0)
    table = pd.DataFrame(
        {"x": rng.random(4000), "y": rng.integers(2, size=4000), "s": rng.integers(2, size=4000)}
    )
    task = census_task_of(table, target="y", sensitive=[{"column": "s"}])
    assert abs(np.corrcoef(table["x"], task.parts)[0, 1]) < 0.05


@pytest.mark.usefixtures("no_diagnostics")
def test_a_given_split_is_kept_and_lends_its_training_rows_to_validation(census_table):
    given = np.where(np.arange(len(census_table)) % 4, "Train", "test")
    task = census_task_of(census_table.assign(fold=given), split_column="fold")
    assert "fold" not in task.features
    np.testing.assert_array_equal(task.rows("test"), given == "test")
    assert task.rows("validation").mean() == pytest.approx(0.75 * 0.1, abs=1e-3)
    with pytest.raises(ValueError, match="not 'holdout'"):
        census_task_of(
            census_table.assign(fold=np.where(given == "test", "holdout", given)),
            split_column="fold",
        )


def test_a_cluster_stays_on_one_side_of_every_split_and_its_copies_add_no_precision():
    task, posterior = known_task(rows=1500)
    copies = np.repeat(np.arange(1500), 4)
    x, y, s = task.features.iloc[copies], task.y.codes[copies], task.s.codes[copies]
    key = {"town": copies // 100, "person": copies % 100}
    clustered = task_of_arrays(x, y, s, clusters=key)
    for parts in (clustered.parts, assign_folds(y, s, 40, 0, clustered.clusters)):
        assert (pd.Series(parts).groupby(copies).nunique() == 1).all()
    once, fourfold = known_study(task, posterior), known_study(clustered, posterior[copies])
    for limit in ("dst", "lst"):
        widths = [np.ptp(getattr(each, limit)["dp"].cost_at(0)) for each in (once, fourfold)]
        assert widths[1] == pytest.approx(widths[0], rel=0.15)
    with pytest.raises(ValueError, match="clusters with both test rows and others"):
        task_of_arrays(x, y, s, clusters=key, test_rows=np.arange(6000) % 3 == 0)


@pytest.mark.usefixtures("no_diagnostics")
@pytest.mark.parametrize(
    "settings",
    [{}, {"clusters": ["home"]}, {"split_column": "part"}, {"target": "x", "numeric": True}],
    ids=str,
)
def test_a_samples_rows_keep_the_parts_that_they_have_in_the_whole(settings):
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"x": rng.normal(size=3000), "z": rng.normal(size=3000)})
    table = table.assign(y=rng.integers(2, size=3000), s=rng.integers(3, size=3000))
    table = table.assign(home=table.index // 3, part=rng.choice(["train", "test"], 3000))
    spec = {"target": "y", "sensitive": [{"column": "s"}], "features": ["z"]} | settings
    whole = make_task(table, TaskSpec(**spec), Split())
    sample = make_task(table, TaskSpec(**spec), Split(max_rows=500))
    rows = sample.features.index
    assert len(set(rows)) == len(sample) == 500
    np.testing.assert_array_equal(sample.parts, whole.parts[rows])
    np.testing.assert_array_equal(sample.outcomes.values, table[spec["target"]][rows])
    np.testing.assert_allclose(np.bincount(sample.parts), np.bincount(whole.parts) / 6, atol=1)


@pytest.mark.usefixtures("no_diagnostics")
def test_a_sample_has_only_the_groups_of_its_own_rows():
    rng = np.random.default_rng(0)
    groups = ["a"] * 1000 + ["b"] * 2 + ["c"] * 1000
    table = pd.DataFrame({"x": rng.normal(size=2002), "y": rng.integers(2, size=2002), "s": groups})
    spec = TaskSpec(target="y", sensitive=[{"column": "s"}])
    sample = make_task(table, spec, Split(max_rows=60))
    assert sample.s.names == ("a", "c")
    assert np.take(sample.s.names, sample.s.codes).tolist() == list(
        table["s"][sample.features.index]
    )
