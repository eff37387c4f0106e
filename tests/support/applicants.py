"""Synthetic applicants, whose chance of repaying is known, and a scorecard's points by hand."""

import re

import numpy as np
import pandas as pd
from scipy.special import expit


def applicants(n, seed=0):
    """Repaying rises with income but for a dip in its middle. `noise` and `day` tell nothing."""
    rng = np.random.default_rng(seed)
    male = rng.random(n) < 0.55
    region = rng.choice(["north", "south", "west"], n, p=[0.5, 0.3, 0.2])
    jobs = np.where(male[:, None], [0.1, 0.2, 0.45, 0.25], [0.45, 0.3, 0.05, 0.2])
    job = np.array(["care", "office", "trade", "sales"])[rng.multinomial(1, jobs).argmax(axis=1)]
    log_income = rng.normal(0.6 * male - 0.3 * (region == "west"), 0.6)
    debt = rng.beta(2, 5, n)
    dip = 2.5 * (abs(log_income - 0.5) < 0.15)
    has_no_file = rng.random(n) < 0.1
    chance = expit(2 * log_income - dip - 5 * debt - 1.5 * has_no_file + 1.3)
    return pd.DataFrame(
        {
            "income": (30_000 * np.exp(log_income)).round(2),
            "debt": np.where(has_no_file, np.nan, debt.round(3)),
            "job": job,
            "noise": rng.random(n),
            "day": pd.Timestamp("2024-01-01") + pd.to_timedelta(rng.integers(700, size=n), "D"),
            "sex": np.where(male, "male", "female"),
            "region": region,
            "chance": chance,
            "repaid": np.where(rng.random(n) < chance, "yes", "no"),
        }
    )


FEATURES = ["income", "debt", "job", "noise", "day"]
MONOTONE = {"income": 1, "debt": -1}


def is_in_band(value, band):
    """As a person reads a line of the table. A category's line may be for several."""
    if pd.isna(value):
        return band.split(", ")[-1] == "missing"
    if isinstance(value, str):
        return f"“{value}”" in band
    if band == "any number":
        return True
    match = re.fullmatch(r"(?:(\S+) to )?under (\S+)|(\S+) or more", band)
    if match is None:
        return False
    return float(match[1] or match[3] or "-inf") <= value < float(match[2] or "inf")


def points_by_hand(row, lines):
    """By feature, from `lines` of a feature, a band and its points."""
    found = {}
    for feature in dict.fromkeys(name for name, _, _ in lines):
        of_feature = [(band, points) for name, band, points in lines if name == feature]
        matching = [points for band, points in of_feature if is_in_band(row[feature], band)]
        (found[feature],) = matching or [p for band, p in of_feature if "any other" in band]
    return found
