"""What each function of `ufate.pipeline.patches` does to a run of Snakemake."""

import json
import os
import re
import shutil
from itertools import accumulate

import pytest

from tests.support import forked
from tests.support.projects import (
    RESULTS,
    ROOT,
    SMALL,
    SUMMARIES,
    copy_project,
    jobs_in,
    planned,
    snakemake,
    training,
    with_commands,
)


def run_snakefile(folder, snakefile, *arguments):
    """The exit status, and all that it printed."""
    (folder / "Snakefile").write_text(f"from ufate.pipeline import patches\n{snakefile}")
    return forked.run([*arguments, "--scheduler", "greedy"], folder, dict(os.environ))


def test_the_workflow_leaves_snakemakes_insides_to_the_patches():
    files = [ROOT / "Snakefile", *ROOT.glob("workflow/*/*.smk")]
    source = "\n".join(file.read_text("utf-8") for file in files)
    assert set(re.findall(r"(?<![/\w])workflow\.(\w+)", source)) == {"basedir"}
    assert set(re.findall(r"^(?:from|import) (snakemake\S*)", source, re.M)) == {"snakemake.utils"}


TELLING = """
import json

def tell(name):
    jobs = patches.planned_jobs(workflow)
    state = {
        "jobs": sorted(jobs, key=lambda job: job.outputs),
        "local": patches.runs_locally(workflow),
        "main": patches.is_main_process(workflow),
        "configs": [path.name for path in patches.config_files(workflow)],
    }
    with open(name, "w") as file:
        json.dump(state, file, default=str)

onstart:
    tell("start.json")

onsuccess:
    tell("end.json")

rule all:
    input: "new.out", "old.out"

rule make:
    output: "{name}.out"
    resources: gpu=1
    run:  # in a Snakemake of its own, as on a cluster
        with open(output[0], "w") as file:
            print(patches.is_main_process(workflow), file=file)
"""


def test_the_hooks_learn_the_runs_jobs_and_settings(tmp_path):
    (tmp_path / "old.out").touch()
    (tmp_path / "mine.yaml").write_text("a: 1")
    status, output = run_snakefile(tmp_path, TELLING, "--cores", "1", "--configfile", "mine.yaml")
    assert status == 0, output
    assert json.loads((tmp_path / "start.json").read_text()) == {
        "jobs": [
            ["all", {}, [], False, True],
            ["make", {"name": "new"}, ["new.out"], True, True],
            ["make", {"name": "old"}, ["old.out"], True, False],
        ],
        "local": True,
        "main": True,
        "configs": ["mine.yaml"],
    }
    assert len(json.loads((tmp_path / "end.json").read_text())["jobs"]) == 3
    assert (tmp_path / "new.out").read_text() == "False\n"


SIX_JOBS = """
import threading
from ufate.pipeline.progress import ProgressBar

onstart:
    PATCH

onsuccess:
    print("timers:", sum(isinstance(thread, threading.Timer) for thread in threading.enumerate()))

rule all:
    input: expand("{n}.out", n=range(6))
    output: touch("done")

rule make:
    output: temp("{n}.out")
    shell: "[ ! -e fails ]; touch {output}"
"""
WITHOUT_RATE_LIMIT = SIX_JOBS.replace("PATCH", "patches.lift_default_rate_limit(workflow)")
WITH_BAR = SIX_JOBS.replace("PATCH", "patches.show_bar_in_place_of_jobs(logger, ProgressBar(7))")


def test_jobs_leave_no_timer_threads_behind(tmp_path):
    _, output = run_snakefile(tmp_path, WITHOUT_RATE_LIMIT, "--cores", "1")
    assert "timers: 0" in output


def test_a_users_own_rate_limit_holds(tmp_path):
    options = ["--cores", "6", "--max-jobs-per-timespan", "4/1s"]
    _, output = run_snakefile(tmp_path, WITHOUT_RATE_LIMIT, *options)
    assert re.search(r"Execute (\d) jobs", output)[1] == "4"


def test_the_terminal_gets_a_bar_and_the_log_file_gets_the_jobs(tmp_path):
    _, terminal = run_snakefile(tmp_path, WITH_BAR, "--cores", "1")
    (log,) = tmp_path.glob(".snakemake/log/*")
    assert re.search(r"Jobs done: 100%.* 7/7", terminal)
    for detail in ("rule make:", "Finished job", "steps (", "Select jobs", "Removing temporary"):
        assert detail in log.read_text()
        assert detail not in terminal


def test_the_bar_hides_no_error(tmp_path):
    (tmp_path / "fails").touch()
    _, terminal = run_snakefile(tmp_path, WITH_BAR, "--cores", "1")
    assert "Error in rule make" in terminal


# In place of every step. A training job waits until as many have begun as should run at once.
MOCK_STEP = """
import os, sys, time
from pathlib import Path

def note(event):
    with open("events", "a") as events:
        events.write(event)

if sys.argv[1] == "train:train":
    note("+")
    deadline = time.monotonic() + 10
    while time.monotonic() < deadline:
        if Path("events").read_text().count("+") >= int(os.environ["AT_ONCE"]):
            break
        time.sleep(0.02)
    time.sleep(0.3)
    note("-")
for option, value in zip(sys.argv, sys.argv[1:]):
    if option in ("--out", "--model", "--representation"):
        Path(value).touch()
"""


