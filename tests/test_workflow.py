"""The workflow, run for real on a small config in a copy of the project."""

import hashlib
import json
import os
import re
import shutil
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import numpy as np
import pandas as pd
import psutil
import pytest
import torch
from fairlearn import metrics
from projects import (
    SMALL,
    copy_project,
    first_checkpoint,
    jobs_in,
    planned,
    run_once,
    snakemake,
    start,
    with_commands,
)

import ufate
from ufate.core import storage
from ufate.core.task import Task
from ufate.data import CENSUS_FILE
from ufate.methods.inputs import Inputs
from ufate.methods.probe import Probe
from ufate.methods.rows import Rows
from ufate.methods.runs import build
from ufate.tables.coder import TableCoder

RESULTS = Path("results/small/census")
RUN = RESULTS / "runs/ufate-dst/dp/lam-0.9/seed-0"
SUMMARIES = dict.fromkeys(["summarise", "plot", "page", "table1", "figure3", "claims"], 1)

no_gpu = pytest.mark.skipif(torch.cuda.is_available(), reason="there is a CUDA device")


@pytest.fixture(scope="module")
def finished(tmp_path_factory):
    return run_once(copy_project(tmp_path_factory.mktemp("workflow"), SMALL))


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
        resolved = curves.query("method == 'dst' and notion == @row.notion and resolved")
        beyond = row.accuracy > heights["dst"] and row.method == "ufate-lst"
        region = "extra-data" if beyond else "possible"
        assert row.region == (
            "unresolved" if row.unfairness < resolved["unfairness"].min() else region
        )
    assert set(distances["region"]) >= {"possible", "extra-data"}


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
    parity = costs.loc["dst", "dp"]
    assert 0.05 < parity["parity_cost_low"] < 0.17 < parity["parity_cost_high"]  # as on all rows
    assert costs.loc[("lst", "eo"), "cost_high"] == 0


def test_the_stored_model_and_probe_give_the_stored_predictions(project):
    task, cpu = Task.load(project / RESULTS / "task.parquet"), torch.device("cpu")
    weights, header = storage.read_arrays(project / RUN / "model.safetensors")
    coder = TableCoder(**header["coder"])
    inputs = Inputs.of_table(task, "held-out", header["settings"]["extractor"])
    model = build(task, inputs, header["settings"], cpu)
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
    assert header["threads"] == 1  # the rule's, however many cores there are
    assert header["settings"]["code"] != record["settings"]["code"]
    source = project / "ufate/data" / CENSUS_FILE
    assert record["task"]["inputs"] == {
        str(source): hashlib.sha256(source.read_bytes()).hexdigest()
    }
    assert torch.__version__.startswith(header["versions"]["torch"])


def rerun(project, overlay):
    """One run's representation and predictions, made again from nothing."""
    shutil.rmtree(project / RUN)
    snakemake(project, RUN / "predictions.parquet", overlay=overlay)
    z = storage.read_arrays(project / RUN / "representation.safetensors")[0]["z"]
    return z, *storage.read_table(project / RUN / "predictions.parquet")


@no_gpu
@pytest.mark.slow
def test_the_same_seed_gives_the_same_numbers_in_a_fork_and_in_a_new_process(project):
    z = storage.read_arrays(project / RUN / "representation.safetensors")[0]["z"]
    predicted = pd.read_parquet(project / RUN / "predictions.parquet")
    z_again, predicted_again, _ = rerun(project, "{device: cpu, preload: false}")
    np.testing.assert_array_equal(z_again, z)
    pd.testing.assert_frame_equal(predicted_again, predicted)


@pytest.mark.slow
def test_each_protocol_fits_on_its_own_rows(project):
    # The encoder centres Z on exactly the rows that it was solved on.
    train = Task.load(project / RESULTS / "task.parquet").rows("train")
    held_out = storage.read_arrays(project / RUN / "representation.safetensors")[0]["z"]
    in_sample, _, header = rerun(project, "method_settings: {ufate-dst: {protocol: in-sample}}")
    assert abs(held_out[train].mean()) < 1e-4 < abs(held_out.mean())
    assert abs(in_sample.mean()) < 1e-4 < abs(in_sample[train].mean())
    assert header["run"]["protocol"] == "in-sample"


def training(runs):
    return {"train": runs, "probe": runs, **SUMMARIES}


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


@pytest.mark.slow
def test_what_is_removed_leaves_the_summaries_and_nothing_else_runs(project):
    output = snakemake(project, overlay="{methods: [ufate-lst], notions: [eo]}")
    assert jobs_in(output) == SUMMARIES | {"table2": 1}  # its caption names U-FaTE's D
    points = pd.read_csv(project / RESULTS / "points.csv")
    assert set(points["method"] + " " + points["notion"]) == {"dst eo", "ufate-lst eo"}


