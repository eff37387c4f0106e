"""Tuning's candidates: each combination in a method's grid is a variant of that method."""

import hashlib
import json
from collections.abc import Iterator
from itertools import product
from typing import Any

from ufate.checks import check_choice
from ufate.methods.registry import ON_REFERENCE_FEATURES
from ufate.pipeline.plan import Config, Plan


def choices(config: Config) -> dict[str, tuple[str, Config]]:
    """By a candidate's name: its method, and the settings that it changes."""
    found = {}
    for method, grid in config["tuning"]["grids"].items():
        check_choice("Each key of tuning.grids", method, config["method_settings"])
        combinations = _combinations(grid, f"tuning.grids.{method}")
        for changes in combinations if method in config["methods"] else []:
            digest = hashlib.sha256(json.dumps(changes, sort_keys=True).encode()).hexdigest()
            found[f"{method}+{digest[:8]}"] = method, changes
    return found


def candidates(config: Config) -> Config:
    """As entries of `method_settings`. None may see the validation rows, which score it."""
    found, lambdas = {}, config["tuning"]["lambdas"]
    for name, (method, changes) in choices(config).items():
        # One that starts from the reference's features has no protocol of its own.
        inherits = Plan(config).base(method) in ON_REFERENCE_FEATURES
        fixed = {} if inherits else {"protocol": "held-out"}
        own = {"lambdas": lambdas[method]} if method in lambdas else {}
        found[name] = own | changes | fixed | {"base": method}
    return found


def plan_of(config: Config) -> Plan:
    """That of a run of the candidates."""
    shared = {key: config["tuning"][key] or config[key] for key in ("notions", "seeds")}
    return Plan(config | shared | {"methods": list(choices(config))})


def _combinations(grid: Any, place: str) -> Iterator[Any]:
    if isinstance(grid, dict):
        each = [list(_combinations(inner, f"{place}.{key}")) for key, inner in grid.items()]
        yield from (dict(zip(grid, values, strict=True)) for values in product(*each))
    elif isinstance(grid, list) and grid:
        yield from grid
    else:
        raise ValueError(f"{place} must be a list of the values to try, not {grid!r}.")
