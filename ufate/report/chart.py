"""A panel as the page's SVG, with the spots at which its values can be read, and its legend."""

import io
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import matplotlib
import numpy as np
import pandas as pd
from matplotlib.colors import to_hex
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from ufate.frontier.curve import Curve
from ufate.metrics.units import Row
from ufate.report import panel
from ufate.report.style import method_style
from ufate.report.words import Words, words_of

WIDTH, HEIGHT, POINTS_AN_INCH = 285, 225, 72
SPOTS = 41  # along a limit
# Text stays text, and the same result gives the same file.
SVG = {
    "svg.fonttype": "none",
    "svg.hashsalt": "ufate",
    "xtick.labelsize": 9.5,
    "ytick.labelsize": 9.5,
}


class Spot(NamedTuple):
    kind: str  # model or spot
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
    words, methods = words_of(curves["lst"]), [name for name in curves if name not in panel.TIGHT]
    own = models[~models["method"].isin(methods)]
    extent = [
        0,
        *models["unfairness"],
        *own["unfairness_high"][: (len(own) <= panel.FEW) * len(own)],
    ]
    view = panel.View.of([curves], [*models["utility_low"], *models["utility_high"]])
    with matplotlib.rc_context(panel.LOOK | SVG):
        figure = Figure((WIDTH / POINTS_AN_INCH, HEIGHT / POINTS_AN_INCH), POINTS_AN_INCH)
        panel.draw_limits(ax := figure.subplots(), curves, max(extent), methods)
        for method, trained in models[models["method"].isin(methods)].groupby("method"):
            style = panel.mark_of(str(method), methods)
            panel.draw_points(
                ax, trained, words, color=method_style(str(method), methods)[1], **style
            )
        panel.draw_models(ax, own, words)
        view.apply(ax, curves["lst"])
        figure.tight_layout(pad=0.3)
        figure.savefig(file := io.StringIO(), format="svg")
    found = [("model", *_of_model(model, words)) for model in models.to_dict("records")]
    for name in panel.TIGHT[::-1][: 1 + view.has_lst]:
        levels = np.linspace(
            panel.floor_of(curves) * (name == "dst"), ax.get_xlim()[1] / 100, SPOTS
        )
        found += [("spot", *_of_limit(curves[name], level)) for level in levels if name in curves]
    spots = []
    for kind, unfairness, utility, text in found:
        x, y = ax.transData.transform((100 * unfairness, words.shown(utility))).round(1)
        spots += [Spot(kind, x, round(HEIGHT - y, 1), text)] * bool(
            ax.bbox.padded(1).contains(x, y)
        )
    drawing = file.getvalue().partition("</metadata>")[2].rpartition("</svg>")[0]
    return Chart(drawing, spots, view.has_lst, methods)


def legend_of(charts: Sequence[Chart], *, dst: bool, models: bool) -> Iterator[dict[str, Any]]:
    """For HTML, which unlike the drawing can wrap it."""
    among = list(dict.fromkeys(method for chart in charts for method in chart.methods))
    extra = [Line2D([], [], **panel.line_of(method, among)) for method in among]
    extra += [Line2D([], [], label="A model", linestyle="", **panel.MODEL)] * models
    handles: list[Any] = panel.limits_legend(extra, {}, lst=any(c.has_lst for c in charts), dst=dst)
    for handle in handles:
        if isinstance(handle, Line2D):
            kind = {"-": "solid", "None": "dot"}.get(str(handle.get_linestyle()), "dashed")
            yield {"name": handle.get_label(), "kind": kind, "colour": to_hex(handle.get_color())}
        else:
            kind, colour = "hatched" if handle.get_hatch() else "area", handle.get_facecolor()
            yield {"name": handle.get_label(), "kind": kind, "colour": to_hex(colour)}


def _of_model(model: Row, words: Words) -> tuple[float, float, str]:
    value = f"{words.level(model['utility'])} {words.span(words.levels(model, 'utility'))}"
    lines = [model["model"], f"{words.name} {value}", words.gap(model), model["verdict"]]
    return model["unfairness"], model["utility"], "\n".join(filter(None, lines))


def _of_limit(curve: Curve, level: float) -> tuple[float, float, str]:
    words, height, level = words_of(curve), float(curve.height_at(level)), min(level, 1)
    span = words.span([words.shown(each) for each in (height, *curve.interval_at(level))])
    lines = [method_style(curve.method)[0], f"at a {words.gap_name} of {words.gap_number(level)}"]
    lines.append(f"{words.name} {words.level(height)} {span}")
    if np.isfinite((cost := curve.costs.at(level)).estimate):
        row = dict(zip(("cost", "cost_low", "cost_high"), cost, strict=True))
        lines.append(
            f"costs {words.cost(row | {'best_utility': curve.costs.best.utility}, 'cost')}"
        )
    return level, height, "\n".join(lines)
