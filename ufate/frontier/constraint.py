"""A tolerance as convex constraints on the groups' rates, for the programmes of both limits."""

import warnings
from collections import defaultdict
from collections.abc import Sequence
from typing import Any

import cvxpy as cp
import numpy as np

from ufate.metrics.notion import Notion

# For a second try. Near parity a programme has almost no interior, and the solver can stall there.
SHORT_STEPS = {"max_step_fraction": 0.9, "static_regularization_constant": 1e-7}

# For each comparison, its groups and their free rates [group, rate].
Strata = Sequence[tuple[np.ndarray, cp.Expression]]


def within(notion: Notion, strata: Strata, tolerance: Any) -> list[cp.Constraint]:
    """Unless the gap is a ratio, the first constraint is that of the tolerance itself."""
    _, first_rates = strata[0]
    n_free = first_rates.shape[1]
    if notion.gap == "ratio":
        return _ratio_within(notion, strata, n_free, tolerance)
    return _difference_within(notion, strata, n_free, tolerance)


def solve(problem: cp.Problem, **options: Any) -> None:
    # At a tolerance of zero the solver may stop just short of its own very strict precision.
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Solution may be inaccurate")
        if not (_finishes(problem, options) or _finishes(problem, options | SHORT_STEPS)):
            raise FloatingPointError("The convex solver stalled. Merge groups, or use another gap.")
    if problem.status not in (cp.OPTIMAL, cp.OPTIMAL_INACCURATE):
        raise FloatingPointError(f"The convex solver ended with the status {problem.status!r}.")


def _finishes(problem: cp.Problem, options: dict[str, Any]) -> bool:
    try:
        problem.solve(solver=cp.CLARABEL, **options)
    except cp.SolverError:
        return False
    return True


def _ratio_within(
    notion: Notion, strata: Strata, n_free: int, tolerance: Any
) -> list[cp.Constraint]:
    column = int(notion.free_rates(n_free + 1)[notion.selected].argmax())
    constraints = []
    for groups, rates in strata:
        if notion.groups.is_reference[groups].any():
            numerators, denominators = notion.pairs(groups)
            lower = rates[numerators, column]
            higher = rates[denominators, column]
        else:
            lower = rates[:, column]
            higher = cp.Variable()  # a bound on every group's rate
            constraints.append(lower <= higher)
        constraints.append(lower >= higher - tolerance * higher)
    return constraints


def _difference_within(
    notion: Notion, strata: Strata, n_free: int, tolerance: Any
) -> list[cp.Constraint]:
    from_free = notion.compared_from_free(n_free)
    by_attribute = defaultdict(list)  # its gap in each stratum
    constraints = []
    for groups, rates in strata:
        # As variables of their own, they keep the terms for pairs of groups sparse.
        compared = cp.Variable((len(groups), from_free.shape[1]))
        constraints.append(compared == rates @ from_free)
        attribute = notion.groups.attribute_of[groups[0]]
        by_attribute[attribute].append(cp.max(_gaps(notion, groups, compared)))
    means = cp.hstack([cp.sum(cp.hstack(gaps)) / len(gaps) for gaps in by_attribute.values()])
    return [means <= tolerance, *constraints]


def _gaps(notion: Notion, groups: np.ndarray, rates: cp.Expression) -> cp.Expression:
    """One for each column of the rates [group, decision]."""
    all_pairs = not notion.groups.is_reference[groups].any()
    if all_pairs and notion.gap == "max":
        return cp.max(rates, axis=0) - cp.min(rates, axis=0)
    if all_pairs and notion.gap == "std":
        # The best centre is the mean. As a variable it keeps the programme sparse.
        centres = np.ones((len(groups), 1)) @ cp.Variable((1, rates.shape[1]))
        return cp.norm(rates - centres, 2, axis=0) / np.sqrt(len(groups) - 1)
    one, other = notion.pairs(groups)
    norms = {"max": ("inf", 1), "mean": (1, len(one)), "std": (2, np.sqrt(2 * len(one)))}
    order, divisor = norms[notion.gap]
    return cp.norm(rates[one] - rates[other], order, axis=0) / divisor
