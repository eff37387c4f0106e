"""Concave, rising lines through points of (unfairness, utility).

Each is returned as its vertices, [unfairness, utility] × vertex, ready for `numpy.interp`.
"""

import numpy as np
from numpy.typing import ArrayLike
from scipy.optimize import isotonic_regression, nnls

from ufate.metrics.intervals import Floats


def envelope(unfairness: ArrayLike, utility: ArrayLike, concave: bool = True) -> Floats:
    """The upper concave envelope of some classifiers, up to the best one.

    A random mixture of two classifiers gives the utility of the chord between them, and at
    most its unfairness, because a difference is convex in the counts. A ratio is not, so without
    `concave` it keeps every classifier that no fairer one beats.
    """
    points = np.array([unfairness, utility], dtype=np.float64)
    return points[:, on_envelope(points[0], points[1], concave)]


def on_envelope(x: Floats, y: Floats, concave: bool = True) -> list[int]:
    """The indices of the envelope's vertices, from the fairest to the best."""

    def slope(left: int, right: int) -> float:
        return (y[right] - y[left]) / (x[right] - x[left])

    hull: list[int] = []
    for point in np.lexsort((-y, x)).tolist():
        if hull and y[point] <= y[hull[-1]]:
            continue
        while concave and len(hull) > 1 and slope(hull[-2], hull[-1]) <= slope(hull[-2], point):
            hull.pop()
        hull.append(point)
    return hull


def concave_fit(x: Floats, y: Floats) -> Floats:
    """The rising, concave line from the first point to the last that best fits those between.

    An envelope would keep the points that were lucky on the scored rows and drop the others.
    Least squares weighs them all alike. The fit is capped at the envelope, to be attainable.
    """
    if x[-1] <= x[0] or y[-1] <= y[0]:
        return envelope(x[[0, -1]], y[[0, -1]])
    between = (x > x[0]) & (x <= x[-1])
    knots = np.unique(x[between])
    # Every such line is a sum of ramps that level off at the knots.
    ramps = np.minimum.outer(np.append(x[between], x[-1]), knots) - x[0]
    weights = np.append(np.ones(between.sum()), 1e6)  # the last point again, as a constraint
    rises = np.append(y[between], y[-1]) - y[0]
    slopes, _ = nnls(ramps * weights[:, None], rises * weights, maxiter=100 * len(knots))
    fitted = y[0] + (np.minimum.outer(knots, knots) - x[0]) @ slopes
    fitted[-1] = y[-1]
    capped = np.minimum(fitted, np.interp(knots, *envelope(x, y)))
    return np.array([np.append(x[0], knots), np.append(y[0], np.minimum(capped, y[-1]))])


def rising_fit(x: Floats, y: Floats) -> Floats:
    """As `concave_fit`, for a curve that need only rise."""
    if x[-1] <= x[0] or y[-1] <= y[0]:
        return envelope(x[[0, -1]], y[[0, -1]])
    order = [index for index in np.argsort(x, kind="stable") if x[0] < x[index] < x[-1]]
    fitted = isotonic_regression(y[order]).x if order else np.array([])
    capped = np.minimum(fitted, np.maximum.accumulate(y[order])).clip(y[0], y[-1])
    return np.array([[x[0], *x[order], x[-1]], [y[0], *capped, y[-1]]])
