"""Trade-off curves: the best accuracy within each level of unfairness."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from ufate.fairness.counts import Floats

ROUNDING = 1e-9


@dataclass(frozen=True, eq=False)
class Curve:
    """Vertices in rising order, joined by straight lines and flat beyond the last."""

    unfairness: Floats
    accuracy: Floats

    def accuracy_at(self, unfairness: ArrayLike) -> Floats:
        return np.interp(np.asarray(unfairness), self.unfairness, self.accuracy)


def envelope(unfairness: ArrayLike, accuracy: ArrayLike) -> Curve:
    """The upper concave envelope of some classifiers, up to the most accurate one.

    Drawing lots between two classifiers gives the accuracy of the chord between them, and at
    most its unfairness, because every gap is convex in the counts.
    """
    points = np.column_stack([np.asarray(unfairness), np.asarray(accuracy)]).astype(np.float64)
    hull: list[Floats] = []
    for point in points[np.lexsort((-points[:, 1], points[:, 0]))]:
        if hull and point[1] <= hull[-1][1]:
            continue
        while len(hull) > 1 and _slope(hull[-2], hull[-1]) <= _slope(hull[-2], point):
            hull.pop()
        hull.append(point)
    return Curve(*np.array(hull).T)


def region(accuracy: float, unfairness: float, dst: Curve, lst: Curve) -> str:
    """Where a model lies in the plane of the paper's Fig. 1a."""
    if accuracy <= dst.accuracy_at(unfairness) + ROUNDING:
        return "possible"
    return "extra-data" if accuracy <= lst.accuracy_at(unfairness) + ROUNDING else "impossible"


def _slope(left: Floats, right: Floats) -> float:
    return (right[1] - left[1]) / (right[0] - left[0])
