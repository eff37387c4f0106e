"""Running Snakemake in a copy of the project."""

import os
import re
import shutil
import subprocess
import sys
import time
from collections import Counter
from pathlib import Path

import pytest
import torch

from tests.support import forked

ROOT = Path(__file__).parents[2]
SMALL = (ROOT / "tests/small.yaml").read_text()
RESULTS = Path("results/small/census")
RUN = RESULTS / "runs/ufate-dst/dp/lam-0.9/seed-0"
SUMMARIES = dict.fromkeys(
    ["summarise", "plot", "page", "table1", "comparison", "figure3", "claims"], 1
)

no_gpu = pytest.mark.skipif(torch.cuda.is_available(), reason="there is a CUDA device")


def copy_project(parent, config, name="a folder's name"):
    folder = parent / name
    for part in ("ufate", "workflow", "profiles", "envs", "config", "slurm"):
        shutil.copytree(ROOT / part, folder / part)
    for part in ("Snakefile", "config.yaml"):
        shutil.copy(ROOT / part, folder)
    (folder / "base.yaml").write_text(config)
    return folder


def run_once(project, *arguments, **options):
    (project / "output.txt").write_text(snakemake(project, *arguments, **options))
    shutil.copytree(project, project.with_name("pristine"), symlinks=True)
    return project


def _call(project, arguments, overlay="{}", env=None, jobs=True):
    """Snakemake's arguments, and its environment."""
    (project / "overlay.yaml").write_text(overlay)
    configs = ["--configfile", "base.yaml", "overlay.yaml", *["--config", "show_jobs=true"] * jobs]
    cores = [] if "--profile" in arguments or "--cores" in arguments else ["--cores", "2"]
    # An empty Slurm config keeps its plugin from looking for a cluster.
    environment = {"SLURM_CONF": os.devnull} | os.environ | (env or {})
    return [*map(str, arguments), *cores, *configs], environment


def start(project, *arguments, **options):
    arguments, environment = _call(project, arguments, **options)
    return subprocess.Popen(
        [sys.executable, "-m", "snakemake", *arguments],
        cwd=project,
        env=environment,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
    )


def snakemake(project, *arguments, succeeds=True, **options):
    arguments, environment = _call(project, arguments, **options)
    status, output = forked.run(arguments, project, environment)
    assert (status == 0) == succeeds, output
    return output


def rebuild(project, folder, *targets, overlay="{}", succeeds=True):
    """From a published folder within the project."""
    arguments, environment = _call(project, targets, overlay)
    arguments[arguments.index("base.yaml")] = f"{folder}/config.yaml"
    status, output = forked.run(arguments, project, environment)
    assert (status == 0) == succeeds, output
    return output


def jobs_in(output):
    rules = re.findall(r"^(?:local)?rule (\w+):", output, re.MULTILINE)
    return Counter(rule for rule in rules if rule != "all")


def planned(project, overlay="{}", *arguments):
    return jobs_in(snakemake(project, *arguments, "-n", overlay=overlay))


def training(runs):
    """The jobs that follow from training so many runs again."""
    return {"train": runs, "probe": runs, **SUMMARIES}


def first_checkpoint(project, running):
    """Waits until a training job of this run has stored an epoch."""
    while not (found := next(project.glob("results/**/checkpoint.safetensors"), None)):
        assert running.poll() is None, running.communicate()[0]
        time.sleep(0.05)
    return found


def with_commands(folder, scripts):
    """An environment in which these shell scripts stand in for commands."""
    for name, script in scripts.items():
        (folder / name).write_text(f"#!/bin/sh\ncd '{folder}'\n{script}\n")
        (folder / name).chmod(0o700)
    return {"PATH": f"{folder}{os.pathsep}{os.environ['PATH']}"}
