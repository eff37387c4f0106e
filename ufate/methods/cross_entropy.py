"""Plain training, with no regard for fairness: the unconstrained reference."""

import math

from torch import Tensor, nn
from torch.nn import functional

from ufate.methods.extractors import Extractor
from ufate.methods.kernel.problem import Problem
from ufate.methods.rows import Rows
from ufate.methods.training import Method


class CrossEntropy(Method):
    """Its representation is the extractor's features."""

    def __init__(self, extractor: Extractor, problem: Problem, *, lam: float = 0) -> None:
        super().__init__()
        self.extractor = extractor
        self.head = nn.Linear(extractor.width, problem.n_classes)

    def forward(self, rows: Rows) -> Tensor:
        return self.extractor(*rows.x)

    def loss(self, batch: Rows) -> Tensor:
        z = self(batch)
        return functional.cross_entropy(self.classify(z, z), batch.y)

    def classify(self, z: Tensor, fitted: Tensor) -> Tensor:
        # At unit norm the features would give logits that take long to grow.
        return self.head(z * math.sqrt(self.extractor.width))
