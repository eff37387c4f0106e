"""A user's own images and a small zoo through the workflow, with a loopback server for the hub."""

import os
import shutil

import numpy as np
import open_clip
import pandas as pd
import pytest
import safetensors.torch
import timm
import torch
from PIL import Image
from sklearn.linear_model import LogisticRegression

from tests.support import shapes
from tests.support.projects import copy_project, jobs_in, planned, rebuild, run_once, snakemake
from ufate.inputs.task import Task
from ufate.storage import read_arrays

pytestmark = pytest.mark.slow
GOOD, GATED = ["test_resnet.r160_in1k", "test_vit.r160_in1k"], "test_byobnet.r160_in1k"
CONFIG = f"""
tasks: [shapes]
methods: [fairhsic]
notions: [dp]
seeds: [0]
task_settings:
  shapes:
    dataset: images
    path: shapes
    labels: shapes/labels.csv
    image_size: 16
    target: colour
    sensitive: [{{column: shape}}]
image_extractor: {{backbone: test_resnet, pretrained: false, width: 8}}
training: {{epochs: 4, batch_size: 16}}
method_settings: {{fairhsic: {{lambdas: [0]}}}}
posterior: {{image_folds: 2}}
zoo:
  models: {[*GOOD, GATED]}
  local:
    - {{library: open_clip, path: clip, corpus: shapes}}
    - {{library: embeddings, path: colours.npy}}
    - {{library: embeddings, path: short.npy}}
  prompts: {{colour: {shapes.PROMPTS}}}
  max_on_disk: 1
  probe_c: 1
"""
SUMMARIES = {"leaderboard": 1, "figure1": 1, "figure4": 1, "page": 1}


def weights_url(name):
    return f"/timm/{name}/resolve/main/model.safetensors"


@pytest.fixture(scope="module")
def hub(server, tmp_path_factory):
    """It notes how many models are on disk whenever one is asked for."""
    server.project = copy_project(tmp_path_factory.mktemp("zoo"), CONFIG)
    with (server.project / "config/timm.csv").open("a") as listed:  # or each run would ask timm
        listed.writelines(f"{name},test,unknown,\n" for name in [*GOOD, GATED])
    server.on_disk, server.networks = [], {}

    def serve(name):
        torch.manual_seed(0)
        server.networks[name] = timm.create_model(name).eval()
        content = safetensors.torch.save(server.networks[name].state_dict())

        def respond(_):
            folders = server.project.glob("results/zoo/weights/*")
            server.on_disk.append(
                {folder.name for folder in folders if name.replace(".", "-") not in folder.name}
            )
            return content

        return respond

    server.files |= {weights_url(name): serve(name) for name in GOOD} | {weights_url(GATED): 401}
    server.serve = serve
    server.env = {"HF_ENDPOINT": server.url, "NO_PROXY": "127.0.0.1", "no_proxy": "127.0.0.1"}
    return server


@pytest.fixture(scope="module")
def finished(hub):
    shapes.write_dataset(hub.project / "shapes")
    shapes.write_clip(hub.project / "clip")
    images = [np.asarray(image) for image in shapes.pictures(240, seed=0)[0]]
    np.save(hub.project / "colours.npy", np.mean(images, axis=(1, 2)))
    np.save(hub.project / "short.npy", np.ones((239, 2)))
    # A core stays free for the next fetch, so that only the cap holds it back.
    return run_once(hub.project, "--set-threads", "embed=1", env=hub.env)


def table(project, name):
    return pd.read_csv(project / f"results/shapes/{name}.csv")


def predictions(project, name):
    (path,) = project.glob(f"results/shapes/zoo/*{name}*/predictions.parquet")
    task = Task.load(project / "results/shapes/task.parquet")
    return np.take(task.y.names, pd.read_parquet(path)["predicted"][task.rows("test")]), task


def pixels(project, transform):
    return torch.stack([transform(Image.open(project / f"shapes/{row}.png")) for row in range(240)])


