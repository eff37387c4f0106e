"""The trained methods' curves beside the limits: the paper's Figure 3."""

from collections.abc import Collection, Mapping

import pandas as pd
from matplotlib.figure import Figure

from ufate.paper.names import name_marks
from ufate.paper.zoomed import curve_legend, curve_marks, view_of, zoom
from ufate.report import panel
from ufate.report.figure import draw_methods, lay_out, title_of
from ufate.report.style import method_style
from ufate.report.words import words_of_result
from ufate.results.study import StudyResult


def draw_curves(
    figure: Figure, studies: Mapping[str, StudyResult], methods: Collection[str] | None = None
) -> None:
    """Each method is named at its fairest mark in view."""
    marks = [curve_marks(study, methods) for study in studies.values()]
    views, among = list(map(view_of, studies.values(), marks)), set(pd.concat(marks)["method"])
    has_lst = any(view.has_lst for view in views)
    extra = curve_legend(studies.values(), methods, has_lst)
    legend = panel.limits_legend(extra, shaded=False, lst=has_lst, zoomed=True)
    titles = [title_of(name, study) for name, study in studies.items()]
    notions = {notion for study in studies.values() for notion in study.curves}
    rows, names = lay_out(figure, titles, notions, legend), {}
    for row, study, view, every in zip(rows, studies.values(), views, marks, strict=True):
        for notion, ax in row.items():
            own = every[every["notion"] == notion]
            draw_methods(ax, study.curves[notion], own, among, shaded=False, zoomed=True)
            fairest = zoom(ax, view, study, notion, own).sort_values("unfairness")
            fairest = fairest.drop_duplicates("method")
            styles = (method_style(method, among) for method in fairest["method"])
            spots = zip(styles, panel.places(fairest, words_of_result(study)), strict=True)
            names[ax] = [(name, place, colour) for (name, colour, *_), place in spots]
    name_marks(figure, names)
