"""The processor time of the default run, against another checkout's, and of the scheduler."""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
import psutil
import typer

from benchmarks.timing import verdict
from ufate.package import ROOT

SHORT_JOBS = [  # 150 to train and 150 to probe
    "methods=[ufate-dst]",
    "seeds=[0, 1, 2, 3, 4]",
    "method_settings={ufate-dst: {lambdas: [0, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9]}}",
    "task_settings={census: {max_rows: 4000}}",
]


class Spent(NamedTuple):
    seconds: float  # of processor time, by Snakemake and all its jobs
    samples: pd.DataFrame  # of Snakemake's process, from its first job on
    folder: Path


def run(checkout: Path, folder: Path, *config: str) -> Spent:
    command = [sys.executable, "-m", "snakemake", "--snakefile", str(checkout / "Snakefile")]
    command += ["--cores", "2", "--quiet", "all", "--config", "device=cpu", *config]
    folder.mkdir()
    before, samples = sum(os.times()[2:4]), []
    with subprocess.Popen(command, cwd=folder) as running:
        process = psutil.Process(running.pid)
        while running.poll() is None:
            if (folder / "results/census/runs").exists():
                threads = process.threads()
                main = min(threads)  # the scheduler runs on the first
                whole = sum(process.cpu_times()[:2])
                samples.append((time.monotonic(), sum(main[1:]), whole, len(threads)))
            time.sleep(0.5)
    if running.returncode:
        sys.exit(f"The run of {checkout} failed.")
    table = pd.DataFrame(samples, columns=["time", "scheduler", "snakemake", "threads"])
    return Spent(sum(os.times()[2:4]) - before, table, folder)


def scheduler(folder: Path) -> list[bool]:
    samples = run(ROOT, folder / "short", *SHORT_JOBS).samples
    spent = samples.iloc[-1] - samples.iloc[0]
    early, late = map(np.median, np.array_split(samples["threads"].to_numpy(), 2))
    print(
        f"300 short jobs took {spent['time']:.0f} s, with at most {samples['threads'].max()} "
        f"threads. All of Snakemake took {spent['snakemake'] / spent['time']:.1%} of a core."
    )
    return [
        verdict("the scheduler's share of a core", spent["scheduler"] / spent["time"], 0.05),
        verdict("threads in the second half / in the first", late / early, 1),
    ]


def default_run(folder: Path, other: Path) -> list[bool]:
    ours, theirs = run(ROOT, folder / "ours"), run(other.resolve(), folder / "theirs")
    print(f"Seconds of processor time: {ours.seconds:.0f}, against {theirs.seconds:.0f}")
    heights = {"ours": mean_heights(ours.folder), "theirs": mean_heights(theirs.folder)}
    print(f"Each curve's mean accuracy, in per cent\n{pd.DataFrame(heights).round(2).to_string()}")
    return [verdict("the default run / the other checkout's", ours.seconds / theirs.seconds, 1.15)]


def mean_heights(folder: Path) -> pd.Series:
    """Over gaps of 10 to 60 points."""
    curves = pd.read_csv(folder / "results/census/curves.csv").groupby(["method", "notion"])
    levels = np.linspace(0.1, 0.6, 51)
    return pd.Series(
        {
            key: 100 * np.interp(levels, own["unfairness"], own["accuracy"]).mean()
            for key, own in curves
        }
    )


def main(against: Path | None = None) -> None:
    """Times the default run `against` a checkout of the last release, or else the scheduler."""
    with tempfile.TemporaryDirectory() as folder:
        met = default_run(Path(folder), against) if against else scheduler(Path(folder))
    sys.exit(not all(met))


if __name__ == "__main__":
    typer.run(main)