def test_bad_models_become_rows_and_the_others_are_placed(project):
    reasons = table(project, "failures").set_index("model")["reason"]
    assert set(reasons.index) == {f"timm/{GATED}", "embeddings/short"}
    assert "401" in reasons[f"timm/{GATED}"]
    assert "each of the dataset's 240 images" in reasons["embeddings/short"]
    assert "2 of 6 pretrained models failed" in (project / "output.txt").read_text()
    board = table(project, "leaderboard").set_index("model")
    assert board.pop("accuracy")["embeddings/colours"] > 0.7
    board = board.drop("embeddings/colours")
    assert set(board.index) == {"open_clip/clip", *(f"timm/{name}" for name in GOOD)}
    assert board[["parameters", "dist_dst", "dist_lst", "region"]].notna().all(axis=None)
    assert "impossible" not in set(board["region"])
    assert (project / "results/figure4.png").exists()
    assert "open_clip/clip" in (project / "results/shapes/report.html").read_text("utf-8")
    assert table(project, "points").query("method == 'fairhsic'")["accuracy"].item() > 0.7


def test_no_more_weights_than_the_cap_were_ever_on_disk(project, hub):
    assert len(hub.on_disk) >= len(GOOD)
    assert not any(hub.on_disk)  # besides the one that was being fetched
    assert len(list(project.glob("results/zoo/weights/*"))) == 1


@torch.no_grad()
def test_the_probe_is_a_logistic_regression_under_the_models_own_transform(project, hub):
    network = hub.networks[GOOD[1]]
    transform = timm.data.create_transform(**timm.data.resolve_model_data_config(network))
    features = network.forward_head(
        network.forward_features(pixels(project, transform)), pre_logits=True
    ).numpy()
    predicted, task = predictions(project, "test_vit")
    fitting, y = ~task.rows("test"), np.take(task.y.names, task.y.codes)
    x = (features - features[fitting].mean(axis=0)) / features[fitting].std(axis=0)
    expected = LogisticRegression(C=1, max_iter=1000).fit(x[fitting], y[fitting]).predict(x)
    assert np.mean(predicted == expected[~fitting]) > 0.98
    board = table(project, "leaderboard").set_index("model")
    assert board.loc[f"timm/{GOOD[1]}", "accuracy"] == pytest.approx(
        np.mean(predicted == y[~fitting])
    )


@torch.no_grad()
def test_zero_shot_equals_open_clip_and_flips_with_the_prompts_without_embedding_again(project):
    name = f"local-dir:{project / 'clip'}"
    model, transform = open_clip.create_model_from_pretrained(name)
    tokens = open_clip.get_tokenizer(name)(list(shapes.PROMPTS.values()))
    logits, _ = model.eval().get_logits(pixels(project, transform), tokens)
    predicted, task = predictions(project, "open_clip")
    test, expected = task.rows("test"), np.take(list(shapes.PROMPTS), logits.argmax(dim=1))
    np.testing.assert_array_equal(predicted, expected[test])
    assert np.mean(expected == np.take(task.y.names, task.y.codes)) > 0.72  # at best 0.8
    (stored,) = project.glob("results/zoo/open_clip*/images-*.safetensors")
    assert list(read_arrays(stored)[0]["rows"]) == list(np.flatnonzero(test))  # and no others

    (target,) = project.glob("results/shapes/zoo/open_clip*/predictions.parquet")
    swapped = "zoo: {prompts: {colour: {red: a blue shape, blue: a red shape}}}"
    output = snakemake(project, target.relative_to(project), overlay=swapped)
    assert jobs_in(output)["embed"] == 1
    assert "images.parquet" not in output
    assert (predictions(project, "open_clip")[0] != predicted).all()


