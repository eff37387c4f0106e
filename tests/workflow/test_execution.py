"""How the workflow's jobs get their devices, and what happens when they fail."""

import os
import re
import shutil
import subprocess
import sys
from contextlib import suppress

import numpy as np
import psutil
import pytest

from tests.support.projects import (
    RESULTS,
    RUN,
    SMALL,
    copy_project,
    first_checkpoint,
    jobs_in,
    no_gpu,
    snakemake,
    start,
)
from ufate import storage


@pytest.mark.slow
@no_gpu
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
@no_gpu
def test_check_says_that_there_is_no_gpu_and_estimates_the_plans_hours(project):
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


@pytest.mark.slow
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
@pytest.mark.parametrize("preload", ["true", "false"])
def test_a_method_that_is_found_through_pythonpath_trains(tmp_path, preload):
    elsewhere = tmp_path / "{my} methods"
    elsewhere.mkdir()
    (elsewhere / "my_method.py").write_text(
        "from ufate.methods.cross_entropy import CrossEntropy\nclass Mine(CrossEntropy): pass"
    )
    project = copy_project(tmp_path, SMALL)
    settings = "{mine: {class: 'my_method:Mine'}}"
    overlay = f"{{methods: [mine], method_settings: {settings}, preload: {preload}}}"
    target = RESULTS / "runs/mine/dp/lam-0.0/seed-0/representation.safetensors"
    running = start(project, target, overlay=overlay, env={"PYTHONPATH": str(elsewhere)})
    output, _ = running.communicate()
    assert running.returncode == 0, output
    assert storage.read_arrays(project / target)[1]["settings"]["class"] == "my_method:Mine"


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
