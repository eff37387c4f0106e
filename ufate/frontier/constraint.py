"""A tolerance as convex constraints on the groups' rates, for the programmes of both limits."""

import warnings
from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

import cvxpy as cp
import numpy as np

from ufate.metrics.notion import Notion

# Near parity a programme has all but no interior, and once in a while the solver stalls there.
SHORT_STEPS = {"max_step_fraction": 0.9, "static_regularization_constant": 1e-7}


def within(
    notion: Notion, strata: Sequence[tuple[np.ndarray, cp.Expression]], tolerance: Any
) -> list[cp.Constraint]:
    """Each comparison comes as its groups, and their free rates [group, rate].

    Unless the gap is a ratio, the first constraint is that of the tolerance itself.
    """
    n_free = strata[0][1].shape[1]
    if notion.gap == "ratio":
        column, constraints = int(notion.free_rates(n_free + 1)[notion.selected].argmax()), []
        for groups, rates in strata:
            if notion.groups.is_reference[groups].any():
                lower, higher = (rates[each, column] for each in notion.pairs(groups))
            else:
                lower, higher = rates[:, column], cp.Variable()
                constraints.append(lower <= higher)
            constraints.append(lower >= higher - tolerance * higher)
        return constraints
    compared = notion.compared_from_free(n_free)
    gaps, constraints = defaultdict(list), []
    for groups, rates in strata:
        # As variables of their own, they keep the terms for pairs of groups sparse.
        own = cp.Variable((len(groups), compared.shape[1]))
        constraints.append(own == rates @ compared)
        gaps[notion.groups.attribute_of[groups[0]]].append(cp.max(_gaps(notion, groups, own)))
    by_attribute = cp.hstack([cp.sum(cp.hstack(own)) / len(own) for own in gaps.values()])
    return [by_attribute <= tolerance, *constraints]


def solve(problem: cp.Problem, **options: Any) -> None:
    # At a tolerance of zero the solver may stop just short of its own very strict precision.
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Solution may be inaccurate")
        for settings in (options, options | SHORT_STEPS):
            with suppress(cp.SolverError):
                problem.solve(solver=cp.CLARABEL, **settings)
                break
        else:
            raise FloatingPointError("The convex solver stalled. Merge groups, or use another gap.")
    if problem.status not in (cp.OPTIMAL, cp.OPTIMAL_INACCURATE):
        raise FloatingPointError(f"The convex solver ended with the status {problem.status!r}.")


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
