"""One notion's panel of utility against unfairness. The page and the figures both draw this."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from matplotlib.patches import Patch

from ufate.frontier.curve import Curve
from ufate.metrics.notion import FOUR_FIFTHS
from ufate.metrics.units import ENDS, Row
from ufate.report.style import BANDS, REGIONS, method_name, method_style
from ufate.report.words import Words, words_of

TIGHT = ("lst", "dst")  # the limits, as opposed to trained methods
UNRESOLVED: dict[str, Any] = {"facecolor": "white", "edgecolor": "0.6", "hatch": "//////", "lw": 0}
CONSTANT: dict[str, Any] = {"color": "0.3", "linestyle": (0, (1, 2)), "linewidth": 0.9}
CHORD: dict[str, Any] = {"linestyle": "-", "linewidth": 0.6, "alpha": 0.35}
EDGE: dict[str, Any] = {"linestyle": (0, (1, 1.5)), "linewidth": 0.8}
MODEL: dict[str, Any] = {"color": "#1b1b1b", "marker": "o", "markersize": 4.4}
NOTE = "note"  # the gid of a note within a panel
NOTE_SIZE = "small"
RANGE_OVER_SEEDS = "range-over-seeds"  # the gid of a trained method's band
FEW = 8  # up to this many models get their intervals drawn
CROWDED = 40  # more models than this get smaller marks
LOOK: Any = {
    "font.size": 10,
    "axes.titlesize": 10,
    "axes.edgecolor": "0.15",
    "axes.linewidth": 1,
    "hatch.linewidth": 0.5,
    "xtick.labelsize": 9.2,
    "ytick.labelsize": 9.2,
    "legend.fontsize": 9.2,
    "text.parse_math": False,  # a name with two dollar signs stays text
}


def line_of(method: str, among: Iterable[str] = ()) -> dict[str, Any]:
    style = method_style(method, among)
    return {
        "label": style.name,
        "color": style.colour,
        "linestyle": style.linestyle,
        "linewidth": 1.5 if method in TIGHT else 1.0,
    }


def mark_of(method: str, among: Iterable[str] = ()) -> dict[str, Any]:
    shape = method_style(method, among).marker
    size = 9 if shape == "*" else 4.4
    return {"marker": shape, "markersize": size, "markeredgecolor": "white", "markeredgewidth": 0.4}


def draw_limits(
    ax: Axes,
    curves: Mapping[str, Curve],
    extent: float,
    among: Collection[str],
    *,
    shaded: bool = True,
    zoomed: bool = False,
) -> None:
    """One notion's regions and curves, as far to the right as the unfairness `extent`.

    In a `zoomed` panel a limit's band would fill the view, so only its edges are drawn.
    """
    words = words_of(curves["lst"])
    floor = floor_of(curves)
    gaps_in_view = [extent, 1.5 * floor, 0.01]
    if words.has_four_fifths:
        gaps_in_view.append(1.2 * FOUR_FIFTHS)
    gaps_in_view += [curves[name].best.unfairness for name in TIGHT if name in curves]
    right = 1.05 * max(gaps_in_view)
    if shaded:
        _shade_regions(ax, curves, right, words)
    ax.axvspan(0, 100 * floor, **UNRESOLVED)
    for method, curve in curves.items():
        line = line_of(method, among) | {"gid": f"curve-{method}"}
        if method in TIGHT:
            left = floor if method == "dst" else 0
            draw_curve(ax, curve, line, left, right, edges=zoomed)
        elif line["linestyle"]:
            # Left of its first corner a method's curve only mixes in the constant decision.
            corner = first_corner(curve)
            if not zoomed:
                ends = np.array([0, corner])
                chord = words.shown(curve.height_at(ends))
                ax.plot(100 * ends, chord, color=line["color"], **CHORD)
            draw_curve(ax, curve, line, corner, right)
    ax.axhline(words.shown(curves["lst"].costs.trivial), gid="constant", **CONSTANT)
    label(ax, words, right)


def _shade_regions(ax: Axes, curves: Mapping[str, Curve], right: float, words: Words) -> None:
    limits = [curves[name] for name in TIGHT if name in curves]
    grid = _grid(np.concatenate([limit.vertices[0] for limit in limits]), 0, right, words)
    largest_utilities = [abs(limit.vertices[1]).max() for limit in limits]
    out_of_view = np.full(len(grid), 10 * max(words.utility.scale, *largest_utilities))
    lst = curves["lst"].height_at(grid)

    def shade(region: str, low: Any, high: Any) -> None:
        colour = REGIONS[region].colour
        ax.fill_between(100 * grid, words.shown(low), words.shown(high), color=colour, linewidth=0)

    if "dst" in curves:
        dst = curves["dst"].height_at(grid)
        shade("possible", -out_of_view, dst)
        shade("extra-data", dst, lst)
    shade("impossible", lst, out_of_view)


def floor_of(curves: Mapping[str, Curve]) -> float:
    """The least unfairness that the rows can tell from noise."""
    return curves["dst"].resolved_from if "dst" in curves else 0


def draw_curve(
    ax: Axes, curve: Curve, line: dict[str, Any], left: float, right: float, edges: bool = False
) -> None:
    """A curve with its band, or with only the band's `edges`."""
    words = words_of(curve)
    knots, *utilities = curve.vertices
    grid = _grid(knots, left, right, words)
    height, low, high = (words.shown(np.interp(grid, knots, values)) for values in utilities)
    if edges:
        ax.plot(100 * grid, np.transpose([low, high]), color=line["color"], **EDGE)
    else:
        band = _band_style(curve.method, line["color"])
        ax.fill_between(100 * grid, low, high, linewidth=0, **band)
    ax.plot(100 * grid, height, **line)


