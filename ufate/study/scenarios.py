"""How the DST would differ with half the rows, and with the groups hidden or known."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from ufate.core.task import Task
from ufate.limits.paired import costs_of
from ufate.limits.posterior.model import HALVED as HALVED
from ufate.limits.posterior.model import Posterior
from ufate.limits.rules import Ladder
from ufate.limits.sample import Estimate, Sample
from ufate.study.tables import with_bounds
from ufate.tables.diagnostics import proxies

AS_FITTED, TEST_ROWS = "as fitted", "test rows"
HIDDEN, KNOWN = "groups hidden", "groups known"
CERTAIN = 0.98  # a feature that tells a sensitive column this well is that column
SHARES = (0.5, 0)


def fit_posterior(task: Task, **how: Any) -> Posterior:
    """As `Posterior.fit`, with the posteriors of the scenarios that take a fit of their own."""
    posterior = Posterior.fit(task, **how).with_halved(task, **how)
    seen = list(group_columns(proxies(task))["feature"])
    if seen and (hidden := task.features.drop(columns=seen)).shape[1]:
        scores = [name for name in task.source.get("scores", []) if name in hidden]
        blind = replace(task, features=hidden, source={"scores": scores})
        rows = Posterior.fit(blind, **how).rows
        return replace(posterior, scenarios=posterior.scenarios | {HIDDEN: rows})
    return posterior


def group_columns(telling: pd.DataFrame) -> pd.DataFrame:
    return telling[telling["tells"] >= CERTAIN]


def sees_groups(telling: pd.DataFrame) -> str:
    """yes, no, or in part: some of several sensitive columns."""
    seen = group_columns(telling)["sensitive_column"].nunique()
    return (
        "no" if not seen else "yes" if seen == telling["sensitive_column"].nunique() else "in part"
    )


def scenario_rows(ladder: Ladder, posterior: Posterior, sees: str) -> list[dict[str, Any]]:
    task, others = ladder.task, dict(posterior.scenarios)
    if sees != "yes":
        others[KNOWN] = _knowing(posterior.rows, task)
    every = ladder.sample(task.rows("all"))
    rows = [
        _row(AS_FITTED, ladder, every, sees),
        _row(TEST_ROWS, ladder, ladder.sample(task.rows("test")), sees),
    ]
    for name, chances in others.items():
        other = Ladder.fit(task, chances, ladder.notion, ladder.utility, SHARES)
        rows.append(row := _row(name, other, every, {HIDDEN: "no", KNOWN: "yes"}.get(name, sees)))
        if name != HALVED:
            halved = others.get(HALVED) if name == KNOWN else None
            row |= with_bounds("parity_cost", costs_of(other, _knowing(halved, task)).at(0))
        # On the rows that one model each predicted, since an average of models hides the loss.
        for end, level in {"": np.inf, "_at_parity": 0}.items():
            change = other.reach(ladder.fitting, level) - ladder.reach(ladder.fitting, level)
            row |= _bounded(f"change{end}", ladder.fitting, change)
    return rows


def _knowing(posterior: Any, task: Task) -> Any:
    """Given each row's group too, which takes no further fit."""
    if posterior is None:
        return None
    own = np.arange(len(posterior)), slice(None), task.s.codes
    known, classes = np.zeros_like(posterior), posterior[own]
    known[own] = classes / classes.sum(axis=1, keepdims=True)
    return known


def _row(name: str, ladder: Ladder, sample: Sample, sees: str) -> dict[str, Any]:
    """Of the unconstrained rule."""
    constant, free = (rule.chances(ladder.posterior, sample.rows) for rule in ladder.rules[:2])
    shares, worth, trivial = sample.weights @ free / len(free), *map(sample.worth, (free, constant))
    return {
        "notion": ladder.notion.name,
        "scenario": name,
        "sees_groups": sees,
        "utility": worth.value,
        "unfairness": sample.notion.unfairness(sample.counts(free)),
        "commonest_decision": ladder.notion.classes[shares.argmax()],
        "commonest_share": shares.max(),
        "constant_utility": trivial.value,
        **_bounded("over_constant", sample, worth - trivial),
    }


def _bounded(name: str, sample: Sample, estimate: Estimate) -> dict[str, Any]:
    return with_bounds(name, (estimate.value, *sample.interval(estimate)))
