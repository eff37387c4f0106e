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
from ufate.metrics.units import ENDS
from ufate.paper import typeset
from ufate.paper.comparison import LeftOut, MethodCurves, comparison_tables
from ufate.paper.comparison_table import comparison_table
from ufate.paper.first_table import first_table
from ufate.paper.methods_figure import draw_curves
from ufate.paper.representative import PointRule, Run
from ufate.report.figure import draw_tradeoffs
from ufate.report.layout import Look, drawing
from ufate.results.about import Setup

LAMBDAS, SEEDS = (0.0, 0.4, 0.8), (0, 1, 2)
BLURS = {"sharp": 0.3, "blunt_&": 0.6}
RULE = {"rule": "within-share", "within": 0.02, "share": 0.8}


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


def study_with_runs(task, posterior, runs, rule):
    """As the workflow makes it, of a task that is not reduced."""
    study = study_from(task, posterior, Options(["dp"]), runs, rule=rule)
    return replace(study, setup=Setup(reduced=""))


@pytest.fixture(scope="module")
def study():
    task, posterior, runs = world(0)
    return study_with_runs(task, posterior, runs, PointRule(**RULE))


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
    path = study.on_all_rows["dp"]["dst"].classifiers.path
    curves = MethodCurves(path, [Run(run.labels, decisions)], "test", 0.1)
    found = curves.measures("sharp", LeftOut())
    assert found["best_utility"] == pytest.approx(np.mean((decisions == task.y.codes)[test]))
    assert found["utility_at_100"] < found["best_utility"] - 0.02


def test_a_method_differs_from_its_copy_by_nothing_with_certainty(study):
    runs = [run for run in world(0)[2] if run.labels["method"] == "sharp"]
    runs += [Run(run.labels | {"method": "blunt_&"}, run.decisions) for run in runs]
    path, first = study.on_all_rows["dp"]["dst"].classifiers.path, study.tables["table1"]
    pairs = comparison_tables(path, runs, first, 0.05, 0.5)["comparison_pairs"]
    copies = pairs.query("method == 'blunt_&' and other == 'sharp'")
    assert len(copies) > 5
    assert not copies[["difference", "low", "high"]].any(axis=None)


@pytest.mark.exhaustive
def test_the_interval_of_a_difference_in_area_covers_its_mean_over_rows_and_seeds(study):
    path, first, found = study.on_all_rows["dp"]["dst"].classifiers.path, study.tables["table1"], []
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
    path, runs = study.on_all_rows["dp"]["dst"].classifiers.path, world(0)[2]
    spoilt = [Run(run.labels, run.decisions * ~study.task.rows("test")) for run in runs]
    areas = [
        [MethodCurves(path, each, "validation", 0.1, blocks=0).area_to_dst(name) for name in BLURS]
        for each in (runs, spoilt)
    ]
    assert areas[0] == areas[1] == sorted(areas[0])


@pytest.mark.parametrize(
    ("rule", "expected"),
    [
        (PointRule("nearly-best"), 1),
        (PointRule("nearly-best", within=0.2), 2),
        (PointRule("within-share", share=0.7), 1),
        (PointRule("within-share", share=0.01), 3),
    ],
)
def test_table_1s_rule(rule, expected):
    unfairness, utility = np.array([0.5, 0.3, 0.2, 0.1]), np.array([0.9, 0.89, 0.8, 0.5])
    assert rule.pick(unfairness, utility, 1, rule.allowed(0.5, 0)) == expected


def table_1(study, rule=RULE, names=None):
    table = first_table({"t": study}, {"t": False}, rule, names or {})
    return table.data.set_index("method"), typeset.markdown(table.shown, table.caption)


def test_table_1_shows_lambda_and_spread_marks_the_best_and_has_no_empty_column(study):
    data, text = table_1(study)
    row = data.loc["sharp"]
    points = study.tables["points"].query("method == 'sharp' and lam == @row.lam")["accuracy"]
    assert f"| 0.4 | **{100 * points.mean():.2f}** ± {100 * points.std():.2f} |" in text
    assert not re.search("U-FaTE|†|‡|§|Reduced|brackets", text)
    assert row["point_dist_dst"] > 0
    assert not {"dist_dst", "max_unfairness"} & set(data)  # which mean something else elsewhere
    rounded = study.tables["table1"].eval("utility = utility + 1e-15")
    assert "Utility" not in table_1(study.with_tables({"table1": rounded}))[1]
    assert "| Ours, \\*v2\\* |" in table_1(study, names={"sharp": "Ours, *v2*"})[1]


def with_rule(runs=None, **rule):
    task, posterior, every = world(0)
    runs = every if runs is None else list(filter(runs, every))
    study = study_with_runs(task, posterior, runs, PointRule(**RULE | rule))
    return study, *table_1(study, RULE | rule)


def test_a_point_that_is_in_effect_unconstrained_is_never_bold():
    _, data, text = with_rule(rule="nearly-best", within=0)
    assert "| sharp† | held-out | 0 |" in text
    assert data.loc["sharp", "accuracy"] > data.loc["blunt_&", "accuracy"]
    assert "**" not in text