def places(points: pd.DataFrame, words: Words) -> np.ndarray:
    return np.column_stack([100 * points["unfairness"], words.shown(points["utility"])])


def draw_points(ax: Axes, points: pd.DataFrame, words: Words, **style: Any) -> None:
    x, y = places(points, words).T
    ax.plot(x, y, linestyle="", clip_on=False, zorder=5, in_layout=False, **style)


def clip_marks(ax: Axes) -> None:
    """Marks may overhang a panel's edge, so one that is out of view would be drawn beside it."""
    for line in ax.lines:
        line.set_clip_on(True)


def draw_models(ax: Axes, models: pd.DataFrame, words: Words) -> None:
    """Audited or pretrained models. A score that was cut at several thresholds is a line."""
    if len(models) <= FEW:
        for model in models.to_dict("records"):
            _draw_intervals(ax, model, words)
    if "threshold" in models and models["threshold"].notna().any():
        thresholded = models.dropna(subset="threshold").sort_values("threshold")
        for _, sweep in thresholded.groupby("column"):
            x, y = places(sweep, words).T
            ax.plot(x, y, color=MODEL["color"], linewidth=0.8, gid="sweep")
    style = MODEL
    if len(models) > CROWDED:
        style = MODEL | {"markersize": 3, "markeredgewidth": 0, "alpha": 0.5}
    draw_points(ax, models, words, **style)


def _draw_intervals(ax: Axes, model: Row, words: Words) -> None:
    """A cross, drawn as one line that NaN breaks in two."""
    x, x_low, x_high = (100 * model[f"unfairness{end}"] for end in ENDS)
    y, y_low, y_high = words.levels(model, "utility")
    xs = [x_low, x_high, np.nan, x, x]
    ys = [y, y, np.nan, y_low, y_high]
    ax.plot(xs, ys, color="0.25", linewidth=0.8, zorder=5)


def label(ax: Axes, words: Words, right: float) -> None:
    ax.set(xlabel=words.gap_axis, xlim=(0, 100 * right))
    if words.is_ratio:
        ax.xaxis.set_major_formatter(lambda value, _: words.gap_tick(value / 100))
    if words.has_four_fifths and right > FOUR_FIFTHS:
        x = 100 * FOUR_FIFTHS
        ax.axvline(x, color="0.3", ls="--", lw=0.8, gid="four-fifths")
        placed: dict[str, Any] = {"transform": ax.get_xaxis_transform(), "rotation_mode": "anchor"}
        ax.text(x, 0.2, "Four fifths", rotation=90, va="top", fontsize=NOTE_SIZE, **placed)


