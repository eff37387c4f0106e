"""What the workflow runs again after an edit, and what it leaves alone."""

import os

import pandas as pd
import pytest

from tests.support.projects import RESULTS, SUMMARIES, jobs_in, planned, snakemake, training
from ufate.data.registry import CENSUS_FILE

pytestmark = pytest.mark.slow
PRESENTING = ["plot", "page", "table1", "table2", "comparison", "figure3", "claims"]


@pytest.mark.parametrize(
    ("overlay", "jobs"),
    [
        ("{}", {}),
        (
            """
            device: cuda # a comment
            notions: [eo, dp]
            training: {weight_decay: 0.000020, learning_rate: 3e-3, epochs: 3.0}
            method_settings: {arl: {dim: 7}}
            """,
            {},
        ),
        ("plot: {dpi: 100}", {"plot": 1, "figure3": 1}),
        ("scoring: {gap: std, distance_weight: 0.2}", SUMMARIES),
        ("posterior: {seed: 1}", {"posterior": 1, **SUMMARIES}),
        ("probe: {epochs: 3}", {"probe": 6, **SUMMARIES}),
        ("method_settings: {ufate-lst: {gamma: 0.1}}", training(2)),
        ("method_settings: {ufate-lst: {lambdas: [0.50, 1e-5]}}", training(2)),
        ("seeds: [0, 1]", training(6) | {"table2": 1}),  # its caption counts the seeds
        ("notions: [dp, eo, eoo]", training(3)),
        (
            "{methods: [ufate-dst, ufate-lst, k-topt], method_settings: {k-topt: {lambdas: [0]}}}",
            training(2) | {"train": 3},  # with the plain run whose features it takes
        ),
        ("method_settings: {ufate-dst: {lambdas: [0]}}", SUMMARIES),
    ],
)
def test_a_config_edit_reruns_what_it_affects(project, overlay, jobs):
    assert planned(project, overlay) == jobs


def test_what_is_removed_leaves_the_summaries_and_nothing_else_runs(project):
    output = snakemake(project, overlay="{methods: [ufate-lst], notions: [eo]}")
    assert jobs_in(output) == SUMMARIES | {"table2": 1}  # its caption names U-FaTE's D
    points = pd.read_csv(project / RESULTS / "points.csv")
    assert set(points["method"] + " " + points["notion"]) == {"dst eo", "ufate-lst eo"}


@pytest.mark.parametrize(
    ("file", "old", "new", "jobs"),
    [
        ("methods/kernel/solver.py", "> 1e-12", "> 1e-13", training(6)),
        ("methods/kernel/solver.py", "Theorem 1 in low-rank form", "Theorem 1", {}),
        ("frontier/dual.py", "SLACK = 0.02", "SLACK = 0.03", SUMMARIES | {"table2": 1}),
        ("report/figure.py", "Measured: one", "One", dict.fromkeys(PRESENTING, 1)),
        ("report/templates/groups.html", "<h2>Groups", "<h2>The groups", {"page": 1}),
    ],
)
def test_a_code_edit_reruns_what_it_affects(project, file, old, new, jobs):
    path = project / "ufate" / file
    assert old in path.read_text("utf-8")
    path.write_text(path.read_text("utf-8").replace(old, new), "utf-8")
    assert planned(project) == jobs


def test_one_target_is_not_announced_as_all_the_tables(project):
    output = snakemake(project, "table2", "--forcerun", "table2")
    assert jobs_in(output) == {"table2": 1}
    assert "The tables" not in output


def test_an_edited_export_changes_no_other_result(project):
    earlier = (project / RESULTS.parent / "table1.md").read_bytes()
    for path in (project / RESULTS).glob("*.csv"):
        path.write_text("cut")
    snakemake(project, "table1", "--forcerun", "table1")
    assert (project / RESULTS.parent / "table1.md").read_bytes() == earlier


def test_a_download_that_is_there_is_never_made_again(project):
    task = "{dataset: folktables, state: WA, year: 2018}"
    overlay, target = f"task_settings: {{census: {task}}}", RESULTS / "task.parquet"
    assert planned(project, overlay, target) == {"download": 1, "prepare": 1}
    (project / "downloads/folktables-WA-2018").mkdir(parents=True)
    assert planned(project, overlay, target, "--forceall") == {"prepare": 1}


def test_an_input_counts_as_changed_by_its_content_and_not_by_its_time(project):
    file = project / "ufate/data" / CENSUS_FILE
    file.touch()
    assert planned(project) == {}
    pd.read_csv(file).iloc[1:].to_csv(
        file, index=False, compression={"method": "gzip", "compresslevel": 1}
    )
    os.utime(file, (0, 0))
    assert planned(project) == training(6) | {"prepare": 1, "posterior": 1, "table2": 1}
