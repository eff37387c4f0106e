"""Where a model lies: its region in the paper's Fig. 1a, and the distances of eqs. 12 and 13."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from ufate.core.checks import check_positive
from ufate.core.intervals import Floats
from ufate.core.notion import Score
from ufate.limits.label_space import CHORD_ERROR
from ufate.limits.tradeoff import Tradeoff

UNITS = "Use fractions throughout, or per cent with max_accuracy=100."
ON_THE_CURVE = 1e-6  # the solver's precision
# The two limits and the paper's estimates of them, with the column that holds the distance to each.
DISTANCES = {
    name: "dist_" + name.replace("-", "_") for name in ("dst", "lst", "ufate-dst", "ufate-lst")
}


def place(
    score: Score, curves: Mapping[str, Tradeoff], max_unfairness: float, weight: float
) -> dict[str, Any]:
    """A model against one notion's curves, as the columns of a table."""
    found: dict[str, Any] = {"lst_accuracy": curves["lst"].height_at(score.unfairness)}
    if not (dst := curves.get("dst")):
        return found
    heights = dst.height_at(score.unfairness), *dst.interval_at(score.unfairness)
    for end, height in zip(("", "_low", "_high"), heights, strict=True):
        found[f"dst_accuracy{end}"] = height if score.unfairness >= dst.resolved_from else np.nan
    for method in filter(curves.__contains__, DISTANCES):
        line = curves[method].vertices[:2]
        # The DST's drop to the constant classifier is noise, and being near it is no merit.
        resolved = line[:, line[0] >= (dst.resolved_from if method == "dst" else 0)]
        found[DISTANCES[method]] = distance_to_curve(
            *score[:2], resolved, max_unfairness=max_unfairness, weight=weight
        )
    region, uncertain = region_of(score, dst, curves["lst"])
    return found | {
        "region": region,
        "region_uncertain": uncertain,
        "max_unfairness": max_unfairness,
    }


def region_of(model: Score, dst: Tradeoff, lst: Tradeoff) -> tuple[str, bool]:
    """And whether the model's intervals reach the band of the curve that bounds that region."""
    if model.unfairness < dst.resolved_from:
        return "unresolved", True
    if model.accuracy <= dst.height_at(model.unfairness) + ON_THE_CURVE:
        return "possible", bool(model.accuracy_high > dst.interval_at(model.unfairness_low).low)
    region, below = "extra-data", dst
    if model.accuracy > lst.height_at(model.unfairness) + CHORD_ERROR + ON_THE_CURVE:
        region, below = "impossible", lst
    return region, bool(model.accuracy_low <= below.interval_at(model.unfairness_high).high)


def distance(
    point: Sequence[float],
    reference: Sequence[float],
    *,
    max_unfairness: float,
    max_accuracy: float = 1.0,
    weight: float = 0.5,
) -> float:
    """The distance between two (accuracy, unfairness) points.

    Args:
        point: A model's (accuracy, unfairness).
        reference: The point to compare with, in the same units.
        max_unfairness: What differences in unfairness are divided by. At 0 that term is dropped.
        max_accuracy: What differences in accuracy are divided by; 100 for points in per cent.
        weight: The share of unfairness in the squared distance, from 0 to 1.
    """
    scale = _axis_scales(max_unfairness, max_accuracy, weight)
    start, end = _pair(point, "point", max_accuracy), _pair(reference, "reference", max_accuracy)
    return float(np.linalg.norm((end - start) * scale))


def distance_to_curve(
    accuracy: float, unfairness: float, curve: Floats, *, max_unfairness: float, weight: float = 0.5
) -> float:
    """The least distance to any point of the curve, its flat end included."""
    reach = np.append(curve[0], max(unfairness, curve[0][-1]))
    vertices = np.column_stack([np.interp(reach, *curve) - accuracy, reach - unfairness])
    vertices *= _axis_scales(max_unfairness, 1.0, weight)
    starts, steps = vertices[:-1], np.diff(vertices, axis=0)
    lengths = (steps**2).sum(axis=1)
    along = np.clip(-(starts * steps).sum(axis=1) / np.where(lengths > 0, lengths, 1), 0, 1)
    return float(np.linalg.norm(starts + along[:, None] * steps, axis=1).min())


def _axis_scales(max_unfairness: float, max_accuracy: float, weight: float) -> Floats:
    check_positive(max_accuracy=max_accuracy)
    if max_unfairness != 0:
        check_positive(max_unfairness=max_unfairness)
    if max_accuracy <= 1 < max_unfairness:
        raise ValueError(f"max_unfairness = {max_unfairness} seems to be in per cent. {UNITS}")
    if not 0 <= weight <= 1:
        raise ValueError(f"weight must lie in [0, 1], not {weight!r}.")
    per_unfairness = 1 / max_unfairness if max_unfairness else 0
    return np.sqrt([1 - weight, weight]) * [1 / max_accuracy, per_unfairness]


def _pair(point: Sequence[float], name: str, max_accuracy: float) -> Floats:
    pair = np.asarray(point, dtype=np.float64)
    if pair.shape != (2,) or not np.isfinite(pair).all() or pair.min() < 0:
        raise ValueError(f"{name} must be (accuracy, unfairness), both from 0 up, not {point!r}.")
    # max_accuracy may be a best model's accuracy, which the LST exceeds, so only mixed units fail.
    if max_accuracy <= 1 < pair.max():
        raise ValueError(f"{name} = {point!r} seems to be in per cent. {UNITS}")
    return pair