class View(NamedTuple):
    """The range of the utility's axis.

    An LST far above the rest would squeeze the rest into a strip, so it gets a note instead.
    """

    ends: tuple[float, float]  # in the axis's units, from the worst to the best
    has_lst: bool

    @classmethod
    def of(
        cls, limits: Sequence[Mapping[str, Curve]], utilities: Iterable[float], zoomed: bool = False
    ) -> Self:
        """A view of the `utilities` and the DSTs, and of the best constant and the LSTs if near.

        A `zoomed` view may cut off the bands.
        """
        words = words_of(limits[0]["lst"])
        in_view = list(utilities)
        for curves in limits:
            if dst := curves.get("dst"):
                in_view += _end_heights(dst, dst.resolved_from, with_band=not zoomed)
        least_span = 0.02 * words.utility.scale
        span = max(np.ptp(in_view), least_span)

        # How far the view stretches to take in the constant and an LST, in multiples of its span.
        reach_down, reach_up = (0.1, 0.1) if zoomed else (2, 0.5)
        constant = limits[0]["lst"].costs.trivial
        if constant > min(in_view) - reach_down * span:
            in_view.append(constant)
            span = max(np.ptp(in_view), least_span)
        ceiling = max(in_view) + reach_up * span if "dst" in limits[0] else np.inf
        lsts = [_end_heights(curves["lst"], 0, with_band=not zoomed) for curves in limits]
        near_lsts = [heights for heights in lsts if heights[0] <= ceiling]
        for heights in near_lsts:
            in_view += heights

        bottom = words.shown(min(*in_view, max(in_view) - least_span))
        top = words.shown(max(in_view))
        top_margin = 0.06 if len(near_lsts) == len(lsts) else 0.16  # room for the LST's note
        ends = (bottom - 0.14 * (top - bottom), top + top_margin * (top - bottom))
        return cls(ends=ends, has_lst=bool(near_lsts))

    @classmethod
    def of_all(cls, limits: Sequence[Mapping[str, Curve]], utilities: Iterable[float]) -> Self:
        """A zoomed view that nevertheless holds the DSTs' bands."""
        in_view = list(utilities)
        for curves in limits:
            dst = curves["dst"]
            in_view += _end_heights(dst, dst.resolved_from, with_band=True)
        return cls.of(limits, in_view, zoomed=True)

    def apply(self, ax: Axes, lst: Curve) -> None:
        """Set the axis, with notes on the best constant and on an LST that is out of view."""
        words = words_of(lst)
        ax.set(ylim=self.ends, ylabel=words.utility_axis)
        ax.ticklabel_format(axis="y", useOffset=False)
        ax.label_outer()
        bottom, top = self.ends

        if (words.shown(lst.height_at(0)) - top) / (top - bottom) > 0:
            fairest = words.level(lst.height_at(0))
            best = words.level(lst.height_at(1))
            span = f"{best} throughout" if fairest == best else f"{fairest} to {best}"
            _add_note(ax, f"↑ LST: {span}", 0.98, va="top", color="#a33e00")

        height = (words.shown(lst.costs.trivial) - bottom) / (top - bottom)
        text = f"The best constant: {words.level(lst.costs.trivial)}"
        if height < 0:
            text = f"↓ {text}"
        if height > 0.09:  # there is room under its line
            _add_note(ax, text, height - 0.015, va="top", color="0.2")
        else:
            _add_note(ax, text, max(height, 0) + 0.015, va="bottom", color="0.2")


def _end_heights(curve: Curve, left: float, *, with_band: bool) -> list[float]:
    """A curve's heights at the unfairness `left` and at 1, or the ends of its band there."""
    if with_band:
        return [*curve.interval_at(left), *curve.interval_at(1)]
    return [curve.height_at(left), curve.height_at(1)]


def _add_note(ax: Axes, text: str, height: float, **style: Any) -> None:
    """At the right edge. `height` is a share of the panel's."""
    ax.text(
        0.98,
        height,
        text,
        transform=ax.transAxes,
        ha="right",
        size=NOTE_SIZE,
        gid=NOTE,
        in_layout=False,
        **style,
    )


def limits_legend(
    extra: Iterable[Artist],
    names: Mapping[str, str],
    *,
    shaded: bool = True,
    lst: bool = True,
    dst: bool = True,
    zoomed: bool = False,
) -> list[Artist]:
    """The entries for the limits that are drawn, then `extra`, then those for the regions."""
    handles: list[Artist] = []
    if lst:
        handles.append(legend_line("lst", names))
    if dst:
        handles.append(legend_line("dst", names))
    if dst or lst:
        band = "Pointwise 95% band"
        if zoomed:
            handles.append(Line2D([], [], label=band, color=method_style("dst").colour, **EDGE))
        else:
            handles.append(band_legend(band, "dst" if dst else "lst"))
    handles.extend(extra)
    if shaded:
        is_drawn = {"possible": dst, "extra-data": dst, "impossible": lst}
        for region, style in REGIONS.items():
            if is_drawn[region]:
                handles.append(Patch(label=style.name, facecolor=style.colour, edgecolor="0.6"))
    if dst:
        handles.append(Patch(label="Within noise", **UNRESOLVED))
    return handles


def legend_line(method: str, names: Mapping[str, str], among: Iterable[str] = ()) -> Line2D:
    line = Line2D([], [], **line_of(method, among), **mark_of(method, among))
    line.set_label(method_name(method, names))
    return line


def band_legend(label: str, method: str) -> Patch:
    return Patch(label=label, linewidth=0, **_band_style(method, method_style(method).colour))


def _grid(knots: np.ndarray, left: float, right: float, words: Words) -> np.ndarray:
    """The gaps at which to evaluate a curve, so as to draw it."""
    n_points = 60 if words.is_error else 2  # a segment that is straight in MSE bends in RMSE
    return np.union1d(knots.clip(left, right), np.linspace(left, right, n_points))


def first_corner(curve: Curve) -> float:
    """The gap at which the curve leaves the straight line from the constant decision."""
    knots, heights = curve.vertices[:2]
    if len(knots) < 2 or heights[0] >= heights[-1]:
        return 0.0
    rises = heights - heights[0]
    on_chord = np.isclose(rises * knots[1], rises[1] * knots, rtol=1e-6, atol=0)
    return float(knots[on_chord].max())


def _band_style(method: str, colour: str) -> dict[str, Any]:
    if method in BANDS:
        return {"color": BANDS[method]}
    return {"color": colour, "alpha": 0.2, "gid": RANGE_OVER_SEEDS}
