"""Tasks and settings on which to train a method."""

import pandas as pd

from ufate.inputs.builder import make_task
from ufate.inputs.spec import TaskSpec
from ufate.inputs.split import Split
from ufate.pipeline.config import defaults
from ufate.pipeline.plan import Plan, RunName

PLAN = Plan(defaults())
SPLIT = {"validation": 0, "test": 0.5, "seed": 0}


def task_of(x, y, s):
    table = pd.DataFrame(x).add_prefix("x").assign(y=y, s=s)
    return make_task(
        table,
        TaskSpec(target="y", sensitive=[{"column": "s"}]),
        Split(**SPLIT),
    )


def settings_of(method, notion, lam, **training):
    settings = PLAN.training("census", RunName(method, notion, lam, 0))
    return settings | {"training": settings["training"] | training}
