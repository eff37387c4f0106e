"""The distances of the paper's eqs. 12 and 13, between points and to a curve."""

from collections.abc import Sequence

import numpy as np

from ufate.checks import check_positive
from ufate.metrics.intervals import Floats

UNITS = "Use fractions throughout, or per cent with max_accuracy=100."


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

    Example:
        >>> round(distance((0.8, 0.1), (0.9, 0.0), max_unfairness=0.2), 3)
        0.361
    """
    scale = axis_scales(max_unfairness, max_accuracy, weight)
    start = _pair(point, "point", max_accuracy)
    end = _pair(reference, "reference", max_accuracy)
    return float(np.linalg.norm((end - start) * scale))


def distance_to_curve(
    accuracy: float, unfairness: float, curve: Floats, *, max_unfairness: float, weight: float = 0.5
) -> float:
    """The least distance to any point of the curve, its flat end included."""
    levels = np.append(curve[0], max(unfairness, curve[0][-1]))
    # The curve's vertices, with the point as the origin.
    vertices = np.column_stack([np.interp(levels, *curve) - accuracy, levels - unfairness])
    vertices *= axis_scales(max_unfairness, 1.0, weight)
    starts = vertices[:-1]
    steps = np.diff(vertices, axis=0)
    squared_lengths = (steps**2).sum(axis=1)
    projections = -(starts * steps).sum(axis=1) / np.where(squared_lengths > 0, squared_lengths, 1)
    along = np.clip(projections, 0, 1)
    return float(np.linalg.norm(starts + along[:, None] * steps, axis=1).min())


def axis_scales(max_unfairness: float, max_accuracy: float, weight: float) -> Floats:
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
