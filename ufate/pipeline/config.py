"""The workflow's config, checked against its schema and with one spelling for each number."""

import math
import re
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

# By dataset, the keys that its tasks must have.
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
    # Now that the config's shape is known, each of the user's methods gets the schema of its kind.
    config = _with_methods(config, {}, schema)

    plan = Plan(config)
    _check_methods(plan)
    _check_names_in_reports(config)
    for task in config["tasks"]:
        check_choice("Each entry of tasks", task, config["task_settings"])
        _check_task_keys(config["task_settings"][task], f"task_settings.{task}")
        _check_files(plan, task)
        _check_lambdas(plan, task)
        _check_numeric_task(plan, task)
    if not plan.published:
        _check_local_models(config["zoo"]["local"])
    # Before the candidates, whose settings are computed from the grids' values.
    _check_grids(config, schema)

    candidates = tuning_plan.candidates(config)
    config = _with_methods(config, candidates, schema)
    for method in candidates:
        custom_methods.check(method, config["method_settings"][method])
    return config


def defaults() -> Config:
    return checked(yaml.safe_load((ROOT / "config.yaml").read_bytes()))


def _with_methods(config: Config, added_methods: Config, schema: Config) -> Config:
    """The valid config, with every variant's settings filled in. `schema` gains their entries."""
    methods = custom_methods.with_variants(config["method_settings"] | added_methods)
    method_schemas = {name: custom_methods.schema_of(name, methods, schema) for name in methods}
    schema["properties"]["method_settings"]["properties"].update(method_schemas)
    return _valid(config | {"method_settings": methods}, schema)


def _check_methods(plan: Plan) -> None:
    method_settings = plan.config["method_settings"]
    for method in plan.config["methods"]:
        check_choice("Each entry of methods", method, method_settings)
        if not plan.published:
            custom_methods.check(method, method_settings[method])


def _check_names_in_reports(config: Config) -> None:
    """The methods, notions and tasks that figures and tables are asked to show."""
    known_methods = config["method_settings"]
    for method in config["plot"]["methods"] or []:
        check_choice("Each entry of plot.methods", method, known_methods)
    for method in config["plot"]["names"]:
        check_choice("Each key of plot.names", method, [*known_methods, "dst", "lst"])
    reference = config["comparison"]["reference"]
    if reference:
        check_choice("comparison.reference", reference, [*config["methods"], "dst"])
    for notion in config["plot"]["notions"] or []:
        check_choice("Each entry of plot.notions", notion, config["notions"])
    for item, tasks in config["items"].items():
        for task in tasks or []:
            check_choice(f"Each entry of items.{item}", task, config["task_settings"])


def _check_numeric_task(plan: Plan, task: str) -> None:
    if not Options(**plan.scoring(task)).numeric:
        return
    zoo = plan.config["zoo"]
    has_pretrained_models = plan.has_images(task) and bool(zoo["models"] or zoo["local"])
    if plan.config["methods"] or has_pretrained_models:
        raise ValueError(
            f"The task {task!r} has the utility squared, and the trained methods and the zoo "
            "predict classes. Set methods: [], with no model in the zoo."
        )


def _check_local_models(models: list[Config]) -> None:
    for model in models:
        path = Path(model["path"])
        if model["library"] == "embeddings":
            kind = ".npy file"
            is_of_kind = path.is_file() and path.suffix == ".npy"
        else:
            kind = "folder"
            is_of_kind = path.is_dir()
        if not is_of_kind:
            raise ValueError(f"zoo.local has the path {model['path']!r}, which is not a {kind}.")


def _check_grids(config: Config, schema: Config) -> None:
    """Each point of a tuning grid must make a valid variant of its method."""
    for method, grid in tuning_plan.grids(config).items():
        variants = {
            f"{method}+{index}": changes | {"base": method}
            for index, changes in enumerate(grid)
            if changes
        }
        if variants:
            _with_methods(config, variants, schema)


def _check_lambdas(plan: Plan, task: str) -> None:
    place = f"task_settings.{task}.lambdas"
    for method, by_notion in plan.task(task)["lambdas"].items():
        check_choice(f"Each key of {place}", method, plan.config["method_settings"])
        for notion in by_notion:
            check_choice(f"Each key of {place}.{method}", notion, [*NOTIONS, ANY_NOTION])


