"""One notion's plane as coordinates for the page's SVG."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.ticker import MaxNLocator

from ufate.core import NOTIONS
from ufate.report.answers import points
from ufate.report.style import REGIONS, axis_label, method_style

LEFT, RIGHT, TOP, BOTTOM = 46, 372, 8, 296  # the plotting area, within 380 × 340


class Plane:
    def __init__(self, curves: pd.DataFrame, costs: pd.DataFrame, models: pd.DataFrame) -> None:
        self._curves = {str(method): own for method, own in curves.groupby("method")}
        self._models, limit = models, costs.sort_values("method").iloc[0]
        self._floor = limit["unfairness"] if "dst" in self._curves else 0
        reach = [*models["unfairness"], *costs["best_unfairness"], 1.5 * self._floor, 0.01]
        if len(models) <= 20:
            reach += list(models["unfairness_high"])
        self._right = 1.06 * max(reach)
        tight = curves[curves["method"].isin(["dst", "lst"]) & curves["resolved"]]
        lowest = min([*tight["accuracy_low"], *models["accuracy_low"]])
        room = max(1 - lowest, 0.02)
        self._low, self._high = lowest - 0.08 * room, 1 + 0.06 * room
        self.title = NOTIONS[limit["notion"]].title
        self.label = axis_label(limit["notion"], limit["gap"])
        self.unresolved = self.x(self._floor) - LEFT

    def x(self, unfairness: Any) -> Any:
        return np.round(np.interp(unfairness, [0, self._right], [LEFT, RIGHT]), 1)

    def y(self, accuracy: Any) -> Any:
        return np.round(np.interp(accuracy, [self._low, self._high], [BOTTOM, TOP]), 1)

    def ticks(self, axis: str) -> list[tuple[float, str]]:
        low, high = (0, self._right) if axis == "x" else (self._low, 1)
        values = MaxNLocator(6, steps=[1, 2, 5, 10]).tick_values(100 * low, 100 * high)
        place = self.x if axis == "x" else self.y
        return [(place(v / 100), f"{v:g}") for v in values if 100 * low <= v <= 100 * high + 1e-9]

    def regions(self) -> Iterator[tuple[str, str]]:
        """The area under each limit, from the back to the front, and its colour."""
        yield self._area(None, "", ""), REGIONS["impossible"][1]
        below = REGIONS["extra-data"][1] if "dst" in self._curves else "white"
        yield self._area("lst", "accuracy", ""), below
        if "dst" in self._curves:
            yield self._area("dst", "accuracy", ""), REGIONS["possible"][1]

    def limits(self) -> Iterator[dict[str, Any]]:
        for method in sorted({"dst", "lst"} & set(self._curves)):
            name, colour, *_ = method_style(method)
            start = self._floor if method == "dst" else 0
            levels = np.linspace(start, self._right, 41)
            heights = (self._at(method, f"accuracy{end}", levels) for end in ("", "_low", "_high"))
            spots = [
                {
                    "x": self.x(level),
                    "y": self.y(accuracy),
                    "text": f"{name}\nwithin a gap of {points(level)}\n"
                    f"accuracy {points(accuracy)}% ({points(low)} to {points(high)})",
                }
                for level, accuracy, low, high in zip(levels, *heights, strict=True)
            ]
            band = self._area(method, "accuracy_high", "accuracy_low", start)
            line = " ".join(self._outline(method, "accuracy", start))
            yield {"method": method, "colour": colour, "line": line, "band": band, "spots": spots}

    def marks(self) -> Iterator[dict[str, Any]]:
        for model in self._models.to_dict("records"):
            across, up = (
                [model[name + end] for end in ("", "_low", "_high")]
                for name in ("unfairness", "accuracy")
            )
            lines = [
                model["model"],
                "accuracy {}% ({} to {})".format(*map(points, up)),
                "gap {} ({} to {})".format(*map(points, across)),
                *([model["verdict"]] if model["verdict"] else []),
            ]
            yield {"x": self.x(across), "y": self.y(up), "text": "\n".join(lines)}

    def _at(self, method: str, column: str, levels: np.ndarray) -> np.ndarray:
        return np.interp(levels, self._curves[method]["unfairness"], self._curves[method][column])

    def _outline(self, method: str, column: str, start: float) -> list[str]:
        corners = self._curves[method]["unfairness"].clip(start, self._right)
        levels = np.union1d(corners, [start, self._right])
        heights = self.y(self._at(method, column, levels))
        return [f"{x},{y}" for x, y in zip(self.x(levels), heights, strict=True)]

    def _area(self, method: str | None, top: str, bottom: str, start: float = 0) -> str:
        upper = self._outline(method, top, start) if method else [f"{LEFT},{TOP} {RIGHT},{TOP}"]
        base = [f"{RIGHT},{BOTTOM} {LEFT},{BOTTOM}"]
        lower = self._outline(method, bottom, start)[::-1] if method and bottom else base
        return " ".join([*upper, *lower])