def test_a_new_sensitive_attribute_embeds_only_a_zero_shot_models_new_test_rows(project):
    jobs = planned(project, "task_settings: {shapes: {sensitive: [{column: site}]}}")
    assert jobs["score"] == 6
    assert (jobs["archive"], jobs["pixels"], jobs["embed"]) == (0, 0, 1)
    labels = pd.read_csv(project / "shapes/labels.csv")
    labels.assign(shape=labels["site"]).to_csv(project / "shapes/labels.csv", index=False)
    assert planned(project) == jobs
    labels[::-1].to_csv(project / "shapes/labels.csv", index=False)
    assert planned(project)["embed"] == 4


@pytest.mark.parametrize(
    ("overlay", "jobs"),
    [
        ("zoo: {batch_size: 4, keep_embeddings: false}", {}),
        (
            f"zoo: {{models: {[*GOOD, GATED, 'convit_tiny.fb_in1k']}}}",
            {"fetch": 1, "embed": 1, "score": 1, **SUMMARIES},
        ),
        (
            "scoring: {gap: std}",
            {"summarise": 1, "plot": 1, "figure3": 1, "table1": 1, "comparison": 1, **SUMMARIES},
        ),
    ],
)
def test_an_edit_runs_only_its_jobs(project, overlay, jobs):
    assert planned(project, overlay) == jobs


def test_a_removed_model_costs_no_embedding_and_a_changed_image_does(project):
    jobs = planned(project, f"zoo: {{exclude: [{GATED}], max_on_disk: 3}}")
    assert jobs == SUMMARIES
    image = project / "shapes/7.png"
    os.utime(image, (0, 0))
    (project / "shapes/notes.txt").write_text("no image")
    assert planned(project) == {}
    Image.open(image).rotate(90).save(image)
    os.utime(image, (0, 0))
    assert planned(project)["embed"] == 4


def test_a_published_folder_needs_no_image_and_no_model(project, tmp_path):
    snakemake(project, "publish")
    other = copy_project(tmp_path, "{}")
    shutil.copytree(project / "results/published", other / "theirs")
    jobs = jobs_in(rebuild(other, "theirs", "table1", "figure4"))
    assert set(jobs) == {"restore", "decisions", "summarise", "leaderboard", "table1", "figure4"}
    for name in ("table1.csv", "shapes/leaderboard.csv"):
        assert (other / "results/rebuilt" / name).read_text() == (
            other / "theirs" / name
        ).read_text()


def test_the_retry_command_runs_only_the_failed_models(project, hub):
    hub.files[weights_url(GATED)] = hub.serve(GATED)
    retry = (project / "results/shapes/retry.txt").read_text().split()
    output = snakemake(project, "results/shapes/leaderboard.csv", "--forcerun", *retry, env=hub.env)
    jobs = jobs_in(output)
    assert [jobs[rule] for rule in ("fetch", "embed", "stored", "score")] == [1, 1, 1, 2]
    assert list(table(project, "failures")["model"]) == ["embeddings/short"]
    assert not any(hub.on_disk)


def test_a_summary_of_the_finished_models_after_a_job_was_killed(project):
    for path in project.glob("results/**/*test_vit*/*.*"):
        if path.is_file():
            path.unlink()
    overlay = "zoo: {finished_only: true}"
    output = snakemake(project, "results/shapes/leaderboard.csv", overlay=overlay)
    assert jobs_in(output) == {"leaderboard": 1}
    reasons = table(project, "failures").set_index("model")["reason"]
    assert reasons[f"timm/{GOOD[1]}"] == "Its jobs did not finish."
    assert len(table(project, "leaderboard")) == 3


def test_if_every_model_fails_the_run_fails(project):
    output = snakemake(
        project,
        overlay="zoo: {models: [], local: [{library: embeddings, path: short.npy}]}",
        succeeds=False,
    )
    assert "Every model failed" in output
    assert not (project / "results/figure4.png").exists()


