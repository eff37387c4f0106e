"""Unfairness as a convex expression in the groups' rates, for the programmes of both curves."""

import warnings
from collections.abc import Sequence

import cvxpy as cp
import numpy as np


def unfairness_expression(strata: Sequence[cp.Expression], gap: str) -> cp.Expression:
    """Each stratum's rates are [group, predicted class], without the first class."""
    gaps = []
    for rates in strata:
        columns = [rates[:, index] for index in range(rates.shape[1])]
        if len(columns) > 1:
            columns.append(cp.sum(rates, axis=1))  # 1 − the first class's rate, with the same gap
        gaps.append(cp.max(cp.hstack([_gap(column, gap) for column in columns])))
    return cp.sum(cp.hstack(gaps)) / len(gaps)


def solve(problem: cp.Problem) -> None:
    # At a tolerance of zero the solver may stop just short of its own very strict precision.
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Solution may be inaccurate")
        problem.solve(solver=cp.CLARABEL)
    if problem.status not in (cp.OPTIMAL, cp.OPTIMAL_INACCURATE):
        raise FloatingPointError(f"The convex solver ended with the status {problem.status!r}.")


def _gap(rates: cp.Expression, gap: str) -> cp.Expression:
    if gap == "max":
        return cp.max(rates) - cp.min(rates)
    if gap == "std":
        # The best centre is the mean. As a variable it keeps the programme sparse.
        return cp.norm2(rates - cp.Variable()) / np.sqrt(rates.size - 1)
    one, other = np.triu_indices(rates.size, 1)
    return cp.norm1(rates[one] - rates[other]) / len(one)
