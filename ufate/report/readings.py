"""What a chart's tooltips say, about its models and at points along its curves."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from ufate.frontier.curve import Curve
from ufate.metrics.units import Row
from ufate.report import panel
from ufate.report.style import method_style
from ufate.report.words import Words, words_of

SPOTS = 61  # along each limit


class Reading(NamedTuple):
    kind: str  # "model", or "spot" for a point on a curve
    unfairness: float
    utility: float
    text: str
    method: str | None = None


def readings_of(
    curves: Mapping[str, Curve], models: pd.DataFrame, alternatives: Sequence[Row], right: float
) -> list[Reading]:
    """As far to the right as that unfairness. `alternatives` are models that have one."""
    words = words_of(curves["lst"])
    readings = [_of_model(model, words) for model in models.to_dict("records")]
    readings += [_of_alternative(model, words) for model in alternatives]
    if "dst" in curves:
        levels = np.linspace(panel.floor_of(curves), right, SPOTS)
        readings += [_of_limit(curves["dst"], level) for level in levels]
    readings += [_of_limit(curves["lst"], level) for level in np.linspace(0, right, SPOTS)]
    for method, curve in curves.items():
        if method not in panel.TIGHT and method_style(method).linestyle:
            levels = np.linspace(panel.first_corner(curve), right, SPOTS // 2)
            readings += [_of_method(curve, level) for level in levels]
    return readings


def of_scorecard(row: Row, words: Words) -> Reading:
    text = "\n".join(["A scorecard", *_scores(row, "", words)])
    return Reading("spot", row["unfairness"], row["utility"], text)


def _of_model(model: Row, words: Words) -> Reading:
    lines = [model["model"], *_scores(model, "", words), model["verdict"]]
    text = "\n".join(line for line in lines if line)
    method: str | None = model["method"] if pd.notna(model["method"]) else None
    return Reading("model", model["unfairness"], model["utility"], text, method)


def _of_alternative(model: Row, words: Words) -> Reading:
    lines = [f"Our fairer alternative to {model['model']}", *_scores(model, "alternative_", words)]
    place = model["alternative_unfairness"], model["alternative_utility"]
    return Reading("model", *place, "\n".join(lines))


def _scores(model: Row, prefix: str, words: Words) -> list[str]:
    column = f"{prefix}utility"
    utility = f"{words.level(model[column])} {words.span(words.levels(model, column))}"
    return [f"{words.name} {utility}", words.gap(model, f"{prefix}unfairness")]


def _of_limit(curve: Curve, level: float) -> Reading:
    words = words_of(curve)
    height = float(curve.height_at(level))
    level = min(level, 1)
    lines = _on_curve(curve, level, "")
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


def _of_method(curve: Curve, level: float) -> Reading:
    text = "\n".join(_on_curve(curve, min(level, 1), ", the range over its seeds"))
    return Reading("spot", level, float(curve.height_at(level)), text, curve.method)


def _on_curve(curve: Curve, level: float, about_band: str) -> list[str]:
    words = words_of(curve)
    height = float(curve.height_at(level))
    span = words.span([words.shown(utility) for utility in (height, *curve.interval_at(level))])
    return [
        method_style(curve.method).name,
        f"at a {words.gap_name} of {words.gap_number(level)}",
        f"{words.name} {words.level(height)} {span}{about_band}",
    ]
