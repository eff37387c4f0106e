"""Writes the four tables that are only audited beside this file. Every row is synthetic."""

from pathlib import Path

import numpy as np
import pandas as pd
from scipy.special import expit

rng, rows, here = np.random.default_rng(0), 3000, Path(__file__).parent


def yes_or_no(marked: np.ndarray) -> np.ndarray:
    return np.where(marked, "yes", "no")


# An insurer's model flags claims for investigation, and is harder on those from the city.
city, risk = rng.random(rows) < 0.4, rng.normal(size=rows)
claims = {
    "area": np.where(city, "city", "country"),
    "flagged": yes_or_no(risk + 0.6 * city + rng.normal(0, 0.5, rows) > 1),
    "fraud": yes_or_no(rng.random(rows) < expit(2 * risk - 2)),
}
pd.DataFrame(claims).to_csv(here / "claims.csv", index=False)

# Men apply more often for the role that has more openings.
male = rng.random(rows) < 0.5
field = rng.random(rows) < np.where(male, 0.7, 0.3)
score = rng.normal(field + 0.1 * male)
candidates = {
    "sex": np.where(male, "male", "female"),
    "race": rng.choice(["A", "B", "C", "D", ""], rows, p=[0.5, 0.25, 0.19, 0.01, 0.05]),
    "role": np.where(field, "field", "office"),
    "score": score.round(2),
    "hired": yes_or_no(score > 0.9),
}
pd.DataFrame(candidates).to_csv(here / "candidates.csv", index=False)

# Women work more often in the lower grades, and within a grade are paid 4% less.
woman = rng.random(rows) < 0.5
grade = np.clip(rng.normal(4.5 - 0.8 * woman, 1.5).round(), 1, 8).astype(int)
years = rng.gamma(2, 4 - 0.5 * woman).round(1)
city = rng.random(rows) < 0.6
logs = 0.13 * grade + 0.06 * np.sqrt(years) + 0.08 * city + rng.normal(0, 0.06, rows)
staff = {
    "sex": np.where(woman, "female", "male"),
    "grade": grade,
    "years": years,
    "office": np.where(city, "city", "town"),
    "pay": (26_000 * np.exp(logs) * np.where(woman, 0.96, 1)).round(-1).astype(int),
}
pd.DataFrame(staff).to_csv(here / "staff.csv", index=False)

# The lender approves 72% of group A and 52% of group B, and knows only each one's chance of B.
rng = np.random.default_rng(1)
chance_of_b = rng.beta(0.3, 0.7, rows).round(3)
is_b = rng.random(rows) < chance_of_b
mortgages = {
    "p_a": (1 - chance_of_b).round(3),
    "p_b": chance_of_b,
    "approved": yes_or_no(rng.random(rows) < np.where(is_b, 0.52, 0.72)),
}
pd.DataFrame(mortgages).to_csv(here / "mortgages.csv", index=False)