@pytest.mark.parametrize(
    ("file", "old", "new", "jobs"),
    [
        ("kernel/solver.py", "> 1e-12", "> 1e-13", training(6)),
        ("methods/ufate_lst.py", "WIDTH = 16", "WIDTH = 8", training(2)),
        ("core/checks.py", "must be one of", "has to be one of", {}),
        ("core/__init__.py", '"dp": D', '"new": Definition("each", *"abcd"), "dp": D', {}),
        ("core/notion.py", "FLOOR_DRAWS = 2000", "FLOOR_DRAWS = 3000", SUMMARIES),
        ("report/figure.py", "fontsize=10.5", "fontsize=11", {"plot": 1, "figure3": 1}),
        ("report/page.html", "<h2>Groups", "<h2>The groups", {"page": 1}),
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


@no_gpu
@pytest.mark.slow
def test_a_killed_training_job_goes_on_from_its_last_epoch(project):
    overlay, target = "training: {epochs: 40}", RUN / "representation.safetensors"
    snakemake(project, target, overlay=overlay)
    undisturbed = storage.read_arrays(project / target)[0]["z"]
    shutil.rmtree(project / RUN)

    running = start(project, target, overlay=overlay)
    first_checkpoint(project, running)
    for process in psutil.Process(running.pid).children(recursive=True):
        with suppress(psutil.NoSuchProcess):  # a helper may have ended since
            if "train:train" in process.cmdline():
                process.kill()
    running.communicate()
    assert running.returncode
    assert not (project / target).exists()

    snakemake(project, target, overlay=overlay)
    assert "Resuming after epoch" in (project / RUN / "train.log").read_text()
    np.testing.assert_array_equal(storage.read_arrays(project / target)[0]["z"], undisturbed)
    assert not (project / RUN / "checkpoint.safetensors").exists()


@pytest.mark.slow
def test_the_snakemake_report_has_captions_run_times_and_the_config(project):
    snakemake(project, "--report", "report.html")
    report = (project / "report.html").read_text("utf-8")
    for text in ("with a mark for each trained model", "distance_weight", '"runtime"'):
        assert text in report


def test_the_papers_tables_say_that_the_run_is_reduced(project):
    for name in ("table1", "table2"):
        for suffix in ("csv", "md", "tex"):
            text = (project / RESULTS.parent / f"{name}.{suffix}").read_text("utf-8")
            assert "a sample of the rows, 1 seed, 3 epochs, D = 64" in text
    rows = pd.read_csv(project / RESULTS.parent / "table2.csv").iloc[0]
    assert (rows["r"], rows["rff_dim"]) == (1, 64)
    assert rows["training_rows"] == pytest.approx(2400, abs=8)


@no_gpu
@pytest.mark.slow
def test_jobs_take_turns_on_one_card_unless_told_otherwise(project, tmp_path):
    env = with_commands(tmp_path, {"nvidia-smi": "echo A card"})
    targets = [RUN / "model.safetensors", RUN.parents[1] / "lam-0.0/seed-0/model.safetensors"]

    def events(*options):
        output = snakemake(project, *targets, "--force", *options, env=env)
        return re.findall(r"^(localrule|Finished)", output, re.MULTILINE)

    assert events() == ["localrule", "Finished"] * 2
    assert events("--resources", "gpu=2") == ["localrule"] * 2 + ["Finished"] * 2


@no_gpu
@pytest.mark.slow
def test_check_says_that_there_is_no_gpu_and_prices_the_plan(project):
    output = snakemake(project, "check")
    assert "This job has no GPU" in output
    jobs = dict(re.findall(r"^census: ([a-z-]+) +(\d+) ", output, re.MULTILINE))
    assert jobs == {"ufate-dst": "4", "ufate-lst": "2"}
    assert "train" not in jobs_in(output)
    output = snakemake(project, "check", overlay="device: cuda", succeeds=False)
    assert "FAILED  This job has no GPU" in output


@no_gpu
@pytest.mark.slow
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
        ("task_settings: {census: {target: SEX, positive: null}}", "needs a positive class"),
    ],
)
def test_bad_input_stops_before_any_training(project, overlay, message):
    output = snakemake(project, overlay=overlay, succeeds=False)
    assert message in output
    assert "train" not in jobs_in(output)
    assert "Traceback" not in output


@pytest.mark.slow
def test_after_a_loss_that_is_not_finite_no_table_passes_for_current(project):
    earlier = (project / RESULTS / "points.csv").read_bytes()
    output = snakemake(project, overlay="training: {learning_rate: 1e30}", succeeds=False)
    assert "loss is not finite" in output
    left = [*(project / RESULTS).glob("*.*"), *(project / RESULTS.parent).glob("*.*")]
    assert {path.stem for path in left} == {"task", "posterior", "table2"}  # none needs a training
    assert (project / RESULTS / "outdated/points.csv").read_bytes() == earlier


@pytest.mark.slow
def test_the_slurm_profile_plans_the_papers_study_with_no_data_and_no_network(tmp_path):
    fewer = ["--config", "seeds=[0]", "zoo={models: [resnet18.a1_in1k, ViT-B-32/openai]}"]
    done = subprocess.run(
        [sys.executable, "-m", "snakemake", "--profile", "slurm", "-n", *fewer],
        cwd=copy_project(tmp_path, "{}"),
        env=os.environ | {"SLURM_CONF": os.devnull, "HF_HUB_OFFLINE": "1"},
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stderr
    jobs = {rule: int(n) for rule, n in re.findall(r"^(\w+) +(\d+)$", done.stdout, re.MULTILINE)}
    assert (jobs["download"], jobs["score"]) == (3, 4)
    assert {"table1", "table2", "figure1", "figure3", "figure4"} <= set(jobs)
    # The cap on weights holds only if every job takes a turn.
    assert done.stdout.count("turn=") == jobs["total"] - 1
