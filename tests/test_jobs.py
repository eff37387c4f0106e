"""How jobs are started: as forks of a preloaded process, or on a Slurm that is busy or silent."""

import json
import os
import subprocess
import sys
import time

import psutil
import pytest
from projects import with_commands

from ufate.package import PACKAGE
from ufate.pipeline import preloading, slurm, workload

ASKED = ['--name="all"', "--account=null", "--mem-mb=1", "--runtime=1", "--threads=1", "--gpus=0"]


@pytest.fixture
def commands(tmp_path, monkeypatch):
    return lambda **scripts: monkeypatch.setenv("PATH", with_commands(tmp_path, scripts)["PATH"])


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


@pytest.mark.exhaustive
def test_no_preloaded_module_fixes_what_must_be_each_jobs_own():
    steps = ", ".join(path.stem for path in PACKAGE.glob("pipeline/steps/[a-z]*.py"))
    code = f"from ufate.pipeline.steps import {steps}; import sys, torch\n"
    # The first reads HF_HUB_CACHE as it is imported, and a fork cannot use its parent's CUDA.
    code += "sys.exit('huggingface_hub' in sys.modules or torch.cuda.is_initialized())"
    subprocess.run([sys.executable, "-c", code], check=True)


@pytest.mark.parametrize(("visible", "n"), [(None, 3), ("2", 1), ("", 0), ("0,-1,1", 1)])
def test_the_cards_that_count_are_the_visible_ones(commands, monkeypatch, visible, n):
    commands(**{"nvidia-smi": "echo a; echo b; echo c"})
    monkeypatch.delenv("CUDA_VISIBLE_DEVICES", raising=False)
    if visible is not None:
        monkeypatch.setenv("CUDA_VISIBLE_DEVICES", visible)
    assert workload.count_cards() == n


@pytest.fixture
def submit(tmp_path, monkeypatch):
    """Returns how often `sbatch` was called too."""
    monkeypatch.setenv(slurm.NOTES, str(tmp_path))
    monkeypatch.setattr(slurm, "FIRST_WAIT", 0)
    (tmp_path / "news").touch()

    def call():
        done = slurm.sbatch(["--parsable", "--comment", "rule_train", "--wrap=true"])
        return done.returncode, done.stdout.strip(), (tmp_path / "calls").read_text().count("\n")

    return call


def failing(times, message):
    return f'echo "$@" >> calls; [ $(wc -l < calls) -gt {times} ] && echo 7 || ! echo {message} >&2'


@pytest.mark.parametrize(
    ("message", "result"),
    [
        ("QOSMaxSubmitJobPerUserLimit", (0, "7", 4)),
        ("AssocMaxSubmitJobLimit", (0, "7", 4)),
        ("Unable to contact slurm controller", (0, "7", 4)),
        ("Invalid partition name specified", (1, "", 1)),
    ],
)
def test_a_submission_waits_only_where_waiting_helps(commands, submit, message, result):
    commands(sbatch=failing(3, message), squeue="true")
    assert submit() == result


def test_a_job_that_was_taken_without_an_answer_is_not_submitted_twice(commands, submit):
    commands(sbatch=failing(1, "Socket timed out"), squeue="echo 5 $(cut -d' ' -f3 calls)")
    assert submit() == (0, "5", 1)


@pytest.mark.parametrize("command", ["squeue", "sacct"])
def test_a_job_that_slurm_has_forgotten_ended_as_it_noted(commands, submit, tmp_path, command):
    for name in ("1.submitted", "2.submitted", "2.done", "3.submitted"):
        (tmp_path / name).touch()
    commands(squeue="echo '1|RUNNING'", sacct="false")
    states = slurm.states(command, ["--name", "run"]).stdout.split()
    assert sorted(states) == ["1|RUNNING", "2|COMPLETED", "3|FAILED"]


@pytest.mark.parametrize("outage", ["false", "exec tail -f /dev/null"])
@pytest.mark.parametrize("command", ["squeue", "sacct"])
def test_an_outage_is_an_answer_that_names_no_job(
    commands, submit, tmp_path, monkeypatch, command, outage
):
    """After a failed question, the plugin would never ask about those jobs again."""
    monkeypatch.setattr(slurm, "ANSWER_WAIT", 0.2)
    (tmp_path / "1.submitted").touch()
    commands(squeue=outage, sacct=outage)
    answer = slurm.states(command, ["--name", "run"])
    assert (answer.returncode, answer.stdout) == (0, "")
    assert "the run waits" in (tmp_path / "news").read_text()
