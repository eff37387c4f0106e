"""How often the 95% intervals and bands cover the truth, in simulation."""

import sys
from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import product

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

import ufate
from benchmarks.synthetic import Steps, draw_labels
from benchmarks.timing import verdict
from ufate.data.labels import Labels
from ufate.data.split import split_rows
from ufate.data.task import Task
from ufate.fairness.counts import GAPS, unfairness_of
from ufate.fairness.intervals import unfairness_interval
from ufate.fairness.measure import Measure
from ufate.fairness.notions import NOTIONS, Strata, strata_of
from ufate.frontier.data_space import DataSpaceTradeoff
from ufate.frontier.members import rule_members

TRIALS = 1000


def population(
    shares: ArrayLike, true_positive: ArrayLike, false_positive: ArrayLike, base: float = 0.4
) -> np.ndarray:
    """p[y, s, ŷ] for two classes."""
    *rates, sizes = np.array(
        np.broadcast_arrays(false_positive, true_positive, shares), dtype=float
    )
    joint = np.outer([1 - base, base], sizes / sizes.sum())
    return joint[:, :, None] * np.stack([1 - np.array(rates), np.array(rates)], axis=2)


def three_classes() -> np.ndarray:
    generator = np.random.default_rng(0)
    return generator.dirichlet([5] * 12).reshape(3, 4, 1) * generator.dirichlet([9, 6, 3], (3, 4))


LARGE_GROUPS = [([0.8, 0.6], [0.4, 0.2]), ([0.9, 0.5], [0.2, 0.05])]  # true and false positives
UNEVEN = np.geomspace(1, 30, 96)
CASES = {  # the population, and the rows in a trial
    "two fair groups": (population([1, 1], 0.7, 0.2), 4000),
    "two unfair groups": (population([1, 2], [0.8, 0.6], [0.3, 0.2]), 4000),
    "a slight gap": (population([1, 1], [0.7, 0.66], [0.2, 0.17]), 4000),
    "a tiny group": (population([1, 50, 50], [0.5, 0.95, 0.9], [0.02, 0.1, 0.05]), 1500),
    "96 fair groups": (population(UNEVEN, 0.7, 0.2), 20_000),
    "96 unfair groups": (population(UNEVEN, np.linspace(0.5, 0.9, 96), 0.2), 20_000),
    "three classes": (three_classes(), 4000),
}


def samples(truth: np.ndarray, rows: int, trials: int = TRIALS) -> np.ndarray:
    drawn = np.random.default_rng(0).multinomial(rows, truth.ravel(), trials)
    return drawn.reshape(trials, *truth.shape).astype(float)


def strata(notion: str, truth: np.ndarray) -> Strata:
    return strata_of(notion, tuple(range(len(truth))), 1)


def coverage(intervals: Iterable[tuple[float, float]], value: float) -> float:
    return float(np.mean([low - 1e-9 <= value <= high + 1e-9 for low, high in intervals]))


def unfairness_coverage(case: str, notion: str, gap: str) -> float:
    truth, rows = CASES[case]
    within = strata(notion, truth)
    intervals = [unfairness_interval(counts, within, gap) for counts in samples(truth, rows)]
    return coverage(intervals, unfairness_of(truth, within, gap))


def width_over_walds(notion: str, rates: tuple[ArrayLike, ArrayLike]) -> float:
    counts = 10_000 * population([1, 1], *rates, base=0.5)
    variances = []
    for stratum in strata(notion, counts):
        table = counts[stratum].sum(axis=0)
        rate = table[:, 1] / table.sum(axis=1)
        variances.append((rate * (1 - rate) / table.sum(axis=1)).sum())
    wald = 2 * 1.96 * np.sqrt(sum(variances)) / len(variances)
    return np.ptp(unfairness_interval(counts, strata(notion, counts), "max")) / wald


def least_coverage(
    curves: Sequence[ufate.Tradeoff], levels: np.ndarray, truths: np.ndarray
) -> float:
    return min(
        coverage([curve.interval_at(level) for curve in curves], truth)
        for level, truth in zip(levels, truths, strict=True)
    )


def label_space_coverage(base: Sequence[float], trials: int = TRIALS) -> float:
    """With equal groups that have two base rates, or one, the true curve has a closed form."""
    generator, rows = np.random.default_rng(0), 1500 * len(base) if len(base) < 10 else 20_000
    curves = []
    for _ in range(trials):
        s = generator.integers(len(base), size=rows)
        y = generator.random(rows) < np.take(base, s)
        curves.append(ufate.label_space_tradeoff(y, sensitive_features=s, notion="dp"))
    levels = np.linspace(0, np.ptp(base) + 0.04, 23)
    return least_coverage(curves, levels, 1 - np.maximum(np.ptp(base) - levels, 0) / 2)


def data_space_coverage(notion: str, trials: int = TRIALS) -> float:
    """The rules are fitted once, and each trial scores them on 3,000 new rows."""
    generator = np.random.default_rng(0)
    world = Steps.random(2, 3, generator)
    x = world.sample(20_000, generator)
    classes, groups = draw_labels(world.posterior(x), generator)
    y, s = Labels(classes, (0, 1)), Labels(groups, (0, 1, 2))
    task = Task(pd.DataFrame(x), y, s, split_rows(y, s, validation=0, test=0.3, seed=0), 1)
    measure = Measure.of(y, s, notion=notion, gap="max", positive=1)
    rules = rule_members(task, world.posterior(x), measure)
    decisions = [member.rule.chances(world.boxes) for member in rules if member.rule]

    def scored_on(cells: np.ndarray) -> DataSpaceTradeoff:
        tables = [np.tensordot(cells, chances, (0, 0)) for chances in decisions]
        return DataSpaceTradeoff(
            measure, [replace(m, test=t) for m, t in zip(rules, tables, strict=True)]
        )

    shares = world.boxes / world.boxes.sum()
    truth = scored_on(1e9 * shares).curve
    levels = np.linspace(0, 1.2 * truth.unfairness[-1], 25)
    curves = [scored_on(cells) for cells in samples(shares, 3000, trials)]
    return least_coverage(curves, levels, truth.accuracy_at(levels))


def main() -> None:
    found = {
        f"{case}, {notion}, {gap}": unfairness_coverage(case, notion, gap)
        for case, notion, gap in product(CASES, NOTIONS, GAPS)
    }
    found |= {f"band of the DST, {notion}": data_space_coverage(notion) for notion in NOTIONS}
    found["band of the LST, two unequal groups"] = label_space_coverage((0.2, 0.6))
    found["band of the LST, 96 equal groups"] = label_space_coverage([0.4] * 96)
    print(pd.Series(found).to_string())
    widest = max(width_over_walds(*case) for case in product(NOTIONS, LARGE_GROUPS))
    met = [
        verdict("the most trials missed", 1 - min(found.values()), 0.07),
        verdict("width over Wald's, with two large groups", widest, 1.5),
    ]
    sys.exit(not all(met))


if __name__ == "__main__":
    main()
