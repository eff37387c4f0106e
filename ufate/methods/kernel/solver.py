"""Theorem 1 in low-rank form.

The encoder is the top eigenvectors of B = (1 − λ)AAᵀ − λMMᵀ against C, where C is the covariance
of the random features Φ plus γI, A their covariance with Y, and M their covariances with S in
each stratum, side by side. With C = LLᵀ and L⁻¹[A M] = QR, each λ is an eigenproblem of R's size.
"""

import torch
from torch import Tensor

from ufate.checks import check_lambda
from ufate.methods.kernel.moments import Moments
from ufate.methods.kernel.problem import Problem


class Solver:
    """Factors the moments once, in float64, and then solves for any λ at almost no cost."""

    def __init__(self, moments: Moments, problem: Problem, gamma: float) -> None:
        self._target = moments.class_covariance()
        self._rounding = moments.rounding
        by_stratum = [
            moments.group_covariance(stratum) @ problem.group_factor for stratum in problem.strata
        ]
        sensitive = torch.cat(by_stratum, dim=1)
        self._cholesky = _factor(moments.covariance(), gamma)
        # At unit norm, λ means the same for every notion and dataset.
        self.target_scale = _inverse_norm(self._target, moments.rounding)
        self.sensitive_scale = _inverse_norm(sensitive, moments.rounding)
        both = torch.cat([self._target * self.target_scale, sensitive * self.sensitive_scale], 1)
        whitened = torch.linalg.solve_triangular(self._cholesky, both, upper=False)
        basis, reduced = torch.linalg.qr(whitened)
        self._basis = torch.linalg.solve_triangular(self._cholesky.T, basis, upper=True)
        gain = reduced[:, : problem.n_classes]
        penalty = reduced[:, problem.n_classes :]
        self._gain = gain @ gain.T
        self._penalty = penalty @ penalty.T

    def directions(self, lam: float) -> Tensor:
        """U, with a column for each class but one, the best first, such that UᵀCU = I.

        A direction whose eigenvalue isn't positive does no better than a constant, and is zero.
        """
        check_lambda(lam)
        n_classes = self._target.shape[1]
        values, vectors = torch.linalg.eigh((1 - lam) * self._gain - lam * self._penalty)
        useful = values > 1e-12 * values.abs().max()
        top = self._basis @ (vectors * useful).flip(1)[:, : n_classes - 1]
        with_classes = top.T @ self._target
        # Where the features say nothing but S, rounding errors still give a direction, and a
        # probe would scale it back up.
        exceeds_rounding = with_classes.norm(dim=1) > 10 * self._rounding * top.norm(dim=0)
        top *= exceeds_rounding
        # The sign is free: make Z rise with the class code.
        trend = with_classes @ torch.arange(n_classes).to(top)
        return torch.where(trend < 0, -top, top)


def _factor(covariance: Tensor, gamma: float) -> Tensor:
    if not covariance.isfinite().all():
        raise FloatingPointError("The features are not finite.")
    covariance.diagonal().add_(gamma)
    cholesky, failed = torch.linalg.cholesky_ex(covariance)
    if failed:
        raise ValueError(f"gamma = {gamma} is too small to outweigh rounding errors. Raise it.")
    return cholesky


def _inverse_norm(matrix: Tensor, rounding: float) -> float:
    """1 / the spectral norm, or 0 for a matrix of rounding errors, which must not be blown up."""
    norm = float(torch.linalg.matrix_norm(matrix, ord=2))
    return 1 / norm if norm > rounding else 0.0
