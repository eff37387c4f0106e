"""K-T_Opt (Sadeghi et al., 2022): Theorem 1, once, on the frozen features of a plain model."""

import torch
from torch import Tensor

from ufate.checks import check_lambda, check_positive, check_whole
from ufate.methods.extractors import Extractor
from ufate.methods.kernel.features import BANDWIDTH_ROWS, RandomFeatures
from ufate.methods.kernel.moments import Moments
from ufate.methods.kernel.problem import Problem
from ufate.methods.kernel.solver import Solver
from ufate.methods.rows import Rows
from ufate.methods.training import Method


class KTOpt(Method):
    """It has no weights to optimise, so its training is `finish` alone."""

    mean: Tensor
    directions: Tensor

    def __init__(
        self, extractor: Extractor, problem: Problem, *, lam: float, rff_dim: int, gamma: float
    ) -> None:
        check_lambda(lam)
        check_whole(problem.n_classes, rff_dim=rff_dim)
        check_positive(gamma=gamma)
        super().__init__()
        self.extractor, self.problem, self.lam, self.gamma = extractor, problem, lam, gamma
        self.random_features = RandomFeatures(extractor.width, rff_dim).float()
        self.register_buffer("mean", torch.zeros(rff_dim))
        self.register_buffer("directions", torch.zeros(rff_dim, problem.n_classes - 1))

    def forward(self, rows: Rows) -> Tensor:
        return (self.random_features(self.extractor(*rows.x)) - self.mean) @ self.directions

    def finish(self, rows: Rows) -> None:
        sample = rows[torch.randperm(len(rows))[:BANDWIDTH_ROWS]]
        self.random_features.calibrate(self.extractor(*sample.x))
        problem = self.problem
        moments = Moments(problem.n_classes, problem.n_groups, len(self.mean), self.mean.device)
        for chunk in rows.chunks():
            moments.update(self.random_features(self.extractor(*chunk.x)), chunk.y, chunk.s)
        self.mean = moments.mean.float()
        self.directions = Solver(moments, problem, self.gamma).directions(self.lam).float()
