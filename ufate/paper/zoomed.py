"""What the paper's figures share: panels that are zoomed in on a few marks."""

from collections.abc import Collection, Iterable

import numpy as np
import pandas as pd
from matplotlib.artist import Artist
from matplotlib.axes import Axes

from ufate.report import panel
from ufate.report.figure import mark_legend, method_legend, trained_points
from ufate.report.layout import Look
from ufate.report.words import words_of_result
from ufate.results.study import StudyResult

MARKED = "Mean of one λ"


def curve_marks(study: StudyResult, methods: Collection[str] | None) -> pd.DataFrame:
    """Each λ's mean over the seeds, if it lies on its method's curve or is its best."""
    points = trained_points(study, methods).groupby(["notion", "method", "lam"], as_index=False)
    means = points[["unfairness", "utility"]].mean()
    rows = means[["notion", "method", "unfairness"]].to_numpy()
    heights = [study.curves[notion][method].height_at(gap) for notion, method, gap in rows]
    is_best = means["utility"] == means.groupby(["notion", "method"])["utility"].transform("max")
    is_on_curve = np.isclose(means["utility"], heights, rtol=1e-9, atol=0)
    return means[is_on_curve | is_best]


def curve_legend(studies: Iterable[StudyResult], look: Look, has_lst: bool) -> list[Artist]:
    shown = []
    for study in studies:
        points = trained_points(study, look.methods)
        shown.append(points if has_lst else without_oracles(study, points))
    return method_legend(pd.concat(shown), [mark_legend(MARKED)], look.names)


def without_oracles(study: StudyResult, marks: pd.DataFrame) -> pd.DataFrame:
    """Without the methods that are given the labels, which are in view only if the LST is."""
    oracles = study.tables["distances"].query("sees_labels == True")["method"]
    return marks[~marks["method"].isin(oracles)]


def view_of(study: StudyResult, marks: pd.DataFrame, models: Iterable[float] = ()) -> panel.View:
    """For a row of panels. It holds the models' utilities, and the marks that are beyond noise."""
    marks = without_oracles(study, marks)
    floors = [panel.floor_of(study.curves[notion]) for notion in marks["notion"]]
    utilities = [*marks.loc[marks["unfairness"] >= floors, "utility"], *models]
    return panel.View.of(list(study.curves.values()), utilities, zoomed=True)


def zoom(
    ax: Axes, view: panel.View, study: StudyResult, notion: str, marks: pd.DataFrame
) -> pd.DataFrame:
    """Apply the view, and return the marks that stay in it."""
    view.apply(ax, study.curves[notion]["lst"])
    heights = ax.transLimits.transform(panel.places(marks, words_of_result(study)))[:, 1]
    in_view = marks[(heights >= 0) & (heights <= 1)]
    if not view.has_lst:  # there is then little to see at gaps that are within noise
        least_gap = min([panel.floor_of(study.curves[notion]), *in_view["unfairness"]])
        ax.set_xlim(left=80 * least_gap)  # four fifths of it, in points
    if len(in_view) < len(marks):
        panel.clip_marks(ax)
    return in_view
