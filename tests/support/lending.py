"""A lender's past and new loans."""

import numpy as np
import pandas as pd
from scipy.special import expit

from tests.support.commands import command


def loans(rows, seed=0):
    rng = np.random.default_rng(seed)
    sex = rng.choice(["f", "m"], rows)
    income = np.exp(rng.normal(10.5 + 0.4 * (sex == "m"), 0.4)).round()
    debt, job = rng.beta(2, 5, rows).round(3), rng.choice(["care", "shop", "trade"], rows)
    odds = 3 * (np.log(income) - 10.7) - 4 * debt + 1.2
    table = pd.DataFrame({"income": income, "debt": debt, "job": job, "sex": sex})
    return table.assign(score=expit(odds).round(3), repaid=(rng.random(rows) < expit(odds)) * 1)


PAST_LOANS, NEW_LOANS = loans(3000), loans(1000, seed=1)
PAST_LOANS.loc[:1, "job"] = "keeper of the royal swans"


def predicted_by_command(source, table, folder, *options):
    table.to_csv(folder / "new.csv", index=False)
    out = folder / "out.csv"
    status, printed = command(
        "predict", folder / "new.csv", "--from", source, "--out", out, *options
    )
    return pd.read_csv(out, dtype=str) if status == 0 else printed
