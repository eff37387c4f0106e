from collections import Counter

import numpy as np
import pytest
import yaml

from tests.support.projects import ROOT
from ufate.methods.registry import METHODS
from ufate.pipeline import tuning_plan
from ufate.pipeline.config import checked, defaults
from ufate.pipeline.custom_methods import merged
from ufate.pipeline.plan import Plan, RunName


def choices_of(**overlay):
    config = defaults()
    config["method_settings"] = {name: config["method_settings"][name] for name in METHODS}
    config = checked(merged(config, {"methods": list(METHODS)} | overlay))
    return list(tuning_plan.choices(config).values())


@pytest.mark.parametrize(
    ("grids", "expected"),
    [
        ({}, 4),
        ({"arl": {"dim": [1, 2, 4]}}, 4),
        ({"arl": {"dim": [1, 2, 4], "adversary_steps": [1, 5]}, "k-topt": {"rff_dim": [8, 9]}}, 6),
        ({"arl": {"training": {"learning_rate": [0.003, 0.001]}}}, 4),
    ],
)
def test_every_method_gets_as_many_different_candidates(grids, expected):
    choices = choices_of(tuning={"grids": grids})
    assert Counter(each.method for each in choices) == dict.fromkeys(METHODS, expected)


def test_the_record_names_only_the_tasks_that_were_tuned_on_a_sample():
    census = defaults()["task_settings"]["census"]
    tasks = {"census": census, "sampled": census | {"max_rows": 500}}
    config = checked(defaults() | {"tasks": list(tasks), "task_settings": tasks})
    assert tuning_plan.budget(tuning_plan.plan_of(config))["max_rows"] == {"sampled": 500}


def test_a_grid_is_tried_whole_before_other_learning_rates():
    choices = choices_of(methods=["arl"], tuning={"grids": {"arl": {"dim": [1, 2, 4]}}})
    tried = [(each.changes["dim"], each.changes["training"]["learning_rate"]) for each in choices]
    assert tried == [(1, 0.003), (2, 0.003), (4, 0.003), (1, 0.001)]


def test_tasks_with_rates_of_their_own_are_each_tuned_around_it():
    census = defaults()["task_settings"]["census"]
    tasks = {"census": census, "slow": census | {"training": {"learning_rate": 1e-4}}}
    config = checked(
        defaults() | {"tasks": list(tasks), "task_settings": tasks, "methods": ["arl"]}
    )
    plan = tuning_plan.plan_of(config)
    for task, rate in [("census", 0.003), ("slow", 1e-4)]:
        tried = {plan.training(task, run)["training"]["learning_rate"] for run in plan.runs(task)}
        assert sorted(tried) == pytest.approx(rate * np.array([1 / 9, 1 / 3, 1, 3]), rel=0.01)


def test_a_variant_trains_as_it_was_tuned_whichever_candidate_of_its_base_wins():
    grid = {"adversary_steps": [2, 20], "training": {"epochs": [3, 12]}}
    overlay = {"methods": ["arl", "arl-8"], "tuning": {"grids": {"arl": grid}}}
    overlay["method_settings"] = {"arl-8": {"base": "arl", "dim": 8}}
    raw = merged(yaml.safe_load((ROOT / "config.yaml").read_text()), overlay)
    config = checked(raw)
    choices = tuning_plan.choices(config)
    base = [each.changes for each in choices.values() if each.method == "arl"][-1]
    for name in tuning_plan.candidates_of(tuning_plan.plan_of(config), "arl-8"):
        winners = {"method_settings": {"arl": base, "arl-8": choices[name].changes}}
        final = Plan(checked(merged(raw, winners))).training("census", RunName("arl-8", "dp", 0, 0))
        assert final | {"method": name} == Plan(config).training(
            "census", RunName(name, "dp", 0, 0)
        )


@pytest.mark.parametrize("grid", [{"learning_rate": [0]}, {"learning_rate": [None]}, [3]])
def test_a_grid_of_impossible_values_is_refused(grid):
    with pytest.raises(ValueError, match=r"arl\+0\.training"):
        choices_of(tuning={"grids": {"arl": {"training": grid}}})
