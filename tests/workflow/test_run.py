"""The workflow as another way in: `ufate run`, and its agreement with the commands and the API."""

import os
import re
import shutil
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

from tests.support.commands import command
from tests.support.projects import copy_project, snakemake
from tests.support.stored import (
    AUDIT,
    FORMAT_1,
    FORMAT_1_TABLES,
    LOANS,
    LOANS_FILE,
    has_the_columns_of,
    same_tables,
)
from ufate import Study, storage


def ufate_run(folder, *arguments):
    done = subprocess.run(
        [sys.executable, "-c", "from ufate.cli import main; main()", "run", *arguments],
        cwd=folder,
        env=os.environ | {"SLURM_CONF": os.devnull, "HF_HUB_OFFLINE": "1"},
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.mark.slow
def test_the_workflow_writes_every_file_and_column(tmp_path):
    for name in ("loans.csv", "workflow.yaml"):
        shutil.copy(FORMAT_1 / name, tmp_path)
    ufate_run(tmp_path, "--cores", "2", "--configfile", "workflow.yaml")
    results = tmp_path / "results"
    for name in FORMAT_1_TABLES:
        assert has_the_columns_of(results / f"loans/{name}.csv", FORMAT_1 / f"workflow/{name}.csv")
    stored = [path.relative_to(FORMAT_1 / "workflow") for path in FORMAT_1.glob("workflow/**/*.*")]
    for name in [*stored, "report.html", "tradeoff.png", "tradeoff.pdf"]:
        assert (results / "loans" / name).stat().st_size
    assert storage.read_arrays(results / "loans/posterior.safetensors")[0]["posterior"].ndim == 3
    assert " ".join(pd.read_csv(results / "table1.csv")).startswith("task method notion accuracy")
    assert {"task", "rff_dim", "r", "published_r"} <= set(pd.read_csv(results / "table2.csv"))
    for name in "table1.md table1.tex table2.md table2.tex figure3.png figure3.pdf".split():  # noqa: SIM905
        assert (results / name).stat().st_size


EVERY_OTHER_KEY = """
tasks: [census, loans, scans, folktables, celeba, fairface]
methods: [ufate-dst, ufate-lst, arl, maxent-arl, fairhsic, optnet-arl, k-topt, cross-entropy]
notions: [dp]
seeds: [0]
task_settings:
  loans:
    dataset: table
    path: loans.csv
    file_format:
      {separator: ",", decimal: ".", encoding: utf-8, header_row: 1, sheet: null, missing: [x]}
    target: repaid
    positive: "yes"
    sensitive: &sex [{column: sex}]
    features: [income, job]
    exclude: [job]
    categorical: [income]
    split_column: part
    relabel: {m: male}
    drop_missing: true
    training: {epochs: 2}
  scans:
    {dataset: images, path: ., labels: labels.csv, file_column: name, target: gender,
     sensitive: *sex}
  folktables:
    {dataset: folktables, state: WA, year: 2018, target: employed, sensitive: [{column: AGEP}]}
  celeba: {dataset: celeba, image_size: 32, target: High_Cheekbones, sensitive: [{column: Male}]}
  fairface:
    {dataset: fairface, padding: 0.25, first_rows: {train: 9}, target: gender, sensitive: *sex}
method_settings: {arl: {protocol: in-sample}}
zoo:
  models: [resnet18.a1_in1k, {match: "open_clip/ViT-B-32/openai", max_parameters: 100}]
  exclude: ["*_384.*"]
  local: [{library: timm, path: ., name: mine, family: own, corpus: own}]
  lambda_path: {lambdas: [0]}
"""


@pytest.mark.slow
def test_every_config_key_and_target_is_planned(tmp_path):
    shutil.copy(FORMAT_1 / "loans.csv", tmp_path)
    (tmp_path / "labels.csv").write_text("name,gender,sex\n1.png,Male,m\n")
    (tmp_path / "more.yaml").write_text(EVERY_OTHER_KEY)
    targets = ["table1", "table2", "figure1", "figure3", "figure4"]
    zoo = "leaderboard.csv zoo_summary.csv zoo_curves.csv failures.csv zoo_provenance.json"
    files = [f"results/celeba/{name}" for name in zoo.split()]
    configs = ["--configfile", FORMAT_1 / "config.yaml", "more.yaml"]
    plan = ufate_run(tmp_path, *targets, *files, "-n", "--quiet", "rules", *configs)
    rules = "download archive pixels prepare train probe evidence posterior summarise fetch embed"
    assert {*targets, *rules.split(), "score", "lambda_path", "leaderboard", "backbone"} <= set(
        re.findall(r"^(\w+) +\d+$", plan, re.MULTILINE)
    )


@pytest.mark.slow
def test_the_workflow_takes_a_quantity_without_methods(pay_study, tmp_path):
    (tmp_path / "pay.yaml").write_text(f"""
tasks: [pay]
methods: []
notions: [dp]
task_settings:
  pay: {{dataset: table, path: {pay_study[0] / "pay.csv"}, target: pay,
        sensitive: [{{column: sex}}],
        exclude: [mine], sensitive_as_input: true, scoring: {{utility: squared, favorable: high}}}}
""")
    run = [sys.executable, "-c", "from ufate.cli import main; main()", "run", "--cores", "1"]
    subprocess.run([*run, "--configfile", "pay.yaml"], cwd=tmp_path, check=True)
    ours, theirs = (
        pd.read_csv(f / "costs.csv") for f in (tmp_path / "results/pay", pay_study[0] / "study")
    )
    np.testing.assert_allclose(ours["parity_cost"], theirs["parity_cost"], rtol=1e-6)
    assert str(pay_study[0]) not in (tmp_path / "results/pay/provenance.json").read_text()


@pytest.mark.slow
def test_the_api_the_command_and_the_workflow_give_the_same_tables(
    loans_study, loans_folder, tmp_path
):
    task = f"{{dataset: table, path: {LOANS_FILE}, target: repaid, exclude: [decision, score], "
    task += "sensitive: [{column: balance, bins: [-5, 0]}]}"  # the positive class is evident
    project = copy_project(tmp_path, f"{{tasks: [t], methods: [], task_settings: {{t: {task}}}}}")
    snakemake(project, "results/t/report.html")
    for other in (loans_folder, project / "results/t"):
        same_tables(loans_study, Study.load(other))
    # A label stays as it is, where its export gains an apostrophe.
    assert ">-5 to &lt;0" in (project / "results/t/report.html").read_text("utf-8")
    assert command(*AUDIT, "--against", loans_folder, "--out", tmp_path / "audit")[0] == 0
    pd.testing.assert_frame_equal(
        loans_study.audit({"decision": LOANS["decision"]}),
        pd.read_csv(tmp_path / "audit/audit.csv"),
    )
