"""Whether U-FaTE's runs keep a gap because training failed, or although it succeeded."""

from pathlib import Path

import numpy as np
import pandas as pd
import typer

from ufate import Study
from ufate.storage import read_arrays


def explained(values: np.ndarray, groups: np.ndarray) -> float:
    """The share of the variance that lies between the groups' means."""
    means = pd.Series(values).groupby(groups).transform("mean")
    return float(means.var(ddof=0) / values.var())


def main(folder: Path) -> None:
    """`folder` holds a task with two classes, and its runs under demographic parity."""
    study = Study.load(folder)
    task, points = study.result.task, study.tables["points"]
    runs = points.query("notion == 'dp'").dropna(subset="lam").set_index(["method", "lam", "seed"])
    table = runs[["accuracy", "unfairness"]].sort_index()
    for method, lam, seed in table.index:
        run = folder / f"runs/{method}/dp/lam-{lam:g}/seed-{seed:g}"
        z = read_arrays(run / "representation.safetensors")[0]["z"][:, 0].astype(float)
        table.loc[(method, lam, seed), "share"] = explained(z, task.s.codes)
    print("In per cent, with the share of Z's variance that lies between the groups")
    print((100 * table).round(2).to_string())
    print(f"For Y itself it is {100 * explained(task.y.codes, task.s.codes):.2f}")


if __name__ == "__main__":
    typer.run(main)
