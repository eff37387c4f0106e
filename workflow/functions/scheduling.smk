# How jobs share a machine or a cluster, and what the terminal shows. None of it changes a result.

import atexit
from contextlib import ExitStack, suppress

from ufate.pipeline import slurm
from ufate.pipeline.workload import count_cards


def prepare_to_run(jobs):
    patches.lift_default_rate_limit(workflow)
    if any(job.rule_name == "fetch" for job in jobs):
        cap = weights.WeightsCap(ZOO, ZOO_PLAN.downloaded, config["zoo"]["max_on_disk"])
        patches.hold_back_fetches(workflow, cap)
    if not config["show_jobs"]:
        patches.show_bar_in_place_of_jobs(logger, progress.ProgressBar(len(jobs)))
    until_exit = ExitStack()
    atexit.register(until_exit.close)
    if not patches.runs_locally(workflow):
        until_exit.enter_context(slurm.wrapped(Path(".snakemake")))
        return
    if config["device"] != "cpu":
        share_cards(jobs)
    if config["preload"] and sys.platform == "linux":
        with suppress(OSError):  # as when TMPDIR is too long for a socket's name
            until_exit.enter_context(preloading.server())


def share_cards(jobs):
    cards = count_cards()
    if cards:
        patches.limit_gpu_jobs(workflow, cards)
    elif config["device"] == "auto" and any(job.asks_for_gpu for job in jobs):
        print("No CUDA device was found: computing on the CPU.")
        os.environ.update(UFATE_CPU_ANNOUNCED="1")
