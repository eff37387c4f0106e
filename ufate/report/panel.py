"""One notion's utility-fairness plane, on matplotlib axes."""

from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from matplotlib import pyplot
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from matplotlib.patches import Patch

from ufate.core import NOTIONS
from ufate.report.style import REGIONS, axis_label, method_style

if TYPE_CHECKING:
    from ufate.limits.tradeoff import Tradeoff

TIGHT = ("lst", "dst")
UNRESOLVED: dict[str, Any] = {
    "facecolor": "white",
    "edgecolor": "0.6",
    "hatch": "//////",
    "linewidth": 0,
}
BAND_ALPHA = 0.2


def line_of(method: str) -> dict[str, Any]:
    name, colour, dashes, _ = method_style(method)
    width = 1.5 if method in TIGHT else 1.0
    return {"label": name, "color": colour, "linestyle": dashes, "linewidth": width}


def mark_of(method: str) -> dict[str, Any]:
    shape = method_style(method)[3]
    size = 9 if shape == "*" else 4.4
    return {"marker": shape, "markersize": size, "markeredgecolor": "white", "markeredgewidth": 0.4}


def draw_plane(
    ax: Axes, curves: pd.DataFrame, costs: pd.DataFrame, reach: float, *, shaded: bool = True
) -> None:
    """One notion's regions and curves, as far to the right as the unfairness `reach`."""
    limit = costs[costs["method"] == "dst"].iloc[0]
    floor, right = limit["unfairness"], 1.05 * max(reach, 1.5 * limit["unfairness"], 0.01)
    by_method = dict(list(curves.groupby("method")))
    grid = np.union1d(curves["unfairness"], [right])
    dst, lst = (_heights(by_method[name], "accuracy", grid) for name in ("dst", "lst"))
    edges = [np.zeros(len(grid)), dst, lst, np.full(len(grid), 110)]
    for low, high, (_, colour) in zip(edges, edges[1:], REGIONS.values(), strict=False):
        ax.fill_between(100 * grid, low, high, color=colour if shaded else "none", linewidth=0)
    ax.axvspan(0, 100 * floor, **UNRESOLVED)
    for method, curve in by_method.items():
        if (line := line_of(str(method)))["linestyle"]:
            _draw_curve(ax, curve, line, 0 if "lst" in str(method) else floor, right)
    _label(ax, limit["notion"], limit["gap"], right)


def draw_points(ax: Axes, points: pd.DataFrame, **style: Any) -> None:
    x, y = 100 * points[["unfairness", "accuracy"]].to_numpy().T
    ax.plot(x, y, linestyle="", clip_on=False, zorder=5, in_layout=False, **style)


def plane_legend(extra: Iterable[Artist] = (), *, shaded: bool = True) -> list[Artist]:
    regions = [
        Patch(label=name, facecolor=fill, edgecolor="0.6") for name, fill in REGIONS.values()
    ]
    return [
        *(Line2D([], [], **line_of(method)) for method in TIGHT),
        band_legend("Pointwise 95% band", "dst"),
        *extra,
        *(regions if shaded else []),
        Patch(label="Unresolved: within noise", **UNRESOLVED),
    ]


def band_legend(label: str, method: str) -> Patch:
    return Patch(label=label, color=line_of(method)["color"], alpha=BAND_ALPHA + 0.1, linewidth=0)


def plot_tradeoff(tradeoff: "Tradeoff", ax: Axes | None) -> Axes:
    ax = ax or pyplot.subplots()[1]
    curve, floor, line = tradeoff.points, tradeoff.resolved_from, line_of(tradeoff.method)
    right = max(1.06 * curve["unfairness"].max(), 0.05, ax.get_xlim()[1] / 100 if ax.lines else 0)
    line["label"] += ", with a pointwise 95% band"
    _draw_curve(ax, curve, line, floor, 1)
    ax.axvspan(
        0, 100 * floor, label="Unresolved" if not ax.patches else None, zorder=0, **UNRESOLVED
    )
    _label(ax, tradeoff.notion.name, tradeoff.notion.gap, right)
    ax.set_ylabel("Accuracy (%)")
    ax.legend()
    return ax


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
    ax.set(title=NOTIONS[notion].title, xlabel=axis_label(notion, gap), xlim=(0, 100 * right))
