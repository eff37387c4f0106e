# The inputs and settings of the rules in rules/prepare.smk.

TASK_OF_SOURCE = {PLAN.source_name(task): task for task in config["tasks"]}
TASK_OF_DOWNLOAD = {PLAN.download_name(task): task for task in config["tasks"]}
# No rule makes a download that is there already, so no upgrade of ours can fetch it again.
TO_DOWNLOAD = [
    name
    for name, task in TASK_OF_DOWNLOAD.items()
    if PLAN.task(task)["dataset"] in DOWNLOADED and not (DOWNLOADS / name).exists()
]


def local_path(task):
    """Of a user's data or the bundled census, and None for data that must be downloaded."""
    source = PLAN.source(task)
    if source["path"]:
        return Path(source["path"])
    if source["dataset"] == "census":
        return PACKAGE / "data" / CENSUS_FILE
    return None


def label_file(task):
    name = PLAN.task(task).get("labels")
    return Path(name) if name else None


def raw_files(task):
    """A user's files count as changed by their stamp in `params`, and not by their time."""
    path = local_path(task)
    return ancient(path) if path else DOWNLOADS / PLAN.download_name(task)


@cache
def stamp_of_files(task):
    """Of a user's label file only the list of images counts, or each edit would embed them again."""
    path = local_path(task)
    if path is None:
        return None
    if not label_file(task):
        return stamp(path)
    try:
        _, image_names = read_labels(**PLAN.source(task)["options"])
    except ValueError as error:
        sys.exit(f"Error: {error}")
    return stamp_within(path, image_names)


def stamp_of_labels(wildcards):
    path = label_file(wildcards.task)
    return stamp(path) if path else None


def loader_of(task):
    return [DATASETS[PLAN.task(task)["dataset"]][0]]


def image_files(task, name):
    return RESULTS / "datasets" / PLAN.source_name(task) / name


def task_source(wildcards):
    if PLAN.has_images(wildcards.task):
        return image_files(wildcards.task, "labels.parquet")
    return raw_files(wildcards.task)


def preparation(wildcards):
    return PLAN.preparation(wildcards.task)


def downloaded_source(wildcards):
    return PLAN.source(TASK_OF_DOWNLOAD[wildcards.download])


def archived_source(wildcards):
    return PLAN.source(TASK_OF_SOURCE[wildcards.source])
