"""Figures with a row of planes for each task: the trade-off figure, and the paper's Figure 3."""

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
from matplotlib.lines import Line2D

from ufate.core import NOTIONS, storage
from ufate.report import panel
from ufate.report.style import STYLES
from ufate.study import Study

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
    with matplotlib.rc_context(LOOK):
        figure = Figure(layout="constrained")
        yield figure
        for path in paths:
            with storage.atomic_write(path) as partial:
                figure.savefig(partial, dpi=dpi)


def draw_tradeoffs(figure: Figure, studies: Mapping[str, Study], *, runs: bool) -> None:
    """With `runs`, each trained model is a mark and the regions are shaded."""
    tasks = {name: study.tables for name, study in studies.items()}
    titles = [title_of(name, tables["costs"]) for name, tables in tasks.items()]
    everything = pd.concat([tables["points"] for tables in tasks.values()])
    rows = lay_out(figure, titles, set(everything["notion"]), _legend(everything, runs))
    for row, tables in zip(rows, tasks.values(), strict=True):
        for notion, ax in row.items():
            points, curves, costs = (
                tables[name][tables[name]["notion"] == notion]
                for name in ("points", "curves", "costs")
            )
            reach = max(points["unfairness"].max(), costs["best_unfairness"].max())
            panel.draw_plane(ax, curves, costs, reach, shaded=runs)
            for method, own in points[points["method"] != "dst"].groupby("method"):
                line = panel.line_of(str(method))
                if runs or not line["linestyle"]:
                    panel.draw_points(ax, own, color=line["color"], **panel.mark_of(str(method)))
        span(row, min(tables[name]["accuracy"].min() for name in ("points", "curves")))


def title_of(name: str, costs: pd.DataFrame) -> str:
    """A reduced run says so."""
    reduced = costs["reduced"].fillna("").iloc[0] if "reduced" in costs else ""
    note = f". Reduced run: {reduced}" if reduced else ""
    return f"{name}: {costs['test_rows'].iloc[0]:,} test rows{note}".removeprefix(": ")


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


def span(row: Mapping[str, Axes], lowest: float) -> None:
    room = max(1 - lowest, 0.02)
    limits = 100 * lowest - 4 * room, 100 + 7 * room
    next(iter(row.values())).set(ylabel="Accuracy (%)", ylim=limits)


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
