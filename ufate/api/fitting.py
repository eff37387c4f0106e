"""From a Python caller's arguments to the one fit."""

from collections.abc import Collection, Mapping
from dataclasses import fields
from typing import Any

from ufate.checks import check_choice, listing, warn
from ufate.frontier.dst import Frontier
from ufate.frontier.options import Options
from ufate.inputs.arrays import TASK_OPTIONS, task_of_arrays
from ufate.inputs.task import Task
from ufate.metrics.notion import Notion
from ufate.posterior.crossfit import FitSettings

SETTINGS = [each.name for each in fields(FitSettings)]


def fit_arrays(
    X: Any, y: Any, sensitive_features: Any, scenarios: Collection[str], **arguments: Any
) -> Frontier:
    given, limits = sorted_out(arguments, (*TASK_OPTIONS, *SETTINGS, "scores", "test_rows"))
    options = Options.of(limits)
    settings = FitSettings(**{name: given.pop(name) for name in SETTINGS if name in given})
    given |= {"unknown_groups": options.separately, "numeric": options.ordered}
    task = task_of_arrays(
        X, y, sensitive_features, seed=settings.seed, check=options.check_for_dst, **given
    )
    warn_of_left_out_groups(task, options)
    return Frontier.fit(task, options, settings, scenarios)


def sorted_out(
    arguments: dict[str, Any], others: Collection[str]
) -> tuple[dict[str, Any], dict[str, Any]]:
    """Those with one of these other names, and those for `Options`."""
    for name in arguments:
        check_choice("Each option", name, [*(each.name for each in fields(Options)), *others])
    limits = {name: value for name, value in arguments.items() if name not in others}
    if (notions := limits.get("notions")) is not None:
        limits["notions"] = [notions] if isinstance(notions, str) else list(notions)
    if isinstance(payoffs := limits.get("utility"), Mapping):
        outcomes = (key if isinstance(key, tuple) else (key,) for key in payoffs)
        limits["utility"] = [[*key, v] for key, v in zip(outcomes, payoffs.values(), strict=True)]
    elif "utility" in limits:
        limits["utility"] = str(limits["utility"])
    return {name: value for name, value in arguments.items() if name in others}, limits


def warn_of_left_out_groups(task: Task, options: Options) -> None:
    """A report says this in its notes, but a Python caller may never write one."""
    perfect = task.counts(task.y.codes, "all").without_design
    for notion in options.notions_of(task):
        warn_of_left_out(notion, notion.left_out(perfect))


def warn_of_left_out(notion: Notion, groups: list[Any]) -> None:
    if groups:
        lack = "no row" if notion.relaxed else notion.too_few
        where = "" if notion.strata.all() or "%" in lack else " in a class that it compares"
        warn(
            f"Under {notion.name!r} the groups {listing(groups)} have {lack}{where}, and are left "
            "out of the gap there." + " Lower min_group to count them." * (lack != "no row")
        )


def fields_of(result: Any) -> dict[str, Any]:
    """To make a public class of its base. Unlike `dataclasses.asdict`, it copies nothing."""
    return {each.name: getattr(result, each.name) for each in fields(result)}
