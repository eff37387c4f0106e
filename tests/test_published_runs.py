"""The published runs in docs/runs/, and the tables that docs/paper.md makes of them."""

import shutil

import numpy as np
import pandas as pd
import pytest

from docs import paper_tables
from tests.support.projects import copy_project, jobs_in, rebuild
from ufate import storage

FOLDERS = paper_tables.FOLDERS
# The DST is fitted again, and other processors round differently.
ROUNDING = 0.003


@pytest.mark.parametrize("run", paper_tables.RUNS)
def test_a_folder_is_as_it_was_published(run):
    folder = FOLDERS / run
    files = {path.relative_to(folder).as_posix(): path for path in folder.rglob("*.*")}
    record = storage.read_header(files.pop("published.json"))
    assert {name: storage.sha256(path) for name, path in files.items()} == record["files"]


def test_the_folders_are_small_enough_to_clone():
    assert sum(path.stat().st_size for path in FOLDERS.rglob("*.*")) < 25e6


def test_nothing_about_single_images_of_celeba_is_passed_on():
    files = list(FOLDERS.glob("*/celeba/**/*.*"))
    assert {path.suffix for path in files} == {".csv"}
    assert "rows.csv" not in {path.name for path in files}


def test_the_pages_tables_are_those_of_the_folders():
    page = paper_tables.PAGE.read_text("utf-8")
    assert page.count("<!-- table: ") == len(paper_tables.TABLES)
    assert paper_tables.filled(page) == page, "Run python docs/paper_tables.py"


def test_an_edited_figure_on_the_page_is_written_anew():
    best = pd.read_csv(FOLDERS / "census/census/costs.csv")["best_accuracy"][0]
    page = paper_tables.filled("<!-- table: costs -->\n| the census | 99.9 |\n\nText.\n")
    assert f"| the census | {100 * best:.1f} (" in page
    assert "99.9" not in page
    assert page.endswith("|\n\nText.\n")


@pytest.mark.slow
@pytest.mark.parametrize(("run", "least_clear"), [("census", 20), ("fairface", 5)])
def test_the_claims_are_rebuilt_from_their_folder(tmp_path, run, least_clear):
    project = copy_project(tmp_path, "{}")
    shutil.copytree(FOLDERS / run, project / run)
    assert "train" not in jobs_in(rebuild(project, run, "claims"))
    (claims,) = project.glob("results/rebuilt-*/claims.csv")
    rebuilt = pd.read_csv(claims)
    published = pd.read_csv(FOLDERS / run / "claims.csv")
    assert list(rebuilt["claim"]) == list(published["claim"])
    figures = ["statistic", "low", "high"]
    np.testing.assert_allclose(rebuilt[figures], published[figures], atol=ROUNDING)

    ends = published[["low", "high"]].to_numpy()[:, :, None]
    accepted = published[["accepted_low", "accepted_high"]].to_numpy()[:, None]
    is_close = np.isclose(ends, accepted, atol=ROUNDING) & np.isfinite(accepted)
    is_clear = (published["verdict"] != "not run") & ~is_close.any(axis=(1, 2))
    assert is_clear.sum() > least_clear
    assert list(rebuilt["verdict"][is_clear]) == list(published["verdict"][is_clear])
