"""On real tables: whether five seeds agree, and what a deterministic classifier loses."""

import sys
import warnings
from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd
import typer

import ufate
from benchmarks.tables import load
from benchmarks.timing import verdict
from ufate.inputs.task import Task


def curves_of(task: Task, seed: int) -> dict[str, ufate.Tradeoff]:
    y, s = task.y.codes, task.s.codes
    return ufate.data_space_tradeoffs(
        task.features, y, sensitive_features=s, seed=seed, min_group=30
    )


def outside(name: str, seeds: list[dict[str, ufate.Tradeoff]]) -> int:
    """How many times one seed's gap or cost lies outside another's interval."""
    misses = 0
    for notion in seeds[0]:
        costs = [each[notion].curve.costs for each in seeds]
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


def without_lots(curves: dict[str, ufate.Tradeoff]) -> pd.DataFrame:
    """The most points between a classifier and the randomised ones' expected curve, at its own gap.

    A randomised one's decisions differ from that curve too, which shows how much of it is noise.
    """
    found, generator = {}, np.random.default_rng(0)
    for dst, part in product(curves.values(), ("all", "test")):
        path = dst.curve.classifiers.path  # type: ignore[attr-defined]
        uniforms = generator.random(len(path.posterior))
        kinds = {
            "expected": [rule.proba(path.posterior) for rule in path.fairest_first],
            "deterministic": [path.deterministic(rule) for rule in path.fairest_first],
            "one draw": [
                rule.deterministic(path.posterior, uniforms) for rule in path.fairest_first
            ],
        }
        lines = {}
        for kind, each in kinds.items():
            counts = [path.task.counts(proba, part) for proba in each]
            lines[kind] = np.transpose(
                sorted((dst.curve.notion.unfairness(c), c.accuracy) for c in counts)
            )
        expected = lines.pop("expected")
        for kind, (gaps, accuracies) in lines.items():
            resolved = gaps >= max(dst.resolved_from * (part == "test"), expected[0, 0])
            apart = np.abs(np.interp(gaps, *expected) - accuracies)[resolved]
            found[part, kind, dst.curve.notion.name] = 100 * apart.max()
    return pd.Series(found).unstack()


def main(adult: Path, german: Path) -> None:
    warnings.simplefilter("ignore")
    tasks = {
        "German credit by sex": load("german", german, 0),
        "Adult by race": load("adult-race", adult, 0),
    }
    misses = sum(
        outside(name, [curves_of(task, seed) for seed in range(5)]) for name, task in tasks.items()
    )
    names = "census", "adult-sex"
    apart = pd.concat({name: without_lots(curves_of(load(name, adult, 0), 0)) for name in names})
    print(f"Points from the expected curve, by the rows that score them\n{apart.round(2)}")
    worst = apart.max(axis=1).groupby(level=[1, 2]).max()
    met = [
        verdict("figures outside another seed's interval", misses, 0),
        verdict(
            "points for a deterministic classifier, on all rows", worst["all", "deterministic"], 0.3
        ),
        verdict(
            "points for a deterministic classifier, on the test rows",
            worst["test", "deterministic"],
            0.3,
        ),
    ]
    sys.exit(not all(met))


if __name__ == "__main__":
    typer.run(main)
