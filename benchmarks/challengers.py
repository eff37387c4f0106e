"""Challengers to the DST: CatBoost at its top, and LinearPost along it. Each runs on one thread."""

import hashlib
import runpy
import sys
import time
import warnings
from collections.abc import Iterator
from importlib.metadata import version
from pathlib import Path
from typing import Annotated

import numpy as np
import pandas as pd
import typer
from catboost import CatBoostClassifier
from threadpoolctl import threadpool_limits

from benchmarks.tables import Contest, load
from benchmarks.timing import verdict
from ufate import storage
from ufate.frontier.dst import Frontier
from ufate.frontier.envelope import envelope

KEPT = Path("results/benchmarks/challengers")
SIZES = (3000, 25_000)
CRITERIA = {"dp": "sp", "eo": "eopp"}  # LinearPost's names for our notions
SHARES = (0.25, 0.5, 0.75)  # of the unconstrained gap


def catboost(contest: Contest) -> np.ndarray:
    """Its decisions, untuned. They take it a minute, and so are kept."""
    x, x_test = contest.tables
    key = hashlib.sha256(x.to_csv().encode()).hexdigest()[:16]
    path = KEPT / f"catboost-{version('catboost')}-{key}.safetensors"
    if not path.exists():
        codes = list(map(str, x.select_dtypes("category")))
        as_text = {name: lambda table, name=name: table[name].map(str) for name in codes}
        model = CatBoostClassifier(600, 0.06, thread_count=1, verbose=0, allow_writing_files=False)
        model.fit(x.assign(**as_text), contest.task.y.codes[contest.train], cat_features=codes)
        storage.write_arrays(path, {"decisions": model.predict(x_test.assign(**as_text))}, {})
    return storage.read_arrays(path)[0]["decisions"]


def leads_over_linear_post(
    contest: Contest, frontier: Frontier, posterior: np.ndarray, source: Path
) -> Iterator[float]:
    """At its own gaps on the test rows. It is given our posterior, so this tests the solver."""
    post_processor = runpy.run_path(str(source / "postprocess.py"))["PostProcessor"]
    for name, criterion in CRITERIA.items():
        path = frontier.rules[name].path
        counts = [contest.counts(rule.proba(posterior)) for rule in path.rules]
        curve = envelope([path.notion.unfairness(n) for n in counts], [n.accuracy for n in counts])
        for share in SHARES:
            rival = post_processor(
                *posterior.shape[1:],
                pred_ay_fn=lambda rows: rows.transpose(0, 2, 1).astype(np.float64),
                criterion=criterion,
                alpha=share * path.unconstrained.unfairness,
                seed=0,
            ).fit(path.posterior, solver="CLARABEL")
            theirs = contest.counts(rival.predict(posterior))
            yield float(np.interp(path.notion.unfairness(theirs), *curve)) - theirs.accuracy


def compare(contest: Contest, linear_post: Path | None) -> dict[str, float]:
    start = time.process_time()
    frontier = contest.frontier(list(CRITERIA))
    row = {"seconds": time.process_time() - start}
    model = frontier.posterior.model
    posterior = model(model.reader.of_arrays(contest.tables[1]))
    row["ours"] = 100 * contest.counts(posterior.sum(axis=2).argmax(axis=1)).accuracy
    row["CatBoost"] = 100 * contest.counts(catboost(contest)).accuracy
    if linear_post:
        leads = list(leads_over_linear_post(contest, frontier, posterior, linear_post))
        row["mean lead over LinearPost"] = 100 * float(np.mean(leads))
        row["median lead"] = 100 * float(np.median(leads))
    return row


def main(
    adult: Path,
    income: Path,
    linear_post: Annotated[Path | None, typer.Option(help="rxian/fair-classification.")] = None,
    splits: int = 3,
) -> None:
    warnings.simplefilter("ignore")
    results = {}
    for name, path in {"adult-sex": adult, "census": None, "income": income}.items():
        task = load(name, path, split=0)
        for rows in SIZES:
            with threadpool_limits(1):
                contests = (Contest.of(task, rows, split) for split in range(splits))
                results[name, rows] = pd.DataFrame(compare(c, linear_post) for c in contests).mean()
    table = pd.DataFrame(results).T
    print(f"Accuracies in per cent, as the mean of {splits} splits\n{table.round(2).to_string()}")
    behind = (table["CatBoost"] - table["ours"]).max()
    sys.exit(not verdict("the most that we trail CatBoost", behind, 0.1))


if __name__ == "__main__":
    typer.run(main)
