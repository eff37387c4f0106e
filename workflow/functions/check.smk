# The inputs and settings of the rules in rules/check.smk.

CHECK = RESULTS / "logs/check"
# A table is quick to prepare, and then the trial runs on its real rows.
TABLES = [RESULTS / task / "task.parquet" for task in config["tasks"] if not PLAN.has_images(task)]
ANY_IMAGES = any(PLAN.has_images(task) for task in config["tasks"])
GPU_THREADS = EMBED_THREADS if ZOO_PLAN.embedded else 1

# A check holds only for its moment, so no result may outlast its run.
if patches.is_main_process(workflow):
    for earlier in CHECK.glob("*.json"):
        earlier.unlink()


def largest(tables):
    for table in tables:
        os.stat(table)  # until it is there, Snakemake asks again later
    return Workload(PLAN, ZOO_PLAN).largest_request()


def resource(name):
    return lambda wildcards, resources: json.dumps(resources.get(name))
