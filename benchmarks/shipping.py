"""On real tables: who keeps a tolerance, how large an export is, and false alarms of drift."""

import sys
import tempfile
import warnings
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import oxonfair
import pandas as pd
import typer
from error_parity import RelaxedThresholdOptimizer
from fairlearn import reductions
from oxonfair import group_metrics

import ufate
from benchmarks.peers import trees
from benchmarks.tables import load
from benchmarks.timing import verdict
from ufate.inputs.drift import check_new_rows
from ufate.inputs.encoder import TableEncoder
from ufate.inputs.summary import Summary
from ufate.inputs.task import Task

TOLERANCE, TRAINING_ROWS = 0.08, 10_000
NO_CATEGORIES = TableEncoder({}, {}, [])
BATCHES = (1, 2, 3, 5, 10, 30, 100, 1000, 10_000)


def decisions(task: Task, fit: np.ndarray, test: np.ndarray) -> Iterator[tuple[str, np.ndarray]]:
    """Each tool is asked for the same demographic-parity gap, with its own defaults."""
    x, y, s = task.features, task.y.codes.astype(int), task.s.codes.astype(int)
    for name, cautious in (("ufate", True), ("ufate, cautious=False", False)):
        ours = ufate.FairClassifier("dp", TOLERANCE, cautious=cautious, n_jobs=1)
        yield name, ours.fit(x.iloc[fit], y[fit], sensitive_features=s[fit]).predict(x.iloc[test])

    # fairlearn bounds each group's difference from all rows, and not from the other group.
    bound = TOLERANCE * np.bincount(s[fit]).max() / len(fit)
    mixture = reductions.ExponentiatedGradient(
        trees(), reductions.DemographicParity(difference_bound=bound)
    )
    mixture.fit(x.iloc[fit], y[fit], sensitive_features=s[fit])
    yield "fairlearn", mixture.predict(x.iloc[test], random_state=0)

    tune, fit = np.split(fit, [len(fit) // 4])
    model, groups = (trees().fit(x.iloc[fit], labels[fit]) for labels in (y, s))
    validation = {"data": x.iloc[tune], "target": y[tune], "groups": s[tune]}
    oxon = oxonfair.FairPredictor(model, validation, inferred_groups=groups)
    oxon.fit(group_metrics.accuracy, group_metrics.pos_pred_rate.max_diff, TOLERANCE)
    yield "OxonFair", np.asarray(oxon.predict({"data": x.iloc[test]}))

    parity = RelaxedThresholdOptimizer(
        predictor=lambda rows: np.asarray(model.predict_proba(rows))[:, 1],
        constraint="demographic_parity",
        tolerance=TOLERANCE,
    )
    parity.fit(X=x.iloc[tune], y=y[tune], group=s[tune])
    yield "error-parity", parity(x.iloc[test], group=s[test])


def promises(task: Task, splits: int) -> pd.DataFrame:
    found = []
    for split in range(splits):
        fit, test = np.split(np.random.default_rng(split).permutation(len(task.y)), [TRAINING_ROWS])
        for tool, decided in decisions(task, fit, test):
            gap = np.ptp(pd.Series(decided).groupby(task.s.codes[test]).mean())
            accuracy = np.mean(decided == task.y.codes[test])
            found.append({"tool": tool, "kept": gap <= TOLERANCE, "gap": gap, "accuracy": accuracy})
    return pd.DataFrame(found).groupby("tool").mean()


def exported_bytes(task: Task, rows: int) -> int:
    x, y, s = task.features[:rows], task.y.codes[:rows], task.s.codes[:rows]
    with tempfile.TemporaryDirectory() as folder:
        model = ufate.FairClassifier("dp", TOLERANCE).fit(x, y, sensitive_features=s)
        model.save(path := Path(folder, "model.safetensors"))
        return path.stat().st_size


def refused(fitted: Summary, batch: pd.DataFrame) -> bool:
    try:
        check_new_rows(fitted, NO_CATEGORIES, batch, allowed=False)
    except ValueError as error:
        print(error)
        return True
    return False


def false_refusals(features: pd.DataFrame, most: int = 200) -> pd.Series:
    """The first half of the table is fitted, and the second comes in batches, in its order."""
    half = len(features) // 2
    fitted, later = Summary.of(features[:half], NO_CATEGORIES), features[half:]
    starts = {size: range(0, len(later), max(size, len(later) // most)) for size in BATCHES}
    found = [refused(fitted, later[at : at + size]) for size in BATCHES for at in starts[size]]
    return pd.Series({"batches": len(found), "refused": sum(found)})


def dates(rows: int = 40_000) -> pd.DataFrame:
    """In order, so that the second half runs up to a whole fitted span later."""
    days = np.sort(np.random.default_rng(0).integers(6000, size=rows))
    return pd.DataFrame({"opened": pd.Timestamp("2010") + pd.to_timedelta(days, "D")})


def lognormal_refusals(fits: int = 1000) -> float:
    """Each fit has from 100 to 10,000 rows and a σ from 0.25 to 2, and a batch of each size."""
    rng, found = np.random.default_rng(0), []
    for _ in range(fits):
        rows, sigma = round(10 ** rng.uniform(2, 4)), rng.uniform(0.25, 2)
        fitted = Summary.of(pd.DataFrame({"x": rng.lognormal(10, sigma, rows)}), NO_CATEGORIES)
        batches = (pd.DataFrame({"x": rng.lognormal(10, sigma, size)}) for size in BATCHES)
        found += [refused(fitted, batch) for batch in batches]
    print(f"A lognormal column: {sum(found)} of {len(found):,} batches are refused")
    return float(np.mean(found))


def main(adult: Path, income: Path, nhanes: Path, splits: int = 20) -> None:
    warnings.simplefilter("ignore")
    paths = {"adult-sex": adult, "income": income, "nhanes": nhanes}
    tasks = {name: load(name, path, 0) for name, path in paths.items()}
    tables = {name: task.features for name, task in tasks.items()} | {"dates": dates()}
    print(alarms := pd.DataFrame({name: false_refusals(rows) for name, rows in tables.items()}))
    print(
        pd.Series({n: exported_bytes(tasks["income"], n) for n in (20_000, 200_000, 600_000)}),
        flush=True,
    )
    print((kept := promises(tasks["adult-sex"], splits)).round(4))
    met = [
        verdict("false refusals for drift", float(alarms.to_numpy()[1].sum()), 0),
        verdict("refusals of a lognormal column", lognormal_refusals(), 0.001),
        verdict("ours misses its tolerance", 1 - kept["kept"]["ufate"], 0.07),
    ]
    sys.exit(not all(met))


if __name__ == "__main__":
    typer.run(main)
