"""The utility-fairness plane: a panel for each notion."""

from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
import seaborn as sns
from matplotlib import pyplot
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Patch

if TYPE_CHECKING:
    from ufate.frontier.tradeoff import Tradeoff

NOTIONS = {
    "dp": ("Demographic parity", "DPV"),
    "eo": ("Equal opportunity", "EOD"),
    "eoo": ("Equalised odds", "EOOD"),
}
# Okabe and Ito's colours, which stay apart under colour blindness. Lines and marks differ too.
LINES: dict[str, dict[str, Any]] = {
    "lst": {"label": "LST, exact", "color": "#D55E00", "linewidth": 1.5, "linestyle": "-."},
    "dst": {"label": "DST, tight", "color": "#0072B2", "linewidth": 1.5},
    "ufate-lst": {"label": "U-FaTE's LST", "color": "#CC79A7", "linewidth": 1.1, "linestyle": ":"},
    "ufate-dst": {"label": "U-FaTE's DST", "color": "#000000", "linewidth": 0.9, "linestyle": "--"},
}
MARKS: dict[str, dict[str, Any]] = {
    method: {"marker": shape, "markersize": 4.2, "markeredgecolor": "white", "markeredgewidth": 0.4}
    for method, shape in {"ufate-lst": "s", "ufate-dst": "o"}.items()
}
REGIONS = {"Possible": "#DFEDF7", "Possible with extra data": "#FDF5D3", "Impossible": "#DEDEDE"}
UNRESOLVED: dict[str, Any] = {
    "facecolor": "white",
    "edgecolor": "0.6",
    "hatch": "//////",
    "linewidth": 0,
}
BAND_ALPHA = 0.22
STYLE = {
    **sns.axes_style("ticks"),
    **sns.plotting_context("paper", 1.05),
    "hatch.linewidth": 0.5,
    "pdf.fonttype": 42,  # journals refuse Type 3 fonts
}


def tradeoff_figure(
    points: pd.DataFrame, curves: pd.DataFrame, costs: pd.DataFrame, title: str
) -> Figure:
    """Draw and save it under `matplotlib.rc_context(STYLE)`."""
    notions = [notion for notion in NOTIONS if notion in set(curves["notion"])]
    figure = Figure(figsize=(1.2 + 3 * max(len(notions), 2), 4.5), layout="constrained")
    panels = figure.subplots(1, len(notions), sharey=True, squeeze=False)[0]
    for panel, notion in zip(panels, notions, strict=True):
        _draw_panel(panel, *(table[table["notion"] == notion] for table in (points, curves, costs)))
    lowest = min(curves["accuracy"].min(), points["accuracy"].min())
    panels[0].set(ylabel="Accuracy (%)", ylim=(100 * lowest - 2, 100 + 7 * (1 - lowest)))
    figure.suptitle(f"{title}: {costs['test_rows'].iloc[0]:,} test rows", parse_math=False)
    columns = 5 if len(notions) > 2 else 3
    figure.legend(handles=_legend(points), loc="outside lower center", ncols=columns, frameon=False)
    return figure


def plot_tradeoff(tradeoff: "Tradeoff", ax: Axes | None) -> Axes:
    ax = ax or pyplot.subplots()[1]
    curve, floor = tradeoff.points, tradeoff.resolved_from
    right = max(1.06 * curve["unfairness"].max(), 0.05, ax.get_xlim()[1] / 100 if ax.lines else 0)
    label = f"{LINES[tradeoff.method]['label']}, with a pointwise 95% band"
    _draw_curve(ax, curve, LINES[tradeoff.method] | {"label": label}, floor, 1)
    ax.axvspan(
        0, 100 * floor, label="Unresolved" if not ax.patches else None, zorder=0, **UNRESOLVED
    )
    _label(ax, tradeoff.measure.notion, tradeoff.measure.gap, right)
    ax.set_ylabel("Accuracy (%)")
    ax.legend()
    return ax


def _draw_panel(
    panel: Axes, points: pd.DataFrame, curves: pd.DataFrame, costs: pd.DataFrame
) -> None:
    floor = costs.loc[costs["method"] == "dst", "unfairness"].iloc[0]
    perfect = curves.loc[
        (curves["method"] == "lst") & (curves["accuracy"] == 1), "unfairness"
    ].min()
    right = 1.05 * max(points["unfairness"].max(), perfect, 1.5 * floor, 0.01)
    by_method = dict(list(curves.groupby("method")))
    grid = np.union1d(curves["unfairness"], [right])
    dst, lst = (_heights(by_method[name], "accuracy", grid) for name in ("dst", "lst"))
    edges = [np.zeros(len(grid)), dst, lst, np.full(len(grid), 110)]
    for low, high, colour in zip(edges, edges[1:], REGIONS.values(), strict=False):
        panel.fill_between(100 * grid, low, high, color=colour, linewidth=0)
    panel.axvspan(0, 100 * floor, **UNRESOLVED)
    for method, line in LINES.items():
        if method in by_method:
            _draw_curve(panel, by_method[method], line, 0 if "lst" in method else floor, right)
    for method, mark in MARKS.items():
        own = 100 * points.loc[points["method"] == method, ["unfairness", "accuracy"]].to_numpy()
        panel.plot(
            *own.T,
            linestyle="",
            color=LINES[method]["color"],
            clip_on=False,
            zorder=5,
            in_layout=False,
            **mark,
        )
    _label(panel, points["notion"].iloc[0], points["gap"].iloc[0], right)


def _draw_curve(
    ax: Axes, curve: pd.DataFrame, line: dict[str, Any], left: float, right: float
) -> None:
    grid = np.union1d(curve["unfairness"].clip(left, right), [left, right])
    low, high = (_heights(curve, column, grid) for column in ("accuracy_low", "accuracy_high"))
    ax.fill_between(100 * grid, low, high, color=line["color"], alpha=BAND_ALPHA, linewidth=0)
    ax.plot(100 * grid, _heights(curve, "accuracy", grid), **line)


def _heights(curve: pd.DataFrame, column: str, grid: np.ndarray) -> np.ndarray:
    return 100 * np.interp(grid, curve["unfairness"], curve[column])


def _label(ax: Axes, notion: str, gap: str, right: float) -> None:
    name, measure = NOTIONS[notion]
    ax.set(title=name, xlabel=f"Unfairness: {measure}, {gap} gap (%)", xlim=(0, 100 * right))


def _legend(points: pd.DataFrame) -> list[Artist]:
    handles: list[Artist] = [Line2D([], [], **LINES["lst"])]
    protocols = points.groupby("method")["protocol"].first()
    for method, line in LINES.items():
        if method in protocols:
            handles.append(Line2D([], [], **line, **MARKS.get(method, {})))
            handles[-1].set_label(f"{line['label']}, {protocols[method]}")
    bands = {"dst": "Pointwise 95% band"}
    if (seeds := points["seed"].nunique()) > 1:
        bands["ufate-dst"] = f"Range over {seeds} seeds"
    handles += [
        Patch(label=label, color=LINES[method]["color"], alpha=BAND_ALPHA + 0.1, linewidth=0)
        for method, label in bands.items()
    ]
    handles += [
        Patch(label=name, facecolor=colour, edgecolor="0.6") for name, colour in REGIONS.items()
    ]
    return [*handles, Patch(label="Unresolved: within noise", **UNRESOLVED)]
