"""The trade-off figure, and what the paper's figures share with it."""

from collections.abc import Collection, Iterable, Mapping

import pandas as pd
from matplotlib import pyplot
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from ufate.frontier.curve import Curve
from ufate.report import panel, scope
from ufate.report.layout import Look, Row, lay_out, title_of_notion
from ufate.report.style import STYLES, method_style
from ufate.report.words import words_of
from ufate.results.study import StudyResult


def draw_tradeoffs(figure: Figure, studies: Mapping[str, StudyResult], look: Look) -> None:
    """Each trained model is a mark, and the regions are shaded."""
    marks = {name: trained_points(study, look.methods) for name, study in studies.items()}
    views = {
        name: panel.View.of(list(study.curves.values()), marks[name]["utility"])
        for name, study in studies.items()
    }
    all_marks = pd.concat(marks.values())
    methods = set(all_marks["method"])
    keys = [mark_legend("Measured: one model"), chord_legend()]
    legend = panel.limits_legend(
        method_legend(all_marks, keys, look.names),
        look.names,
        lst=any(view.has_lst for view in views.values()),
    )
    rows = [row_of(name, study) for name, study in studies.items()]
    panels = lay_out(figure, rows, legend, look)
    for name, axes_by_notion in zip(studies, panels, strict=True):
        for notion, (ax,) in axes_by_notion.items():
            curves = studies[name].curves[notion]
            draw_methods(ax, curves, under_notion(marks[name], notion), methods)
            look.limited(views[name]).apply(ax, curves["lst"])
            look.frame(ax)


def plot_tradeoff(tradeoff: Curve, ax: Axes | None) -> Axes:
    if ax is None:
        _, ax = pyplot.subplots()
    words = words_of(tradeoff)
    floor = tradeoff.resolved_from
    right = max(1.06 * tradeoff.vertices[0, -1], 0.05)
    if ax.lines:  # what is drawn already stays in view
        right = max(right, ax.get_xlim()[1] / 100)
    line = panel.line_of(tradeoff.method)
    line["label"] += ", with a pointwise 95% band"
    panel.draw_curve(ax, tradeoff, line, floor, max(right, 1))
    noise_label = None if ax.patches else "Within noise"  # once in the legend
    ax.axvspan(0, 100 * floor, label=noise_label, zorder=0, **panel.UNRESOLVED)
    panel.label(ax, words, right)
    ax.set(title=title_of_notion(words.notion.name), ylabel=words.utility_axis)
    ax.yaxis.set_inverted(words.is_error)
    ax.legend()
    return ax


def under_notion(table: pd.DataFrame, notion: str) -> pd.DataFrame:
    return table[table["notion"] == notion]


def trained_points(study: StudyResult, methods: Collection[str] | None) -> pd.DataFrame:
    points = study.tables["points"].query("method != 'dst'")
    return points if methods is None else points[points["method"].isin(methods)]


def draw_methods(
    ax: Axes,
    curves: Mapping[str, Curve],
    marks: pd.DataFrame,
    among: Collection[str],
    *,
    shaded: bool = True,
    zoomed: bool = False,
    extent: float = 0,
) -> None:
    """One notion's limits, curves and marks. `among` has all the methods in the figure."""
    drawn = {name: curve for name, curve in curves.items() if name in {*panel.TIGHT, *among}}
    extent = max([extent, *marks["unfairness"]])
    panel.draw_limits(ax, drawn, extent, among, shaded=shaded, zoomed=zoomed)
    words = words_of(curves["dst"])
    for method, points in marks.groupby("method"):
        colour = method_style(str(method), among).colour
        panel.draw_points(ax, points, words, color=colour, **panel.mark_of(str(method), among))


def row_of(name: str, study: StudyResult) -> Row:
    title = scope.scored_rows(study)
    if name:
        title = f"{name}: {title}"
    if setup := scope.setup(study.setup):
        title += f". {setup}"
    return Row(title=title, note=" ".join(scope.coverage(study)), notions=list(study.curves))


def mark_legend(label: str) -> Line2D:
    return Line2D([], [], label=label, color="0.3", linestyle="", **panel.mark_of("ufate-dst"))


def chord_legend() -> Line2D:
    return Line2D([], [], label="Chord to the constant", color="0.3", **panel.CHORD)


def method_legend(
    points: pd.DataFrame, extra: Iterable[Artist], names: Mapping[str, str]
) -> list[Artist]:
    """Our methods, then a user's. `extra` explains their marks, so it is left out without them."""
    protocols = points.groupby("method")["protocol"].first()
    our_methods = [method for method in STYLES if method in protocols]
    users_methods = [method for method in protocols.index if method not in STYLES]
    handles: list[Artist] = []
    for method in our_methods + users_methods:
        line = panel.legend_line(method, names, protocols.index)
        if protocols[method] != "held-out":
            line.set_label(f"{line.get_label()}, {protocols[method]}")
        handles.append(line)
    if handles:
        handles.extend(extra)
    n_seeds = points["seed"].nunique()
    if n_seeds > 1:
        handles.append(panel.band_legend(f"Range over {n_seeds} seeds", "ufate-dst"))
    return handles
