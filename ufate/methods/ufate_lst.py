"""U-FaTE's oracle, which is handed the labels (§4.4)."""

from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional

from ufate.methods.extractors import Extractor
from ufate.methods.kernel.problem import Problem
from ufate.methods.rows import Rows
from ufate.methods.ufate_dst import DataSpace

LABEL_WIDTH = 16


class LabelSpace(DataSpace):
    """Z = f(X, Y, S), which estimates the label-space trade-off."""

    sees_labels = True

    def __init__(self, extractor: Extractor, problem: Problem, **settings: Any) -> None:
        super().__init__(extractor, problem, **settings)
        self.classes = nn.Embedding(problem.n_classes, LABEL_WIDTH)
        self.groups = nn.Embedding(problem.n_groups, LABEL_WIDTH)

    @property
    def width(self) -> int:
        return self.extractor.width + 2 * LABEL_WIDTH

    def features(self, rows: Rows) -> Tensor:
        labels = functional.normalize(torch.cat([self.classes(rows.y), self.groups(rows.s)], dim=1))
        return functional.normalize(torch.cat([super().features(rows), labels], dim=1))
