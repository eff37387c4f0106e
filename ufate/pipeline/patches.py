"""All that the workflow reads or changes of Snakemake beyond its documented interface.

Each function says why stock Snakemake cannot do its job. A new release may break any of them
without an error, so `tests/workflow/test_patches.py` observes what each one does to a run.
"""

import logging
from collections.abc import Callable, Collection, Iterable, Mapping
from pathlib import Path
from typing import Any, NamedTuple

from snakemake.io import is_callable  # type: ignore[import-untyped]
from snakemake.ioutils import flatten  # type: ignore[import-untyped]
from snakemake_interface_logger_plugins.common import LogEvent

from ufate.pipeline.progress import ProgressBar
from ufate.pipeline.weights import WeightsCap

# Snakemake ships no types.
Workflow = Any
Rule = Any
Job = Any

DEFAULT_RATE_LIMIT = (100, 1)  # jobs, seconds
JOB_DETAILS = {LogEvent.JOB_INFO, LogEvent.GROUP_INFO, LogEvent.JOB_STARTED, LogEvent.JOB_FINISHED}
CHATTER = ("Select jobs to execute", "Removing temporary output")  # these have no event


class PlannedJob(NamedTuple):
    rule_name: str
    wildcards: Mapping[str, str]
    outputs: list[Path]
    asks_for_gpu: bool
    will_run: bool  # or else its outputs are current


class Recipe(NamedTuple):
    """What a job would be made from today, and the file that records what it was made from."""

    params: dict[str, Any]
    inputs: list[Path]
    benchmark: Path


def planned_jobs(workflow: Workflow) -> list[PlannedJob]:
    """For `onstart` and `onsuccess`, which Snakemake tells nothing but the path of its log."""
    to_run = set(workflow.dag.needrun_jobs())
    return [
        PlannedJob(
            rule_name=job.name,
            wildcards=dict(job.wildcards.items()),
            outputs=[Path(path) for path in job.output],
            asks_for_gpu="gpu" in job.rule.resources,
            will_run=job in to_run,
        )
        for job in workflow.dag.jobs
    ]


def runs_locally(workflow: Workflow) -> bool:
    """A Snakefile is not told its executor. Before `onstart` the answer is always yes."""
    return workflow.local_exec


def is_main_process(workflow: Workflow) -> bool:
    """Each job on a cluster reads the Snakefile again, and is not told that it is only a job."""
    return workflow.is_main_process


def config_files(workflow: Workflow) -> list[Path]:
    """`config` holds the merged values, but not the files that they came from."""
    return [Path(path) for path in workflow.configfiles]


def lift_default_rate_limit(workflow: Workflow) -> None:
    """Under a rate limit, Snakemake gains a timer thread for each job while others wait.

    `--max-jobs-per-timespan` can change the limit but not remove it. No run reaches the default, so
    that one goes, and a user's own stays. Call it in `onstart`.
    """
    limiter = workflow.scheduler.job_rate_limiter
    if limiter is not None and (limiter.max_jobs, limiter.timespan) == DEFAULT_RATE_LIMIT:
        workflow.scheduler.job_rate_limiter = None


def limit_gpu_jobs(workflow: Workflow, cards: int) -> None:
    """As `--resources gpu=N` does, unless the user gave that option.

    The default profile cannot hold the limit: it would bind a cluster's jobs too, and a user's
    `--resources` of any other name would replace it. Call it in `onstart`.
    """
    if "gpu" in workflow.global_resources:
        return
    workflow.register_resource("gpu", cards)
    # A starting job takes only the resources that are named here, and the call above omits that.
    workflow.scheduler.global_resources["gpu"] = cards


def ask_for_no_gpu(workflow: Workflow, cpu_rule: str, also: Collection[str]) -> None:
    """Sends the rules with a `gpu` resource, and those in `also`, to the partition of `cpu_rule`.

    A profile's `set-resources` overrides whatever a rule says, and cannot read the config. So it
    would send them to the GPU partition even with `device: cpu`. Call it after the last rule.
    """
    partition = workflow.get_rule(cpu_rule).resources.get("slurm_partition")
    for rule in workflow.rules:
        if "gpu" in rule.resources or rule.name in also:
            rule.resources["gpu"] = 0
            if partition is not None:
                rule.resources["slurm_partition"] = partition


