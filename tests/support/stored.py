"""The table and the settings behind the folders that earlier releases stored."""

import pandas as pd

from tests.support.projects import ROOT
from ufate.inputs.task import Task

FORMAT_1 = ROOT / "tests/format1"
LOANS_FILE = FORMAT_1 / "loans.csv"
LOANS = pd.read_csv(LOANS_FILE)
X, Y, S = LOANS[["income", "job"]], LOANS["repaid"], LOANS["sex"]
LOANS_TASK = ["--target", "repaid", "--sensitive", "balance", "--bins=-5,0"]
MODELS = ["--prediction", "decision", "--prediction", "score", "--threshold", "0.5"]
FORMAT_1_TABLES = ["points", "curves", "costs", "distances", "table1", "groups"]
LOANS_FEATURES = LOANS[["income", "job", "sex"]]
CURVES = [*LOANS_TASK, "--exclude", "decision", "--exclude", "score"]
AUDIT = ["audit", LOANS_FILE, *LOANS_TASK, "--prediction", "decision"]
TABLES = [
    "points",
    "curves",
    "costs",
    "cost_table",
    "distances",
    "table1",
    "groups",
    "scenarios",
    "proxies",
    "rows",
]


def has_the_columns_of(new, old):
    released = list(pd.read_csv(old).columns)
    if old.name == "table1.csv":  # as the changelog says for 0.4.0
        released = [f"point_{n}" if n.startswith(("dist_", "max_")) else n for n in released]
    return [name for name in pd.read_csv(new).columns if name in released] == released


def same_tables(one, other, names=TABLES):
    for name in names:
        ours, theirs = (
            each.tables[name].drop(columns="reduced", errors="ignore") for each in (one, other)
        )
        pd.testing.assert_frame_equal(ours, theirs, check_exact=True, obj=name)


def only_test_rows(table, study, folder):
    """A copy of a study's table with just those, on which earlier releases placed all models."""
    lines = table.read_text("utf-8").splitlines(keepends=True)
    task = Task.load(study / "task.parquet")
    kept = [lines[1 + row] for row in task.features.index[task.rows("test")]]
    (folder / "test rows.csv").write_text("".join([lines[0], *kept]), "utf-8")
    return folder / "test rows.csv"
