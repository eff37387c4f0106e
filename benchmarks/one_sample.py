"""How often a whole audit is right about a model, with a study of 6,000 synthetic rows."""

import sys
import warnings

import numpy as np
import pandas as pd
import typer
from joblib import Parallel, delayed
from lightgbm import LGBMClassifier
from scipy.optimize import brentq

from benchmarks.synthetic import Mixture, draw_labels, true_counts
from benchmarks.timing import verdict
from ufate.frontier.dst import Frontier
from ufate.frontier.options import Options
from ufate.inputs.arrays import task_of_arrays
from ufate.posterior.crossfit import FitSettings
from ufate.results.audit import AuditSettings, audit_models
from ufate.results.study import study_of

WORLD = Mixture.random(2, 3, np.random.default_rng(3))
ROWS = 6000
# The trees and their leaves, of boosting that is fitted to the study's training rows.
OVERFITS = {"slightly": (40, 8), "more": (60, 16), "much": (100, 31)}


def fitted(seed: int, notion: str) -> Frontier:
    generator = np.random.default_rng(seed)
    x = WORLD.sample(ROWS, generator)
    task = task_of_arrays(x, *draw_labels(WORLD.posterior(x), generator), seed=seed)
    return Frontier.fit(task, Options(notions=[notion]), FitSettings(seed, n_jobs=1), ())


class Rival:
    """Our rule at half the gap, from other rows. On blurred features it lies under our curve."""

    def __init__(self, notion: str) -> None:
        frontier = fitted(10**6, notion)
        self._model, path = frontier.posterior.model, frontier.rules[notion].path
        self._rule = path.rule_at(path.unconstrained.unfairness / 2)
        x = WORLD.sample(100_000, np.random.default_rng(0))
        truth, posterior = WORLD.posterior(x), self._posterior(x)
        scores = [true_counts(truth, rule.proba(posterior)) for rule in path.fairest_first]
        curve = np.transpose(sorted((path.notion.unfairness(n), n.accuracy) for n in scores))

        def below(blur: float) -> float:
            counts = true_counts(truth, np.eye(2)[self.decisions(x, blur)])
            return float(np.interp(path.notion.unfairness(counts), *curve)) - counts.accuracy

        self.blur = brentq(lambda blur: below(blur) - 0.02, 0, 2, xtol=0.002)

    def decisions(self, x: np.ndarray, blur: float) -> np.ndarray:
        noise = np.random.default_rng(1).normal(size=x.shape)
        return self._rule.proba(self._posterior(x + blur * noise)).argmax(axis=1)

    def _posterior(self, x: np.ndarray) -> np.ndarray:
        return self._model(self._model.reader.of_arrays(x))


def trial(seed: int, notion: str, rival: Rival) -> list[dict[str, object]]:
    with warnings.catch_warnings(action="ignore"):
        study = study_of(fitted(seed, notion), {"inputs": {}})
    x, y, seen = study.task.features.to_numpy(), study.task.y.codes, ~study.task.rows("test")
    models = {"on the curve": rival.decisions(x, 0), "under it": rival.decisions(x, rival.blur)}
    for name, (trees, leaves) in OVERFITS.items():
        boosting = LGBMClassifier(n_estimators=trees, num_leaves=leaves, n_jobs=1, verbose=-1)
        models[f"overfitted {name}"] = np.asarray(boosting.fit(x[seen], y[seen]).predict(x))
    on_test_rows = study.limits.placed(models).to_dict("records")
    rows = []
    for (name, decisions), on_test in zip(models.items(), on_test_rows, strict=True):
        audit = audit_models(study.limits, {name: decisions}, AuditSettings())
        row = audit.tables["audit"].iloc[0]
        rows.append(
            {
                "model": name,
                "on all rows": row["scored_on"] == "all rows",
                "worse": row["lead_low"] > 0,
                "worse, on test rows": on_test["lead_low"] > 0,
                "alternative": row["alternative"] == "found",
                "either": row["lead_low"] > 0 or row["alternative"] == "found",
                "extra-data": row["region"] == "extra-data",
                "extra-data, on test rows": on_test["region"] == "extra-data",
            }
        )
    return rows


def main(trials: int = 100, notions: str = "dp,eo,eoo") -> None:
    tables = {}
    for notion in notions.split(","):
        rival = Rival(notion)
        found = Parallel(-1)(delayed(trial)(seed, notion, rival) for seed in range(trials))
        tables[notion] = pd.DataFrame(row for rows in found for row in rows).groupby("model").mean()
    shares = pd.concat(tables).swaplevel().sort_index()
    print(f"Shares of {trials} trials\n{shares.to_string()}")
    under, on, overfitted = (
        shares.filter(like=name, axis=0) for name in ("under", "on the", "over")
    )
    more_often = overfitted["extra-data"] - overfitted["extra-data, on test rows"]
    met = [
        verdict("a model 2 points under is missed", 1 - under["worse"].min(), 0.2),
        verdict("one on the curve is faulted", on["either"].max(), 0.06),
        verdict("an overfitted one is called extra-data more often", more_often.max(), 0),
    ]
    sys.exit(not all(met))


if __name__ == "__main__":
    typer.run(main)
