"""Tuning's candidates. Each is a variant of a method, and every method has the same number."""

import hashlib
import json
from collections.abc import Iterator
from itertools import count, islice, product
from typing import Any, NamedTuple

from ufate.checks import check_choice
from ufate.methods.registry import METHODS, ON_REFERENCE_FEATURES, REFERENCE
from ufate.pipeline.custom_methods import merged
from ufate.pipeline.plan import Config, Plan, RunName

# The ratios between the learning rates, or the ridges, that fill up a grid.
RATE_FACTOR = 3
RIDGE_FACTOR = 10
FIRST_LAMBDAS = [0.0, 0.5, 0.9, 0.99, 0.9999]
TRIALS_PER_POINT = 2
OVERLAY_START = "# Written by snakemake tune.\n"


class Choice(NamedTuple):
    method: str
    changes: Config  # to its settings


def grids(config: Config) -> dict[str, list[Config]]:
    """By method, each combination of the settings that the user asks to try."""
    plan = Plan(config)
    asked = config["tuning"]["grids"]
    for method in asked:
        check_choice("Each key of tuning.grids", method, config["method_settings"])
    trained = [] if plan.published else plan.trained_methods()
    return {
        method: list(_combinations(asked.get(method, {}), f"tuning.grids.{method}"))
        for method in trained
    }


def choices(config: Config) -> dict[str, Choice]:
    """Each candidate's method and changes, by the candidate's name."""
    plan = Plan(config)
    tried = _changes_to_try(plan)
    by_name = {}
    for method, grid in tried.items():
        kept = _kept_from_relatives(plan, method, tried)
        for point in grid:
            changes = merged(kept, point)
            digest = hashlib.sha256(json.dumps(changes, sort_keys=True).encode()).hexdigest()
            by_name[f"{method}+{digest[:8]}"] = Choice(method, changes)
    return by_name


def _changes_to_try(plan: Plan) -> dict[str, list[Config]]:
    """Each method's grid, with a network's filled up to the number of candidates that all get."""
    asked = grids(plan.config)
    grid_sizes = [len(grid) for grid in asked.values()]
    budget = max([plan.config["tuning"]["candidates"], *grid_sizes])
    tried = {}
    for method, grid in asked.items():
        if plan.kind(method) == "network":
            tried[method] = list(islice(_filled(plan, method, grid), budget))
        else:  # we know none of an estimator's settings, so its grid is all that can be tried
            tried[method] = grid
    return tried


def candidates(config: Config) -> Config:
    """As entries of `method_settings`. None may see the validation rows, which score it."""
    plan = Plan(config)
    lambdas = config["tuning"]["lambdas"]
    entries = {}
    for name, (method, changes) in choices(config).items():
        settings = {}
        if method in lambdas:
            settings["lambdas"] = lambdas[method]
        settings.update(changes)
        # A method that starts from the reference's features takes the reference's protocol.
        if plan.base(method) not in ON_REFERENCE_FEATURES:
            settings["protocol"] = "held-out"
        settings["base"] = method
        entries[name] = settings
    return entries


def plan_of(config: Config) -> Plan:
    """The plan whose methods are the candidates."""
    tuning = config["tuning"]
    changes = {
        "notions": tuning["notions"] or config["notions"],
        "seeds": tuning["seeds"] or config["seeds"],
        "methods": list(choices(config)),
    }
    return Plan(config | changes)


def budget(tuning: Plan) -> Config:
    """What the candidates ran with, for the record. `tuning` is their plan."""
    ran_with = {key: tuning.config[key] for key in ("notions", "seeds")}
    settings = {task: tuning.task(task) for task in tuning.config["tasks"]}
    samples = {task: own["max_rows"] for task, own in settings.items() if "max_rows" in own}
    if samples:
        ran_with["max_rows"] = samples
    return ran_with


def candidates_of(tuning: Plan, method: str) -> list[str]:
    return [name for name in tuning.config["methods"] if name.rpartition("+")[0] == method]


def trials(config: Config) -> int:
    """How many values of λ a search tries."""
    return TRIALS_PER_POINT * config["tuning"]["points"]


