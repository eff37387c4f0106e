"""How often the default classifier keeps its tolerance on fresh rows, and what its margin costs."""

import json
import os
import subprocess
import sys
import warnings
from pathlib import Path
from typing import Annotated, Any

import numpy as np
import pandas as pd
import typer
from joblib import Parallel, delayed

from benchmarks.synthetic import Mixture, draw_labels, true_counts
from benchmarks.timing import verdict
from ufate.frontier.dst import FairRules
from ufate.frontier.options import Options
from ufate.frontier.scorecard import ENSEMBLE, ScorecardSpec, scorecard_spec
from ufate.inputs.arrays import task_of_arrays
from ufate.metrics.definitions import DEFAULT_NOTIONS
from ufate.posterior.crossfit import FitSettings, fit_posterior
from ufate.runtime import one_thread

ROWS = {2: 3000, 3: 3000, 5: 5000, 7: 5000, 60: 15_000}  # by the number of groups
CASES = {name: Options([name]) for name in DEFAULT_NOTIONS} | {"ratio": Options(["dp"], "ratio")}
FRESH_ROWS, COMPARED_ROWS = 50_000, 10_000
# Run in another checkout, whose cautious classifier is compared with ours.
THEIRS = """
import json, sys, warnings, numpy as np, ufate
warnings.simplefilter("ignore")
for line in sys.stdin:
    x, y, s, fresh, right, levels, seed = json.loads(line)
    curves = ufate.data_space_tradeoffs(np.array(x), y, sensitive_features=s, seed=seed, n_jobs=1)
    def accuracy(name, cautious):
        classifier = curves[name].classifier(levels[name], cautious=cautious)
        return np.vdot(classifier.predict_proba(np.array(fresh)), right) / len(right)
    print(json.dumps({name: accuracy(name, False) - accuracy(name, True) for name in curves}))
"""


def world(groups: int, seed: int = 0) -> tuple[Mixture, np.ndarray, np.ndarray]:
    """And its fresh rows, with their true posterior."""
    known = Mixture.random(2, groups, np.random.default_rng(3))
    fresh = known.sample(FRESH_ROWS, np.random.default_rng(seed))
    return known, fresh, known.posterior(fresh)


def drawn(groups: int, seed: int) -> tuple[np.ndarray, ...]:
    known, generator = world(groups)[0], np.random.default_rng([groups, seed, 1])
    x = known.sample(ROWS[groups], generator)
    return x, *draw_labels(known.posterior(x), generator)


def trial(
    groups: int, seed: int, cases: list[str], scorecard: ScorecardSpec | None
) -> list[dict[str, Any]]:
    """The tolerance is half the gap of the true best classifier."""
    (_, fresh, truth), found = world(groups, seed), []
    bayes = true_counts(truth, np.eye(2)[truth.sum(axis=2).argmax(axis=1)])
    with warnings.catch_warnings(action="ignore"), one_thread():
        task = task_of_arrays(*drawn(groups, seed), seed=seed)
        posterior = fit_posterior(task, FitSettings(seed, n_jobs=1), ())
        features = posterior.model.reader.of_arrays(fresh)
        believed, uniforms = posterior.model(features), np.random.default_rng(0).random(len(fresh))
        for case in cases:
            (notion,), utility = CASES[case].notions_of(task), CASES[case].utility_of(task)
            selector = FairRules.fit(task, posterior, notion, utility).selector
            row = {"groups": groups, "case": case, "seed": seed}
            row["level"] = level = notion.unfairness(bayes) / 2
            for mode, safe in (("aimed", False), ("default", True)):
                try:
                    if scorecard:
                        card = selector.fitted_card(level, scorecard, cautious=safe).card
                        proba = card.proba(features)
                    else:
                        policy = selector.policy(level, deterministic=safe, cautious=safe)
                        proba = policy.of_posterior(believed, uniforms)
                except ValueError:
                    continue
                counts = true_counts(truth, proba)
                row[f"{mode} meets"] = float(notion.unfairness(counts) <= level)
                row[f"{mode} accuracy"] = counts.accuracy
            found.append(row)
    return found


def their_losses(checkout: Path, ours: pd.DataFrame) -> pd.Series:
    """The accuracy that they give up for caution, in the same trials of three groups."""
    _, fresh, truth = world(3)
    shared = [fresh[:COMPARED_ROWS].tolist(), truth[:COMPARED_ROWS].sum(axis=2).tolist()]
    levels = ours.groupby("case")["level"].first().to_dict()
    seeds = ours["seed"].unique().tolist()
    lines = (json.dumps([*(a.tolist() for a in drawn(3, s)), *shared, levels, s]) for s in seeds)
    printed = subprocess.check_output(
        [sys.executable, "-c", THEIRS],
        input="\n".join(lines),
        text=True,
        cwd=checkout,
        env=os.environ | {"PYTHONPATH": str(checkout)},
    )
    return pd.DataFrame(map(json.loads, printed.splitlines()), seeds).unstack()  # type: ignore[return-value]


def main(
    groups: Annotated[list[int], typer.Option()] = [2, 3, 7, 60],  # noqa: B006
    case: Annotated[list[str], typer.Option()] = [*CASES],  # noqa: B006
    fits: int = 200,
    model: str = ENSEMBLE,
    against: Annotated[Path | None, typer.Option(help="A checkout of version 0.2.0.")] = None,
    compared: Annotated[int, typer.Option(help="How many of the fits it repeats.")] = 50,
    jobs: int = -1,
) -> None:
    met, scorecard = [], scorecard_spec(model, None)
    for n_groups in groups:
        trials = Parallel(jobs)(
            delayed(trial)(n_groups, seed, case, scorecard) for seed in range(fits)
        )
        rows = pd.DataFrame(row for own in trials for row in own)
        rows = rows.reindex(columns=rows.columns.union(["default meets", "default accuracy"]))
        rows["refused"] = rows["default meets"].isna()
        rows["given up"] = rows["aimed accuracy"] - rows["default accuracy"]
        means = rows.drop(columns="seed").groupby("case").mean()
        print(means.round(4).to_string(), flush=True)
        met += [verdict(f"{n_groups} groups: it misses", 1 - means["default meets"].min(), 0.07)]
        if n_groups == 3:
            met.append(verdict("3 groups: it refuses", means["refused"].max(), 0.05))
        if n_groups == 3 and against:
            ours = rows[(rows["seed"] < compared) & (rows["case"] != "ratio")]
            lost = ours.set_index(["case", "seed"])[["given up"]].dropna()
            lost = lost.assign(theirs=their_losses(against, ours)).groupby("case").mean()
            print(lost.round(4).to_string())
            met.append(
                verdict("given up / theirs", (lost["given up"] / lost["theirs"]).max(), 0.75)
            )
    sys.exit(not all(met))


if __name__ == "__main__":
    typer.run(main)
