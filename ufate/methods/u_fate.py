"""U-FaTE (Algorithm 1): closed-form solves of the encoder between steps on the extractor."""

from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional

from ufate.checks import check_choice, check_lambda, check_positive, check_whole
from ufate.methods.extractors import Extractor
from ufate.methods.kernel.dependence import dependence
from ufate.methods.kernel.features import BANDWIDTH_ROWS, RandomFeatures
from ufate.methods.kernel.moments import Moments
from ufate.methods.kernel.problem import Problem
from ufate.methods.kernel.solver import Solver
from ufate.methods.rows import Rows
from ufate.methods.training import Method

# A minibatch has too few rows for a solve, so running moments remember this many times D rows.
MEMORY_PER_FEATURE = 16
GRAM_ROWS = 2048  # added to the moments at once, since each addition costs D² besides
LABEL_WIDTH = 16  # of the embeddings of Y and of S
Z_WAVES = 32  # random frequencies of the Gaussian kernel on Z


class DataSpace(Method):
    """Z = f(X), which estimates the data-space trade-off.

    With `solve="epoch"` the encoder is solved after each epoch, from the features that the epoch
    formed anyway. With `solve="step"` it is solved at every minibatch, as in the paper.
    """

    mean: Tensor
    directions: Tensor
    weights: Tensor  # of the utility and of the leak, from the latest solve

    def __init__(
        self,
        extractor: Extractor,
        problem: Problem,
        *,
        lam: float,
        rff_dim: int,
        gamma: float,
        solve: str,
    ) -> None:
        check_lambda(lam)
        check_whole(problem.n_classes, rff_dim=rff_dim)
        check_positive(gamma=gamma)
        check_choice("solve", solve, ("epoch", "step"))
        super().__init__()
        self.extractor = extractor
        self.problem = problem
        self.lam = lam
        self.gamma = gamma
        self.solve = solve
        self.random_features = RandomFeatures(self.width, rff_dim).float()
        self.register_buffer("mean", torch.zeros(rff_dim))
        self.register_buffer("directions", torch.zeros(rff_dim, problem.n_classes - 1))
        self.register_buffer("weights", torch.zeros(2))

    @property
    def width(self) -> int:
        return self.extractor.width

    def features(self, rows: Rows) -> Tensor:
        return self.extractor(*rows.x)

    def forward(self, rows: Rows) -> Tensor:
        return (self.random_features(self.features(rows)) - self.mean) @ self.directions

    def start(self, rows: Rows) -> None:
        sample = rows[torch.randperm(len(rows))[: self._remembered_rows]]
        features = [self.features(chunk) for chunk in sample[:BANDWIDTH_ROWS].chunks()]
        self.random_features.calibrate(torch.cat(features))
        self._gather(sample)
        self._solve_and_move_on()

    def loss(self, batch: Rows) -> Tensor:
        phi, projected = self.random_features.linearised(self.features(batch))
        self._pending.append((phi, batch.y, batch.s))
        if len(self._pending) * len(batch) >= GRAM_ROWS:
            self._add_pending()
        if self.solve == "step":
            self._solve()
            self._moments.decay(1 / (1 + len(batch) / self._remembered_rows))
        z = self._kernel_features(self._whiten(projected(self.directions)))
        utility = dependence(z, functional.one_hot(batch.y, self.problem.n_classes).float())
        groups = self.problem.group_factor[batch.s].float()
        leak = dependence(z, groups, self.problem.strata[:, batch.y])
        utility_weight, leak_weight = self.weights
        return leak_weight * leak - utility_weight * utility

    def end_epoch(self) -> None:
        self._solve_and_move_on()

    def finish(self, rows: Rows) -> None:
        """The extractor moved during the last epoch, so solve once more on its final features."""
        self._gather(rows)
        self._solve()
        del self._moments

    @property
    def _rff_dim(self) -> int:
        return len(self.mean)

    @property
    def _remembered_rows(self) -> int:
        return MEMORY_PER_FEATURE * self._rff_dim

    def _kernel_features(self, z: Tensor) -> Tensor:
        """The feature map of the loss's kernel on Z, which here is linear."""
        return z

    def _forget(self) -> None:
        self._moments = Moments(
            self.problem.n_classes, self.problem.n_groups, self._rff_dim, self.mean.device
        )
        # Φ, Y and S of each batch that is not yet in the moments.
        self._pending: list[tuple[Tensor, Tensor, Tensor]] = []

    def _add_pending(self) -> None:
        if not self._pending:
            return
        phis, ys, groups = zip(*self._pending, strict=True)
        self._moments.update(torch.cat(phis), torch.cat(ys), torch.cat(groups), overwrite=True)
        self._pending.clear()

    def _gather(self, rows: Rows) -> None:
        self._forget()
        for batch in rows.chunks():
            self._moments.update(self.random_features(self.features(batch)), batch.y, batch.s)

    def _solve_and_move_on(self) -> None:
        self._solve()
        if self.solve == "epoch":
            self._forget()

    def _solve(self) -> None:
        self._add_pending()
        solver = Solver(self._moments, self.problem, self.gamma)
        self.mean = self._moments.mean.float()
        self.directions = solver.directions(self.lam).float()
        self.weights[0] = (1 - self.lam) * solver.target_scale**2
        self.weights[1] = self.lam * solver.sensitive_scale**2

    def _whiten(self, z: Tensor) -> Tensor:
        """Hold the batch to eq. 9, or the extractor would gain by merely inflating Z."""
        z = z - z.mean(dim=0)
        constraint = z.T @ z / len(z) + self.gamma * self.directions.T @ self.directions
        # The jitter keeps a direction that the solver zeroed at zero.
        jitter = 1e-6 * torch.eye(len(constraint), device=z.device)
        cholesky = torch.linalg.cholesky_ex(constraint + jitter).L
        return torch.linalg.solve_triangular(cholesky.T, z, upper=True, left=False)


class LabelSpace(DataSpace):
    """Z = f(X, Y, S), which estimates the label-space trade-off.

    As in the authors' code, its loss has a Gaussian kernel on Z.
    """

    sees_labels = True
    waves: Tensor

    def __init__(self, extractor: Extractor, problem: Problem, **settings: Any) -> None:
        super().__init__(extractor, problem, **settings)
        self.classes = nn.Embedding(problem.n_classes, LABEL_WIDTH)
        self.groups = nn.Embedding(problem.n_groups, LABEL_WIDTH)
        z_width = problem.n_classes - 1
        generator = torch.Generator().manual_seed(0)  # every run has the same frequencies
        # Z is whitened, so the median heuristic gives a σ² of about its width.
        waves = torch.randn((z_width, Z_WAVES), generator=generator) / z_width**0.5
        self.register_buffer("waves", waves, persistent=False)

    @property
    def width(self) -> int:
        return self.extractor.width + 2 * LABEL_WIDTH

    def features(self, rows: Rows) -> Tensor:
        labels = functional.normalize(torch.cat([self.classes(rows.y), self.groups(rows.s)], dim=1))
        return functional.normalize(torch.cat([super().features(rows), labels], dim=1))

    def _kernel_features(self, z: Tensor) -> Tensor:
        angles = z @ self.waves
        return torch.cat([angles.cos(), angles.sin()], dim=1) / Z_WAVES**0.5


class KTOpt(DataSpace):
    """K-T_Opt (Sadeghi et al., 2022): the same solve, on the frozen features of a plain model."""

    def __init__(self, extractor: Extractor, problem: Problem, **settings: Any) -> None:
        super().__init__(extractor, problem, solve="epoch", **settings)
