"""The workflow's config, checked against its schema and with one spelling for each number."""

import math
import re
from contextlib import suppress
from pathlib import Path
from typing import Any

import yaml
from jsonschema import Draft202012Validator, ValidationError
from jsonschema.exceptions import best_match

from ufate.checks import check_choice, listing
from ufate.data.registry import DATASETS, IMAGE_DATASETS
from ufate.frontier.options import Options
from ufate.metrics.definitions import ANY_NOTION, NOTIONS
from ufate.package import ROOT
from ufate.pipeline import custom_methods, tuning_plan
from ufate.pipeline.plan import Config, Plan

NEEDED = {
    "folktables": ("state", "year"),
    "fairface": ("padding",),
    "table": ("path",),
    "images": ("path", "labels"),
}
TABLE_KEYS = {"features", "exclude", "sensitive_as_input", "scores"}
IMAGE_KEYS = {"image_size", "first_rows", "backbone"}
EXPONENT = r"[-+]?\d+\.?\d*[eE][-+]?\d+"


def checked(config: Config) -> Config:
    schema = yaml.safe_load((ROOT / "workflow/config.schema.yaml").read_bytes())
    schema["$defs"]["notions"]["items"].update(enum=list(NOTIONS))
    config = _valid(config, schema)
    # Now that the config's shape is sure, each further method gets the schema of its kind.
    config = _with_methods(config, {}, schema)
    given = config["method_settings"]
    for method in config["methods"]:
        check_choice("Each entry of methods", method, given)
        if not Plan(config).published:
            custom_methods.check(method, given[method])
    for method in config["plot"]["methods"] or []:
        check_choice("Each entry of plot.methods", method, given)
    for method in config["plot"]["names"]:
        check_choice("Each key of plot.names", method, [*given, "dst", "lst"])
    if reference := config["comparison"]["reference"]:
        check_choice("comparison.reference", reference, [*config["methods"], "dst"])
    for notion in config["plot"]["notions"] or []:
        check_choice("Each entry of plot.notions", notion, config["notions"])
    for item, names in config["items"].items():
        for name in names or []:
            check_choice(f"Each entry of items.{item}", name, config["task_settings"])
    for name in config["tasks"]:
        check_choice("Each entry of tasks", name, config["task_settings"])
        _check_task(config["task_settings"][name], f"task_settings.{name}")
        _check_files(Plan(config), name)
        _check_lambdas(Plan(config), name)
        of_zoo = config["task_settings"][name]["dataset"] in IMAGE_DATASETS
        has_models = of_zoo and (config["zoo"]["models"] or config["zoo"]["local"])
        if Options(**Plan(config).scoring(name)).numeric and (config["methods"] or has_models):
            raise ValueError(
                f"The task {name!r} has the utility squared, and the trained methods and the zoo "
                "predict classes. Set methods: [], with no model in the zoo."
            )
    for model in [] if Plan(config).published else config["zoo"]["local"]:
        path, stored = Path(model["path"]), model["library"] == "embeddings"
        if not (path.is_file() and path.suffix == ".npy" if stored else path.is_dir()):
            kind = ".npy file" if stored else "folder"
            raise ValueError(f"zoo.local has the path {model['path']!r}, which is not a {kind}.")
    for method, grid in tuning_plan.grids(config).items():  # before anything is computed from one
        variants = {f"{method}+{n}": each | {"base": method} for n, each in enumerate(grid) if each}
        if variants:
            _with_methods(config, variants, schema)
    candidates = tuning_plan.candidates(config)
    config = _with_methods(config, candidates, schema)
    for method in candidates:
        custom_methods.check(method, config["method_settings"][method])
    return config


def defaults() -> Config:
    return checked(yaml.safe_load((ROOT / "config.yaml").read_bytes()))


def _with_methods(config: Config, more: Config, schema: Config) -> Config:
    given = custom_methods.with_variants(config["method_settings"] | more)
    entries = schema["properties"]["method_settings"]["properties"]
    entries |= {name: custom_methods.schema_of(name, given, schema) for name in given}
    return _valid(config | {"method_settings": given}, schema)


