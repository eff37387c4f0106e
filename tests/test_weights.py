"""The cap on weights, under Snakemake's own scheduler, with jobs that only wait."""

import os

import forked
import pytest

# Fetching is quick and cores are free, so nothing but the cap holds a download back.
SNAKEFILE = """
from pathlib import Path
from ufate.pipeline.weights import cap_weights

MODELS = ["a", "b", "own", "c", "d", "e"]

onstart:
    cap_weights(workflow.scheduler, Path("."), set(MODELS) - {"own"}, config["cap"])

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


def run(folder, cap, *arguments, wait="sleep 0.3"):
    """The exit status, the models in the order of their downloads, and the most on disk."""
    (folder / "Snakefile").write_text(SNAKEFILE.replace("WAIT", wait))
    (folder / "log").write_text("")
    options = ["--cores", "16", "--scheduler", "greedy", "--config", f"cap={cap}"]
    status, output = forked.run([*arguments, *options], folder, dict(os.environ))
    assert not (folder / "lost").exists(), output
    lines = [line.split() for line in (folder / "log").read_text().splitlines()]
    return status, "".join(line[0] for line in lines), max(len(line) - 1 for line in lines)


@pytest.mark.parametrize("cap", [1, 3])
def test_the_disk_holds_no_more_than_the_cap_and_each_model_is_fetched_once(tmp_path, cap):
    status, order, most = run(tmp_path, cap)
    assert (status, order) == (0, "abcde")
    assert most <= cap


def test_models_embed_side_by_side_up_to_the_cap(tmp_path):
    # The first model's jobs end only once the third has been fetched.
    wait = "timeout 60 sh -c 'until grep -q ^c log; do sleep 0.05; done'"
    assert run(tmp_path, 3, wait=wait) == (0, "abcde", 3)


def test_failed_models_give_up_their_room_and_the_next_run_fetches_them_again(tmp_path):
    failing = [tmp_path / f"{model}.fails" for model in "abc"]
    for path in failing:
        path.touch()
    assert run(tmp_path, 1, "--keep-going", "--retries", "1") == (1, "abcde", 1)
    for path in failing:
        path.unlink()
    assert run(tmp_path, 1) == (0, "abc", 1)