def test_a_frozen_backbone_is_the_x_of_every_method_and_a_model_can_be_two_curves(project, hub):
    overlay = f"""
task_settings: {{shapes: {{backbone: {GOOD[0]}}}}}
zoo:
  models: []
  local: [{{library: open_clip, path: clip}}]
  also_probe: [clip]
  lambda_path: {{lambdas: [0, 0.999], rff_dim: 64}}
  tight_curve: true
"""
    jobs = jobs_in(snakemake(project, overlay=overlay))
    # A backbone is embedded in full precision. The CLIP model had embedded the test rows alone.
    assert [jobs[rule] for rule in ("frozen", "embed", "evidence", "train")] == [1, 2, 0, 1]
    (stored,) = project.glob("results/zoo/*test_resnet*/*.safetensors")
    frozen = read_arrays(project / "results/shapes/features.safetensors")[0]["z"]
    np.testing.assert_array_equal(frozen, read_arrays(stored)[0]["features"])
    assert table(project, "points").groupby("method")["accuracy"].max().min() > 0.7
    caption = (project / "results/table1.md").read_text("utf-8").replace("\\", "")
    assert f"the backbone {GOOD[0]} frozen" in caption

    assert "Reduced" not in caption  # it is none of the paper's tasks
    shutil.copytree(project / "shapes", project / "moved")
    moved = "{backbone: test_resnet.r160_in1k, path: moved, labels: moved/labels.csv}"
    second = f"{{results: second, task_settings: {{shapes: {moved}}}}}"
    assert set(planned(project, second, "second/shapes/features.safetensors")) == {
        "archive",
        "prepare",
        "frozen",
    }

    board = table(project, "leaderboard").set_index("model")["scoring"].to_dict()
    assert board == {"open_clip/clip": "zero-shot", "open_clip/clip (probe)": "probe"}
    curves = table(project, "zoo_curves")
    free, fair = curves.dropna(subset="lam").itertuples()
    assert free.accuracy > 0.7
    assert fair.unfairness < free.unfairness / 2
    assert curves.dropna(subset="tolerance")["accuracy"].max() > 0.7


def test_with_a_cap_on_a_probes_rows_no_others_are_embedded(project):
    overlay = "zoo: {models: [], local: [{library: open_clip, path: clip}], also_probe: [clip], "
    (target,) = project.glob("results/shapes/zoo/open_clip*/predictions.parquet")
    snakemake(project, target.relative_to(project), overlay=overlay + "probe_rows: 60}")
    (stored,) = project.glob("results/zoo/open_clip*/*-60.safetensors")
    task = Task.load(project / "results/shapes/task.parquet")
    test, probed = task.rows("test"), pd.read_parquet(target)["probed"]
    assert len(read_arrays(stored)[0]["features"]) == test.sum() + 60
    assert np.mean(probed[test] == task.y.codes[test]) > 0.65


def test_an_outage_of_the_hub_fails_the_job_and_is_not_blamed_on_the_model(project, hub):
    name = "convit_tiny.fb_in1k"
    for file in ("model.safetensors", "pytorch_model.bin"):
        hub.files[f"/timm/{name}/resolve/main/{file}"] = (
            507  # at a 503 it would first wait and retry
        )
    overlay = f"zoo: {{models: [{name}], local: []}}"
    output = snakemake(project, "figure4", overlay=overlay, env=hub.env, succeeds=False)
    assert "Error in rule fetch" in output
    assert "embed" not in jobs_in(output)


def test_check_counts_the_image_jobs_and_fails_on_inputs_that_cannot_be_reached(project, hub):
    hub.files[weights_url("resnet18.a1_in1k")] = b"weights"
    overlay = f"""
mirror: {hub.url}
tasks: [shapes, faces]
task_settings:
  faces: {{dataset: fairface, padding: 0.25, backbone: {GOOD[0]}, target: gender,
          sensitive: [{{column: race}}]}}
"""
    output = snakemake(project, "check", env=hub.env, overlay=overlay, succeeds=False)
    for text in ("hub's models can be reached", "shapes: evidence", "faces: fairhsic", "the zoo"):
        assert text in output
    assert "faces: evidence" not in output
    assert "1 of the checks above failed" in output  # the mirror lacks FairFace
