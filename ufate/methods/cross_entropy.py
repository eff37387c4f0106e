"""Plain training, with no regard for fairness: the unconstrained reference, and the networks behind
an image task's posterior.
"""

import math
from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from ufate.inputs.split import assign_folds
from ufate.inputs.task import Task
from ufate.methods.checkpoint import Checkpoint
from ufate.methods.extractors import Extractor
from ufate.methods.kernel.problem import Problem
from ufate.methods.rows import Rows
from ufate.methods.runs import Inputs
from ufate.methods.training import Method, Schedule, train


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


class LogOdds(Method):
    """One head for the class and one for the group. Its representation is their centred logits.

    Unlike features, these log odds mean the same whichever fold's network gave them.
    """

    def __init__(self, extractor: Extractor, n_classes: int, n_groups: int) -> None:
        super().__init__()
        self.extractor = extractor
        # Features of unit norm differ little from their mean, and the heads would learn slowly.
        self.standardise = nn.BatchNorm1d(extractor.width)
        self.heads = nn.ModuleList(nn.Linear(extractor.width, n) for n in (n_classes, n_groups))

    def forward(self, rows: Rows) -> Tensor:
        centred = [logits - logits.mean(dim=1, keepdim=True) for logits in self._logits(rows)]
        return torch.cat(centred, dim=1)

    def loss(self, batch: Rows) -> Tensor:
        class_logits, group_logits = self._logits(batch)
        # The class decides the accuracy, so the group must not crowd it out of the features.
        group_loss = functional.cross_entropy(group_logits, batch.s) / 4
        return functional.cross_entropy(class_logits, batch.y) + group_loss

    def _logits(self, rows: Rows) -> list[Tensor]:
        features = self.standardise(self.extractor(*rows.x))
        return [head(features) for head in self.heads]


def cross_fitted_log_odds(
    task: Task,
    inputs: Inputs,
    schedule: Schedule,
    seed: int,
    device: torch.device,
    checkpoints: Sequence[Checkpoint | None],
) -> np.ndarray:
    """Each row's log odds, from a network that was not trained on it.

    A network is too sure of its training rows. There is a fold for each checkpoint, and test rows
    get the mean over the folds' networks.
    """
    rows = inputs.rows(task, device)
    is_test = task.rows("test")
    n_folds = len(checkpoints)
    n_classes = len(task.y.names)
    n_groups = len(task.s.names)

    clusters = None if task.clusters is None else task.clusters[~is_test]
    fold_of = np.full(len(rows), -1)
    fold_of[~is_test] = assign_folds(
        task.y.codes[~is_test], task.s.codes[~is_test], n_folds, seed, clusters
    )

    def untrained() -> LogOdds:
        return LogOdds(inputs.extractor(), n_classes, n_groups)

    log_odds = np.zeros((len(rows), n_classes + n_groups), dtype=np.float32)
    for fold, checkpoint in enumerate(checkpoints):
        is_unseen = is_test | (fold_of == fold)
        training_rows = rows[torch.from_numpy(~is_unseen)]
        unseen_rows = rows[torch.from_numpy(is_unseen)]
        model = train(untrained, training_rows, schedule, seed + fold, checkpoint)
        log_odds[is_unseen] += model.represent(unseen_rows)
    log_odds[is_test] /= n_folds
    return log_odds
