"""Each kind of task through save, load, audit, export and predict: a result or a clear refusal."""

import shutil

import numpy as np
import pandas as pd
import pytest
import safetensors.torch
import timm
import torch
from timm.models._hub import save_for_hf

import ufate
from tests.support import shapes
from tests.support.commands import command
from tests.support.projects import copy_project, snakemake
from ufate import storage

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
RUNS = """
tasks: [table, backbone-classes, pixels-classes]
methods: [cross-entropy, arl, ufate-dst, ufate-lst, k-topt]
task_settings:
  table:
    dataset: table
    path: table.csv
    target: colour
    sensitive: [{column: shape}]
    features: [red, blue]
method_settings:
  arl: {scored_by: head}
  ufate-dst: {rff_dim: 32}
  ufate-lst: {rff_dim: 32}
  k-topt: {rff_dim: 32}
"""
TRAINED = [
    "table/runs/arl/dp/lam-0.2/seed-0",
    "table/runs/k-topt/dp/lam-0.2/seed-0",
    "backbone-classes/runs/ufate-dst/dp/lam-0.2/seed-0",
    "pixels-classes/runs/cross-entropy/any/lam-0.0/seed-0",
]
ORACLE = "table/runs/ufate-lst/dp/lam-0.2/seed-0"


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


def network(seed):
    torch.manual_seed(seed)
    model = timm.create_model("test_resnet.r160_in1k")
    for weights in model.parameters():  # timm starts each residual branch at zero
        weights.data += 0.02 * torch.randn_like(weights)
    return model


def checkpoint(folder, seed):
    save_for_hf(network(seed), folder, safe_serialization=True)
    return folder


@pytest.fixture(scope="module")
def hub(folder, server):
    """The environment for a loopback hub, which has a small random network as the backbone."""
    weights = safetensors.torch.save(network(seed=0).state_dict())
    server.files["/timm/test_resnet.r160_in1k/resolve/main/model.safetensors"] = weights
    with (folder / "config/timm.csv").open("a") as listed:
        listed.write("test_resnet.r160_in1k,test,unknown,\n")
    return {"HF_ENDPOINT": server.url, "NO_PROXY": "127.0.0.1", "no_proxy": "127.0.0.1"}


@pytest.fixture(scope="module")
def printed_by_workflow(folder, hub):
    tasks = [f"{inputs}-{target}" for inputs in ("backbone", "pixels") for target in TARGETS]
    pages = [f"results/{task}/report.html" for task in tasks]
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
    if target == "classes":
        task += ["--favorable", "red"]  # which a scorecard needs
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

    card = ["--from", copy, "--max-unfairness", 0.7, "--model", "scorecard", "--out", out]
    status, printed = command("predict", table, *embeddings, *card)
    if target == "classes":
        assert status == 0, printed
        assert (pd.read_csv(out)["decision"] == truth).mean() > 0.7
    else:
        assert (status, "this study is of a number" in printed) == (2, True)
    if embeddings:
        status, printed = command("predict", table, "--from", model, "--out", out)
        assert (status, "Give the new rows' (--embeddings)" in printed) == (2, True)


