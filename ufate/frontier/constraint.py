"""A tolerance as convex constraints on the groups' rates, for the programmes of both limits."""

import warnings
from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

import cvxpy as cp
import numpy as np

from ufate.metrics.counts import rate_basis
from ufate.metrics.intervals import Floats
from ufate.metrics.notion import Notion

# Near parity a programme has all but no interior, and once in a while the solver stalls there.
SHORT_STEPS = {"max_step_fraction": 0.9, "static_regularization_constant": 1e-7}


def constrained_rates(notion: Notion, n_decisions: int) -> Floats:
    """[decision, rate]: the rates that a programme is written in."""
    basis = rate_basis(n_decisions, notion.ordered)
    return basis if notion.ordered else basis[:, constrained_decisions(notion)]


def constrained_decisions(notion: Notion) -> list[int]:
    """Rates add up to 1, so one decision is left out.

    It is never the one that a ratio is of, and only of two is it ever the positive one.
    """
    selected = notion.selected if notion.gap == "ratio" else notion.positive
    codes = range(len(notion.classes))
    left_out = min(codes, key=lambda code: (code == selected, code == notion.positive))
    return [code for code in codes if code != left_out]


def within(
    notion: Notion, strata: Sequence[tuple[np.ndarray, cp.Expression]], tolerance: Any
) -> list[cp.Constraint]:
    """Each comparison comes as its groups, and their constrained rates [group, rate].

    Unless the gap is a ratio, the first constraint is that of the tolerance itself.
    """
    if notion.gap == "ratio":
        column, constraints = constrained_decisions(notion).index(notion.selected), []
        for groups, rates in strata:
            if notion.groups.is_reference[groups].any():
                lower, higher = (rates[each, column] for each in notion.pairs(groups))
            else:
                lower, higher = rates[:, column], cp.Variable()
                constraints.append(lower <= higher)
            constraints.append(lower >= higher - tolerance * higher)
        return constraints
    compared = np.eye(strata[0][1].shape[1])
    if not notion.ordered:
        marked = notion.compared_rates(len(notion.classes))
        compared = compared[:, marked[constrained_decisions(notion)]]
        if compared.shape[1] > 1:  # their sum is 1 − the last one's rate, and has the same gap
            compared = np.column_stack([compared, np.ones(len(compared))])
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
