"""How the DST would differ with half the rows, and with the groups hidden or known."""

from typing import Any

import numpy as np

from ufate.frontier.paired import costs_of
from ufate.frontier.path import SolutionPath
from ufate.frontier.sample import Estimate, Sample
from ufate.posterior.crossfit import HALVED, HIDDEN, KNOWN, given_groups, scenarios_of
from ufate.posterior.model import Posterior
from ufate.results.tables import with_bounds

AS_FITTED, TEST_ROWS = "as fitted", "test rows"
SHARES = (0.5, 0)


def scenario_rows(path: SolutionPath, posterior: Posterior, sees: str) -> list[dict[str, Any]]:
    task, others = path.task, scenarios_of(posterior, path.task)
    if sees == "yes":
        others.pop(KNOWN, None)
    rows = [_row(AS_FITTED, path, "all", sees), _row(TEST_ROWS, path, "test", sees)]
    for name, proba in others.items():
        other = SolutionPath.fit(task, proba, path.notion, path.utility, SHARES)
        rows.append(row := _row(name, other, "all", {HIDDEN: "no", KNOWN: "yes"}.get(name, sees)))
        if name != HALVED:
            halved = None
            if name == KNOWN and HALVED in others:
                halved = given_groups(others[HALVED], task)
            row |= with_bounds("parity_cost", costs_of(other, halved).at(0))
        # On the rows that one model each predicted, since an average of models hides the loss.
        for end, level in {"": np.inf, "_at_parity": 0}.items():
            change = other.value(other.fitting, level) - path.value(path.fitting, level)
            row |= _bounded(f"change{end}", path.fitting, change)
    return rows


def _row(name: str, path: SolutionPath, part: str, sees: str) -> dict[str, Any]:
    """Of the unconstrained rule."""
    sample = path.part(part)
    constant, free = (rule.proba(path.posterior, sample.rows) for rule in path.rules[:2])
    shares = sample.weights @ free / len(free)
    mean_utility, trivial = map(sample.mean_utility, (free, constant))
    return {
        "notion": path.notion.name,
        "scenario": name,
        "sees_groups": sees,
        "utility": mean_utility.value,
        "unfairness": sample.notion.unfairness(sample.counts(free)),
        "commonest_decision": path.decisions[shares.argmax()],
        "commonest_share": shares.max(),
        "constant_utility": trivial.value,
        **_bounded("over_constant", sample, mean_utility - trivial),
    }


def _bounded(name: str, sample: Sample, estimate: Estimate) -> dict[str, Any]:
    return with_bounds(name, (estimate.value, *sample.interval(estimate)))
