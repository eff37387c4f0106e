"""The workflow, run for real on a small config in a copy of the project."""

import json
import re
import shutil
import subprocess
import sys
from collections import Counter
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import torch
from fairlearn import metrics

import ufate
from ufate import storage
from ufate.data.table import TableCoder
from ufate.data.task import Task
from ufate.methods.probe import Probe
from ufate.methods.rows import Rows
from ufate.steps.train import build

ROOT = Path(__file__).parents[1]
RESULTS = Path("results/small/census")
RUN = RESULTS / "runs/ufate-dst/dp/lam-0.9/seed-0"
SUMMARIES = {"summarise": 1, "plot": 1}

no_gpu = pytest.mark.skipif(torch.cuda.is_available(), reason="there is a CUDA device")


def snakemake(project, *arguments, overlay="{}", succeeds=True):
    (project / "overlay.yaml").write_text(overlay)
    configs = ["--configfile", ROOT / "tests/small.yaml", "overlay.yaml"]
    done = subprocess.run(
        [sys.executable, "-m", "snakemake", *arguments, "--cores", "2", *configs],
        cwd=project,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
    )
    assert (done.returncode == 0) == succeeds, done.stdout
    return done.stdout


def planned(project, overlay="{}"):
    rules = re.findall(r"^rule (\w+):", snakemake(project, "-n", overlay=overlay), re.MULTILINE)
    return Counter(rule for rule in rules if rule != "all")


@pytest.fixture(scope="module")
def finished(tmp_path_factory):
    folder = tmp_path_factory.mktemp("workflow") / "a folder's name"
    for name in ("ufate", "workflow", "profiles", "envs"):
        shutil.copytree(ROOT / name, folder / name)
    for name in ("Snakefile", "config.yaml"):
        shutil.copy(ROOT / name, folder)
    (folder / "output.txt").write_text(snakemake(folder))
    shutil.copytree(folder, folder.with_name("pristine"))
    return folder


@pytest.fixture
def project(finished):
    """The finished run, put back as it was after the test."""
    yield finished
    shutil.rmtree(finished)
    shutil.copytree(finished.with_name("pristine"), finished)


def test_it_writes_its_tables_and_figures_and_says_where(project):
    columns = {
        "points": "method notion lam seed accuracy unfairness",
        "curves": "method notion unfairness accuracy",
        "distances": "method notion accuracy unfairness dist_dst dist_lst region",
    }
    for name, first in columns.items():
        assert " ".join(pd.read_csv(project / RESULTS / f"{name}.csv").columns).startswith(first)
    assert (project / RESULTS / "tradeoff.png").read_bytes().startswith(b"\x89PNG")
    assert (project / RESULTS / "tradeoff.pdf").read_bytes().startswith(b"%PDF")
    assert f"are in {RESULTS}/" in (project / "output.txt").read_text()


def test_points_are_the_stored_predictions_scored_on_the_test_rows(project):
    task = Task.load(project / RESULTS / "task.parquet")
    test = task.rows("test")
    y, s = task.y.codes[test], task.s.codes[test]
    gaps = {"dp": metrics.demographic_parity_difference, "eo": metrics.equal_opportunity_difference}
    points = pd.read_csv(project / RESULTS / "points.csv").query("method.str.startswith('ufate')")
    assert len(points) == 6
    for point in points.itertuples():
        run = f"runs/{point.method}/{point.notion}/lam-{point.lam}/seed-{point.seed:.0f}"
        predicted = pd.read_parquet(project / RESULTS / run / "predictions.parquet")["predicted"][
            test
        ]
        assert point.accuracy == pytest.approx((predicted == y).mean())
        assert point.unfairness == pytest.approx(
            gaps[point.notion](y, predicted, sensitive_features=s)
        )
    assert points.query("lam == 0")["accuracy"].between(0.78, 0.87).all()
    assert (points.query("method == 'ufate-lst' and notion == 'eo'")["accuracy"] > 0.995).all()


