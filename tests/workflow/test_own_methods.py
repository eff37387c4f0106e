"""Methods from an overlay alone, and tuning, through the workflow."""

import shutil

import numpy as np
import pandas as pd
import pytest
import yaml
from sklearn.linear_model import LogisticRegression

from tests.support.projects import ROOT, copy_project, planned, run_once, snakemake
from ufate import storage
from ufate.inputs.task import Task
from ufate.methods.custom import one_hot_matrix

pytestmark = pytest.mark.slow
CONFIG = """
methods: [fairhsic, wider, reweighing, reductions, logistic, theirs]
notions: [dp]
seeds: [0]
task_settings: {census: {max_rows: 3000}}
training: {epochs: 3, batch_size: 128}
table1: {rule: within-share, share: 0.5}
method_settings:
  fairhsic: {lambdas: [0]}
  wider: {base: fairhsic, dim: 3, scored_by: linear}
  reweighing: {class: "mine.weighted:Reweighing", scored_by: head}
  reductions: {class: "reductions:Reductions", lambdas: [0, 0.9], rounds: 5}
  logistic: {class: "sklearn.linear_model:LogisticRegression", C: 1e-1, max_iter: 500}
  theirs: {predictions: theirs.csv}
"""


REWEIGHING = """
from torch.nn import functional

from ufate.methods.cross_entropy import CrossEntropy

from .counting import cell_weights


class Reweighing(CrossEntropy):
    def start(self, rows):
        self.weights = cell_weights(rows, self.head.out_features)

    def loss(self, batch):
        z = self(batch)
        losses = functional.cross_entropy(self.classify(z, z), batch.y, reduction="none")
        return (losses * self.weights[batch.y, batch.s]).mean()
"""


COUNTING = """
def cell_weights(rows, n_classes):
    n_groups = int(rows.s.max()) + 1
    counts = (rows.y * n_groups + rows.s).bincount().reshape(n_classes, n_groups)
    return counts.sum(0) * counts.sum(1)[:, None] / counts.sum() / counts.clamp(min=1)
"""


SUMMARIES = dict.fromkeys(
    ["summarise", "plot", "page", "table1", "comparison", "figure3", "claims"], 1
)
CENSUS = pd.read_csv(ROOT / "ufate/data/acs_employment_MA_2018.csv.gz")
AT_SCHOOL = CENSUS["SCHL"] >= 18


@pytest.fixture(scope="module")
def finished(tmp_path_factory):
    project = copy_project(tmp_path_factory.mktemp("own"), CONFIG)
    (project / "mine").mkdir()
    (project / "mine/weighted.py").write_text(REWEIGHING)
    (project / "mine/counting.py").write_text(COUNTING)
    shutil.copy(ROOT / "docs/examples/reductions.py", project)
    theirs = pd.DataFrame({"row": CENSUS.index + 1, "decision": AT_SCHOOL * 1})
    theirs.sample(frac=1, random_state=0).to_csv(project / "theirs.csv", index=False)
    return run_once(project)


def table(project, name):
    return pd.read_csv(project / f"results/census/{name}.csv")


def test_each_kind_reaches_every_table_and_the_page(project):
    methods = yaml.safe_load(CONFIG)["methods"]
    for name in ("points", "curves", "distances", "table1", "comparison"):
        assert set(methods) <= set(table(project, name)["method"])
    for path in ("table1.md", "table1.tex", "census/report.html"):
        text = (project / "results" / path).read_text("utf-8")
        assert all(method in text for method in methods[1:])
    (run,) = project.glob("results/census/runs/wider/*/*/*")
    assert storage.read_arrays(run / "representation.safetensors")[0]["z"].shape[1] == 3
    assert "weight1" not in storage.read_arrays(run / "probe.safetensors")[0]


def test_a_files_rows_are_the_sources_also_in_a_sample(project):
    rows = table(project, "rows")
    test = rows.loc[rows["part"] == "test", "row"] - 1
    assert (len(rows), (rows["part"] != "left out").sum()) == (len(CENSUS), 3000)
    point = table(project, "points").query("method == 'theirs'")
    assert point["accuracy"].item() == pytest.approx((CENSUS["employed"] == AT_SCHOOL)[test].mean())


def test_an_estimator_is_fitted_to_the_training_rows_with_its_options(project):
    task = Task.load(project / "results/census/task.parquet")
    x, train = one_hot_matrix(task, "held-out"), task.rows("train")
    expected = LogisticRegression(C=0.1, max_iter=500).fit(x[train], task.y.codes[train]).predict(x)
    stored = project / "results/census/runs/logistic/any/lam-0.0/seed-0/predictions.parquet"
    assert np.mean(pd.read_parquet(stored)["predicted"] == expected) > 0.999


def test_fair_methods_are_fairer_and_table_1_shows_their_lambda(project):
    first = table(project, "table1").set_index("method")
    assert first.loc["reweighing", "unfairness"] < first.loc["fairhsic", "unfairness"] - 0.15
    assert first.loc["reductions", "lam"] == 0.9
    assert list(first.loc[["fairhsic", "reductions"], "unconstrained"]) == [True, False]


def test_editing_a_methods_file_reruns_only_its_jobs(project):
    def edit(file, old, new):
        (project / file).write_text((project / file).read_text().replace(old, new, 1))

    edit("mine/weighted.py", "\nclass", "# a comment\nclass")
    edit("reductions.py", "max_iter=500", "max_iter=400")
    assert planned(project) == {"estimate": 2, **SUMMARIES}
    edit("mine/counting.py", "min=1", "min=2")
    edit("theirs.csv", ",1\n", ",0\n")
    assert planned(project) == {"estimate": 2, "train": 1, "probe": 1, "given": 1, **SUMMARIES}


def test_tuning_chooses_on_validation_rows_and_its_overlay_applies(project):
    grids = "logistic: {C: [1e-6, 1]}, wider: {training: {learning_rate: [1e-7, 0.01]}}"
    tuning = f"tuning: {{candidates: 2, points: 3, grids: {{{grids}}}}}"
    snakemake(project, "tune", overlay=tuning)
    text = (project / "results/tuned.yaml").read_text()
    winners = yaml.safe_load(text)
    assert winners["method_settings"]["logistic"] == {"C": 1}
    assert winners["method_settings"]["wider"] == {"training": {"learning_rate": 0.01}}
    assert "reductions, with only 1 of 2" in text
    lambdas = winners["task_settings"]["census"]["lambdas"]
    assert set(lambdas) == {"fairhsic", "wider", "reductions"}
    assert max(lambdas["reductions"]["dp"]) <= 0.9  # the largest that its user gave it
    assert planned(project, text).keys() == {"estimate", "train", "probe", *SUMMARIES}
