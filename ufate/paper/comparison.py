"""Methods' whole curves, measured and compared.

The intervals are a jackknife's, which leaves out each of some blocks of rows and then each seed.
Every method loses the same rows, so differences are paired.
"""

from collections.abc import Mapping, Sequence
from functools import cache
from itertools import combinations
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from ufate.frontier.envelope import concave_fit, envelope, rising_fit
from ufate.frontier.path import SolutionPath
from ufate.frontier.placement import DISTANCES
from ufate.inputs.split import stream, units
from ufate.metrics.counts import Counts
from ufate.metrics.distance import axis_scales
from ufate.metrics.intervals import ALPHA, Floats
from ufate.metrics.units import ENDS
from ufate.paper.bounds import Measured
from ufate.paper.representative import Run, runs_under
from ufate.results.tables import with_bounds

BLOCKS = 20
SHARES = (10, 25, 50, 75, 100)  # of the unconstrained gap, in per cent
USEFUL = 0.1  # a λ counts in the span if it keeps this share of the DST's gain over a constant
UFATE_LIMITS = ("ufate-dst", "ufate-lst")  # the limits as the paper estimates them
UTILITIES_AT = ["utility_at_least_gap", *(f"utility_at_{share}" for share in SHARES)]
POINT_DISTANCES = [f"point_{DISTANCES[name]}" for name in UFATE_LIMITS]
MEASURES = [
    *UTILITIES_AT,
    "area_to_dst",
    "span",
    "seed_spread",
    "rise",
    "fairest_utility",
    "best_utility",
    *POINT_DISTANCES,
]
PAIR_KEYS = ["notion", "measure", "method", "other"]
PAIR_COLUMNS = [*PAIR_KEYS, "difference", "low", "high", "error", "freedom"]


class LeftOut(NamedTuple):
    """What a jackknife replicate leaves out. Blocks count from 1, and 0 leaves out none."""

    block: int = 0
    seed: int | None = None