def test_by_default_the_point_is_constrained_even_where_lambda_zero_is_within_the_share():
    assert set(with_rule(share=1)[1].loc[list(BLURS), "lam"]) == {0.4}


def test_where_a_users_lambda_is_a_tolerance_zero_is_its_fairest_and_may_be_picked():
    task, posterior, runs = world(0)
    runs = [Run(run.labels | {"lam": 0.8 - run.labels["lam"]}, run.decisions) for run in runs]
    study = study_with_runs(task, posterior, runs, PointRule(share=0.5))
    point = study.tables["table1"].set_index("method").loc["sharp"]
    assert (point["lam"], point["unconstrained"]) == (0, False)


def test_a_share_within_noise_does_not_pick_a_collapsed_model():
    task, posterior, runs = world(0)
    runs = [run for run in runs if (run.labels["method"], run.labels["lam"]) == ("sharp", 0)]
    fair = (task.features["x"].to_numpy() > 0) * 1  # x is independent of the group
    for lam, decisions in [(0.5, fair), (0.9, 0 * fair)]:
        runs += [Run(run.labels | {"lam": lam}, decisions) for run in runs[: len(SEEDS)]]
    study = study_with_runs(task, posterior, runs, PointRule(share=0.001))
    assert study.tables["table1"].set_index("method").loc["sharp", "lam"] == 0.5


def test_a_method_that_cannot_meet_the_rule_gets_no_bold_for_its_accuracy():
    _, data, text = with_rule(
        lambda run: run.labels["method"] != "sharp" or run.labels["lam"] < 0.8, share=0.5
    )
    assert data.loc["sharp", "accuracy"] > data.loc["blunt_&", "accuracy"]
    assert re.search(r"\| sharp§ \| held-out \| 0.4 \| \d", text)


@pytest.mark.parametrize("runs", [None, lambda run: False])
def test_the_dsts_point_lies_on_the_drawn_curve_and_is_marked_within_noise(runs):
    study, data, text = with_rule(runs, share=0.001)
    curve, point = study.curves["dp"]["dst"], data.loc["dst"]
    assert point["unfairness"] == curve.resolved_from
    assert point["accuracy"] == curve.height_at(curve.resolved_from)
    assert f"| {data.loc['lst', 'point_dist_dst']:.3f}‡ |" in text
    assert ("chosen on the validation rows" in text) == (runs is None)


@pytest.fixture(scope="module")
def with_a_small_group():
    task, _, runs = world(0)
    s = np.where(np.arange(len(task)) < 40, "few", np.array(["a", "b"])[task.s.codes])
    task = task_of_arrays(task.features, task.y.codes, s, test_rows=0.5)
    probability = expit(2 * task.features["x"].to_numpy())
    classes = np.column_stack([1 - probability, probability])[:, :, None]
    posterior = known_posterior(task, classes * np.eye(3)[task.s.codes][:, None])
    return study_with_runs(task, posterior, runs, PointRule(**RULE))


def test_tables_and_figures_name_the_groups_that_they_leave_out(with_a_small_group, tmp_path):
    studies = {"t": with_a_small_group}
    with drawing([], look := Look(title=False)) as figure:
        draw_curves(figure, studies, look)
    assert not figure.subfigs[0].get_suptitle()
    note = figure.subfigs[0].get_supxlabel().replace("\n", " ")
    captions = table_1(with_a_small_group)[1], comparison_table(studies, "sharp", {}).caption
    for text in (note, *captions):
        assert "demographic parity, with under 30 test rows: “few”." in text


def test_the_comparison_has_each_curves_paired_difference_from_the_reference(study):
    table = comparison_table({"t": study}, "blunt_&", {"blunt_&": "Theirs"})
    row, curves = table.data.set_index("method").loc["sharp"], study.curves["dp"]
    levels = np.linspace(curves["dst"].resolved_from, study.max_unfairness["dp"], 4001)
    apart = np.mean(curves["sharp"].height_at(levels) - curves["blunt_&"].height_at(levels))
    value, low, high = (row[f"mean_difference_from_reference{end}"] for end in ENDS)
    assert low < value == pytest.approx(apart, abs=5e-5)
    text = typeset.markdown(table.shown, table.caption)
    assert "| Above Theirs |" in text
    cell = f"| {100 * value:.1f} ({100 * low:.1f}, {100 * high:.1f}) |"
    assert cell.replace("-", "−") in text
    bold = [each.bold for each in table.shown["Above Theirs"]]
    assert bold == list(table.data["mean_difference_from_reference_low"] > 0)
    assert any(bold)


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="there is no pdflatex")
def test_the_latex_compiles_in_two_columns_with_its_labels(with_a_small_group, tmp_path):
    studies, names = {"t_1": with_a_small_group}, {"sharp": "β-VAE #2"}
    tables = {
        "table1": first_table(studies, {"t_1": True}, RULE | {"share": 0.001}, names),
        "marked": first_table({"t": with_rule(share=0.001)[0]}, {"t": False}, RULE, names),
        "comparison": comparison_table(studies, "sharp", names),
        "empty": comparison_table({"t": with_rule(lambda run: False)[0]}, "dst", {}),
    }
    body = "".join(typeset.latex(each.shown, each.caption, name) for name, each in tables.items())
    start = r"\documentclass[twocolumn]{article}\usepackage{booktabs,graphicx}\begin{document}"
    (tmp_path / "paper.tex").write_text(start + body + r"\end{document}", "utf-8")
    done = subprocess.run(
        ["pdflatex", "-halt-on-error", "paper"], cwd=tmp_path, capture_output=True, input=b""
    )
    assert done.returncode == 0, done.stdout
    assert not re.search(rb"Overfull|Warning: Font", done.stdout)
    assert all(f"tab:{name}" in (tmp_path / "paper.aux").read_text() for name in tables)


