"""How the DST would differ with half the rows, and with the groups hidden or known."""

from typing import Any

import numpy as np

from ufate.frontier.paired import costs_of
from ufate.frontier.path import SolutionPath
from ufate.frontier.sample import Estimate, Sample
from ufate.posterior.crossfit import HALVED, HIDDEN, KNOWN, given_groups, scenarios_of
from ufate.posterior.model import Posterior
from ufate.results.tables import with_bounds

AS_FITTED = "as fitted"
TEST_ROWS = "test rows"
SHARES = (0.5, 0)  # of the unconstrained gap, at which a scenario's rules are solved
SEES_GROUPS = {HIDDEN: "no", KNOWN: "yes"}


def scenario_rows(path: SolutionPath, posterior: Posterior, sees: str) -> list[dict[str, Any]]:
    """`sees` says whether the task's own features show the groups."""
    task = path.task
    scenarios = scenarios_of(posterior, task)
    if sees == "yes":
        scenarios.pop(KNOWN, None)
    rows = [_row(AS_FITTED, path, "all", sees)]
    if task.scoring_part == "test":
        rows.append(_row(TEST_ROWS, path, "test", sees))
    for name, proba in scenarios.items():
        other = SolutionPath.fit(task, proba, path.notion, path.utility, SHARES)
        row = _row(name, other, "all", SEES_GROUPS.get(name, sees))
        if name != HALVED:
            halved = None
            if name == KNOWN and HALVED in scenarios:
                halved = given_groups(scenarios[HALVED], task)
            row |= with_bounds("parity_cost", costs_of(other, halved).at(0))
        # On the rows that one model each predicted, since an average of models hides the loss.
        for column, level in [("change", np.inf), ("change_at_parity", 0)]:
            change = other.value(other.fitting, level) - path.value(path.fitting, level)
            row |= _bounded(column, path.fitting, change)
        rows.append(row)
    return rows


def _row(name: str, path: SolutionPath, part: str, sees: str) -> dict[str, Any]:
    """Of the unconstrained rule."""
    sample = path.part(part)
    proba = path.unconstrained.proba(path.posterior, sample.rows)
    shares = sample.weights @ proba / len(proba)
    mean_utility = sample.mean_utility(proba)
    trivial = sample.mean_utility(path.constant.proba(path.posterior, sample.rows))
    return {
        "notion": path.notion.name,
        "scenario": name,
        "sees_groups": sees,
        "utility": mean_utility.value,
        "unfairness": sample.notion.unfairness(sample.counts(proba)),
        "commonest_decision": path.decisions[shares.argmax()],
        "commonest_share": shares.max(),
        "constant_utility": trivial.value,
        **_bounded("over_constant", sample, mean_utility - trivial),
    }


def _bounded(name: str, sample: Sample, estimate: Estimate) -> dict[str, Any]:
    return with_bounds(name, (estimate.value, *sample.interval(estimate)))
