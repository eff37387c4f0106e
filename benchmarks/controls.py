"""Audits with controls, and with groups that are known by probability. All tasks are synthetic."""

import resource
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import typer
from scipy.special import expit, softmax

import ufate
from benchmarks.timing import verdict

SHARES = np.array([0.5, 0.35, 0.15])
PENALTIES = np.array([0, 1, 0.5])  # times an effect


def applicants(rows: int, rng: np.random.Generator) -> tuple[np.ndarray, pd.DataFrame, np.ndarray]:
    """Their groups; controls that differ by group; and what those do, which is far from linear."""
    group = rng.choice(3, rows, p=SHARES)
    debt = rng.normal(0.7 * PENALTIES[group], 1)
    income = rng.lognormal(11 - 0.3 * PENALTIES[group], 0.5)
    is_urban = rng.random(rows) < 0.3 + 0.3 * PENALTIES[group]
    merit = np.sin(2 * debt) - 0.4 * debt**2 + np.log(income / 50_000) + 0.5 * is_urban
    return group, pd.DataFrame({"debt": debt, "income": income, "urban": is_urban}), merit


def holds(row: Any, column: str, truth: float) -> bool:
    return bool(row[f"{column}_low"] - 1e-9 <= truth <= row[f"{column}_high"] + 1e-9)


def adjusted_coverage(effect: float, trials: int, rows: int = 3000) -> pd.Series:
    """With no effect, an interval that holds the truth is one that finds no difference."""
    rng = np.random.default_rng(0)
    *_, merit = applicants(400_000, rng)
    rates = np.array([expit(merit - effect * penalty).mean() for penalty in PENALTIES])
    held = []
    for _ in range(trials):
        group, controls, merit = applicants(rows, rng)
        given: dict[str, Any] = {"sensitive_features": group, "control": controls}
        approved = rng.random(rows) < expit(merit - effect * PENALTIES[group])
        of_rates = ufate.audit({"m": approved}, **given).tables["audit"].iloc[0]
        logs = 0.2 * merit - effect * PENALTIES[group] / 10 + rng.normal(0, 0.2, rows)
        of_pay = ufate.audit(
            {"m": np.exp(10 + logs)}, **given, utility="squared", reference=0
        ).tables
        trial = {
            "gap": holds(of_rates, "adjusted_unfairness", np.ptp(rates)),
            "per cent": holds(
                of_pay["groups"].iloc[1], "adjusted_percent_difference", np.expm1(-effect / 10)
            ),
        }
        if not effect:
            trial["mean"] = holds(of_pay["groups"].iloc[1], "adjusted_mean_difference", 0)
            trial["cut-offs"] = holds(of_pay["audit"].iloc[0], "adjusted_unfairness", 0)
        held.append(trial)
    return pd.DataFrame(held).mean()


def probabilities(
    groups: int, rows: int, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """Calibrated ones, and the groups that they are of."""
    chances = softmax(rng.normal(-0.3 * np.arange(groups), 1.5, (rows, groups)), axis=1)
    return chances, rng.multinomial(1, chances).argmax(axis=1)


def probable_coverage(groups: int, trials: int, rows: int = 4000) -> float:
    rng, rates = np.random.default_rng(0), np.linspace(0.7, 0.5, groups)
    held = 0
    for _ in range(trials):
        chances, group = probabilities(groups, rows, rng)
        audit = ufate.audit({"m": rng.random(rows) < rates[group]}, group_probabilities=chances)
        held += holds(audit.tables["audit"].iloc[0], "unfairness", 0.2)
    return held / trials


def wrong_passes(trials: int, rows: int = 4000) -> float:
    """The true ratio is 0.7. Half of the gap comes through the probabilities themselves."""
    rng = np.random.default_rng(0)
    chances, group = probabilities(2, 1_000_000, rng)
    low, high = (chances[group == each, 1].mean() for each in (0, 1))
    slope = 0.105 / (high - low)
    passed = 0
    for _ in range(trials):
        chances, group = probabilities(2, rows, rng)
        approved = rng.random(rows) < 0.7 - 0.105 * group - slope * (chances[:, 1] - low)
        gate: dict[str, Any] = {"gap": "ratio", "max_unfairness": 0.2}
        audit = ufate.audit({"m": approved}, group_probabilities=chances, **gate)
        passed += audit.answer["verdicts"][0]["passes"]
    return passed / trials


def with_five_controls(rows: int = 1_000_000) -> tuple[float, float]:
    """The command's most time, as a multiple of that without controls, and its memory in GB."""
    rng = np.random.default_rng(0)
    group, table, merit = applicants(rows, rng)
    table = table.round(2).assign(
        age=rng.integers(18, 80, rows),
        job=np.char.add("job ", rng.integers(500, size=rows).astype(str)),
    )
    controls = [word for name in table for word in ("--control", name)]
    table = table.assign(
        group=group,
        approved=rng.random(rows) < expit(merit),
        pay=np.exp(10 + 0.2 * merit + rng.normal(0, 0.2, rows)).round(),
    )
    ratios = []
    with tempfile.TemporaryDirectory() as folder:
        table.to_csv(path := Path(folder, "a.csv"), index=False)
        audit = [Path(sys.executable).with_name("ufate"), "audit", path, "--sensitive", "group"]
        audit += ["--out", Path(folder, "out"), "--prediction"]
        for model in (["approved"], ["pay", "--utility", "squared"]):
            plain, adjusted = (cpu_seconds([*audit, *model, *more]) for more in ([], controls))
            print(f"{model[0]}: {plain:.1f} s plain, and {adjusted:.1f} s with the controls")
            ratios.append(adjusted / plain)
    return max(ratios), resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / 1e6


def cpu_seconds(command: list[Any]) -> float:
    before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
    subprocess.run(command, check=True, capture_output=True)
    return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before


def main(trials: int = 500) -> None:
    ratio, memory = with_five_controls()
    held = pd.DataFrame({effect: adjusted_coverage(effect, trials) for effect in (0, 0.6)})
    by_probability = {groups: probable_coverage(groups, trials) for groups in (2, 5)}
    print(held, by_probability, sep="\n")
    met = [
        verdict("five controls, as a multiple of a plain audit's time", ratio, 3),
        verdict("their memory, in GB", memory, 2),
        verdict("an adjusted interval misses", 1 - held.to_numpy().min(), 0.07),
        verdict("the regression's interval misses", 1 - min(by_probability.values()), 0.07),
        verdict("a true ratio of 0.7 passes the gate", wrong_passes(trials), 0.05),
    ]
    sys.exit(not all(met))


if __name__ == "__main__":
    typer.run(main)