def marks_of(ax):
    return np.concatenate([line.get_xydata() for line in ax.lines if line.get_marker() != "None"])


def test_the_tradeoff_figure_marks_each_model_and_takes_limits_a_size_and_methods(study, tmp_path):
    look = Look(dpi=40, methods=["sharp"], xlim=[5, 40], ylim=[70, 90], size=[5, 4])
    with drawing([tmp_path / "figure.png"], look) as figure:
        draw_tradeoffs(figure, {"t": study}, look)
    (ax,) = figure.axes
    assert (ax.get_xlim(), ax.get_ylim(), *figure.get_size_inches()) == ((5, 40), (70, 90), 5, 4)
    points = study.tables["points"].query("method == 'sharp'").set_index("lam")
    points = 100 * points[["unfairness", "utility"]]
    np.testing.assert_allclose(marks_of(ax), points)
    (chord,) = (line.get_xydata() for line in ax.lines if line.get_alpha())
    np.testing.assert_allclose(chord[1], points.loc[max(LAMBDAS)].mean())


def test_a_mark_of_figure_3_is_a_mean_over_the_seeds(study, tmp_path):
    with drawing([tmp_path / "figure.png"], look := Look(dpi=40, methods=["sharp"])) as figure:
        draw_curves(figure, {"t": study}, look)
    points = study.tables["points"].query("method == 'sharp'")
    means = points.groupby("lam")[["unfairness", "utility"]].mean()
    upper, lower = figure.axes
    np.testing.assert_allclose(marks_of(upper), 100 * means)
    means["utility"] -= study.curves["dp"]["dst"].height_at(means["unfairness"])
    np.testing.assert_allclose(marks_of(lower), 100 * means)
    pairs = study.tables["comparison_pairs"].query("method == 'dst' and other == 'sharp'")
    half = pairs.set_index("measure").loc["utility_at_50"]
    bars = [each.get_segments()[0] for each in lower.collections]
    (bar,) = (each for each in bars if np.isclose(each[0, 0], 50 * study.max_unfairness["dp"]))
    np.testing.assert_allclose(bar[:, 1], -100 * half[["high", "low"]].astype(float))


@pytest.mark.parametrize("size", [None, [3.25, None], [3.25, 3.5]])
def test_figure_3_keeps_its_band_and_its_text_in_view_at_any_size(study, tmp_path, size):
    look = Look(dpi=100, size=size, names={"sharp": "Ours"})
    with drawing([tmp_path / "figure.png"], look) as figure:
        draw_curves(figure, {"t": study}, look)
    upper, dst = figure.axes[0], study.curves["dp"]["dst"]
    bottom, top = np.array(upper.get_ylim()) / 100
    assert bottom < dst.interval_at(dst.resolved_from).low < dst.interval_at(1).high < top
    legend = figure.subfigs[-1].legends[0]
    assert "Ours" in [text.get_text() for text in legend.get_texts()]
    boxes = [legend.get_window_extent(), *(ax.get_tightbbox() for ax in figure.axes)]
    assert all(figure.bbox.padded(1).count_contains(box.corners()) == 4 for box in boxes)
    assert all(box.count_overlaps(boxes) == 1 for box in boxes)
    assert upper.bbox.width > 0.7 * figure.bbox.width


def test_figure_3_names_each_method_and_marks_only_the_lambdas_on_its_curve(tmp_path):
    task, posterior, runs = world(0, seeds=(0,))
    flipped = np.random.default_rng(0).random(len(task)) < 0.1
    spoilt = Run(runs[0].labels | {"lam": 0.1}, runs[0].decisions ^ flipped)
    every = [*runs, spoilt]
    study = study_with_runs(task, posterior, every, PointRule(**RULE))
    with drawing([tmp_path / "figure.png"], Look(dpi=100)) as figure:
        draw_curves(figure, {"t": study}, Look())
    ax = figure.axes[0]
    good = study.tables["points"].query("lam in @LAMBDAS").sort_values(["method", "lam"])
    np.testing.assert_allclose(marks_of(ax), 100 * good[["unfairness", "utility"]])
    assert ax.bbox.count_contains(ax.transData.transform(marks_of(ax))) == len(good)
    named = {text.get_text(): text.xy for text in ax.texts if text.get_text() in BLURS}
    for _, own in good[good["lam"] == max(LAMBDAS)].iterrows():
        assert named[own["method"]] == pytest.approx(100 * own[["unfairness", "utility"]])
