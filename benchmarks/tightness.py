"""How close the tight DST comes to the true optimum on synthetic tasks, and how its time grows."""

import sys

import numpy as np
import pandas as pd
import typer

import ufate
from benchmarks.synthetic import (
    Mixture,
    Steps,
    draw_labels,
    known_posterior,
    notion_of,
    optimum,
    true_counts,
)
from benchmarks.timing import best_times, verdict
from ufate.frontier.dst import FairRules
from ufate.frontier.options import Options
from ufate.inputs.arrays import task_of_arrays
from ufate.metrics.notion import Notion

ROWS, FRESH_ROWS, SHARES = 50_000, 30_000, (0.1, 0.25, 0.5, 0.75, 1.0)
SHAPES = [(2, 2), (2, 4), (2, 7), (3, 3)]  # classes, groups


def bayes_gap(truth: np.ndarray, notion: Notion) -> float:
    bayes = np.eye(truth.shape[1])[truth.sum(axis=2).argmax(axis=1)]
    return notion.unfairness(true_counts(truth, bayes))


def shortfall(
    truth: np.ndarray, proba: np.ndarray, notion: Notion, level: float
) -> dict[str, float]:
    """Fresh rows are scored by their true posterior, which leaves out the noise of their labels."""
    reached = notion.unfairness(counts := true_counts(truth, proba))
    # A classifier that overshoots its tolerance is held to the optimum where it landed.
    best = optimum(truth, notion.strata, max(reached, level))
    return {"shortfall": 100 * (best - counts.accuracy), "overshoot": 100 * (reached - level)}


def shortfalls(world: Mixture | Steps, generator: np.random.Generator) -> list[dict[str, object]]:
    x, fresh = world.sample(ROWS, generator), world.sample(FRESH_ROWS, generator)
    y, s = draw_labels(world.posterior(x), generator)
    truth = world.posterior(fresh)
    rows: list[dict[str, object]] = []
    for name, dst in ufate.data_space_tradeoffs(x, y, sensitive_features=s, pos_label=1).items():
        for share in SHARES:
            level = share * bayes_gap(truth, dst.curve.notion)
            found = shortfall(
                truth,
                dst.classifier(level, cautious=False, deterministic=False).predict_proba(fresh),
                dst.curve.notion,
                level,
            )
            rows.append({"notion": name, "share": share, **found})
    return rows


def least_shortfalls(seed: int) -> dict[float, float]:
    """Of seven groups in boxes under eoo, for a posterior that is told the boxes and counts their
    labels. What that loses is the fault of the sample."""
    generator = np.random.default_rng([2, 7, seed])
    world = Steps.random(2, 7, generator)
    x, fresh = world.sample(ROWS, generator), world.sample(FRESH_ROWS, generator)
    task = task_of_arrays(x, *draw_labels(world.posterior(x), generator))
    fitting, counts = ~task.rows("test"), np.full(world.boxes.shape, 0.5)
    np.add.at(counts, (Steps.box_of(x)[fitting], *(c.codes[fitting] for c in (task.y, task.s))), 1)
    told, notion = (
        Steps(counts / counts.sum(axis=(1, 2), keepdims=True)),
        notion_of("eoo", (2, 7)),
    )
    posterior = known_posterior(task, told.posterior(x))
    rules = FairRules.fit(task, posterior, notion, Options().utility_of(task))
    truth, found = world.posterior(fresh), {}
    for share in SHARES[:2]:
        level = share * bayes_gap(truth, notion)
        policy = rules.selector.policy(level, deterministic=False, cautious=False)
        proba = policy.of_posterior(told.posterior(fresh))
        found[share] = round(shortfall(truth, proba, notion, level)["shortfall"], 2)
    return found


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
    print("Seven groups in boxes under eoo, if it were told the boxes:", least_shortfalls(seed))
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
