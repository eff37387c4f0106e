import json
import os
import subprocess
import sys
import time

import psutil
import pytest

from ufate.package import PACKAGE
from ufate.pipeline import preloading

ASKED = ['--name="all"', "--account=null", "--mem-mb=1", "--runtime=1", "--threads=1", "--gpus=0"]


@pytest.fixture(scope="module")
def preloaded():
    with preloading.server():
        yield {preloading.ADDRESS: os.environ.pop(preloading.ADDRESS), **preloading.ONE_THREAD}


def job(folder, environment):
    """A step that calls `sbatch`, which is whatever the test makes it."""
    step = ["check:partition", "--out", "found.json", *ASKED]
    command = [sys.executable, "-m", "ufate.pipeline", *step]
    return subprocess.Popen(
        command, cwd=folder, env=os.environ | environment, stderr=subprocess.PIPE, text=True
    )


def test_a_fork_has_its_commands_folder_environment_output_and_status(
    preloaded, commands, tmp_path
):
    commands(sbatch='echo $PPID > parent; echo "$WHY" >&2; test -z "$WHY"')
    refused = job(tmp_path, preloaded | {"WHY": "no such partition"})
    assert "no such partition" in refused.communicate()[1]
    assert refused.returncode == 1
    assert int((tmp_path / "parent").read_text()) != refused.pid
    with job(tmp_path, preloaded) as taken:
        assert taken.wait() == 0
    assert (tmp_path / "found.json").exists()


def test_the_server_has_no_second_thread_to_make_forking_unsafe(preloaded, commands, tmp_path):
    commands(sbatch="cut -d ' ' -f 4 /proc/$PPID/stat > server")
    with job(tmp_path, preloaded) as running:
        assert running.wait() == 0
    assert psutil.Process(int((tmp_path / "server").read_text())).num_threads() == 1


@pytest.mark.parametrize("victim", ["command", "fork"])
def test_a_command_and_its_fork_end_together(preloaded, commands, tmp_path, victim):
    commands(sbatch="echo $PPID > new; mv new parent; exec sleep 5")
    with job(tmp_path, preloaded) as running:
        while not (tmp_path / "parent").exists():
            time.sleep(0.02)
        fork = psutil.Process(int((tmp_path / "parent").read_text()))
        (running if victim == "command" else fork).kill()
        assert running.wait()
        while fork.is_running() and fork.status() != psutil.STATUS_ZOMBIE:
            time.sleep(0.02)
    assert not (tmp_path / "found.json").exists()


@pytest.mark.parametrize(
    "other", [{"OMP_NUM_THREADS": "2"}, {preloading.ADDRESS: json.dumps(["gone", sys.prefix])}]
)
def test_with_more_threads_or_no_server_a_job_runs_by_itself(preloaded, commands, tmp_path, other):
    commands(sbatch="echo $PPID > parent")
    with job(tmp_path, preloaded | other) as running:
        assert running.wait() == 0
    assert int((tmp_path / "parent").read_text()) == running.pid


@pytest.mark.slow
def test_no_preloaded_module_fixes_what_must_be_each_jobs_own():
    steps = ", ".join(path.stem for path in PACKAGE.glob("pipeline/steps/[a-z]*.py"))
    code = f"from ufate.pipeline.steps import {steps}; import sys, torch\n"
    # The first reads HF_HUB_CACHE as it is imported, and a fork cannot use its parent's CUDA.
    code += "sys.exit('huggingface_hub' in sys.modules or torch.cuda.is_initialized())"
    subprocess.run([sys.executable, "-c", code], check=True)
