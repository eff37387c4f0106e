"""Figures with a row of panels for each task, such as the trade-off figure."""

import re
import textwrap
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import matplotlib
import pandas as pd
from matplotlib import pyplot
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.font_manager import fontManager
from matplotlib.lines import Line2D

from ufate import storage
from ufate.frontier.curve import Curve
from ufate.metrics.definitions import NOTIONS
from ufate.report import panel
from ufate.report.style import STYLES
from ufate.report.words import words_of
from ufate.results.study import StudyResult

CJK_FONTS = "CJK|Source Han|WenQuanYi|Droid Sans Fallback|Hiragino|PingFang|YaHei|Malgun|Yu Gothic"
LOOK = panel.LOOK | {"pdf.fonttype": 42}  # journals refuse Type 3 fonts


@contextmanager
def drawing(paths: Iterable[Path], dpi: int) -> Iterator[Figure]:
    """An empty figure, which is saved to each path once it is drawn."""
    # Matplotlib takes each glyph from the first of these that has it.
    cjk = sorted({font.name for font in fontManager.ttflist if re.search(CJK_FONTS, font.name)})
    with matplotlib.rc_context(LOOK | {"font.family": ["sans-serif", *cjk[:3]]}):
        figure = Figure(layout="constrained")
        yield figure
        for path in paths:
            with storage.atomic_write(path) as partial:
                figure.savefig(partial, dpi=dpi)
            figure.set_layout_engine("none")  # it would take as long again for each file


def draw_tradeoffs(
    figure: Figure, studies: Mapping[str, StudyResult], methods: Collection[str] | None = None
) -> None:
    """Each trained model is a mark, and the regions are shaded."""
    titles = [title_of(name, study) for name, study in studies.items()]
    marks = [trained_points(study, methods) for study in studies.values()]
    notions = {notion for study in studies.values() for notion in study.curves}
    views = [
        panel.View.of(list(study.curves.values()), own["utility"])
        for study, own in zip(studies.values(), marks, strict=True)
    ]
    chord = Line2D([], [], label="Chord to the constant", color="0.3", **panel.CHORD)
    extra = method_legend(every := pd.concat(marks), [mark_legend("Measured: one model"), chord])
    legend = panel.limits_legend(extra, lst=any(view.has_lst for view in views))
    rows = lay_out(figure, titles, notions, legend)
    for row, study, view, own in zip(rows, studies.values(), views, marks, strict=True):
        for notion, ax in row.items():
            curves = study.curves[notion]
            draw_methods(ax, curves, own[own["notion"] == notion], set(every["method"]))
            view.apply(ax, curves["lst"])


def plot_tradeoff(tradeoff: Curve, ax: Axes | None) -> Axes:
    ax = ax or pyplot.subplots()[1]
    floor, line, words = tradeoff.resolved_from, panel.line_of(tradeoff.method), words_of(tradeoff)
    right = max(1.06 * tradeoff.vertices[0, -1], 0.05, ax.get_xlim()[1] / 100 if ax.lines else 0)
    line["label"] += ", with a pointwise 95% band"
    panel.draw_curve(ax, tradeoff, line, floor, max(right, 1))
    name = None if ax.patches else "Within noise"
    ax.axvspan(0, 100 * floor, label=name, zorder=0, **panel.UNRESOLVED)
    panel.label(ax, words, right)
    ax.set(title=_title(words.notion.name), ylabel=words.utility_axis)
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


def frame(figure: Figure, xlim: Any, ylim: Any, size: Any) -> None:
    """A user's own limits for every panel, and size."""
    if size:
        figure.set_size_inches(*size)
    for ax in figure.axes if xlim or ylim else []:
        ax.set(xlim=xlim, ylim=ylim)
        panel.clip_marks(ax)


def title_of(name: str, study: StudyResult) -> str:
    """A reduced run says so."""
    reduced = study.provenance["settings"].get("reduced")
    kind = "test rows" if study.scored_on == "test" else "rows"
    rows = f"{study.tables['costs']['scored_rows'].iloc[0]:,} {kind}"
    return f"{name}: {rows}".removeprefix(": ") + (f". Reduced run: {reduced}" if reduced else "")


def lay_out(
    figure: Figure, titles: Sequence[str], notions: Iterable[str], legend: Sequence[Artist]
) -> list[dict[str, Axes]]:
    """A titled row of panels for each title, with one legend below them all."""
    shown = [notion for notion in NOTIONS if notion in set(notions)]
    width, columns = 1.2 + 3 * max(len(shown), 2), 5 if len(shown) > 2 else 3
    legend_height = 0.15 + 0.2 * -(-len(legend) // columns)
    figure.set_size_inches(width, 3.9 * len(titles) + legend_height)
    heights = [3.9] * len(titles) + [legend_height]
    *parts, below = figure.subfigures(len(heights), squeeze=False, height_ratios=heights).flat
    below.legend(handles=legend, loc="center", ncols=columns, frameon=False, columnspacing=1.4)
    rows = []
    for part, title in zip(parts, titles, strict=True):
        part.suptitle(textwrap.fill(title, int(11 * width)), fontsize=10.5)
        panels = part.subplots(1, len(shown), sharey=True, squeeze=False)[0]
        rows.append(dict(zip(shown, panels, strict=True)))
        for notion, ax in rows[-1].items():
            ax.set_title(_title(notion))
    return rows


def _title(notion: str) -> str:
    return f"{NOTIONS[notion].title} ({NOTIONS[notion].abbreviation})"


def mark_legend(label: str) -> Line2D:
    return Line2D([], [], label=label, color="0.3", linestyle="", **panel.mark_of("ufate-dst"))


def method_legend(points: pd.DataFrame, extra: Iterable[Artist]) -> list[Artist]:
    protocols = points.groupby("method")["protocol"].first()
    handles: list[Artist] = []
    for method in dict.fromkeys(name for name in [*STYLES, *protocols.index] if name in protocols):
        line = panel.line_of(method, protocols.index)
        if protocols[method] != "held-out" or method.startswith("ufate"):
            line["label"] += f", {protocols[method]}"
        handles.append(Line2D([], [], **line, **panel.mark_of(method, protocols.index)))
    handles += extra if handles else []
    if (seeds := points["seed"].nunique()) > 1:
        handles.append(panel.band_legend(f"Range over {seeds} seeds", "ufate-dst"))
    return handles
