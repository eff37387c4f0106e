import numpy as np

from tests.support.methods import LAMBDAS, marks_of
from ufate.report.figure import draw_tradeoffs
from ufate.report.layout import Look, drawing


def test_the_tradeoff_figure_marks_each_model_and_takes_limits_a_size_and_methods(
    methods_study, tmp_path
):
    look = Look(dpi=40, methods=["sharp"], xlim=[5, 40], ylim=[70, 90], size=[5, 4])
    with drawing([tmp_path / "figure.png"], look) as figure:
        draw_tradeoffs(figure, {"t": methods_study}, look)
    (ax,) = figure.axes
    assert (ax.get_xlim(), ax.get_ylim(), *figure.get_size_inches()) == ((5, 40), (70, 90), 5, 4)
    points = methods_study.tables["points"].query("method == 'sharp'").set_index("lam")
    points = 100 * points[["unfairness", "utility"]]
    np.testing.assert_allclose(marks_of(ax), points)
    (chord,) = (line.get_xydata() for line in ax.lines if line.get_alpha())
    np.testing.assert_allclose(chord[1], points.loc[max(LAMBDAS)].mean())
