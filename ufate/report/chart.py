"""A panel as the page's chart, with the spots at which its values can be read, and its legend.

Matplotlib draws only the lines and areas, which the page stretches to any width. Text and marks
would be distorted by that, so the page sets them itself, at places in per cent of the panel.
"""

import io
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import matplotlib
import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.colors import to_hex, to_rgba
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.markers import MarkerStyle
from matplotlib.text import Text
from matplotlib.ticker import MaxNLocator
from matplotlib.transforms import Affine2D

from ufate.frontier.curve import Curve
from ufate.metrics.units import Row
from ufate.report import panel
from ufate.report.readings import Reading, of_scorecard, readings_of
from ufate.report.style import method_style
from ufate.report.words import Words, words_of

WIDTH, HEIGHT = 300, 200  # in points, before the page stretches it
POINTS_AN_INCH = 72
SVG = {"svg.hashsalt": "ufate"}  # so that the same result gives the same file
MAX_NAMED = 4  # more models than this are told apart by their tooltips
NAME_LENGTH = 24
NAME_WIDTH, NAME_HEIGHT = 30, 7  # about the room that a name takes, in per cent
ALTERNATIVE: dict[str, Any] = {"color": "#00704a", "marker": "D", "markersize": 5.5}
SCORECARDS: dict[str, Any] = {"label": "Scorecards", "color": "#882255", "gid": "curve-scorecards"}
PIXELS_A_POINT = 1.7  # of a mark's size


class Label(NamedTuple):
    x: float  # from the left
    y: float  # from the top
    text: str
    classes: str  # which the style sheet aligns
    colour: str = "#1b1b1b"


class Mark(NamedTuple):
    x: float
    y: float
    outline: str  # a polygon's points, around the mark's centre
    colour: str


class Spot(NamedTuple):
    """Where a tooltip is."""

    kind: str
    x: float
    y: float
    text: str


class Chart(NamedTuple):
    title: str
    drawing: str  # the content of an svg element
    x_axis: str
    y_axis: str
    x_ticks: list[tuple[float, str]]  # from the left
    y_ticks: list[tuple[float, str]]  # from the bottom
    labels: list[Label]
    marks: list[Mark]
    spots: list[Spot]
    has_lst: bool
    has_scorecards: bool
    methods: list[str]  # that are in view
    size: tuple[int, int] = WIDTH, HEIGHT


def chart_of(
    curves: Mapping[str, Curve], models: pd.DataFrame, methods: list[str], scorecards: pd.DataFrame
) -> Chart:
    """`models` have a name, a verdict, and a method if it is among the trained `methods`."""
    words = words_of(curves["lst"])
    outside_models = models[~models["method"].isin(methods)]
    named = _named(outside_models)
    alternatives = [model for model in named if model.get("alternative") == "found"]
    view = _view(curves, models, outside_models, scorecards)
    with matplotlib.rc_context(panel.LOOK | SVG):
        inches = (WIDTH / POINTS_AN_INCH, HEIGHT / POINTS_AN_INCH)
        figure = Figure(figsize=inches, dpi=POINTS_AN_INCH)
        ax = figure.subplots(gridspec_kw={"left": 0, "right": 1, "bottom": 0, "top": 1})
        _draw(ax, curves, models, methods, words)
        if len(scorecards):
            ax.plot(*panel.places(scorecards.sort_values("unfairness"), words).T, **SCORECARDS)
        for model in alternatives:
            _draw_alternative(ax, model, words)
        view.apply(ax, curves["lst"])
        ax.ticklabel_format(axis="y", style="plain")

        readings = readings_of(curves, models, alternatives, ax.get_xlim()[1] / 100)
        readings += [of_scorecard(row, words) for row in scorecards.to_dict("records")]
        in_view = [each for each in readings if _is_in_view(_place(ax, each, words))]
        labels = [_label(ax, text) for text in ax.texts]
        marks = list(_marks(ax))
        return Chart(
            title=words.title,
            x_axis=ax.get_xlabel(),
            y_axis=ax.get_ylabel(),
            x_ticks=_ticks(ax.xaxis),
            y_ticks=_ticks(ax.yaxis),
            labels=[*labels, *_names(ax, named, alternatives, words)],
            marks=marks,
            spots=[Spot(each.kind, *_place(ax, each, words), each.text) for each in in_view],
            has_lst=view.has_lst,
            has_scorecards=len(scorecards) > 0,
            methods=[name for name in methods if any(each.method == name for each in in_view)],
            drawing=_lines_and_areas(figure, ax),
        )


