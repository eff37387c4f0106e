"""How close the tight DST comes to the true optimum on synthetic tasks, and how its time grows."""

import sys

import numpy as np
import pandas as pd
import typer

import ufate
from benchmarks.synthetic import Mixture, Steps, draw_labels, optimum, true_counts
from benchmarks.timing import best_times, verdict

ROWS, FRESH_ROWS, SHARES = 50_000, 30_000, (0.1, 0.25, 0.5, 0.75, 1.0)
SHAPES = [(2, 2), (2, 4), (2, 7), (3, 3)]  # classes, groups


def shortfalls(world: Mixture | Steps, generator: np.random.Generator) -> list[dict[str, object]]:
    """Fresh rows are scored by their true posterior, which leaves out the noise of their labels."""
    x, fresh = world.sample(ROWS, generator), world.sample(FRESH_ROWS, generator)
    y, s = draw_labels(world.posterior(x), generator)
    truth, rows = world.posterior(fresh), []
    curves = ufate.data_space_tradeoffs(x, y, sensitive_features=s, pos_label=1)
    for notion, curve in curves.items():
        strata = curve.notion.strata
        bayes = np.eye(truth.shape[1])[truth.sum(axis=2).argmax(axis=1)]
        unconstrained = curve.notion.unfairness(true_counts(truth, bayes))
        for share in SHARES:
            chances = curve.classifier(share * unconstrained).predict_proba(fresh)
            counts = true_counts(truth, chances)
            reached = curve.notion.unfairness(counts)
            # A classifier that overshoots its tolerance is held to the optimum where it landed.
            best = optimum(truth, strata, max(reached, share * unconstrained))
            shortfall = 100 * (best - counts.accuracy)
            rows.append(
                {
                    "notion": notion,
                    "share": share,
                    "shortfall": shortfall,
                    "overshoot": 100 * (reached - share * unconstrained),
                }
            )
    return rows


def growth(seed: int) -> float:
    generator = np.random.default_rng(seed)
    world = Mixture.random(2, 4, generator)
    x = world.sample(4 * ROWS, generator)
    y, s = draw_labels(world.posterior(x), generator)

    def fit(rows: int) -> None:
        ufate.data_space_tradeoffs(x[:rows], y[:rows], sensitive_features=s[:rows], n_jobs=1)

    small, large = best_times(lambda: fit(len(x) // 10), lambda: fit(len(x)), repeats=1)
    print(f"{len(x) // 10:,} rows: {small:.1f} s; {len(x):,} rows: {large:.1f} s")
    return large / small


def main(seed: int = 0) -> None:
    rows = []
    for kind in (Mixture, Steps):
        for classes, groups in SHAPES:
            generator = np.random.default_rng([classes, groups, seed])
            task = f"{kind.__name__}, {classes} classes, {groups} groups"
            rows += [
                row | {"task": task}
                for row in shortfalls(kind.random(classes, groups, generator), generator)
            ]
    table = pd.DataFrame(rows)
    print("Points of accuracy below the optimum, by share of the unconstrained gap")
    print(
        table.pivot(index=["task", "notion"], columns="share", values="shortfall")
        .round(2)
        .to_string()
    )
    print(
        "Points of unfairness above the tolerance:",
        table["overshoot"].agg(["median", "max"]).round(2).to_dict(),
    )
    met = [
        verdict(
            "worst from a quarter up", table.loc[table["share"] >= 0.25, "shortfall"].max(), 0.5
        ),
        verdict("worst at a tenth", table.loc[table["share"] == 0.1, "shortfall"].max(), 1),
        verdict("time at ten times the rows", growth(seed), 12),
    ]
    sys.exit(not all(met))


if __name__ == "__main__":
    typer.run(main)
