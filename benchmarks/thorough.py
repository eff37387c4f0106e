"""What a thorough fit gains over the default, on the same test rows, and what it takes."""

import time
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
import typer

import ufate
from benchmarks.tables import load
from ufate.inputs.task import Task

SHARES = np.array([0.25, 0.5, 1])  # of the default's unconstrained gap


def fitted(task: Task, thorough: bool) -> tuple[dict[str, ufate.Tradeoff], float]:
    start, x, y, s = time.process_time(), task.features, task.y.codes, task.s.codes
    curves = ufate.data_space_tradeoffs(
        x, y, sensitive_features=s, test_rows=task.rows("test"), thorough=thorough, n_jobs=1
    )
    return curves, time.process_time() - start


def main(adult: Path, income: Path) -> None:
    warnings.simplefilter("ignore")
    for name, path in {"census": None, "adult-sex": adult, "income": income}.items():
        task, gains = load(name, path, 0), {}
        (default, quick), (thorough, slow) = fitted(task, False), fitted(task, True)
        for notion, dst in default.items():
            curve, better = dst.curve, thorough[notion].curve
            levels = SHARES * curve.best.unfairness
            gains[notion] = 100 * (better.height_at(levels) - curve.height_at(levels))
        print(f"{name}: {quick:.0f} s, and {slow:.0f} s if thorough, which gains these points:")
        print(pd.DataFrame(gains, SHARES).round(2), flush=True)


if __name__ == "__main__":
    typer.run(main)
