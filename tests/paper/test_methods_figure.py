import numpy as np
import pytest

from tests.support.methods import BLURS, LAMBDAS, RULE, marks_of, study_with_runs, world
from ufate.paper.methods_figure import draw_curves
from ufate.paper.representative import PointRule, Run
from ufate.report.layout import Look, drawing


def test_a_mark_of_figure_3_is_a_mean_over_the_seeds(methods_study, tmp_path):
    with drawing([tmp_path / "figure.png"], look := Look(dpi=40, methods=["sharp"])) as figure:
        draw_curves(figure, {"t": methods_study}, look)
    points = methods_study.tables["points"].query("method == 'sharp'")
    means = points.groupby("lam")[["unfairness", "utility"]].mean()
    upper, lower = figure.axes
    np.testing.assert_allclose(marks_of(upper), 100 * means)
    means["utility"] -= methods_study.curves["dp"]["dst"].height_at(means["unfairness"])
    np.testing.assert_allclose(marks_of(lower), 100 * means)
    pairs = methods_study.tables["comparison_pairs"].query("method == 'dst' and other == 'sharp'")
    half = pairs.set_index("measure").loc["utility_at_50"]
    bars = [each.get_segments()[0] for each in lower.collections]
    (bar,) = (
        each for each in bars if np.isclose(each[0, 0], 50 * methods_study.max_unfairness["dp"])
    )
    np.testing.assert_allclose(bar[:, 1], -100 * half[["high", "low"]].astype(float))


@pytest.mark.parametrize("size", [None, [3.25, None], [3.25, 3.5]])
def test_figure_3_keeps_its_band_and_its_text_in_view_at_any_size(methods_study, tmp_path, size):
    look = Look(dpi=100, size=size, names={"sharp": "Ours"})
    with drawing([tmp_path / "figure.png"], look) as figure:
        draw_curves(figure, {"t": methods_study}, look)
    upper, dst = figure.axes[0], methods_study.curves["dp"]["dst"]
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