class MethodCurves:
    """Curves on one part's rows, from the least gap that they resolve to the unconstrained gap.

    A point is a pair of unfairness and utility.
    """

    def __init__(
        self, path: SolutionPath, runs: Sequence[Run], part: str, floor: float, blocks: int = BLOCKS
    ) -> None:
        self._path = path
        self._sample = path.sample(path.task.rows(part))
        rows = self._sample.rows
        clusters = None if path.task.clusters is None else path.task.clusters[rows]
        _, unit_of = units(int(rows.sum()), clusters)
        self.blocks = min(blocks, self._sample.n_units)
        shuffled = stream(0, "blocks").permutation(self._sample.n_units)
        self._block_of = shuffled[unit_of] % max(self.blocks, 1)

        # Both arrays of points are [rule or run, block left out, unfairness or utility].
        self._rule_points = np.array(
            [self._points(rule.proba(path.posterior, rows)) for rule in path.rules]
        )
        runs = runs_under(path.notion.name, runs)
        self._run_points = np.array(
            [self._points(self._sample.one_hot(run.decisions)) for run in runs]
        )
        self._run_methods = np.array([run.labels["method"] for run in runs])
        self._run_lams = np.array([run.labels["lam"] for run in runs])
        self._run_seeds = np.array([run.labels["seed"] for run in runs])
        self.methods = sorted(set(self._run_methods.tolist()))

        unconstrained_gap = float(self._rule_points[1, 0, 0])
        self.floor = min(floor, unconstrained_gap)
        self._floor_share = self.floor / unconstrained_gap if unconstrained_gap else self.floor
        self._dst = cache(self._dst_line)

    def seeds(self, method: str, left_out: int | None = None) -> list[int]:
        """A method's only seed is never left out."""
        seeds = set(self._run_seeds[self._run_methods == method].tolist())
        if len(seeds) > 1:
            seeds.discard(left_out)
        return sorted(seeds)

    def area_to_dst(self, method: str) -> float:
        return self.measures(method, LeftOut())["area_to_dst"]

    def means(self, method: str, left_out: LeftOut) -> dict[float, Floats]:
        """Each λ's point, averaged over the seeds."""
        has_seed = np.isin(self._run_seeds, self.seeds(method, left_out.seed))
        kept = has_seed & (self._run_methods == method)
        lams = self._run_lams[kept]
        points = self._run_points[kept, left_out.block]
        return {lam: points[lams == lam].mean(axis=0) for lam in np.unique(lams)}

    def measures(self, method: str, left_out: LeftOut) -> dict[str, float]:
        rule_points = self._rule_points[:, left_out.block]
        if np.isnan(rule_points).any():  # the block held all of a group that the gap needs
            return {}
        _, constant = rule_points[0]
        gap, best = rule_points[1]  # of the unconstrained rule
        levels = np.linspace(min(self.floor, gap), gap, 101)
        dst = self._dst(left_out.block)
        if method == "dst":
            points = rule_points[self._path.chosen]
            line = dst
            seed_spread = np.nan
        else:
            points = np.array(list(self.means(method, left_out).values()))
            line = self._envelope(points, constant)
            seed_spread = self._seed_spread(method, left_out, levels, constant)
        heights = np.interp(levels, *line)
        useful = points[points[:, 1] >= constant + USEFUL * (best - constant)]
        reached = np.ptp(useful[:, 0].clip(levels[0], gap)) if len(useful) else 0.0
        measures: dict[str, Any] = {
            f"utility_at_{share}": np.interp(share / 100 * gap, *line)
            for share in SHARES
            if share / 100 >= self._floor_share
        }
        measures |= {
            "utility_at_least_gap": heights[0],
            "area_to_dst": np.trapezoid(np.interp(levels, *dst) - heights) / (len(levels) - 1),
            "span": reached / np.ptp(levels) if np.ptp(levels) else np.nan,
            "seed_spread": seed_spread,
            "rise": heights[-1] - heights[0],
            "fairest_utility": useful[useful[:, 0].argmin(), 1] if len(useful) else np.nan,
            "best_utility": line[1].max(),
        }
        return measures

    def _seed_spread(
        self, method: str, left_out: LeftOut, levels: Floats, constant: float
    ) -> float:
        """The standard deviation of the seeds' own curves, averaged over the `levels`."""
        is_method = self._run_methods == method
        heights = []
        for seed in self.seeds(method, left_out.seed):
            points = self._run_points[is_method & (self._run_seeds == seed), left_out.block]
            heights.append(np.interp(levels, *self._envelope(points, constant)))
        return np.std(heights, axis=0, ddof=1).mean() if len(heights) > 1 else np.nan

    def _envelope(self, points: Floats, constant: float) -> Floats:
        x, y = np.vstack([(0, constant), points]).T
        return envelope(x, y, self._path.notion.is_convex)

    def _dst_line(self, block: int) -> Floats:
        rules = list(dict.fromkeys([0, *self._path.chosen]))  # the constant rule comes first, once
        x, y = self._rule_points[rules, block].T
        if self._path.notion.is_convex:
            return concave_fit(x, y)
        return rising_fit(x, y)

    def _points(self, proba: Floats) -> Floats:
        """A model's point on all the rows, and then without each block."""
        sample = self._sample
        n_blocks = max(self.blocks, 1)
        shape = (n_blocks, *sample.cell_shares.shape)
        cells = self._block_of * sample.cell_shares.size + sample.cells
        totals = [np.bincount(cells, sample.weights * column, np.prod(shape)) for column in proba.T]
        block_tables = np.transpose(totals).reshape(*shape, -1)
        kept = np.vstack([np.ones(n_blocks), 1 - np.eye(self.blocks, n_blocks)])
        notion = self._path.notion.on(sample.perfect)
        points = []
        for table in np.tensordot(kept, block_tables, 1):
            counts = Counts.plain(table)
            if notion.compared(counts).any():
                points.append((notion.unfairness(counts), sample.utility.value(counts)))
            else:
                points.append((np.nan, np.nan))
        return np.array(points)


class Jackknife(NamedTuple):
    """All the measures, with deviations whose squares add up to each measure's variance."""

    values: Floats
    by_block: Floats
    by_seed: Floats
    seed_freedom: float

    def less(self, other: "Jackknife") -> "Jackknife":
        return Jackknife(
            values=self.values - other.values,
            by_block=self.by_block - other.by_block,
            by_seed=self.by_seed - other.by_seed,
            seed_freedom=min(self.seed_freedom, other.seed_freedom),
        )

    def measured(self) -> dict[str, Measured]:
        block_errors = np.linalg.norm(self.by_block, axis=0)
        seed_errors = np.linalg.norm(self.by_seed, axis=0)
        measured = {}
        for index, name in enumerate(MEASURES):
            over_rows = Measured(self.values[index], block_errors[index], len(self.by_block) - 1)
            measured[name] = over_rows + Measured(0, seed_errors[index], self.seed_freedom)
        return measured


