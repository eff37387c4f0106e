"""A synthetic task with made-up methods, for the tables and figures that compare them."""

from dataclasses import replace

import numpy as np
import pandas as pd
from scipy.special import expit

from benchmarks.synthetic import known_posterior, study_from
from ufate.frontier.options import Options
from ufate.inputs.arrays import task_of_arrays
from ufate.metrics.scores import Score
from ufate.paper import typeset
from ufate.paper.first_table import first_table
from ufate.paper.representative import PointRule, Run
from ufate.results.about import Setup

LAMBDAS, SEEDS = (0.0, 0.4, 0.8), (0, 1, 2)
BLURS = {"sharp": 0.3, "blunt_&": 0.6}
RULE = {"rule": "within-share", "within": 0.02, "share": 0.8}


def world(seed, n=6000, seeds=SEEDS):
    """λ shifts the groups' thresholds together. A seed draws how much its features are blurred."""
    rng = np.random.default_rng(seed)
    s, x = rng.integers(2, size=n), rng.normal(size=n)
    probability = expit(2 * (x + 1.5 * (s - 0.5)))
    task = task_of_arrays(pd.DataFrame({"x": x}), rng.random(n) < probability, s, test_rows=0.5)
    runs = []
    for method, blur in BLURS.items():
        for each in seeds:
            seen = x + rng.normal(0, blur * rng.lognormal(0, 0.15), n)
            for lam in LAMBDAS:
                labels = {"method": method, "notion": "dp", "lam": lam, "seed": each}
                labels |= {"protocol": "held-out", "sees_labels": False}
                runs.append(Run(labels, (seen + 1.5 * (1 - lam) * (s - 0.5) > 0) * 1))
    posterior = np.column_stack([1 - probability, probability])[:, :, None] * np.eye(2)[s][:, None]
    return task, known_posterior(task, posterior), runs


def study_with_runs(task, posterior, runs, rule):
    """As the workflow makes it, of a task that is not reduced."""
    study = study_from(task, posterior, Options(["dp"]), runs, rule=rule)
    return replace(study, setup=Setup(reduced=""))


def table_1(study, rule=RULE, names=None):
    table = first_table({"t": study}, {"t": False}, rule, names or {})
    return table.data.set_index("method"), typeset.markdown(table.shown, table.caption)


def with_rule(runs=None, **rule):
    task, posterior, every = world(0)
    runs = every if runs is None else list(filter(runs, every))
    study = study_with_runs(task, posterior, runs, PointRule(**RULE | rule))
    return study, *table_1(study, RULE | rule)


def marks_of(ax):
    return np.concatenate([line.get_xydata() for line in ax.lines if line.get_marker() != "None"])


POINTS = pd.DataFrame(
    [
        (0.0, 0, 0.90, 0.5, 0.90, 0.5),
        (0.0, 1, 0.88, 0.7, 0.90, 0.5),
        (0.5, 0, 0.78, 0.2, 0.89, 0.3),
        (0.5, 1, 0.82, 0.2, 0.88, 0.3),
        (0.9, 0, 0.60, 0.1, 0.87, 0.1),
        (0.9, 1, 0.60, 0.1, 0.87, 0.1),
    ],
    columns=[
        "lam",
        "seed",
        "utility",
        "unfairness",
        "validation_utility",
        "validation_unfairness",
    ],
).assign(**dict.fromkeys({*Score._fields} - {"utility", "unfairness"}, 0.0))
