"""The trained methods' curves beside the limits: the paper's Figure 3.

Curves that nearly coincide can't be told apart there, so a second panel has their differences.
"""

from collections.abc import Collection, Mapping, Sequence

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from ufate.metrics.intervals import ALPHA
from ufate.paper.comparison import SHARES, paired
from ufate.paper.names import Name, name_marks
from ufate.paper.zoomed import curve_legend, curve_marks, without_oracles
from ufate.report import panel
from ufate.report.figure import chord_legend, draw_methods, row_of, under_notion
from ufate.report.layout import Look, lay_out
from ufate.report.style import method_name, method_style
from ufate.report.words import words_of_result
from ufate.results.study import StudyResult

DIFFERENCE_HEIGHT = 0.65  # of the upper panel's
BAR_SPACING = 0.007  # between methods' intervals at one gap, as a share of the panel's width


def draw_curves(figure: Figure, studies: Mapping[str, StudyResult], look: Look) -> None:
    marks = {name: curve_marks(study, look.methods) for name, study in studies.items()}
    views = {
        name: panel.View.of_all(list(study.curves.values()), marks[name]["utility"])
        for name, study in studies.items()
    }
    methods = set(pd.concat(marks.values())["method"])
    has_differences = any(len(without_oracles(studies[name], marks[name])) for name in studies)

    extra = curve_legend(studies.values(), look, has_lst=True)
    heights = [1.0]
    if methods:
        extra.append(chord_legend())
    if has_differences:
        extra.append(
            Line2D([], [], label="Paired 95% interval", color="0.3", ls="", marker="|", ms=9)
        )
        heights.append(DIFFERENCE_HEIGHT)
    has_lst = any(view.has_lst for view in views.values())
    legend = panel.limits_legend(extra, look.names, shaded=False, lst=has_lst)
    rows = [row_of(name, study) for name, study in studies.items()]
    panels = lay_out(figure, rows, legend, look, heights)

    names = {}
    for (name, study), axes_by_notion in zip(studies.items(), panels, strict=True):
        for notion, stack in axes_by_notion.items():
            upper = stack[0]
            points = under_notion(marks[name], notion)
            draw_methods(upper, study.curves[notion], points, methods, shaded=False)
            if has_differences:
                lower = stack[1]
                _draw_differences(lower, study, notion, without_oracles(study, points), methods)
                lower.set(xlabel=upper.get_xlabel(), ylabel=_difference_label(study, look))
                lower.label_outer()
            look.limited(views[name]).apply(upper, study.curves[notion]["lst"])
            look.frame(upper)
            if not look.is_narrow:
                names[upper] = _names(upper, study, points, methods, look)
    name_marks(figure, names)


def _difference_label(study: StudyResult, look: Look) -> str:
    label = f"Minus {look.names.get('dst', 'DST')}"
    if words_of_result(study).in_per_cent:
        label += " (points)"
    return label


def _names(
    ax: Axes, study: StudyResult, marks: pd.DataFrame, among: Collection[str], look: Look
) -> Sequence[Name]:
    """Each method is named at its fairest mark in view."""
    words = words_of_result(study)
    in_panel = ax.transLimits.transform(panel.places(marks, words))
    in_view = marks.iloc[np.flatnonzero(((in_panel >= 0) & (in_panel <= 1)).all(axis=1))]
    fairest = in_view.sort_values("unfairness").drop_duplicates("method")
    return [
        Name(method_name(method, look.names), place, method_style(method, among).colour)
        for method, place in zip(fairest["method"], panel.places(fairest, words), strict=True)
    ]


def _draw_differences(
    ax: Axes, study: StudyResult, notion: str, marks: pd.DataFrame, among: Collection[str]
) -> None:
    """Each method's curve minus the DST, over the gaps that it reaches and the rows resolve."""
    words = words_of_result(study)
    dst = study.curves[notion]["dst"]
    floor = dst.resolved_from
    left, right = ax.get_xlim()
    ax.axvspan(0, 100 * floor, **panel.UNRESOLVED)
    ax.axhline(0, **panel.line_of("dst"))

    pairs = study.tables["comparison_pairs"]
    levels = {"utility_at_least_gap": floor}  # by the measure that was taken there
    for share in SHARES:
        levels[f"utility_at_{share}"] = share / 100 * dst.best.unfairness
    methods = sorted(set(marks["method"]))
    for index, method in enumerate(methods):
        curve = study.curves[notion][method]
        points = marks[marks["method"] == method]
        line = panel.line_of(method, among)
        start = max(points["unfairness"].min(), floor)
        if line["linestyle"]:
            knots = np.r_[curve.vertices[0], dst.vertices[0], right / 100]
            grid = np.unique(knots.clip(start, right / 100))
            ax.plot(100 * grid, words.shown(curve.height_at(grid) - dst.height_at(grid)), **line)

        resolved = points[points["unfairness"] >= floor]
        differences = resolved["utility"] - dst.height_at(resolved["unfairness"])
        x, y = panel.places(resolved.assign(utility=differences), words).T
        ax.plot(x, y, ls="", color=line["color"], **panel.mark_of(method, among))

        shift = (index - (len(methods) - 1) / 2) * BAR_SPACING * (right - left)
        for measure, level in levels.items():
            if level >= start:
                _, low, high = paired(pairs, notion, measure, method, "dst").bounded(ALPHA)
                bottom, top = words.shown(np.array([low, high]))
                ax.vlines(100 * level + shift, bottom, top, color=line["color"], linewidth=0.8)
