import numpy as np
import pandas as pd
import pytest
from matplotlib.text import Text

from ufate.paper.zoo_figure import draw_zoo
from ufate.report.layout import Look, drawing


@pytest.mark.slow
def test_figure_4_shows_a_thousand_made_up_models_and_says_how_many_are_missing(made_up, tmp_path):
    failures = pd.DataFrame({"scoring": ["probe"] * 7})
    study = made_up.with_tables(
        {"failures": failures, "zoo_curves": pd.DataFrame(columns=["model", "notion"])}
    )
    with drawing([tmp_path / "figure4.png"], Look(dpi=130)) as figure:
        draw_zoo(figure, {"made up": study}, Look(), kinds_apart=True)
    *rows, below = figure.subfigs
    assert rows[0].get_suptitle().endswith("150 zero-shot")
    assert rows[1].get_suptitle().endswith("850 with a logistic probe; 7 missing")
    for row, models in zip(rows, (150, 850), strict=True):
        for ax in row.axes:
            layers = [line.get_xydata() for line in ax.lines if line.get_marker() != "None"]
            assert sorted(map(len, layers), reverse=True) == list(map(len, layers))  # rare on top
            marks = ax.transLimits.transform(np.concatenate(layers))
            assert len(marks) == models
            assert ((marks >= 0) & (marks <= 1)).all()
    legend = below.legends[0].get_window_extent()
    assert legend.width < figure.bbox.width
    assert all(legend.y1 <= ax.get_tightbbox().y0 for ax in rows[1].axes)


def test_a_few_models_are_named_and_no_names_overlap(made_up, tmp_path):
    board = made_up.tables["leaderboard"].query("scoring == 'probe'")
    few = board[board["model"].isin(board["model"].unique()[:12])]  # the best, which lie close
    tables = {"leaderboard": few, "failures": pd.DataFrame(columns=["scoring"])}
    study = made_up.with_tables(tables | {"zoo_curves": pd.DataFrame(columns=["model", "notion"])})
    with drawing([tmp_path / "figure4.png"], Look(dpi=100)) as figure:
        draw_zoo(figure, {"made up": study}, Look(), kinds_apart=True)
    for ax in figure.axes:
        names = [text for text in ax.texts if text.get_text().startswith("model")]
        assert {text.get_text() for text in names} == set(few["model"])
        boxes = [Text.get_window_extent(text) for text in names]
        assert all(box.count_overlaps(boxes) == 1 for box in boxes)
        assert all(ax.bbox.count_contains(box.corners()) == 4 for box in boxes)
