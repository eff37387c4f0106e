"""Figures with a row of panels for each task: the trade-off figure, and the paper's Figure 3."""

import re
import textwrap
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import matplotlib
import pandas as pd
import seaborn as sns
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.font_manager import fontManager
from matplotlib.lines import Line2D

from ufate import storage
from ufate.metrics.definitions import NOTIONS
from ufate.report import panel
from ufate.report.style import STYLES
from ufate.report.words import words_of, words_of_result
from ufate.results.study import StudyResult

CJK_FONTS = "CJK|Source Han|WenQuanYi|Droid Sans Fallback|Hiragino|PingFang|YaHei|Malgun|Yu Gothic"
LOOK = {
    **sns.axes_style("ticks"),
    **sns.plotting_context("paper", 1.05),
    "hatch.linewidth": 0.5,
    "pdf.fonttype": 42,  # journals refuse Type 3 fonts
    "text.parse_math": False,  # a name with two dollar signs stays text
}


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
    figure: Figure,
    studies: Mapping[str, StudyResult],
    *,
    runs: bool,
    methods: Collection[str] | None = None,
) -> None:
    """With `runs`, each trained model is a mark and the regions are shaded. Else each λ is."""
    titles = [title_of(name, study) for name, study in studies.items()]
    every = pd.concat(trained_points(study, methods) for study in studies.values())
    notions = {notion for study in studies.values() for notion in study.curves}
    legend = panel.limits_legend(method_legend(every, runs=runs), shaded=runs)
    rows = lay_out(figure, titles, notions, legend)
    for row, study in zip(rows, studies.values(), strict=True):
        for notion, ax in row.items():
            draw_methods(ax, study, notion, every, runs=runs, shaded=runs)
        span(row, study, trained_points(study, methods)["utility"])


def trained_points(study: StudyResult, methods: Collection[str] | None) -> pd.DataFrame:
    points = study.tables["points"].query("method != 'dst'")
    return points if methods is None else points[points["method"].isin(methods)]


def draw_methods(
    ax: Axes,
    study: StudyResult,
    notion: str,
    every: pd.DataFrame,
    *,
    runs: bool,
    shaded: bool,
    extent: float = 0,
) -> None:
    """The limits, and the curves of the methods that have points. `every` is the whole figure's."""
    among, curves = set(every["method"]), study.curves[notion]
    points = trained_points(study, among).query("notion == @notion")
    drawn = {name: own for name, own in curves.items() if name in {*panel.TIGHT, *among}}
    panel.draw_limits(ax, drawn, max([extent, *points["unfairness"]]), shaded=shaded, among=among)
    factor = words_of(curves["dst"]).factor
    for method, own in points.groupby("method"):
        marks = own if runs else own.groupby("lam")[["unfairness", "utility"]].mean()
        colour = panel.line_of(str(method), among)["color"]
        panel.draw_points(ax, marks, factor, color=colour, **panel.mark_of(str(method), among))


def frame(figure: Figure, xlim: Any, ylim: Any, size: Any) -> None:
    """A user's own limits for every panel, and size."""
    if size:
        figure.set_size_inches(*size)
    for ax in figure.axes if xlim or ylim else []:
        ax.set(xlim=xlim, ylim=ylim)
        for line in ax.lines:
            line.set_clip_on(True)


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
    return rows


def span(row: Mapping[str, Axes], study: StudyResult, models: Iterable[float]) -> None:
    """The panels share one axis, which holds both limits, the constant decision and the models."""
    heights, words = list(models), words_of_result(study)
    for curves in study.curves.values():
        heights += [*curves["dst"].vertices[1], curves["lst"].height_at(1)]
    room = max(max(heights) - min(heights), 0.02 * words.utility.scale)
    ends = words.factor * (min(heights) - 0.04 * room), words.factor * (max(heights) + 0.07 * room)
    next(iter(row.values())).set(ylabel=words.utility_axis, ylim=ends)


def method_legend(points: pd.DataFrame, *, runs: bool) -> list[Artist]:
    protocols = points.groupby("method")["protocol"].first()
    handles: list[Artist] = []
    for method in dict.fromkeys(name for name in [*STYLES, *protocols.index] if name in protocols):
        line = panel.line_of(method, protocols.index)
        if protocols[method] != "held-out" or method.startswith("ufate"):
            line["label"] += f", {protocols[method]}"
        handles.append(Line2D([], [], **line, **panel.mark_of(method, protocols.index)))
    if handles:
        measured = "Measured: one model" if runs else "Measured: one λ"
        mark = panel.mark_of("ufate-dst")
        handles.append(Line2D([], [], label=measured, color="0.3", linestyle="", **mark))
        handles.append(Line2D([], [], label="Chord to the constant", color="0.3", **panel.CHORD))
    if (seeds := points["seed"].nunique()) > 1:
        handles.append(panel.band_legend(f"Range over {seeds} seeds", "ufate-dst"))
    return handles