def _check_lambdas(plan: Plan, task: str) -> None:
    place = f"task_settings.{task}.lambdas"
    for method, by_notion in plan.task(task)["lambdas"].items():
        check_choice(f"Each key of {place}", method, plan.config["method_settings"])
        for notion in by_notion:
            check_choice(f"Each key of {place}.{method}", notion, [*NOTIONS, ANY_NOTION])


def _valid(config: Config, schema: Config) -> Config:
    config = _typed(config, schema)
    if error := best_match(Draft202012Validator(schema).iter_errors(config)):
        _explain(error)
    return config


def _check_task(task: Config, place: str) -> None:
    check_choice(f"{place}.dataset", dataset := task["dataset"], DATASETS)
    given = {key for key, value in task.items() if value is not None}
    if absent := [key for key in NEEDED.get(dataset, ()) if key not in given]:
        raise ValueError(f"{place} needs {listing(absent)} for the dataset {dataset!r}.")
    unused = {key for _, keys in DATASETS.values() for key in keys} - set(DATASETS[dataset][1])
    unused |= TABLE_KEYS if dataset in IMAGE_DATASETS else IMAGE_KEYS
    unused |= {"first_rows"} if dataset == "images" else set()
    if idle := sorted(given & unused):
        raise ValueError(
            f"{place} has {listing(idle)}, which the dataset {dataset!r} doesn't take."
        )


def _check_files(plan: Plan, task: str) -> None:
    """A rebuild needs no image."""
    if plan.published and plan.has_images(task):
        return
    for key in ("path", "labels"):
        if (path := plan.task(task).get(key)) and not Path(path).exists():
            hashes = plan.published["tasks"][task]["inputs"].values() if plan.published else ()
            raise ValueError(
                f"task_settings.{task}.{key} is {path!r}, which does not exist."
                + "".join(f" The published run's file has the SHA-256 {each}." for each in hashes)
            )


def _typed(value: Any, schema: Any) -> Any:
    """Values as the schema types them: YAML reads 1e-3 as text, as --config does nested values."""
    if not isinstance(schema, dict):
        return value
    if schema.get("format") == "free":
        return _numbers(value)
    if isinstance(value, dict):
        known, other = schema.get("properties", {}), schema.get("additionalProperties")
        # YAML reads the keys true and 1 as other than text, and JSON could not sort them.
        return {str(key): _typed(item, known.get(key, other)) for key, item in value.items()}
    if isinstance(value, list):
        return [_typed(item, schema.get("items")) for item in value]
    types = schema.get("type", "")
    if types == "boolean" and str(value).lower() in ("true", "false"):
        return str(value).lower() == "true"
    if ("number" in types or "integer" in types) and not isinstance(value, bool):
        with suppress(ValueError, TypeError):
            number = float(value) + 0.0  # −0.0 is 0.0
            if not math.isfinite(number):
                return str(value)  # NaN would pass every bound
            return int(number) if "integer" in types and number.is_integer() else number
    return value


def _numbers(value: Any) -> Any:
    """Where the schema knows no types."""
    if isinstance(value, dict):
        return {str(key): _numbers(item) for key, item in value.items()}
    if isinstance(value, list):
        return list(map(_numbers, value))
    return float(value) if isinstance(value, str) and re.fullmatch(EXPONENT, value) else value


def _explain(error: ValidationError) -> None:
    path = [str(key) for key in error.absolute_path if not isinstance(key, int)]
    rules: Any = error.schema
    given: Any = error.instance
    if error.validator == "additionalProperties":
        for key in given:
            place = f" under {'.'.join(path)}" if path else ""
            check_choice(f"A config key{place}", key, rules["properties"])
    hint = f" {rules['description']}" if "description" in rules else ""
    raise ValueError(f"Config {'.'.join(path)}: {error.message}.{hint}")
