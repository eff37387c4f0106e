"""Tables of people, as a user has them."""

import numpy as np
import pandas as pd
from scipy.special import expit

from ufate.inputs.builder import make_task
from ufate.inputs.spec import TaskSpec
from ufate.inputs.split import Split


def hiring(rows=3000, seed=0, shift=0.8):
    rng = np.random.default_rng(seed)
    sex, race = rng.choice(["f", "m"], rows), rng.choice(["a", "b", "c"], rows, p=[0.5, 0.3, 0.2])
    role = np.where(rng.random(rows) < np.where(sex == "m", 0.7, 0.3), "field", "office")
    skill = rng.normal(shift * (sex == "m") - 0.5 * (race == "b") + 0.5 * (role == "field"))
    table = pd.DataFrame({"sex": sex, "race": race, "role": role, "skill": skill.round(3)})
    return table.assign(
        y=(rng.random(rows) < expit(2 * skill - 1)) * 1,
        hired=(skill + 0.4 * (sex == "m") + rng.normal(0, 0.7, rows) > 0.8) * 1,
        w=rng.uniform(1, 4, rows),
    )


N_PAID = 900


def payroll(seed=0):
    rng = np.random.default_rng(seed)
    group = rng.choice(["a", "b", "tiny"], N_PAID, p=[0.5, 0.49, 0.01])
    pay = (5000 + 1500 * (rng.normal(size=N_PAID) + (group == "a"))).round().astype(int)
    days = pd.Timestamp("2023") + pd.to_timedelta(rng.integers(700, size=N_PAID), "D")
    x = pd.DataFrame({"pay": pay, "job": rng.choice(["cook", "nurse"], N_PAID), "day": days})
    y = rng.random(N_PAID) < expit((pay - 5700) / 500 + (x["job"] == "nurse"))
    return x, np.where(y, "yes", "no"), group


SPLIT = {"validation": 0.1, "test": 0.3, "seed": 0}
AGE_BANDS = {"column": "AGEP", "bins": [25, 45, 65]}


def census_task_of(table, split=SPLIT, **change):
    settings = {"target": "employed", "sensitive": [AGE_BANDS], "positive": 1}
    return make_task(
        table,
        TaskSpec(**settings | change, sensitive_as_input=True),
        Split(**split),
    )


N_ROWS = 400
