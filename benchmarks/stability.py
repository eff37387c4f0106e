"""On real tables: whether five seeds agree, and what it costs to draw no lots."""

import sys
import warnings
from pathlib import Path

import numpy as np
import typer

import ufate
from benchmarks.timing import verdict
from benchmarks.versus_peers import load
from ufate.core.counts import Counts
from ufate.core.task import Task
from ufate.tables.reader import load as read
from ufate.tables.recipe import Recipe


def curves_of(task: Task, seed: int) -> dict[str, ufate.Tradeoff]:
    y, s = task.y.codes, task.s.codes
    return ufate.data_space_tradeoffs(
        task.features, y, sensitive_features=s, seed=seed, min_group=30
    )


def outside(name: str, seeds: list[dict[str, ufate.Tradeoff]]) -> int:
    """How many times one seed's gap or cost lies outside another's interval."""
    misses = 0
    for notion in seeds[0]:
        costs = [each[notion].costs for each in seeds]
        figures = {
            "gap": [
                (c.best.unfairness, c.best.unfairness_low, c.best.unfairness_high) for c in costs
            ],
            "half": [c.half for c in costs],
            "parity": [c.at(0) for c in costs],
        }
        for figure, found in figures.items():
            value, low, high = 100 * np.array(found).T
            misses += (own := int(((value[:, None] < low) | (value[:, None] > high)).sum()))
            shown = ", ".join(
                f"{v:.1f} ({a:.1f} to {b:.1f})" for v, a, b in zip(value, low, high, strict=True)
            )
            print(f"{name}, {notion}, {figure}: {shown}; outside: {own}", flush=True)
    return misses


def without_lots(task: Task, curves: dict[str, ufate.Tradeoff]) -> float:
    """The most points between a deterministic classifier and the lotteries' line, at its gap."""
    worst = 0.0
    for dst in curves.values():
        ladder = dst.classifiers.ladder  # type: ignore[attr-defined]
        test = ladder.task.rows("test")
        y, s, lines = task.y.take(test), task.s.take(test), []
        lotteries = [rule.chances(ladder.posterior) for rule in ladder.rungs]
        for each in (lotteries, map(ladder.settled, ladder.rungs)):
            counts = [Counts.of(y, s, chances[test]) for chances in each]
            lines.append(
                np.transpose(sorted((dst.notion.unfairness(c), c.accuracy) for c in counts))
            )
        gaps, accuracies = lines[1]
        resolved = gaps >= max(dst.resolved_from, lines[0][0, 0])
        apart = 100 * np.abs(np.interp(gaps, *lines[0]) - accuracies)[resolved]
        print(f"  {dst.notion.name}: at most {apart.max():.2f}, and {apart.mean():.2f} on average")
        worst = max(worst, apart.max())
    return worst


def main(adult: Path, german: Path) -> None:
    warnings.simplefilter("ignore")
    table = read(german)
    sex = table.pop("personal_status_sex").isin(["A92", "A95"])
    recipe = Recipe(target="credit_risk", sensitive=[{"column": "female"}])
    credit = recipe.task(table.assign(female=sex * 1), {"validation": 0.1, "test": 0.3, "seed": 0})
    tasks = {"German credit by sex": credit, "Adult by race": load("adult-race", adult, 0)}
    misses = sum(
        outside(name, [curves_of(task, seed) for seed in range(5)]) for name, task in tasks.items()
    )
    gaps = []
    for name in ("census", "adult-sex"):
        print(f"{name}: points between deterministic and lottery classifiers")
        gaps.append(without_lots(task := load(name, adult, 0), curves_of(task, 0)))
    met = [
        verdict("figures outside another seed's interval", misses, 0),
        verdict("points lost without lots", max(gaps), 0.3),
    ]
    sys.exit(not all(met))


if __name__ == "__main__":
    typer.run(main)
