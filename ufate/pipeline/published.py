"""A published folder: what goes into its config, and what a rebuild from it may change."""

import re
from collections.abc import Iterable, Iterator
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any

import yaml

from ufate import storage
from ufate.checks import listing
from ufate.package import ROOT
from ufate.pipeline import tuning_plan
from ufate.pipeline.custom_methods import merged
from ufate.pipeline.plan import Config, Plan

RECORD = "published.json"
DECISIONS = "decisions.parquet"
COMPRESSED_POSTERIOR = "posterior.safetensors.gz"  # its trees are plain text
OF_THE_MACHINE = ("results", "downloads", "mirror", "device", "preload", "show_jobs")
SELECTIONS = ("tasks", "methods", "notions", "seeds")  # a rebuild may take fewer
# A rebuild may change these, since no decision of a model depends on them.
FREE = [
    *OF_THE_MACHINE,
    "comparison.*",
    "items.*",
    "plot.*",
    "publish.*",
    "scoring.*",
    "table1.*",
    "tuning.*",
    "task_settings.*.path",
    "task_settings.*.scoring.*",
    "zoo.tight_curve",
]


def public_config(config: Config) -> Config:
    """The merged config, with nothing of this machine in it."""
    public = {key: value for key, value in config.items() if key not in OF_THE_MACHINE}
    candidates = tuning_plan.choices(config)
    public["method_settings"] = {
        name: settings
        for name, settings in config["method_settings"].items()
        if name not in candidates
    }
    run_name = Path(config["results"]).resolve().name
    folder = "rebuilt" if run_name == "results" else f"rebuilt-{run_name}"
    return {"results": f"results/{folder}"} | without_absolute_paths(public)


def without_absolute_paths(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: without_absolute_paths(item) for key, item in value.items()}
    if isinstance(value, list):
        return [without_absolute_paths(item) for item in value]
    if isinstance(value, str) and value.startswith("/"):
        return Path(value).name or value  # the root has no name
    return value


def without_folders_in(text: str) -> str:
    """Each absolute path in a message is cut down to its last name."""
    return re.sub(r"(?<![\w:/.])/(?:[^\s/]+/)+", "", text)


def has_rows(plan: Plan, task: str) -> bool:
    """Whether anything about single rows is published. CelebA's terms forbid it."""
    asked = plan.config["publish"]["rows"]
    if asked is not None:
        return asked
    return plan.task(task)["dataset"] != "celeba"


def record_of(config: Config, config_files: Iterable[Path]) -> Config | None:
    """The record of the published folder that holds one of the config's files, if there is one."""
    folders = {file.parent for file in config_files if (file.parent / RECORD).exists()}
    if not folders:
        return None
    if len(folders) > 1:
        raise ValueError(f"Rebuild one published folder at a time: {listing(map(str, folders))}.")
    folder = folders.pop()
    record = storage.read_header(folder / RECORD)
    _check_settings(config, record["settings"], folder)
    for task in config["tasks"]:
        if not record["tasks"][task]["has_rows"]:
            raise ValueError(
                f"{folder} holds only the tables of {task!r}, and nothing about its single rows, "
                "so they cannot be rebuilt. To train it all again, copy config.yaml out of there."
            )
    if Path(config["results"]).resolve().is_relative_to(folder.resolve()):
        raise ValueError(f"A rebuild would write into {folder}. Set results to another folder.")
    return {
        "folder": str(folder),
        "kinds": record["kinds"],
        "tasks": record["tasks"],
        "models": record["models"],
    }


def _check_settings(config: Config, published: Config, folder: Path) -> None:
    """Rejects a change that would label a table with settings that none of its models had."""
    asked = dict(_leaves(config))
    trained = dict(_leaves(_with_defaults(published)))
    changed = sorted(key for key in asked | trained if asked.get(key) != trained.get(key))
    for key in changed:
        if key in SELECTIONS and set(map(str, asked[key])) <= set(map(str, trained[key])):
            continue
        if not any(fnmatchcase(key, pattern) for pattern in FREE):
            raise ValueError(
                f"The run in {folder} has {key}: {trained.get(key)!r}, not {asked.get(key)!r}. A "
                "rebuild trains nothing. To train, copy config.yaml out of that folder."
            )
    rescored = any("scoring" in key.split(".") for key in changed)
    if config["zoo"]["tight_curve"] and (rescored or "zoo.tight_curve" in changed):
        raise ValueError(
            f"{folder} has no tight curves of the pretrained models under this scoring. Set "
            "zoo.tight_curve to false."
        )


def _with_defaults(published: Config) -> Config:
    """The defaults supply the keys that are newer than the published run."""
    defaults = yaml.safe_load((ROOT / "config.yaml").read_bytes())
    # The user may have edited them. What they add to a task, or to a method's training, was no part
    # of that run.
    for task in published["tasks"]:
        defaults["task_settings"].pop(task, None)
    for settings in defaults["method_settings"].values():
        settings.pop("training", None)
    return merged(defaults, published)


def _leaves(config: Config, prefix: str = "") -> Iterator[tuple[str, Any]]:
    """Each value that is not a mapping, with its dotted key."""
    for key, value in config.items():
        if isinstance(value, dict):
            yield from _leaves(value, f"{prefix}{key}.")
        else:
            yield f"{prefix}{key}", value