def _valid(config: Config, schema: Config) -> Config:
    config = _typed(config, schema)
    error = best_match(Draft202012Validator(schema).iter_errors(config))
    if error is not None:
        _raise_explained(error)
    return config


def _check_task_keys(task: Config, place: str) -> None:
    dataset = task["dataset"]
    check_choice(f"{place}.dataset", dataset, DATASETS)
    keys = {key for key, value in task.items() if value is not None}
    missing = [key for key in NEEDED.get(dataset, ()) if key not in keys]
    if missing:
        raise ValueError(f"{place} needs {listing(missing)} for the dataset {dataset!r}.")
    unexpected = sorted(keys & _keys_not_taken_by(dataset))
    if unexpected:
        raise ValueError(
            f"{place} has {listing(unexpected)}, which the dataset {dataset!r} doesn't take."
        )


def _keys_not_taken_by(dataset: str) -> set[str]:
    keys: set[str] = set()
    for _, loader_keys in DATASETS.values():
        keys.update(loader_keys)
    _, taken_keys = DATASETS[dataset]
    keys -= set(taken_keys)
    keys |= TABLE_KEYS if dataset in IMAGE_DATASETS else IMAGE_KEYS
    if dataset == "images":
        keys.add("first_rows")
    return keys


def _check_files(plan: Plan, task: str) -> None:
    """A task's files must exist, but a rebuild needs no images."""
    if plan.published and plan.has_images(task):
        return
    for key in ("path", "labels"):
        path = plan.task(task).get(key)
        if not path or Path(path).exists():
            continue
        message = f"task_settings.{task}.{key} is {path!r}, which does not exist."
        if plan.published:
            for digest in plan.published["tasks"][task]["inputs"].values():
                message += f" The published run's file has the SHA-256 {digest}."
        raise ValueError(message)


def _typed(value: Any, schema: Any) -> Any:
    """The value, converted to the types that the schema gives it.

    YAML reads 1e-3 as text, and --config leaves all nested values as text.
    """
    if not isinstance(schema, dict):
        return value
    if schema.get("format") == "free":
        return _with_exponents_read(value)
    if isinstance(value, dict):
        by_key = schema.get("properties", {})
        for_other_keys = schema.get("additionalProperties")
        # YAML reads the keys true and 1 as other than text, and JSON could not sort them.
        return {
            str(key): _typed(item, by_key.get(key, for_other_keys)) for key, item in value.items()
        }
    if isinstance(value, list):
        return [_typed(item, schema.get("items")) for item in value]
    return _typed_scalar(value, schema.get("type", ""))


def _typed_scalar(value: Any, types: str | list[str]) -> Any:
    """A value that cannot be converted stays as it is, for the schema to reject."""
    if types == "boolean" and str(value).lower() in ("true", "false"):
        return str(value).lower() == "true"
    takes_numbers = "number" in types or "integer" in types
    if not takes_numbers or isinstance(value, bool):
        return value
    try:
        number = float(value) + 0.0  # adding 0.0 turns −0.0 into 0.0
    except (ValueError, TypeError):
        return value
    if not math.isfinite(number):
        return str(value)  # as a number, NaN would pass every bound
    if "integer" in types and number.is_integer():
        return int(number)
    return number


def _with_exponents_read(value: Any) -> Any:
    """Where the schema gives no types, text such as 1e-3 still becomes a number."""
    if isinstance(value, dict):
        return {str(key): _with_exponents_read(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_with_exponents_read(item) for item in value]
    if isinstance(value, str) and re.fullmatch(EXPONENT, value):
        return float(value)
    return value


def _raise_explained(error: ValidationError) -> None:
    keys = [str(key) for key in error.absolute_path if not isinstance(key, int)]
    path = ".".join(keys)
    schema: Any = error.schema
    if error.validator == "additionalProperties":
        section: Any = error.instance
        place = f" under {path}" if keys else ""
        for key in section:
            check_choice(f"A config key{place}", key, schema["properties"])
    hint = f" {schema['description']}" if "description" in schema else ""
    raise ValueError(f"Config {path}: {error.message}.{hint}")