def searched(plan: Plan) -> list[str]:
    """The methods that get a search for λ: ours that have a λ, and a user's that list several."""
    return [method for method in plan.trained_methods() if len(_first_lambdas(plan, method)) > 1]


def search_settings(tuning: Plan, task: str, method: str, notion: str) -> Config:
    """What the search for λ needs, whichever candidates win. `tuning` is the candidates' plan."""
    candidate_settings = {}
    for name in candidates_of(tuning, method):
        training = tuning.training(task, RunName(name, notion, lam=0.0, seed=0))
        candidate_settings[name] = [training, tuning.probing(name)]
    reference_settings = {}
    if tuning.takes_features(task, method):
        references = candidates_of(tuning, REFERENCE)
        if not references:  # it is not tuned
            references = [REFERENCE]
        for name in references:
            run = RunName.of_reference(seed=0)._replace(method=name)
            reference_settings[name] = tuning.training(task, run)
    return {
        "candidates": candidate_settings,
        "references": reference_settings,
        "start": _first_lambdas(tuning, method),
        "trials": trials(tuning.config),
        "points": tuning.config["tuning"]["points"],
        "seeds": sorted(tuning.config["seeds"]),
    }


def _first_lambdas(plan: Plan, method: str) -> list[float]:
    """We can't know what λ means to a user's class, so its search stays among its own."""
    base = plan.base(method)
    if base in METHODS and base != REFERENCE:
        return FIRST_LAMBDAS
    return sorted(plan.config["method_settings"][method].get("lambdas", []))


def _filled(plan: Plan, method: str, grid: list[Config]) -> Iterator[Config]:
    """Without end: the grid, and then the grid again at ever lower and higher learning rates."""
    seen = []
    for distance in count():
        for power in (-distance, distance):
            for changes in grid:
                candidate = merged(changes, _scaled(plan, method, changes, power))
                if candidate not in seen:
                    seen.append(candidate)
                    yield candidate


def _scaled(plan: Plan, method: str, changes: Config, power: int) -> Config:
    """The change that multiplies its learning rate, or its ridge, by a factor to this power."""
    settings = merged(plan.config["method_settings"][method], changes)
    if plan.base(method) in ON_REFERENCE_FEATURES:  # it takes no gradient steps
        return {"gamma": _rounded(settings["gamma"] * RIDGE_FACTOR**power)}
    method_training = settings.get("training", {})
    factor = RATE_FACTOR**power
    rates = set()
    for task in plan.config["tasks"]:
        training = plan.network(task)["training"] | method_training
        rates.add(training["learning_rate"])
    if len(rates) > 1:  # each task keeps its own rate, and all are scaled alike
        rate_factor = method_training.get("rate_factor", 1) * factor
        return {"training": {"rate_factor": _rounded(rate_factor)}}
    return {"training": {"learning_rate": _rounded(rates.pop() * factor)}}


def _rounded(value: float) -> float:
    return float(f"{value:.3g}")


def _kept_from_relatives(plan: Plan, method: str, tried: dict[str, list[Config]]) -> Config:
    """A variant's present value of each setting that is tuned for a method with the same base.

    Its candidates state these, or the variant would inherit them from the other method's winner.
    """
    settings = plan.config["method_settings"][method]
    if "base" not in settings:
        return {}
    changed: Config = {}
    for relative, grid in tried.items():
        if relative != method and plan.base(relative) == plan.base(method):
            for changes in grid:
                changed = merged(changed, changes)
    kept = {key: settings[key] for key in changed if key in settings and key != "training"}
    if "training" in changed:
        of_first_task = plan.network(plan.config["tasks"][0])["training"]
        training = {"rate_factor": 1} | of_first_task | settings.get("training", {})
        kept["training"] = {key: training[key] for key in changed["training"]}
    return kept


def _combinations(grid: Any, place: str) -> Iterator[Any]:
    if isinstance(grid, dict):
        by_key = [list(_combinations(inner, f"{place}.{key}")) for key, inner in grid.items()]
        for values in product(*by_key):
            yield dict(zip(grid, values, strict=True))
    elif isinstance(grid, list) and grid:
        yield from grid
    else:
        raise ValueError(f"{place} must be a list of the values to try, not {grid!r}.")