@pytest.mark.slow
@pytest.mark.parametrize(
    ("cards", "options", "at_once"), [(1, [], 1), (2, [], 2), (1, ["--resources", "gpu=4"], 4)]
)
def test_eight_training_jobs_on_eight_cores_run_one_to_a_card(tmp_path, cards, options, at_once):
    project = copy_project(tmp_path, SMALL)
    (project / "ufate/pipeline/__main__.py").write_text(MOCK_STEP)
    env = with_commands(tmp_path, {"nvidia-smi": f"seq {cards}"})
    env |= {"CUDA_VISIBLE_DEVICES": ",".join(map(str, range(cards))), "AT_ONCE": str(at_once)}
    runs = RESULTS / "runs/ufate-dst/dp/lam-0.9"
    targets = [runs / f"seed-{seed}/model.safetensors" for seed in range(8)]
    snakemake(project, *targets, "--cores", "8", *options, overlay="preload: false", env=env)
    events = (project / "events").read_text()
    assert events.count("+") == 8
    assert max(accumulate(1 if event == "+" else -1 for event in events)) == at_once


@pytest.mark.slow
def test_on_the_cpu_slurm_is_asked_for_no_gpu_and_no_gpu_partition(tmp_path):
    project = copy_project(tmp_path, SMALL)
    profile = project / "slurm/config.yaml"
    profile.write_text(re.sub(r'(.pu)_partition: ""', r'\1_partition: "\1s"', profile.read_text()))
    output = snakemake(project, "-n", "--profile", "slurm", overlay="device: cpu")
    assert "rule train" in output
    assert set(re.findall(r"slurm_partition=(\w+)", output)) == {"cpus"}
    assert set(re.findall(r"\bgpu=(\d)", output)) == {"0"}


@pytest.mark.slow
@pytest.mark.parametrize(
    ("overlay", "jobs"),
    [
        ("{}", {}),
        ("scoring: {gap: std}", SUMMARIES),
        ("plot: {dpi: 100}", {"plot": 1, "figure3": 1}),
        ("method_settings: {ufate-lst: {gamma: 0.1}}", training(2)),
        ("method_settings: {ufate-dst: {lambdas: [0]}}", SUMMARIES),
    ],
)
def test_a_copy_without_snakemakes_notes_reruns_the_same(project, tmp_path, overlay, jobs):
    copy = tmp_path / "copy"
    shutil.copytree(project, copy, ignore=shutil.ignore_patterns(".snakemake"))
    assert planned(copy, overlay) == jobs


@pytest.mark.slow
def test_a_result_that_nothing_vouches_for_is_made_again_once(project):
    shutil.rmtree(project / ".snakemake")
    (project / RESULTS.parent / "logs/table2.tsv").unlink()
    assert jobs_in(snakemake(project)) == {"table2": 1}
    assert planned(project) == {}


# Fetching is quick and cores are free, so nothing but the cap holds a download back.
FETCHING = """
from pathlib import Path
from ufate.pipeline.weights import WeightsCap

MODELS = ["a", "b", "own", "c", "d", "e"]

onstart:
    cap = WeightsCap(Path("."), set(MODELS) - {"own"}, config["cap"])
    patches.hold_back_fetches(workflow, cap)

rule all:
    input: expand("{model}.{unit}.features", model=MODELS, unit=["images", "prompts"])

rule fetch:
    output: temp("fetched/{model}.{unit}.json")
    priority: lambda wildcards: -1 - MODELS.index(wildcards.model)
    shell:
        "mkdir fetching; m={wildcards.model};"
        " [ $m = own -o -d weights/$m ] || (mkdir -p weights/$m; echo $m $(ls weights) >> log);"
        " rmdir fetching; touch {output}"

rule embed:
    input: rules.fetch.output
    output: "{model}.{unit}.features"
    shell:
        "WAIT; m={wildcards.model}; [ $m = own -o -d weights/$m ] || touch lost;"
        " [ ! -e $m.fails ]; touch {output}"
"""


def run_fetches(folder, cap, *arguments, wait="sleep 0.3"):
    """The exit status, the models in the order of their downloads, and the most on disk."""
    (folder / "log").write_text("")
    options = ["--cores", "16", "--config", f"cap={cap}"]
    status, output = run_snakefile(folder, FETCHING.replace("WAIT", wait), *arguments, *options)
    assert not (folder / "lost").exists(), output
    lines = [line.split() for line in (folder / "log").read_text().splitlines()]
    return status, "".join(line[0] for line in lines), max(len(line) - 1 for line in lines)


@pytest.mark.parametrize("cap", [1, 3])
def test_the_disk_holds_no_more_than_the_cap_and_each_model_is_fetched_once(tmp_path, cap):
    status, order, most = run_fetches(tmp_path, cap)
    assert (status, order) == (0, "abcde")
    assert most <= cap


def test_models_embed_side_by_side_up_to_the_cap(tmp_path):
    # The first model's jobs end only once the third has been fetched.
    wait = "timeout 60 sh -c 'until grep -q ^c log; do sleep 0.05; done'"
    assert run_fetches(tmp_path, 3, wait=wait) == (0, "abcde", 3)


def test_failed_models_give_up_their_room_and_the_next_run_fetches_them_again(tmp_path):
    failing = [tmp_path / f"{model}.fails" for model in "abc"]
    for path in failing:
        path.touch()
    assert run_fetches(tmp_path, 1, "--keep-going", "--retries", "1") == (1, "abcde", 1)
    for path in failing:
        path.unlink()
    assert run_fetches(tmp_path, 1) == (0, "abc", 1)
