"""The DST on a frozen backbone's features, against tuned probes; and a study's time and memory."""

import sys
import time
import warnings
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import typer
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import log_loss
from sklearn.neural_network import MLPClassifier
from sklearn.preprocessing import StandardScaler

import ufate
from benchmarks.timing import peak_megabytes, verdict
from ufate import storage
from ufate.inputs.arrays import task_of_arrays
from ufate.inputs.task import Task
from ufate.posterior.crossfit import FitSettings, fit_posterior
from ufate.runtime import one_thread

SPLITS, FEW_ROWS, STUDY_ROWS = 3, 1500, 45_000
PROBES = {
    "logistic": [LogisticRegression(C=c, max_iter=1000) for c in np.logspace(-3.5, 0, 8)],
    "MLP": [
        MLPClassifier((256,), alpha=alpha, early_stopping=True, n_iter_no_change=5, random_state=0)
        for alpha in (0.01, 1)
    ],
}


def loaded(folder: Path) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Features, classes and groups, from the folder of a task with a frozen backbone."""
    task = Task.load(folder / "task.parquet")
    return storage.read_arrays(folder / "features.safetensors")[0]["z"], task.y.codes, task.s.codes


def tuned(candidates: list[Any], x: np.ndarray, y: np.ndarray) -> Any:
    """Chosen by its log loss on a fifth of the rows, and then fitted to them all."""
    cut = len(y) // 5

    def loss(model: Any) -> float:
        return log_loss(y[:cut], model.fit(x[cut:], y[cut:]).predict_proba(x[:cut]))

    return min(candidates, key=loss).fit(x, y)


def accuracies(
    x: np.ndarray, y: np.ndarray, s: np.ndarray, most: int, split: int
) -> dict[str, float]:
    """A fifth of the rows are test rows, and at most so many of the others train."""
    rows = np.random.default_rng(split).permutation(len(y))[: len(y) // 5 + most]
    test = np.arange(len(rows)) < len(y) // 5
    x, y, s = x[rows], y[rows], s[rows]
    task = task_of_arrays(x, y, s, test_rows=test, seed=split)
    posterior = fit_posterior(task, FitSettings(split, n_jobs=1), ()).rows[test]
    found = {"DST": posterior.sum(axis=2).argmax(axis=1)}
    x = StandardScaler().fit(x[~test]).transform(x)
    found |= {name: tuned(own, x[~test], y[~test]).predict(x[test]) for name, own in PROBES.items()}
    return {name: 100 * np.mean(predicted == y[test]) for name, predicted in found.items()}


def study(x: np.ndarray, y: np.ndarray, s: np.ndarray) -> list[bool]:
    """Rows beyond the task's own are synthetic: Gaussian around the mean of a class and group."""
    generator, means = np.random.default_rng(0), pd.DataFrame(x).groupby([y, s]).transform("mean")
    like = generator.integers(len(y), size=max(STUDY_ROWS - len(y), 0))
    spread = np.cov((x - means).T)
    drawn = generator.multivariate_normal(np.zeros(len(spread)), spread, len(like))
    x = np.r_[x, means.to_numpy()[like] + drawn].astype(np.float32)
    y, s = np.r_[y, y[like]], np.r_[s, s[like]]
    start = time.process_time()
    peak = peak_megabytes(lambda: ufate.Study.fit(x, y, sensitive_features=s, n_jobs=1))[1]
    return [
        verdict(f"seconds for a study of {x.shape}", time.process_time() - start, 120),
        verdict("its peak GB", peak / 1024, 2),
    ]


def main(folders: list[Path], timed: bool = True) -> None:
    """Each folder is that of a task with a frozen backbone."""
    warnings.simplefilter("ignore")
    with one_thread():
        met = study(*loaded(folders[0])) if timed else []
        for folder in folders:
            x, y, s = loaded(folder)
            for most in (FEW_ROWS, len(y) - len(y) // 5):
                means = pd.DataFrame(accuracies(x, y, s, most, k) for k in range(SPLITS)).mean()
                print(folder.name, f"{most:,} training rows:", means.round(2).to_dict(), flush=True)
                short = means.drop("DST").max() - means["DST"]
                met.append(verdict("points below the better probe", short, 0.2))
    sys.exit(not all(met))


if __name__ == "__main__":
    typer.run(main)
