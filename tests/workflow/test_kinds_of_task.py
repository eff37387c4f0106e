"""Each kind of task through save, load, audit, export and predict: a result or a clear refusal."""

import numpy as np
import pandas as pd
import pytest
import safetensors.torch
import timm
import torch

import ufate
from tests.support import shapes
from tests.support.commands import command
from tests.support.projects import copy_project, snakemake

pytestmark = pytest.mark.slow

N_ROWS = 400
# Each target's column, the options that go with it, and the column of a model that knows little.
TARGETS = {
    "classes": ("colour", ["--notion", "dp"], "guessed_colour"),
    "quantity": ("size", ["--utility", "squared"], "guessed_size"),
}
IMAGES = "dataset: images, path: shapes, labels: shapes/labels.csv, sensitive: [{column: shape}]"
QUANTITY = "target: size, scoring: {utility: squared}"
CONFIG = f"""
tasks: [backbone-classes, backbone-quantity, pixels-classes, pixels-quantity]
methods: []
notions: [dp]
task_settings:
  backbone-classes: {{{IMAGES}, backbone: test_resnet.r160_in1k, target: colour}}
  backbone-quantity: {{{IMAGES}, backbone: test_resnet.r160_in1k, {QUANTITY}}}
  pixels-classes: {{{IMAGES}, image_size: 16, target: colour}}
  pixels-quantity: {{{IMAGES}, image_size: 16, {QUANTITY}}}
image_extractor: {{backbone: test_resnet, pretrained: false, width: 8}}
training: {{epochs: 8, batch_size: 16, learning_rate: 0.01}}
posterior: {{image_folds: 2}}
"""


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """A project with the images, their labels, and for the tables each image's mean colour."""
    project = copy_project(tmp_path_factory.mktemp("kinds"), CONFIG)
    shapes.write_dataset(project / "shapes", N_ROWS)
    images, _ = shapes.pictures(N_ROWS, seed=0)
    colours = np.array([np.asarray(image).mean(axis=(0, 1)) for image in images])
    np.save(project / "colours.npy", colours)

    rng = np.random.default_rng(0)
    labels = pd.read_csv(project / "shapes/labels.csv")
    labels["size"] = (10 * (colours[:, 0] > colours[:, 2]) + rng.normal(0, 4, N_ROWS)).round(2)
    labels.to_csv(project / "shapes/labels.csv", index=False)
    is_ellipse = labels["shape"] == "ellipse"
    table = labels.assign(
        red=colours[:, 0],
        blue=colours[:, 2],
        guessed_colour=np.where(is_ellipse, "red", "blue"),
        guessed_size=np.where(is_ellipse, 8.0, 2.0) + rng.normal(size=N_ROWS),
    )
    table.to_csv(project / "table.csv", index=False)
    return project


@pytest.fixture(scope="module")
def printed_by_workflow(folder, server):
    """With a small random network on a loopback hub, as the frozen backbone."""
    torch.manual_seed(0)
    weights = safetensors.torch.save(timm.create_model("test_resnet.r160_in1k").state_dict())
    server.files["/timm/test_resnet.r160_in1k/resolve/main/model.safetensors"] = weights
    with (folder / "config/timm.csv").open("a") as listed:
        listed.write("test_resnet.r160_in1k,test,unknown,\n")
    tasks = [f"{inputs}-{target}" for inputs in ("backbone", "pixels") for target in TARGETS]
    pages = [f"results/{task}/report.html" for task in tasks]
    hub = {"HF_ENDPOINT": server.url, "NO_PROXY": "127.0.0.1", "no_proxy": "127.0.0.1"}
    return snakemake(folder, *pages, "--keep-going", env=hub, succeeds=False)


def check_saves_and_audits(study, table, target, tmp_path):
    """Returns the folder of a copy, and what its audit printed."""
    loaded = ufate.Study.load(study)
    loaded.save(copy := tmp_path / "copy")
    pd.testing.assert_frame_equal(ufate.Study.load(copy).tables["costs"], loaded.tables["costs"])
    costs = loaded.tables["costs"].set_index("method")
    assert costs.loc["dst", "best_utility_low"] > costs.loc["dst", "trivial_utility"]

    model = ["--prediction", TARGETS[target][2]]
    status, printed = command(
        "audit", table, *model, "--against", copy, "--out", tmp_path / "audit"
    )
    assert status == 0, printed
    (row,) = ufate.Audit.load(tmp_path / "audit").tables["audit"].to_dict("records")
    assert row["unfairness"] > 0.9  # the model goes by the group alone
    assert row["lead"] > 0
    return copy, printed


@pytest.mark.parametrize("target", TARGETS)
@pytest.mark.parametrize("inputs", ["table", "embeddings"])
def test_a_study_of_a_table_decides_new_rows(folder, inputs, target, tmp_path):
    table, (column, options, _) = folder / "table.csv", TARGETS[target]
    embeddings = ["--embeddings", folder / "colours.npy"] if inputs == "embeddings" else []
    features = embeddings or ["--feature", "red", "--feature", "blue"]
    task = ["--target", column, "--sensitive", "shape", *options, *features]
    status, printed = command("tradeoff", table, *task, "--out", tmp_path / "study")
    assert status == 0, printed
    assert "ufate export" in printed
    copy, _ = check_saves_and_audits(tmp_path / "study", table, target, tmp_path)

    model, out = tmp_path / "model.safetensors", tmp_path / "decisions.csv"
    assert command("export", "--from", copy, "--max-unfairness", 0.7, "--out", model)[0] == 0
    assert command("predict", table, "--from", model, *embeddings, "--out", out)[0] == 0
    decided, truth = pd.read_csv(out).iloc[:, 1], pd.read_csv(table)[column]
    if target == "classes":
        assert (decided == truth).mean() > 0.7
    else:
        assert ((decided - truth) ** 2).mean() < 0.6 * truth.var()


@pytest.mark.parametrize("task", ["backbone-classes", "backbone-quantity", "pixels-classes"])
@pytest.mark.usefixtures("printed_by_workflow")
def test_a_study_of_images_audits_and_refuses_to_decide_rows(folder, task, tmp_path):
    study, table = folder / "results" / task, folder / "table.csv"
    copy, printed = check_saves_and_audits(study, table, task.partition("-")[2], tmp_path)
    assert "ufate predict" not in printed
    assert "ufate export" not in (study / "report.html").read_text("utf-8")

    options = ["--from", copy, "--max-unfairness", 0.7, "--out", tmp_path / "out"]
    for arguments in (["export"], ["predict", table]):
        status, printed = command(*arguments, *options)
        assert status == 2
        assert "This study is of images" in printed
    with pytest.raises(ValueError, match="This study is of images"):
        ufate.Study.load(copy).dst["dp"].classifier(0.7)


def test_a_quantity_on_pixels_is_refused(folder, printed_by_workflow):
    assert "Give the task a frozen backbone" in printed_by_workflow
    assert not (folder / "results/pixels-quantity/study.safetensors").exists()
