"""Whole commands on large and on awkward tables: their processor time and their peak memory."""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Annotated, Any, NamedTuple

import numpy as np
import pandas as pd
import typer
from lightgbm import LGBMClassifier

from benchmarks.synthetic import Mixture, draw_labels
from benchmarks.tables import INCOME_CODES
from benchmarks.timing import verdict

UFATE = [sys.executable, "-c", "from ufate.cli import main; main()"]
INCOME = ["--target", "high_income", "--sensitive", "RAC1P"]
CODES = [each for name in INCOME_CODES for each in ("--categorical", name)]
# Rows, columns, classes and groups. The paper's census task has 96 years of age.
SHAPES = {
    "wide": (600, 2000, 2, 2),
    "ages": (75_745, 16, 2, 96),
    "cells": (9000, 6, 10, 30),
    "rates": (20_000, 6, 2, 500),  # at the limit on rates to balance
    "classes": (20_000, 6, 50, 20),  # likewise
    "pairs": (20_000, 6, 2, 141),  # at the limit on differences between groups
    "pairs-2": (20_000, 6, 2, 200),  # likewise, by their classes, without equalised odds
    "pairs-3": (20_000, 6, 3, 82),
    "pairs-10": (20_000, 6, 10, 45),
    "pairs-50": (20_000, 6, 50, 20),
    "budget": (20_000, 6, 10, 100),  # at the limit with payoffs or a budget
    "most": (8000, 6, 50, 500),
}
OPTIONS = {"pairs": ["--gap", "mean"], "budget": ["--max-selection", "0.05"]} | {
    f"pairs-{classes}": ["--gap", "mean", "--notion", "dp", "--notion", "eo"]
    for classes in (2, 3, 10, 50)
}


class Spent(NamedTuple):
    seconds: float  # of processor time
    gigabytes: float
    refusal: str


def run(*command: Any) -> Spent:
    with tempfile.TemporaryFile("w+") as log:
        process = subprocess.Popen(list(map(str, command)), stdout=log, stderr=log)
        _, status, usage = os.wait4(process.pid, 0)
        log.seek(0)
        last = log.read().rstrip().rpartition("\n")[2]
    if status and "the limit is" not in last:
        sys.exit(f"{command} failed: {last}")
    return Spent(usage.ru_utime + usage.ru_stime, usage.ru_maxrss * 1024 / 1e9, last * bool(status))


def resampled(table: pd.DataFrame, rows: int) -> pd.DataFrame:
    drawn = np.random.default_rng(0).integers(len(table), size=rows)
    return table.iloc[drawn].assign(person=drawn)


def national(income: Path, folder: Path, tenfold: bool) -> list[bool]:
    table, start = pd.read_parquet(income), time.process_time()
    model = LGBMClassifier(n_jobs=1, verbose=-1)  # further threads would count their waiting too
    model.fit(table.drop(columns=INCOME[1::2]), table["high_income"])
    boosting = time.process_time() - start
    once = run(*UFATE, "tradeoff", income, *INCOME, *CODES, "--out", folder / "once")
    print(f"{len(table):,} rows: {once.seconds:.0f} s; one default LightGBM fit: {boosting:.1f} s")
    met = [
        verdict("time / LightGBM's", once.seconds / boosting, 20),
        verdict("GB", once.gigabytes, 2),
    ]
    if tenfold:
        resampled(table, 10 * len(table)).to_parquet(path := folder / "ten.parquet", index=False)
        design = ["--cluster", "person", "--out", folder / "ten"]
        ten = run(*UFATE, "tradeoff", path, *INCOME, *CODES, *design)
        print(f"ten times the rows, in clusters: {ten.seconds:.0f} s")
        met += [verdict("time / that of a tenth", ten.seconds / once.seconds, 10)]
        met += [verdict("GB", ten.gigabytes, 6)]
    return met


def audit(income: Path, folder: Path) -> list[bool]:
    table, path = resampled(pd.read_parquet(income), 1_000_000), folder / "million.csv"
    noise = np.random.default_rng(0).random(len(table))
    table = table.assign(score=(0.35 * table["high_income"] + 0.65 * noise).round(4))
    as_text = {name: f"{name} " + table[name].astype(str) for name in [*INCOME_CODES, "RAC1P"]}
    model = ["--prediction", "score", "--threshold", 0.5, "--out", folder / "audit"]
    commands = [
        [*UFATE, "audit", path, *INCOME, *model],
        [sys.executable, "-c", "import sys, pandas; pandas.read_csv(sys.argv[1])", path],
    ]
    met = []
    for kind, columns in {"numbers": {}, "numbers and text": as_text}.items():
        table.assign(**columns).to_csv(path, index=False)
        ours, theirs = np.min([[run(*each).seconds for each in commands] for _ in range(5)], axis=0)
        print(f"audit of a million rows of {kind}: {ours:.2f} s; pandas.read_csv: {theirs:.2f} s")
        met.append(verdict("time / pandas's", ours / theirs, 3))
    return met


def awkward(name: str, folder: Path) -> list[bool]:
    rows, columns, classes, groups = SHAPES[name]
    generator = np.random.default_rng(0)
    x = (world := Mixture.random(classes, groups, generator)).sample(rows, generator)
    drawn = [draw_labels(world.posterior(part), generator) for part in np.array_split(x, 50)]
    noise = generator.normal(size=(rows, columns - x.shape[1]))
    table = pd.DataFrame(np.hstack([x, noise]).round(4)).add_prefix("x")
    y, s = np.hstack(drawn)
    table.join(pd.DataFrame({"y": y, "s": s})).to_csv(path := folder / f"{name}.csv", index=False)
    labels = ["--target", "y", "--sensitive", "s", "--positive", 1, *OPTIONS.get(name, [])]
    command = [*UFATE, "tradeoff", path, *labels, "--min-group", 0, "--out", folder / name]
    spent = run(*command)
    print(f"{rows:,} rows, {columns:,} columns, {classes} classes, {groups} groups.", spent.refusal)
    if "--notion" in spent.refusal:
        print(f"That took {spent.seconds:.0f} s. Without equalised odds:")
        spent = run(*command, "--notion", "dp", "--notion", "eo")
    return [
        verdict("seconds", spent.seconds, 15 if spent.refusal else 600),
        verdict("GB", spent.gigabytes, 4),
    ]


def main(
    income: Annotated[Path, typer.Argument(help="FolkTables' income task as a Parquet file.")],
    parts: str = ",".join(["audit", "income", "tenfold", *SHAPES]),
) -> None:
    wanted = parts.split(",")
    with tempfile.TemporaryDirectory() as name:
        met = audit(income, Path(name)) if "audit" in wanted else []
        if {"income", "tenfold"} & set(wanted):
            met += national(income, Path(name), "tenfold" in wanted)
        met += [each for shape in SHAPES if shape in wanted for each in awkward(shape, Path(name))]
    sys.exit(not all(met))


if __name__ == "__main__":
    typer.run(main)
