"""A method's runs, the one point that stands for them, and the paper's Table 1 of such points."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from ufate.frontier.curve import Curve
from ufate.frontier.dst import FairRules
from ufate.frontier.placement import DISTANCES
from ufate.metrics.definitions import ANY_NOTION
from ufate.metrics.distance import axis_scales
from ufate.metrics.intervals import Floats
from ufate.metrics.labels import Codes
from ufate.metrics.scores import Score

NEARLY_ALL = 0.9  # of the unconstrained gap. A point that keeps so much is in effect unconstrained
SPREAD = ["accuracy", "utility", "unfairness"]


class Run(NamedTuple):
    labels: dict[str, Any]  # method, notion, lam, seed, protocol and sees_labels
    decisions: Codes  # for every row. A user's file may leave some but the test rows at −1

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

    rule: str = "nearly-best"
    within: float = 0.02  # of the utility's scale
    share: float = 0.25

    def pick(self, unfairness: Floats, utility: Floats, scale: float, gap: float) -> int:
        """Of equals the first. If no point is within the share, the fairest."""
        if self.rule == "nearly-best":
            return int(np.lexsort((unfairness, utility < utility.max() - self.within * scale))[0])
        excess = np.maximum(unfairness - self.share * gap, 0)
        return int(np.lexsort((-utility, excess))[0])

    def level_on(self, lst: Curve, gap: float) -> float:
        levels, heights = lst.vertices[:2, : lst.vertices[1].argmax() + 1]
        if self.rule == "nearly-best":
            return float(np.interp(heights[-1] - self.within * lst.utility.scale, heights, levels))
        return min(self.share * gap, float(levels[-1]))


def representative(points: pd.DataFrame, rule: PointRule, scale: float, gap: float) -> pd.Series:
    """One λ's mean scores, chosen on the validation rows, where the unconstrained gap is `gap`."""
    means = seed_means(points).reset_index()
    validated = means[["validation_unfairness", "validation_utility"]].to_numpy().T
    return means.iloc[rule.pick(validated[0], validated[1], scale, gap)]


def table1(
    rules: FairRules,
    lst: Curve,
    trained: Sequence[Mapping[Any, Any]],
    points: pd.DataFrame,
    rule: PointRule,
    weight: float,
) -> pd.DataFrame:
    """`trained` has each method's representative, and `points` every run."""
    notion, utility, path = lst.notion, lst.utility, rules.path
    gap = notion.unfairness(rules.counts(1, "test"))
    expected = np.array([(each.unfairness, each.expected_utility) for each in path.rules])
    x, y = expected[path.chosen].T
    index = path.chosen[rule.pick(x, y, utility.scale, path.rules[1].unfairness)]
    level = rule.level_on(lst, gap)
    oracle = {"unfairness": level, "utility": float(lst.height_at(level)), "protocol": "exact"}
    oracle["accuracy"] = oracle["utility"] if utility.name == "accuracy" else np.nan
    tight = notion.score(rules.counts(index, "test"), utility)._asdict()
    rows = [
        {"method": "dst", "protocol": "held-out", "sees_labels": False, **tight},
        {"method": "lst", "sees_labels": True, "unconstrained": False, **oracle},
        *({**row, **_over_seeds(row, points)} for row in trained),
    ]
    for row in rows:
        free = lst.best.unfairness if row["sees_labels"] else gap
        row["unconstrained"] = bool(
            row.get("unconstrained") or row["unfairness"] >= NEARLY_ALL * free > 0
        )
    first = ["method", "notion", "accuracy", "unfairness", "protocol"]
    last = ["utility", "lam", "unconstrained", "seeds", *(f"{n}_sd" for n in SPREAD), "sees_labels"]
    table = pd.DataFrame(rows, columns=first + last).assign(notion=notion.name)
    table = table.astype({"seeds": "Int64"})
    largest = table["unfairness"].max()
    scaled = table.set_index("method")[["utility", "unfairness"]] / [utility.scale, 1]
    scaled *= axis_scales(largest, 1, weight)
    distances = {
        column: np.linalg.norm(scaled - scaled.loc[method], axis=1)
        if method in scaled.index
        else np.nan
        for method, column in DISTANCES.items()
    }
    # Elsewhere the first names mean the distance to a whole curve, so these have their own too.
    own_names = {f"point_{column}": values for column, values in distances.items()}
    found = table[first].assign(**distances, max_unfairness=largest, gap=notion.gap)
    return found.join(table[last]).assign(**own_names)


def _over_seeds(chosen: Mapping[Any, Any], points: pd.DataFrame) -> dict[str, Any]:
    own = points[points["method"] == chosen["method"]]
    seeds, has_knob = own[own["lam"] == chosen["lam"]], own["lam"].any()
    return {
        "lam": chosen["lam"] if has_knob else np.nan,
        "unconstrained": has_knob and chosen["lam"] == 0,
        "seeds": len(seeds),
        **seeds[SPREAD].std().add_suffix("_sd"),
    }
