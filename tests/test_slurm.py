"""The profile on a real Slurm: tests/with-slurm .venv/bin/pytest tests/test_slurm.py"""

import os
import re
import subprocess

import pandas as pd
import pytest
from projects import copy_project, first_checkpoint, snakemake, start

from ufate.core import storage

pytestmark = pytest.mark.skipif(
    "UFATE_TEST_SLURM" not in os.environ, reason="there is no test Slurm: see tests/with-slurm"
)

CONFIG = """
device: cpu # the GPU is pretend
methods: [ufate-dst]
notions: [dp]
seeds: [0]
task_settings: {census: {max_rows: 4000}}
training: {epochs: 60, batch_size: 128}
method_settings: {ufate-dst: {lambdas: [0, 0.9], rff_dim: 64}}
"""


def output_of(*command):
    return subprocess.run(command, check=True, capture_output=True, text=True).stdout


@pytest.fixture(scope="module")
def on_slurm(tmp_path_factory):
    """A local run, and one on Slurm whose first training job is cancelled part-way."""
    project = copy_project(tmp_path_factory.mktemp("slurm"), CONFIG, "project")
    snakemake(project, overlay="results: local")
    profile = project / "slurm/config.yaml"
    profile.write_text(profile.read_text().replace('"" # for jobs with one', "cards"))

    running = start(project, "--profile", "slurm")
    checkpoint = first_checkpoint(project, running)
    output_of("scancel", "--partition", "cards", "--state", "running")
    output = running.communicate()[0]
    assert running.returncode == 0, output
    lines = output_of("scontrol", "--oneliner", "show", "job").splitlines()
    jobs = pd.DataFrame(dict(re.findall(r"(\S+?)=(\S*)", line)) for line in lines)
    jobs["rule"] = jobs["StdOut"].str.extract(r"/(?:rule|group)_([a-z]+)")
    return project, checkpoint.parent, jobs


def test_training_jobs_were_given_the_gpu_and_no_others(on_slurm):
    *_, jobs = on_slurm
    assert set(jobs["rule"]) == {"train", "probes", "posterior", "summarise"}  # the rest ran here
    training = list(jobs["rule"] == "train")
    assert (
        list(
            jobs.filter(like="TresPer")
            .astype(str)
            .stack()
            .str.contains("gpu")
            .groupby(level=0)
            .any()
        )
        == training
    )
    assert list(jobs["Partition"] == "cards") == training


def test_the_cancelled_job_came_back_with_more_and_resumed(on_slurm):
    _, run, jobs = on_slurm
    cancelled, again = (
        jobs[jobs["Comment"].str.contains(f"_{run.parent.name[4:]}_0")]
        .query("rule == 'train'")
        .itertuples()
    )
    assert (cancelled.JobState, again.JobState) == ("CANCELLED", "COMPLETED")
    assert pd.Timedelta(again.TimeLimit) == 2 * pd.Timedelta(cancelled.TimeLimit)
    assert int(again.MinMemoryNode[:-1]) == 2 * int(cancelled.MinMemoryNode[:-1])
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
