"""A published folder: what it holds, and what can be rebuilt from it elsewhere."""

import json
import shutil

import numpy as np
import pandas as pd
import pytest
import yaml

from tests.support.projects import copy_project, jobs_in, rebuild, run_once, snakemake

pytestmark = pytest.mark.slow
CONFIG = """
tasks: [loans]
methods: [gap-penalty, mine, theirs]
notions: [dp, eo]
seeds: [0, 1]
mirror: http://127.0.0.1/secret
task_settings:
  loans: {{dataset: table, path: "{table}", target: y, sensitive: [{{column: s}}]}}
  unused: {{dataset: table, path: /home/secret/gone.csv, target: y, sensitive: [{{column: s}}]}}
training: {{epochs: 2}}
method_settings:
  gap-penalty: {{lambdas: [0.8]}}
  mine: {{class: "mine.model:Mine"}}
  theirs: {{predictions: theirs.csv}}
"""


MINE = """
from sklearn.linear_model import LogisticRegression

from . import settings


class Mine(LogisticRegression):
    def __init__(self):
        super().__init__(C=settings.C)
"""


TARGETS = ["table1", "table2", "figure3", "claims", "comparison"]


@pytest.fixture(scope="module")
def finished(tmp_path_factory):
    parent, rng = tmp_path_factory.mktemp("publish"), np.random.default_rng(0)
    s = rng.integers(3, size=1500)
    table = pd.DataFrame({"x": rng.normal(s / 2), "z": rng.normal(s), "s": s})
    table["y"] = (table["x"] + rng.normal(size=1500) > 0.5) * 1
    table.to_csv(parent / "loans.csv", index=False)
    project = copy_project(parent, CONFIG.format(table=parent / "loans.csv"))
    theirs = {"row": table.index + 1, "decision": (table["x"] > 0) * 1, "seed": 7}
    pd.DataFrame(theirs).to_csv(project / "theirs.csv", index=False)
    (project / "mine").mkdir()
    (project / "mine/model.py").write_text(MINE)
    (project / "mine/settings.py").write_text("C = 0.5\n")
    (project / "mine/unrelated.py").write_text("")
    return run_once(project, "publish")


@pytest.fixture
def elsewhere(finished, tmp_path):
    """Another project, with the published folder and the table, and none of the user's code."""
    project = copy_project(tmp_path, "{}")
    shutil.copytree(finished / "results/published", project / "theirs")
    shutil.copy(finished.parent / "loans.csv", project)
    return project


def test_it_holds_the_users_source_and_nothing_of_the_machine(finished):
    folder = finished / "results/published"
    files = {path.relative_to(folder).as_posix() for path in folder.rglob("*.*")}
    assert {name for name in files if name.endswith(".py")} == {
        "methods/mine/model.py",
        "methods/mine/settings.py",
    }
    assert "loans/task.parquet" not in files
    for name in files:
        content = (folder / name).read_bytes()
        assert str(finished.parent).encode() not in content
        assert b"secret" not in content


def test_the_tables_are_rebuilt_exactly_and_nothing_is_trained(elsewhere):
    jobs = jobs_in(rebuild(elsewhere, "theirs", *TARGETS))
    assert set(jobs) == {"prepare", "posterior", "decisions", "summarise", *TARGETS}
    files = json.loads((elsewhere / "theirs/published.json").read_text())["files"]
    tables = [name for name in files if name.endswith((".csv", ".md", ".tex"))]
    assert {"table1.tex", "comparison.md", "loans/points.csv"} <= set(tables)
    for name in tables:
        rebuilt = elsewhere / "results/rebuilt" / name
        assert rebuilt.read_bytes() == (elsewhere / "theirs" / name).read_bytes(), name


def test_another_scoring_and_fewer_runs_give_what_the_whole_project_gives(project, elsewhere):
    overlay = """
    scoring: {gap: std, utility: balanced}
    seeds: [1]
    notions: [eo]
    methods: [gap-penalty, theirs]
    """
    snakemake(project, "table1", overlay=overlay)
    rebuild(elsewhere, "theirs", "table1", overlay=overlay)
    ours = (project / "results/table1.csv").read_text()
    assert ours == (elsewhere / "results/rebuilt/table1.csv").read_text()
    assert ours != (elsewhere / "theirs/table1.csv").read_text()


@pytest.mark.parametrize(
    ("overlay", "message"),
    [
        ("training: {epochs: 50}", "has training.epochs: 2, not 50"),
        ("task_settings: {loans: {exclude: [z]}}", "has task_settings.loans.exclude: None"),
        ("seeds: [0, 1, 2]", "has seeds: [0, 1], not [0, 1, 2]"),
        ("results: theirs", "A rebuild would write into"),
        ("task_settings: {loans: {path: other.csv}}", "published run's file has the SHA-256"),
    ],
)
def test_what_a_rebuild_cannot_change_is_refused(elsewhere, overlay, message):
    assert message in rebuild(elsewhere, "theirs", "table1", overlay=overlay, succeeds=False)


def test_an_edit_of_the_projects_own_config_cannot_change_the_published_task(elsewhere):
    config = yaml.safe_load((elsewhere / "config.yaml").read_text())
    config["task_settings"]["loans"] = {"exclude": ["z"]}
    (elsewhere / "config.yaml").write_text(yaml.safe_dump(config))
    assert "task_settings.loans.exclude" in rebuild(elsewhere, "theirs", "table1", succeeds=False)


def test_a_table_with_one_other_cell_is_refused(elsewhere):
    table = pd.read_csv(elsewhere / "loans.csv")
    table.loc[0, "x"] += 1
    table.to_csv(elsewhere / "loans.csv", index=False)
    output = rebuild(
        elsewhere, "theirs", "results/rebuilt/loans/runs/published.parquet", succeeds=False
    )
    assert "was made from another file: loans.csv (SHA-256" in output


def test_without_rows_it_holds_only_aggregates(project):
    snakemake(project, "publish", overlay="publish: {rows: false}")
    folder = project / "results/published"
    kinds = {path.suffix for path in folder.rglob("[!.]*.*")}
    assert kinds == {".csv", ".md", ".tex", ".png", ".py", ".yaml", ".json"}
    assert max(len(pd.read_csv(path)) for path in folder.rglob("*.csv")) < 450  # its test rows
    output = rebuild(project, "results/published", "table1", succeeds=False)
    assert "nothing about its single rows" in output
