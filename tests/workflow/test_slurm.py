"""The profile on a real Slurm: tests/with-slurm .venv/bin/pytest tests/workflow/test_slurm.py"""

import os
import signal
import subprocess
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pandas as pd
import pytest

from tests.support.projects import ROOT, copy_project, first_checkpoint, snakemake, start
from ufate import storage

pytestmark = pytest.mark.skipif(
    "UFATE_TEST_SLURM" not in os.environ, reason="there is no test Slurm: see tests/with-slurm"
)
JOBS = Path("/etc/slurm/jobs.tsv")
CONFIG = """
device: auto # the GPU is pretend
methods: [ufate-dst]
notions: [dp]
seeds: [0]
task_settings: {census: {max_rows: 4000}}
training: {epochs: 60, batch_size: 128}
method_settings: {ufate-dst: {lambdas: [0, 0.9], rff_dim: 64}}
"""


def output_of(*command):
    return subprocess.run(command, check=True, capture_output=True, text=True).stdout


def with_partitions(project, cpu, gpu):
    profile = (ROOT / "slurm/config.yaml").read_text()
    for kind, name in {"cpu": cpu, "gpu": gpu}.items():
        profile = profile.replace(f'{kind}_partition: ""', f'{kind}_partition: "{name}"')
    (project / "slurm/config.yaml").write_text(profile)
    return project


@pytest.fixture(scope="module")
def on_slurm(tmp_path_factory):
    """A local run, and one on Slurm whose first training job is cancelled part-way.

    While its last job runs, Snakemake is held up until Slurm has forgotten that job.
    """
    project = copy_project(tmp_path_factory.mktemp("slurm"), CONFIG, "project")
    snakemake(project, overlay="results: local")
    JOBS.write_text("")
    running = start(with_partitions(project, "2024-12", "all"), "--profile", "slurm")
    checkpoint = first_checkpoint(project, running)
    output_of("scancel", "--partition", "all", "--state", "running")
    with ThreadPoolExecutor() as pool:
        output = pool.submit(running.communicate)
        while "summarise" not in JOBS.read_text() and not output.done():
            time.sleep(0.1)
        running.send_signal(signal.SIGSTOP)
        while "summarise" in output_of("squeue", "--states=all", "--format=%k"):
            time.sleep(0.5)
        running.send_signal(signal.SIGCONT)
    assert running.returncode == 0, output.result()[0]
    assert "the run waits: sbatch: error: QOSMaxSubmit" in output.result()[0]
    jobs = pd.read_table(JOBS, names=["comment", "partition", "gpus", "minutes", "memory"])
    jobs["rule"] = jobs["comment"].str.extract(r"^(?:rule|group)_([a-z]+)")
    return project, checkpoint.parent, jobs


def test_training_jobs_were_given_the_gpu_and_no_others(on_slurm):
    *_, jobs = on_slurm
    # The rest ran here, and the submit limit cost no job a retry.
    assert Counter(jobs["rule"]) == {"train": 3, "probes": 1, "posterior": 1, "summarise": 1}
    training = jobs["rule"] == "train"
    assert list(jobs["gpus"].notna()) == list(training)
    assert list(jobs["partition"]) == list(training.map({True: "all", False: "2024-12"}))


def test_the_cancelled_job_came_back_with_more_and_resumed(on_slurm):
    _, run, jobs = on_slurm
    own = jobs[jobs["comment"].str.contains(f"_{run.parent.name[4:]}_0")]
    cancelled, again = own.query("rule == 'train'").itertuples()
    assert (again.minutes, again.memory) == (2 * cancelled.minutes, 2 * cancelled.memory)
    assert "Resuming after epoch" in (run / "train.log").read_text()


def test_the_numbers_equal_a_local_runs(on_slurm):
    project, run, _ = on_slurm
    for name in ("table1.csv", "census/points.csv", "census/curves.csv"):
        assert (project / "results" / name).read_text() == (project / "local" / name).read_text()
    twin = project / "local" / run.relative_to(project / "results")
    z, z_local = (
        storage.read_arrays(each / "representation.safetensors")[0]["z"] for each in (run, twin)
    )
    assert (z == z_local).all()
    assert (project / "results/figure3.png").exists()


def test_check_passes_these_partitions_and_names_a_wrong_one(on_slurm):
    project = on_slurm[0]
    output = snakemake(project, "check", "--profile", "slurm")
    assert "Slurm would run a job with a GPU (--partition=all" in output
    with_partitions(project, "2024-12", "nowhere")
    output = snakemake(project, "check", "--profile", "slurm", "--retries=0", succeeds=False)
    assert "invalid partition specified: nowhere" in output
