"""How often the intervals of the gaps `std` and `mean` hold, and how wide they are. Synthetic."""

import sys
from itertools import product

import numpy as np
import pandas as pd
import typer

from benchmarks.timing import verdict
from ufate.metrics.counts import Counts
from ufate.metrics.groups import Groups
from ufate.metrics.notion import Notion

ROWS_A_GROUP = {7: 700, 30: 150, 96: 220}
SPREADS = (0, 0.01, 0.03, 0.06, 0.12)  # of the true rates, around 0.4


def sizes_of(groups: int, equal: bool) -> np.ndarray:
    """Unequal ones run from 35 rows to four times the equal size."""
    if equal:
        return np.full(groups, ROWS_A_GROUP[groups])
    sizes = np.geomspace(35, 4 * ROWS_A_GROUP[groups], groups).round().astype(int)
    return np.random.default_rng(0).permutation(sizes)


def rates_of(groups: int, spread: float, shape: str) -> np.ndarray:
    """They are spread evenly, or a seventh of the groups stand apart from the rest."""
    places = np.linspace(0, 1, groups) if shape == "even" else np.arange(groups) < groups / 7
    return 0.4 + spread * (places - places.mean()) / places.std(ddof=1)


def trials_of(
    gap: str, sizes: np.ndarray, rates: np.ndarray, trials: int, reference: int | None = None
) -> dict[str, float]:
    def counts(hits: np.ndarray) -> Counts:
        return Counts.plain(np.column_stack([sizes - hits, hits])[None].astype(float))

    truly = counts(sizes * rates)
    groups = Groups(tuple(range(len(sizes))), references=(reference,))
    notion = Notion.of("dp", truly, ("all",), groups, positive=1, labels=(0, 1), gap=gap)
    truth = notion.unfairness(truly)
    drawn = list(map(counts, np.random.default_rng(0).binomial(sizes, rates, (trials, len(sizes)))))
    low, high = np.transpose([notion.interval(each) for each in drawn])
    error = np.std([notion.unfairness(each) for each in drawn])
    return {
        "held": np.mean((low <= truth + 1e-9) & (truth <= high)),
        "width": np.mean(high - low) / (3.92 * error),
        "floors": truth / notion.noise_floor(truly),
    }


def main(trials: int = 400) -> None:
    rows = []
    for case in product(("std", "mean"), ROWS_A_GROUP, (True, False), ("even", "apart"), SPREADS):
        gap, groups, equal, shape, spread = case
        found = trials_of(gap, sizes_of(groups, equal), rates_of(groups, spread, shape), trials)
        rows.append({"gap": gap, "groups": groups, **found})
    table = pd.DataFrame(rows)
    resolved = table.query("floors > 1").groupby(["gap", "groups"])["width"]
    least_held = table.groupby(["gap", "groups"])["held"].min()
    print(resolved.agg(["median", "max"]).assign(held=least_held).round(3).to_string())
    met = [
        verdict("an interval misses", 1 - table["held"].min(), 0.07),
        verdict("its width above the noise floor, in 3.92 errors", resolved.max().max(), 1.5),
    ]
    sys.exit(not all(met))


if __name__ == "__main__":
    typer.run(main)
