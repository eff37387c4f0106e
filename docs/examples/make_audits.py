"""Writes claims.csv and candidates.csv beside this file. Every row is synthetic."""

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
