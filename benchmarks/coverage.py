"""How often the 95% intervals and bands cover the truth, in simulation."""

import sys
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from itertools import product

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

import ufate
from benchmarks.synthetic import (
    Steps,
    draw_labels,
    known_posterior,
    notion_of,
    true_counts,
    unchecked_task,
)
from benchmarks.timing import verdict
from ufate.frontier.curve import Curve
from ufate.frontier.dst import FairRules
from ufate.frontier.paired import costs_of
from ufate.inputs.arrays import table_of_arrays
from ufate.inputs.builder import make_audited
from ufate.inputs.split import split_rows
from ufate.metrics.counts import Counts
from ufate.metrics.definitions import DEFAULT_NOTIONS
from ufate.metrics.labels import Labels
from ufate.metrics.utility import Utility

GAPS = ("max", "mean", "std")
TRIALS = 1000
MEASURES = ("accuracy", "unfairness", "utility")
WEIGHTS: dict[str, Callable[[np.random.Generator, int], np.ndarray]] = {
    "lognormal weights": lambda generator, rows: generator.lognormal(0, 3, rows),
    "inverse-uniform weights": lambda generator, rows: 1 / generator.random(rows),
}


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


def coverage(intervals: Iterable[tuple[float, float]], value: float) -> float:
    return float(np.mean([low - 1e-9 <= value <= high + 1e-9 for low, high in intervals]))


def unfairness_coverage(case: str, notion: str, gap: str) -> float:
    truth, rows = CASES[case]
    own = notion_of(notion, truth.shape, gap)
    intervals = [own.interval(Counts.plain(table)) for table in samples(truth, rows)]
    return coverage(intervals, own.unfairness(Counts.plain(truth)))


def width_over_walds(notion: str, rates: tuple[ArrayLike, ArrayLike]) -> float:
    counts = 10_000 * population([1, 1], *rates, base=0.5)
    own, variances = notion_of(notion, counts.shape), []
    for stratum in own.strata:
        table = counts[stratum].sum(axis=0)
        rate = table[:, 1] / table.sum(axis=1)
        variances.append((rate * (1 - rate) / table.sum(axis=1)).sum())
    wald = 2 * 1.96 * np.sqrt(sum(variances)) / len(variances)
    return np.ptp(own.interval(Counts.plain(counts))) / wald


def least_coverage(curves: Sequence[Curve], levels: np.ndarray, truths: np.ndarray) -> float:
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
        curves.append(ufate.label_space_tradeoff(y, sensitive_features=s, notion="dp").curve)
    levels = np.linspace(0, np.ptp(base) + 0.04, 23)
    return least_coverage(curves, levels, 1 - np.maximum(np.ptp(base) - levels, 0) / 2)


def data_space_coverage(notion: str, trials: int = TRIALS) -> float:
    """The rules are fitted once, and each trial scores them on 3,000 new rows."""
    generator = np.random.default_rng(0)
    world = Steps.random(2, 3, generator)
    x = world.sample(20_000, generator)
    classes, groups = draw_labels(world.posterior(x), generator)
    y, s = Labels(classes, (0, 1)), Labels(groups, (0, 1, 2))
    task = unchecked_task(x, y, s, split_rows(y, s, validation=0, test=0.3, seed=0, clusters=None))
    posterior, accuracy = known_posterior(task, world.posterior(x)), Utility.of("accuracy", (0, 1))
    rules = FairRules.fit(task, posterior, notion_of(notion, (2, 3)), accuracy)
    costs = costs_of(rules.path)
    decisions = [rule.proba(world.boxes) for rule in rules.path.rules]

    def scored_on(cells: np.ndarray) -> Curve:
        return rules.through([true_counts(cells, proba) for proba in decisions], costs)

    shares = world.boxes / world.boxes.sum()
    truth = scored_on(1e9 * shares)
    levels = np.linspace(0, 1.2 * truth.best.unfairness, 25)
    curves = [scored_on(cells) for cells in samples(shares, 3000, trials)]
    return least_coverage(curves, levels, truth.height_at(levels))


def weighted_coverage(kind: str, trials: int = TRIALS) -> tuple[dict[str, float], float]:
    """Of 2,000 rows with skewed weights, and the share of trials whose weights are refused."""
    truth, generator, held = CASES["two unfair groups"][0], np.random.default_rng(0), []
    notion, payoffs = notion_of("dp", truth.shape), Utility.of({(1, 1): 1, (0, 1): -2}, (0, 1))
    true = notion.score(Counts.plain(1e9 * truth), payoffs)._asdict()
    for _ in range(trials):
        cells = generator.choice(truth.size, 2000, p=truth.ravel())
        y, s, decided = np.unravel_index(cells, truth.shape)
        with suppress(ValueError):
            table, spec = table_of_arrays(y, s, sample_weight=WEIGHTS[kind](generator, 2000))
            found = notion.score(make_audited(table, spec).task.counts(decided, "all"), payoffs)
            ends = found._asdict()
            held.append({k: ends[f"{k}_low"] <= true[k] <= ends[f"{k}_high"] for k in MEASURES})
    return {k: float(np.mean([own[k] for own in held])) for k in MEASURES}, 1 - len(held) / trials


def main() -> None:
    found = {
        f"{case}, {notion}, {gap}": unfairness_coverage(case, notion, gap)
        for case, notion, gap in product(CASES, DEFAULT_NOTIONS, GAPS)
    }
    found |= {
        f"band of the DST, {notion}": data_space_coverage(notion) for notion in DEFAULT_NOTIONS
    }
    found["band of the LST, two unequal groups"] = label_space_coverage((0.2, 0.6))
    found["band of the LST, 96 equal groups"] = label_space_coverage([0.4] * 96)
    for kind in WEIGHTS:
        held, refused = weighted_coverage(kind)
        found |= {f"{name}, {kind} ({refused:.0%} refused)": own for name, own in held.items()}
    print(pd.Series(found).to_string())
    widest = max(width_over_walds(*case) for case in product(DEFAULT_NOTIONS, LARGE_GROUPS))
    met = [
        verdict("the most trials missed", 1 - min(found.values()), 0.07),
        verdict("width over Wald's, with two large groups", widest, 1.5),
    ]
    sys.exit(not all(met))


if __name__ == "__main__":
    main()
