"""Whether the default classifier keeps its tolerance for a sizeable group with few positives."""

import sys
import warnings

import numpy as np
import pandas as pd
import typer
from joblib import Parallel, delayed
from scipy.special import expit

import ufate
from benchmarks.timing import verdict

ROWS = 2000
POSITIVES = 25  # of the group c
FRESH_ROWS = 50_000
SHARES = {"a": 0.45, "b": 0.45, "c": 0.1}
OFFSETS = {"a": 0.0, "b": -0.4, "c": -3.4}  # in log odds. Of c's 200 rows, about 25 are positive
TOLERANCES = (0.2, 0.3)


def people(rows: int, generator: np.random.Generator) -> tuple[pd.DataFrame, pd.Series, pd.Series]:
    """Their features, which hint at the group; their groups; and their chance to be positive."""
    group = pd.Series(generator.choice(list(SHARES), rows, p=list(SHARES.values())))
    skill = generator.normal(size=rows)
    hint = 2.5 * (group == "c") + generator.normal(size=rows)
    X = pd.DataFrame({"skill": skill, "hint": hint})
    return X, group, expit(2.2 * skill + group.map(OFFSETS))


def trial(seed: int) -> list[dict[str, float]]:
    generator = np.random.default_rng([seed, 7])
    while True:
        X, group, chance = people(ROWS, generator)
        y = generator.random(ROWS) < chance
        if y[group == "c"].sum() == POSITIVES:
            break
    fresh, fresh_group, fresh_chance = people(FRESH_ROWS, generator)
    outcomes = []
    with warnings.catch_warnings(action="ignore"):
        dst = ufate.data_space_tradeoff(
            X, y, sensitive_features=group, notion="eo", seed=seed, n_jobs=1
        )
        for tolerance in TOLERANCES:
            outcome = {"tolerance": tolerance}
            try:
                decided = dst.classifier(tolerance).predict(fresh)
            except ValueError as refusal:
                outcome |= {"refused": 1, "wrong": "“c”" not in str(refusal)}
            else:
                hits = (decided * fresh_chance).groupby(fresh_group).sum()
                rates = hits / fresh_chance.groupby(fresh_group).sum()
                outcome |= {"refused": 0, "wrong": np.ptp(rates) > tolerance}
            outcomes.append(outcome)
    return outcomes


def main(fits: int = 200, jobs: int = -1) -> None:
    trials = Parallel(jobs)(delayed(trial)(seed) for seed in range(fits))
    outcomes = pd.DataFrame(outcome for outcomes in trials for outcome in outcomes).astype(float)
    means = outcomes.groupby("tolerance").mean()
    print(means.round(3).to_string())
    met = [
        verdict("It misses, or refuses without the group's name", means["wrong"].max(), 0.07),
        verdict("At 30 points it refuses", means["refused"][0.3], 0.5),
    ]
    sys.exit(not all(met))


if __name__ == "__main__":
    typer.run(main)
