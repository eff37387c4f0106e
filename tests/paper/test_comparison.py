from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from tests.support.methods import BLURS, world
from ufate.paper.comparison import LeftOut, MethodCurves, comparison_tables
from ufate.paper.representative import Run


def test_the_measures_follow_from_the_curves_and_points(methods_study):
    found, curves = (
        methods_study.tables["comparison"].set_index("method"),
        methods_study.curves["dp"],
    )
    gap, floor = methods_study.max_unfairness["dp"], curves["dst"].resolved_from
    levels = np.linspace(floor, gap, 4001)
    for method in BLURS:
        own, points = found.loc[method], methods_study.tables["points"].query("method == @method")
        assert own["utility_at_50"] == pytest.approx(curves[method].height_at(gap / 2))
        area = np.mean(curves["dst"].height_at(levels) - curves[method].height_at(levels))
        assert own["area_to_dst"] == pytest.approx(area, abs=5e-5)
        reached = points.groupby("lam")["unfairness"].mean().clip(upper=gap)
        assert own["span"] == pytest.approx(np.ptp(reached) / (gap - floor))
        assert own["seed_spread_low"] <= own["seed_spread"] < points["accuracy"].std()
    assert found.loc["dst", "utility_at_25"] == pytest.approx(curves["dst"].height_at(gap / 4))


def test_a_methods_best_utility_counts_also_beyond_the_unconstrained_gap(methods_study):
    task, test = methods_study.task, methods_study.task.rows("test")
    run = world(0)[2][0]
    decisions = np.where(np.arange(len(test)) % 2, run.decisions, task.s.codes)  # half by group
    path = methods_study.on_all_rows["dp"]["dst"].classifiers.path
    curves = MethodCurves(path, [Run(run.labels, decisions)], "test", 0.1)
    found = curves.measures("sharp", LeftOut())
    assert found["best_utility"] == pytest.approx(np.mean((decisions == task.y.codes)[test]))
    assert found["utility_at_100"] < found["best_utility"] - 0.02


def test_no_interval_leaves_the_range_of_its_measure(methods_study):
    path = methods_study.on_all_rows["dp"]["dst"].classifiers.path
    truth = methods_study.task.y.codes
    first, second = [run for run in world(0)[2] if run.labels["method"] == "sharp"][:2]
    unstable = [
        Run(first.labels | {"seed": 0}, truth),
        Run(first.labels | {"seed": 1}, second.decisions),
    ]
    tables = comparison_tables(path, unstable, methods_study.tables["table1"], 0.05, 0.5)
    found = tables["comparison"].set_index("method").loc["sharp"]
    assert found["best_utility"] < 0.99
    assert (found["best_utility_low"], found["best_utility_high"]) == (0, 1)


def test_a_method_differs_from_its_copy_by_nothing_with_certainty(methods_study):
    runs = [run for run in world(0)[2] if run.labels["method"] == "sharp"]
    runs += [Run(run.labels | {"method": "blunt_&"}, run.decisions) for run in runs]
    path, first = (
        methods_study.on_all_rows["dp"]["dst"].classifiers.path,
        methods_study.tables["table1"],
    )
    pairs = comparison_tables(path, runs, first, 0.05, 0.5)["comparison_pairs"]
    copies = pairs.query("method == 'blunt_&' and other == 'sharp'")
    assert len(copies) > 5
    assert not copies[["difference", "low", "high"]].any(axis=None)


@pytest.mark.slow
def test_the_interval_of_a_difference_in_area_covers_its_mean_over_rows_and_seeds(methods_study):
    path, first, found = (
        methods_study.on_all_rows["dp"]["dst"].classifiers.path,
        methods_study.tables["table1"],
        [],
    )
    for seed in range(1, 41):
        task, posterior, runs = world(seed, n=2000)
        own = replace(path, task=task, posterior=posterior.rows)
        pairs = comparison_tables(own, runs, first, 0.1, 0.5)["comparison_pairs"]
        found.append(
            pairs.query("measure == 'area_to_dst' and method == 'blunt_&' and other == 'sharp'")
        )
    found = pd.concat(found)
    truth = found["difference"].mean()
    assert np.mean((found["low"] <= truth) & (truth <= found["high"])) > 0.9
    assert found["error"].mean() < 1.6 * found["difference"].std()


def test_tuning_never_looks_at_the_test_rows(methods_study):
    path, runs = methods_study.on_all_rows["dp"]["dst"].classifiers.path, world(0)[2]
    spoilt = [Run(run.labels, run.decisions * ~methods_study.task.rows("test")) for run in runs]
    areas = [
        [MethodCurves(path, each, "validation", 0.1, blocks=0).area_to_dst(name) for name in BLURS]
        for each in (runs, spoilt)
    ]
    assert areas[0] == areas[1] == sorted(areas[0])