def test_distances_and_regions_follow_from_the_curves(project):
    points, curves, distances = (
        pd.read_csv(project / RESULTS / f"{name}.csv") for name in ("points", "curves", "distances")
    )
    assert set(curves["method"]) == {"dst", "lst", "ufate-dst", "ufate-lst"}
    for row in distances.itertuples():
        rules = points[(points["notion"] == row.notion) & (points["method"] == "dst")]
        assert row.max_unfairness == rules.sort_values("tolerance")["unfairness"].iloc[-1]
        heights = {}
        for method, own in curves[curves["notion"] == row.notion].groupby("method"):
            start = own.loc[own["resolved"], "unfairness"].min() if method == "dst" else 0
            grid = np.linspace(start, 1, 20_001)
            along = np.interp(grid, own["unfairness"], own["accuracy"])
            squares = ((grid - row.unfairness) / row.max_unfairness) ** 2 + (
                along - row.accuracy
            ) ** 2
            stated = getattr(row, f"dist_{method}".replace("-", "_"))
            assert stated == pytest.approx(np.sqrt(squares.min() / 2), abs=1e-3)
            heights[method] = np.interp(row.unfairness, own["unfairness"], own["accuracy"])
        assert row.accuracy <= heights["lst"]
        assert row.region in (
            "unresolved",
            "possible" if row.accuracy <= heights["dst"] else "extra-data",
        )


def test_table_1_gives_point_to_point_distances_to_both_pairs(project):
    for _, rows in pd.read_csv(project / RESULTS / "table1.csv").groupby("notion"):
        rows = rows.set_index("method")
        assert set(rows.index) == {"dst", "lst", "ufate-dst", "ufate-lst"}
        scaled = rows[["accuracy", "unfairness"]] / [1, rows["unfairness"].max()]
        for limit in rows.index:
            expected = np.sqrt(((scaled - scaled.loc[limit]) ** 2).mean(axis=1))
            np.testing.assert_allclose(rows[f"dist_{limit}".replace("-", "_")], expected, atol=1e-9)
        assert rows.loc["lst", "accuracy"] == pytest.approx(
            0.98 if rows["notion"].iloc[0] == "dp" else 1
        )


def test_the_library_gives_the_classifiers_behind_the_workflows_curve(project):
    task = Task.load(project / RESULTS / "task.parquet")
    test, y = task.rows("test"), task.y.codes
    dst = ufate.data_space_tradeoff(
        task.features, y, sensitive_features=task.s.codes, notion="dp", test_rows=test, n_jobs=1
    )
    rules = pd.read_csv(project / RESULTS / "points.csv").query(
        "method == 'dst' and notion == 'dp' and in_dst"
    )
    assert len(rules) > 5
    for rule in rules.iloc[::3].itertuples():
        chances = dst.classifier(rule.tolerance).predict_proba(task.features[test])
        assert chances[np.arange(test.sum()), y[test]].mean() == pytest.approx(
            rule.accuracy, abs=1e-4
        )


def test_parity_by_age_has_a_cost_that_even_these_few_rows_show(project):
    costs = pd.read_csv(project / RESULTS / "costs.csv").set_index(["method", "notion"])
    assert (
        0.05 < costs.loc[("dst", "dp"), "cost_low"] < 0.17 < costs.loc[("dst", "dp"), "cost_high"]
    )
    assert costs.loc[("lst", "eo"), "cost_high"] == 0


def test_the_limits_need_no_trained_method(project):
    snakemake(project, overlay="methods: []")
    assert set(pd.read_csv(project / RESULTS / "curves.csv")["method"]) == {"dst", "lst"}
    assert pd.read_csv(project / RESULTS / "distances.csv").empty


def test_the_stored_model_and_probe_give_the_stored_predictions(project):
    task, cpu = Task.load(project / RESULTS / "task.parquet"), torch.device("cpu")
    weights, header = storage.read_arrays(project / RUN / "model.safetensors")
    coder = TableCoder(**header["coder"])
    model = build(task, coder, header["settings"], cpu)
    model.load_state_dict({name: torch.from_numpy(array) for name, array in weights.items()})
    z = model.represent(Rows.of(coder(task.features), task.y.codes, task.s.codes, cpu))
    probe = Probe(storage.read_arrays(project / RUN / "probe.safetensors")[0])
    stored = pd.read_parquet(project / RUN / "predictions.parquet")["predicted"]
    np.testing.assert_array_equal(probe.predict(z), stored)


def test_provenance_leads_from_the_tables_back_to_the_settings(project):
    record = json.loads((project / RESULTS / "provenance.json").read_text())
    assert record["format"] == storage.FORMAT
    path = next(name for name in record["inputs"] if name.startswith(str(RUN)))
    assert record["inputs"][path] in storage.provenance({}, [project / path])["inputs"].values()
    header = storage.read_arrays(project / RUN / "representation.safetensors")[1]
    assert header["settings"]["training"]["epochs"] == 3
    assert torch.__version__.startswith(header["versions"]["torch"])


