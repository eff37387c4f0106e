"""The DST on pretrained models' features, against tuned probes; and a study's time and memory."""

import re
import sys
import time
import warnings
from collections.abc import Iterator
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
from ufate.zoo.rows import of_task

SPLITS, FEW_ROWS, MAX_TEST_ROWS, STUDY_ROWS = 3, 1500, 5000, 45_000
PROBES = {
    "logistic": [LogisticRegression(C=c, max_iter=1000) for c in np.logspace(-4, 0, 9)],
    "MLP": [
        MLPClassifier((256,), alpha=alpha, early_stopping=True, n_iter_no_change=5, random_state=0)
        for alpha in (1, 0.01)
    ],
}


def loaded(folder: Path) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Features, classes and groups, from the folder of a task with a frozen backbone."""
    task = Task.load(folder / "task.parquet")
    return storage.read_arrays(folder / "features.safetensors")[0]["z"], task.y.codes, task.s.codes


def of_zoo(folder: Path) -> Iterator[tuple[str, np.ndarray, np.ndarray, np.ndarray]]:
    """Each model's name, and the same for those of the task's rows that it has embedded."""
    task = Task.load(folder / "task.parquet")
    for path in sorted(folder.parent.glob("zoo/*/*.safetensors")):
        arrays, header = storage.read_arrays(path)
        if not (header["settings"]["prompts"] or header["failure"]):
            rows = np.isin(task.image_rows, arrays.get("rows", task.image_rows))
            labels = task.y.codes[rows], task.s.codes[rows]
            yield header["settings"]["model"]["name"], of_task(arrays, task, rows), *labels


def tuned(candidates: list[Any], x: np.ndarray, y: np.ndarray) -> Any:
    """Chosen by its log loss on a fifth of the rows, and then fitted to them all.

    The penalties fall, so once the loss has risen twice the rest would only overfit more.
    """
    cut, losses = len(y) // 5, []
    for model in candidates:
        losses.append(log_loss(y[:cut], model.fit(x[cut:], y[cut:]).predict_proba(x[:cut])))
        if np.argmin(losses) < len(losses) - 2:
            break
    return candidates[np.argmin(losses)].fit(x, y)


def accuracies(
    x: np.ndarray, y: np.ndarray, s: np.ndarray, most: int, split: int
) -> dict[str, float]:
    """So many random rows train, and others are the test rows."""
    rows = np.random.default_rng(split).permutation(len(y))[: most + MAX_TEST_ROWS]
    test = np.arange(len(rows)) >= most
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


def main(folder: Path, models: str = "", timed: bool = True) -> None:
    """The folder is that of a task with a frozen backbone. `models` is a regular expression."""
    warnings.simplefilter("ignore")
    with one_thread():
        met = study(*loaded(folder)) if timed else []
        for name, x, y, s in (own for own in of_zoo(folder) if re.search(models, own[0])):
            for most in (FEW_ROWS, len(y) - len(y) // 5):
                means = pd.DataFrame(accuracies(x, y, s, most, k) for k in range(SPLITS)).mean()
                print(name, f"{most:,} training rows:", means.round(2).to_dict(), flush=True)
                short = means.drop("DST").max() - means["DST"]
                met.append(verdict("points below the better probe", short, 0.2))
    sys.exit(not all(met))


if __name__ == "__main__":
    typer.run(main)
