import numpy as np
import pandas as pd
import pytest

from tests.support.tables import AGE_BANDS, census_task_of
from ufate.inputs.split import PARTS
from ufate.inputs.task import Task

pytestmark = pytest.mark.usefixtures("no_diagnostics")


def test_only_the_in_sample_protocol_fits_on_scored_rows(census_table):
    task = census_task_of(census_table)
    assert set(task.parts[task.fitting_rows("held-out")]) == {PARTS.index("train")}
    assert task.fitting_rows("in-sample").all()


def test_a_task_is_stored_whole(census_table, tmp_path):
    clashing = census_table.rename(columns={"SCHL": "y", "MAR": "x:part"})
    task = census_task_of(clashing, sensitive=[AGE_BANDS, {"column": "SEX"}])
    task.save(tmp_path / "task.parquet")
    stored = Task.load(tmp_path / "task.parquet")
    pd.testing.assert_frame_equal(stored.features, task.features)
    assert (stored.y.names, stored.s.names, stored.target.positive) == ((0, 1), task.s.names, 1)
    assert stored.s.names[1] == ("<25", 2)
    np.testing.assert_array_equal(
        [stored.y.codes, stored.s.codes, stored.parts], [task.y.codes, task.s.codes, task.parts]
    )
