"""What the baselines that train end to end share."""

from collections.abc import Iterator

from torch import Tensor, nn
from torch.nn import functional

from ufate.checks import check_lambda, check_whole
from ufate.methods.extractors import Extractor
from ufate.methods.kernel.dependence import MIN_ROWS
from ufate.methods.kernel.problem import Problem
from ufate.methods.rows import Rows
from ufate.methods.training import Method


class Penalised(Method):
    """Z is a linear map of the features, trained on (1 − λ)·error + λ·the strata's mean leak."""

    def __init__(self, extractor: Extractor, problem: Problem, *, lam: float, dim: int) -> None:
        check_lambda(lam)
        check_whole(1, dim=dim)
        super().__init__()
        self.extractor = extractor
        self.problem = problem
        self.lam = lam
        self.encoder = nn.Linear(extractor.width, dim, bias=False)
        self.head = nn.Linear(dim, problem.n_classes)

    def forward(self, rows: Rows) -> Tensor:
        return self.encoder(self.extractor(*rows.x))

    def loss(self, batch: Rows) -> Tensor:
        # Standardised, or the encoder could hide S by shrinking Z, and the probe would undo it.
        z = functional.batch_norm(self(batch), None, None, training=True, eps=1e-8)
        if self.lam == 0:  # the leak takes most of a step's time
            return self.error(z, batch.y)
        leaks = [self.leak(z[rows], batch.s[rows], index) for index, rows in self.strata(batch)]
        leak = sum(leaks) / len(self.problem.strata)
        return (1 - self.lam) * self.error(z, batch.y) + self.lam * leak

    def classify(self, z: Tensor, fitted: Tensor) -> Tensor:
        standardised = functional.batch_norm(z, fitted.mean(0), fitted.var(0), eps=1e-8)
        return super().classify(standardised, fitted)

    def strata(self, batch: Rows) -> Iterator[tuple[int, Tensor]]:
        """Each stratum that has enough rows in this batch, with a mask of them."""
        for index, in_stratum in enumerate(self.problem.strata[:, batch.y]):
            if in_stratum.sum() >= MIN_ROWS:
                yield index, in_stratum

    def error(self, z: Tensor, y: Tensor) -> Tensor:
        return functional.cross_entropy(self.head(z), y)

    def leak(self, z: Tensor, s: Tensor, stratum: int) -> Tensor:
        """How much Z tells of S, on the rows of one stratum."""
        raise NotImplementedError
