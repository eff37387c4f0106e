"""The utility-fairness plane: a panel for each notion."""

import numpy as np
import pandas as pd
import seaborn as sns
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Patch

from ufate.fairness.notions import NOTIONS
from ufate.report.tables import curve_of

TITLES = {
    "dp": ("Demographic parity", "DPV"),
    "eo": ("Equal opportunity", "EOD"),
    "eoo": ("Equalised odds", "EOOD"),
}
# Okabe and Ito's colours, which stay apart under colour blindness. Shapes differ too, for print.
METHODS = {
    "ufate-lst": ("U-FaTE LST", "#D55E00", "s", "--"),
    "ufate-dst": ("U-FaTE DST", "#0072B2", "o", "-"),
}
REGIONS = {"Possible": "#DCEBF6", "Possible with extra data": "#FDF5D3", "Impossible": "#D9D9D9"}
STYLE = {**sns.axes_style("ticks"), **sns.plotting_context("paper", 1.1), "pdf.fonttype": 42}


def tradeoff_figure(points: pd.DataFrame, curves: pd.DataFrame, title: str) -> Figure:
    """Draw and save it under `matplotlib.rc_context(STYLE)`."""
    notions = [notion for notion in NOTIONS if notion in set(curves["notion"])]
    figure = Figure(figsize=(max(3.4 * len(notions), 6.8), 4.0), layout="constrained")
    panels = figure.subplots(1, len(notions), sharey=True, squeeze=False)[0]
    for panel, notion in zip(panels, notions, strict=True):
        _draw_panel(panel, points[points["notion"] == notion], curves[curves["notion"] == notion])
    panels[0].set_ylabel("Accuracy (%)")
    panels[0].set_ylim(100 * curves["accuracy"].min() - 2, 103)
    first = points.iloc[0]
    protocols = " and ".join(points["protocol"].unique())
    figure.suptitle(
        f"{title}: {first['test_rows']:,} test rows, {protocols}; {points['seed'].nunique()} seeds",
        parse_math=False,
    )
    handles = [
        Line2D([], [], label=label, color=colour, marker=marker, linestyle=line)
        for label, colour, marker, line in METHODS.values()
    ]
    handles += [Patch(label="Range over seeds", color="#0072B2", alpha=0.3, linewidth=0)]
    handles += [
        Patch(label=name, facecolor=colour, edgecolor="0.6") for name, colour in REGIONS.items()
    ]
    figure.legend(
        handles=handles, loc="outside lower center", ncols=2 * max(len(notions), 1), frameon=False
    )
    return figure


def _draw_panel(panel: Axes, points: pd.DataFrame, curves: pd.DataFrame) -> None:
    notion = curves["notion"].iloc[0]
    right = 1.06 * max(points["unfairness"].max(), 0.01)
    grid = np.union1d(curves["unfairness"], [right])
    dst, lst = (
        100 * curve_of(curves, name, notion).accuracy_at(grid)
        for name in ("ufate-dst", "ufate-lst")
    )
    lst = np.maximum(dst, lst)
    for low, high, colour in zip((0, dst, lst), (dst, lst, 110), REGIONS.values(), strict=True):
        panel.fill_between(100 * grid, low, high, color=colour, linewidth=0)
    for method, (_, colour, marker, line) in METHODS.items():
        curve, own = curves[curves["method"] == method], points[points["method"] == method]
        mean, low, high = (
            100 * np.interp(grid, curve["unfairness"], curve[column])
            for column in ("accuracy", "accuracy_low", "accuracy_high")
        )
        panel.fill_between(100 * grid, low, high, color=colour, alpha=0.3, linewidth=0)
        panel.plot(100 * grid, mean, color=colour, linestyle=line)
        panel.plot(
            100 * own["unfairness"],
            100 * own["accuracy"],
            marker,
            color=colour,
            markersize=4,
            markeredgecolor="white",
            markeredgewidth=0.4,
            clip_on=False,
            zorder=5,
        )
    name, measure = TITLES[notion]
    panel.set(
        title=name, xlabel=f"{measure}, {points['gap'].iloc[0]} gap (%)", xlim=(0, 100 * right)
    )
