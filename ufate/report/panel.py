"""One notion's panel of utility against unfairness, on matplotlib axes."""

from collections.abc import Collection, Iterable, Mapping
from typing import Any

import numpy as np
import pandas as pd
from matplotlib import pyplot
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from matplotlib.patches import Patch

from ufate.frontier.curve import Curve
from ufate.metrics.definitions import NOTIONS
from ufate.report.style import BANDS, REGIONS, method_style
from ufate.report.words import Words, words_of

TIGHT = ("lst", "dst")
UNRESOLVED: dict[str, Any] = {"facecolor": "white", "edgecolor": "0.6", "hatch": "//////", "lw": 0}
CONSTANT: dict[str, Any] = {"color": "0.3", "linestyle": (0, (1, 2)), "linewidth": 0.9}
CHORD: dict[str, Any] = {"linestyle": "-", "linewidth": 0.6, "alpha": 0.35}


def line_of(method: str, among: Iterable[str] = ()) -> dict[str, Any]:
    name, colour, dashes, _ = method_style(method, among)
    width = 1.5 if method in TIGHT else 1.0
    return {"label": name, "color": colour, "linestyle": dashes, "linewidth": width}


def mark_of(method: str, among: Iterable[str] = ()) -> dict[str, Any]:
    shape = method_style(method, among)[3]
    size = 9 if shape == "*" else 4.4
    return {"marker": shape, "markersize": size, "markeredgecolor": "white", "markeredgewidth": 0.4}


def draw_limits(
    ax: Axes, curves: Mapping[str, Curve], extent: float, *, shaded: bool, among: Collection[str]
) -> None:
    """One notion's regions and curves, as far to the right as the unfairness `extent`."""
    dst, lst, words = curves["dst"], curves["lst"], words_of(curves["dst"])
    floor = dst.resolved_from
    right = 1.05 * max(extent, dst.best.unfairness, lst.best.unfairness, 1.5 * floor, 0.01)
    grid = np.unique([*dst.vertices[0], *lst.vertices[0], right])
    far = 10 * np.abs(dst.utility.payoffs).max()
    edges = words.factor * np.array(
        [0 * grid - far, dst.height_at(grid), lst.height_at(grid), 0 * grid + far]
    )
    for low, high, (_, colour) in zip(edges, edges[1:], REGIONS.values(), strict=False):
        ax.fill_between(100 * grid, low, high, color=colour if shaded else "none", linewidth=0)
    ax.axvspan(0, 100 * floor, **UNRESOLVED)
    for method, curve in curves.items():
        line = line_of(method, among)
        if method in TIGHT:
            _draw_curve(ax, curve, line, floor if method == "dst" else 0, right)
        elif line["linestyle"]:
            # Left of its first corner a method's curve only mixes in the constant decision.
            corner = _first_corner(curve)
            ends = np.array([0, corner])
            ax.plot(100 * ends, words.factor * curve.height_at(ends), color=line["color"], **CHORD)
            _draw_curve(ax, curve, line, corner, right)
    ax.axhline(words.factor * dst.costs.trivial, **CONSTANT)
    _label(ax, words, right)


def draw_points(ax: Axes, points: pd.DataFrame, factor: float, **style: Any) -> None:
    x, y = 100 * points["unfairness"], factor * points["utility"]
    ax.plot(x, y, linestyle="", clip_on=False, zorder=5, in_layout=False, **style)


def limits_legend(extra: Iterable[Artist] = (), *, shaded: bool = True) -> list[Artist]:
    regions = [
        Patch(label=name, facecolor=fill, edgecolor="0.6") for name, fill in REGIONS.values()
    ]
    return [
        *(Line2D([], [], **line_of(method)) for method in TIGHT),
        band_legend("Pointwise 95% band", "dst"),
        Line2D([], [], label="A constant decision", **CONSTANT),
        *extra,
        *(regions if shaded else []),
        Patch(label="Unresolved: within noise", **UNRESOLVED),
    ]


def band_legend(label: str, method: str) -> Patch:
    return Patch(label=label, linewidth=0, **_band_style(method, line_of(method)["color"]))


def plot_tradeoff(tradeoff: Curve, ax: Axes | None) -> Axes:
    ax = ax or pyplot.subplots()[1]
    floor, line = tradeoff.resolved_from, line_of(tradeoff.method)
    right = max(1.06 * tradeoff.vertices[0, -1], 0.05, ax.get_xlim()[1] / 100 if ax.lines else 0)
    line["label"] += ", with a pointwise 95% band"
    _draw_curve(ax, tradeoff, line, floor, 1)
    ax.axvspan(0, 100 * floor, label=None if ax.patches else "Unresolved", zorder=0, **UNRESOLVED)
    _label(ax, words := words_of(tradeoff), right)
    ax.set_ylabel(words.utility_axis)
    ax.legend()
    return ax


def _first_corner(curve: Curve) -> float:
    knots, heights = curve.vertices[:2]
    if len(knots) < 2 or heights[0] >= heights[-1]:
        return 0.0
    on_chord = np.isclose(
        (heights - heights[0]) * knots[1], (heights[1] - heights[0]) * knots, 1e-6, 0
    )
    return float(knots[on_chord].max())


def _draw_curve(ax: Axes, curve: Curve, line: dict[str, Any], left: float, right: float) -> None:
    knots, *lines = curve.vertices
    grid = np.union1d(knots.clip(left, right), [left, right])
    height, low, high = (words_of(curve).factor * np.interp(grid, knots, each) for each in lines)
    ax.fill_between(100 * grid, low, high, linewidth=0, **_band_style(curve.method, line["color"]))
    ax.plot(100 * grid, height, **line)


def _band_style(method: str, colour: str) -> dict[str, Any]:
    return {"color": BANDS[method]} if method in BANDS else {"color": colour, "alpha": 0.2}


def _label(ax: Axes, words: Words, right: float) -> None:
    title = f"{words.title} ({NOTIONS[words.notion.name].abbreviation})"
    ax.set(title=title, xlabel=words.gap_axis, xlim=(0, 100 * right))
    if words.is_ratio:
        ax.xaxis.set_major_formatter(lambda value, _: words.gap_tick(value / 100))
