# The inputs and settings of the rules in rules/prepare.smk.

TASK_OF_SOURCE = {PLAN.source_name(task): task for task in config["tasks"]}
TASK_OF_DOWNLOAD = {PLAN.download_name(task): task for task in config["tasks"]}
# No rule makes a download that is there already, so no upgrade of ours can fetch it again.
TO_DOWNLOAD = [
    name
    for name, task in TASK_OF_DOWNLOAD.items()
    if PLAN.task(task)["dataset"] in DOWNLOADED and not (DOWNLOADS / name).exists()
]


def own_path(task):
    source = PLAN.source(task)
    bundled = PACKAGE / "data" / CENSUS_FILE if source["dataset"] == "census" else None
    return Path(source["path"]) if source["path"] else bundled


def label_file(task):
    name = PLAN.task(task).get("labels")
    return name and Path(name)


def raw_files(task):
    """A user's files count as changed by their stamp in `params`, and not by their time."""
    return ancient(own_path(task)) if own_path(task) else DOWNLOADS / PLAN.download_name(task)


def reading_settings(step, task, settings):
    files = {"files": own_path(task) and stamp(own_path(task), besides=label_file(task))}
    loader = f"{DATASETS[settings['dataset']][0]}:load"
    return fingerprint(settings | files, f"ufate.pipeline.prepare:{step}", loader)


def image_files(task, name):
    return RESULTS / "datasets" / PLAN.source_name(task) / name


def task_source(wildcards):
    if PLAN.has_images(wildcards.task):
        return image_files(wildcards.task, "labels.parquet")
    return raw_files(wildcards.task)


def prepare_settings(wildcards):
    task = wildcards.task
    labels = {"labels": label_file(task) and stamp(label_file(task))}
    return reading_settings("prepare", task, PLAN.preparation(task) | labels)


def archive_settings(wildcards):
    """Of a user's label file only the list of images counts, or each edit would embed them again."""
    task = TASK_OF_SOURCE[wildcards.source]
    source = PLAN.source(task)
    if label_file(task):
        from ufate.data.image_folder import read_labels  # pandas is slow to import

        try:
            names = read_labels(**source["options"])[1]
        except ValueError as error:
            sys.exit(f"Error: {error}")
        source["listed"] = hashlib.sha256(json.dumps(names).encode()).hexdigest()
    return reading_settings("archive", task, source)


def download_settings(wildcards):
    source = PLAN.source(TASK_OF_DOWNLOAD[wildcards.download])
    return json.dumps({key: source[key] for key in ("dataset", "options")}, sort_keys=True)
