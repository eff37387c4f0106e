"""The workflow's config, checked against its schema and with one spelling for each number."""

import math
from contextlib import suppress
from pathlib import Path
from typing import Any

import yaml
from jsonschema import Draft202012Validator, ValidationError
from jsonschema.exceptions import best_match

from ufate.checks import check_choice
from ufate.data import DATASETS
from ufate.methods import METHODS

Config = dict[str, Any]


def checked(config: Config, schema_file: Path) -> Config:
    schema = yaml.safe_load(schema_file.read_bytes())
    config = _typed(config, schema)
    if error := best_match(Draft202012Validator(schema).iter_errors(config)):
        _explain(error)
    for method in config["methods"]:
        check_choice("Each entry of methods", method, METHODS)
    for name in config["tasks"]:
        check_choice("Each entry of tasks", name, config["task_settings"])
        task = config["task_settings"][name]
        check_choice(f"task_settings.{name}.dataset", task["dataset"], DATASETS)
        if "eo" in config["notions"] and task.get("positive") is None:
            raise ValueError(
                f"The notion 'eo' needs a positive class: task_settings.{name}.positive."
            )
    return config


def _typed(value: Any, schema: Any) -> Any:
    """Numbers as the schema types them: YAML reads 1e-3 as text, as --config does nested values."""
    if not isinstance(schema, dict):
        return value
    if isinstance(value, dict):
        known, other = schema.get("properties", {}), schema.get("additionalProperties")
        return {key: _typed(item, known.get(key, other)) for key, item in value.items()}
    if isinstance(value, list):
        return [_typed(item, schema.get("items")) for item in value]
    types = schema.get("type", "")
    if ("number" in types or "integer" in types) and not isinstance(value, bool):
        with suppress(ValueError, TypeError):
            number = float(value) + 0.0  # −0.0 is 0.0
            if not math.isfinite(number):
                return str(value)  # NaN would pass every bound
            return int(number) if "integer" in types and number.is_integer() else number
    return value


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