@pytest.mark.parametrize("target", TARGETS)
@pytest.mark.usefixtures("printed_by_workflow")
def test_a_study_on_a_backbone_decides_new_images_as_it_did_its_own(folder, target, tmp_path):
    study, table = folder / f"results/backbone-{target}", folder / "table.csv"
    copy, _ = check_saves_and_audits(study, table, target, tmp_path)
    assert "ufate export" in (study / "report.html").read_text("utf-8")
    model, out = tmp_path / "model.safetensors", tmp_path / "decisions.csv"
    status, printed = command("export", "--from", copy, "--max-unfairness", 0.7, "--out", model)
    assert (status, "by the backbone timm/test_resnet.r160_in1k" in printed) == (0, True)
    card = ["--from", copy, "--max-unfairness", 0.7, "--model", "scorecard", "--out", model]
    assert "this study is of images" in command("export", *card)[1]
    shutil.rmtree(copy)

    local = ["--from", model, "--backbone", checkpoint(tmp_path / "net", seed=0), "--out", out]
    status, printed = command("predict", folder / "shapes", *local)
    assert status == 0, printed
    decided = pd.read_csv(out, index_col="file").iloc[:, 1]
    classifier, result = ufate.load_classifier(model), ufate.Study.load(study).result
    is_test = result.task.rows("test")
    files = pd.read_csv(table)["file"][is_test]
    assert not classifier.predictor.policy.breaks_ties
    own = classifier.decisions(
        classifier.predictor.policy.of_posterior(result.posterior.rows[is_test])
    )
    assert list(decided[files]) == pytest.approx(list(own))

    paths = [folder / "shapes" / name for name in files[:3]]
    from_python = classifier.predict(paths, backbone=tmp_path / "net")
    assert from_python.to_dict() == pytest.approx(dict(zip(map(str, paths), own, strict=False)))
    with pytest.raises(ValueError, match="are not the study's"):
        classifier.predict(paths, backbone=checkpoint(tmp_path / "other", seed=1))
    (broken := tmp_path / "broken.jpg").write_bytes(paths[0].read_bytes()[:60])
    with pytest.raises(ValueError, match=r"Cannot read the image .*broken\.jpg"):
        classifier.predict([*paths, broken], backbone=tmp_path / "net")
    with pytest.raises(ValueError, match="Give it a folder"):
        classifier.predict(pd.read_csv(table))


@pytest.mark.usefixtures("printed_by_workflow")
def test_a_study_on_pixels_audits_and_refuses_to_decide(folder, tmp_path):
    study, table = folder / "results/pixels-classes", folder / "table.csv"
    copy, printed = check_saves_and_audits(study, table, "classes", tmp_path)
    assert "ufate predict" not in printed
    assert "ufate export" not in (study / "report.html").read_text("utf-8")

    options = ["--from", copy, "--max-unfairness", 0.7, "--out", tmp_path / "out"]
    for arguments in (["export"], ["predict", folder / "shapes"]):
        status, printed = command(*arguments, *options)
        assert (status, "A study on pixels" in printed) == (2, True)


@pytest.fixture(scope="module")
def runs(folder, hub, printed_by_workflow):
    files = [f"results/{run}/predictions.parquet" for run in [*TRAINED, ORACLE]]
    snakemake(folder, *files, overlay=RUNS, env=hub)
    return folder / "results"


@pytest.mark.parametrize("run", TRAINED)
def test_a_loaded_run_gives_the_representation_and_decisions_that_it_stored(runs, run, tmp_path):
    table = pd.read_csv(runs.parent / "table.csv")
    X, options = table, {}
    if not run.startswith("table"):
        X = [runs.parent / "shapes" / name for name in table["file"]]
    if run.startswith("backbone"):
        options = {"backbone": checkpoint(tmp_path / "net", seed=0)}
    loaded = ufate.load_run(runs / run)
    z = storage.read_arrays(runs / run / "representation.safetensors")[0]["z"]
    np.testing.assert_allclose(loaded.transform(X, **options), z, atol=0.01 * z.std())
    stored = pd.read_parquet(runs / run / "predictions.parquet")["predicted"]
    assert np.mean(loaded.predict(X, **options) == np.take(loaded.classes, stored)) > 0.995
    assert stored.nunique() == 2


def test_a_run_checks_new_rows_and_an_oracle_or_another_folder_is_refused(runs):
    table = pd.read_csv(runs.parent / "table.csv")
    assert list(ufate.load_run(runs / TRAINED[0]).predict(table[::-50]).index[:2]) == [399, 349]
    with pytest.raises(ValueError, match="'red' seems to be in other units"):
        ufate.load_run(runs / TRAINED[0]).predict(table.assign(red=table["red"] / 255))
    with pytest.raises(ValueError, match="reads each row's class and group"):
        ufate.load_run(runs / ORACLE)
    with pytest.raises(ValueError, match="holds no trained and probed network"):
        ufate.load_run(runs / "table")


def test_a_quantity_on_pixels_is_refused(folder, printed_by_workflow):
    assert "Give the task a frozen backbone" in printed_by_workflow
    assert not (folder / "results/pixels-quantity/study.safetensors").exists()
