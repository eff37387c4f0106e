import pandas as pd
import pyreadstat
import pytest

from tests.support.commands import command
from ufate.data import census


@pytest.fixture
def no_diagnostics(monkeypatch):
    monkeypatch.setattr("ufate.inputs.builder.warn_of_leakage", id)  # for speed


@pytest.fixture(scope="session")
def census_table():
    return census.load()


TASK = ["--target", "y", "--sensitive", "g", "--notion", "dp"]


@pytest.fixture
def first_row(tmp_path):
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
