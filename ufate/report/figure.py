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
from ufate.report.style import STYLES
from ufate.report.words import words_of
from ufate.results.study import StudyResult


def draw_tradeoffs(figure: Figure, studies: Mapping[str, StudyResult], look: Look) -> None:
    """Each trained model is a mark, and the regions are shaded."""
    marks = [trained_points(study, look.methods) for study in studies.values()]
    views = [
        panel.View.of(list(study.curves.values()), own["utility"])
        for study, own in zip(studies.values(), marks, strict=True)
    ]
    every = pd.concat(marks)
    extra = method_legend(every, [mark_legend("Measured: one model"), chord_legend()], look.names)
    legend = panel.limits_legend(extra, look.names, lst=any(view.has_lst for view in views))
    rows = lay_out(figure, [row_of(*each) for each in studies.items()], legend, look)
    for row, study, view, own in zip(rows, studies.values(), views, marks, strict=True):
        for notion, (ax,) in row.items():
            curves = study.curves[notion]
            draw_methods(ax, curves, own[own["notion"] == notion], set(every["method"]))
            look.limited(view).apply(ax, curves["lst"])
            look.frame(ax)


def plot_tradeoff(tradeoff: Curve, ax: Axes | None) -> Axes:
    ax = ax or pyplot.subplots()[1]
    floor, line, words = tradeoff.resolved_from, panel.line_of(tradeoff.method), words_of(tradeoff)
    right = max(1.06 * tradeoff.vertices[0, -1], 0.05, ax.get_xlim()[1] / 100 if ax.lines else 0)
    line["label"] += ", with a pointwise 95% band"
    panel.draw_curve(ax, tradeoff, line, floor, max(right, 1))
    name = None if ax.patches else "Within noise"
    ax.axvspan(0, 100 * floor, label=name, zorder=0, **panel.UNRESOLVED)
    panel.label(ax, words, right)
    ax.set(title=title_of_notion(words.notion.name), ylabel=words.utility_axis)
    ax.yaxis.set_inverted(words.is_error)
    ax.legend()
    return ax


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
    """One notion's limits, and the curves and marks of the figure's methods, which are `among`."""
    drawn = {name: own for name, own in curves.items() if name in {*panel.TIGHT, *among}}
    extent = max([extent, *marks["unfairness"]])
    panel.draw_limits(ax, drawn, extent, among, shaded=shaded, zoomed=zoomed)
    words = words_of(curves["dst"])
    for method, own in marks.groupby("method"):
        colour = panel.line_of(str(method), among)["color"]
        panel.draw_points(ax, own, words, color=colour, **panel.mark_of(str(method), among))


def row_of(name: str, study: StudyResult) -> Row:
    title = [
        f"{name}: {scope.scored_rows(study)}".removeprefix(": "),
        scope.setup(study.setup),
    ]
    return Row(". ".join(filter(None, title)), " ".join(scope.coverage(study)), list(study.curves))


def mark_legend(label: str) -> Line2D:
    return Line2D([], [], label=label, color="0.3", linestyle="", **panel.mark_of("ufate-dst"))


def chord_legend() -> Line2D:
    return Line2D([], [], label="Chord to the constant", color="0.3", **panel.CHORD)


def method_legend(
    points: pd.DataFrame, extra: Iterable[Artist], names: Mapping[str, str]
) -> list[Artist]:
    protocols = points.groupby("method")["protocol"].first()
    handles: list[Artist] = []
    for method in dict.fromkeys(name for name in [*STYLES, *protocols.index] if name in protocols):
        line = panel.legend_line(method, names, protocols.index)
        if protocols[method] != "held-out":
            line.set_label(f"{line.get_label()}, {protocols[method]}")
        handles.append(line)
    handles += extra if handles else []
    if (seeds := points["seed"].nunique()) > 1:
        handles.append(panel.band_legend(f"Range over {seeds} seeds", "ufate-dst"))
    return handles
