"""A method's runs, the one point that stands for them, and the paper's Table 1 of such points."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from ufate.frontier.curve import Curve
from ufate.frontier.placement import DISTANCES
from ufate.metrics.definitions import ANY_NOTION
from ufate.metrics.distance import axis_scales
from ufate.metrics.intervals import Floats
from ufate.metrics.labels import Codes
from ufate.metrics.scores import Score

NEARLY_ALL = 0.9  # of the unconstrained gap. A point that keeps so much is in effect unconstrained
SPREAD = ["accuracy", "utility", "unfairness"]  # whose standard deviation over seeds is given
# Table 1's columns before and after the distances.
FIRST_COLUMNS = ["method", "notion", "accuracy", "unfairness", "protocol"]
LAST_COLUMNS = [
    "utility",
    "lam",
    "unconstrained",
    "meets_rule",
    "within_noise",
    "seeds",
    *(f"{name}_sd" for name in SPREAD),
    "sees_labels",
]


class Run(NamedTuple):
    labels: dict[str, Any]  # method, notion, lam, seed, protocol, sees_labels and perhaps is_ours
    decisions: Codes  # for every row. Outside the test rows, a user's file may leave some at −1

    @property
    def shows_what_is_possible(self) -> bool:
        """It predicts from X alone, and never saw the rows that score it."""
        return self.labels["protocol"] == "held-out" and not self.labels["sees_labels"]


def runs_under(notion: str, runs: Sequence[Run]) -> list[Run]:
    return [run for run in runs if run.labels["notion"] in (notion, ANY_NOTION)]


def seed_means(points: pd.DataFrame) -> pd.DataFrame:
    """One row a λ, from the points of one method and notion."""
    scores = [*Score._fields, "validation_utility", "validation_unfairness"]
    return points.groupby("lam")[scores].mean()


@dataclass(frozen=True)
class PointRule:
    """The fairest point `within` so much of the best, or the best within a `share` of the gap."""

    rule: str = "within-share"
    within: float = 0.02  # of the utility's scale
    share: float = 0.25

    def pick(self, unfairness: Floats, utility: Floats, scale: float, allowed: float) -> int:
        """The point's index, the first of any ties. If none is within `allowed`, the fairest."""
        # lexsort sorts by its last key first.
        if self.rule == "nearly-best":
            falls_short = utility < utility.max() - self.within * scale
            return int(np.lexsort((unfairness, falls_short))[0])
        excess = np.maximum(unfairness - allowed, 0)
        return int(np.lexsort((-utility, excess))[0])

    def allowed(self, gap: float, floor: float) -> float:
        """The largest gap allowed. Only a collapsed model would seem to get under the `floor`."""
        return max(self.share * gap, floor)

    def is_met(self, unfairness: float, allowed: float) -> bool:
        return self.rule == "nearly-best" or unfairness <= allowed

    def level_on(self, curve: Curve, gap: float) -> float:
        """The unfairness of the rule's point on a limit, given the unconstrained `gap`."""
        peak = curve.vertices[1].argmax()
        levels, heights = curve.vertices[:2, : peak + 1]
        if self.rule == "nearly-best":
            least = heights[-1] - self.within * curve.utility.scale
            return float(np.interp(least, heights, levels))
        return min(self.share * gap, float(levels[-1]))


def zero_is_unconstrained(points: pd.DataFrame, is_ours: bool) -> bool:
    """Whether λ = 0 means no constraint. In a user's method λ may be a tolerance, fairest at 0."""
    if is_ours:
        return True
    gaps = seed_means(points)["validation_unfairness"]
    nonzero_gaps = gaps[gaps.index != 0]
    if nonzero_gaps.empty:
        return False
    zero_is_fairest = gaps.get(0, np.inf) < nonzero_gaps.min()
    return not zero_is_fairest


def representative(
    points: pd.DataFrame, rule: PointRule, scale: float, allowed: float, is_ours: bool
) -> pd.Series:
    """One λ's mean scores. It is chosen on the validation rows, where the gap may be `allowed`."""
    means = seed_means(points).reset_index()
    if (
        rule.rule == "within-share"
        and means["lam"].any()
        and zero_is_unconstrained(points, is_ours)
    ):
        means = means[means["lam"] != 0]
    gaps, utilities = means[["validation_unfairness", "validation_utility"]].to_numpy().T
    point = means.iloc[rule.pick(gaps, utilities, scale, allowed)]
    # A file with one run needs no validation rows, and is then judged on its test rows.
    gap = point[["validation_unfairness", "unfairness"]].dropna().iloc[0]
    return pd.concat([point, pd.Series({"meets_rule": rule.is_met(gap, allowed)}, dtype=object)])


