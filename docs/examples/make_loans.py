"""Writes loans.csv and applicants.csv beside this file. Every row is synthetic."""

from pathlib import Path

import numpy as np
import pandas as pd
from scipy.special import expit

rng, rows = np.random.default_rng(0), 10_200
male = rng.random(rows) < 0.55
age = rng.integers(20, 70, rows)
jobs = np.where(male[:, None], [0.1, 0.2, 0.45, 0.25], [0.45, 0.3, 0.05, 0.2])
job = np.array(["care", "office", "trade", "sales"])[rng.multinomial(1, jobs).argmax(axis=1)]
income = np.exp(rng.normal(3.3 + 0.3 * male + 0.006 * age, 0.35))
debt, late = rng.beta(2, 5, rows), rng.poisson(0.6, rows)
log_odds = 2.2 * (np.log(income) - 3.4) - 4.5 * debt - 0.9 * late + 2.3
# The lender's model leans too hard on income, and overlooks late payments.
score = expit(2.8 * (np.log(income) - 3.4) - 2.5 * debt + 0.9)
table = pd.DataFrame(
    {
        "id": np.arange(rows) + 1,
        "sex": np.where(male, "male", "female"),
        "age": age,
        "job": job,
        "income": 100 * (10 * income).round().astype(int),
        "debt": debt.round(2),
        "late": late,
        "score": score.round(3),
        "decision": np.where(score >= 0.83, "yes", "no"),
        "repaid": np.where(rng.random(rows) < expit(log_odds), "yes", "no"),
    }
)
here = Path(__file__).parent
table[:-200].drop(columns="id").to_csv(here / "loans.csv", index=False)
table[-200:].drop(columns="repaid").to_csv(here / "applicants.csv", index=False)
