"""How often a cost's interval holds the true cost, with the real posterior, on synthetic tasks."""

import sys
import warnings
from dataclasses import dataclass

import numpy as np
import pandas as pd
import typer
from joblib import Parallel, delayed

from benchmarks.synthetic import Mixture, Steps, draw_labels, notion_of, optimum, true_counts
from benchmarks.timing import verdict
from ufate.frontier.options import Options
from ufate.frontier.paired import costs_of
from ufate.frontier.path import SolutionPath
from ufate.inputs.arrays import task_of_arrays
from ufate.inputs.task import Task
from ufate.metrics.definitions import DEFAULT_NOTIONS
from ufate.posterior.crossfit import HALVED, FitSettings, fit_posterior

TRUTH_ROWS = 40_000


@dataclass(frozen=True)
class Case:
    world: Mixture | Steps
    tiny_group: int = 0  # rows, taken from the others at random
    rows_a_person: int = 1

    def task(self, rows: int, seed: int) -> Task:
        generator = np.random.default_rng([rows, seed])
        x = self.world.sample(rows // self.rows_a_person, generator)
        y, s = draw_labels(self.world.posterior(x), generator)
        s[: self.tiny_group] = s.max() + 1
        if self.rows_a_person == 1:
            return task_of_arrays(x, y, s, seed=seed)
        # A person's rows share their labels and four fifths of their noise's variance.
        assert isinstance(self.world, Mixture)
        person = np.repeat(np.arange(len(x)), self.rows_a_person)
        centres = self.world.centres[y, s][person]
        noise = 0.8**0.5 * (x[person] - centres) + 0.2**0.5 * generator.normal(size=centres.shape)
        return task_of_arrays(centres + noise, y[person], s[person], clusters=person, seed=seed)

    def truth(self, name: str) -> dict[str, float]:
        posterior = self.world.posterior(self.world.sample(TRUTH_ROWS, np.random.default_rng(0)))
        notion = notion_of(name, posterior.shape[1:])
        bayes = true_counts(posterior, np.eye(2)[posterior.sum(axis=2).argmax(axis=1)])
        levels = {"half": notion.unfairness(bayes) / 2, "parity": 0.0}
        lost = {k: bayes.accuracy - optimum(posterior, notion.strata, v) for k, v in levels.items()}
        return {key: value if value > 1e-6 else 0.0 for key, value in lost.items()}


def cases() -> dict[str, Case]:
    def world(kind: type[Mixture | Steps], groups: int, seed: int) -> Mixture | Steps:
        return kind.random(2, groups, np.random.default_rng(seed))

    two = Mixture.random(2, 2, np.random.default_rng(3))
    independent = Mixture(np.outer(two.prior.sum(axis=1), [0.4, 0.6]), two.centres[:, [0, 0]])
    tied = Mixture(two.prior[:, [0, 1, 1]] * [1, 0.5, 0.5], two.centres[:, [0, 1, 1]])
    return {
        "three groups": Case(world(Mixture, 3, 1)),
        "fairness is free": Case(independent),
        "two groups tied": Case(tied),
        "steps, and a ten-row group": Case(world(Steps, 2, 2), tiny_group=10),
        "five rows a person": Case(world(Mixture, 2, 5), rows_a_person=5),
    }


def trial(case: Case, rows: int, seed: int) -> list[dict[str, object]]:
    """As `Study.fit` finds its costs, without its curves."""
    task = case.task(rows, seed)
    options, found = Options(), []
    with warnings.catch_warnings(action="ignore"):
        posterior = fit_posterior(task, FitSettings(seed=seed, n_jobs=1), [HALVED])
        for notion in options.notions_of(task):
            path = SolutionPath.fit(task, posterior.rows, notion, options.utility_of(task))
            costs = costs_of(path, posterior.scenarios[HALVED])
            for level, cost in {"half": costs.half, "parity": costs.at(0)}.items():
                found.append({"notion": notion.name, "level": level, **cost._asdict()})
    return found


def main(
    trials: int = 100, sizes: str = "2000,20000", first_seed: int = 0, out: str = "", only: str = ""
) -> None:
    """Of 100 trials, a coverage of 85% would hold in 92 or more only 3% of the time.

    With `only`, just the tasks whose names hold that text are run.
    """
    parallel, tables = Parallel(-1), []
    for name, case in {name: case for name, case in cases().items() if only in name}.items():
        each = parallel(delayed(case.truth)(notion) for notion in DEFAULT_NOTIONS)
        truth = dict(zip(DEFAULT_NOTIONS, each, strict=True))
        for rows in map(int, sizes.split(",")):
            seeds = range(first_seed, first_seed + trials)
            found = parallel(delayed(trial)(case, rows, seed) for seed in seeds)
            table = pd.DataFrame(row for own in found for row in own).assign(task=name, rows=rows)
            table["truth"] = [truth[n][level] for n, level in table[["notion", "level"]].to_numpy()]
            tables.append(table)
            if out:
                pd.concat(tables).to_csv(out, index=False)
    table = pd.concat(tables)
    table["held"] = table["truth"].between(table["low"], table["high"])
    table["width"] = table["high"] - table["low"]
    means = table.groupby(["task", "rows", "notion", "level"])[
        ["truth", "estimate", "width", "held"]
    ].mean()
    print(f"In per cent, over {trials} trials\n{(100 * means).round(1).to_string()}")
    sys.exit(not verdict("the most trials missed", 1 - means["held"].min(), 0.08))


if __name__ == "__main__":
    typer.run(main)
