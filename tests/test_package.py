"""What the two distributions need. tests/check-slim installs the slim one."""

import subprocess
import sys
import tomllib
from pathlib import Path

ROOT = Path(__file__).parents[1]
SERVE = """
import sys, pandas, ufate
for name in ("classifier", "regressor"):
    ufate.load_classifier(f"format3/{name}.safetensors").predict(pandas.read_csv("format1/loans.csv"))
print(*sys.modules)
"""
SOLVERS = {"cvxpy", "clarabel", "scipy.optimize", "sklearn", "lightgbm", "torch"}
READERS = {"duckdb", "pyreadstat", "openpyxl", "fsspec", "pyarrow.parquet"}


def project(folder):
    return tomllib.loads((folder / "pyproject.toml").read_text("utf-8"))["project"]


def test_the_slim_distribution_asks_for_the_same_versions():
    full, slim = project(ROOT), project(ROOT / "slim")
    assert set(slim["dependencies"]) - set(full["dependencies"]) == {"scs<3.3"}
    for key in ("requires-python", "license", "scripts"):
        assert slim[key] == full[key]


def test_deciding_rows_imports_no_solver_and_nothing_that_plots_or_reads_files():
    printed = subprocess.check_output([sys.executable, "-c", SERVE], cwd=ROOT / "tests", text=True)
    imported = set(printed.split())
    assert "ufate.frontier.classifier" in imported
    assert not imported & (SOLVERS | READERS | {"matplotlib", "jinja2", "snakemake"})
