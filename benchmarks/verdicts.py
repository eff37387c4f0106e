"""How often a verdict, an alternative or a weighted interval is wrong."""

import sys
from dataclasses import replace

import numpy as np
import pandas as pd
import typer
from joblib import Parallel, delayed
from scipy.optimize import brentq

from benchmarks.synthetic import (
    Mixture,
    draw_labels,
    known_posterior,
    notion_of,
    true_counts,
    unchecked_task,
)
from benchmarks.timing import verdict
from ufate.frontier.paired import alternative_to, costs_of, lead_of
from ufate.frontier.path import SolutionPath
from ufate.frontier.selection import Selector
from ufate.inputs.arrays import task_of_arrays
from ufate.inputs.task import Task
from ufate.metrics.counts import Counts
from ufate.metrics.definitions import DEFAULT_NOTIONS
from ufate.metrics.labels import Labels
from ufate.metrics.utility import Utility
from ufate.posterior.crossfit import FitSettings, fit_posterior

WORLD = Mixture.random(2, 3, np.random.default_rng(3))
ACCURACY = Utility.of("accuracy", (0, 1))
TEST_ROWS = 6000


def drawn(rows: int, seed: int) -> tuple[Task, np.ndarray]:
    generator = np.random.default_rng([rows, seed])
    x = WORLD.sample(rows, generator)
    return task_of_arrays(
        x, *draw_labels(WORLD.posterior(x), generator), test_rows=0
    ), WORLD.posterior(x)


def verdicts(name: str, trials: int, real: bool, population: int = 200_000) -> dict[str, float]:
    """Our rules are fitted once, to 14,000 rows. Each trial scores the models on new test rows.

    Given the true posterior they lie on the frontier themselves, the hardest case for a false
    alarm. With the real one they lie below it, the hardest for catching a model.
    """
    notion, (everyone, truth) = notion_of(name, (2, 3)), drawn(population, 0)
    frontier = SolutionPath.fit(everyone, truth, notion, ACCURACY, (0.75, 0.5, 0.25, 0.1, 0))
    best, x = frontier.rules[3], everyone.features.to_numpy()
    scores = [true_counts(truth, rule.proba(truth)) for rule in frontier.rules[:0:-1]]
    curve = [notion.unfairness(each) for each in scores], [each.accuracy for each in scores]

    def model(x: np.ndarray, blur: float, seed: int) -> np.ndarray:
        """The frontier's rule at half the gap, on blurred features."""
        noise = np.random.default_rng(seed).normal(size=x.shape)
        return best.deterministic(WORLD.posterior(x + blur * noise))

    def below(blur: float) -> float:
        counts = true_counts(truth, model(x, blur, 0))
        return float(np.interp(notion.unfairness(counts), *curve)) - counts.accuracy

    blur, (task, rows) = brentq(lambda blur: below(blur) - 0.02, 0, 2, xtol=0.002), drawn(14_000, 1)
    posterior = (
        fit_posterior(task, FitSettings(seed=0, n_jobs=1), ())
        if real
        else known_posterior(task, rows)
    )
    path, found = SolutionPath.fit(task, posterior.rows, notion, ACCURACY), []
    for seed in range(trials):
        test, rows = drawn(TEST_ROWS, seed)
        scored = replace(
            path, task=test, posterior=posterior.model(test.features) if real else rows
        )
        sample = scored.sample(test.rows("all"))
        on, under = (model(test.features.to_numpy(), each, seed) for each in (0, blur))
        worse = (lead_of(scored, sample, m, sample.score(m))[1].low > 0 for m in (on, under))
        ours = Selector(scored, posterior).aimed_decisions()
        found.append([*worse, alternative_to(ours, sample, on, 0) is not None])
    return dict(zip(["called worse", "caught", "alternative"], np.mean(found, axis=0), strict=True))


def weighted(name: str, trials: int, population: int = 200_000) -> dict[str, float]:
    """A survey of 4,000 rows from 80 areas that differ, with weights up to about 30 to 1."""
    notion, (everyone, truth) = notion_of(name, (2, 3)), drawn(population, 0)
    x, y, s = everyone.features.to_numpy(), everyone.y.codes, everyone.s.codes
    generator, lending = np.random.default_rng(0), Utility.of({(1, 1): 1, (0, 1): -2}, (0, 1))
    areas = np.argsort(x[:, 0] + generator.normal(0, 3, len(x))).reshape(1000, -1)
    probability = np.array([1, 3, 6])[s] * (1 + y) * np.exp(0.2 * x[:, 1].clip(-2, 2))
    guess = truth.sum(axis=2).argmax(axis=1)
    true = notion.score(Counts.of(everyone.y, everyone.s, guess), lending)
    true_cost = (
        costs_of(SolutionPath.fit(everyone, truth, notion, ACCURACY, (0.5, 0))).at(0).estimate
    )
    held = []
    for _ in range(trials):
        rows = areas[generator.integers(len(areas), size=80)]
        kept = (
            generator.random(rows.shape)
            < 50 / rows.shape[1] * probability[rows] / probability.mean()
        )
        rows, clusters = rows[kept], np.nonzero(kept)[0]
        labels = Labels(y[rows], (0, 1)), Labels(s[rows], (0, 1, 2))
        task = unchecked_task(x[rows], *labels, 0 * rows, 1 / probability[rows], clusters)
        score = notion.score(task.counts(guess[rows], "all"), lending)._asdict()
        cost = costs_of(SolutionPath.fit(task, truth[rows], notion, ACCURACY, (0.5, 0))).at(0)
        own = {
            k: score[f"{k}_low"] <= getattr(true, k) <= score[f"{k}_high"]
            for k in ("accuracy", "unfairness", "utility")
        }
        held.append(own | {"parity cost": cost.low <= true_cost <= cost.high})
    return pd.DataFrame(held).mean().to_dict()  # type: ignore[return-value]


def main(trials: int = 200) -> None:
    parallel = Parallel(-1)
    cases = [(name, real) for name in DEFAULT_NOTIONS for real in (False, True)]
    rates = pd.DataFrame(parallel(delayed(verdicts)(n, trials, real) for n, real in cases))
    rates.index = pd.MultiIndex.from_tuples(cases, names=["notion", "real posterior"])
    print(f"Shares of {trials} trials\n{rates.to_string()}", flush=True)
    held = pd.DataFrame(
        parallel(delayed(weighted)(n, trials) for n in DEFAULT_NOTIONS), DEFAULT_NOTIONS
    )
    print(f"Weighted intervals that hold\n{held.to_string()}", flush=True)
    met = [
        verdict("a model on the frontier is called worse", rates["called worse"].max(), 0.06),
        verdict("one 2 points below it is not caught", 1 - rates["caught"].min(), 0.2),
        verdict("an alternative to one on the frontier is found", rates["alternative"].max(), 0.05),
        verdict("a weighted interval misses", 1 - held.to_numpy().min(), 0.08),
    ]
    sys.exit(not all(met))


if __name__ == "__main__":
    typer.run(main)
