# The inputs and settings of the rules in rules/prepare.smk.

TASK_OF_SOURCE = {PLAN.source_name(task): task for task in config["tasks"]}
TASK_OF_DOWNLOAD = {PLAN.download_name(task): task for task in config["tasks"]}


def own_files(task):
    source = PLAN.source(task)
    bundled = PACKAGE / "data" / CENSUS_FILE if source["dataset"] == "census" else None
    return [
        Path(path) for path in (source["path"] or bundled, source["options"].get("labels")) if path
    ]


def raw_files(task):
    """A user's files count as changed by their stamp in `params`, and not by their time."""
    return ancient(own_files(task)[0]) if own_files(task) else DOWNLOADS / PLAN.download_name(task)


def reading_settings(step, task, settings):
    stamps = {"stamps": [stamp(path) for path in own_files(task)]}
    return fingerprint(settings | stamps, f"ufate.steps.{step}", DATASETS[settings["dataset"]][0])


def image_files(task, name):
    return RESULTS / "datasets" / PLAN.source_name(task) / name


def task_source(wildcards):
    if PLAN.has_images(wildcards.task):
        return image_files(wildcards.task, "labels.parquet")
    return raw_files(wildcards.task)


def prepare_settings(wildcards):
    return reading_settings("prepare", wildcards.task, PLAN.preparation(wildcards.task))


def archive_settings(wildcards):
    task = TASK_OF_SOURCE[wildcards.source]
    return reading_settings("archive", task, PLAN.source(task))


def download_settings(wildcards):
    """No code hash: a change of ours is no reason to download again."""
    source = PLAN.source(TASK_OF_DOWNLOAD[wildcards.download])
    return json.dumps({key: source[key] for key in ("dataset", "options")}, sort_keys=True)