def legend_of(
    charts: Sequence[Chart], methods: list[str], *, dst: bool, models: bool
) -> Iterator[dict[str, Any]]:
    in_view = dict.fromkeys(method for chart in charts for method in chart.methods)
    extra = [panel.legend_line(method, {}, methods) for method in in_view]
    if any(chart.has_scorecards for chart in charts):
        extra.append(Line2D([], [], **SCORECARDS))
    if models:
        extra.append(Line2D([], [], label="A model", linestyle="", **panel.MODEL))
    has_lst = any(chart.has_lst for chart in charts)
    handles: list[Any] = panel.limits_legend(extra, {}, lst=has_lst, dst=dst, zoomed=bool(methods))
    for handle in handles:
        entry = {"name": handle.get_label(), "outline": None}
        if isinstance(handle, Line2D):
            entry["kind"] = {"-": "solid", "None": "dot"}.get(str(handle.get_linestyle()), "dashed")
            entry["colour"] = to_hex(handle.get_color())
            entry["outline"] = _outline(handle) if _has_marks(handle) else None
        else:
            entry["kind"] = "hatched" if handle.get_hatch() else "area"
            entry["colour"] = to_hex(handle.get_facecolor())
        yield entry


def _named(models: pd.DataFrame) -> list[Row]:
    """The models that the chart names. With too many, each column of scores is named once."""
    if len(models) <= MAX_NAMED:
        return list(models.to_dict("records"))
    if "column" not in models or models["column"].nunique() > MAX_NAMED:
        return []
    best = models.sort_values("utility").drop_duplicates("column", keep="last")
    return list(best.assign(model=best["column"], alternative=None).to_dict("records"))


def _view(
    curves: Mapping[str, Curve],
    models: pd.DataFrame,
    outside_models: pd.DataFrame,
    scorecards: pd.DataFrame,
) -> panel.View:
    """Trained methods lie within a few points of one another, so it closes in on their curves."""
    utilities = [*outside_models["utility_low"], *outside_models["utility_high"]]
    utilities.extend(scorecards.get("utility", []))
    if len(models) == len(outside_models):
        return panel.View.of([curves], utilities)
    half_gap = curves["dst"].best.unfairness / 2
    for model in models.dropna(subset="method").to_dict("records"):
        if model.get("sees_labels") is not True:  # it may be NaN
            curve = curves[model["method"]]
            utilities += [curve.height_at(max(half_gap, panel.first_corner(curve)))]
            utilities += [curve.height_at(1)]
    return panel.View.of([curves], utilities, zoomed=True)


def _draw(
    ax: Axes, curves: Mapping[str, Curve], models: pd.DataFrame, methods: list[str], words: Words
) -> None:
    is_trained = models["method"].isin(methods)
    outside_models = models[~is_trained]
    gaps = [0, *models["unfairness"]]
    if len(outside_models) <= panel.FEW:  # their intervals are drawn too
        gaps.extend(outside_models["unfairness_high"])
    panel.draw_limits(ax, curves, max(gaps), methods, zoomed=bool(methods))
    for band in [each for each in ax.collections if each.get_gid() == panel.RANGE_OVER_SEEDS]:
        band.remove()  # together they would hide the curves
    for method, trained in models[is_trained].groupby("method"):
        colour = method_style(str(method), methods).colour
        panel.draw_points(ax, trained, words, color=colour, **panel.mark_of(str(method), methods))
    panel.draw_models(ax, outside_models, words)


def _draw_alternative(ax: Axes, model: Row, words: Words) -> None:
    xs = 100 * np.array([model["unfairness"], model["alternative_unfairness"]])
    ys = words.shown(np.array([model["utility"], model["alternative_utility"]]))
    ax.plot(xs, ys, color=ALTERNATIVE["color"], linewidth=0.8, linestyle=":")
    ax.plot(xs[1:], ys[1:], linestyle="", **ALTERNATIVE)


