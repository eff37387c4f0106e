import os
from concurrent.futures import ThreadPoolExecutor
from threading import Barrier

import numpy as np
import pandas as pd
import pytest

from ufate import storage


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


def test_of_two_writers_at_once_the_file_is_wholly_ones(tmp_path):
    barrier = Barrier(2)

    def write(text):
        with storage.atomic_write(tmp_path / "out") as partial, partial.open("w") as file:
            barrier.wait()
            file.write(text)
            file.flush()
            barrier.wait()

    texts = ["a" * 10, "b" * 5]
    (left := tmp_path / ".partial-0123abcd-out").touch()
    os.utime(left, (0, 0))
    list(ThreadPoolExecutor(2).map(write, texts))
    assert [path.read_text() in texts for path in tmp_path.iterdir()] == [True]


def test_a_name_that_a_spreadsheet_would_run_stays_text(tmp_path):
    table = pd.DataFrame({"name": ["=1+1", "@x", "-a", "65+", "NA"], "value": -0.5})
    storage.write_csv(tmp_path / "a.csv", table)
    stored = pd.read_csv(tmp_path / "a.csv", keep_default_na=False)
    assert list(stored["name"]) == ["'=1+1", "'@x", "'-a", "65+", "NA"]
    assert (stored["value"] == -0.5).all()