def hold_back_fetches(workflow: Workflow, cap: WeightsCap) -> None:
    """Offers the scheduler one `fetch` job at a time, and only while its model fits under the cap.

    `temp` cannot cap the disk, since Snakemake runs every download that finds a free core. Nor can
    a resource, which ends with its job. A scheduler plugin must be a package of its own, and a
    profile that names another scheduler would drop the cap. Call it in `onstart`.
    """
    scheduler = workflow.scheduler
    select = scheduler.job_selector

    def select_within_cap(_sample: object) -> Collection[Job]:
        # All ready jobs: a sample of them might hold nothing but fetches that must wait.
        ready = scheduler.open_jobs
        embedding = _models_of("embed", [*ready, *scheduler.running])
        offered = [job for job in ready if job.name != "fetch"]
        if not _models_of("fetch", scheduler.running):
            fetches = [job for job in ready if job.name == "fetch"]
            fitting = [job for job in fetches if cap.has_room(job.wildcards.model, embedding)]
            if fitting:
                offered.append(max(fitting, key=lambda job: job.priority))
        selected = select(offered)
        for model in _models_of("fetch", selected):
            cap.make_room(model, embedding)
        return selected

    scheduler.job_selector = select_within_cap


def _models_of(rule: str, jobs: Iterable[Job]) -> set[str]:
    models = set()
    for job in jobs:
        members = list(job) if job.is_group() else [job]
        models |= {member.wildcards.model for member in members if member.name == rule}
    return models


def show_bar_in_place_of_jobs(logger: logging.Logger, bar: ProgressBar) -> None:
    """On the terminal only: Snakemake's log file keeps each job's details.

    `--quiet` would also hide errors, and empty the log file. A logger plugin must be a package of
    its own, and the config could not turn it off. Call it in `onstart`.
    """

    def is_shown(record: logging.LogRecord) -> bool:
        event = getattr(record, "event", None)
        if event == LogEvent.PROGRESS:
            bar.show(vars(record)["done"])
            return False
        if event in JOB_DETAILS or str(record.msg).startswith(CHATTER):
            return False
        bar.clear()
        return True

    for handler in logger.handlers:
        is_stream = isinstance(handler, logging.StreamHandler)
        if is_stream and not isinstance(handler, logging.FileHandler):
            handler.addFilter(is_shown)


def add_input_by_recipe(
    workflow: Workflow, name: str, choose: Callable[[Recipe | None], Any], skipped: Collection[str]
) -> None:
    """Gives each rule with a benchmark one more input, which `choose` picks for each job.

    Snakemake compares a job's params and inputs only with its notes in `.snakemake/`, which a copy
    of a project may lack. It has no hook to compare them with anything else, and an input function
    sees only the wildcards. `choose` gets None for a job that has no output yet. Call it after the
    last rule.
    """
    for rule in workflow.rules:
        if rule.benchmark and rule.name not in skipped:
            rule.set_input(**{name: _input_function(rule, choose)})


def _input_function(rule: Rule, choose: Callable[[Recipe | None], Any]) -> Callable[[Any], Any]:
    declared_inputs = list(rule.input)  # a copy, without the one that is being added

    def chosen_input(wildcards: Any) -> Any:
        def filled(item: Any) -> Any:
            if is_callable(item):
                return rule.apply_input_function(item, wildcards)[0]
            if hasattr(item, "apply_wildcards"):
                return item.apply_wildcards(wildcards)
            return item

        if not any(Path(filled(path)).exists() for path in rule.output):
            return choose(None)
        params = {name: filled(item) for name, item in rule.params.items()}
        inputs = [Path(path) for path in flatten([filled(item) for item in declared_inputs])]
        return choose(Recipe(params, inputs, Path(filled(rule.benchmark))))

    return chosen_input
