"""A figure's panels, titles and legend, at the size that a user asks for."""

import re
import textwrap
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

import matplotlib
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure, SubFigure
from matplotlib.font_manager import fontManager

from ufate import storage
from ufate.metrics.definitions import NOTIONS
from ufate.report import panel

CJK_FONTS = "CJK|Source Han|WenQuanYi|Droid Sans Fallback|Hiragino|PingFang|YaHei|Malgun|Yu Gothic"
# Sizes are in inches.
PANEL_WIDTH, PANEL_HEIGHT = 3, 3.4
NARROW = 5  # a narrower figure gets small type, and its panels stand below each other
TALLEST_ROW = 7  # so that it fits a page, with the legend and a caption
PRINT: dict[str, Any] = {"pdf.fonttype": 42}  # journals refuse Type 3 fonts
SMALL_PRINT = {
    "font.size": 7.5,
    "axes.titlesize": 7.5,
    "axes.linewidth": 0.7,
    "axes.titlepad": 3,
    "axes.labelpad": 2,
    "xtick.labelsize": 6.5,
    "ytick.labelsize": 6.5,
    "legend.fontsize": 6.5,
    "legend.handletextpad": 0.5,
    "legend.labelspacing": 0.3,
    "legend.borderpad": 0,
}
LEGEND: dict[str, Any] = {"loc": "center", "frameon": False, "columnspacing": 1}


@dataclass(frozen=True)
class Look:
    """The config's `plot`."""

    dpi: int = 200
    methods: Collection[str] | None = None
    notions: Collection[str] | None = None
    names: Mapping[str, str] = field(default_factory=dict)
    title: bool = True
    xlim: tuple[float, float] | None = None
    ylim: tuple[float, float] | None = None
    size: Sequence[float | None] | None = None

    @property
    def is_narrow(self) -> bool:
        width = self.size[0] if self.size else None
        if not width:
            return False
        return width < NARROW

    def limited(self, view: panel.View) -> panel.View:
        return view._replace(ends=self.ylim) if self.ylim else view

    def frame(self, ax: Axes) -> None:
        if self.xlim or self.ylim:
            ax.set(xlim=self.xlim)
            panel.clip_marks(ax)


class Row(NamedTuple):
    """One task's panels."""

    title: str
    note: str  # says which groups the gaps cover. It is shown even without the title
    notions: Sequence[str]


@contextmanager
def drawing(paths: Iterable[Path], look: Look) -> Iterator[Figure]:
    """An empty figure, which is saved to each path once it is drawn."""
    # Matplotlib takes each glyph from the first of these that has it.
    cjk = sorted({font.name for font in fontManager.ttflist if re.search(CJK_FONTS, font.name)})
    settings = panel.LOOK | PRINT | {"font.family": ["sans-serif", *cjk[:3]]}
    if look.is_narrow:
        settings |= SMALL_PRINT
    with matplotlib.rc_context(settings):
        figure = Figure(layout="constrained")
        yield figure
        if look.size:
            _wrap_labels(figure)
        for path in paths:
            with storage.atomic_write(path) as partial:
                figure.savefig(partial, dpi=look.dpi)
            figure.set_layout_engine("none")  # or the slow layout would run again for each file


