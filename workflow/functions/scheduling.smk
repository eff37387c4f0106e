# How jobs share a machine or a cluster, and what the terminal shows. None of it changes a result.

import atexit
from contextlib import ExitStack, suppress

from ufate.pipeline import preloading, slurm
from ufate.pipeline.workload import count_cards


def stop_leaking_timers(scheduler):
    """Under a rate limit Snakemake leaks a timer thread for each job, and no option lifts it."""
    rate = getattr(scheduler, "job_rate_limiter", None)
    if rate and (rate.max_jobs, rate.timespan) == (100, 1):  # the default, which no run reaches
        scheduler.job_rate_limiter = None


def ask_for_no_gpu():
    """The jobs that would have one go where the others go, whatever a profile gives them."""
    partition = workflow.get_rule("probe").resources.get("slurm_partition")
    for each in workflow.rules:
        if "gpu" in each.resources or each.name == "check_gpu_partition":
            each.resources["gpu"] = 0
            if partition is not None:
                each.resources["slurm_partition"] = partition


def prepare_to_run(jobs):
    stop_leaking_timers(workflow.scheduler)
    if any(job.name == "fetch" for job in jobs):
        cap = config["zoo"]["max_on_disk"]
        weights.cap_weights(workflow.scheduler, ZOO, ZOO_PLAN.downloaded, cap)
    if not config["show_jobs"]:
        progress.show_progress(logger, len(jobs))
    atexit.register((until_exit := ExitStack()).close)
    if not workflow.local_exec:
        until_exit.enter_context(slurm.wrapped(Path(".snakemake")))
        return
    cards = 0 if config["device"] == "cpu" else count_cards()
    if cards and "gpu" not in workflow.global_resources:
        workflow.register_resource("gpu", cards)
    if (
        config["device"] == "auto"
        and not cards
        and any("gpu" in job.rule.resources for job in jobs)
    ):
        print("No CUDA device was found: computing on the CPU.")
        os.environ.update(UFATE_CPU_ANNOUNCED="1")
    if config["preload"] and sys.platform == "linux":
        with suppress(OSError):  # as when TMPDIR is too long for a socket's name
            until_exit.enter_context(preloading.server())
