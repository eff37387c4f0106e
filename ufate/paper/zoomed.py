"""What the paper's figures share: panels that are zoomed in on a few marks, and name them."""

from collections.abc import Collection, Iterable, Mapping
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patheffects import withStroke
from matplotlib.transforms import Bbox

from ufate.report import panel
from ufate.report.figure import mark_legend, method_legend, trained_points
from ufate.report.words import Words, words_of_result
from ufate.results.study import StudyResult

Name = tuple[str, Any, str]  # its text, its mark's place, and its colour

REACHES = 0.045 + 0.1 * np.arange(12)  # from a mark to its name, in inches
DIRECTIONS = np.array([(1, 0), (-1, 0), (0, -1), (0, 1), (1, -1), (-1, 1), (-1, -1), (1, 1)])
MARKED = "A λ on a method's curve"


def curve_marks(study: StudyResult, methods: Collection[str] | None) -> pd.DataFrame:
    """Each λ's mean over the seeds, if it lies on its method's curve."""
    points = trained_points(study, methods).groupby(["notion", "method", "lam"], as_index=False)
    means = points[["unfairness", "utility"]].mean()
    rows = means[["notion", "method", "unfairness"]].to_numpy()
    heights = [study.curves[notion][method].height_at(gap) for notion, method, gap in rows]
    return means[np.isclose(means["utility"], heights, 1e-9, 0)]


def curve_legend(
    studies: Iterable[StudyResult], methods: Collection[str] | None, has_lst: bool
) -> list[Artist]:
    points = [(study, trained_points(study, methods)) for study in studies]
    shown = (own if has_lst else _without_oracles(study, own) for study, own in points)
    return method_legend(pd.concat(shown), [mark_legend(MARKED)])


def _without_oracles(study: StudyResult, marks: pd.DataFrame) -> pd.DataFrame:
    """A method that is given the labels is in view only if the LST is."""
    oracles = study.tables["distances"].query("sees_labels == True")["method"]
    return marks[~marks["method"].isin(oracles)]


def view_of(study: StudyResult, marks: pd.DataFrame, models: Iterable[float] = ()) -> panel.View:
    """For a row of panels. It holds the models' utilities, and the marks that are beyond noise."""
    marks = _without_oracles(study, marks)
    floors = [panel.floor_of(study.curves[notion]) for notion in marks["notion"]]
    utilities = [*marks.loc[marks["unfairness"] >= floors, "utility"], *models]
    return panel.View.of(list(study.curves.values()), utilities, zoomed=True)


def zoom(
    ax: Axes, view: panel.View, study: StudyResult, notion: str, marks: pd.DataFrame
) -> pd.DataFrame:
    """It gives the marks that stay in view."""
    view.apply(ax, study.curves[notion]["lst"])
    heights = ax.transLimits.transform(places(marks, words_of_result(study)))[:, 1]
    seen = marks[(heights >= 0) & (heights <= 1)]
    if not view.has_lst:  # there is then little to see at gaps that are within noise
        ax.set_xlim(left=80 * min([panel.floor_of(study.curves[notion]), *seen["unfairness"]]))
    if len(seen) < len(marks):
        for line in ax.lines:
            line.set_clip_on(True)
    return seen


def places(points: pd.DataFrame, words: Words) -> np.ndarray:
    return np.column_stack([100 * points["unfairness"], words.shown(points["utility"])])


def name_marks(figure: Figure, panels: Mapping[Axes, Iterable[Name]]) -> None:
    """Each name goes to the nearest free place, with a line to its mark if that is far."""
    figure.draw_without_rendering()  # which gives the panels their sizes
    for ax, names in panels.items():
        marks, curves = _drawn(ax)
        taken = [text.get_window_extent() for text in ax.texts]
        taken += [Bbox([mark, mark]).padded(figure.dpi / 24) for mark in marks]
        for name, place, colour in names:
            spot = ax.transData.transform(place)
            look: dict[str, Any] = {"fontsize": 7.5, "color": colour, "zorder": 4.5}
            text = ax.text(*place, name, ha="center", va="center", in_layout=False, **look)
            half = text.get_window_extent().size / 2 + figure.dpi / 100
            text.remove()
            reach = figure.dpi * REACHES[:, None, None] + half
            centres = (spot + reach * DIRECTIONS).reshape(-1, 2)
            boxes = [Bbox([centre - half, centre + half]) for centre in centres]
            costs = [
                (not all(ax.bbox.contains(*corner) for corner in box.get_points()))
                + box.count_overlaps(taken)
                + 0.4 * bool(box.count_contains(curves))
                + 0.6 * order / len(boxes)
                for order, box in enumerate(boxes)
            ]
            taken.append(boxes[best := int(np.argmin(costs))])
            line = {"arrowstyle": "-", "color": colour, "linewidth": 0.4, "shrinkA": 0}
            ax.annotate(
                name,
                place,
                tuple((centres[best] - spot) * 72 / figure.dpi),
                textcoords="offset points",
                ha="center",
                va="center",
                arrowprops=line if best >= len(DIRECTIONS) else None,
                in_layout=False,
                path_effects=[withStroke(linewidth=2, foreground="white")],
                **look,
            )


def _drawn(ax: Axes) -> tuple[np.ndarray, np.ndarray]:
    """The marks, and points along the curves, in pixels."""
    marks, curves = [np.empty((0, 2))], [np.empty((0, 2))]
    for line in ax.lines:
        path = line.get_transform().transform_path(line.get_path())
        if line.get_marker() == "None":
            curves.append(np.asarray(path.interpolated(60).vertices))
        else:
            marks.append(np.asarray(path.vertices))
    return np.concatenate(marks), np.concatenate(curves)