def _in_per_cent(ax: Axes, on_canvas: Any) -> tuple[float, float]:
    x, y = 100 * ax.transAxes.inverted().transform(on_canvas)
    return round(float(x), 2), round(float(100 - y), 2)  # an SVG's y axis points down


def _place(ax: Axes, reading: Reading, words: Words) -> tuple[float, float]:
    data = 100 * reading.unfairness, words.shown(reading.utility)
    return _in_per_cent(ax, ax.transData.transform(data))


def _is_in_view(place: tuple[float, float]) -> bool:
    return all(-0.5 <= coordinate <= 100.5 for coordinate in place)


def _ticks(axis: Axis) -> list[tuple[float, str]]:
    start, end = axis.get_view_interval()
    values = np.asarray(MaxNLocator(8, steps=[1, 2, 5, 10]).tick_values(start, end))
    places = (100 * (values - start) / (end - start)).round(2)
    inside = (places >= 0) & (places <= 100)
    texts = axis.get_major_formatter().format_ticks(values[inside].tolist())
    return list(zip(places[inside].tolist(), texts, strict=True))


def _label(ax: Axes, text: Text) -> Label:
    place = _in_per_cent(ax, text.get_transform().transform(text.get_position()))
    classes = f"{text.get_horizontalalignment()} {text.get_verticalalignment()}"
    if text.get_rotation():
        classes = "upright"
    return Label(*place, text.get_text(), classes, to_hex(text.get_color()))


def _names(
    ax: Axes, models: Sequence[Row], alternatives: Sequence[Row], words: Words
) -> list[Label]:
    """Each is above its mark, toward the chart's middle. It moves down if another is there."""
    wanted = [
        (_shortened(str(each["model"])), each["unfairness"], each["utility"], panel.MODEL)
        for each in models
    ]
    wanted += [
        ("Our fairer one", each["alternative_unfairness"], each["alternative_utility"], ALTERNATIVE)
        for each in alternatives
    ]
    labels: list[Label] = []
    for text, unfairness, utility, style in sorted(wanted, key=lambda each: -each[2]):
        x, y = _in_per_cent(ax, ax.transData.transform((100 * unfairness, words.shown(utility))))
        for other in labels:
            if abs(other.x - x) < NAME_WIDTH and y < other.y + NAME_HEIGHT:
                y = other.y + NAME_HEIGHT
        labels.append(Label(x, y, text, "name right" if x > 50 else "name left", style["color"]))
    return labels


def _shortened(name: str) -> str:
    """A name's end often tells it from the others."""
    if len(name) <= NAME_LENGTH:
        return name
    return f"{name[: NAME_LENGTH // 2]}…{name[-NAME_LENGTH // 2 + 1 :]}"


def _marks(ax: Axes) -> Iterator[Mark]:
    for line in _lines_of_marks(ax):
        outline = _outline(line)
        colour = to_hex(to_rgba(line.get_color(), line.get_alpha()), keep_alpha=True)
        for on_canvas in ax.transData.transform(line.get_xydata()):
            place = _in_per_cent(ax, on_canvas)
            if _is_in_view(place):
                yield Mark(*place, outline, colour)


def _lines_of_marks(ax: Axes) -> list[Line2D]:
    return [line for line in ax.lines if _has_marks(line)]


def _has_marks(line: Line2D) -> bool:
    return line.get_marker() not in ("", "None")


def _outline(line: Line2D) -> str:
    marker = MarkerStyle(line.get_marker())
    size = PIXELS_A_POINT * line.get_markersize()
    (corners,) = marker.get_path().to_polygons(
        marker.get_transform() + Affine2D().scale(size, -size)
    )
    return " ".join(f"{x:.1f},{y:.1f}" for x, y in np.asarray(corners))


def _lines_and_areas(figure: Figure, ax: Axes) -> str:
    for artist in [*ax.texts, *_lines_of_marks(ax)]:
        artist.remove()
    ax.set_axis_off()
    file = io.StringIO()
    figure.savefig(file, format="svg")
    return file.getvalue().partition("</metadata>")[2].rpartition("</svg>")[0]