def rerun(project, overlay):
    """One run's representation and predictions, made again from nothing."""
    shutil.rmtree(project / RUN)
    snakemake(project, RUN / "predictions.parquet", overlay=overlay)
    z = storage.read_arrays(project / RUN / "representation.safetensors")[0]["z"]
    return z, *storage.read_table(project / RUN / "predictions.parquet")


@no_gpu
def test_the_same_seed_gives_the_same_numbers(project):
    z = storage.read_arrays(project / RUN / "representation.safetensors")[0]["z"]
    predicted = pd.read_parquet(project / RUN / "predictions.parquet")
    z_again, predicted_again, _ = rerun(project, "device: cpu")
    np.testing.assert_array_equal(z_again, z)
    pd.testing.assert_frame_equal(predicted_again, predicted)


def test_each_protocol_fits_on_its_own_rows(project):
    # The encoder centres Z on exactly the rows that it was solved on.
    train = Task.load(project / RESULTS / "task.parquet").rows("train")
    held_out = storage.read_arrays(project / RUN / "representation.safetensors")[0]["z"]
    in_sample, _, header = rerun(project, "method_settings: {ufate-dst: {protocol: in-sample}}")
    assert abs(held_out[train].mean()) < 1e-4 < abs(held_out.mean())
    assert abs(in_sample.mean()) < 1e-4 < abs(in_sample[train].mean())
    assert header["run"]["protocol"] == "in-sample"


@pytest.mark.parametrize(
    ("overlay", "jobs"),
    [
        ("{}", {}),
        ("device: cuda", {}),
        ("{notions: [eo, dp], training: {learning_rate: 3e-3, epochs: 3.0}}", {}),
        ("plot: {dpi: 100}", {"plot": 1}),
        ("scoring: {gap: std}", SUMMARIES),
        ("notions: [dp]", SUMMARIES),
        ("posterior: {seed: 1}", {"posterior": 1, **SUMMARIES}),
        ("probe: {epochs: 3}", {"probe": 6, **SUMMARIES}),
        ("method_settings: {ufate-lst: {gamma: 0.1}}", {"train": 2, "probe": 2, **SUMMARIES}),
        (
            "method_settings: {ufate-lst: {lambdas: [0.50, 1e-5]}}",
            {"train": 2, "probe": 2, **SUMMARIES},
        ),
    ],
)
def test_a_config_edit_reruns_what_it_affects(project, overlay, jobs):
    assert planned(project, overlay) == jobs


@pytest.mark.parametrize(
    ("file", "addition", "jobs"),
    [
        ("kernel/solver.py", "# A comment.", {}),
        ("kernel/solver.py", "CODE = 1", {"train": 6, "probe": 6, **SUMMARIES}),
        ("steps/plot.py", "CODE = 1", {"plot": 1}),
    ],
)
def test_a_code_edit_reruns_what_it_affects(project, file, addition, jobs):
    with (project / "ufate" / file).open("a") as code:
        code.write(f"{addition}\n")
    assert planned(project) == jobs


@no_gpu
def test_auto_says_that_it_fell_back_and_cuda_fails(project):
    assert "computing on the CPU" in (project / "output.txt").read_text()
    shutil.rmtree(project / RUN)
    output = snakemake(project, RUN / "model.safetensors", overlay="device: cuda", succeeds=False)
    assert "torch finds no CUDA device" in output


@pytest.mark.parametrize(
    ("overlay", "message"),
    [
        ("training: {epoch: 3}", "Did you mean 'epochs'"),
        ("task_settings: {census: {sensitive: [{column: AGEP, bins: [200]}]}}", "only one group"),
    ],
)
def test_bad_input_stops_before_any_training(project, overlay, message):
    output = snakemake(project, overlay=overlay, succeeds=False)
    assert message in output
    assert "rule train:" not in output
    assert "Traceback" not in output


def test_a_loss_that_is_not_finite_never_becomes_a_point(project):
    overlay = "{results: diverged, training: {learning_rate: 1e30}}"
    assert "loss is not finite" in snakemake(project, overlay=overlay, succeeds=False)
    assert not list(project.glob("diverged/**/*.safetensors"))
    assert not list(project.glob("diverged/**/*.csv"))
