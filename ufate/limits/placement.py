"""Where a model lies: its region in the paper's Fig. 1a, and the distances of eqs. 12 and 13."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from ufate.core.checks import check_positive
from ufate.core.intervals import MISS, Floats
from ufate.core.notion import Score
from ufate.core.task import Task
from ufate.limits.data_space import FairRules
from ufate.limits.label_space import CHORD_ERROR
from ufate.limits.paired import lead_of
from ufate.limits.sample import Sample
from ufate.limits.tradeoff import Tradeoff

UNITS = "Use fractions throughout, or per cent with max_accuracy=100."
ON_THE_CURVE = 1e-6  # the solver's precision
# The two limits and the paper's estimates of them, with the column that holds the distance to each.
DISTANCES = {
    name: "dist_" + name.replace("-", "_") for name in ("dst", "lst", "ufate-dst", "ufate-lst")
}


class Plane:
    """One notion's curves on the test rows, against which any model can be placed."""

    def __init__(
        self, task: Task, curves: Mapping[str, Tradeoff], max_unfairness: float, weight: float
    ) -> None:
        self.curves, self._max_unfairness, self._weight = curves, max_unfairness, weight
        self.sample = Sample(task, task.rows("test"), curves["lst"].notion, curves["lst"].utility)
        rules = curves["dst"].classifiers if "dst" in curves else None
        self.ladder = rules.ladder if isinstance(rules, FairRules) else None

    def place(
        self, chances: Floats, score: Score | None = None, miss: float = MISS
    ) -> dict[str, Any]:
        """As the columns of a table. `score` stands in for that of these chances."""
        notion, score = self.sample.notion, score or self.sample.score(chances)
        found = {"notion": notion.name, "gap": notion.gap, **score._asdict()}
        found["lst_utility"] = self.curves["lst"].height_at(score.unfairness)
        if "dst" in self.curves:
            found |= self._against_dst(chances, score, miss) | self._distances(score)
        blank = 1 if self.sample.utility.name == "accuracy" else np.nan
        limits = [name for name in found if name.startswith(("lst_utility", "dst_utility"))]
        return found | {name.replace("utility", "accuracy"): found[name] * blank for name in limits}

    def _against_dst(self, chances: Floats, score: Score, miss: float) -> dict[str, Any]:
        dst, found = self.curves["dst"], {}
        resolved = score.unfairness >= dst.resolved_from
        heights = dst.height_at(score.unfairness), *dst.interval_at(score.unfairness)
        for end, height in zip(("", "_low", "_high"), heights, strict=True):
            found[f"dst_utility{end}"] = height if resolved else np.nan
        region, uncertain = region_of(score, dst, self.curves["lst"])
        lead, low, high = found["dst_utility"] - score.utility, np.nan, np.nan
        if self.ladder:  # a study of format 1 has only its bands
            paired, (low, high) = lead_of(self.ladder, self.sample, chances, score, miss)
            lead = lead if resolved else paired
            low, high = min(low, lead), max(high, lead)
            uncertain = low <= 0 <= high if region in ("possible", "extra-data") else uncertain
        if budget := self.sample.utility.max_selection:
            selection = self.sample.selection(chances)
            if selection.value - self.sample.margin(selection, step=1) > budget:
                region, uncertain = "over-budget", False
        verdict = {"region": region, "region_uncertain": bool(uncertain)}
        return found | verdict | {"lead": lead, "lead_low": low, "lead_high": high}

    def _distances(self, score: Score) -> dict[str, float]:
        found, scale = {"max_unfairness": self._max_unfairness}, self.sample.utility.scale
        for method in filter(self.curves.__contains__, DISTANCES):
            line = self.curves[method].vertices[:2] / np.array([[1.0], [scale]])
            # The DST's drop to the constant classifier is noise, and being near it is no merit.
            start = self.curves["dst"].resolved_from if method == "dst" else 0
            found[DISTANCES[method]] = distance_to_curve(
                score.utility / scale,
                score.unfairness,
                line[:, line[0] >= start],
                max_unfairness=self._max_unfairness,
                weight=self._weight,
            )
        return found


def region_of(model: Score, dst: Tradeoff, lst: Tradeoff) -> tuple[str, bool]:
    """And whether the model's intervals reach the band of the curve that bounds that region."""
    if model.unfairness < dst.resolved_from:
        return "unresolved", True
    slack = dst.utility.scale * ON_THE_CURVE
    if model.utility <= dst.height_at(model.unfairness) + slack:
        return "possible", bool(model.utility_high > dst.interval_at(model.unfairness_low).low)
    region, below = "extra-data", dst
    if model.utility > lst.height_at(model.unfairness) + CHORD_ERROR * dst.utility.scale + slack:
        region, below = "impossible", lst
    return region, bool(model.utility_low <= below.interval_at(model.unfairness_high).high)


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
    scale = axis_scales(max_unfairness, max_accuracy, weight)
    start, end = _pair(point, "point", max_accuracy), _pair(reference, "reference", max_accuracy)
    return float(np.linalg.norm((end - start) * scale))


def distance_to_curve(
    accuracy: float, unfairness: float, curve: Floats, *, max_unfairness: float, weight: float = 0.5
) -> float:
    """The least distance to any point of the curve, its flat end included."""
    reach = np.append(curve[0], max(unfairness, curve[0][-1]))
    vertices = np.column_stack([np.interp(reach, *curve) - accuracy, reach - unfairness])
    vertices *= axis_scales(max_unfairness, 1.0, weight)
    starts, steps = vertices[:-1], np.diff(vertices, axis=0)
    lengths = (steps**2).sum(axis=1)
    along = np.clip(-(starts * steps).sum(axis=1) / np.where(lengths > 0, lengths, 1), 0, 1)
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
