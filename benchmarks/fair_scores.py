"""A score that is fair at every cut-off, beside representations whose groups have equal means."""

import sys
import warnings
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import torch
import typer
from concept_erasure import LeaceEraser
from lightgbm import LGBMClassifier
from matplotlib.figure import Figure
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import ufate
from benchmarks import embeddings, tables
from benchmarks.timing import verdict
from ufate.inputs.arrays import task_of_arrays
from ufate.inputs.task import Task
from ufate.methods.custom import one_hot_matrix
from ufate.report.layout import Look, drawing

TOLERANCES = (1, 0.25, 0.2, 0.15, 0.1, 0.07, 0.05, 0.03, 0.01)
LAMBDAS = (0, 0.5, 0.9, 0.99)
OURS = "Ours"
LOOKS = {OURS: ("#0072B2", "o"), "LEACE": ("#D55E00", "s"), "fair_encoders": ("#009E73", "^")}


def scores_of(task: Task) -> Iterator[tuple[str, str, np.ndarray]]:
    """Each method, its head, and its scores of the test rows, which nothing was fitted to."""
    test, y, s = task.rows("test"), task.y.codes, task.s.codes
    options: dict[str, Any] = {"sensitive_features": s[~test], "notion": "dp"}
    dst = ufate.data_space_tradeoff(
        task.features[~test], y[~test], utility="squared", test_rows=0, n_jobs=1, **options
    )
    for tolerance in (each for each in TOLERANCES if each == 1 or each < dst.best.unfairness):
        yield OURS, "", dst.classifier(tolerance, cautious=False).predict(task.features[test])
    x = one_hot_matrix(task, "held-out")
    pair = torch.tensor(x[~test]).double(), torch.eye(s.max() + 1).double()[s[~test].astype(int)]
    # Rounded, or a head could read the groups from the arithmetic's error in a constant column.
    erased = LeaceEraser.fit(*pair)(torch.tensor(x).double()).numpy().round(6)
    encoders = ufate.fair_encoders(x[~test], y[~test], lambdas=LAMBDAS, device="cpu", **options)
    for method, z in [("LEACE", erased), *(("fair_encoders", each(x)) for each in encoders)]:
        heads = {
            "linear": make_pipeline(StandardScaler(), LogisticRegression(C=0.1, max_iter=1000)),
            "boosted": LGBMClassifier(n_estimators=200, learning_rate=0.05, n_jobs=1, verbose=-1),
        }
        for name, head in heads.items():
            yield method, name, head.fit(z[~test], y[~test]).predict_proba(z[test])[:, 1]


def points_of(task: Task) -> pd.DataFrame:
    y, s = (each.codes for each in task.labels("test"))
    options: dict[str, Any] = {"sensitive_features": s, "notion": "dp", "utility": "squared"}
    rows = [
        (method, head, ufate.unfairness(y, scores, **options), roc_auc_score(y, scores))
        for method, head, scores in scores_of(task)
    ]
    return pd.DataFrame(rows, columns=["method", "head", "gap", "auc"])


def draw(figure: Figure, points: dict[str, pd.DataFrame]) -> None:
    figure.set_size_inches(4.4 * len(points), 3.6)
    panels = figure.subplots(1, len(points), squeeze=False)[0]
    for ax, (title, table) in zip(panels, points.items(), strict=True):
        for (method, head), own in table.groupby(["method", "head"], sort=False):
            colour, mark = LOOKS[str(method)]
            ax.plot(
                100 * own["gap"],
                own["auc"],
                label=f"{method}, {head} head" if head else method,
                color=colour,
                marker=mark,
                linestyle="" if method == "LEACE" else ":" if head == "linear" else "-",
                markerfacecolor="white" if head == "linear" else colour,
            )
        ax.set(title=title, xlabel="Gap over all cut-offs (points)", ylabel="AUC", xlim=(0, None))
    figure.legend(
        *panels[0].get_legend_handles_labels(), loc="outside lower center", ncols=3, frameon=False
    )


def main(adult: Path, faces: Path | None = None, out: Path = Path("docs/fair-scores.png")) -> None:
    """`faces` is the folder of a FairFace task with a frozen backbone."""
    warnings.simplefilter("ignore")
    tasks = {"Adult: income, by sex": tables.load("adult-sex", adult, split=0)}
    if faces:
        test = Task.load(faces / "task.parquet").rows("test")
        tasks["FairFace: gender, by race"] = task_of_arrays(
            *embeddings.loaded(faces), test_rows=test
        )
    points = {title: points_of(task) for title, task in tasks.items()}
    print(pd.concat(points).round(3).to_string())
    with drawing([out], Look(dpi=130)) as figure:
        draw(figure, points)
    ours = next(iter(points.values())).query("method == @OURS and gap <= 0.08")
    sys.exit(not verdict("1 − our AUC on Adult, within a gap of 0.08", 1 - ours["auc"].max(), 0.1))


if __name__ == "__main__":
    typer.run(main)
