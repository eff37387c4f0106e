# How jobs share a machine or a cluster. None of it changes a result.

import atexit
from contextlib import ExitStack, suppress

from ufate.pipeline import preloading, slurm
from ufate.pipeline.cards import count_cards

workflow.register_resource("turn", weights.WHOLE_TURN)


def lighten(scheduler):
    """No option does this. If a later Snakemake ignores it, its scheduler is only slower."""
    # Under a rate limit each finished job leaves a timer that wakes the scheduler for good.
    rate = getattr(scheduler, "job_rate_limiter", None)
    if rate and (rate.max_jobs, rate.timespan) == (100, 1):  # the default, which no run reaches
        scheduler.job_rate_limiter = None
    # It may choose among a sample of the jobs, unless the cap on weights needs it to see them all.
    scheduler.subsample = None if MODELS else max(10, workflow.nodes or 2 * workflow.cores)


def prepare_to_run():
    lighten(workflow.scheduler)
    atexit.register((until_exit := ExitStack()).close)
    if not workflow.local_exec:
        until_exit.enter_context(slurm.wrapped(Path(".snakemake")))
        return
    if config["device"] != "cpu" and "gpu" not in workflow.global_resources:
        if cards := count_cards():
            workflow.register_resource("gpu", cards)
    if config["preload"] and sys.platform == "linux":
        with suppress(OSError):  # as when TMPDIR is too long for a socket's name
            until_exit.enter_context(preloading.server())
