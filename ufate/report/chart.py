"""A panel as the page's SVG, with the spots at which its values can be read, and its legend."""

import io
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import matplotlib
import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.colors import to_hex
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from ufate.frontier.curve import Curve
from ufate.metrics.units import Row
from ufate.report import panel
from ufate.report.style import method_style
from ufate.report.words import Words, words_of

WIDTH, HEIGHT = 285, 225  # in points
POINTS_AN_INCH = 72
SPOTS = 41  # along each limit
# Text stays text, and the same result gives the same file.
SVG = {
    "svg.fonttype": "none",
    "svg.hashsalt": "ufate",
    "xtick.labelsize": 9.5,
    "ytick.labelsize": 9.5,
}


class Reading(NamedTuple):
    """A tooltip, placed in the units of the data."""

    kind: str  # "model", or "spot" for a point on a limit
    unfairness: float
    utility: float
    text: str


class Spot(NamedTuple):
    """A tooltip, placed in the SVG's coordinates."""

    kind: str
    x: float
    y: float
    text: str


class Chart(NamedTuple):
    drawing: str  # the content of an svg element
    spots: list[Spot]
    has_lst: bool
    methods: list[str]
    size: tuple[int, int] = WIDTH, HEIGHT


def chart_of(curves: Mapping[str, Curve], models: pd.DataFrame) -> Chart:
    """`models` have a name, a verdict, and a method if they were trained here."""
    words = words_of(curves["lst"])
    methods = [name for name in curves if name not in panel.TIGHT]
    view = panel.View.of([curves], [*models["utility_low"], *models["utility_high"]])
    file = io.StringIO()
    with matplotlib.rc_context(panel.LOOK | SVG):
        inches = (WIDTH / POINTS_AN_INCH, HEIGHT / POINTS_AN_INCH)
        figure = Figure(figsize=inches, dpi=POINTS_AN_INCH)
        ax = figure.subplots()
        _draw(ax, curves, models, methods, words)
        view.apply(ax, curves["lst"])
        figure.tight_layout(pad=0.3)
        figure.savefig(file, format="svg")
    drawing = file.getvalue().partition("</metadata>")[2].rpartition("</svg>")[0]

    readings = [_model_reading(model, words) for model in models.to_dict("records")]
    right = ax.get_xlim()[1] / 100
    if "dst" in curves:
        levels = np.linspace(panel.floor_of(curves), right, SPOTS)
        readings += [_limit_reading(curves["dst"], level) for level in levels]
    if view.has_lst:
        levels = np.linspace(0, right, SPOTS)
        readings += [_limit_reading(curves["lst"], level) for level in levels]
    spots = _spots_in_view(ax, readings, words)
    return Chart(drawing=drawing, spots=spots, has_lst=view.has_lst, methods=methods)


def legend_of(charts: Sequence[Chart], *, dst: bool, models: bool) -> Iterator[dict[str, Any]]:
    """The legend's entries. They are set in HTML, which unlike the SVG can wrap them."""
    methods = list(dict.fromkeys(method for chart in charts for method in chart.methods))
    extra = [Line2D([], [], **panel.line_of(method, methods)) for method in methods]
    if models:
        extra.append(Line2D([], [], label="A model", linestyle="", **panel.MODEL))
    has_lst = any(chart.has_lst for chart in charts)
    handles: list[Any] = panel.limits_legend(extra, {}, lst=has_lst, dst=dst)
    for handle in handles:
        if isinstance(handle, Line2D):
            kind = {"-": "solid", "None": "dot"}.get(str(handle.get_linestyle()), "dashed")
            colour = handle.get_color()
        else:
            kind = "hatched" if handle.get_hatch() else "area"
            colour = handle.get_facecolor()
        yield {"name": handle.get_label(), "kind": kind, "colour": to_hex(colour)}


def _draw(
    ax: Axes, curves: Mapping[str, Curve], models: pd.DataFrame, methods: list[str], words: Words
) -> None:
    is_trained = models["method"].isin(methods)
    outside_models = models[~is_trained]
    gaps = [0, *models["unfairness"]]
    if len(outside_models) <= panel.FEW:  # their intervals are drawn too
        gaps.extend(outside_models["unfairness_high"])
    panel.draw_limits(ax, curves, max(gaps), methods)
    for method, trained in models[is_trained].groupby("method"):
        colour = method_style(str(method), methods).colour
        panel.draw_points(ax, trained, words, color=colour, **panel.mark_of(str(method), methods))
    panel.draw_models(ax, outside_models, words)


def _spots_in_view(ax: Axes, readings: Sequence[Reading], words: Words) -> list[Spot]:
    spots = []
    for reading in readings:
        place = (100 * reading.unfairness, words.shown(reading.utility))
        x, y = ax.transData.transform(place).round(1)
        if ax.bbox.padded(1).contains(x, y):
            from_top = round(HEIGHT - y, 1)  # an SVG's y axis points down
            spots.append(Spot(reading.kind, x, from_top, reading.text))
    return spots


def _model_reading(model: Row, words: Words) -> Reading:
    utility = f"{words.level(model['utility'])} {words.span(words.levels(model, 'utility'))}"
    lines = [model["model"], f"{words.name} {utility}", words.gap(model), model["verdict"]]
    text = "\n".join(line for line in lines if line)
    return Reading("model", model["unfairness"], model["utility"], text)


def _limit_reading(curve: Curve, level: float) -> Reading:
    words = words_of(curve)
    height = float(curve.height_at(level))
    level = min(level, 1)
    low, high = curve.interval_at(level)
    span = words.span([words.shown(utility) for utility in (height, low, high)])
    lines = [
        method_style(curve.method).name,
        f"at a {words.gap_name} of {words.gap_number(level)}",
        f"{words.name} {words.level(height)} {span}",
    ]
    cost = curve.costs.at(level)
    if np.isfinite(cost.estimate):
        row = {
            "cost": cost.estimate,
            "cost_low": cost.low,
            "cost_high": cost.high,
            "best_utility": curve.costs.best.utility,
        }
        lines.append(f"costs {words.cost(row, 'cost')}")
    return Reading("spot", level, height, "\n".join(lines))
