"""A lender's profit on Adult at a given impact ratio, against OxonFair and error-parity.

A good approval earns 1 and a bad one loses 5. Each side gives classifiers at several tolerances,
and their profit is interpolated at the ratio that they reach on the same held-out rows.
"""

import sys
import warnings
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
import oxonfair
import pandas as pd
import typer
from error_parity import RelaxedThresholdOptimizer
from lightgbm import LGBMClassifier
from oxonfair import group_metrics
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import train_test_split
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import ufate
from benchmarks.tables import load
from benchmarks.timing import verdict
from ufate.inputs.task import Task

PAYOFFS = {(1, 1): 1, (0, 1): -5}
RATIOS, ASKED = (0.6, 0.8, 0.9), (0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 0.97, 1.0)


def profits(task: Task, decisions: Iterable[np.ndarray]) -> np.ndarray:
    """Over the test rows, at each of RATIOS. A ratio that a side never reaches has none."""
    (y, s), points = task.labels("test"), []
    for approved in decisions:
        rates = pd.Series(approved).groupby(s.codes).mean()
        points.append((rates.min() / max(rates.max(), 1e-9), approved @ np.where(y.codes, 1, -5)))
    ratios, earned = np.array(sorted(points)).T
    return np.interp(RATIOS, ratios, earned, right=np.nan)


def ours(task: Task) -> tuple[list[ufate.Tradeoff], ufate.Study]:
    """Without the groups, and with them."""
    x, y, s = task.features, task.y.codes, task.s.codes
    options: dict[str, Any] = {
        "sensitive_features": s,
        "gap": "ratio",
        "utility": PAYOFFS,
        "test_rows": task.rows("test"),
    }
    study = ufate.Study.fit(x, y, notions=["dp"], **options)
    aware = ufate.data_space_tradeoff(x.assign(sex=s), y, notion="dp", **options)
    return [study.dst["dp"], aware], study


def peers(task: Task) -> tuple[Iterator[np.ndarray], Iterator[np.ndarray]]:
    """OxonFair with inferred groups, and error-parity with the true ones."""
    test, x = task.rows("test"), task.features
    y, s = task.y.codes.astype(int), task.s.codes.astype(int)
    fit, tune = train_test_split(
        np.flatnonzero(~test), test_size=0.25, stratify=y[~test], random_state=0
    )

    def trees(table: pd.DataFrame, labels: np.ndarray) -> LGBMClassifier:
        return LGBMClassifier(n_jobs=1, verbose=-1, random_state=0).fit(
            table.iloc[fit], labels[fit]
        )

    def oxon() -> Iterator[np.ndarray]:
        validation = {"data": x.iloc[tune], "target": y[tune], "groups": s[tune]}
        predictor = oxonfair.FairPredictor(trees(x, y), validation, inferred_groups=trees(x, s))
        profit = group_metrics.Utility([1, -5, 0, 0], "Profit", greater_is_better=True)
        for index, ratio in enumerate(ASKED):
            predictor.fit(profit, group_metrics.disparate_impact, ratio, recompute=index == 0)
            yield np.asarray(predictor.predict({"data": x[test]}), dtype=np.float64)

    def parity() -> Iterator[np.ndarray]:
        table = x.assign(sex=s)
        scores = np.asarray(trees(table, y).predict_proba(table))[:, 1]
        for tolerance in (0.1, 0.08, 0.06, 0.045, 0.03, 0.02, 0.01, 0.005, 0):
            costs = {"false_pos_cost": 5, "false_neg_cost": 1, "tolerance": tolerance}
            rule = RelaxedThresholdOptimizer(
                predictor=np.ravel, constraint="demographic_parity", seed=0, **costs
            )
            rule.fit(scores[tune, None], y[tune], group=s[tune])
            yield rule(scores[test, None], group=s[test]).astype(np.float64)

    return oxon(), parity()


def incumbent(task: Task) -> np.ndarray:
    x, fitting = pd.get_dummies(task.features, dtype=float), ~task.rows("test")
    model = make_pipeline(StandardScaler(), LogisticRegression(max_iter=300))
    return model.fit(x[fitting], task.y.codes[fitting]).predict_proba(x)[:, 1]


def main(adult: Path, splits: str = "0,1,2") -> None:
    rows, found = {}, []
    warnings.simplefilter("ignore")
    for split in map(int, splits.split(",")):
        task = load("adult-sex", adult, split)
        (curves, study), x = ours(task), task.features.assign(sex=task.s.codes)[task.rows("test")]
        tables = x.drop(columns="sex"), x
        for name, curve, table in zip(("ufate", "ufate, with groups"), curves, tables, strict=True):
            each = (
                curve.classifier(round(1 - ratio, 2), cautious=False).predict(table)
                for ratio in ASKED
            )
            rows[name, split] = profits(task, each)
        for name, each_of_theirs in zip(
            ("OxonFair", "error-parity, with groups"), peers(task), strict=True
        ):
            rows[name, split] = profits(task, each_of_theirs)
        found.append(study.audit({"logistic": incumbent(task)}, 5 / 6))
    table = pd.DataFrame(rows, RATIOS).T.sort_index()
    means = table.groupby(level=0).mean(skipna=False)
    print(
        f"Profit on the test rows\n{table.round().to_string()}\nMeans\n{means.round().to_string()}"
    )
    audits = pd.concat(found)
    shown = [
        "utility",
        "unfairness",
        "alternative",
        "alternative_utility",
        "alternative_unfairness",
    ]
    print(f"The logistic incumbent\n{audits[shown].round(3).to_string()}")
    met = [
        verdict("OxonFair's lead", (means.T["OxonFair"] - means.T["ufate"]).max(), 0),
        verdict("splits with no alternative found", (audits["alternative"] != "found").sum(), 0),
    ]
    sys.exit(not all(met))


if __name__ == "__main__":
    typer.run(main)
