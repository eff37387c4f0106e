"""Where a model lies against the limits: its region in the paper's Fig. 1a, and its distances."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from ufate.frontier.curve import Curve
from ufate.frontier.dst import FairRules
from ufate.frontier.lst import CHORD_ERROR
from ufate.frontier.ordered import sample_of
from ufate.frontier.paired import lead_of
from ufate.inputs.task import Task
from ufate.metrics.distance import distance_to_curve
from ufate.metrics.intervals import ALPHA, Floats
from ufate.metrics.scores import AnyScore

ON_THE_CURVE = 1e-6  # the solver's precision
# The two limits and the paper's estimates of them, with the column that holds the distance to each.
DISTANCES = {
    name: "dist_" + name.replace("-", "_") for name in ("dst", "lst", "ufate-dst", "ufate-lst")
}


class ReferenceCurves:
    """One notion's curves on the test rows, against which any model can be placed."""

    def __init__(
        self, task: Task, curves: Mapping[str, Curve], max_unfairness: float, weight: float
    ) -> None:
        self.curves, self._max_unfairness, self._weight = curves, max_unfairness, weight
        # Only the DST's utility has the levels that our numeric predictions take.
        utility = curves.get("dst", curves["lst"]).utility
        self.sample = sample_of(task, task.rows("test"), curves["lst"].notion, utility)
        rules = curves["dst"].classifiers if "dst" in curves else None
        self.rules = rules if isinstance(rules, FairRules) else None
        self.path = self.rules.path if self.rules else None

    def place(
        self, proba: Floats, score: AnyScore | None = None, alpha: float = ALPHA
    ) -> dict[str, Any]:
        """As the columns of a table. `score` stands in for that of these probabilities."""
        notion, score = self.sample.notion, score or self.sample.score(proba)
        found = {"notion": notion.name, "gap": notion.gap, **score._asdict()}
        found["lst_utility"] = self.curves["lst"].height_at(score.unfairness)
        if "dst" in self.curves:
            found |= self._against_dst(proba, score, alpha) | self._distances(score)
        if "accuracy" not in found:
            return found
        blank = 1 if self.sample.utility.name == "accuracy" else np.nan
        limits = [name for name in found if name.startswith(("lst_utility", "dst_utility"))]
        return found | {name.replace("utility", "accuracy"): found[name] * blank for name in limits}

    def _against_dst(self, proba: Floats, score: AnyScore, alpha: float) -> dict[str, Any]:
        dst, found = self.curves["dst"], {}
        resolved = score.unfairness >= dst.resolved_from
        heights = dst.height_at(score.unfairness), *dst.interval_at(score.unfairness)
        for end, height in zip(("", "_low", "_high"), heights, strict=True):
            found[f"dst_utility{end}"] = height if resolved else np.nan
        region, uncertain = region_of(score, dst, self.curves["lst"])
        lead, low, high = found["dst_utility"] - score.utility, np.nan, np.nan
        if self.path:  # without the DST's rules there are only its bands
            paired, (low, high) = lead_of(self.path, self.sample, proba, score, alpha)
            lead = lead if resolved else paired
            low, high = min(low, lead), max(high, lead)
            uncertain = low <= 0 <= high if region in ("possible", "extra-data") else uncertain
        if budget := self.sample.utility.max_selection:
            selection = self.sample.selection(proba)
            if selection.value - self.sample.margin(selection, step=1) > budget:
                region, uncertain = "over-budget", False
        verdict = {"region": region, "region_uncertain": bool(uncertain)}
        return found | verdict | {"lead": lead, "lead_low": low, "lead_high": high}

    def _distances(self, score: AnyScore) -> dict[str, float]:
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


def region_of(model: AnyScore, dst: Curve, lst: Curve) -> tuple[str, bool]:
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
