"""Whole curves compared, Table 1 and Figure 3, on a synthetic task with made-up methods."""

import re
import shutil
import subprocess
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

from benchmarks.synthetic import known_posterior, study_from
from ufate.frontier.options import Options
from ufate.inputs.arrays import task_of_arrays
from ufate.paper import typeset
from ufate.paper.comparison import LeftOut, MethodCurves, comparison_tables
from ufate.paper.methods_figure import draw_curves
from ufate.paper.representative import PointRule, Run
from ufate.paper.tables import first_table
from ufate.report.figure import draw_tradeoffs, drawing, frame

LAMBDAS, SEEDS = (0.0, 0.4, 0.8), (0, 1, 2)
BLURS = {"sharp": 0.3, "blunt_&": 0.6}
RULE = {"rule": "within-share", "within": 0.02, "share": 0.8}
PROVENANCE = {"settings": {"reduced": ""}}


def world(seed, n=6000, seeds=SEEDS):
    """λ shifts the groups' thresholds together. A seed draws how much its features are blurred."""
    rng = np.random.default_rng(seed)
    s, x = rng.integers(2, size=n), rng.normal(size=n)
    probability = expit(2 * (x + 1.5 * (s - 0.5)))
    task = task_of_arrays(pd.DataFrame({"x": x}), rng.random(n) < probability, s, test_rows=0.5)
    runs = []
    for method, blur in BLURS.items():
        for each in seeds:
            seen = x + rng.normal(0, blur * rng.lognormal(0, 0.15), n)
            for lam in LAMBDAS:
                labels = {"method": method, "notion": "dp", "lam": lam, "seed": each}
                labels |= {"protocol": "held-out", "sees_labels": False}
                runs.append(Run(labels, (seen + 1.5 * (1 - lam) * (s - 0.5) > 0) * 1))
    posterior = np.column_stack([1 - probability, probability])[:, :, None] * np.eye(2)[s][:, None]
    return task, known_posterior(task, posterior), runs


@pytest.fixture(scope="module")
def study():
    task, posterior, runs = world(0)
    return study_from(task, posterior, Options(["dp"]), runs, PROVENANCE, PointRule(**RULE))


def test_the_measures_follow_from_the_curves_and_points(study):
    found, curves = study.tables["comparison"].set_index("method"), study.curves["dp"]
    gap, floor = study.max_unfairness["dp"], curves["dst"].resolved_from
    levels = np.linspace(floor, gap, 4001)
    for method in BLURS:
        own, points = found.loc[method], study.tables["points"].query("method == @method")
        assert own["utility_at_50"] == pytest.approx(curves[method].height_at(gap / 2))
        area = np.mean(curves["dst"].height_at(levels) - curves[method].height_at(levels))
        assert own["area_to_dst"] == pytest.approx(area, abs=5e-5)
        reached = points.groupby("lam")["unfairness"].mean().clip(upper=gap)
        assert own["span"] == pytest.approx(np.ptp(reached) / (gap - floor))
        assert own["seed_spread_low"] <= own["seed_spread"] < points["accuracy"].std()
    assert found.loc["dst", "utility_at_25"] == pytest.approx(curves["dst"].height_at(gap / 4))


def test_a_methods_best_utility_counts_also_beyond_the_unconstrained_gap(study):
    task, test = study.task, study.task.rows("test")
    run = world(0)[2][0]
    decisions = np.where(np.arange(len(test)) % 2, run.decisions, task.s.codes)  # half by group
    path = study.dst["dp"].classifiers.path
    curves = MethodCurves(path, [Run(run.labels, decisions)], "test", 0.1)
    found = curves.measures("sharp", LeftOut())
    assert found["best_utility"] == pytest.approx(np.mean((decisions == task.y.codes)[test]))
    assert found["utility_at_100"] < found["best_utility"] - 0.02


def test_a_method_differs_from_its_copy_by_nothing_with_certainty(study):
    runs = [run for run in world(0)[2] if run.labels["method"] == "sharp"]
    runs += [Run(run.labels | {"method": "blunt_&"}, run.decisions) for run in runs]
    path, first = study.dst["dp"].classifiers.path, study.tables["table1"]
    pairs = comparison_tables(path, runs, first, 0.05, 0.5)["comparison_pairs"]
    copies = pairs.query("method == 'blunt_&' and other == 'sharp'")
    assert len(copies) > 5
    assert not copies[["difference", "low", "high"]].any(axis=None)


@pytest.mark.exhaustive
def test_the_interval_of_a_difference_in_area_covers_its_mean_over_rows_and_seeds(study):
    path, first, found = study.dst["dp"].classifiers.path, study.tables["table1"], []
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


def test_tuning_never_looks_at_the_test_rows(study):
    path, runs = study.dst["dp"].classifiers.path, world(0)[2]
    spoilt = [Run(run.labels, run.decisions * ~study.task.rows("test")) for run in runs]
    areas = [
        [MethodCurves(path, each, "validation", 0.1, blocks=0).area_to_dst(name) for name in BLURS]
        for each in (runs, spoilt)
    ]
    assert areas[0] == areas[1] == sorted(areas[0])


