"""A Newton step's programme: the least multipliers that meet the tolerance and the budget, if the
rates answer linearly. That is, rates = intercept − hessian @ multipliers."""

import cvxpy as cp
import numpy as np
from scipy.linalg import cho_factor, cho_solve, solve_triangular

from ufate.frontier.constraint import solve, within
from ufate.frontier.sample import Sample
from ufate.metrics.intervals import Floats

# With more multipliers, compiling a step's programme costs more than it saves, and a factorisation
# that works in dense blocks takes half the time.
FEW_MULTIPLIERS = 64
FOR_MANY_MULTIPLIERS = {"ignore_dpp": True, "direct_solve_method": "faer", "max_threads": 1}
MAX_ITERATIONS = 100
PRECISION = 1e-10


class ConicProgramme:
    """For any gap, and a budget."""

    def __init__(self, sample: Sample, stratum_of: np.ndarray, group_of: np.ndarray) -> None:
        notion = sample.notion
        basis = notion.free_rates(sample.payoffs.shape[1])
        n_rates = len(group_of) + bool(sample.utility.max_selection)
        self._target_rates = cp.Variable((n_rates, basis.shape[1]))
        size = self._target_rates.size
        self._scaled = cp.Variable(size)  # the multipliers, times the Hessian's root
        self._tolerance = cp.Parameter(nonneg=True)
        self._intercept = cp.Parameter(size)
        self._root = cp.Parameter((size, size))

        # A comparison is of one attribute's groups in one stratum.
        comparison_of = stratum_of * size + notion.groups.attribute_of[group_of]
        strata = []
        for comparison in np.unique(comparison_of):
            places = np.flatnonzero(comparison_of == comparison)
            strata.append((group_of[places], self._target_rates[places]))
        constraints = [
            cp.vec(self._target_rates, order="C") == self._intercept - self._root @ self._scaled,
            *within(notion, strata, self._tolerance),
        ]
        if budget := sample.utility.max_selection:
            of_all_rows = self._target_rates[-1]
            is_positive = basis[notion.positive or 0]
            if is_positive.any():
                constraints.append(of_all_rows[int(is_positive.argmax())] <= budget)
            else:
                constraints.append(1 - cp.sum(of_all_rows) <= budget)
        self._problem = cp.Problem(cp.Minimize(cp.sum_squares(self._scaled)), constraints)

    def solve(self, intercept: Floats, hessian: Floats, tolerance: float) -> tuple[Floats, Floats]:
        """Those multipliers, and the rates that they should give."""
        root = np.linalg.cholesky(hessian)
        self._intercept.value = intercept
        self._root.value = root
        self._tolerance.value = tolerance
        options = FOR_MANY_MULTIPLIERS if len(intercept) > FEW_MULTIPLIERS else {}
        solve(self._problem, warm_start=False, **options)
        multipliers = solve_triangular(root.T, self._scaled.value)
        return multipliers.reshape(self._target_rates.shape), np.asarray(self._target_rates.value)


class RangeProgramme:
    """For the gap `max` in one stratum, where each set of rates must lie within half the tolerance
    of its own centre. This interior-point method takes a tenth of the time of a general solver."""

    def __init__(self, attribute_of: np.ndarray, n_free: int) -> None:
        """A set has one attribute's groups, at one decision or cut-off."""
        _, attributes = np.unique(attribute_of, return_inverse=True)
        self._shape = len(attributes), n_free
        self._sets = np.kron(
            np.eye(attributes.max() + 1)[attributes], np.eye(n_free)
        )  # [rate, set]

    def solve(self, intercept: Floats, hessian: Floats, tolerance: float) -> tuple[Floats, Floats]:
        """Those multipliers, and the rates that they should give."""
        sets, half = self._sets, tolerance / 2
        scale = np.mean(np.diag(hessian))  # so that one start and one precision suit any
        hessian = hessian / scale
        centres = intercept @ sets / sets.sum(axis=0)
        offsets = np.zeros(len(intercept))  # of the rates from their centres
        signs = np.array([[1.0], [-1.0]])
        duals = np.ones((2, len(intercept)))  # of each rate's upper bound, and of its lower one
        for _ in range(MAX_ITERATIONS):
            multipliers = duals[0] - duals[1]
            slacks = half - signs * offsets
            rates = intercept - hessian @ multipliers
            residual = rates - sets @ centres - offsets
            duality_gap = np.mean(duals * slacks)
            if max(duality_gap / duals.max(initial=1), abs(residual).max()) < PRECISION:
                return multipliers.reshape(self._shape) / scale, rates.reshape(self._shape)

            # Newton's step toward a tenth of that gap, with each set's multipliers summing to 0.
            wanted = duality_gap / 10 / slacks - duals
            stiffness = (duals / slacks).sum(axis=0)
            factor = cho_factor(hessian + np.diag(1 / stiffness), check_finite=False)
            free_move = cho_solve(factor, residual + (wanted[0] - wanted[1]) / stiffness)
            by_centre = cho_solve(factor, sets)
            centres_move = np.linalg.solve(sets.T @ by_centre, (free_move + multipliers) @ sets)
            move = free_move - by_centre @ centres_move
            offsets_move = (move - wanted[0] + wanted[1]) / stiffness
            duals_move = wanted + signs * duals / slacks * offsets_move

            shrinkage = max(np.max(-duals_move / duals), np.max(signs * offsets_move / slacks))
            length = 0.99 / max(shrinkage, 0.99)
            centres += length * centres_move
            offsets += length * offsets_move
            duals += length * duals_move
        raise FloatingPointError("The convex solver stalled. Merge groups, or use another gap.")


def programme_of(
    sample: Sample, stratum_of: np.ndarray, group_of: np.ndarray
) -> ConicProgramme | RangeProgramme:
    """For the rates of these groups in these strata."""
    notion = sample.notion
    n_free = notion.free_rates(sample.payoffs.shape[1]).shape[1]
    is_range = (
        notion.gap == "max"
        and len(notion.strata) == 1
        and not notion.groups.is_reference.any()
        and not sample.utility.max_selection
        and np.array_equal(notion.compared_from_free(n_free), np.eye(n_free))
    )
    if is_range and len(group_of) * n_free > FEW_MULTIPLIERS:
        return RangeProgramme(notion.groups.attribute_of[group_of], n_free)
    return ConicProgramme(sample, stratum_of, group_of)
