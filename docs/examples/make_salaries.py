"""Writes salaries.csv beside this file. Every row is synthetic."""

from pathlib import Path

import numpy as np
import pandas as pd

rng, rows = np.random.default_rng(0), 3000
male = rng.random(rows) < 0.5
years = rng.gamma(3, 3 + male).round()
field = np.where(rng.random(rows) < 0.25 + 0.4 * male, "engineering", "services")
expected = 38_000 * np.exp(0.02 * years + 0.25 * (field == "engineering"))
table = {
    "sex": np.where(male, "male", "female"),
    "years": years.astype(int),
    "field": field,
    "salary": (expected * rng.lognormal(0, 0.15, rows)).round(-2).astype(int),
    # A model that adds a premium for men, which nothing in their salaries supports.
    "estimate": (expected * rng.lognormal(0.12 * male - 0.06, 0.05)).round(-2).astype(int),
}
pd.DataFrame(table).to_csv(Path(__file__).with_name("salaries.csv"), index=False)
