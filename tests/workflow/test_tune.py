import numpy as np
import pandas as pd
import pytest
import yaml

from tests.support.projects import copy_project, planned, snakemake

CONFIG = """
tasks: [mine]
methods: [gap-penalty, k-topt]
notions: [dp]
seeds: [0]
task_settings:
  mine: {dataset: table, path: mine.csv, target: y, sensitive: [{column: s}], split_column: part}
training: {epochs: 3, learning_rate: 0.01}
method_settings: {k-topt: {rff_dim: 32}}
tuning: {candidates: 2, points: 3, lambdas: {gap-penalty: [0.5], k-topt: [0.9]}}
"""


@pytest.mark.slow
def test_the_overlay_is_the_same_whatever_the_test_rows_hold(tmp_path, leaky):
    x, y, s = leaky(2400, groups=2, strength=0.6)
    parts = np.resize(["train", "train", "validation", "test"], len(y))
    s[:40] = 2  # of which 10 are validation rows, under 2% of those
    table = pd.DataFrame(x).add_prefix("x").assign(y=y, s=s, part=parts)
    project, overlays = copy_project(tmp_path, CONFIG), []
    for rows in (table, table.assign(y=np.where(parts == "test", 1 - y, y))):
        rows.to_csv(project / "mine.csv", index=False)
        snakemake(project, "tune")
        overlays.append((project / "results/tuned.yaml").read_text())
    assert overlays[0] == overlays[1]
    assert "# mine, dp: The validation gap leaves out 2, with under 30 rows." in overlays[0]

    lambdas = yaml.safe_load(overlays[0])["task_settings"]["mine"]["lambdas"]
    assert [len(each["dp"]) for each in lambdas.values()] == [3, 3]
    assert planned(project, overlays[0])["probe"] == 6
    trials = pd.read_csv(project / "results/tuning_lambdas.csv")
    assert list(trials.groupby("method").size()) == [6, 6]
    for lam, gap in zip(trials["lam"], trials["validation_unfairness"], strict=True):
        assert f"{lam:g}: {gap:.3f}" in overlays[0]
