# The inputs and settings of the rules in rules/check.smk.

CHECK = RESULTS / "logs/check"
# A table is quick to prepare, and then the trial runs on its real rows.
TABLES = [RESULTS / task / "task.parquet" for task in config["tasks"] if not PLAN.has_images(task)]
GPU_THREADS = EMBED_THREADS if MODELS else 1

# Findings are of their moment, so none may outlast the run that made them.
if workflow.is_main_process:
    for earlier in CHECK.glob("*.json"):
        earlier.unlink()


def whole_config(wildcards):
    return json.dumps(config, sort_keys=True)


def largest(tables):
    from ufate.pipeline.workload import Workload  # pandas is slow to import

    for table in tables:
        os.stat(table)  # until it is there, Snakemake asks again later
    return Workload(PLAN, ZOO_PLAN).largest_request()


def request(resources, *, threads, gpus):
    names = ("slurm_account", "slurm_partition", "mem_mb", "runtime")
    asked = {name: resources.get(name) for name in names}
    return json.dumps(asked | {"threads": threads, "gpus": gpus})