@pytest.mark.parametrize(
    ("rule", "expected"),
    [
        (PointRule(), 1),
        (PointRule(within=0.2), 2),
        (PointRule("within-share", share=0.7), 1),
        (PointRule("within-share", share=0.01), 3),
    ],
)
def test_table_1s_rule(rule, expected):
    unfairness, utility = np.array([0.5, 0.3, 0.2, 0.1]), np.array([0.9, 0.89, 0.8, 0.5])
    assert rule.pick(unfairness, utility, 1, 0.5) == expected


def test_table_1_shows_lambda_and_spread_marks_the_best_and_has_no_empty_column(study):
    table = first_table({"t": study.tables["table1"]}, {"t": False}, RULE)
    row = table.data.set_index("method").loc["sharp"]
    points = study.tables["points"].query("method == 'sharp' and lam == @row.lam")["accuracy"]
    text = typeset.markdown(table.shown, table.caption)
    assert f"| 0.4 | **{100 * points.mean():.2f}** ± {100 * points.std():.2f} |" in text
    assert "U-FaTE" not in text
    assert row["point_dist_dst"] == row["dist_dst"] > 0
    assert "sharp†" not in text
    rounded = study.tables["table1"].eval("utility = utility + 1e-15")
    assert "Utility" not in first_table({"t": rounded}, {"t": False}, RULE).shown

    task, posterior, runs = world(0)
    loose = study_from(task, posterior, Options(["dp"]), runs, PROVENANCE, PointRule(within=0))
    table = first_table({"t": loose.tables["table1"]}, {"t": False}, RULE)
    assert "| sharp† | held-out | 0 |" in typeset.markdown(table.shown, table.caption)


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="there is no pdflatex")
def test_the_latex_compiles_with_its_label(study, tmp_path):
    table = first_table({"t_1": study.tables["table1"]}, {"t_1": True}, RULE)
    (tmp_path / "table.tex").write_text(
        typeset.latex(table.shown, table.caption, "table1"), "utf-8"
    )
    document = r"\documentclass{article}\usepackage{booktabs,graphicx}\begin{document}\input{table}"
    (tmp_path / "paper.tex").write_text(document + r"\end{document}")
    done = subprocess.run(
        ["pdflatex", "-halt-on-error", "paper"], cwd=tmp_path, capture_output=True, input=b""
    )
    assert done.returncode == 0, done.stdout
    assert not re.search(rb"Overfull|Warning: Font", done.stdout)
    assert "tab:table1" in (tmp_path / "paper.aux").read_text()


def marks_of(ax):
    return np.concatenate([line.get_xydata() for line in ax.lines if line.get_marker() != "None"])


def test_the_tradeoff_figure_marks_each_model_and_takes_limits_a_size_and_methods(study, tmp_path):
    with drawing([tmp_path / "figure.png"], dpi=40) as figure:
        draw_tradeoffs(figure, {"t": study}, ["sharp"])
        frame(figure, [5, 40], [70, 90], [5, 4])
    (ax,) = figure.axes
    assert (ax.get_xlim(), ax.get_ylim(), *figure.get_size_inches()) == ((5, 40), (70, 90), 5, 4)
    points = study.tables["points"].query("method == 'sharp'").set_index("lam")
    points = 100 * points[["unfairness", "utility"]]
    np.testing.assert_allclose(marks_of(ax), points)
    (chord,) = (line.get_xydata() for line in ax.lines if line.get_alpha())
    np.testing.assert_allclose(chord[1], points.loc[max(LAMBDAS)].mean())


def test_a_mark_of_figure_3_is_a_mean_over_the_seeds(study, tmp_path):
    with drawing([tmp_path / "figure.png"], dpi=40) as figure:
        draw_curves(figure, {"t": study}, ["sharp"])
    points = study.tables["points"].query("method == 'sharp'")
    means = points.groupby("lam")[["unfairness", "utility"]].mean()
    np.testing.assert_allclose(marks_of(*figure.axes), 100 * means)


def test_figure_3_names_each_method_and_marks_only_the_lambdas_on_its_curve(tmp_path):
    task, posterior, runs = world(0, seeds=(0,))
    flipped = np.random.default_rng(0).random(len(task.y)) < 0.1
    spoilt = Run(runs[0].labels | {"lam": 0.1}, runs[0].decisions ^ flipped)
    every = [*runs, spoilt]
    study = study_from(task, posterior, Options(["dp"]), every, PROVENANCE, PointRule(**RULE))
    with drawing([tmp_path / "figure.png"], dpi=100) as figure:
        draw_curves(figure, {"t": study})
    (ax,) = figure.axes
    good = study.tables["points"].query("lam in @LAMBDAS").sort_values(["method", "lam"])
    np.testing.assert_allclose(marks_of(ax), 100 * good[["unfairness", "utility"]])
    assert ax.bbox.count_contains(ax.transData.transform(marks_of(ax))) == len(good)
    named = {text.get_text(): text.xy for text in ax.texts if text.get_text() in BLURS}
    for _, own in good[good["lam"] == max(LAMBDAS)].iterrows():
        assert named[own["method"]] == pytest.approx(100 * own[["unfairness", "utility"]])
