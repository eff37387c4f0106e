"""Cost intervals with many groups, on a synthetic task like the paper's census: the groups are
ages, and age is a feature."""

import sys
import warnings
from dataclasses import dataclass
from functools import cache
from itertools import product
from typing import Annotated

import cvxpy as cp
import numpy as np
import pandas as pd
import typer
from joblib import Parallel, delayed
from scipy.special import expit, ndtri

from benchmarks.timing import verdict
from ufate.frontier.options import Options
from ufate.frontier.paired import costs_of
from ufate.frontier.path import SolutionPath
from ufate.inputs.arrays import task_of_arrays
from ufate.metrics.intervals import Floats
from ufate.posterior.crossfit import HALVED, FitSettings, fit_posterior
from ufate.runtime import one_thread

ROWS = {30: 6000, 96: 20_000}  # by the number of groups
SKILLS = ndtri((np.arange(200) + 0.5) / 200)


@dataclass(frozen=True)
class Ages:
    """Work is likeliest in middle age, and rises with skill. The old are fewer."""

    groups: int

    @property
    def shares(self) -> Floats:
        sizes = np.minimum(np.linspace(2.5, 0.4, self.groups), 1)
        return sizes / sizes.sum()

    @property
    def chances(self) -> Floats:
        """[age, skill]"""
        ages = np.linspace(-1, 1, self.groups)[:, None]
        return expit(1.3 - 3 * ages**2 + 1.3 * SKILLS)

    def draw(self, seed: int) -> tuple[Floats, np.ndarray, np.ndarray]:
        generator, rows = np.random.default_rng([self.groups, seed]), ROWS[self.groups]
        age = generator.choice(self.groups, rows, p=self.shares)
        skill = generator.integers(len(SKILLS), size=rows)
        x = np.column_stack([age, SKILLS[skill], generator.normal(size=(rows, 2))])
        return x, generator.random(rows) < self.chances[age, skill], age

    @cache  # noqa: B019
    def truth(self, notion: str, gap: str) -> dict[str, float]:
        """The costs of halving the gap and of parity, by the plain programme over every cell."""
        chances = self.chances
        gains = self.shares[:, None] * (2 * chances - 1) / len(SKILLS)
        counted = chances if notion == "eo" else np.ones_like(chances)
        counted = counted / counted.sum(axis=1, keepdims=True)

        def unfairness(selected: cp.Expression) -> cp.Expression:
            rates = cp.sum(cp.multiply(counted, selected), axis=1)
            return cp.std(rates, ddof=1) if gap == "std" else cp.ptp(rates)

        selected = cp.Variable(chances.shape, bounds=[0, 1])
        best_gap = unfairness(cp.Constant((gains > 0) * 1.0)).value
        costs = {}
        for name, level in {"half": best_gap / 2, "parity": 1e-7}.items():
            gain = cp.Maximize(1000 * cp.sum(cp.multiply(gains, selected)))
            fair = cp.Problem(gain, [unfairness(selected) <= level]).solve(solver=cp.CLARABEL)
            costs[name] = gains.clip(0).sum() - fair / 1000
        return costs


def trial(world: Ages, seed: int, cases: list[tuple[str, str]]) -> list[dict[str, object]]:
    """As `Study.fit` finds its costs, without its curves."""
    rows = []
    with warnings.catch_warnings(action="ignore"), one_thread():
        task = task_of_arrays(*world.draw(seed), seed=seed)
        posterior = fit_posterior(task, FitSettings(seed=seed, n_jobs=1), [HALVED])
        for name, gap in cases:
            options = Options([name], gap, min_group=0)
            (notion,) = options.notions_of(task)
            path = SolutionPath.fit(task, posterior.rows, notion, options.utility_of(task))
            costs = costs_of(path, posterior.scenarios[HALVED])
            for level, cost in {"half": costs.half, "parity": costs.at(0)}.items():
                rows.append({"notion": name, "gap": gap, "level": level, **cost._asdict()})
    return rows


def main(
    groups: Annotated[list[int], typer.Option()] = [*ROWS],  # noqa: B006
    trials: int = 100,
    first_seed: int = 100,
    jobs: int = -1,
) -> None:
    """The intervals were designed on the seeds below 100, and on those from 1,000."""
    cases, met = list(product(["dp", "eo"], ["std", "max"])), []
    for world in map(Ages, groups):
        seeds = range(first_seed, first_seed + trials)
        by_trial = Parallel(jobs)(delayed(trial)(world, seed, cases) for seed in seeds)
        table = pd.DataFrame(row for rows in by_trial for row in rows)
        keys = ["notion", "gap", "level"]
        table["truth"] = [world.truth(n, gap)[level] for n, gap, level in table[keys].to_numpy()]
        table["held"] = table["truth"].between(table["low"], table["high"])
        table["width"] = table["high"] - table["low"]
        table["error"] = (table["estimate"] - table["truth"]) ** 2
        means = 100 * table.groupby(keys).mean()
        means["error"] = 10 * means["error"] ** 0.5  # the root mean square, in points
        means["width / needed"] = means["width"] / (3.92 * means["error"])
        print(f"{world.groups} groups, in points and per cent\n{means.round(2).to_string()}")
        met.append(verdict("the most trials missed", 1 - means["held"].min() / 100, 0.08))
        met.append(verdict("width / 3.92 errors", means["width / needed"].max(), 2))
    sys.exit(not all(met))


if __name__ == "__main__":
    typer.run(main)
