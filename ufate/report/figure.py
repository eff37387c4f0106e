"""Figures with a row of planes for each task: the trade-off figure, and the paper's Figure 3."""

import re
import textwrap
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path

import matplotlib
import pandas as pd
import seaborn as sns
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.font_manager import fontManager
from matplotlib.lines import Line2D

from ufate.core import NOTIONS, storage
from ufate.report import panel
from ufate.report.style import STYLES
from ufate.study import Study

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


def draw_tradeoffs(figure: Figure, studies: Mapping[str, Study], *, runs: bool) -> None:
    """With `runs`, each trained model is a mark and the regions are shaded."""
    titles = [title_of(name, study) for name, study in studies.items()]
    everything = pd.concat([study.tables["points"] for study in studies.values()])
    rows = lay_out(figure, titles, set(everything["notion"]), _legend(everything, runs))
    for row, study in zip(rows, studies.values(), strict=True):
        trained = study.tables["points"].query("method != 'dst'")
        for notion, ax in row.items():
            points, curves = trained[trained["notion"] == notion], study.curves[notion]
            panel.draw_plane(ax, curves, max([0, *points["unfairness"]]), shaded=runs)
            for method, own in points.groupby("method"):
                line, factor = panel.line_of(str(method)), panel.words_of(curves["dst"]).factor
                if runs or not line["linestyle"]:
                    panel.draw_points(
                        ax, own, factor, color=line["color"], **panel.mark_of(str(method))
                    )
        span(row, study, trained["utility"])


def title_of(name: str, study: Study) -> str:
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


def span(row: Mapping[str, Axes], study: Study, models: Iterable[float]) -> None:
    """The panels share one axis, which holds both limits, the constant decision and the models."""
    heights = [*models, *(each for dst in study.dst.values() for each in dst.vertices[1])]
    heights += [lst.height_at(1) for lst in study.lst.values()]
    words = panel.words_of(next(iter(study.lst.values())))
    room = max(max(heights) - min(heights), 0.02 * words.utility.scale)
    ends = words.factor * (min(heights) - 0.04 * room), words.factor * (max(heights) + 0.07 * room)
    next(iter(row.values())).set(ylabel=words.utility_axis, ylim=ends)


def _legend(points: pd.DataFrame, runs: bool) -> list[Artist]:
    protocols = points[points["method"] != "dst"].groupby("method")["protocol"].first()
    handles: list[Artist] = []
    for method in dict.fromkeys(name for name in [*STYLES, *protocols.index] if name in protocols):
        line = panel.line_of(method)
        if protocols[method] != "held-out" or method.startswith("ufate"):
            line["label"] += f", {protocols[method]}"
        marked = runs or not line["linestyle"]
        handles.append(Line2D([], [], **line, **(panel.mark_of(method) if marked else {})))
    if (seeds := points["seed"].nunique()) > 1:
        handles.append(panel.band_legend(f"Range over {seeds} seeds", "ufate-dst"))
    return panel.plane_legend(handles, shaded=runs)