def lay_out(
    figure: Figure,
    rows: Sequence[Row],
    legend: Sequence[Artist],
    look: Look,
    heights: Sequence[float] = (1,),
) -> list[dict[str, list[Axes]]]:
    """For each row and notion, a stack of panels of these relative `heights`, over one legend."""
    notions = _notions_shown(rows, look)
    width, height = look.size or (None, None)
    if not width:
        width = 1.2 + PANEL_WIDTH * max(len(notions), 2)
    is_portrait = not height or height > width
    is_stacked = look.is_narrow and is_portrait
    grid = [[notion] for notion in notions] if is_stacked else [notions]

    figure.set_size_inches(width, 1)
    legend_columns, legend_height = _fit_legend(figure, legend)
    titles = [_wrapped(row.title if look.title else "", width, 1.05) for row in rows]
    notes = [_wrapped(row.note, width, 0.85) for row in rows]
    text_heights = [
        _height_of(title) + _height_of(note) for title, note in zip(titles, notes, strict=True)
    ]
    if height:
        panels_height = max(height - legend_height - sum(text_heights), height / 3) / len(rows)
    else:
        panels_height = min(len(grid) * sum(heights) * min(PANEL_HEIGHT, 0.58 * width), TALLEST_ROW)
    ratios = [panels_height + text_height for text_height in text_heights]
    ratios.append(legend_height)
    figure.set_size_inches(width, height or sum(ratios))
    *subfigures, footer = figure.subfigures(len(ratios), squeeze=False, height_ratios=ratios).flat
    footer.legend(handles=legend, ncols=legend_columns, **LEGEND)

    panels = []
    for subfigure, title, note in zip(subfigures, titles, notes, strict=True):
        if title:
            subfigure.suptitle(title, fontsize=1.05 * matplotlib.rcParams["font.size"])
        if note:
            subfigure.supxlabel(note, fontsize=panel.NOTE_SIZE)
        panels.append(_add_panels(subfigure, grid, heights, look))
    return panels


def _notions_shown(rows: Sequence[Row], look: Look) -> list[str]:
    available = {notion for row in rows for notion in row.notions}
    wanted = look.notions or NOTIONS
    return [notion for notion in NOTIONS if notion in available and notion in wanted]


def _add_panels(
    subfigure: SubFigure, grid: list[list[str]], heights: Sequence[float], look: Look
) -> dict[str, list[Axes]]:
    """A stack of panels for each notion. `grid` lists the notions that stand side by side."""
    stacks: dict[str, list[Axes]] = {}
    places = subfigure.add_gridspec(len(grid), 1)
    for index, notions in enumerate(grid):
        cells = places[index].subgridspec(len(heights), len(notions), height_ratios=heights)
        axes = cells.subplots(sharex="col", sharey="row", squeeze=False)
        stacks.update(zip(notions, axes.T.tolist(), strict=True))
    for notion, stack in stacks.items():
        crowded = look.is_narrow and len(grid[0]) > 1
        stack[0].set_title(NOTIONS[notion].abbreviation if crowded else title_of_notion(notion))
    return stacks


def title_of_notion(notion: str) -> str:
    return f"{NOTIONS[notion].title} ({NOTIONS[notion].abbreviation})"


def _fit_legend(figure: Figure, handles: Sequence[Artist]) -> tuple[int, float]:
    """The most columns that fit the figure's width, and its height with those, in inches."""
    for columns in range(min(len(handles), 6), 0, -1):
        trial = figure.legend(handles=handles, ncols=columns, **LEGEND)
        box = trial.get_window_extent()
        trial.remove()
        if box.width < figure.bbox.width:
            break
    return columns, box.height / figure.dpi + 0.05


def _wrap_labels(figure: Figure) -> None:
    """Wrap the axis labels and the notes, so that none is longer than the side of its panel."""
    figure.draw_without_rendering()
    usual_size = matplotlib.rcParams["font.size"]
    for ax in figure.axes:
        width, height = ax.bbox.width / figure.dpi, ax.bbox.height / figure.dpi
        notes = [text for text in ax.texts if text.get_gid() == panel.NOTE]
        for text in (ax.xaxis.label, ax.yaxis.label, *notes):
            room = height if text is ax.yaxis.label else width
            relative_size = float(text.get_fontsize()) / usual_size
            text.set_text(_wrapped(text.get_text(), room, relative_size))


def _wrapped(text: str, width: float, relative_size: float) -> str:
    """To `width` inches. A letter's width is about 0.56 of its font size."""
    letter_width = 0.56 * relative_size * matplotlib.rcParams["font.size"] / 72
    return textwrap.fill(text, max(int(width / letter_width), 1), break_long_words=False)


def _height_of(text: str) -> float:
    return len(text.splitlines()) * 1.3 * matplotlib.rcParams["font.size"] / 72
