"""One notion's chart of utility against unfairness, as coordinates for the page's SVG."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.ticker import MaxNLocator

from ufate.metrics.notion import FOUR_FIFTHS
from ufate.report.style import BANDS, REGIONS, method_style
from ufate.report.words import ENDS, Words
from ufate.results.audit import Result

LEFT, RIGHT, TOP, BOTTOM = 54, 372, 8, 256  # the plotting area, within 380 × 300
FEW = 20  # models, which get their intervals drawn


class Chart:
    def __init__(self, result: Result, words: Words, models: pd.DataFrame) -> None:
        curves = result.curves[words.notion.name]
        self._limits = {name: curves[name] for name in ("dst", "lst") if name in curves}
        self._words, self._models, self.few = words, models, len(models) <= FEW
        dst, lst = curves.get("dst"), curves["lst"]
        self._floor, self.trivial = dst.resolved_from if dst else 0, lst.costs.trivial
        extent = [*models["unfairness"], *(own.best.unfairness for own in self._limits.values())]
        extent += [1.5 * self._floor, 0.01, *(models["unfairness_high"] if self.few else ())]
        extent += [1.2 * FOUR_FIFTHS] * words.has_four_fifths
        self._right = min(1.06 * max(extent), 1)

        shown = [self.trivial, *models["utility_low"], *models["utility_high"]]
        shown += [*dst.interval_at(self._floor), *dst.interval_at(1)] if dst else []
        # An LST far above the rest would squeeze all that matters into a strip.
        room = max(np.ptp(shown), 0.02 * words.utility.scale)
        self.lst_above = lst.height_at(0) > max(shown) + room / 5
        shown += [] if self.lst_above else [*lst.interval_at(0), *lst.interval_at(1)]
        room = max(np.ptp(shown), 0.02 * words.utility.scale)
        self._low = min(shown) - 0.1 * room
        self._high = max(shown) + (0.2 if self.lst_above else 0.06) * room
        least, most = (words.level(lst.height_at(level)) for level in (0, 1))
        self.lst_span = f"is {most} throughout" if least == most else f"runs from {least} to {most}"
        self.unresolved = self.x(self._floor) - LEFT
        self.four_fifths = self.x(FOUR_FIFTHS) if words.has_four_fifths else None
        self._methods = {name: own for name, own in curves.items() if name not in self._limits}

    def x(self, unfairness: Any) -> Any:
        return np.round(np.interp(unfairness, [0, self._right], [LEFT, RIGHT]), 1)

    def y(self, utility: Any) -> Any:
        return np.round(np.interp(utility, [self._low, self._high], [BOTTOM, TOP]), 1)

    def ticks(self, axis: str) -> list[tuple[float, str]]:
        low, high, factor, place = 0.0, self._right, 100, self.x
        if axis == "y":
            high = min(self._high, 1) if self._words.in_per_cent else self._high
            low, factor, place = self._low, self._words.factor, self.y  # type: ignore[assignment]
        values = MaxNLocator(6, steps=[1, 2, 5, 10]).tick_values(factor * low, factor * high)
        inside = (v for v in values if factor * low <= v <= factor * high + 1e-9)
        if axis == "x":
            return [(place(v / factor), self._words.gap_tick(v / factor)) for v in inside]
        return [(place(v / factor), f"{round(v, 9):zg}".replace("-", "−")) for v in inside]

    def regions(self) -> Iterator[tuple[str, str]]:
        """The area under each limit, from the back to the front, and its colour."""
        floor = f"{RIGHT},{BOTTOM} {LEFT},{BOTTOM}"
        yield f"{LEFT},{TOP} {RIGHT},{TOP} {floor}", REGIONS["impossible"][1]
        below = REGIONS["extra-data"][1] if "dst" in self._limits else "white"
        yield " ".join([*self._outline("lst", 1), floor]), below
        if "dst" in self._limits:
            yield " ".join([*self._outline("dst", 1), floor]), REGIONS["possible"][1]

    def limits(self) -> Iterator[dict[str, Any]]:
        words = self._words
        for method, curve in self._limits.items():
            if method == "lst" and self.lst_above:
                continue
            name, colour, *_ = method_style(method)
            start, spots = self._floor if method == "dst" else 0, []
            for level in np.linspace(start, self._right, 41):
                height, (low, high) = curve.height_at(level), curve.interval_at(level)
                text = f"{name}\nat a {words.gap_name} of {words.gap_number(level)}\n{words.name} "
                text += f"{words.level(height)} ({words.number(low)} to {words.number(high)})"
                if np.isfinite((cost := curve.cost_at(level)).estimate):
                    text += f"\ncosts {words.amount(cost.estimate)} "
                    text += f"({words.number(cost.low)} to {words.number(cost.high)})"
                spots.append({"x": self.x(level), "y": self.y(height), "text": text})
            band = [*self._outline(method, 3, start), *self._outline(method, 2, start)[::-1]]
            yield {
                **{"method": method, "colour": colour, "fill": BANDS[method], "spots": spots},
                **{"line": " ".join(self._outline(method, 1, start)), "band": " ".join(band)},
            }

    def methods(self) -> Iterator[dict[str, Any]]:
        """Each trained method's curve, as far as the rows resolve it."""
        for method, curve in self._methods.items():
            name, colour, *_ = method_style(method, self._methods)
            levels = np.linspace(self._floor, self._right, 60)
            heights = curve.height_at(levels)
            shown = (self._low <= heights) & (heights <= self._high)
            corners = zip(self.x(levels[shown]), self.y(heights[shown]), strict=True)
            if line := " ".join(f"{x},{y}" for x, y in corners):
                yield {"name": name, "colour": colour, "line": line}

    def sweeps(self) -> Iterator[str]:
        """A score at several thresholds is a line."""
        if "threshold" in self._models:
            swept = self._models.dropna(subset="threshold").sort_values("threshold")
            for _, own in swept.groupby("column"):
                corners = zip(self.x(own["unfairness"]), self.y(own["utility"]), strict=True)
                yield from [" ".join(f"{x},{y}" for x, y in corners)] * (len(own) > 1)

    def marks(self) -> Iterator[dict[str, Any]]:
        words = self._words
        for model in self._models.to_dict("records"):
            across, up = ([model[name + end] for end in ENDS] for name in ("unfairness", "utility"))
            lines = [
                model["model"],
                f"{words.name} {words.level(up[0])} {words.span(model, 'utility')}",
                words.gap(model),
                *([model["verdict"]] if model["verdict"] else []),
            ]
            trained = model["method"] in self._methods
            colour = method_style(model["method"], self._methods)[1] if trained else "#1b1b1b"
            yield {"x": self.x(across), "y": self.y(up), "text": "\n".join(lines), "colour": colour}

    def _outline(self, method: str, line: int, start: float = 0) -> list[str]:
        vertices = self._limits[method].vertices
        levels = np.union1d(vertices[0].clip(start, self._right), [start, self._right])
        heights = self.y(np.interp(levels, vertices[0], vertices[line]))
        return [f"{x},{y}" for x, y in zip(self.x(levels), heights, strict=True)]