def comparison_tables(
    path: SolutionPath, runs: Sequence[Run], table1: pd.DataFrame, floor: float, weight: float
) -> dict[str, pd.DataFrame]:
    """One notion's rows of comparison.csv and comparison_pairs.csv."""
    rows = []
    pairs = []
    if runs:
        curves = MethodCurves(path, runs, "test", floor)
        largest_gap = table1["point_max_unfairness"].iloc[0]
        scales = axis_scales(largest_gap, path.utility.scale, weight)[::-1]  # unfairness first
        lams = table1.set_index("method")["lam"].fillna(0).loc[curves.methods].to_dict()
        jackknives = {
            method: _jackknife(curves, method, lams, scales) for method in ["dst", *curves.methods]
        }
        notion = path.notion.name
        for method, jackknife in jackknives.items():
            rows.append(_method_row(path, method, jackknife, curves))
            pairs += _pair_rows(notion, method, None, jackknife)
        for method, other in combinations(jackknives, 2):
            pairs += _pair_rows(notion, method, other, jackknives[method].less(jackknives[other]))
    columns = ["method", "notion", "seeds", "least_gap"]
    columns += [name + end for name in MEASURES for end in ENDS]
    return {
        "comparison": pd.DataFrame(rows, columns=columns),
        "comparison_pairs": pd.DataFrame(pairs, columns=PAIR_COLUMNS),
    }


def paired(pairs: pd.DataFrame, notion: str, measure: str, method: str, other: str) -> Measured:
    """From comparison_pairs.csv: one method's measure, less that of another if one is named."""
    rows = pairs[(pairs["notion"] == notion) & (pairs["measure"] == measure)].fillna({"other": ""})
    listed = rows[["method", "other", "difference", "error", "freedom"]].to_numpy()
    differences = {(first, second): Measured(*figures) for first, second, *figures in listed}
    if (method, other) in differences:
        return differences[method, other]
    if (other, method) in differences:
        return -differences[other, method]
    return Measured(np.nan, np.nan)


def _method_row(
    path: SolutionPath, method: str, jackknife: Jackknife, curves: MethodCurves
) -> dict[str, Any]:
    row: dict[str, Any] = {
        "method": method,
        "notion": path.notion.name,
        "seeds": len(curves.seeds(method)),
        "least_gap": curves.floor,
    }
    payoffs = path.utility.payoffs
    utilities = [*UTILITIES_AT, "fairest_utility", "best_utility"]
    ranges = dict.fromkeys(utilities, (payoffs.min(), payoffs.max()))
    ranges |= dict.fromkeys([*POINT_DISTANCES, "seed_spread"], (0, np.inf))
    ranges["span"] = (0, 1)
    for name, measured in jackknife.measured().items():
        least, most = ranges.get(name, (-np.inf, np.inf))
        row |= with_bounds(name, np.clip(measured.bounded(ALPHA), least, most))
    return row


def _pair_rows(
    notion: str, method: str, other: str | None, jackknife: Jackknife
) -> list[tuple[Any, ...]]:
    """In the order of `PAIR_COLUMNS`."""
    return [
        (notion, name, method, other, *measured.bounded(ALPHA), measured.error, measured.freedom)
        for name, measured in jackknife.measured().items()
        if not np.isnan(measured.value)
    ]


def _jackknife(
    curves: MethodCurves, method: str, lams: Mapping[Any, float], scales: Floats
) -> Jackknife:
    """`lams` has the λ of each method's point in Table 1."""

    def point(name: str, left_out: LeftOut) -> Floats:
        return curves.means(name, left_out).get(lams[name], np.full(2, np.nan))

    def values(left_out: LeftOut) -> list[float]:
        measures = curves.measures(method, left_out)
        for limit in UFATE_LIMITS:
            if limit in lams and method in lams:
                difference = point(method, left_out) - point(limit, left_out)
                measures[f"point_{DISTANCES[limit]}"] = float(np.linalg.norm(difference * scales))
        return [measures.get(name, np.nan) for name in MEASURES]

    def deviations(replicates: list[list[float]]) -> Floats:
        return (replicates - np.mean(replicates, axis=0)) * np.sqrt(1 - 1 / len(replicates))

    all_seeds = sorted({seed for name in curves.methods for seed in curves.seeds(name)})
    n_seeds = len(curves.seeds(method))
    return Jackknife(
        values=np.array(values(LeftOut())),
        by_block=deviations([values(LeftOut(block=block + 1)) for block in range(curves.blocks)]),
        by_seed=deviations([values(LeftOut(seed=seed)) for seed in all_seeds]),
        seed_freedom=n_seeds - 1 if n_seeds > 1 else np.inf,
    )
