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
    "dst": "dist_dst",
    "lst": "dist_lst",
    "ufate-dst": "dist_ufate_dst",
    "ufate-lst": "dist_ufate_lst",
}


class ReferenceCurves:
    """One notion's curves on one part's rows, against which any model can be placed."""

    def __init__(
        self,
        task: Task,
        curves: Mapping[str, Curve],
        max_unfairness: float,
        weight: float,
        part: str,
    ) -> None:
        self.curves = curves
        self._max_unfairness = max_unfairness
        self._weight = weight
        # Only the DST's utility has the levels that our numeric predictions take.
        utility = curves.get("dst", curves["lst"]).utility
        notion = curves["lst"].notion
        self.sample = sample_of(task, task.rows(part), notion, utility)
        rules = curves["dst"].classifiers if "dst" in curves else None
        self.rules = rules if isinstance(rules, FairRules) else None
        # The rules' multipliers bound no group that they were not fitted to, as new rows may have.
        self.path = None
        if self.rules and self.rules.path.constant.multipliers.rates.shape[:2] == notion.kept.shape:
            self.path = self.rules.path

    def place(
        self, proba: Floats, score: AnyScore | None = None, alpha: float = ALPHA
    ) -> dict[str, Any]:
        """As the columns of a table. `score` stands in for that of these probabilities."""
        if score is None:
            score = self.sample.score(proba)
        notion = self.sample.notion
        row = {"notion": notion.name, "gap": notion.gap, **score._asdict()}
        row["lst_utility"] = self.curves["lst"].height_at(score.unfairness)
        if "dst" in self.curves:
            row |= self._against_dst(proba, score, alpha)
            row |= self._distances(score)
        if "accuracy" in row:
            is_accuracy = self.sample.utility.name == "accuracy"
            limits = [name for name in row if name.startswith(("lst_utility", "dst_utility"))]
            for name in limits:
                row[name.replace("utility", "accuracy")] = row[name] if is_accuracy else np.nan
        return row

    def _against_dst(self, proba: Floats, score: AnyScore, alpha: float) -> dict[str, Any]:
        dst = self.curves["dst"]
        resolved = score.unfairness >= dst.resolved_from
        height = height_low = height_high = np.nan
        if resolved:
            height = dst.height_at(score.unfairness)
            height_low, height_high = dst.interval_at(score.unfairness)
        region, uncertain = region_of(score, dst, self.curves["lst"])
        lead = height - score.utility
        lead_low = lead_high = np.nan
        if self.path:  # without the DST's rules there are only its bands
            paired_lead, interval = lead_of(self.path, self.sample, proba, score, alpha)
            if not resolved:
                lead = paired_lead
            lead_low = min(interval.low, lead)
            lead_high = max(interval.high, lead)
            if region in ("possible", "extra-data"):
                uncertain = lead_low <= 0 <= lead_high
        if self.sample.exceeds_budget(proba):
            region, uncertain = "over-budget", False
        return {
            "dst_utility": height,
            "dst_utility_low": height_low,
            "dst_utility_high": height_high,
            "region": region,
            "region_uncertain": bool(uncertain),
            "lead": lead,
            "lead_low": lead_low,
            "lead_high": lead_high,
        }

    def _distances(self, score: AnyScore) -> dict[str, float]:
        scale = self.sample.utility.scale
        columns = {"max_unfairness": self._max_unfairness}
        for method, name in DISTANCES.items():
            if method not in self.curves:
                continue
            line = self.curves[method].vertices[:2] / np.array([[1.0], [scale]])
            # The DST's drop to the constant classifier is noise, and being near it is no merit.
            start = self.curves["dst"].resolved_from if method == "dst" else 0
            columns[name] = distance_to_curve(
                score.utility / scale,
                score.unfairness,
                line[:, line[0] >= start],
                max_unfairness=self._max_unfairness,
                weight=self._weight,
            )
        return columns


def region_of(model: AnyScore, dst: Curve, lst: Curve) -> tuple[str, bool]:
    """The region, and whether the model's intervals reach the band of the curve that bounds it."""
    if model.unfairness < dst.resolved_from:
        return "unresolved", True
    slack = dst.utility.scale * ON_THE_CURVE
    if model.utility <= dst.height_at(model.unfairness) + slack:
        return "possible", bool(model.utility_high > dst.interval_at(model.unfairness_low).low)
    if model.utility > lst.height_at(model.unfairness) + CHORD_ERROR * dst.utility.scale + slack:
        region, below = "impossible", lst
    else:
        region, below = "extra-data", dst
    return region, bool(model.utility_low <= below.interval_at(model.unfairness_high).high)