def table1(
    limits: Mapping[str, Curve],
    trained: Sequence[Mapping[Any, Any]],
    points: pd.DataFrame,
    rule: PointRule,
    weight: float,
) -> pd.DataFrame:
    """One notion's rows.

    `limits` are those that the figures draw, `trained` has each method's representative, and
    `points` has every run.
    """
    dst, lst = limits["dst"], limits["lst"]
    floor = dst.resolved_from
    rows = _limit_rows(dst, lst, rule)
    for chosen in trained:
        method_points = points[points["method"] == chosen["method"]]
        limit = lst if chosen["sees_labels"] else dst
        unconstrained = _is_unconstrained(chosen, method_points, limit.best.unfairness, floor)
        rows.append(
            {
                **chosen,
                **_over_seeds(chosen, method_points),
                "within_noise": chosen["unfairness"] < floor,
                "unconstrained": unconstrained,
            }
        )

    table = pd.DataFrame(rows, columns=FIRST_COLUMNS + LAST_COLUMNS).assign(notion=lst.notion.name)
    table = table.astype({"seeds": "Int64"})
    largest_gap = table["unfairness"].max()
    distances = _point_distances(table, largest_gap, lst.utility.scale, weight)
    first = table[FIRST_COLUMNS].assign(
        **distances, point_max_unfairness=largest_gap, gap=lst.notion.gap
    )
    return first.join(table[LAST_COLUMNS])


def _limit_rows(dst: Curve, lst: Curve, rule: PointRule) -> list[dict[str, Any]]:
    gap = dst.best.unfairness
    # Left of its floor the DST's curve is noise, which no figure draws.
    level = max(rule.level_on(dst, gap), dst.resolved_from)
    dst_row = _point_on(dst, level) | {
        "sees_labels": False,
        "within_noise": level <= dst.resolved_from,
        "unconstrained": level >= NEARLY_ALL * gap > 0,
    }
    lst_row = _point_on(lst, rule.level_on(lst, gap)) | {
        "sees_labels": True,
        "within_noise": False,
        "unconstrained": False,
    }
    return [dst_row, lst_row]


def _point_distances(
    table: pd.DataFrame, largest_gap: float, utility_scale: float, weight: float
) -> dict[str, Any]:
    """A column for each limit, with every row's distance to that limit's point."""
    scaled = table.set_index("method")[["utility", "unfairness"]] / [utility_scale, 1]
    scaled *= axis_scales(largest_gap, 1, weight)
    distances = {}
    for limit, column in DISTANCES.items():
        if limit in scaled.index:
            distances[f"point_{column}"] = np.linalg.norm(scaled - scaled.loc[limit], axis=1)
        else:
            distances[f"point_{column}"] = np.nan
    return distances


def _point_on(curve: Curve, level: float) -> dict[str, Any]:
    utility = float(curve.height_at(level))
    return {
        "unfairness": level,
        "utility": utility,
        "accuracy": utility if curve.utility.name == "accuracy" else np.nan,
        "method": curve.method,
        "protocol": curve.protocol,
        "meets_rule": True,
    }


def _is_unconstrained(
    chosen: Mapping[Any, Any], points: pd.DataFrame, unconstrained_gap: float, floor: float
) -> bool:
    """By its λ, or by how much it keeps of the unconstrained gap or of its own at λ = 0."""
    if zero_is_unconstrained(points, chosen["is_ours"]):
        if chosen["lam"] == 0:
            return True
        gap_at_zero = points.loc[points["lam"] == 0, "unfairness"].mean()
        if gap_at_zero > floor:
            unconstrained_gap = min(unconstrained_gap, gap_at_zero)
    return bool(chosen["unfairness"] >= NEARLY_ALL * unconstrained_gap > 0)


def _over_seeds(chosen: Mapping[Any, Any], points: pd.DataFrame) -> dict[str, Any]:
    seeds = points[points["lam"] == chosen["lam"]]
    return {
        "lam": chosen["lam"] if points["lam"].any() else np.nan,
        "seeds": len(seeds),
        **seeds[SPREAD].std().add_suffix("_sd"),
    }
